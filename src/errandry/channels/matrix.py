"""Matrix as a two-way channel: one unencrypted room that holds only Errandry and its owner."""

import contextlib
import hashlib
from collections.abc import AsyncIterator, Mapping
from dataclasses import replace

import msgspec
from msgspec import Raw, Struct

from errandry.channels.line import (
    Attachment,
    Heard,
    Kind,
    Means,
    Outgoing,
    Unauthorised,
    Unreachable,
)
from errandry.channels.matrix_api import Declined, Homeserver, Nothing, path
from errandry.channels.matrix_events import (
    CHOICES,
    SEAL,
    UNSUPPORTED,
    Context,
    Event,
    Joined,
    Page,
    Room,
    Sync,
    choice_of,
    message_in,
    well_formed,
)
from errandry.channels.matrix_login import PREVIEWS, connect
from errandry.channels.reaching import REPLY_SECONDS
from errandry.core.channel import Address

__all__ = ["KIND", "connect", "open_line"]

KIND = Kind(
    "Password (with --user) or access token",
    pairing="Accept the invitation from {user}, or invite it to a private room without "
    "encryption. Send the code there.",
    invites=True,
)

MAX_MESSAGE_BYTES = 30_000  # An event may have 65,536, with its envelope.
POLL_SECONDS = 50
TYPING_SECONDS = 6  # A message does not end the sign.
PAGE_EVENTS, MAX_GAP_PAGES = 50, 200
MAX_INVITATIONS = 10
EARLY_EVENTS = 3  # The code may have been sent before anything listened.

_HINT = "\n\nReact with 👍 to approve, or 👎 to deny."
_ENCRYPTED = (
    "This room is encrypted, and Errandry cannot read encrypted messages. Make a new private room "
    "(not a direct chat), switch off its end-to-end encryption before you create it, invite "
    "{user}, and send it a code from `errandry channel pair matrix`. Or run `errandry channel add "
    "matrix` again with --owner and your Matrix id, and Errandry makes the room."
)
_CROWDED = (
    "Errandry talks only in a room that is invite-only, hides its history from outsiders, and "
    "holds just you and {user}."
)
_NONE = {"types": list[str]()}


class _Sent(Struct):
    event_id: str


def open_line(address: Address, secret: str, means: Means) -> "Matrix":
    return Matrix(address, Homeserver(means.outbound, address.server, secret))


