"""The folds of routines and notices, each task's routine, and the list of model calls."""

import json
from decimal import Decimal

import sqlalchemy as sa
from alembic import op

from errandry.ledger.portable import TEXT

revision = "0002"
down_revision = "0001"

_INDEXES = {
    "due": ["due_at"],
    "made": ["made_at"],
    "changed": ["changed_at"],
    "status": ["status", "made_at"],
    "chat": ["chat", "made_at"],
}


def upgrade() -> None:
    op.add_column("tasks", sa.Column("routine", TEXT, nullable=False, server_default=""))
    op.create_index("tasks_turns", "tasks", ["chat", "routine", "opened_at"])
    for column in ("state", "busy"):
        op.create_index(f"tasks_{column}", "tasks", [column, "opened_at"])
    op.create_table(
        "kept",
        *(sa.Column(name, TEXT, primary_key=True) for name in ("kind", "id")),
        sa.Column("seq", sa.Integer, nullable=False),
        *(sa.Column(name, TEXT, nullable=False) for name in ("hash", "chat", "status", "state")),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("made_at", "changed_at")),
        sa.Column("due_at", sa.Double),
    )
    for name, columns in _INDEXES.items():
        op.create_index(f"kept_{name}", "kept", ["kind", *columns])
    calls = op.create_table(
        "calls",
        sa.Column("task", TEXT, primary_key=True),
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("at", sa.Double, nullable=False),
        *(sa.Column(name, TEXT, nullable=False) for name in ("routine", "model")),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("input", "output")),
        sa.Column("nanodollars", sa.BigInteger),
    )
    op.create_index("ix_calls_at", "calls", ["at"])

    query = sa.text("SELECT stream, seq, at, envelope FROM events WHERE envelope LIKE :start")
    replies = op.get_bind().execute(query, {"start": '{"kind":"replied"%'})
    for page in replies.partitions(1000):
        op.bulk_insert(calls, [_call(*row) for row in page])


def _call(stream: str, seq: int, at: float, envelope: str) -> dict[str, object]:
    event = json.loads(envelope)
    usage, cost = event.get("usage", {}), event.get("cost")
    return {
        "task": stream.removeprefix("task/"),
        "seq": seq,
        "at": at,
        "routine": "",
        "model": event["model"],
        "input": usage.get("input", 0),
        "output": usage.get("output", 0),
        "nanodollars": None if cost is None else min(round(Decimal(cost) * 10**9), 1 << 50),
    }
