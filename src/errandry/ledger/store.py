"""All the SQL: appending and reading rows, the projections, and leases."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from errandry.core.errors import Conflict, InvalidInput
from errandry.ledger import chat_list, in_force
from errandry.ledger.chain import Row
from errandry.ledger.chat_list import ChatListing
from errandry.ledger.database import Database
from errandry.ledger.portable import ROWID, Bytes, holding, starting
from errandry.ledger.schema import calls, chats, events, kept, leases, tasks
from errandry.ledger.sqlite import database_at

MAX_NAME_BYTES = 1000  # PostgreSQL cannot index a key of any length.

_ROWS = sa.select(*(events.c[name] for name in Row._fields))
# Not from a sequence, which would skip the positions of a transaction that is undone.
_NEXT = sa.text("(SELECT coalesce(max(position), 0) + 1 FROM events)")
_APPEND, _LIST = events.insert().values(position=_NEXT).inline(), tasks.insert()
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
_BEYOND_ASCII = sa.func.length(kept.c.state) < Bytes(kept.c.state)
_NEWEST = sa.select(tasks).order_by(tasks.c.opened_at.desc(), ROWID.desc())
_PAGE = 50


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
    def __init__(self, place: Path | Database) -> None:
        self.database = database_at(place)
        self.database.open()
        self._fetch, self._write = self.database.fetch, self.database.write

    def close(self) -> None:
        self.database.close()

    def append(
        self,
        rows: Sequence[Row],
        listing: Listing | None = None,
        kept: Iterable[Kept] = (),
        used: Iterable[ModelCall] = (),
        redacted: Iterable[Row] = (),
    ) -> None:
        """Commit rows to disk, all or none. A second writer of one (stream, seq) gets Conflict."""
        kept, used, redacted = list(kept), list(used), list(redacted)
        if new := [row.stream for row in rows if row.seq == 1]:
            _refuse_long(*new, *(one.chat for one in (listing, *kept) if one))

        def write(db: sa.Connection) -> None:
            if rows:
                db.execute(_APPEND, [row._asdict() for row in rows])
                in_force.take(db, rows)
            if listing:
                values = listing._asdict()
                if not db.execute(_RELIST, {"task": listing.id, **values}).rowcount:
                    db.execute(_LIST, values)
                if not (listing.routine or listing.parent):
                    chat_list.touch(db, listing.chat, listing.id, listing.changed_at)
            for one in kept:
                values, key = one._asdict(), {"of_kind": one.kind, "key": one.id}
                if not db.execute(_REKEEP, values | key).rowcount:
                    db.execute(_KEEP, values)
                if one.kind == chat_list.KIND:
                    chat_list.shelve(db, one.id, one.status == "archived")
            for call in used:
                db.execute(_COUNT_CALL, call._asdict())
            for row in redacted:
                place = {"of_stream": row.stream, "at_seq": row.seq}
                db.execute(_REDACT, {"body": row.body, "salt": row.salt, **place})

        self._write(write)

    def scrub(self) -> None:
        self.database.scrub()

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
        self._write(in_force.refill)

    def streams(self, prefix: str = "") -> list[str]:
        query = sa.select(events.c.stream).distinct().order_by(events.c.stream)
        if prefix:
            query = query.where(starting(events.c.stream, prefix))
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
        query = _NEWEST.filter_by(**equal)
        return [Listing(*row) for row in self._fetch(query.limit(limit))]

    def turns(self, chat: str, since: float, until: float, limit: int | None) -> list[Listing]:
        """The owner's own tasks that began in a chat in that time, newest first."""
        query = _NEWEST.filter_by(chat=chat, routine="")
        query = query.where(tasks.c.opened_at >= since, tasks.c.opened_at < until)
        return [Listing(*row) for row in self._fetch(query.limit(limit))]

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
        query = query.order_by(tasks.c.state, tasks.c.opened_at, ROWID)
        return [(row.chat, row.state) for row in self._fetch(query)]

    def relist_chats(self) -> None:
        self._write(chat_list.refill)

    def count(self, **equal: str | bool) -> int:
        return int(self._fetch(sa.select(sa.func.count(tasks.c.id)).filter_by(**equal))[0][0])

    def due(self, after: float, until: float) -> list[str]:
        query = sa.select(tasks.c.id).where(tasks.c.wake_at > after, tasks.c.wake_at <= until)
        return [row.id for row in self._fetch(query.order_by(tasks.c.wake_at, ROWID))]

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
            query = query.where(holding(kept.c.state, word) | _BEYOND_ASCII)
        if made_before is not None:
            query = query.where(kept.c.made_at < made_before)
        if containing:
            query = query.where(holding(kept.c.state, containing))
        order: sa.ColumnElement[float] = kept.c.made_at
        if changed_since is not None:
            query = query.where(kept.c.changed_at >= changed_since)
        if by_status or changed_since is not None:
            order = order + 0  # Or the planner walks all of history for the sake of its order.
        query = query.order_by(order.desc(), ROWID.desc()).limit(limit)
        return [row.state for row in self._fetch(query)]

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
            query = query.where(holding(kept.c.state, containing))
        query = query.order_by(kept.c.made_at.desc(), kept.c.id.desc()).limit(limit)
        return [row.state for row in self._fetch(query)]

    def count_kept(self, kind: str, statuses: Sequence[str]) -> int:
        return int(self._fetch(sa.select(sa.func.count()).where(*_of(kind, statuses)))[0][0])

    def kept_due(self, kind: str, after: float, until: float, limit: int) -> list[str]:
        due = kept.c.due_at > after, kept.c.due_at <= until
        query = sa.select(kept.c.id).where(kept.c.kind == kind, *due)
        return [row.id for row in self._fetch(query.order_by(kept.c.due_at, ROWID).limit(limit))]

    def next_kept_due(self, kind: str, after: float) -> float | None:
        later = kept.c.kind == kind, kept.c.due_at > after
        at: float | None = self._fetch(sa.select(sa.func.min(kept.c.due_at)).where(*later))[0][0]
        return at

    def used(self, since: float, until: float) -> list[Used]:
        """The model calls of a time, summed for each routine and model."""
        by, count = (calls.c.routine, calls.c.model), sa.func.count()
        sums = [sa.func.coalesce(sa.func.sum(calls.c[name]), 0) for name in Used._fields[3:6]]
        query = sa.select(*by, count, *sums, count - sa.func.count(calls.c.nanodollars))
        query = query.where(calls.c.at >= since, calls.c.at < until).group_by(*by).order_by(*by)
        return [Used(*row[:2], *map(int, row[2:])) for row in self._fetch(query)]

    def forget_calls(self) -> None:
        self._write(lambda db: db.execute(calls.delete()))

    def claim(self, task: str, holder: str, now: float, seconds: float) -> bool:
        """Take or renew the right to advance a task, unless someone else still has it."""
        free = (leases.c.holder == holder) | (leases.c.expires_at <= now)

        def take(db: sa.Connection) -> None:
            db.execute(leases.delete().where(leases.c.task == task, free))
            lease = {"task": task, "holder": holder, "expires_at": now + seconds}
            db.execute(leases.insert(), lease)

        try:
            self._write(take)
        except Conflict:
            return False
        return True

    def release(self, task: str, holder: str) -> None:
        self._write(lambda db: db.execute(leases.delete().filter_by(task=task, holder=holder)))

    def release_all(self) -> None:
        """For a host that knows, by holding the home's lock, that every earlier one is dead."""
        self._write(lambda db: db.execute(leases.delete()))


def _refuse_long(*names: str) -> None:
    for name in names:
        if len(name.encode(errors="replace")) > MAX_NAME_BYTES:
            raise InvalidInput(f"{name[:60]!r}... is too long. Keep to {MAX_NAME_BYTES:,} bytes.")


def _of(kind: str, statuses: Sequence[str]) -> list[sa.ColumnElement[bool]]:
    return [kept.c.kind == kind, *[kept.c.status.in_(statuses)] * bool(statuses)]
