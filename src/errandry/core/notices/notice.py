"""A notice: something that the owner is told, tracked from queued to acted on.

queued -> released, and owed to some channels -> delivered -> seen -> acted on
queued -> held -> released after all, or filed under a digest
a decision, at any point -> closed: acted on or withdrawn, and its buttons are cleared
"""

import hashlib
from typing import Literal, NamedTuple, Self, assert_never

from msgspec import Struct
from msgspec.structs import replace

from errandry.core.errors import Conflict
from errandry.core.events import FORGOTTEN, Event
from errandry.core.labels import CLEAN, Labels

Topic = Literal[
    "reply",  # to what the owner has just written on a channel
    "reminder",
    "result",  # of a run, or of a task that took long
    "news",  # from a watch, a trigger or a goal
    "card",
    "question",  # any other decision: an answer, an unknown outcome, a sign-in, more budget
    "trouble",
    "recovery",
    "aside",  # worth a line in the digest, and never an interruption
    "suggestion",
    "digest",
]
# A digest only wraps other notices. It keeps a status of its own, so that no list holds it.
Status = Literal["queued", "held", "delivered", "seen", "acted_on", "withdrawn", "digest"]
UNSEEN: tuple[Status, ...] = ("queued", "held", "delivered")
DEALT_WITH: tuple[Status, ...] = ("seen", "acted_on", "withdrawn")


class Words(Struct, frozen=True, omit_defaults=True):
    """`text` is Errandry's own, on one line. `quote` is by a model, a page or a mail."""

    text: str
    quote: str = ""


class Handling(Struct, frozen=True, omit_defaults=True):
    """What a task's notice asks for, and how urgent it is.

    `need` tells it from the task's other decisions. `channel` is where the task was started, and
    the notice is `awaited` if that was only minutes ago.
    """

    need: str = ""
    card: str = ""
    channel: str = ""
    awaited: bool = False
    not_before: float | None = None
    expires_at: float | None = None


class Contents(Struct, frozen=True, omit_defaults=True):
    """The notices that a digest shows, and how many `more` it stands for."""

    listed: tuple[str, ...] = ()
    more: int = 0


class Queued(Event, frozen=True, tag="notice_queued"):
    id: str
    chat: str
    topic: Topic
    task: str = ""
    routine: str = ""
    labels: Labels = CLEAN
    body: Words | None = None
    handling: Handling = Handling()
    contents: Contents = Contents()


class Held(Event, frozen=True, tag="notice_held"):
    id: str
    until: float


class Filed(Event, frozen=True, tag="notice_filed"):
    """A digest stands for it."""

    id: str
    digest: str


class Released(Event, frozen=True, tag="notice_released"):
    """It is owed to these channels. One that is `counted` uses up some of the day's cap."""

    id: str
    channels: tuple[str, ...]
    counted: bool = False
    silent: bool = False


class Delivered(Event, frozen=True, tag="notice_delivered"):
    """One message has gone out, and perhaps `more` are to follow.

    `ref` is the channel's own name for it, and `chat` the one that the channel was in. One that is
    `sealed` has a card's buttons.
    """

    id: str
    channel: str
    ref: str = ""
    chat: str = ""
    more: bool = False
    sealed: bool = False


class Excused(Event, frozen=True, tag="notice_excused"):
    """Nothing more is to be done about it on this channel."""

    id: str
    channel: str


class Seen(Event, frozen=True, tag="notice_seen"):
    """With a `chat`, that is where the owner may go on about it."""

    id: str
    chat: str = ""


class ActedOn(Event, frozen=True, tag="notice_acted_on"):
    id: str
    body: str | None = None


class Closed(Event, frozen=True, tag="notice_closed"):
    """Its decision was `made` by the owner, or is no longer needed. The body says which way."""

    id: str
    made: bool = False
    body: str | None = None


NoticeEvent = Queued | Held | Filed | Released | Delivered | Excused | Seen | ActedOn | Closed


def notice_id(*cause: object) -> str:
    """The same cause gives the same id, and the ledger queues an id only once."""
    return hashlib.sha256(repr(cause).encode()).hexdigest()[:12]


class Sent(NamedTuple):
    channel: str
    ref: str


class Part(Struct, frozen=True, omit_defaults=True):
    channel: str
    ref: str
    at: float
    more: bool = False


