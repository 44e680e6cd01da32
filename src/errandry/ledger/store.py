"""All the SQL: appending and reading rows, the projections, and leases."""

import contextlib
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

from errandry.core.errors import Conflict, ErrandryError
from errandry.ledger import chat_list, copies, in_force
from errandry.ledger.chain import Row
from errandry.ledger.chat_list import ChatListing
from errandry.ledger.schema import calls, chats, events, kept, leases, prepare, tasks

_ROWS = sa.select(*(events.c[name] for name in Row._fields))
_APPEND, _LIST = events.insert(), tasks.insert()
_RELIST = tasks.update().where(tasks.c.id == sa.bindparam("task"))
_ONE_KEPT = (kept.c.kind == sa.bindparam("of_kind")) & (kept.c.id == sa.bindparam("key"))
_KEPT, _KEEP, _REKEEP = (
    kept.select().where(_ONE_KEPT),
    kept.insert(),
    kept.update().where(_ONE_KEPT),
)
_REDACT = events.update().where(
    events.c.stream == sa.bindparam("of_stream"), events.c.seq == sa.bindparam("at_seq")
)
_COUNT_CALL = calls.insert()
_CHATS = chat_list.latest_first()
_BEYOND_ASCII = sa.func.length(kept.c.state) < sa.func.length(sa.cast(kept.c.state, sa.LargeBinary))
_PAGE = 50


class StorageError(ErrandryError):
    """The ledger cannot be read or written."""


class Listing(NamedTuple):
    """A task as the lists know it. A subtask has a `parent`, and is listed in no chat."""

    id: str
    chat: str
    title: str
    opened_at: float
    changed_at: float
    state: str
    wake_at: float | None
    busy: bool
    asks: bool
    in_doubt: bool
    routine: str = ""
    parent: str = ""


class Kept(NamedTuple):
    """The fold of a stream up to `seq`, as JSON, with what it is looked up by."""

    kind: str
    id: str
    seq: int
    hash: str
    chat: str
    status: str
    made_at: float
    changed_at: float
    due_at: float | None
    state: str


class ModelCall(NamedTuple):
    task: str
    seq: int
    at: float
    routine: str
    model: str
    input: int
    output: int
    nanodollars: int | None


class Used(NamedTuple):
    """The sum of some model calls. `unpriced` counts those whose cost is not known."""

    routine: str
    model: str
    calls: int
    input: int
    output: int
    nanodollars: int
    unpriced: int


