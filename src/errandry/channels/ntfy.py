"""ntfy as a one-way channel: each message is published to one topic."""

import base64
import hashlib
import re

import msgspec
from msgspec import Struct

from errandry.channels.line import (
    HELLO,
    WHERE_TO_ANSWER,
    Kind,
    Means,
    Outgoing,
    Rejected,
    Unauthorised,
    Unreachable,
)
from errandry.channels.reaching import asked_to_wait, reach, short_body
from errandry.core.channel import Address
from errandry.core.errors import InvalidInput
from errandry.core.http import Headers, HttpRequest, Url
from errandry.egress.outbound import Outbound

KIND = Kind("Access token, or password (with --user)", optional=True)
MAX_MESSAGE_BYTES = 4095  # One of 4,096 or more becomes an attachment, or is refused.
_TOPIC = re.compile(r"[A-Za-z0-9_-]{1,64}")
_QUIET, _USUAL = 2, 3
_DAILY_QUOTA, _QUOTA_SECONDS = 42908, 3600


class _Answer(Struct):
    id: str = ""
    code: int = 0


async def connect(wanted: Address, secret: str, means: Means) -> tuple[Address, str]:
    """The topic is the end of `server`. The secret is a token, or a user and their password."""
    example = "Give the topic's address, such as https://ntfy.example.org/my-topic"
    if not wanted.server or re.search("[@?]", wanted.server):
        raise InvalidInput(f"{example}, with no password or token in it.")
    url = Url.typed(wanted.server)
    folder, _, topic = url.path.rstrip("/").rpartition("/")
    if not _TOPIC.fullmatch(topic):
        raise InvalidInput(f"{example}. A topic is 1 to 64 letters, digits, - and _.")
    secret = f"{wanted.user}:{secret}" if wanted.user else secret.strip()
    if ":" not in secret and not re.fullmatch("[!-~]*", secret):
        raise InvalidInput("Give an access token, or user:password.")
    address = Address(wanted.kind, url.origin + folder, place=topic)
    await open_line(address, secret, means).send(Outgoing("hello", HELLO))
    return address, secret


def open_line(address: Address, secret: str, means: Means) -> "Ntfy":
    return Ntfy(address, secret, means.outbound)


class Ntfy:
    def __init__(self, address: Address, secret: str, outbound: Outbound) -> None:
        self._url, self._topic = Url.parse(f"{address.server}/"), address.place
        self._outbound, self._login = outbound, _login(secret)

    @property
    def longest(self) -> int:
        return MAX_MESSAGE_BYTES - self.measure(WHERE_TO_ANSWER)

    def measure(self, text: str) -> int:
        """With JSON's escapes, since the server limits the size of the request too."""
        return len(msgspec.json.encode(text)) - 2

    async def send(self, message: Outgoing) -> str:
        fields = {
            "topic": self._topic,
            "title": "Errandry needs your approval" if message.seal else "Errandry",
            "message": message.text + (WHERE_TO_ANSWER if message.seal else ""),
            "priority": _QUIET if message.silent else _USUAL,
            # A repeat then takes the place of the first on the phone.
            "sequence_id": hashlib.sha256(message.key.encode()).hexdigest()[:32],
        }
        status, headers, answer = await self._publish(msgspec.json.encode(fields))
        name = self._url.authority
        if status == 200 and answer.id:
            return answer.id
        if status == 429:
            wait = asked_to_wait(headers)
            if answer.code == _DAILY_QUOTA:
                raise Unreachable(f"{name} takes no more messages today.", wait or _QUOTA_SECONDS)
            raise Unreachable(f"{name} asks Errandry to slow down.", wait)
        if status in (401, 403):
            why = "refused the token or password" if status == 401 else "keeps that topic closed"
            advice = "Add the channel with a token or a user that may write to the topic."
            raise Unauthorised(f"{name} {why}. {advice}")
        if 400 <= status < 500 and answer.code:
            raise Rejected(f"{name} refused the message, with ntfy's error {answer.code}.")
        raise Unreachable(f"{name} answered {status}, and not as a working ntfy server does.")

    async def _publish(self, body: bytes) -> tuple[int, Headers, _Answer]:
        headers = (*self._login, ("content-type", "application/json"), ("user-agent", "Errandry"))
        request = HttpRequest("POST", self._url, headers, body)
        async with reach(self._outbound, request, confidential=bool(self._login)) as reply:
            said = await short_body(reply)
        try:
            answer = msgspec.json.decode(said, type=_Answer)
        except (ValueError, msgspec.DecodeError, RecursionError):
            answer = _Answer()
        return reply.status, reply.headers, answer


def _login(secret: str) -> Headers:
    if ":" in secret:
        return (("authorization", f"Basic {base64.b64encode(secret.encode()).decode()}"),)
    return (("authorization", f"Bearer {secret}"),) if secret else ()
