"""A channel to the owner: its events, and their fold. Its secret is in the vault."""

from typing import Literal, Self, assert_never

from msgspec import Struct
from msgspec.structs import replace

from errandry.core.errors import Conflict
from errandry.core.events import Event
from errandry.core.quoting import named

WEB_PUSH = "webpush"
REMEMBERED_MESSAGES = 200  # More than one poll brings.

Side = Literal["listening", "sending"]


class Address(Struct, frozen=True, omit_defaults=True):
    """Where a channel leads. `user` is Errandry's own name there.

    `place` is the chat, room or topic that messages go to, and `owner` the one who is heard in it.
    Pairing fills these two in. For web push, they are a device's name and its id.
    """

    kind: str
    server: str = ""
    user: str = ""
    place: str = ""
    owner: str = ""


class Added(Event, frozen=True, tag="channel_added"):
    """For a channel that exists, this says that its secret was replaced."""

    id: str
    two_way: bool = False
    body: Address | None = None


class CodeIssued(Event, frozen=True, tag="channel_code_issued"):
    """No one is heard until the code is sent. The body is its hash."""

    id: str
    until: float
    body: str | None = None


class Paired(Event, frozen=True, tag="channel_paired"):
    id: str
    body: Address | None = None


class Heeded(Event, frozen=True, tag="channel_heeded"):
    """A message of the owner's has had its effect. It is committed together with that effect."""

    id: str
    message: str


class ChatBegun(Event, frozen=True, tag="channel_chat_begun"):
    id: str
    chat: str


class Broke(Event, frozen=True, tag="channel_broke"):
    id: str
    side: Side


class Recovered(Event, frozen=True, tag="channel_recovered"):
    id: str
    side: Side


class Removed(Event, frozen=True, tag="channel_removed"):
    id: str


class Rewound(Event, frozen=True, tag="channel_rewound"):
    """The home was restored. The old one may have heeded any message from before this."""

    id: str


ChannelEvent = (
    Added | CodeIssued | Paired | Heeded | ChatBegun | Broke | Recovered | Removed | Rewound
)


class Code(Struct, frozen=True, omit_defaults=True):
    """`misses` has a mark of the sender for each wrong try. It is jotted, and has no events."""

    hash: str
    until: float
    misses: tuple[str, ...] = ()


class Pulse(Struct, frozen=True, omit_defaults=True):
    """How it has been doing. This is jotted, and has no events."""

    polled_at: float | None = None
    delivered_at: float | None = None
    error_at: float | None = None
    error: str = ""


class Streak(Struct, frozen=True):
    """The failures in a row on one side, and the time before which a new host does not try."""

    since: float
    count: int
    retry_at: float


class Channel(Struct, frozen=True, omit_defaults=True):
    """`cursor` is jotted: if it is lost, `heeded` keeps what comes again from counting twice.

    `swept` is jotted too. It says that the secret of a removed channel has left the vault.
    `streaks` are jotted only by a host that is too short-lived to count them by itself.
    """

    id: str
    address: Address
    made_at: float
    chat: str = "main"
    status: Literal["pairing", "active", "removed"] = "active"
    two_way: bool = False
    code: Code | None = None
    cursor: str = ""
    heeded: tuple[str, ...] = ()
    failing: tuple[Side, ...] = ()
    pulse: Pulse = Pulse()
    swept: bool = False
    deaf_until: int = 0
    streaks: dict[Side, Streak] = {}

    @classmethod
    def begin(cls, at: float, event: ChannelEvent) -> Self:
        if not isinstance(event, Added):
            raise Conflict(f"There is no channel {event.id}.")
        address, chat = event.body or Address(""), f"channel-{event.id}"
        return cls(
            event.id, address, at, chat, "pairing" if event.two_way else "active", event.two_way
        )

    @property
    def due_at(self) -> None:
        return None

    @property
    def device(self) -> str:
        """The id of the device that it belongs to, if any."""
        return self.address.owner if self.address.kind == WEB_PUSH else ""

    @property
    def name(self) -> str:
        if self.device:
            return f"push channel to {named(self.address.place, 60)}"
        return f"{self.address.kind} channel {self.id}"

    def retry_at(self, side: Side) -> float:
        return self.streaks[side].retry_at if side in self.streaks else 0

    def after(self, at: float, event: ChannelEvent) -> Self:
        if self.status == "removed":
            return self
        match event:
            case Added():
                return replace(self, address=event.body or self.address)
            case CodeIssued():
                address = replace(self.address, place="", owner="")
                code = Code(event.body or "", event.until)
                return replace(self, address=address, status="pairing", code=code, failing=())
            case Paired():
                return replace(self, address=event.body or self.address, status="active", code=None)
            case Heeded():
                heeded = (*self.heeded, event.message)[-REMEMBERED_MESSAGES:]
                return self if event.message in self.heeded else replace(self, heeded=heeded)
            case ChatBegun():
                return self if event.chat == self.chat else replace(self, chat=event.chat)
            case Broke():
                failing = (*self.failing, event.side)
                return self if event.side in self.failing else replace(self, failing=failing)
            case Recovered():
                failing = tuple(side for side in self.failing if side != event.side)
                return self if failing == self.failing else replace(self, failing=failing)
            case Removed():
                return replace(self, status="removed", code=None, heeded=(), failing=())
            case Rewound():
                return replace(self, deaf_until=int(at))
            case _:
                assert_never(event)
