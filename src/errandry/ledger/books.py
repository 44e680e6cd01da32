"""Things that there are many of, or that live for years. Each one's fold is kept as a row.

So neither starting up nor memory grows with their number or their history, and `rebuild` makes
every row again from the events.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from types import UnionType
from typing import Any, Generic, Protocol, Self, TypeVar, cast

import msgspec

from errandry.core.errors import NotFound
from errandry.ledger import chain
from errandry.ledger.chain import BookEvent, Head, Row
from errandry.ledger.store import Kept, Store

_BATCH = 500


class State(Protocol):
    """A frozen fold. `after` raises Conflict to refuse an event, or returns self to drop it."""

    @property
    def id(self) -> str: ...
    @property
    def chat(self) -> str: ...
    @property
    def status(self) -> str: ...
    @property
    def made_at(self) -> float: ...
    @property
    def due_at(self) -> float | None: ...
    @classmethod
    def begin(cls, at: float, event: Any) -> Self: ...
    def after(self, at: float, event: Any) -> Self: ...


S = TypeVar("S", bound=State)


class Book(Generic[S]):
    """All the things of one `kind`. Each has the stream KIND/ID, and its events have that `id`."""

    def __init__(self, store: Store, kind: str, state: type[S], events: UnionType) -> None:
        self.kind, self.events, self._store, self._state = kind, events, store, state
        self._decode = msgspec.json.Decoder(state).decode

    def find(self, key: str) -> S | None:
        row = self._store.kept(self.kind, key)
        return self._decode(row.state) if row else None

    def get(self, key: str) -> S:
        if (found := self.find(key)) is None:
            raise NotFound(f"There is no {self.kind} {key[:80]!r}.")
        return found

    def all(
        self,
        *statuses: str,
        chat: str | None = None,
        changed_since: float | None = None,
        limit: int | None = None,
        containing: str = "",
        made_before: float | None = None,
        word: str = "",
    ) -> list[S]:
        """Newest first. `containing` is a quick sieve: text that stands in the state's JSON.

        So is `word`, but it lets through all text that SQL cannot fold the case of.
        """
        rows = self._store.all_kept(
            self.kind, statuses, chat, changed_since, limit, containing, made_before, word
        )
        return [self._decode(state) for state in rows]

    def page(self, statuses: Sequence[str], before: str, limit: int, containing: str) -> list[S]:
        """Those that follow the one named `before`, newest first. Many may have the same time."""
        start = (self.get(before).made_at, before) if before else None
        rows = self._store.page_of_kept(self.kind, statuses, start, limit, containing)
        return [self._decode(state) for state in rows]

    def count(self, *statuses: str) -> int:
        return self._store.count_kept(self.kind, statuses)

    def due(self, until: float, limit: int, after: float = -math.inf) -> list[str]:
        """The ids of those that are due by then, the longest due first."""
        return self._store.kept_due(self.kind, after, until, limit)

    def next_due(self, after: float) -> float | None:
        return self._store.next_kept_due(self.kind, after)

    def history(self, key: str, last: int | None = None) -> Iterator[tuple[float, BookEvent]]:
        """Its events with their times, oldest first: all, or the `last` so many."""
        row = self._store.kept(self.kind, key)
        after = max(0, row.seq - last) if row and last is not None else 0
        for one in self._store.read(f"{self.kind}/{key}", after):
            yield one.at, cast(BookEvent, chain.unseal(one))

    def jot(self, state: S) -> None:
        """Keep a change that is worth no event, and that a rebuild may lose."""
        row = self._store.kept(self.kind, state.id)
        assert row is not None
        self._store.append([], kept=[self._row(state, Head(row.seq, row.hash), row.changed_at)])

    def take(self, event: BookEvent, at: float, unsaved: dict[str, Kept]) -> Row | None:
        """Fold an event into `unsaved`, and give its row, unless it is dropped."""
        stream = f"{self.kind}/{event.id}"
        kept = unsaved.get(stream) or self._store.kept(self.kind, event.id)
        before = self._decode(kept.state) if kept else None
        state = before.after(at, event) if before else self._state.begin(at, event)
        if state is before:
            return None
        row = chain.seal(stream, Head(kept.seq, kept.hash) if kept else Head(), at, event)
        unsaved[stream] = self._row(state, Head(row.seq, row.hash), at)
        return row

    def rebuild(self) -> None:
        self.refold(stream.partition("/")[2] for stream in self._store.streams(f"{self.kind}/"))

    def refold(self, keys: Iterable[str]) -> None:
        """Make the rows of these again from their events."""
        rows = map(self._folded, keys)
        while batch := list(itertools.islice(rows, _BATCH)):
            self._store.append([], kept=batch)

    def _folded(self, key: str) -> Kept:
        state = None
        for row in self._store.read(f"{self.kind}/{key}"):
            event = chain.unseal(row)
            state = state.after(row.at, event) if state else self._state.begin(row.at, event)
        assert state is not None
        return self._row(state, Head(row.seq, row.hash), row.at)

    def _row(self, state: S, head: Head, at: float) -> Kept:
        facts = state.chat, state.status, state.made_at, at, state.due_at
        return Kept(
            self.kind, state.id, head.seq, head.hash, *facts, msgspec.json.encode(state).decode()
        )
