"""What a Matrix server says about a room, and what its events mean. Anyone may have written one."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

import msgspec
from msgspec import Raw, Struct, field

from errandry.channels.line import Attachment, Choice, Heard

SEAL = "errandry.seal"
CHOICES: dict[str, Choice] = {"👍": "approve", "👎": "deny"}
UNSUPPORTED = {
    "m.sticker": "sticker",
    "m.poll.start": "poll",
    "org.matrix.msc3381.poll.start": "poll",
}

T = TypeVar("T")
_FILES = ("m.image", "m.file", "m.audio", "m.video")
_MEDIA = re.compile(r"mxc://([A-Za-z0-9\[][A-Za-z0-9.:\[\]-]{0,260}/[A-Za-z0-9_-]{1,255})")
_FALLBACK = re.compile(r"\A> (\* )?<@[^\s>]+>.*(\n>.*)*\n*")
_TONES = re.compile("[\ufe0e\ufe0f\U0001f3fb-\U0001f3ff]")


class _Reply(Struct, frozen=True):
    event_id: str = ""


class Relation(Struct, frozen=True):
    rel_type: str = ""
    event_id: str = ""
    key: str = ""
    is_falling_back: bool = False
    reply: _Reply | None = field(name="m.in_reply_to", default=None)


class _Info(Struct, frozen=True):
    size: int | None = None


class Content(Struct, frozen=True):
    """The fields that matter here, of every type of event."""

    msgtype: str = ""
    body: str = ""
    filename: str | None = None
    url: str = ""
    geo_uri: str = ""
    info: _Info | None = None
    relation: Relation | None = field(name="m.relates_to", default=None)
    seal: str = field(name=SEAL, default="")
    voice: object = field(name="org.matrix.msc3245.voice", default=None)


class Event(Struct, frozen=True):
    type: str
    sender: str
    event_id: str
    content: Content
    origin_server_ts: int = 0

    @property
    def relation(self) -> Relation:
        return self.content.relation or Relation()


class _Receipts(Struct, frozen=True):
    read: dict[str, Raw] = field(name="m.read", default={})


class _ReceiptEvent(Struct, frozen=True):
    content: dict[str, _Receipts]


class Events(Struct, frozen=True):
    events: list[Raw] = []
    limited: bool = False
    prev_batch: str = ""


class Joined(Struct, frozen=True):
    timeline: Events = Events()
    ephemeral: Events = Events()

    def receipts(self) -> Iterator[tuple[str, str]]:
        """Who has read up to which event."""
        for event in well_formed(self.ephemeral.events, _ReceiptEvent):
            for ref, receipts in event.content.items():
                yield from ((reader, ref) for reader in receipts.read)


class _Rooms(Struct, frozen=True):
    join: dict[str, Joined] = {}
    invite: dict[str, Raw] = {}


class Sync(Struct, frozen=True):
    next_batch: str
    rooms: _Rooms = _Rooms()


class Page(Struct, frozen=True):
    chunk: list[Raw] = []
    end: str | None = None


class Context(Struct, frozen=True):
    event: Raw = Raw(b"null")
    events_before: list[Raw] = []


def well_formed(raws: Iterable[Raw], kind: type[T]) -> Iterator[T]:
    """Servers do not check an event's content, and one odd event must not stop the rest."""
    for raw in raws:
        try:
            yield msgspec.json.decode(raw, type=kind)
        except (ValueError, msgspec.DecodeError, RecursionError):
            continue


class Room(Struct, frozen=True):
    """`members` are in it or invited. It is `closed` if nobody else can enter or look in."""

    members: frozenset[str] = frozenset()
    closed: bool = False
    encrypted: bool = False

    @classmethod
    def of(cls, state: Iterable[Raw]) -> "Room":
        members, closed, encrypted = set(), True, False
        for event in well_formed(state, _State):
            match event.type:
                case "m.room.member" if event.content.membership in ("join", "invite"):
                    members.add(event.state_key)
                case "m.room.join_rules":
                    closed &= event.content.join_rule in ("invite", "knock")
                case "m.room.history_visibility":
                    closed &= event.content.history_visibility != "world_readable"
                case "m.room.encryption":
                    encrypted = True
        return cls(frozenset(members), closed, encrypted)

    def private_to(self, one: str, other: str) -> bool:
        return self.closed and len(self.members) == 2 and self.members == {one, other}


class _Setting(Struct, frozen=True):
    """It takes any value, so that a member cannot hide behind a field of the wrong type."""

    membership: object = None
    join_rule: object = None
    history_visibility: object = None


class _State(Struct, frozen=True):
    type: str
    state_key: str
    content: _Setting


def choice_of(reaction: str) -> Choice | None:
    return CHOICES.get(_TONES.sub("", reaction))


def message_in(event: Event, place: str) -> Heard | None:
    """None for what a person did not newly say: an edit, a deleted message, a bot's notice."""
    content, relation = event.content, event.relation
    if relation.rel_type == "m.replace" or content.msgtype == "m.notice":
        return None
    about = relation.reply.event_id if relation.reply else ""
    text = _FALLBACK.sub("", content.body) if about else content.body
    if relation.rel_type == "m.thread" and (relation.is_falling_back or not about):
        about = relation.event_id
    heard = Heard(
        event.event_id, event.sender, place, about=about, at=event.origin_server_ts / 1000
    )
    if content.msgtype in ("m.text", "m.emote"):
        return replace(heard, text=text)
    if content.msgtype == "m.location":
        return replace(heard, text=f"{text}\n{content.geo_uri}".strip())
    if content.msgtype in _FILES and (media := _MEDIA.fullmatch(content.url)):
        name = content.filename or text
        size = max((content.info and content.info.size) or 0, 0)
        spoken = content.msgtype == "m.audio" and content.voice is not None
        file = Attachment(name or "file", media[1], size, spoken)
        return replace(heard, text="" if text == name else text, files=(file,))
    sort = "kind of message" if content.msgtype else UNSUPPORTED.get(event.type)
    return replace(heard, unsupported=sort) if sort else None