class Store:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._engine = sa.create_engine("sqlite://", creator=self._connect, hide_parameters=True)
        with self._explained():
            self._db = self._engine.connect()
        try:
            with self._transaction():
                self._db.exec_driver_sql("BEGIN IMMEDIATE")  # sqlite3 begins none for CREATE TABLE
                prepare(self._db)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()
        self._engine.dispose()

    def append(
        self,
        rows: Sequence[Row],
        listing: Listing | None = None,
        kept: Iterable[Kept] = (),
        used: Iterable[ModelCall] = (),
        redacted: Iterable[Row] = (),
    ) -> None:
        """Commit rows to disk, all or none. A second writer of one (stream, seq) gets Conflict."""
        with self._transaction():
            if rows:
                self._db.execute(_APPEND, [row._asdict() for row in rows])
                in_force.take(self._db, rows)
            if listing:
                values = listing._asdict()
                if not self._db.execute(_RELIST, {"task": listing.id, **values}).rowcount:
                    self._db.execute(_LIST, values)
                if not (listing.routine or listing.parent):
                    chat_list.touch(self._db, listing.chat, listing.id, listing.changed_at)
            for one in kept:
                values, key = one._asdict(), {"of_kind": one.kind, "key": one.id}
                if not self._db.execute(_REKEEP, values | key).rowcount:
                    self._db.execute(_KEEP, values)
                if one.kind == chat_list.KIND:
                    chat_list.shelve(self._db, one.id, one.status == "archived")
            for call in used:
                self._db.execute(_COUNT_CALL, call._asdict())
            for row in redacted:
                place = {"of_stream": row.stream, "at_seq": row.seq}
                self._db.execute(_REDACT, {"body": row.body, "salt": row.salt, **place})

    def scrub(self) -> None:
        """Write the file anew. Even `secure_delete` leaves stray copies of rows that have moved."""
        copies.drop(self._path)
        with self._transaction():
            self._db.exec_driver_sql("VACUUM")
            is_busy = self._db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
        if is_busy:
            raise StorageError(f"Another program, such as a backup, is reading {self._path}.")

    def last(self, stream: str) -> Row | None:
        query = _ROWS.where(events.c.stream == stream).order_by(events.c.seq.desc()).limit(1)
        return next((Row(*row) for row in self._fetch(query)), None)

    def read(self, stream: str, after: int = 0) -> Iterator[Row]:
        """A stream's rows, fetched in pages so that memory does not grow with its length."""
        mine = _ROWS.where(events.c.stream == stream).order_by(events.c.seq).limit(_PAGE)
        while page := self._fetch(mine.where(events.c.seq > after)):
            yield from (Row(*row) for row in page)
            if len(page) < _PAGE:
                return
            after = page[-1].seq

    def standing(self) -> list[Row]:
        """The standing events that still count, each stream's in order."""
        return [Row(*row) for row in self._fetch(in_force.ROWS)]

    def relist_standing(self) -> None:
        with self._transaction():
            in_force.refill(self._db)

    def streams(self, prefix: str = "") -> list[str]:
        query = sa.select(events.c.stream).distinct().order_by(events.c.stream)
        if prefix:
            query = query.where(events.c.stream.between(prefix, prefix + "\U0010ffff"))
        return [row.stream for row in self._fetch(query)]

    def since(self, position: int) -> list[tuple[int, Row]]:
        """The next page of the whole log, in the order it was written."""
        query = _ROWS.add_columns(events.c.position).where(events.c.position > position)
        page = self._fetch(query.order_by(events.c.position).limit(_PAGE))
        return [(row.position, Row(*row[:-1])) for row in page]

    def positions(self, stream: str) -> list[int]:
        query = sa.select(events.c.position).where(events.c.stream == stream)
        return [row.position for row in self._fetch(query.order_by(events.c.seq))]

    def hash_at(self, position: int) -> str:
        found = self._fetch(sa.select(events.c.hash).where(events.c.position == position))
        return str(found[0].hash) if found else ""

    def position(self) -> int:
        return int(self._fetch(sa.select(sa.func.max(events.c.position)))[0][0] or 0)

    def latest(self) -> float:
        """The time of the last event."""
        last = self._fetch(sa.select(events.c.at).order_by(events.c.position.desc()).limit(1))
        return float(last[0].at) if last else 0

    def listings(self, limit: int | None = None, **equal: str | bool) -> list[Listing]:
        """Newest first."""
        query = sa.select(tasks).filter_by(**equal).order_by(tasks.c.opened_at.desc())
        return [Listing(*row) for row in self._fetch(query.limit(limit))]

    def turns(self, chat: str, since: float, until: float, limit: int | None) -> list[Listing]:
        """The owner's own tasks that began in a chat in that time, newest first."""
        query = sa.select(tasks).filter_by(chat=chat, routine="")
        query = query.where(tasks.c.opened_at >= since, tasks.c.opened_at < until)
        query = query.order_by(tasks.c.opened_at.desc()).limit(limit)
        return [Listing(*row) for row in self._fetch(query)]

    def chats(
        self, archived: bool, since: float, until: float, limit: int | None
    ) -> list[ChatListing]:
        query = _CHATS.where(chats.c.changed_at >= since, chats.c.changed_at < until)
        query = query.where(chats.c.archived == archived).limit(limit)
        return [ChatListing(*row) for row in self._fetch(query)]

    def chat(self, key: str) -> ChatListing | None:
        found = self._fetch(_CHATS.where(chats.c.id == key))
        return ChatListing(*found[0]) if found else None

    def chats_of(self, *states: str) -> list[tuple[str, str]]:
        """The chat and the state of each task that is in one of these states."""
        query = sa.select(tasks.c.chat, tasks.c.state).where(tasks.c.state.in_(states))
        return [(row.chat, row.state) for row in self._fetch(query)]

    def relist_chats(self) -> None:
        with self._transaction():
            chat_list.refill(self._db)

    def count(self, **equal: str | bool) -> int:
        return int(self._fetch(sa.select(sa.func.count(tasks.c.id)).filter_by(**equal))[0][0])

    def due(self, after: float, until: float) -> list[str]:
        query = sa.select(tasks.c.id).where(tasks.c.wake_at > after, tasks.c.wake_at <= until)
        return [row.id for row in self._fetch(query.order_by(tasks.c.wake_at))]

    def next_wake(self, after: float) -> float | None:
        query = sa.select(sa.func.min(tasks.c.wake_at)).where(tasks.c.wake_at > after)
        at: float | None = self._fetch(query)[0][0]
        return at

    def kept(self, kind: str, key: str) -> Kept | None:
        found = self._fetch(_KEPT, {"of_kind": kind, "key": key})
        return Kept(*found[0]) if found else None

    def all_kept(
        self,
        kind: str,
        statuses: Sequence[str],
        chat: str | None,
        changed_since: float | None,
        limit: int | None,
        containing: str,
        made_before: float | None,
        word: str,
    ) -> list[str]:
        query = sa.select(kept.c.state).where(*_of(kind, statuses))
        # What is open is little, and a chat's history long. An expression keeps its index unused.
        by_status = bool(statuses) and limit is None
        if chat is not None:
            query = query.where((kept.c.chat + "" if by_status else kept.c.chat) == chat)
        if word:
            query = query.where(kept.c.state.contains(word, autoescape=True) | _BEYOND_ASCII)
        if made_before is not None:
            query = query.where(kept.c.made_at < made_before)
        if containing:
            query = query.where(kept.c.state.contains(containing, autoescape=True))
        order: sa.ColumnElement[float] = kept.c.made_at
        if changed_since is not None:
            query = query.where(kept.c.changed_at >= changed_since)
        if by_status or changed_since is not None:
            order = order + 0  # Or the planner walks all of history for the sake of its order.
        ties = [sa.text("rowid DESC")] * by_status  # As the other indexes have them.
        return [row.state for row in self._fetch(query.order_by(order.desc(), *ties).limit(limit))]

    def page_of_kept(
        self,
        kind: str,
        statuses: Sequence[str],
        before: tuple[float, str] | None,
        limit: int,
        containing: str,
    ) -> list[str]:
        query = sa.select(kept.c.state).where(*_of(kind, statuses))
        if before:
            at, key = before
            query = query.where(kept.c.made_at <= at, (kept.c.made_at < at) | (kept.c.id < key))
        if containing:
            query = query.where(kept.c.state.contains(containing, autoescape=True))
        query = query.order_by(kept.c.made_at.desc(), kept.c.id.desc()).limit(limit)
        return [row.state for row in self._fetch(query)]

    def count_kept(self, kind: str, statuses: Sequence[str]) -> int:
        return int(self._fetch(sa.select(sa.func.count()).where(*_of(kind, statuses)))[0][0])

    def kept_due(self, kind: str, after: float, until: float, limit: int) -> list[str]:
        due = kept.c.due_at > after, kept.c.due_at <= until
        query = sa.select(kept.c.id).where(kept.c.kind == kind, *due)
        return [row.id for row in self._fetch(query.order_by(kept.c.due_at).limit(limit))]

    def next_kept_due(self, kind: str, after: float) -> float | None:
        later = kept.c.kind == kind, kept.c.due_at > after
        at: float | None = self._fetch(sa.select(sa.func.min(kept.c.due_at)).where(*later))[0][0]
        return at

    def used(self, since: float, until: float) -> list[Used]:
        """The model calls of a time, summed for each routine and model."""
        by, count = (calls.c.routine, calls.c.model), sa.func.count()
        sums = [sa.func.coalesce(sa.func.sum(calls.c[name]), 0) for name in Used._fields[3:6]]
        query = sa.select(*by, count, *sums, count - sa.func.count(calls.c.nanodollars))
        query = query.where(calls.c.at >= since, calls.c.at < until).group_by(*by)
        return [Used(*row[:2], *map(int, row[2:])) for row in self._fetch(query)]

    def forget_calls(self) -> None:
        with self._transaction():
            self._db.execute(calls.delete())

    def claim(self, task: str, holder: str, now: float, seconds: float) -> bool:
        """Take or renew the right to advance a task, unless someone else still has it."""
        free = (leases.c.holder == holder) | (leases.c.expires_at <= now)
        try:
            with self._transaction():
                self._db.execute(leases.delete().where(leases.c.task == task, free))
                lease = {"task": task, "holder": holder, "expires_at": now + seconds}
                self._db.execute(leases.insert(), lease)
        except Conflict:
            return False
        return True

    def release(self, task: str, holder: str) -> None:
        with self._transaction():
            self._db.execute(leases.delete().filter_by(task=task, holder=holder))

    def release_all(self) -> None:
        """For a host that knows, by holding the home's lock, that every earlier one is dead."""
        with self._transaction():
            self._db.execute(leases.delete())

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self._path, timeout=10)
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON"):
            connection.execute(f"PRAGMA {pragma}")
        return connection

    def _fetch(self, query: sa.Executable, values: dict[str, str] | None = None) -> Sequence[Any]:
        with self._transaction():
            return self._db.execute(query, values).all()

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._explained(), self._db.begin():
            yield

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.IntegrityError:
            raise Conflict("Another writer got there first.") from None
        except sa.exc.DBAPIError as error:
            advice = "Check that the disk has room and that the file is whole."
            raise StorageError(f"Cannot use {self._path}: {error.orig}. {advice}") from None


def _of(kind: str, statuses: Sequence[str]) -> list[sa.ColumnElement[bool]]:
    return [kept.c.kind == kind, *[kept.c.status.in_(statuses)] * bool(statuses)]
