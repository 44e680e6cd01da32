"""The ledger as the rest of the host uses it: record events, and get the folds of them."""

import asyncio
import contextlib
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import msgspec

from errandry.core import arrangements as a
from errandry.core import events as e
from errandry.core.artifacts.artifact import Artifact, ArtifactEvent
from errandry.core.channel import Channel, ChannelEvent
from errandry.core.chat import Chat, ChatEvent, Restored
from errandry.core.device import Device, DeviceEvent
from errandry.core.errors import NotFound
from errandry.core.extensions.extension import Extension, ExtensionEvent
from errandry.core.goals.goal import Goal, GoalEvent
from errandry.core.grants import Grant
from errandry.core.hook import Hook, HookEvent
from errandry.core.memory import Memory, MemoryEvent
from errandry.core.notices.notice import Notice, NoticeEvent
from errandry.core.pruning import PRUNED
from errandry.core.routines.events import RoutineEvent
from errandry.core.routines.routine import Routine
from errandry.core.skills.skill import Skill, SkillEvent
from errandry.core.standing import Standing, stream_of
from errandry.core.task import Task
from errandry.core.transcript import Transcript
from errandry.core.wallet import VirtualCard, VirtualCardEvent
from errandry.ledger import chain, chat_list
from errandry.ledger.books import Book
from errandry.ledger.chain import BookEvent, Head, Row
from errandry.ledger.store import Kept, Listing, ModelCall, Store

_CACHED_TASKS = 32
_TASK = "task/"
_MOST = 1 << 50  # Whatever a provider reports, sums must fit their column.

SideEvent = a.StandingEvent | BookEvent
# What else must be on disk with these new events of a task, whose fold has taken them already.
Consequence = Callable[[Task, Transcript, Sequence[e.TaskEvent]], Sequence[SideEvent]]


class Entry(NamedTuple):
    seq: int
    at: float
    event: e.TaskEvent


def _entry(row: Row) -> Entry:
    return Entry(row.seq, row.at, cast(e.TaskEvent, chain.unseal(row)))


def _head(row: Row | None) -> Head:
    return Head(row.seq, row.hash) if row else Head()


@dataclass
class _Fold:
    task: Task
    transcript: Transcript
    head: Head
    listing: Listing | None = None

    def apply(self, row: Row, event: e.TaskEvent) -> None:
        if row.seq > 1:
            self.task.apply(event)
        self.transcript.apply(row.seq, row.at, event)
        self.head = Head(row.seq, row.hash)

    def listed(self, at: float) -> Listing:
        task, request = self.task, self.transcript.request
        in_doubt = any(op.in_doubt for op in task.ops.values())
        facts = (
            task.state.value,
            task.wake_at,
            task.busy,
            bool(task.cards),
            in_doubt,
            task.routine,
            task.parent,
        )
        if self.listing and self.listing[5:] == facts:
            return self.listing
        title = " ".join((request.title or request.text)[:400].split())[:200]
        return Listing(task.id, "" if task.parent else task.chat, title, task.opened_at, at, *facts)


def _call(task: Task, row: Row, event: e.ModelCall) -> ModelCall:
    cost = None if event.cost is None else min(round(event.cost * 10**9), _MOST)
    tokens = min(event.usage.input, _MOST), min(event.usage.output, _MOST)
    return ModelCall(task.id, row.seq, row.at, task.routine, event.model, *tokens, cost)


