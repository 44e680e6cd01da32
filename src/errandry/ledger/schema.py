"""The tables. `events` is the only truth; `leases` is transient; the rest can be rebuilt."""

from pathlib import Path

import sqlalchemy as sa

from errandry.ledger import vocabulary
from errandry.ledger.portable import TEXT, WHOLE

REVISIONS = ("0001", "0002", "0003", "0004", "0005", "0006")

metadata = sa.MetaData()

events = sa.Table(
    "events",
    metadata,
    sa.Column("position", WHOLE, primary_key=True, autoincrement=False),
    sa.Column("stream", TEXT, nullable=False),
    sa.Column("seq", sa.Integer, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("envelope", TEXT, nullable=False),
    sa.Column("body", TEXT),
    sa.Column("salt", TEXT),
    sa.Column("body_hash", TEXT, nullable=False),
    sa.Column("hash", TEXT, nullable=False),
    sa.UniqueConstraint("stream", "seq", name="events_once"),
)

tasks = sa.Table(
    "tasks",
    metadata,
    sa.Column("id", TEXT, primary_key=True),
    sa.Column("chat", TEXT, nullable=False),
    sa.Column("title", TEXT, nullable=False),
    sa.Column("opened_at", sa.Double, nullable=False, index=True),
    sa.Column("changed_at", sa.Double, nullable=False),
    sa.Column("state", TEXT, nullable=False),
    sa.Column("wake_at", sa.Double, index=True),
    sa.Column("busy", sa.Boolean, nullable=False),
    sa.Column("asks", sa.Boolean, nullable=False, index=True),
    sa.Column("in_doubt", sa.Boolean, nullable=False, index=True),
    sa.Column("routine", TEXT, nullable=False, server_default=""),
    sa.Column("parent", TEXT, nullable=False, server_default=""),
    sa.Index("ix_tasks_chat", "chat", "opened_at"),
    sa.Index("tasks_turns", "chat", "routine", "opened_at"),
    sa.Index("tasks_state", "state", "opened_at"),
    sa.Index("tasks_busy", "busy", "opened_at"),
)

kept = sa.Table(
    "kept",
    metadata,
    sa.Column("kind", TEXT, primary_key=True),
    sa.Column("id", TEXT, primary_key=True),
    sa.Column("seq", sa.Integer, nullable=False),
    sa.Column("hash", TEXT, nullable=False),
    sa.Column("chat", TEXT, nullable=False),
    sa.Column("status", TEXT, nullable=False),
    sa.Column("made_at", sa.Double, nullable=False),
    sa.Column("changed_at", sa.Double, nullable=False),
    sa.Column("due_at", sa.Double),
    sa.Column("state", TEXT, nullable=False),
    sa.Index("kept_due", "kind", "due_at"),
    sa.Index("kept_made", "kind", "made_at"),
    sa.Index("kept_changed", "kind", "changed_at"),
    sa.Index("kept_status", "kind", "status", "made_at"),
    sa.Index("kept_chat", "kind", "chat", "made_at"),
)

calls = sa.Table(
    "calls",
    metadata,
    sa.Column("task", TEXT, primary_key=True),
    sa.Column("seq", sa.Integer, primary_key=True),
    sa.Column("at", sa.Double, nullable=False, index=True),
    sa.Column("routine", TEXT, nullable=False),
    sa.Column("model", TEXT, nullable=False),
    sa.Column("input", sa.BigInteger, nullable=False),
    sa.Column("output", sa.BigInteger, nullable=False),
    sa.Column("nanodollars", sa.BigInteger),
)

chats = sa.Table(
    "chats",
    metadata,
    sa.Column("id", TEXT, primary_key=True),
    sa.Column("changed_at", sa.Double, nullable=False),
    sa.Column("archived", sa.Boolean, nullable=False),
    sa.Index("chats_latest", "archived", "changed_at"),
)

in_force = sa.Table(
    "in_force",
    metadata,
    sa.Column("stream", TEXT, primary_key=True),
    sa.Column("seq", sa.Integer, primary_key=True),
    sa.Column("kind", TEXT, nullable=False),
)

leases = sa.Table(
    "leases",
    metadata,
    sa.Column("task", TEXT, primary_key=True),
    sa.Column("holder", TEXT, nullable=False),
    sa.Column("expires_at", sa.Double, nullable=False),
)

revision = sa.Table(
    "alembic_version",
    sa.MetaData(),
    sa.Column("version_num", sa.String(32), primary_key=True),
)


def create(connection: sa.Connection) -> None:
    """The newest revision at once. Alembic is loaded only for a database that is behind it."""
    metadata.create_all(connection)
    revision.create(connection)
    connection.execute(revision.insert().values(version_num=REVISIONS[-1]))


def refuse_newer(connection: sa.Connection, found: str, marked: object) -> None:
    """`found` is the database's revision, and `marked` the mark of the last release to open it."""
    if found not in REVISIONS:
        raise vocabulary.too_new(f"revision {found}")
    vocabulary.refuse_newer(connection, marked)


def migrate(connection: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    folder = Path(__file__).with_name("migrations")
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    command.upgrade(config, "head")
