"""A routine's state, as a pure fold of its events. An active one always has a time to be due."""

from decimal import Decimal
from typing import Literal, Self, assert_never

from msgspec import Struct
from msgspec.structs import replace

from errandry.core.errors import Conflict
from errandry.core.events import FORGOTTEN
from errandry.core.hits import Hit
from errandry.core.labels import CLEAN, Labels
from errandry.core.limits import Limits, Money
from errandry.core.routines import events as r
from errandry.core.routines.events import Terms as Terms
from errandry.core.routines.reading import Reading

MAX_OPEN_RUNS, MAX_PENDING = 3, 200
FAILURES_TO_TELL = 3
_REMEMBERED_KEYS, _MOST_HITS = 200, 10
_FORGOTTEN = Terms("schedule", FORGOTTEN)


class Look(Struct, frozen=True, omit_defaults=True):
    """The latest check and the next. It is in no event: losing it costs one early check.

    `tag`, `modified` and `digest` are of the reply that the present reading came from.
    """

    at: float | None = None
    good_at: float | None = None
    next_at: float = 0
    tag: str = ""
    modified: str = ""
    digest: str = ""


class Routine(Struct, frozen=True, omit_defaults=True):
    id: str
    chat: str
    terms: Terms
    made_at: float
    parent: str = ""
    serves: str = ""
    labels: Labels = CLEAN
    limits: Limits = Limits()
    status: Literal["active", "paused", "ended"] = "active"
    why: str = ""  # it is paused or has ended

    # Slots. None that is `through` or earlier can be claimed any more.
    through: float = 0
    next_slot: int | None = None

    # Checks. `baseline` is the number last told, or else the first one seen.
    reading: Reading | None = None
    baseline: Decimal | None = None
    cursor: str = ""
    failures: int = 0
    trouble: str = ""
    look: Look = Look()

    # Runs. `pending` is the news that waits for one, and `hits` are those of its readings.
    pending: tuple[str, ...] = ()
    hits: tuple[Hit, ...] = ()
    keys: tuple[str, ...] = ()
    runs: tuple[str, ...] = ()
    failed_runs: int = 0
    paid: dict[str, tuple[Money, ...]] = {}
    acted_at: float | None = None

    # After a restore. While it is `behind`, nothing sets it off. If it is `doubted`, its next
    # run may find work that a run in the old home has done.
    behind: bool = False
    doubted: bool = False

    @classmethod
    def begin(cls, at: float, event: r.RoutineEvent) -> Self:
        if not isinstance(event, r.Made):
            raise Conflict(f"There is no routine {event.id}.")
        terms = event.body or _FORGOTTEN
        made = cls(
            event.id, event.chat, terms, at, event.parent, event.serves, event.labels, event.limits
        )
        return made._counting_from(at)

    @property
    def name(self) -> str:
        """Such as "reminder k3f9a2bc"."""
        plain = self.terms.kind == "schedule" and not self.terms.errand
        return f"{'reminder' if plain else self.terms.kind} {self.id}"

    @property
    def lineage(self) -> set[str]:
        """The grants that are tied to any of these reach its checks and its runs."""
        return {self.id, self.serves} - {""}

    @property
    def failing(self) -> bool:
        return self.failures >= FAILURES_TO_TELL

    @property
    def can_run(self) -> bool:
        return len(self.runs) < MAX_OPEN_RUNS

    @property
    def due_at(self) -> float | None:
        """None if it waits for the owner, for a run to end, or for a webhook."""
        if self.status != "active":
            return None
        if self.pending and self.can_run:
            return 0
        if len(self.pending) >= MAX_PENDING:
            return None
        if self.terms.kind == "schedule":
            return 0 if self.behind else self.next_slot or 0
        return self.look.next_at if self.terms.probe else None

    def after(self, at: float, event: r.RoutineEvent) -> Self:
        if self.status == "ended" and not isinstance(event, r.RunStarted | r.RunEnded):
            raise Conflict(f"The {self.name} has ended.")
        match event:
            case r.Made():
                raise Conflict(f"The {self.name} exists already.")
            case r.Changed():
                return self._changed(at, event)
            case r.Paused():
                return replace(self, status="paused", why=event.body or "")
            case r.Resumed():
                if self.status != "paused":
                    raise Conflict(f"The {self.name} is not paused.")
                active = replace(self, status="active", why="", failed_runs=0, through=at)
                return active._counting_from(at)
            case r.Ended():
                return replace(self, status="ended", why=event.body or "", pending=(), cursor="")
            case r.SlotClaimed():
                acted_at = at if event.outcome == "ran" else self.acted_at
                return replace(self._past(event.slot, event.slot), acted_at=acted_at)
            case r.SlotsMissed():
                return self._past(event.first, event.last)
            case r.Checked():
                return self._checked(at, event)
            case r.CheckFailed():
                failed = replace(self, failures=self.failures + 1, trouble=event.body or "")
                return replace(failed, labels=self.labels | event.labels)
            case r.Received():
                keys = (*self.keys, *filter(None, [event.key]))[-_REMEMBERED_KEYS:]
                heard = replace(self, keys=keys, labels=self.labels | event.labels)
                return heard._with_news(at, (event.body,) if event.body else ())
            case r.RunStarted():
                runs, pending = (*self.runs, event.task), self.pending[event.takes :]
                started = replace(self, runs=runs, pending=pending, acted_at=at, doubted=False)
                return started if pending else replace(started, hits=())
            case r.RunEnded():
                failed_runs = self.failed_runs + 1 if event.state == "failed" else 0
                runs = tuple(task for task in self.runs if task != event.task)
                paid = self.paid | ({event.task: event.paid} if event.paid else {})
                return replace(self, runs=runs, failed_runs=failed_runs, paid=paid)
            case r.Rewound():
                behind = self.terms.kind == "schedule" or self.terms.probe is not None
                return replace(self._skipping(at), behind=behind, pending=())
            case r.CaughtUp():
                now = self._skipping(at) if self.terms.kind == "schedule" else self
                return replace(now, behind=False)
            case r.Doubted():
                return replace(self, doubted=True)
            case _:
                assert_never(event)

    def _skipping(self, at: float) -> Self:
        passed = self.next_slot is not None and self.next_slot <= at
        called = self.terms.kind == "schedule" and bool(self.pending)  # such as a goal's review
        return replace(self._counting_from(at), doubted=self.doubted or passed or called)

    def _counting_from(self, at: float) -> Self:
        through, timing = max(at, self.through), self.terms.timing
        slotted = timing and self.terms.kind == "schedule"
        next_slot = timing.next_after(through) if timing and slotted else None
        look = replace(self.look, next_at=_first_check(self.terms, at))
        return replace(self, through=through, next_slot=next_slot, look=look)

    def _past(self, first: int, last: int) -> Self:
        if first <= self.through:
            raise Conflict(f"That slot of the {self.name} has been dealt with.")
        return self._counting_from(last)

    def _changed(self, at: float, event: r.Changed) -> Self:
        old, new = self.terms, event.body or _FORGOTTEN
        labels, limits = self.labels | event.labels, self.limits.narrowed(event.limits)
        now = replace(self, terms=new, labels=labels, limits=limits)
        if (new.probe, new.condition) != (old.probe, old.condition):
            now = replace(
                now, reading=None, baseline=None, look=Look(next_at=_first_check(new, at))
            )
        if new.probe != old.probe:
            now = replace(now, cursor="", failures=0, trouble="")
        if new.timing == old.timing:
            return now
        overdue = self.status == "active" and (self.next_slot or at) < at
        same_rule = old.timing and new.timing and old.timing.rule == new.timing.rule
        return now._counting_from(self.through if overdue and same_rule else at)

    def _checked(self, at: float, event: r.Checked) -> Self:
        found = event.body or r.Found(Reading())
        before, reading = self.reading, found.reading
        fresh = found.news or self.baseline is None or (before and before.unit != reading.unit)
        return replace(
            self,
            labels=self.labels | event.labels,
            reading=reading,
            baseline=reading.number if fresh else self.baseline,
            cursor=found.cursor or self.cursor,
            look=replace(self.look, tag="", modified="", digest=""),
            failures=0,
            trouble="",
        )._with_news(at, found.news, reading.hits)

    def _with_news(self, at: float, news: tuple[str, ...], hits: tuple[Hit, ...] = ()) -> Self:
        if not news or self.behind:
            return self
        if self.terms.errand:
            hits = tuple(dict.fromkeys(self.hits + hits if self.pending else hits))[:_MOST_HITS]
            return replace(self, pending=self.pending + news, hits=hits)
        return replace(self, acted_at=at)


def _first_check(terms: Terms, now: float) -> float:
    """At once, unless its start is still to come."""
    start = terms.timing.start if terms.timing else None
    return start if start and start > now else 0
