"""What an event is, and every event of a task.

An event is an envelope and a `body`. A task folds from envelopes alone, so a body can be erased.
Events are the stored format: defaults are left out on disk, so a default never changes, a new
field needs one, and any other change needs a new VERSION and a migration.
"""

from decimal import Decimal
from typing import Literal, TypeGuard

from msgspec import Struct

from errandry.core.bodies import CardFace as CardFace
from errandry.core.bodies import CardItem as CardItem
from errandry.core.bodies import Destination as Destination
from errandry.core.bodies import DraftPart as DraftPart
from errandry.core.bodies import EarlierTurn as EarlierTurn
from errandry.core.bodies import Edit as Edit
from errandry.core.bodies import Exchange as Exchange
from errandry.core.bodies import Proposal as Proposal
from errandry.core.bodies import Report as Report
from errandry.core.bodies import Request as Request
from errandry.core.conversation import Note, Usage
from errandry.core.grants import Lasts
from errandry.core.hits import Hit
from errandry.core.labels import CLEAN, Labels
from errandry.core.limits import Budget, Limits, Money
from errandry.core.tool import Effect, Preview

VERSION = 1
FORGOTTEN = "[forgotten]"  # It stands in for the words of an erased body.

Proposer = Literal["model", "errandry", "command", "script", "owner", "page"]
Verdict = Literal["allow", "ask", "deny"]
Ending = Literal["completed", "failed", "cancelled"]


class Event(Struct, frozen=True, omit_defaults=True, tag_field="kind"):
    pass


# A task's stream: the conversation.


class Opened(Event, frozen=True, tag="opened"):
    """A task is a run of a `routine`, or was started by the owner, perhaps on a `channel`.

    If any tools are named as its `only` ones, it has no others and cannot ask for anything.
    One that goes `by_rote` makes the call that it is opened with and ends, with no model.
    A subtask has a `parent`, whose chat, routine and channel it shares.
    """

    chat: str
    budget: Budget
    limits: Limits = Limits()
    labels: Labels = CLEAN
    earlier: tuple[str, ...] = ()
    body: Request | None = None
    routine: str = ""
    channel: str = ""
    only: tuple[str, ...] = ()
    by_rote: bool = False
    parent: str = ""


class OwnerSaid(Event, frozen=True, tag="owner_said"):
    """Its body is a Request only if files came with it. `key` tells a repeat of the message."""

    body: str | Request | None = None
    key: str = ""


class Noted(Event, frozen=True, tag="noted"):
    """Errandry tells the model something."""

    warning: bool = False
    body: str | None = None


class Supplied(Event, frozen=True, tag="supplied"):
    """The model is shown something unasked, such as memories. `refs` name it, for only one time."""

    labels: Labels = CLEAN
    refs: tuple[str, ...] = ()
    body: Note | None = None


class Replied(Event, frozen=True, tag="replied"):
    """`seen` is the last event that the prompt took in; the owner may have spoken since.

    With a `hook`, that gave the turn, and no model was asked.
    """

    model: str
    seen: int
    calls: int = 0
    usage: Usage = Usage()
    cost: Decimal | None = None
    body: Exchange | None = None
    hook: str = ""


class Compacted(Event, frozen=True, tag="compacted"):
    """The body sums up all before the turn of the event `until`, and takes its place.

    `room` is the tokens that the conversation had. Without a `model`, none was asked. If there is
    `more` to sum up, that follows at once. With no `until`, only the cost counts.
    """

    until: int
    room: int
    labels: Labels = CLEAN
    model: str = ""
    usage: Usage = Usage()
    cost: Decimal | None = None
    more: bool = False
    body: str | None = None


class Screened(Event, frozen=True, tag="screened"):
    """The screens have seen all outside text up to the event `until`. The body is what they found.

    With a `model`, the owner's second model was asked, and only the cost counts. With a
    `call`, the body is that model's answer on this one operation.
    """

    until: int
    model: str = ""
    usage: Usage = Usage()
    cost: Decimal | None = None
    body: tuple[Hit, ...] | None = None
    call: str = ""


