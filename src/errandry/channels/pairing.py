"""Pairing: whoever first sends the code, in a private place, is the owner on that channel."""

import hashlib
import hmac
import re

from msgspec.structs import replace

from errandry.channels.line import Heard
from errandry.core.channel import Channel, CodeIssued
from errandry.core.ids import new_id
from errandry.ledger.ledger import Ledger

CODE_SECONDS = 600
TRIES_EACH, TRIES_IN_ALL = 5, 50
_CODE = re.compile(r"(?:[/!]start\s+)?([a-z0-9]{4})[- ]?([a-z0-9]{4})")


def issue(ledger: Ledger, channel_id: str) -> str:
    code = new_id()
    ledger.arrange(CodeIssued(channel_id, ledger.now() + CODE_SECONDS, _hash(channel_id, code)))
    return f"{code[:4]}-{code[4:]}".upper()


def is_open(channel: Channel, now: float) -> bool:
    code = channel.code
    return code is not None and now < code.until and len(code.misses) < TRIES_IN_ALL


def proves_owner(ledger: Ledger, channel_id: str, heard: Heard) -> bool:
    """Only what has the shape of a code counts as a try, so a greeting costs none."""
    channel, tried = ledger.channels.get(channel_id), _CODE.fullmatch(heard.text.strip().lower())
    if not (channel.code and tried and heard.private and is_open(channel, ledger.now())):
        return False
    sender = _hash(channel_id, heard.sender)[:8]
    if channel.code.misses.count(sender) >= TRIES_EACH:
        return False
    if hmac.compare_digest(_hash(channel_id, tried[1] + tried[2]), channel.code.hash):
        return True
    missed = replace(channel.code, misses=(*channel.code.misses, sender))
    ledger.channels.jot(replace(channel, code=missed))
    return False


def _hash(channel_id: str, text: str) -> str:
    return hashlib.sha256(f"{channel_id} {text}".encode()).hexdigest()
