"""The parent of a subtask."""

import sqlalchemy as sa
from alembic import op

from errandry.ledger.portable import TEXT

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("tasks", sa.Column("parent", TEXT, nullable=False, server_default=""))
