"""The bodies of a task's events: the part that holds words, and that forgetting can erase.

They are stored, so the rules at the head of core.events hold for them too.
"""

from typing import Literal

from msgspec import Struct

from errandry.core.conversation import Image, Note, Turn
from errandry.core.grants import Scope
from errandry.core.hits import Hit
from errandry.core.tool import Action


class EarlierTurn(Struct, frozen=True):
    task: str
    request: str
    answer: str


class Request(Struct, frozen=True, omit_defaults=True):
    """`text` is always the owner's own words. `notes` stand before it, for the model.

    In a routine's run the model gets only the notes, and `text` is what the owner said when the
    routine was made. So it is in a subtask, where `text` is what they have said to its parent.
    `hits` are for orders in what a run's check has left out as hidden.
    """

    text: str
    files: tuple[str, ...] = ()
    earlier: tuple[EarlierTurn, ...] = ()
    notes: tuple[Note, ...] = ()
    title: str = ""
    hits: tuple[Hit, ...] = ()


class Exchange(Struct, frozen=True, omit_defaults=True):
    """The model's turn, and the status note that it was shown, if that had changed."""

    turn: Turn
    status: str = ""


class Proposal(Struct, frozen=True, omit_defaults=True):
    """The stored call. It has no `action` if the tool is unknown or the arguments are bad.

    `salt` keeps the envelope's digest from giving the call away once this is erased. Two calls
    with the same `twin` would do the same thing outside. `whose` tells its account from a later one
    of the same name.
    """

    arguments: str
    action: Action | None = None
    salt: str = ""
    twin: str = ""
    whose: str = ""


class Report(Struct, frozen=True, omit_defaults=True):
    """An outcome in words. If `text` is long, the model sees `excerpt` in its place."""

    text: str
    excerpt: str = ""
    source: str = ""
    images: tuple[Image, ...] = ()
    links: tuple[str, ...] = ()
    links_are: Literal["search", "page", ""] = ""
    people: tuple[tuple[str, str], ...] = ()
    hits: tuple[Hit, ...] = ()
    recognised: bool = False


class Destination(Struct, frozen=True):
    address: str
    origin: str


class DraftPart(Struct, frozen=True):
    """An argument that the owner can change, as text."""

    name: str
    label: str
    text: str
    long: bool


class Edit(Struct, frozen=True):
    """The call as it now is, what `changed` as (label, text), and the addresses newly `typed`."""

    proposal: Proposal
    changed: tuple[tuple[str, str], ...]
    typed: tuple[str, ...]


class CardItem(Struct, frozen=True, omit_defaults=True):
    """If it shows `hits`, a yes answers all that the task had by then: it had `heard` so many.

    It had no room for those `unshown`.
    """

    op: str
    summary: str
    content: tuple[tuple[str, str], ...]
    destinations: tuple[Destination, ...]
    why: str
    scopes: tuple[Scope, ...]
    draft: tuple[DraftPart, ...] = ()
    pictured: bool = False
    hits: tuple[Hit, ...] = ()
    heard: int = 0
    unshown: int = 0


class CardFace(Struct, frozen=True):
    request: str
    items: tuple[CardItem, ...]
