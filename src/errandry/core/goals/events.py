"""The events of a goal."""

from typing import Literal

from msgspec import Struct

from errandry.core.events import Ending, Event
from errandry.core.labels import CLEAN, Labels

Role = Literal["review", "calendar", "silence", "step"]
Basis = Literal["owner", "receipt", "result", "claim"]
Outcome = Literal["achieved", "dropped"]


class Aim(Struct, frozen=True, omit_defaults=True):
    text: str
    constraints: str = ""


class Plan(Struct, frozen=True, omit_defaults=True):
    """`reason` is why this version was made."""

    text: str
    reason: str = ""


class Progress(Struct, frozen=True, omit_defaults=True):
    """`quote` is its evidence, word for word, and `source` says where that stood."""

    text: str
    quote: str = ""
    source: str = ""


class Set(Event, frozen=True, tag="goal_set"):
    """After `silent_days` with no progress, unless that is 0, the owner is told."""

    id: str
    chat: str
    silent_days: int = 0
    labels: Labels = CLEAN
    body: Aim | None = None


class Amended(Event, frozen=True, tag="goal_amended"):
    """By the owner, and by no task."""

    id: str
    silent_days: int = 0
    body: Aim | None = None


class Served(Event, frozen=True, tag="goal_served"):
    """A routine takes a role. A goal has many steps, and one routine in each other role."""

    id: str
    role: Role
    routine: str
    labels: Labels = CLEAN


class Planned(Event, frozen=True, tag="goal_planned"):
    id: str
    task: str
    labels: Labels = CLEAN
    body: Plan | None = None


class Progressed(Event, frozen=True, tag="goal_progressed"):
    """`task` wrote it, unless the owner did. `ref` is the task or operation with the evidence."""

    id: str
    basis: Basis
    task: str = ""
    ref: str = ""
    labels: Labels = CLEAN
    body: Progress | None = None


class StepEnded(Event, frozen=True, tag="goal_step_ended"):
    id: str
    routine: str
    task: str
    state: Ending
    labels: Labels = CLEAN
    body: str | None = None


class Paused(Event, frozen=True, tag="goal_paused"):
    id: str


class Resumed(Event, frozen=True, tag="goal_resumed"):
    id: str


class Ended(Event, frozen=True, tag="goal_ended"):
    id: str
    outcome: Outcome
    task: str = ""
    labels: Labels = CLEAN
    body: str | None = None


GoalEvent = Set | Amended | Served | Planned | Progressed | StepEnded | Paused | Resumed | Ended