class Hooked(Event, frozen=True, tag="hooked"):
    """A hook's note for the model, or what it shows in place of the result of `op`.

    It is `fenced` if it may repeat what a stranger wrote.
    """

    hook: str
    op: str = ""
    fenced: bool = False
    body: str | None = None


class ModelFailed(Event, frozen=True, tag="model_failed"):
    model: str
    retry_at: float | None = None
    body: str | None = None


class Unanswered(Event, frozen=True, tag="unanswered"):
    """This model may have got the prompt too. It failed as a fallback, or was broken off."""

    model: str


class Postponed(Event, frozen=True, tag="postponed"):
    """A daily budget is used up, so the next model call waits."""

    until: float
    body: str | None = None


class Woke(Event, frozen=True, tag="woke"):
    pass


class Held(Event, frozen=True, tag="held"):
    """Errandry is paused, so the task takes no new step until it is released."""


class Released(Event, frozen=True, tag="released"):
    pass


class Rewound(Event, frozen=True, tag="task_rewound"):
    """The home was restored. The old one may have done what this task goes on to do."""


class Asked(Event, frozen=True, tag="asked"):
    body: str | None = None


class Labelled(Event, frozen=True, tag="labelled"):
    labels: Labels


class Limited(Event, frozen=True, tag="limited"):
    limits: Limits


class ToolsLoaded(Event, frozen=True, tag="tools_loaded"):
    names: tuple[str, ...]


class Browsed(Event, frozen=True, tag="browsed"):
    """The task has a browser from now on, whether or not that is running."""


class Resumed(Event, frozen=True, tag="resumed"):
    budget: Budget


class StopRequested(Event, frozen=True, tag="stop_requested"):
    pass


class Ended(Event, frozen=True, tag="ended"):
    state: Ending
    body: str | None = None


class Pruned(Event, frozen=True, tag="pruned"):
    """Retention has erased every body before this. Nothing can follow it."""


# A task's stream: its subtasks.


class Delegated(Event, frozen=True, tag="delegated"):
    """The body is the brief. With tools named as its `only` ones, the subtask gets nothing else."""

    subtask: str
    budget: Budget
    only: tuple[str, ...] = ()
    body: str | None = None


class Mirrored(Event, frozen=True, tag="mirrored"):
    """The state of an open subtask has changed."""

    subtask: str
    state: Literal["running", "waiting", "needs_approval", "blocked"]


class CalledOff(Event, frozen=True, tag="called_off"):
    """The model wants a subtask stopped."""

    subtask: str


class Returned(Event, frozen=True, tag="returned"):
    """A subtask has ended. If it `acted`, it has receipts. `made` is as in Done."""

    subtask: str
    state: Ending
    labels: Labels = CLEAN
    steps: int = 0
    usage: Usage = Usage()
    cost: Decimal | None = None
    acted: bool = False
    made: tuple[tuple[str, int], ...] = ()
    has_files: bool = False
    body: Report | None = None
    links_followed: int = 0


# A task's stream: the effect journal.


class Proposed(Event, frozen=True, tag="proposed"):
    """`by` is who wants it. A "command" is the running operation `parent`, making a request.

    A "script" is that operation calling a connector. An "owner" proposal takes `parent` back.
    A "page" in the browser wants to send something, as a rule because of the step `parent`.
    """

    op: str
    tool: str
    digest: str
    effect: Effect | None = None
    by: Proposer = "model"
    parent: str = ""
    amount: Money | None = None
    body: Proposal | None = None


class Edited(Event, frozen=True, tag="edited"):
    """The owner proposes another call in place of the one on a card. It keeps its place in line."""

    op: str
    digest: str
    effect: Effect
    amount: Money | None = None
    body: Edit | None = None


