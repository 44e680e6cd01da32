"""A task's state, as a pure fold of its events.

The task's own state is never stored. It follows from the open operations and a few flags, so it
cannot disagree with them, and an open task is always running, has a wake-up time, or is in front
of the owner. TASK_ACCEPTS says which events each state takes.
"""

from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum

from errandry.core import events as e
from errandry.core.conversation import Usage
from errandry.core.errors import Conflict
from errandry.core.labels import CLEAN, Labels
from errandry.core.limits import Budget, Limits, Money
from errandry.core.operation import OPERATION_MOVES, Operation, Phase, move_of


class State(StrEnum):
    RUNNING = "running"
    WAITING = "waiting"
    NEEDS_APPROVAL = "needs_approval"
    BLOCKED = "blocked"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


OPEN = frozenset({State.RUNNING, State.WAITING, State.NEEDS_APPROVAL, State.BLOCKED})

# Events that are not listed fit any state: an ended task can still settle or undo an operation.
TASK_ACCEPTS: dict[type, frozenset[State]] = {
    e.Opened: frozenset(),
    e.OwnerSaid: OPEN,
    e.Noted: OPEN,
    e.Supplied: OPEN,
    e.Replied: OPEN,
    e.Compacted: OPEN,
    e.Hooked: OPEN,
    e.ModelFailed: OPEN,
    e.Postponed: OPEN,
    e.Woke: OPEN,
    e.Held: OPEN,
    e.Released: OPEN,
    e.Deferred: OPEN,
    e.Asked: OPEN,
    e.Limited: OPEN,
    e.ToolsLoaded: OPEN,
    e.CardOpened: OPEN,
    e.Approved: OPEN,
    e.StopRequested: OPEN,
    e.Ended: OPEN,
    e.Delegated: OPEN,
    e.Resumed: frozenset({State.BLOCKED, State.FAILED}),
    e.Pruned: frozenset(State) - OPEN,
}


_BUSIEST_FIRST = (State.RUNNING, State.NEEDS_APPROVAL, State.BLOCKED, State.WAITING)


@dataclass(slots=True)
class Subtask:
    """An open one, as its parent last heard of it. `since` is the event that started it."""

    terms: e.Delegated
    since: int
    state: State = State.RUNNING
    called_off: bool = False


