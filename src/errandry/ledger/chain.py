"""Events as rows, and the hash chain over each stream.

A row's hash covers the one before it, its envelope, and a salted hash of its body. Erasing the
body and the salt leaves the chain whole, and leaves nothing to guess the body from. A body may also
give way to a redacted one, whose hash then stands in a later event. One that retention has erased
needs no such event: it leaves a mark in the place of its salt.
"""

import contextlib
import hashlib
import os
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from errandry.core import events as e
from errandry.core.arrangements import StandingEvent
from errandry.core.artifacts.artifact import ArtifactEvent
from errandry.core.channel import ChannelEvent
from errandry.core.chat import ChatEvent
from errandry.core.device import DeviceEvent
from errandry.core.errors import ErrandryError
from errandry.core.extensions.extension import ExtensionEvent
from errandry.core.goals.goal import GoalEvent
from errandry.core.hook import HookEvent
from errandry.core.memory import MemoryEvent
from errandry.core.notices.notice import NoticeEvent
from errandry.core.pruning import stand_in
from errandry.core.routines.events import RoutineEvent
from errandry.core.skills.skill import SkillEvent
from errandry.core.wallet import VirtualCardEvent

BookEvent = (
    RoutineEvent | NoticeEvent | ChannelEvent | GoalEvent | DeviceEvent | ChatEvent | ArtifactEvent
    | MemoryEvent | SkillEvent | HookEvent | ExtensionEvent | VirtualCardEvent
)  # fmt: skip

REDACTIONS = "redactions"
PRUNED_MARK, PRUNED_ENVELOPE = "pruned", '{"kind":"pruned"}'


class Redacted(e.Event, frozen=True, tag="redacted"):
    """Each body that was changed, as (stream, seq, its new hash). One that was erased has none."""

    bodies: tuple[tuple[str, int, str], ...]


class Scrubbed(e.Event, frozen=True, tag="scrubbed"):
    """No list, index or free page holds what was redacted before this."""


_encode = msgspec.json.Encoder(order="deterministic").encode
_decode = msgspec.json.Decoder(e.TaskEvent | StandingEvent | BookEvent | Redacted | Scrubbed).decode


class Head(NamedTuple):
    """The end of a stream, as its writer last saw it."""

    seq: int = 0
    hash: str = ""


class Row(NamedTuple):
    stream: str
    seq: int
    version: int
    at: float
    envelope: str
    body: str | None
    salt: str | None
    body_hash: str
    hash: str


def seal(stream: str, after: Head, at: float, event: e.Event) -> Row:
    body = salt = None
    if (content := getattr(event, "body", None)) is not None:
        body, salt = _encode(content).decode(), os.urandom(16).hex()
        event = msgspec.structs.replace(event, body=None)
    body_hash = _hash(salt, body) if body is not None else ""
    fields = (stream, after.seq + 1, e.VERSION, float(at), _encode(event).decode())
    return Row(*fields, body, salt, body_hash, _hash(after.hash, *fields, body_hash))


def unseal(row: Row) -> e.Event:
    if row.version > e.VERSION:
        raise ErrandryError(f"A newer Errandry wrote {row.stream}. Upgrade first.")
    whole = row.envelope if row.body is None else f'{row.envelope[:-1]},"body":{row.body}}}'
    event: e.Event = _decode(whole)
    if row.salt == PRUNED_MARK and hasattr(event, "body"):
        return msgspec.structs.replace(event, body=stand_in(event))
    return event


def redacted(row: Row, body: str | None) -> Row:
    """The row with another body, or with none if that one would not make an event."""
    changed = row._replace(body=body, salt=os.urandom(16).hex())
    with contextlib.suppress(msgspec.DecodeError):
        if body is not None and unseal(changed):
            return changed
    return row._replace(body=None, salt=None)


def pruned(row: Row) -> Row:
    return row._replace(body=None, salt=PRUNED_MARK) if row.body_hash else row


def redaction_of(rows: Iterable[Row]) -> Redacted:
    return Redacted(tuple((x.stream, x.seq, _hash(x.salt, x.body) * bool(x.body)) for x in rows))


def follows(row: Row, head: Head) -> bool:
    return row.seq == head.seq + 1 and row.hash == _hash(head.hash, *row[:5], row.body_hash)


def hash_of_body(row: Row) -> str:
    return _hash(row.salt, row.body)


def _hash(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()
