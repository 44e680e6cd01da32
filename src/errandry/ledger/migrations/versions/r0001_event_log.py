"""The event log, the task list and the leases."""

import sqlalchemy as sa
from alembic import op

from errandry.ledger.portable import TEXT, WHOLE

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "events",
        sa.Column("position", WHOLE, primary_key=True, autoincrement=False),
        *(sa.Column(name, TEXT, nullable=False) for name in ("stream", "envelope")),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("seq", "version")),
        sa.Column("at", sa.Double, nullable=False),
        *(sa.Column(name, TEXT) for name in ("body", "salt")),
        *(sa.Column(name, TEXT, nullable=False) for name in ("body_hash", "hash")),
        sa.UniqueConstraint("stream", "seq", name="events_once"),
    )
    op.create_table(
        "tasks",
        sa.Column("id", TEXT, primary_key=True),
        *(sa.Column(name, TEXT, nullable=False) for name in ("chat", "title", "state")),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("opened_at", "changed_at")),
        sa.Column("wake_at", sa.Double),
        *(sa.Column(name, sa.Boolean, nullable=False) for name in ("busy", "asks", "in_doubt")),
    )
    for column in ("chat", "opened_at", "wake_at", "asks", "in_doubt"):
        op.create_index(f"ix_tasks_{column}", "tasks", [column])
    op.create_table(
        "leases",
        sa.Column("task", TEXT, primary_key=True),
        sa.Column("holder", TEXT, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
