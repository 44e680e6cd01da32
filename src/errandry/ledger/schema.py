"""The tables. `events` is the only truth; `leases` is transient; the rest can be rebuilt."""

from pathlib import Path

import sqlalchemy as sa

from errandry.ledger import copies, vocabulary

REVISIONS = ("0001", "0002", "0003", "0004", "0005", "0006")

metadata = sa.MetaData()

events = sa.Table(
    "events",
    metadata,
    sa.Column("position", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("stream", sa.Text, nullable=False),
    sa.Column("seq", sa.Integer, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("envelope", sa.Text, nullable=False),
    sa.Column("body", sa.Text),
    sa.Column("salt", sa.Text),
    sa.Column("body_hash", sa.Text, nullable=False),
    sa.Column("hash", sa.Text, nullable=False),
    sa.UniqueConstraint("stream", "seq", name="events_once"),
)

tasks = sa.Table(
    "tasks",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("chat", sa.Text, nullable=False),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("opened_at", sa.Double, nullable=False, index=True),
    sa.Column("changed_at", sa.Double, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("wake_at", sa.Double, index=True),
    sa.Column("busy", sa.Boolean, nullable=False),
    sa.Column("asks", sa.Boolean, nullable=False, index=True),
    sa.Column("in_doubt", sa.Boolean, nullable=False, index=True),
    sa.Column("routine", sa.Text, nullable=False, server_default=""),
    sa.Column("parent", sa.Text, nullable=False, server_default=""),
    sa.Index("ix_tasks_chat", "chat", "opened_at"),
    sa.Index("tasks_turns", "chat", "routine", "opened_at"),
    sa.Index("tasks_state", "state", "opened_at"),
    sa.Index("tasks_busy", "busy", "opened_at"),
)

kept = sa.Table(
    "kept",
    metadata,
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("seq", sa.Integer, nullable=False),
    sa.Column("hash", sa.Text, nullable=False),
    sa.Column("chat", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("made_at", sa.Double, nullable=False),
    sa.Column("changed_at", sa.Double, nullable=False),
    sa.Column("due_at", sa.Double),
    sa.Column("state", sa.Text, nullable=False),
    sa.Index("kept_due", "kind", "due_at"),
    sa.Index("kept_made", "kind", "made_at"),
    sa.Index("kept_changed", "kind", "changed_at"),
    sa.Index("kept_status", "kind", "status", "made_at"),
    sa.Index("kept_chat", "kind", "chat", "made_at"),
)

calls = sa.Table(
    "calls",
    metadata,
    sa.Column("task", sa.Text, primary_key=True),
    sa.Column("seq", sa.Integer, primary_key=True),
    sa.Column("at", sa.Double, nullable=False, index=True),
    sa.Column("routine", sa.Text, nullable=False),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("input", sa.BigInteger, nullable=False),
    sa.Column("output", sa.BigInteger, nullable=False),
    sa.Column("nanodollars", sa.BigInteger),
)

chats = sa.Table(
    "chats",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("changed_at", sa.Double, nullable=False),
    sa.Column("archived", sa.Boolean, nullable=False),
    sa.Index("chats_latest", "archived", "changed_at"),
)

in_force = sa.Table(
    "in_force",
    metadata,
    sa.Column("stream", sa.Text, primary_key=True),
    sa.Column("seq", sa.Integer, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
)

leases = sa.Table(
    "leases",
    metadata,
    sa.Column("task", sa.Text, primary_key=True),
    sa.Column("holder", sa.Text, nullable=False),
    sa.Column("expires_at", sa.Double, nullable=False),
)

_revision = sa.Table(
    "alembic_version",
    sa.MetaData(),
    sa.Column("version_num", sa.String(32), primary_key=True),
)


def prepare(connection: sa.Connection) -> None:
    """Bring a database to the newest revision. Alembic is loaded only if there is one behind it."""
    if not sa.inspect(connection).has_table(_revision.name):
        metadata.create_all(connection)
        _revision.create(connection)
        connection.execute(_revision.insert().values(version_num=REVISIONS[-1]))
        return
    found = connection.scalar(sa.select(_revision.c.version_num))
    if found is not None and found not in REVISIONS:
        raise vocabulary.too_new(f"revision {found}")
    if found is not None:
        vocabulary.refuse_newer(connection)
    file = connection.exec_driver_sql("PRAGMA database_list").all()[0].file
    if file:
        copies.prune(Path(file))
    if found != REVISIONS[-1]:
        if file and found:
            copies.keep(Path(file), found)
        migrate(connection)


def migrate(connection: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    folder = Path(__file__).with_name("migrations")
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    command.upgrade(config, "head")
