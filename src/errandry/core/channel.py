"""A channel to the owner: its events, and their fold. Its secret is in the vault."""

from typing import Literal, Self, assert_never

from msgspec import Struct
from msgspec.structs import replace

from errandry.core.errors import Conflict
from errandry.core.events import Event


class Address(Struct, frozen=True, omit_defaults=True):
    """Where a channel leads. `user` is Errandry's own name there.

    `place` is the chat, room or topic that messages go to, and `owner` the one who is heard in it.
    Pairing fills these two in.
    """

    kind: str
    server: str = ""
    user: str = ""
    place: str = ""
    owner: str = ""


class Added(Event, frozen=True, tag="channel_added"):
    id: str
    body: Address | None = None


class Removed(Event, frozen=True, tag="channel_removed"):
    id: str


ChannelEvent = Added | Removed


class Channel(Struct, frozen=True, omit_defaults=True):
    id: str
    address: Address
    made_at: float
    chat: str = "main"
    status: Literal["pairing", "active", "removed"] = "active"

    @classmethod
    def begin(cls, at: float, event: ChannelEvent) -> Self:
        if not isinstance(event, Added):
            raise Conflict(f"There is no channel {event.id}.")
        return cls(event.id, event.body or Address(""), at)

    @property
    def due_at(self) -> None:
        return None

    def after(self, at: float, event: ChannelEvent) -> Self:
        match event:
            case Added():
                return self.begin(at, event)
            case Removed():
                return replace(self, status="removed")
            case _:
                assert_never(event)
