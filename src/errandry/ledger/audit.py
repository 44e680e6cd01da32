"""Checking a ledger: each chain, the order of the log, and the lists' word on the streams.

It reads a page at a time and holds no snapshot, so a host can go on writing, forgetting and
pruning meanwhile.
"""

import contextlib
import hashlib
import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sa

from errandry.core.errors import ErrandryError, InvalidInput
from errandry.ledger import chain, schema
from errandry.ledger.chain import Head, Row
from errandry.ledger.database import Database, StorageError
from errandry.ledger.sqlite import database_at

MAX_NAMED = 1000
_PAGE, _MOST_UNREADABLE = 500, 100_000
_DIGEST = re.compile(r"([0-9]{1,15}):[0-9a-f]{32}")

_ROWS = sa.text(f"""
SELECT e.position, {", ".join(f"e.{name}" for name in Row._fields)}, earlier.hash
FROM events e LEFT JOIN events earlier ON earlier.stream = e.stream AND earlier.seq = e.seq - 1
WHERE e.position > :after ORDER BY e.position LIMIT :most
""")
_REDACTIONS = sa.text(f"""
SELECT position, {", ".join(Row._fields)} FROM events
WHERE stream = '{chain.REDACTIONS}' AND seq > :after ORDER BY seq
""")
_OF_TASK = "FROM events WHERE stream = 'task/' || t.id"
_OF_KEPT = "FROM events WHERE stream = t.kind || '/' || t.id"
# (table, the stream that a row `t` speaks of, what is wrong with that stream or NULL)
_WITNESSES = (
    ("tasks", "'task/' || t.id", f"""CASE
        WHEN NOT EXISTS (SELECT 1 {_OF_TASK}) THEN 'it is listed, but its events are gone'
        WHEN NOT EXISTS (SELECT 1 {_OF_TASK} AND at = t.changed_at)
            THEN 'the event that last changed its state is gone'
        WHEN t.state IN ('completed', 'failed', 'cancelled')
            AND NOT EXISTS (SELECT 1 {_OF_TASK} AND envelope LIKE '{{"kind":"ended"%')
            THEN 'it is listed as ended, but its end is gone' END"""),
    ("kept", "t.kind || '/' || t.id", f"""CASE
        WHEN NOT EXISTS (SELECT 1 {_OF_KEPT}) THEN 'it is listed, but its events are gone'
        WHEN t.hash != coalesce((SELECT hash {_OF_KEPT} ORDER BY seq DESC LIMIT 1), '')
            THEN 'it does not end with event ' || t.seq || ', as its list says' END"""),
    ("calls", "'task/' || t.task", """CASE
        WHEN NOT EXISTS (SELECT 1 FROM events WHERE stream = 'task/' || t.task AND seq = t.seq)
            THEN 'event ' || t.seq || ' was counted as a model call, but is gone' END"""),
    ("in_force", "t.stream", """CASE
        WHEN NOT EXISTS (SELECT 1 FROM events WHERE stream = t.stream AND seq = t.seq)
            THEN 'event ' || t.seq || ' is listed as in force, but is gone' END"""),
    ("events", "t.stream", f"""CASE
        WHEN t.stream NOT LIKE 'task/%' THEN NULL
        WHEN t.seq = 1 AND NOT EXISTS (SELECT 1 FROM tasks WHERE id = substr(t.stream, 6))
            THEN 'it is missing from the list of tasks'
        WHEN t.salt = '{chain.PRUNED_MARK}' AND '{chain.PRUNED_ENVELOPE}' != (
            SELECT envelope FROM events WHERE stream = t.stream ORDER BY seq DESC LIMIT 1
        ) THEN 'event ' || t.seq || ' is marked as pruned, but its task is not' END"""),
)  # fmt: skip


class Verdict(msgspec.Struct):
    """`digest` stands for the log up to a position, and no erasure of a body changes it.

    `erased` counts the bodies that are gone by forgetting or retention. `unnamed` counts the faults
    beyond the MAX_NAMED in `faults`. `matches` is set if an earlier digest was checked, and
    `reworded` then counts the bodies up to its position that forgetting has replaced since.
    """

    ok: bool = True
    events: int = 0
    streams: int = 0
    erased: int = 0
    digest: str = ""
    matches: bool | None = None
    reworded: int = 0
    faults: list[str] = []
    unnamed: int = 0

    def blame(self, fault: str) -> None:
        self.ok = False
        if len(self.faults) < MAX_NAMED:
            self.faults.append(fault)
        else:
            self.unnamed += 1


def verify(place: Path | Database, against: str = "") -> Verdict:
    """Damage is a fault in the verdict, never an error. `against` is an earlier `digest`."""
    against, verdict = against.strip().lower(), Verdict()
    if against and not _DIGEST.fullmatch(against):
        raise InvalidInput("That is no digest. Give all of it: a position, a colon and 32 digits.")
    reached = ""
    try:
        with database_at(place).reading() as db:
            reached = _examine(db, verdict, int(against.partition(":")[0] or -1))
    except StorageError as error:
        verdict.blame(str(error))
    if against:
        verdict.matches, position = reached == against, against.partition(":")[0]
        if not verdict.matches:
            how = "is not what it was up to" if reached else "no longer reaches"
            verdict.faults.insert(0, f"The log {how} position {position}, as the digest has it.")
            verdict.ok = False
    return verdict


def examine(db: sa.Connection) -> Verdict:
    """The ledger as this connection sees it, with what it has yet to commit."""
    _examine(db, verdict := Verdict(), -1)
    return verdict


