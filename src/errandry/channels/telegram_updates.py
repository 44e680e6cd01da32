"""Telegram's updates, and what is heard in them."""

from dataclasses import replace

import msgspec
from msgspec import Struct, field

from errandry.channels.line import Attachment, Heard

_TOGETHER_SECONDS = 2
_MEDIA = {
    "document": "file",
    "audio": "audio.mp3",
    "voice": "voice.ogg",
    "video": "video.mp4",
    "video_note": "video.mp4",
}


class User(Struct):
    id: int
    username: str = ""


class Chat(Struct):
    id: int
    type: str


class File(Struct):
    file_id: str
    file_name: str = ""
    file_size: int = 0
    file_path: str = ""
    width: int = 0


class Entity(Struct):
    url: str = ""


class Location(Struct):
    latitude: float
    longitude: float


class Contact(Struct):
    phone_number: str
    first_name: str
    last_name: str = ""


class Quote(Struct):
    text: str


class Present(Struct):
    """An object that matters only by being there."""


class Sent(Struct):
    message_id: int
    chat: Chat


class Message(Sent):
    date: int = 0
    sender: User | None = field(default=None, name="from")
    text: str = ""
    caption: str = ""
    entities: tuple[Entity, ...] = ()
    caption_entities: tuple[Entity, ...] = ()
    media_group_id: str = ""
    reply_to_message: Sent | None = None
    forward_origin: Present | None = None
    via_bot: Present | None = None
    external_reply: Present | None = None
    quote: Quote | None = None
    photo: tuple[File, ...] = ()
    document: File | None = None
    audio: File | None = None
    voice: File | None = None
    video: File | None = None
    video_note: File | None = None
    location: Location | None = None
    contact: Contact | None = None
    # Telegram makes these up itself, and they call for no answer.
    pinned_message: Present | None = None
    message_auto_delete_timer_changed: Present | None = None


class Tap(Struct):
    id: str
    sender: User = field(name="from")
    message: Sent | None = None
    data: str = ""


class Update(Struct):
    update_id: int
    message: msgspec.Raw = msgspec.Raw(b"null")
    callback_query: Tap | None = None

    def read(self) -> Message | None:
        """One message of a shape that is not known must not hold up those after it."""
        try:
            return msgspec.json.decode(self.message, type=Message)
        except (msgspec.DecodeError, UnicodeError):
            return None


def hear(updates: list[Update]) -> list[Heard]:
    """An album comes as several messages, and so do forwards with a comment. Each becomes one."""
    heard: list[Heard] = []
    before: Message | None = None
    for update in updates:
        message = update.read()
        if (tap := update.callback_query) and tap.message:
            heard.append(_tapped(tap, tap.message))
            before = None
        elif message and message.sender:
            if message.pinned_message or message.message_auto_delete_timer_changed:
                continue
            one = _said(message, message.sender)
            joins = before is not None and _belongs(message, before)
            heard.append(_joined(heard.pop(), one) if joins else one)
            before = message
    return heard


def _tapped(tap: Tap, card: Sent) -> Heard:
    choice, _, seal = tap.data.partition(":")
    return Heard(
        tap.id,
        str(tap.sender.id),
        str(card.chat.id),
        card.chat.type == "private",
        about=str(card.message_id),
        choice="approve" if choice == "approve" else "deny",
        seal=seal if choice in ("approve", "deny") else "",
    )


def _said(message: Message, sender: User) -> Heard:
    text, others = message.text or message.caption, []
    if where := message.location:
        text = f"Location: {where.latitude}, {where.longitude}"
    if passed_on := bool(message.forward_origin or message.via_bot):
        links = (one.url for one in message.entities + message.caption_entities)
        text, others = "", [text, *links]
    if message.external_reply and message.quote:
        others.append(message.quote.text)
    if who := message.contact:
        others.append(
            f"Contact: {who.first_name} {who.last_name}".rstrip() + f", {who.phone_number}"
        )

    files = [(getattr(message, sort), name) for sort, name in _MEDIA.items()]
    if message.voice and passed_on:  # So that it is not taken for one that the sender spoke.
        files = [(message.voice, "forwarded-voice.ogg")]
    own = None if passed_on else message.voice or message.video_note
    files.append((max(message.photo, key=lambda size: size.width, default=None), "photo.jpg"))
    attached = tuple(
        Attachment(f.file_name or name, f.file_id, f.file_size, f is own) for f, name in files if f
    )
    quoted = "\n".join(filter(None, others))
    return Heard(
        str(message.message_id),
        str(sender.id),
        str(message.chat.id),
        message.chat.type == "private",
        text,
        quoted,
        attached,
        str(message.reply_to_message.message_id) if message.reply_to_message else "",
        unsupported="" if text or quoted or attached else "kind of message",
        at=message.date,
    )


def _belongs(message: Message, before: Message) -> bool:
    if (message.sender, message.chat) != (before.sender, before.chat):
        return False
    if message.media_group_id and message.media_group_id == before.media_group_id:
        return True
    command = before.text.startswith("/") and not before.forward_origin
    soon = message.date - before.date <= _TOGETHER_SECONDS
    return bool(message.forward_origin) and soon and not command


def _joined(first: Heard, second: Heard) -> Heard:
    return replace(
        first,
        text="\n".join(filter(None, (first.text, second.text))),
        quoted="\n\n".join(filter(None, (first.quoted, second.quoted))),
        files=first.files + second.files,
        unsupported=first.unsupported and second.unsupported,
    )