class Notice(Struct, frozen=True, omit_defaults=True):
    """`shown` says in which chats the owner had it before them, and when."""

    id: str
    chat: str
    topic: Topic
    words: Words
    made_at: float
    task: str = ""
    routine: str = ""
    labels: Labels = CLEAN
    status: Status = "queued"
    handling: Handling = Handling()
    contents: Contents = Contents()
    outcome: str = ""
    shown: tuple[tuple[str, float], ...] = ()

    # Its way out. It waits to be sorted until `sort_at`, and for ever if there is no channel.
    sort_at: float | None = None
    counted_at: float | None = None
    silent: bool = False
    owed: tuple[str, ...] = ()
    parts: tuple[Part, ...] = ()
    sealed: tuple[str, ...] = ()

    @classmethod
    def begin(cls, at: float, event: NoticeEvent) -> Self:
        if not isinstance(event, Queued):
            raise Conflict(f"There is no notice {event.id}.")
        return cls(
            event.id, event.chat, event.topic, event.body or Words(FORGOTTEN), at, event.task,
            event.routine, event.labels, "digest" if event.topic == "digest" else "queued",
            event.handling, event.contents, sort_at=event.handling.not_before or at,
        )  # fmt: skip

    @property
    def card(self) -> str:
        return self.handling.card

    @property
    def is_decision(self) -> bool:
        return self.topic in ("card", "question")

    @property
    def sent(self) -> tuple[Sent, ...]:
        """Its last message on each channel that has all of it."""
        return tuple(Sent(part.channel, part.ref) for part in self.parts if not part.more)

    @property
    def work_on(self) -> tuple[str, ...]:
        """The channels where it is still to be sent, or its buttons are to be taken off."""
        return self.sealed if self.outcome else self.owed

    @property
    def due_at(self) -> float | None:
        return self.made_at if self.work_on else self.sort_at

    def parts_on(self, channel: str) -> list[Part]:
        return [part for part in self.parts if part.channel == channel]

    def after(self, at: float, event: NoticeEvent) -> Self:
        changed = self._taking(at, event)
        return self if changed == self else changed

    def _taking(self, at: float, event: NoticeEvent) -> Self:
        match event:
            case Queued():
                return self
            case Held() | Filed() | Released():
                return self if self.sort_at is None else self._sorted(at, event)
            case Delivered():
                return self._delivered(at, event)
            case Excused():
                owed, sealed = (_without(one, event.channel) for one in (self.owed, self.sealed))
                return replace(self, owed=owed, sealed=sealed)
            case Seen():
                return self._known("seen", UNSEEN)._shown_in(event.chat, at)
            case ActedOn():
                return self._known("acted_on", (*UNSEEN, "seen"))
            case Closed():
                status: Status = "acted_on" if event.made else "withdrawn"
                outcome = event.body or "Closed"
                closed = replace(self, status=status, outcome=outcome, sort_at=None, owed=())
                return self if self.outcome else closed
            case _:
                assert_never(event)

    def _sorted(self, at: float, event: Held | Filed | Released) -> Self:
        if isinstance(event, Held):
            return replace(self, status="held", sort_at=event.until)
        done = replace(self._becoming("queued", ("held",)), sort_at=None)
        if isinstance(event, Filed):
            return done
        counted_at = at if event.counted else None
        return replace(done, owed=event.channels, counted_at=counted_at, silent=event.silent)

    def _delivered(self, at: float, event: Delivered) -> Self:
        parts = (*self.parts, Part(event.channel, event.ref, at, event.more))
        if event.more:
            return replace(self, parts=parts)
        return replace(
            self._becoming("delivered", ("queued",))._shown_in(event.chat, at),
            parts=parts,
            owed=_without(self.owed, event.channel),
            sealed=self.sealed + (event.channel,) * event.sealed,
        )

    def _known(self, status: Status, before: tuple[Status, ...]) -> Self:
        """What the owner knows is no news: only a reply, or a message half sent, still goes out."""
        known = self._becoming(status, before)
        if self.topic == "reply":
            return known
        return replace(known, sort_at=None, owed=tuple(filter(self.parts_on, self.owed)))

    def _becoming(self, status: Status, before: tuple[Status, ...]) -> Self:
        return replace(self, status=status) if self.status in before else self

    def _shown_in(self, chat: str, at: float) -> Self:
        if not chat or chat in dict(self.shown):
            return self
        return replace(self, shown=(*self.shown, (chat, at)))


def _without(channels: tuple[str, ...], channel: str) -> tuple[str, ...]:
    return tuple(other for other in channels if other != channel)