def _examine(db: sa.Connection, verdict: Verdict, noted: int) -> str:
    tables = sa.inspect(db).get_table_names()
    with contextlib.closing(sqlite3.connect("", isolation_level=None)) as notes:
        reached = _Walk(db, notes, verdict, noted).through()
    for witness in (one for one in _WITNESSES if one[0] in tables):
        _hear(db, verdict, *witness)
    return reached


class _Walk:
    """`notes` is a temporary file, for what may not fit in memory."""

    def __init__(
        self, db: sa.Connection, notes: sqlite3.Connection, verdict: Verdict, noted: int
    ) -> None:
        self._db, self._verdict, self._noted, self._position = db, verdict, noted, 0
        self._digest, self._redactions_read, self._notes = hashlib.sha256(), 0, notes
        notes.execute("CREATE TABLE newer (stream, seq, hash, told, PRIMARY KEY (stream, seq))")

    def through(self) -> str:
        """Check every row. Returns the digest at the noted position, if the log gets there."""
        then = self._so_far() if self._noted == 0 else ""
        for position, *fields, before in self._rows():
            if position > self._position + 1:
                self._verdict.blame(f"{_span(self._position + 1, position - 1)} gone from the log.")
            self._position = position
            self._check(Row(*fields), before)
            self._digest.update(f"{position} {fields[-1]}\n".encode())
            if position >= self._noted > 0 and not then:
                then = self._so_far()
        self._verdict.digest = self._so_far()
        return then

    def _so_far(self) -> str:
        return f"{self._position}:{self._digest.hexdigest()[:32]}"

    def _rows(self) -> Iterator[Any]:
        """Where a page cannot be read, it goes a row at a time and steps over the damage."""
        unreadable, size, end = 0, _PAGE, self._end()
        while unreadable < _MOST_UNREADABLE and (end is None or self._position + unreadable < end):
            start = self._position
            try:
                for row in self._db.execute(_ROWS, {"after": start + unreadable, "most": size}):
                    if unreadable:
                        lost, self._position = self._position + 1, row[0] - 1
                        self._verdict.blame(f"{_span(lost, self._position)} damaged in the file.")
                        unreadable = 0
                    yield row
                if self._position == start:
                    break
                size = _PAGE
            except sa.exc.DatabaseError as error:
                if getattr(error.orig, "sqlite_errorcode", 0) & 0xFF != sqlite3.SQLITE_CORRUPT:
                    raise
                unreadable, size = unreadable + (size == 1), 1
        if unreadable:
            self._verdict.blame(f"The file is damaged from position {self._position + 1} on.")

    def _end(self) -> int | None:
        with contextlib.suppress(sa.exc.DatabaseError):
            return self._db.scalar(sa.text("SELECT max(position) FROM events")) or 0
        return None

    def _check(self, row: Row, before: str | None) -> None:
        verdict = self._verdict
        verdict.events += 1
        verdict.streams += row.seq == 1
        head = Head(row.seq - 1, before) if before and isinstance(row.seq, int) else Head()
        if not chain.follows(row, head):
            verdict.blame(f"{row.stream}: the chain breaks at event {row.seq}.")
        elif row.body is not None and (found := chain.hash_of_body(row)) != row.body_hash:
            newer, told = self._newer(row)
            if found == newer:
                verdict.reworded += self._position <= self._noted < told
            else:
                verdict.blame(f"{row.stream}: the body of event {row.seq} was changed.")
        elif row.body is None and row.body_hash:
            pruned = row.salt == chain.PRUNED_MARK and row.stream.startswith(("task/", "notice/"))
            if pruned or self._newer(row)[0] == "":
                verdict.erased += 1
            else:
                verdict.blame(f"{row.stream}: the body of event {row.seq} is gone, unrecorded.")

    def _newer(self, row: Row) -> tuple[str | None, int]:
        """The hash that forgetting last gave its body, and the position of that record."""
        with contextlib.suppress(sa.exc.DatabaseError):  # The walk comes to that damage too.
            for told, *fields in self._db.execute(_REDACTIONS, {"after": self._redactions_read}):
                self._redactions_read = (record := Row(*fields)).seq
                with contextlib.suppress(ValueError, TypeError, ErrandryError):
                    if isinstance(event := chain.unseal(record), chain.Redacted):
                        bodies = ((*one, told) for one in event.bodies)
                        self._notes.executemany("REPLACE INTO newer VALUES (?, ?, ?, ?)", bodies)
        known = "SELECT hash, told FROM newer WHERE stream = ? AND seq = ?"
        return self._notes.execute(known, row[:2]).fetchone() or (None, 0)


def _hear(db: sa.Connection, verdict: Verdict, table: str, stream: str, fault: str) -> None:
    primary = [f"t.{column.name}" for column in schema.metadata.tables[table].primary_key]
    keys = ["t.rowid"] if db.dialect.name == "sqlite" else primary  # Its index may be damaged.
    order, marks = ", ".join(keys), [f"key{number}" for number in range(len(keys))]
    start, end = f"SELECT {stream}, {fault}, {order} FROM {table} t", f"ORDER BY {order}"
    later = sa.text(f"{start} WHERE ({order}) > (:{', :'.join(marks)}) {end} LIMIT {_PAGE}")
    try:
        page = db.execute(sa.text(f"{start} {end} LIMIT {_PAGE}")).all()
        while page:
            for name, wrong, *_ in page:
                if wrong:
                    verdict.blame(f"{name}: {wrong}.")
            page = db.execute(later, dict(zip(marks, page[-1][2:], strict=True))).all()
    except sa.exc.DatabaseError as error:
        if error.connection_invalidated:
            raise
        verdict.blame(f"The table {table} cannot be checked to its end: {error.orig}.")


def _span(first: int, last: int) -> str:
    return f"Position {first} is" if first >= last else f"Positions {first} to {last} are"
