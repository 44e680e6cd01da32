"""Any web service that Apprise knows, as a one-way channel. The library runs only in a cell."""

import asyncio
import contextlib
import json
import re
import time
from collections.abc import AsyncIterator, Callable
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from errandry.cell.peer import CellLost, Peer, Role
from errandry.cell.plan import Plan
from errandry.channels.apprise_order import Order, Outcome
from errandry.channels.line import Kind, Means, Outgoing, Rejected, Unauthorised, Unreachable
from errandry.channels.ntfy import HELLO, MAX_MESSAGE_BYTES, WHERE_TO_ANSWER
from errandry.core.channel import Address
from errandry.core.errors import ErrandryError, InvalidInput, ToolError
from errandry.core.http import MAX_URL_CHARS, HttpRequest, Url, header
from errandry.egress.client import Incoming, retry_after
from errandry.egress.dial import Refused
from errandry.egress.outbound import Outbound
from errandry.egress.proxy import Proxy

KIND = Kind("Apprise URL")
SEND_SECONDS = 90
MAX_MESSAGE_CHARS = 30_000

_ROLE = Role("Apprise", "errandry.channels.apprise_cell")


class _Target(Struct, frozen=True, omit_defaults=True):
    """The secret that is kept. With `escaped`, the length is that of the text as ASCII JSON."""

    url: str
    longest: int
    escaped: bool = False


async def connect(wanted: Address, secret: str, means: Means) -> tuple[Address, str]:
    """The secret is the URL. Any part of it may be a token, so the address names only a service."""
    if wanted.server or wanted.user:
        raise InvalidInput("An Apprise URL is a secret. Leave it out, and give it when asked.")
    url = secret.strip()
    if len(url) > MAX_URL_CHARS or not re.fullmatch(r"\w+://\S*", url):
        raise InvalidInput("Give one Apprise URL, such as gotifys://HOST/TOKEN, with no spaces.")
    outcome = await _notify(url, HELLO, means)
    # Apprise's limit for ntfy is above the one that the server has.
    ntfy = outcome.service == "ntfy"
    longest = min(outcome.longest, MAX_MESSAGE_BYTES if ntfy else MAX_MESSAGE_CHARS)
    kept = msgspec.json.encode(_Target(url, longest, escaped=ntfy)).decode()
    return Address(wanted.kind, place=outcome.service), kept


def open_line(address: Address, secret: str, means: Means) -> "Service":
    return Service(msgspec.json.decode(secret, type=_Target), means)


class Service:
    def __init__(self, target: _Target, means: Means) -> None:
        self._target, self._means = target, means

    @property
    def longest(self) -> int:
        return self._target.longest

    def measure(self, text: str) -> int:
        return len(json.dumps(text)) - 2 if self._target.escaped else len(text)

    async def send(self, message: Outgoing) -> str:
        texts = [message.text + (WHERE_TO_ANSWER if message.seal else "")]
        if message.seal and self.measure(texts[0]) > self.longest:
            texts = [message.text, WHERE_TO_ANSWER.strip()]
        for text in texts:
            await _notify(self._target.url, text, self._means)
        return ""


async def _notify(url: str, text: str, means: Means) -> Outcome:
    order = Order(url, text, (await means.vault.certify()).decode())
    peer, door = Peer(means.sandbox, _ROLE, Plan(proxy=True)), _Door(url, means.outbound)
    try:
        async with asyncio.timeout(SEND_SECONDS):
            await peer.start()
            assert peer.listener is not None
            async with Proxy(means.vault).serving(peer.listener, door.admit):
                reply = await peer.call("notify", msgspec.json.encode(order))
        outcome = msgspec.json.decode(reply, type=Outcome)
    except ToolError as error:
        raise Unauthorised(str(error)) from None
    except (CellLost, TimeoutError, msgspec.DecodeError):
        # What a crash says may quote the URL.
        raise door.trouble or Unreachable("Apprise crashed, or took too long.") from None
    finally:
        if cell := peer.close():
            await cell.wait()
    if not outcome.sent:
        why = "did not take the message. Check the URL's tokens and recipients"
        raise door.trouble or Rejected(f"{outcome.service} {why}.")
    return outcome


class _Door:
    """Lets the cell's requests out, and keeps the last failure, of which Apprise tells little."""

    def __init__(self, url: str, outbound: Outbound) -> None:
        self._outbound = outbound
        self.trouble: ErrandryError | None = None
        try:
            parts = urlsplit(url)
            self._host, self._port = parts.hostname, parts.port
        except ValueError:
            self._host, self._port = None, None

    @contextlib.asynccontextmanager
    async def admit(self, request: HttpRequest, _: Callable[[], bool]) -> AsyncIterator[Incoming]:
        """Only the host that the owner named may be private, or be spoken to without TLS."""
        named = request.url.host == self._host and self._port in (None, request.url.port)
        try:
            async with self._outbound.exchange(
                request, repeatable=False, provider=named, confidential=not named
            ) as reply:
                self.trouble = _trouble(reply) or self.trouble
                yield reply
        except ErrandryError as error:
            why = _unnamed(str(error), request.url) if named else str(error)
            self.trouble = Unauthorised(why) if isinstance(error, Refused) else Unreachable(why)
            raise


def _unnamed(words: str, url: Url) -> str:
    """In a mistaken URL, a token may stand where the host should."""
    for name in (url.endpoint, url.host):
        words = words.replace(name, "the URL's host")
    return words


def _trouble(reply: Incoming) -> ErrandryError | None:
    said = f"The service answered {reply.status}."
    if reply.status in (401, 403, 404, 410):
        return Unauthorised(f"{said} Check the Apprise URL, and connect the channel again.")
    if reply.status in (408, 429) or reply.status >= 500:
        wait = retry_after(header(reply.headers, "retry-after"), time.time())
        return Unreachable(said, wait or 0)
    return Rejected(said) if reply.status >= 400 else None
