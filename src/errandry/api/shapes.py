"""The JSON that the API takes and gives. Fields are added over time, never renamed or removed."""

import datetime as dt
from decimal import Decimal
from typing import Annotated, Literal

from msgspec import Meta, Struct

from errandry.core.artifacts.artifact import Verification
from errandry.core.artifacts.drafts import Kind as ArtifactKind
from errandry.core.grants import Lasts
from errandry.core.limits import Limits
from errandry.core.task import State
from errandry.core.tool import Effect

MAX_TEXT_CHARS = 200_000

Text = Annotated[str, Meta(max_length=MAX_TEXT_CHARS)]
Name = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$(?!\n)")]
Moment = Annotated[dt.datetime, Meta(tz=True)]


def moment(at: float) -> dt.datetime:
    return dt.datetime.fromtimestamp(at, dt.UTC)


class NewTask(Struct, forbid_unknown_fields=True):
    """`files` are upload ids. Send an `id` of your own to make a repeat of the request harmless.

    `about` is a notice that the text answers.
    """

    text: Text
    files: Annotated[list[Name], Meta(max_length=50)] = []
    id: Name | None = None
    chat: Name | None = None
    limits: Limits = Limits()
    max_steps: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None
    max_spend: Decimal | None = None
    about: Name | None = None


class Message(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """`files` and `id` are as in a new task. With files, the text may be empty."""

    text: Text
    files: Annotated[list[Name], Meta(max_length=50)] = []
    id: Name | None = None


class Approval(Struct, forbid_unknown_fields=True):
    """With `digest`, only that very card is approved. With `only`, its other items are denied.

    With `wide`, the grant that it leaves is the card's `wider` one.
    """

    lasts: Lasts = Lasts.ONCE
    until: Moment | None = None
    digest: str | None = None
    only: list[str] | None = None
    wide: bool = False


class Revision(Struct, forbid_unknown_fields=True):
    """New texts for the `draft` of the item `op`, by name. `digest` is that of its card."""

    digest: str
    op: str
    values: dict[str, Text]


class Denial(Struct, forbid_unknown_fields=True):
    reason: Text = ""


class Resolution(Struct, forbid_unknown_fields=True):
    happened: bool


class NewGrant(Struct, forbid_unknown_fields=True):
    """`sources` are the private sources that it covers; "*" is all. `within` is a task or chat."""

    tool: str
    destination: str
    lasts: Lasts
    effect: Effect | None = None
    account: str = ""
    sources: list[str] = []
    within: str = ""
    until: Moment | None = None


class NewAddress(Struct, forbid_unknown_fields=True):
    address: str


class NewShare(Struct, forbid_unknown_fields=True):
    path: str
    name: str = ""
    writable: bool = False


class NewSecret(Struct, forbid_unknown_fields=True):
    """Without a `host`, only Errandry itself uses it, as it does a model's key."""

    value: Annotated[str, Meta(max_length=16_384)]
    host: str = ""
    header: str = "authorization"


class NewValue(Struct, forbid_unknown_fields=True):
    value: Text


class Upload(Struct):
    id: str
    name: str
    size: int


class DestinationView(Struct):
    address: str
    origin: str


class Field(Struct):
    label: str
    text: str


class DraftField(Struct):
    """A part of a call that the owner can change before approving. A `long` one has lines."""

    name: str
    label: str
    text: str
    long: bool


class CardItemView(Struct):
    """`picture` is the route of a JPEG of the page that it is about, and one that `pays` spends.

    With a `site`, approving it even once grants that site for the task. `warnings` say what the
    screens have found.
    """

    op: str
    summary: str
    content: list[Field]
    destinations: list[DestinationView]
    why: str
    private_sources: list[str]
    draft: list[DraftField] = []
    picture: str = ""
    pays: bool = False
    site: str = ""
    warnings: list[str] = []


class CardView(Struct):
    """`wider` says what a wide approval would let errands do. It is empty if none is offered."""

    id: str
    task: str
    summary: str
    request: str
    items: list[CardItemView]
    offers: list[Lasts]
    digest: str
    expires_at: Moment | None
    wider: str = ""


class Receipt(Struct):
    """An operation that changes the world, and how far it got.

    If it is `unsettled`, the owner must say whether the operation that this names happened: it
    is `op` itself, or the undo of it.
    """

    op: str
    summary: str
    outcome: Literal["pending", "done", "failed", "denied", "unknown", "undone"]
    evidence: str
    can_undo: bool
    unsettled: str = ""


class Spent(Struct):
    steps: int
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    cost_usd: Decimal | None


class TaskSummary(Struct):
    id: str
    state: State
    title: str
    chat: str
    opened_at: Moment
    changed_at: Moment
    wake_at: Moment | None
    routine: str = ""


class MadeView(Struct):
    """An artifact, and the last `version` of it that a task has made.

    `verification` is null once there is a later version.
    """

    id: str
    version: int
    kind: ArtifactKind
    title: str
    verification: Verification | None


class SubtaskView(Struct):
    id: str
    state: State
    title: str
    browsed: bool = False


class TaskView(Struct):
    """`needs` says what the owner must give. `reason` says why it waits, is blocked or failed.

    `files` came with the request. A `paused` task is open, and held until Errandry is unpaused.
    `subtasks` are those at work. Its cards and receipts include those of all that it has had.
    One that has `browsed` has a browser, and in a `handover` it asks the owner to take that over.
    Of one that was `pruned`, the words and the files are gone.
    """

    id: str
    state: State
    chat: str
    request: str
    answer: str | None
    reason: str | None
    needs: Literal["approval", "answer", "resolution", "budget", "sign_in"] | None
    cards: list[CardView]
    receipts: list[Receipt]
    limits: list[str]
    private_sources: list[str]
    untrusted: bool
    spent: Spent
    wake_at: Moment | None
    background: list[str]
    busy: bool
    folder: str
    seq: int
    routine: str = ""
    files: list[str] = []
    opened_at: Moment | None = None
    paused: bool = False
    artifacts: list[MadeView] = []
    parent: str = ""
    subtasks: list[SubtaskView] = []
    browsed: bool = False
    handover: bool = False
    pruned: bool = False


class Remark(Struct):
    """What the owner said to a task after its request, or a question that the agent asked."""

    seq: int
    at: Moment
    by: Literal["owner", "agent"]
    text: str
    files: list[str]


class Happening(Struct):
    """One thing in a task's history. `status` is a verdict, an outcome or a final state."""

    task: str
    seq: int
    at: Moment
    kind: Literal["owner", "model", "proposal", "decision", "card", "outcome", "note", "end"]
    text: str
    op: str = ""
    status: str = ""


class GrantView(Struct):
    """A card's wider grant is `also` for other tools, and `wider` says in words what it covers."""

    id: str
    tool: str
    effect: Effect
    destination: str
    account: str
    sources: list[str]
    lasts: Lasts
    within: str
    until: Moment | None
    also: list[str] = []
    wider: str = ""


class ShareView(Struct):
    name: str
    path: str
    writable: bool


class SecretView(Struct):
    name: str
    host: str
    header: str


class Check(Struct):
    name: str
    ok: bool
    detail: str


class Status(Struct):
    """`daemon` is false when a command is hosting the home for its own run only."""

    version: str
    daemon: bool
    unfinished: int
    routines: int = 0
    paused: bool = False


class Problem(Struct):
    error: str