@dataclass(slots=True)
class Task:
    id: str
    chat: str
    opened_at: float
    budget: Budget
    limits: Limits
    labels: Labels = CLEAN
    earlier: tuple[str, ...] = ()
    routine: str = ""
    channel: str = ""
    only: tuple[str, ...] = ()
    by_rote: bool = False  # until the owner speaks, and the model takes over
    parent: str = ""
    seq: int = 1
    ending: e.Ending | None = None
    stopping: bool = False
    asking: bool = False
    held: bool = False
    rewound: bool = False
    pruned: bool = False
    deferred: e.Deferred | None = None

    # The conversation. The model is `idle` once it has replied without a call.
    idle: bool = False
    heard: int = 0
    owner_spoke: int = 0
    seen: int = 0
    read: int = 0  # as `seen`, but by a model and not by a hook
    compacting: bool = False
    tools: tuple[str, ...] = ()
    wanted: tuple[str, ...] = ()  # the same tools, the last one found or called at the end
    supplied: set[str] = field(default_factory=set)
    failures: int = 0
    retry_at: float | None = None
    postponed: bool = False
    steps: int = 0
    usage: Usage = field(default_factory=Usage)
    cost: Decimal | None = None

    # The journal. `ops` holds the open operations, `receipts` every lasting one.
    ops: dict[str, Operation] = field(default_factory=dict)
    receipts: dict[str, Operation] = field(default_factory=dict)
    cards: dict[str, e.CardOpened] = field(default_factory=dict)
    reminded: set[str] = field(default_factory=set)
    op_count: int = 0
    card_count: int = 0
    links_followed: int = 0
    browsed: bool = False
    made: dict[str, int] = field(default_factory=dict)  # artifact -> its last version from here

    # `subtasks` holds the open ones, and `acted` those that have ended with receipts, each with the
    # number of operations that this task had by then.
    subtasks: dict[str, Subtask] = field(default_factory=dict)
    acted: dict[str, int] = field(default_factory=dict)
    subtask_count: int = 0

    @classmethod
    def open(cls, task_id: str, at: float, event: e.Opened) -> "Task":
        return cls(
            task_id, event.chat, at, event.budget, event.limits, event.labels, event.earlier,
            event.routine, event.channel, event.only, event.by_rote, event.parent,
        )  # fmt: skip

    @property
    def state(self) -> State:
        state = self._state_unless_held
        if self.held and state is State.RUNNING and not self.stopping:
            settling = (*self.in_phase(Phase.STARTED), *self.to_look_up)
            return state if any(op.lasting for op in settling) else State.WAITING
        return state

    @property
    def _state_unless_held(self) -> State:
        if self.ending:
            return State(self.ending)
        if self.deferred and not self.stopping:
            return State.BLOCKED if self.deferred.login else State.WAITING
        head = self.head
        if self.stopping or self.in_phase(Phase.UNKNOWN) or (head and head.phase is Phase.STARTED):
            return State.RUNNING
        if self.in_phase(Phase.UNSURE):
            return State.BLOCKED
        if head and head.phase is not Phase.ASKED:
            return State.RUNNING
        if self.cards:
            return State.NEEDS_APPROVAL
        if self.asking:
            return State.BLOCKED
        if self.awaits_subtasks:
            return min((one.state for one in self.subtasks.values()), key=_BUSIEST_FIRST.index)
        if self.over_budget and not (self.answered or self.parent):  # A subtask just ends.
            return State.BLOCKED
        if self.retry_at is not None or (self.answered and self.background):
            return State.WAITING
        return State.RUNNING

    @property
    def head(self) -> Operation | None:
        """The call whose turn it is. Calls run in order; a command's requests come as they come."""
        in_line = [
            op
            for op in self.ops.values()
            if op.by != "command"
            and (op.unstarted or (op.phase is Phase.STARTED and not op.deadline))
        ]
        return min(in_line, key=_place_in_line, default=None)

    @property
    def background(self) -> list[Operation]:
        return [op for op in self.in_phase(Phase.STARTED) if op.deadline is not None]

    @property
    def answered(self) -> bool:
        """The model has given its answer, and nothing has come up since."""
        return self.idle and self.heard <= self.seen

    @property
    def awaits_subtasks(self) -> bool:
        """The model's next step is when all have ended, or when the owner speaks."""
        return bool(self.subtasks) and self.owner_spoke <= self.seen

    @property
    def root(self) -> str:
        """The task that the owner knows it by."""
        return self.parent or self.id

    @property
    def unattended(self) -> bool:
        """It is a routine's run, and the owner has not joined in."""
        return bool(self.routine) and not self.owner_spoke

    @property
    def over_budget(self) -> bool:
        spent = bool(self.cost) and (self.cost or 0) >= self.budget.spend
        return spent or self.steps >= self.budget.steps

    @property
    def wake_at(self) -> float | None:
        if self.held:
            return 0  # It is overdue, so a host that is not paused takes it up at once.
        times = [self.retry_at, *(op.deadline for op in self.background)]
        times += [self.deferred.until] if self.deferred else []
        times += [op.expires_at for op in self.ops.values() if op.unstarted]
        times += [card.remind_at for card in self.cards.values() if card.card not in self.reminded]
        return min((at for at in times if at is not None), default=None)

    @property
    def busy(self) -> bool:
        """Whether a host that starts now has work to do here."""
        undoing = any(op.by == "owner" and op.unstarted for op in self.ops.values())
        active = self.in_phase(Phase.STARTED) or self.to_look_up
        lent = any(one.state is State.RUNNING or one.called_off for one in self.subtasks.values())
        return self.state is State.RUNNING or undoing or bool(active) or lent

    @property
    def to_look_up(self) -> list[Operation]:
        lost = [op for op in self.in_phase(Phase.UNKNOWN) if op.by == "owner" or not self.deferred]
        return lost + [op for op in self.ops.values() if op.untraced and op.unstarted]

    def paid(self, besides: str = "") -> tuple[Money, ...]:
        """Amounts that were paid, or may have been."""
        ops = (op for op in self.receipts.values() if op.id != besides)
        counted = (op for op in ops if op.in_doubt or op.phase in (Phase.STARTED, Phase.DONE))
        return tuple(op.amount for op in counted if op.amount)

    def unheeded(self, op: Operation) -> bool:
        return op.by == "script" and not op.lasting and op.parent not in self.ops

    def in_phase(self, phase: Phase) -> list[Operation]:
        return [op for op in self.ops.values() if op.phase is phase]

    def next_op(self, skip: int = 0) -> str:
        return f"{self.id}.{self.op_count + skip + 1}"

    def next_card(self) -> str:
        return f"{self.id}.c{self.card_count + 1}"

    def apply(self, event: e.TaskEvent) -> None:
        """Take one event, or raise Conflict and stay as before."""
        if self.pruned:
            raise Conflict(f"Task {self.id} was pruned, so it cannot go on. Start a new errand.")
        accepting = TASK_ACCEPTS.get(type(event))
        if accepting is not None and self.state not in accepting:
            raise Conflict(f"Task {self.id} is {self.state.replace('_', ' ')}.")
        if isinstance(event, e.OpEvent):
            self._move(event)
        else:
            self._note(event)
        self.seq += 1

    def _note(self, event: e.TaskEvent) -> None:
        match event:
            case e.OwnerSaid():
                self.heard = self.owner_spoke = self.seq + 1
                self.asking = self.by_rote = False
                for op in self.ops.values():
                    op.overtaken = op.by in ("model", "script", "page")
            case e.Noted():
                self.heard = self.seq + 1
            case e.Replied():
                self.idle, self.seen = not event.calls, event.seen
                self.read = self.read if event.hook else event.seen
                self.failures, self.compacting = 0, False
                self._spend(1, event.usage, event.cost)
            case e.Compacted():
                self.labels, self.compacting = self.labels | event.labels, event.more
                self.failures = 0
                self._spend(bool(event.model), event.usage, event.cost)
            case e.Screened():
                self._spend(bool(event.model), event.usage, event.cost)
            case e.Delegated() | e.Mirrored() | e.CalledOff() | e.Returned():
                self._follow(event)
            case e.ModelFailed():
                self.failures, self.retry_at = self.failures + 1, event.retry_at
            case e.Postponed():
                self.postponed, self.retry_at = True, event.until
            case e.Woke():
                self.postponed, self.retry_at, self.deferred = False, None, None
            case e.Held() | e.Released():
                self.held = isinstance(event, e.Held)
            case e.Rewound():
                self.rewound = True
            case e.Asked():
                self.asking = True
            case e.Labelled():
                self.labels |= event.labels
            case e.Supplied():
                self.labels |= event.labels
                self.supplied.update(event.refs)
            case e.Limited():
                self.limits = self.limits.narrowed(event.limits)
            case e.ToolsLoaded():
                self.tools = tuple(dict.fromkeys(self.tools + event.names))
                self._want(event.names[::-1])
            case e.Pruned():
                if self.ops:
                    raise Conflict(f"Task {self.id} cannot be pruned while an operation is open.")
                self.pruned = True
            case e.Browsed():
                self.browsed = True
            case e.Resumed():
                self.budget, self.ending, self.failures = event.budget, None, 0
            case e.StopRequested():
                self.stopping = True
            case e.Ended():
                if any(op.phase is not Phase.UNSURE for op in self.ops.values()):
                    raise Conflict(f"Task {self.id} cannot end while an operation is open.")
                self.ending, self.retry_at, self.deferred = event.state, None, None
                self.stopping = self.asking = self.postponed = self.held = False
            case e.Proposed():
                self._propose(event)
            case e.CardOpened():
                others = (x for x in self.cards.values() if set(x.ops).isdisjoint(event.ops))
                self.cards = {card.card: card for card in (*others, event)}
                self.card_count += 1
                for asked in event.ops:
                    self.ops[asked].expires_at = event.expires_at
            case e.Reminded():
                self.reminded.add(event.card)

    def _want(self, names: tuple[str, ...]) -> None:
        self.wanted = (*(name for name in self.wanted if name not in names), *dict.fromkeys(names))

    def _spend(self, steps: int, usage: Usage, cost: Decimal | None) -> None:
        self.steps, self.usage = self.steps + steps, self.usage + usage
        if cost is not None:
            self.cost = (self.cost or 0) + cost

    def _follow(self, event: e.Delegated | e.Mirrored | e.CalledOff | e.Returned) -> None:
        if (event.subtask in self.subtasks) == isinstance(event, e.Delegated):
            raise Conflict(f"Task {self.id} cannot take that news of {event.subtask} now.")
        if isinstance(event, e.Delegated):
            self.subtasks[event.subtask] = Subtask(event, self.seq + 1)
            self.subtask_count += 1
        elif isinstance(event, e.Mirrored):
            self.subtasks[event.subtask].state = State(event.state)
        elif isinstance(event, e.CalledOff):
            self.subtasks[event.subtask].called_off = True
        else:
            del self.subtasks[event.subtask]
            self.labels, self.heard = self.labels | event.labels, self.seq + 1
            self._spend(event.steps, event.usage, event.cost)
            self.made.update(event.made)
            self.links_followed += event.links_followed
            self.acted |= {event.subtask: self.op_count} if event.acted else {}
            self.earlier += (event.subtask,) * event.has_files

    def _propose(self, event: e.Proposed) -> None:
        if event.op != self.next_op() or (self.ending and event.by != "owner"):
            raise Conflict(f"Task {self.id} cannot take operation {event.op} now.")
        op = Operation(
            event.op, event.tool, event.digest, event.effect, event.by, event.parent, event.amount,
            self.labels,
        )  # fmt: skip
        self.ops[op.id] = op
        self.op_count += 1
        if op.tool in self.wanted:
            self._want((op.tool,))
        if op.lasting:
            self.receipts[op.id] = op

    def _move(self, event: e.OpEvent) -> None:
        op, move = self.ops.get(event.op), move_of(event)
        if op is None or move not in OPERATION_MOVES[op.phase]:
            now = f"it is {op.phase}" if op else "it is not open"
            raise Conflict(f"Cannot {move} operation {event.op}: {now}.")
        if isinstance(event, e.Approved) and event.digest != op.digest:
            raise Conflict(f"The approval is for another call than {op.id}.")
        if move == "allow" and op.edited:
            raise Conflict(f"Operation {op.id} was edited, so the owner must approve it.")
        if move == "defer" and op.phase is Phase.STARTED and op.marked:
            raise Conflict(f"Operation {op.id} may have done something, so it must be looked up.")
        was, op.phase = op.phase, OPERATION_MOVES[op.phase][move]
        if self.deferred and self.deferred.op == op.id:
            self.deferred = None

        match event:
            case e.Decided(rule="same-site-link", verdict="allow"):
                self.links_followed += 1
            case e.Previewed():
                op.effect = event.effect or op.effect
            case e.Edited():
                op.digest, op.effect, op.amount = event.digest, event.effect, event.amount
                op.edited = True
            case e.Marked():
                op.marked = True
            case e.Deferred():
                self.deferred, op.setbacks = event, op.setbacks + (not event.login)
            case e.Approved() | e.Decided(spends=True):
                op.approved = True
                op.untraced = op.doubted and op.by != "command"  # The old home may still be up.
            case e.Doubted():
                op.doubted, op.approved, op.untraced = True, False, op.by != "command"
            case e.Traced():
                op.untraced, op.starts = False, op.starts + event.found
            case e.Started():
                op.doubted = op.untraced = False
                op.starts, op.reads, op.writes = op.starts + 1, event.reads, event.writes
                op.parent = event.under or op.parent
            case e.Contested():
                op.contested = True
            case e.LookedUp():
                op.unsettled = op.lasting and not event.unsent
                op.contested &= not event.unsent
            case e.Detached():
                op.deadline = event.deadline
            case e.Done() | e.Failed():
                self.labels |= event.labels
                if isinstance(event, e.Done) and event.made:
                    self.made.update([event.made])
        if was is Phase.ASKED and op.phase is not Phase.ASKED:
            self.heard = self.seq + 1 if op.by == "command" else self.heard
            asked = {other.id for other in self.in_phase(Phase.ASKED)}
            self.cards = {k: card for k, card in self.cards.items() if asked & set(card.ops)}
        if not OPERATION_MOVES[op.phase]:
            del self.ops[op.id]
            if op.deadline is not None or op.by == "page":
                self.heard = self.seq + 1


def _place_in_line(op: Operation) -> int:
    """The owner's undo does not wait behind a card, nor a script's call behind its own command.

    What a page waits to send is settled before the model's next step on that page.
    """
    if op.by == "page" or (op.by == "script" and op.phase is not Phase.ASKED):
        return 1
    return 0 if op.by == "owner" else 2


def task_of(item: str) -> str:
    """The task that an operation or a card belongs to."""
    return item.partition(".")[0]