class Previewed(Event, frozen=True, tag="previewed"):
    """`effect` is set if the call turned out to do more than its tool declares.

    `as_of` is set if words such as "tomorrow" were counted from an earlier time.
    """

    op: str
    body: Preview | None = None
    effect: Effect | None = None
    as_of: float | None = None


class Decided(Event, frozen=True, tag="decided"):
    """One that `spends` a grant for once counts as an approval, which outlasts a setback."""

    op: str
    verdict: Verdict
    rule: str
    grants: tuple[str, ...] = ()
    body: str | None = None
    spends: bool = False


class CardOpened(Event, frozen=True, tag="card_opened"):
    """`digest` binds the card to the calls on it. It replaces any card that has one of them."""

    card: str
    ops: tuple[str, ...]
    digest: str
    offers: tuple[Lasts, ...]
    remind_at: float
    expires_at: float | None = None
    body: CardFace | None = None


class Reminded(Event, frozen=True, tag="reminded"):
    card: str


class Approved(Event, frozen=True, tag="approved"):
    op: str
    digest: str


class Declined(Event, frozen=True, tag="declined"):
    op: str
    body: str | None = None


class Started(Event, frozen=True, tag="started"):
    """`reads` and `writes` name the lasting folders that it mounts, so that labels can follow.

    An approved request starts `under` the command that makes it again, which becomes its parent.
    """

    op: str
    under: str = ""
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()


class Marked(Event, frozen=True, tag="marked"):
    """A connector's note of how far it has got. With none, its work has changed nothing."""

    op: str
    name: str
    body: str | None = None


class Deferred(Event, frozen=True, tag="deferred"):
    """The task waits to try again: `until` a time, or until the owner renews the `login`."""

    op: str
    until: float | None = None
    login: str = ""
    body: str | None = None


class Detached(Event, frozen=True, tag="detached"):
    """A command goes on in the background, until `deadline` at the latest."""

    op: str
    deadline: float
    body: Report | None = None


class Done(Event, frozen=True, tag="done"):
    """`made` is the artifact that it has published a version of, and that version's number."""

    op: str
    labels: Labels = CLEAN
    body: Report | None = None
    made: tuple[str, int] | None = None


class Failed(Event, frozen=True, tag="failed"):
    op: str
    labels: Labels = CLEAN
    body: Report | None = None


class Lost(Event, frozen=True, tag="unknown"):
    """It was started, and how it ended is not known."""

    op: str
    body: str | None = None


class LookedUp(Event, frozen=True, tag="looked_up"):
    """It was not found done. Unless it is to be repeated, the owner must say what happened."""

    op: str
    repeat: bool = False
    unsent: bool = False
    body: str | None = None


class Doubted(Event, frozen=True, tag="doubted"):
    """The home was restored while it was open. No approval counts, and marks may be missing."""

    op: str


class Traced(Event, frozen=True, tag="traced"):
    """A doubted call that has not started here was looked up, and perhaps `found` done."""

    op: str
    found: bool = False


class Contested(Event, frozen=True, tag="contested"):
    """The host that started it has been replaced, but may be alive, and go on with it any day."""

    op: str


OpEvent = (
    Previewed | Decided | Approved | Declined | Started | Marked | Deferred | Detached | Done
    | Failed | Lost | LookedUp | Edited | Doubted | Traced | Contested
)  # fmt: skip
TaskEvent = (
    Opened | OwnerSaid | Noted | Replied | ModelFailed | Postponed | Woke | Asked | Labelled
    | Unanswered | Delegated | Mirrored | CalledOff | Returned | Supplied | Compacted | Hooked
    | Limited | ToolsLoaded | Resumed | StopRequested | Ended | Proposed | CardOpened | Reminded
    | Held | Released | Rewound | Browsed | Pruned | Screened | OpEvent
)  # fmt: skip
ModelCall = Replied | Compacted | Screened


def is_model_call(event: object) -> TypeGuard[ModelCall]:
    """Whether a model answered, so that budgets and usage count it."""
    return isinstance(event, ModelCall) and bool(event.model)