class Ledger:
    """Recording never awaits, so on one event loop a check and the record after it are atomic.

    Hold a task's id across an await, never its fold: that may have been dropped and rebuilt.
    """

    def __init__(self, store: Store, clock: Callable[[], float]) -> None:
        self.store, self.now = store, clock
        self.standing = Standing()
        self.routines = Book(store, "routine", Routine, RoutineEvent)
        self.notices = Book(store, "notice", Notice, NoticeEvent)
        self.channels = Book(store, "channel", Channel, ChannelEvent)
        self.goals = Book(store, "goal", Goal, GoalEvent)
        self.devices = Book(store, "device", Device, DeviceEvent)
        self.chats = Book(store, chat_list.KIND, Chat, ChatEvent)
        self.artifacts = Book(store, "artifact", Artifact, ArtifactEvent)
        self.memories = Book(store, "memory", Memory, MemoryEvent)
        self.skills = Book(store, "skill", Skill, SkillEvent)
        self.hooks = Book(store, "hook", Hook, HookEvent)
        self.extensions = Book(store, "extension", Extension, ExtensionEvent)
        self.virtual_cards = Book(store, "virtual_card", VirtualCard, VirtualCardEvent)
        self.consequences: list[Consequence] = []
        self._books: list[Book[Any]] = [one for one in vars(self).values() if isinstance(one, Book)]
        self._observers: list[Callable[[SideEvent], None]] = []
        self._heads: dict[str, Head] = {}
        self._folds: OrderedDict[str, _Fold] = OrderedDict()
        self._listeners: list[Callable[[str], None]] = []
        for row in store.standing():
            self.standing.apply(cast(a.StandingEvent, chain.unseal(row)))
            self._heads[row.stream] = Head(row.seq, row.hash)

    def task(self, task_id: str) -> Task:
        return self._fold(task_id).task

    def transcript(self, task_id: str) -> Transcript:
        return self._fold(task_id).transcript

    def entries(self, task_id: str, after: int = 0) -> Iterator[Entry]:
        return map(_entry, self.store.read(_TASK + task_id, after))

    def placed(self, task_id: str, until: int) -> Iterator[tuple[int, Entry]]:
        """A task's entries with their positions in the whole log, up to one."""
        positions = (at for at in self.store.positions(_TASK + task_id) if at <= until)
        return zip(positions, self.entries(task_id), strict=False)

    def grant(self, key: str) -> Grant | None:
        """A grant as it was given, though it may have ended since."""
        given = (chain.unseal(row) for row in self.store.read(f"grant/{key}"))
        return next((event.body for event in given if isinstance(event, a.Granted)), None)

    def since(self, position: int) -> list[tuple[int, str, Entry | None]]:
        """The next page of the whole log, as (position, task, entry). Others' events are None."""
        return [
            (
                at,
                row.stream.removeprefix(_TASK),
                _entry(row) if row.stream.startswith(_TASK) else None,
            )
            for at, row in self.store.since(position)
        ]

    def open(
        self, task_id: str, opened: e.Opened, *events: e.TaskEvent, also: Sequence[SideEvent] = ()
    ) -> None:
        fold = _Fold(Task.open(task_id, self.now(), opened), Transcript(), Head())
        chat = None if opened.routine or opened.parent else self.chats.find(opened.chat)
        if chat and chat.status == "archived":
            also = [*also, Restored(chat.id)]
        self._commit(fold, (opened, *events), also, fold.task.opened_at)

    def record(self, task_id: str, *events: e.TaskEvent, also: Sequence[SideEvent] = ()) -> None:
        """Put events on disk, all or none. One that the task's state forbids raises Conflict."""
        self._commit(self._fold(task_id), events, also, self.now())

    def arrange(self, *events: SideEvent) -> None:
        """Put events that are no task's on disk, all or none."""
        self._observe(self._write([], None, [], events, self.now()))

    @contextlib.contextmanager
    def observing(self, observer: Callable[[SideEvent], None]) -> Iterator[None]:
        """Call `observer` with each event that is no task's, once it has reached the disk."""
        self._observers.append(observer)
        try:
            yield
        finally:
            self._observers.remove(observer)

    @contextlib.contextmanager
    def listening(self, listener: Callable[[str], None]) -> Iterator[None]:
        """Call `listener` with a task's id whenever events of that task have reached the disk."""
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    @contextlib.contextmanager
    def signalling(self, changed: asyncio.Event) -> Iterator[None]:
        """Set `changed` whenever any event has reached the disk."""
        with self.listening(lambda _: changed.set()), self.observing(lambda _: changed.set()):
            yield

    def announce(self, task_id: str) -> None:
        for listener in list(self._listeners):
            listener(task_id)

    async def until(self, task_id: str, holds: Callable[[Task], object]) -> None:
        changed = asyncio.Event()
        with self.listening(lambda other: changed.set() if other == task_id else None):
            while not holds(self.task(task_id)):
                await changed.wait()
                changed.clear()

    def redact(self, bodies: Mapping[Row, str | None], also: Sequence[SideEvent] = ()) -> None:
        """Replace or erase bodies. Copies remain until `scrub` has run."""
        rows = [chain.redacted(row, body) for row, body in bodies.items()]
        before = self.store.last(chain.REDACTIONS)
        record = chain.seal(chain.REDACTIONS, _head(before), self.now(), chain.redaction_of(rows))
        written = self._write([record], None, [], also, self.now(), rows)
        self._folds.clear()
        self._observe(written)

    def prune(self, task_id: str) -> None:
        """Erase all bodies of an ended task. It keeps its place in the lists, and wakes nobody."""
        fold, stream = self._fold(task_id), _TASK + task_id
        del self._folds[task_id]
        fold.task.apply(e.Pruned())
        erased = [chain.pruned(row) for row in self.store.read(stream) if row.body_hash]
        last = chain.seal(stream, fold.head, self.now(), e.Pruned())
        listing = fold.listing and fold.listing._replace(title=PRUNED)
        self.store.append([last], listing, redacted=erased)

    def prune_notices(self, keys: Iterable[str]) -> None:
        """No event says so, or each would count as changed just now."""
        erased, kept = list[Row](), list[Kept]()
        for key in keys:
            rows = [chain.pruned(row) for row in self.store.read(f"{self.notices.kind}/{key}")]
            erased += (row for row in rows if row.body_hash)
            (at, first), *later = [(row.at, cast(NoticeEvent, chain.unseal(row))) for row in rows]
            notice = Notice.begin(at, first)
            for at, event in later:
                notice = notice.after(at, event)
            if listed := self.store.kept(self.notices.kind, key):
                kept.append(listed._replace(state=msgspec.json.encode(notice).decode()))
        self.store.append([], kept=kept, redacted=erased)

    def unscrubbed(self) -> set[str]:
        """The streams that were redacted since the last `scrub`."""
        streams: set[str] = set()
        last = self.store.last(chain.REDACTIONS)
        if last and isinstance(chain.unseal(last), chain.Redacted):
            for event in map(chain.unseal, self.store.read(chain.REDACTIONS)):
                redacted = event.bodies if isinstance(event, chain.Redacted) else None
                streams = set() if redacted is None else streams | {one[0] for one in redacted}
        return streams

    def relist(self, streams: Iterable[str]) -> None:
        """Make these streams' rows in the lists again."""
        named = [stream.partition("/")[::2] for stream in streams]
        for book in self._books:
            book.refold(key for kind, key in named if kind == book.kind)
        for task_id in (key for kind, key in named if f"{kind}/" == _TASK):
            self.store.append([], self._fold(task_id).listing)
            self.announce(task_id)

    def scrub(self) -> None:
        """The last step of a redaction, once the lists and all indexes have been made again."""
        self.store.scrub()
        head = _head(self.store.last(chain.REDACTIONS))
        self.store.append([chain.seal(chain.REDACTIONS, head, self.now(), chain.Scrubbed())])

    def rebuild_lists(self) -> None:
        self._folds.clear()
        self.store.forget_calls()
        for stream in self.store.streams(_TASK):
            fold = self._fold(stream.removeprefix(_TASK))
            events = ((row, chain.unseal(row)) for row in self.store.read(stream))
            used = [_call(fold.task, row, one) for row, one in events if e.is_model_call(one)]
            self.store.append([], fold.listing, used=used)
        for book in self._books:
            book.rebuild()
        self.store.relist_chats()
        self.store.relist_standing()

    def _commit(
        self, fold: _Fold, events: Sequence[e.TaskEvent], also: Sequence[SideEvent], at: float
    ) -> None:
        task_id, rows, used = fold.task.id, [], []
        self._folds.pop(task_id, None)  # It comes back only if all of this reaches the disk.
        for event in events:
            rows.append(chain.seal(_TASK + task_id, fold.head, at, event))
            fold.apply(rows[-1], event)
            if e.is_model_call(event):
                used.append(_call(fold.task, rows[-1], event))
        for follow in self.consequences:
            also = [*also, *follow(fold.task, fold.transcript, events)]
        listing = fold.listed(at)
        written = self._write(rows, None if listing is fold.listing else listing, used, also, at)
        fold.listing = listing
        self._keep(fold)
        self._observe(written)
        self.announce(task_id)

    def _write(
        self,
        rows: list[Row],
        listing: Listing | None,
        used: list[ModelCall],
        also: Sequence[SideEvent],
        at: float,
        redacted: Sequence[Row] = (),
    ) -> list[SideEvent]:
        """Returns those of `also` that were not dropped."""
        heads: dict[str, Head] = {}
        kept: dict[str, Kept] = {}
        written: list[SideEvent] = []
        for event in also:
            if isinstance(event, a.StandingEvent):
                stream = stream_of(event)
                known = heads.get(stream) or self._heads.get(stream)
                head = known or _head(self.store.last(stream))
                rows.append(chain.seal(stream, head, at, event))
                heads[stream] = Head(rows[-1].seq, rows[-1].hash)
            else:
                book = next(book for book in self._books if isinstance(event, book.events))
                if (row := book.take(event, at, kept)) is None:
                    continue
                rows.append(row)
            written.append(event)
        self.store.append(rows, listing, kept.values(), used, redacted)
        self._heads |= heads
        for event in written:
            if isinstance(event, a.StandingEvent):
                self.standing.apply(event)
        return written

    def _observe(self, events: Sequence[SideEvent]) -> None:
        for event in events:
            for observer in list(self._observers):
                observer(event)

    def _fold(self, task_id: str) -> _Fold:
        fold = self._folds.get(task_id)
        if fold is None:
            for row in self.store.read(_TASK + task_id):
                event = _entry(row).event
                if fold is None:
                    task = Task.open(task_id, row.at, cast(e.Opened, event))
                    fold = _Fold(task, Transcript(), Head())
                fold.apply(row, event)
                fold.listing = fold.listed(row.at)
        if fold is None:
            raise NotFound(f"There is no task {task_id!r}. `errandry tasks` lists them.")
        return self._keep(fold)

    def _keep(self, fold: _Fold) -> _Fold:
        self._folds[fold.task.id] = fold
        self._folds.move_to_end(fold.task.id)
        if len(self._folds) > _CACHED_TASKS:
            self._folds.popitem(last=False)
        return fold
