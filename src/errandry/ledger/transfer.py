"""Copying a whole ledger from one database to another, with every event at its position."""

import contextlib
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from errandry.core.errors import Conflict, ErrandryError
from errandry.ledger import audit, schema
from errandry.ledger.database import Database
from errandry.ledger.portable import ROWID
from errandry.ledger.sqlite import database_at

_PAGE = 200
# In the order of their rows, since that breaks ties.
_ORDER: dict[sa.Table, sa.ColumnElement[int] | None] = {
    schema.events: schema.events.c.position,
    **dict.fromkeys((schema.tasks, schema.kept, schema.chats), ROWID),
    **dict.fromkeys((schema.calls, schema.in_force)),
}


def copy_ledger(source: Path | Database, target: Path | Database) -> audit.Verdict:
    """All or nothing, into an empty ledger. Nothing else may be writing to the source."""
    source, target, verdicts = database_at(source), database_at(target), []

    def copy(db: sa.Connection) -> None:
        _fill(source, target, db)
        verdicts.append(copied := audit.examine(db))
        if (copied.ok, copied.digest) != (True, wanted.digest):
            why = copied.faults[0] if copied.faults else "The source has changed meanwhile."
            raise ErrandryError(f"Nothing was copied to {target}. {why}")

    if not (wanted := audit.verify(source)).ok:
        advice = "Restore it from a backup first."
        raise ErrandryError(f"{source} is damaged, and was not copied. {wanted.faults[0]} {advice}")
    with contextlib.ExitStack() as stack:
        for database in (source, target):
            database.open()
            stack.callback(database.close)
        target.write(copy)
    return verdicts[-1]


def snapshot(source: Database, copy: Path | Database) -> None:
    """The ledger as it is at one moment, damaged or not. Its writer may go on meanwhile."""
    (target := database_at(copy)).open()
    with contextlib.closing(target):
        target.write(lambda db: _fill(source, target, db))


def _fill(source: Database, target: Database, db: sa.Connection) -> None:
    if db.scalar(sa.select(schema.events.c.position).limit(1)) is not None:
        raise Conflict(f"{target} has events already, and a copy replaces nothing.")
    # As a generator, so that an error in writing is not taken for one of the source's.
    with contextlib.closing(_pages(source)) as pages:
        for table, page in pages:
            db.execute(table.insert(), [row._asdict() for row in page])


def _pages(source: Database) -> Generator[tuple[sa.Table, Sequence[Any]], None, None]:
    with source.reading() as db:
        is_file = db.dialect.name == "sqlite"
        db.exec_driver_sql("BEGIN" if is_file else "BEGIN ISOLATION LEVEL REPEATABLE READ")
        if (found := db.scalar(sa.select(schema.revision))) != schema.REVISIONS[-1]:
            raise ErrandryError(f"{source} is at revision {found}. Open it with this release.")
        for table, order in _ORDER.items():
            query = table.select().order_by(order)
            if is_file:
                yield from ((table, page) for page in db.execute(query).partitions(_PAGE))
                continue
            db.exec_driver_sql(f"DECLARE all_{table} CURSOR FOR {query}")
            while page := db.exec_driver_sql(f"FETCH {_PAGE} FROM all_{table}").all():
                yield table, page
