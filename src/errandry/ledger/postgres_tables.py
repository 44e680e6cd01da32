"""The tables as PostgreSQL keeps them: making them, their size, and writing them anew."""

import time

import sqlalchemy as sa

from errandry.ledger import schema, vocabulary

_LISTS = ("tasks", "kept", "chats")
# The planner's statistics would keep samples of these, which forgetting could not reach.
_WORDS = {"events": ("body", "salt"), "tasks": ("title",), "kept": ("state",)}
_NAMES = ", ".join(schema.metadata.tables)
_READERS_SECONDS = 10

SIZE = sa.text(f"SELECT sum(pg_total_relation_size(t)) FROM unnest('{{{_NAMES}}}'::regclass[]) t")
_STATE = sa.text("SELECT version_num, mark, stamp FROM alembic_version, writer")
_OLDER = sa.text("""
SELECT pg_snapshot_xmin(pg_current_snapshot()) <= CAST(:now AS xid8) OR EXISTS (
    SELECT 1 FROM (
        SELECT backend_xmin FROM pg_stat_activity
        WHERE pid != pg_backend_pid() AND coalesce(datname = current_database(), true)
        UNION ALL SELECT xmin FROM pg_replication_slots
    ) held (since) WHERE age(since) >= age(xid(CAST(:now AS xid8)))
)
""")


def exist(db: sa.Connection) -> bool:
    return db.scalar(sa.text("SELECT to_regclass('writer') IS NOT NULL")) is True


def prepare(db: sa.Connection, name: str) -> str:
    """Returns the stamp of the last write. After an error, closing `db` undoes all of it."""
    if not exist(db):
        db.exec_driver_sql("BEGIN")
        if db.scalar(sa.text("SELECT current_schema()")) is None:
            db.exec_driver_sql(f'CREATE SCHEMA "{name}"')
        schema.create(db)
        _adapt(db)
        db.exec_driver_sql(f"CREATE TABLE writer AS SELECT {vocabulary.mark()} mark, '' stamp")
        db.exec_driver_sql("ALTER TABLE writer REPLICA IDENTITY FULL; COMMIT")
        return ""
    found, marked, stamp = db.execute(_STATE).one()
    schema.refuse_newer(db, found, marked)
    if found != schema.REVISIONS[-1] or marked != vocabulary.mark():
        db.exec_driver_sql("BEGIN")
        if found != schema.REVISIONS[-1]:
            schema.migrate(db)
            _adapt(db)
        db.exec_driver_sql(f"UPDATE writer SET mark = {vocabulary.mark()}; COMMIT")
    return str(stamp)


def scrub(db: sa.Connection) -> bool:
    """VACUUM FULL keeps each erased row that some transaction could still see, so those go first.

    Returns False, with nothing done, if one of them lasts.
    """
    now = db.scalar(sa.text("SELECT CAST(pg_current_xact_id() AS text)"))
    deadline = time.monotonic() + _READERS_SECONDS
    while db.scalar(_OLDER, {"now": now}):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    db.exec_driver_sql(f"VACUUM (FULL, ANALYZE) {_NAMES}")
    return True


def _adapt(db: sa.Connection) -> None:
    rowid = "ADD COLUMN IF NOT EXISTS rowid bigint GENERATED ALWAYS AS IDENTITY"
    changes = [f"ALTER TABLE {table} {rowid}" for table in _LISTS]
    for table, columns in _WORDS.items():
        changes += [f"ALTER TABLE {table} ALTER {column} SET STATISTICS 0" for column in columns]
    db.exec_driver_sql("; ".join(changes))
