"""A goal's state, as a pure fold of its events. It keeps the latest; its stream has the rest."""

from typing import Literal, Self, assert_never

from msgspec import Struct
from msgspec.structs import replace

from errandry.core.errors import Conflict, InvalidInput
from errandry.core.events import FORGOTTEN, Ending
from errandry.core.goals import events as g
from errandry.core.goals.events import GoalEvent as GoalEvent
from errandry.core.labels import CLEAN, Labels

MAX_AIM_CHARS, MAX_CONSTRAINTS_CHARS, MAX_PLAN_CHARS, MAX_REMARK_CHARS = 1000, 4000, 12_000, 2000
MAX_SILENT_DAYS = 366
KEPT_PROGRESS, KEPT_STEPS = 20, 30
USUAL_REVIEW = "weekly"

ANY_GOAL = "goal/"  # With an id after it, it names one.


class Wish(Struct, frozen=True):
    """What the owner asks for in a goal. Raises InvalidInput."""

    aim: str
    constraints: str = ""
    silent_days: int = 0
    follow_calendar: bool = False
    account: str = ""

    def __post_init__(self) -> None:
        within("aim", self.aim, MAX_AIM_CHARS)
        within("constraints", self.constraints, MAX_CONSTRAINTS_CHARS, needed=False)
        if not 0 <= self.silent_days <= MAX_SILENT_DAYS:
            raise InvalidInput(f"Speak up after 1 to {MAX_SILENT_DAYS} days, or with 0 never.")

    @property
    def stated(self) -> g.Aim:
        return g.Aim(self.aim.strip(), self.constraints.strip())


class Version(Struct, frozen=True):
    number: int
    at: float
    task: str
    plan: g.Plan

    @classmethod
    def of(cls, number: int, at: float, event: g.Planned) -> Self:
        return cls(number, at, event.task, event.body or g.Plan(FORGOTTEN))


class Entry(Struct, frozen=True):
    at: float
    basis: g.Basis
    task: str
    ref: str
    progress: g.Progress

    @classmethod
    def of(cls, at: float, event: g.Progressed) -> Self:
        return cls(at, event.basis, event.task, event.ref, event.body or g.Progress(FORGOTTEN))


class Step(Struct, frozen=True, omit_defaults=True):
    """Its errand and its time are those of its `routine`."""

    routine: str
    made_at: float
    task: str = ""
    state: Ending | None = None
    result: str = ""


class Goal(Struct, frozen=True, omit_defaults=True):
    """`moved_at` is the time of the latest progress that was more than a claim."""

    id: str
    chat: str
    made_at: float
    aim: g.Aim
    silent_days: int = 0
    labels: Labels = CLEAN
    status: Literal["active", "paused", "achieved", "dropped"] = "active"
    why: str = ""  # it has ended
    version: Version | None = None
    entries: tuple[Entry, ...] = ()
    moved_at: float | None = None

    # The routines that serve it.
    review: str = ""
    calendar: str = ""
    silence: str = ""
    steps: tuple[Step, ...] = ()

    @classmethod
    def begin(cls, at: float, event: GoalEvent) -> Self:
        if not isinstance(event, g.Set):
            raise Conflict(f"There is no goal {event.id}.")
        aim = event.body or g.Aim(FORGOTTEN)
        return cls(event.id, event.chat, at, aim, event.silent_days, event.labels)

    @property
    def due_at(self) -> None:
        return None

    @property
    def key(self) -> str:
        """What its routines serve, and what its grants last within."""
        return ANY_GOAL + self.id

    @property
    def ended(self) -> bool:
        return self.status in ("achieved", "dropped")

    def role_of(self, routine: str) -> g.Role:
        roles: dict[str, g.Role] = {
            self.review: "review", self.calendar: "calendar", self.silence: "silence"
        }  # fmt: skip
        return roles.get(routine, "step")

    def after(self, at: float, event: GoalEvent) -> Self:
        if self.ended and not isinstance(event, g.StepEnded):
            raise Conflict(f"Goal {self.id} has ended: it was {self.status}.")
        match event:
            case g.Set():
                raise Conflict(f"Goal {self.id} exists already.")
            case g.Amended():
                aim = event.body or g.Aim(FORGOTTEN)
                return replace(self, aim=aim, silent_days=event.silent_days)
            case g.Paused():
                if self.status == "paused":
                    raise Conflict(f"Goal {self.id} is paused already.")
                return replace(self, status="paused")
            case g.Resumed():
                return replace(self, status="active")
            case _:
                return replace(self._written(at, event), labels=self.labels | event.labels)

    def _written(
        self, at: float, event: g.Served | g.Planned | g.Progressed | g.StepEnded | g.Ended
    ) -> Self:
        match event:
            case g.Served():
                if event.role == "step":
                    return replace(self, steps=(*_with_room(self.steps), Step(event.routine, at)))
                return replace(self, **{event.role: event.routine})
            case g.Planned():
                number = self.version.number + 1 if self.version else 1
                return replace(self, version=Version.of(number, at, event))
            case g.Progressed():
                entries = (*self.entries, Entry.of(at, event))[-KEPT_PROGRESS:]
                moved_at = self.moved_at if event.basis == "claim" else at
                return replace(self, entries=entries, moved_at=moved_at)
            case g.StepEnded():
                steps = tuple(
                    replace(step, task=event.task, state=event.state, result=event.body or "")
                    if step.routine == event.routine
                    else step
                    for step in self.steps
                )
                return replace(self, steps=steps)
            case g.Ended():
                return replace(self, status=event.outcome, why=event.body or "")
            case _:
                assert_never(event)


def served_goal(serves: str) -> str:
    """The id of the goal that a routine's `serves` names, if it names one."""
    return serves.removeprefix(ANY_GOAL) if serves.startswith(ANY_GOAL) else ""


def within(what: str, text: str, most: int, needed: bool = True) -> str:
    """The text without the space around it. Raises InvalidInput."""
    if needed and not text.strip():
        raise InvalidInput(f"Give the {what}: it is empty.")
    if len(text) > most:
        raise InvalidInput(f"The {what} may have {most:,} characters at most. Shorten it.")
    return text.strip()


def _with_room(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    """A step that is still to come outlasts those that have ended."""
    if len(steps) < KEPT_STEPS:
        return steps
    oldest = next((step for step in steps if step.state), steps[0])
    return tuple(step for step in steps if step is not oldest)
