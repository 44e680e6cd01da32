"""The events of a routine: a reminder, a schedule, a watch or a trigger."""

from decimal import Decimal
from typing import Literal

from msgspec import Struct

from errandry.core.events import Ending, Event
from errandry.core.labels import CLEAN, Labels
from errandry.core.limits import Limits, Money
from errandry.core.routines.reading import Condition, Reading
from errandry.core.timing import Timing

Kind = Literal["schedule", "watch", "trigger"]
Missed = Literal["once", "skip"]
Outcome = Literal["ran", "not met", "unchecked", "busy"]


class Probe(Struct, frozen=True):
    """A stored call of a probe. `arguments` is JSON."""

    name: str
    arguments: str = "{}"


class Terms(Struct, frozen=True, omit_defaults=True):
    """What a routine does, and when.

    A schedule acts at each slot of its timing, if its probe, where it has one, meets the condition.
    A watch or a trigger checks its probe about as often, and acts on news. A trigger with neither
    is a webhook. To act is to run the `errand`, or without one to tell the owner, with no model.
    `asked` is what the owner said when it was made. The answers of a `quiet` one are not sent.
    The runs of one that `renews` an artifact go by rote, and its errand only says so in words.
    """

    kind: Kind
    title: str
    timing: Timing | None = None
    errand: str = ""
    probe: Probe | None = None
    condition: Condition = Condition()
    missed: Missed = "once"
    daily_steps: int = 200
    daily_spend: Decimal = Decimal(2)
    asked: str = ""
    quiet: bool = False
    renews: str = ""


class Found(Struct, frozen=True, omit_defaults=True):
    """A reading without its items and cursor, the news in it, and the cursor if that moved."""

    reading: Reading
    news: tuple[str, ...] = ()
    cursor: str = ""


class Made(Event, frozen=True, tag="routine_made"):
    """`parent` is the task that made it. `serves` names what it belongs to, such as a goal."""

    id: str
    chat: str
    parent: str = ""
    serves: str = ""
    labels: Labels = CLEAN
    limits: Limits = Limits()
    body: Terms | None = None


class Changed(Event, frozen=True, tag="routine_changed"):
    id: str
    labels: Labels = CLEAN
    limits: Limits = Limits()
    body: Terms | None = None


class Paused(Event, frozen=True, tag="routine_paused"):
    id: str
    body: str | None = None


class Resumed(Event, frozen=True, tag="routine_resumed"):
    """Slots that passed during the pause are not made up for."""

    id: str


class Ended(Event, frozen=True, tag="routine_ended"):
    id: str
    body: str | None = None


class SlotClaimed(Event, frozen=True, tag="slot_claimed"):
    id: str
    slot: int
    outcome: Outcome = "ran"


class SlotsMissed(Event, frozen=True, tag="slots_missed"):
    id: str
    first: int
    last: int
    count: int


class Checked(Event, frozen=True, tag="checked"):
    """A check that found something other than the one before it."""

    id: str
    labels: Labels = CLEAN
    body: Found | None = None


class CheckFailed(Event, frozen=True, tag="check_failed"):
    id: str
    labels: Labels = CLEAN
    body: str | None = None


class Received(Event, frozen=True, tag="received"):
    """News that was handed in, and not found by a check. `key` tells a repeat of it."""

    id: str
    key: str = ""
    labels: Labels = CLEAN
    body: str | None = None


class RunStarted(Event, frozen=True, tag="run_started"):
    """The run `takes` that many pieces of the news that waits. A failed one may start again."""

    id: str
    task: str
    takes: int = 0


class RunEnded(Event, frozen=True, tag="run_ended"):
    id: str
    task: str
    state: Ending
    paid: tuple[Money, ...] = ()


class Rewound(Event, frozen=True, tag="routine_rewound"):
    """The home was restored. The old one may have acted on its slots and its news since."""

    id: str


class CaughtUp(Event, frozen=True, tag="routine_caught_up"):
    """All that the old home can have seen has been passed over."""

    id: str


class Doubted(Event, frozen=True, tag="routine_doubted"):
    """A task from before a restore has set it going, as it may have done in the old home too."""

    id: str


RoutineEvent = (
    Made | Changed | Paused | Resumed | Ended | SlotClaimed | SlotsMissed | Checked | CheckFailed
    | Received | RunStarted | RunEnded | Rewound | CaughtUp | Doubted
)  # fmt: skip
