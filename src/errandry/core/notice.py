"""A notice: something that the owner is told, tracked from queued to acted on."""

import hashlib
from typing import Literal, Self, assert_never

from msgspec import Struct
from msgspec.structs import replace

from errandry.core.errors import Conflict
from errandry.core.events import Event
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
]


class Words(Struct, frozen=True, omit_defaults=True):
    """`text` is Errandry's own, on one line. `quote` is by a model, a page or a mail."""

    text: str
    quote: str = ""


class Queued(Event, frozen=True, tag="notice_queued"):
    id: str
    chat: str
    topic: Topic
    task: str = ""
    routine: str = ""
    labels: Labels = CLEAN
    body: Words | None = None


class Delivered(Event, frozen=True, tag="notice_delivered"):
    """`ref` is the channel's own name for the message."""

    id: str
    channel: str
    ref: str = ""


class Seen(Event, frozen=True, tag="notice_seen"):
    id: str


class ActedOn(Event, frozen=True, tag="notice_acted_on"):
    id: str
    body: str | None = None


NoticeEvent = Queued | Delivered | Seen | ActedOn


def notice_id(*cause: object) -> str:
    """The same cause gives the same id, and the ledger queues an id only once."""
    return hashlib.sha256(repr(cause).encode()).hexdigest()[:12]


class Notice(Struct, frozen=True, omit_defaults=True):
    id: str
    chat: str
    topic: Topic
    words: Words
    made_at: float
    task: str = ""
    routine: str = ""
    labels: Labels = CLEAN
    status: Literal["queued", "delivered", "seen", "acted_on"] = "queued"

    @classmethod
    def begin(cls, at: float, event: NoticeEvent) -> Self:
        if not isinstance(event, Queued):
            raise Conflict(f"There is no notice {event.id}.")
        words = event.body or Words("[forgotten]")
        return cls(
            event.id, event.chat, event.topic, words, at, event.task, event.routine, event.labels
        )

    @property
    def due_at(self) -> float | None:
        return self.made_at if self.status == "queued" else None

    def after(self, at: float, event: NoticeEvent) -> Self:
        match event:
            case Queued():
                return self
            case Delivered():
                return replace(self, status="delivered") if self.status == "queued" else self
            case Seen():
                return self if self.status == "acted_on" else replace(self, status="seen")
            case ActedOn():
                return replace(self, status="acted_on")
            case _:
                assert_never(event)