class Matrix:
    """Until its address has a place it is pairing: it takes invitations, and hears every room."""

    longest = MAX_MESSAGE_BYTES

    def __init__(self, address: Address, server: Homeserver) -> None:
        self._server, self._user = server, address.user
        self._place, self._owner = address.place, address.owner
        self._wanted = {
            "types": ["m.room.message", "m.reaction", "m.room.encrypted", *UNSUPPORTED],
            **({"senders": [self._owner]} if self._owner else {"not_senders": [self._user]}),
        }
        # An invitation that came while it was paired is behind the cursor.
        self._behind = not self._place

    def measure(self, text: str) -> int:
        return len(msgspec.json.encode(text)) - 2

    async def send(self, message: Outgoing) -> str:
        await self._insist_on_privacy()
        content = _text(message.text, message.silent)
        if message.seal:
            content |= {"body": message.text + _HINT, SEAL: message.seal}
        ref = await self._put(self._place, message.key, content)
        for key in CHOICES if message.seal else ():
            offer = {"m.relates_to": {"rel_type": "m.annotation", "event_id": ref, "key": key}}
            # The card is out and says how to answer, so these are not worth failing for.
            with contextlib.suppress(Declined, Unreachable):
                await self._put(self._place, ref + key, offer, "m.reaction")
        return ref

    async def typing(self) -> None:
        body = {"typing": True, "timeout": TYPING_SECONDS * 1000}
        await self._server.call("PUT", _in(self._place, "typing", self._user), Nothing, body)

    def download(self, file: Attachment) -> AsyncIterator[bytes]:
        return self._server.media(file.ref)

    async def close_card(self, ref: str, outcome: str) -> None:
        await self._insist_on_privacy()
        if not (card := await self._card(self._place, ref)):
            return
        edit = _text(f"* {outcome}", silent=True) | {
            "m.new_content": _text(f"{card.content.body.removesuffix(_HINT)}\n\n{outcome}"),
            "m.relates_to": {"rel_type": "m.replace", "event_id": ref},
        }
        await self._put(self._place, f"closed {ref}", edit)
        reactions = f"v1/{path('rooms', self._place, 'relations', ref, 'm.annotation')}"
        page = await self._server.call("GET", reactions, Page, query={"limit": PAGE_EVENTS})
        for offer in well_formed(page.chunk, Event):
            if offer.sender == self._user:
                target = _in(self._place, "redact", offer.event_id, _transaction(offer.event_id))
                await self._server.call("PUT", target, Nothing, {})

    async def acknowledge(self, heard: Heard, words: str) -> None:
        await self._insist_on_privacy()
        reply = {"m.relates_to": {"m.in_reply_to": {"event_id": heard.about}}}
        await self._put(self._place, f"answer {heard.key}", _text(words, silent=True) | reply)

    async def listen(self, cursor: str, wait: bool = True) -> tuple[list[Heard], str]:
        """With no cursor, all is history, in which only a pairing code is looked for."""
        if cursor and self._behind:
            # The cursor matches nothing. It keeps a server from giving an answer that it has kept.
            await self._accept(await self._sync({"types": [cursor], "limit": 1}))
        self._behind = False
        limit = PAGE_EVENTS if cursor else EARLY_EVENTS
        sync = await self._sync({**self._wanted, "limit": limit}, cursor, wait)
        await self._accept(sync)
        heard: list[Heard] = []
        for place, joined in sync.rooms.join.items() if cursor or not self._place else ():
            try:
                heard += await self._hear(place, joined, cursor)
            except Declined as error:
                if error.status not in (403, 404):  # These mean that it was put out of the room.
                    raise Unreachable(str(error)) from None
        return heard, sync.next_batch

    async def _sync(
        self, timeline: Mapping[str, object], since: str = "", wait: bool = True
    ) -> Sync:
        rooms = {
            "timeline": timeline,
            "ephemeral": {"types": ["m.receipt"]},
            "state": _NONE,
            "account_data": _NONE,
            **({"rooms": [self._place]} if self._place else {}),
        }
        query = {
            "filter": {"room": rooms, "presence": _NONE, "account_data": _NONE},
            "set_presence": "offline",
            **({"since": since, "timeout": POLL_SECONDS * 1000 * wait} if since else {}),
        }
        seconds = POLL_SECONDS * wait + REPLY_SECONDS
        try:
            return await self._server.call("GET", "v3/sync", Sync, query=query, seconds=seconds)
        except Declined as error:  # As such it would never count as an outage.
            raise Unreachable(str(error)) from None

    async def _accept(self, sync: Sync) -> None:
        for place in () if self._place else list(sync.rooms.invite)[-MAX_INVITATIONS:]:
            await self._join(place)

    async def _join(self, place: str) -> None:
        # An invitation may have been withdrawn, and Errandry may lack the power to stop previews.
        with contextlib.suppress(Declined):
            await self._server.call("POST", _in(place, "join"), Nothing, {})
            room = await self._room(place)
            if room.encrypted or not (room.closed and len(room.members) == 2):
                await self._advise(place, place, _ENCRYPTED if room.encrypted else _CROWDED)
            else:
                previews = _in(place, "state", PREVIEWS, "")
                await self._server.call("PUT", previews, Nothing, {"disable": True})

    async def _hear(self, place: str, joined: Joined, since: str) -> list[Heard]:
        receipts = [pair for pair in joined.receipts() if pair[0] == self._owner]
        if not (joined.timeline.events or joined.timeline.limited or receipts):
            return []
        room, raws = await self._room(place), joined.timeline.events
        if since and joined.timeline.limited and (self._place or len(room.members) == 2):
            raws = await self._gap(place, since, joined.timeline.prev_batch) + raws
        heard = []
        for event in {event.event_id: event for event in well_formed(raws, Event)}.values():
            if event.type == "m.room.encrypted":
                if room.private_to(self._user, event.sender):
                    await self._advise(place, event.event_id if self._place else place, _ENCRYPTED)
            elif event.type == "m.reaction":
                heard.append(await self._reaction(place, event))
            elif message := message_in(event, place):
                heard.append(message)
        for reader, ref in receipts:
            for read in await self._read_up_to(place, ref):
                heard.append(Heard(f"seen {read}", reader, place, about=read, seen=True))
        return [replace(one, private=room.private_to(self._user, one.sender)) for one in heard]

    async def _gap(self, place: str, since: str, until: str) -> list[Raw]:
        """What a sync left out, oldest first."""
        found: list[Raw] = []
        query = {"dir": "b", "to": since, "limit": PAGE_EVENTS, "filter": self._wanted}
        for _ in range(MAX_GAP_PAGES if until else 0):
            target = _in(place, "messages")
            page = await self._server.call("GET", target, Page, query=query | {"from": until})
            found += page.chunk
            if not page.end or page.end == until:
                break
            until = page.end
        return found[::-1]

    async def _reaction(self, place: str, event: Event) -> Heard:
        """A thumb on a card is a choice. Any other reaction shows that a message was seen."""
        relation = event.relation
        at = event.origin_server_ts / 1000
        heard = Heard(event.event_id, event.sender, place, about=relation.event_id, at=at)
        choice = choice_of(relation.key) if relation.rel_type == "m.annotation" else None
        if choice and (card := await self._card(place, relation.event_id)):
            return replace(heard, choice=choice, seal=card.content.seal)
        return replace(heard, seen=True)

    async def _card(self, place: str, ref: str) -> Event | None:
        """Anyone can put a seal on a message, so it counts only on one of Errandry's own."""
        if not (ref.startswith("$") and len(ref) <= 255):
            return None
        try:
            raw = await self._server.call("GET", _in(place, "event", ref), Raw)
        except Declined:
            return None
        events = well_formed([raw], Event)
        return next((e for e in events if e.sender == self._user and e.content.seal), None)

    async def _read_up_to(self, place: str, ref: str) -> list[str]:
        """A receipt names only the newest event that was read. These are Errandry's up to it."""
        ours = {"types": ["m.room.message"], "senders": [self._user], "lazy_load_members": True}
        query = {"limit": PAGE_EVENTS, "filter": ours}
        try:
            near = await self._server.call("GET", _in(place, "context", ref), Context, query=query)
        except Declined:
            return []
        return [
            event.event_id
            for event in well_formed([*near.events_before[::-1], near.event], Event)
            if (event.sender, event.type) == (self._user, "m.room.message")
            and event.relation.rel_type != "m.replace"
        ]

    async def _room(self, place: str) -> Room:
        return Room.of(await self._server.call("GET", _in(place, "state"), list[Raw]))

    async def _insist_on_privacy(self) -> None:
        """Asked before each message, since a sync may tell of a newcomer too late."""
        try:
            room = await self._room(self._place)
        except Declined:
            room = Room()
        if not {self._user, self._owner} <= room.members:
            gone = self._owner if self._user in room.members else self._user
            advice = "Pair in another with `errandry channel pair matrix`."
            raise Unauthorised(f"{gone} is no longer in the room. {advice}")
        if not room.private_to(self._user, self._owner):
            rule = _CROWDED.format(user=self._user)
            raise Unauthorised(f"The Matrix room is no longer private. {rule}")

    async def _advise(self, place: str, cause: str, advice: str) -> None:
        with contextlib.suppress(Declined, Unreachable):
            await self._put(place, f"advice {cause}", _text(advice.format(user=self._user)))

    async def _put(
        self, place: str, key: str, content: Mapping[str, object], kind: str = "m.room.message"
    ) -> str:
        target = _in(place, "send", kind, _transaction(f"{place} {key}"))
        return (await self._server.call("PUT", target, _Sent, content)).event_id


def _in(place: str, *segments: str) -> str:
    return f"v3/{path('rooms', place, *segments)}"


def _transaction(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:32]


def _text(body: str, silent: bool = False) -> dict[str, object]:
    """With `m.mentions` present, a name or @room in the text alerts nobody."""
    return {
        "msgtype": "m.notice" if silent else "m.text",
        "body": body,
        "m.mentions": {},
        "m.url_previews": [],
        "com.beeper.linkpreviews": [],
    }
