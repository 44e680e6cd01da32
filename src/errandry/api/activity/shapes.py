"""What the timeline gives."""

from decimal import Decimal
from typing import Literal

from msgspec import Struct

from errandry.api.shapes import Field, Moment

MAX_PAGE = 500
MAX_QUERY_CHARS = 500

Filter = Literal["all", "changes", "left", "denied", "problems"]
Kind = Literal["request", "run", "message", "operation", "model", "screen", "answer", "end"]
Verdict = Literal["allowed", "asked", "denied"]
Outcome = Literal["", "pending", "done", "failed", "denied", "unknown", "undone", "cancelled"]


class Ruling(Struct):
    """`by` is who had the last word. If that was the owner, `rule` is the one that asked."""

    verdict: Verdict
    by: Literal["rule", "grant", "owner"]
    rule: str
    words: str
    why_asked: str = ""


class Departure(Struct):
    """Data that left. It may hold anything from the request, the profile and `private_sources`.

    It is not `certain` if it was begun, and its arrival was never confirmed.
    """

    destinations: list[str]
    private_sources: list[str]
    certain: bool


class TimelineEntry(Struct):
    """An operation joins a proposal (`text`, `content`), its `decision` and its `outcome`.

    If the owner `edited` it on its card, the proposal is the edited one.
    A `model` entry says that a model was shown private sources that it had not seen in this task.
    """

    id: int
    task: str
    at: Moment
    kind: Kind
    text: str
    op: str = ""
    tool: str = ""
    content: list[Field] = []
    decision: Ruling | None = None
    outcome: Outcome = ""
    result: str = ""
    left: Departure | None = None
    can_undo: bool = False
    edited: bool = False


class Reader(Struct):
    """A model that got the task's prompt. The built-in one is `local`: nothing leaves for it."""

    model: str
    private_sources: list[str]
    local: bool


class Errand(Struct):
    """`cost_usd` is null if no step's price is known."""

    id: str
    title: str
    chat: str
    routine: str
    steps: int = 0
    cost_usd: Decimal | None = None
    models: list[Reader] = []


class ActivityPage(Struct):
    """Newest first. `older` is the `before` of the next page, if there is one.

    While it is still `indexing`, the latest entries are missing.
    """

    entries: list[TimelineEntry]
    errands: list[Errand]
    older: int | None
    indexing: bool
