"""The list of chats."""

import sqlalchemy as sa
from alembic import op

from errandry.ledger.portable import TEXT

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "chats",
        sa.Column("id", TEXT, primary_key=True),
        sa.Column("changed_at", sa.Double, nullable=False),
        sa.Column("archived", sa.Boolean, nullable=False),
    )
    op.create_index("chats_latest", "chats", ["archived", "changed_at"])
    op.execute(
        "INSERT INTO chats (id, changed_at, archived) SELECT chat, max(changed_at), false"
        " FROM tasks WHERE routine = '' GROUP BY chat HAVING min(id) != chat OR max(id) != chat"
    )
