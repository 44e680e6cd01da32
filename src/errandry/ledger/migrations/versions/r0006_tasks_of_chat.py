"""A chat's latest tasks, without a sort of all that it has ever had."""

from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.drop_index("ix_tasks_chat", "tasks")
    op.create_index("ix_tasks_chat", "tasks", ["chat", "opened_at"])
