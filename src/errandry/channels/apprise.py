"""Any web service that Apprise knows, as a one-way channel. The library runs only in a cell."""

import asyncio
import re

import msgspec
from msgspec import Struct

from errandry.cell.peer import CellLost, Peer, Role
from errandry.cell.plan import Plan
from errandry.channels.apprise_door import Door
from errandry.channels.apprise_order import Order, Outcome, Room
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
from errandry.core.channel import Address
from errandry.core.errors import InvalidInput, ToolError
from errandry.core.http import MAX_URL_CHARS
from errandry.egress.proxy import Proxy

KIND = Kind("Apprise URL")
SEND_SECONDS = 90

_ROLE = Role("Apprise", "errandry.channels.apprise_cell")


class _Target(Struct, frozen=True):
    """The secret that is kept. With the room in it, a text can be split without a cell."""

    url: str
    room: Room


async def connect(wanted: Address, secret: str, means: Means) -> tuple[Address, str]:
    """The secret is the URL. Any part of it may be a token, so the address names only a service."""
    if wanted != Address(wanted.kind):
        advice = "Run `errandry channel add apprise` with nothing after it, and give it when asked."
        raise InvalidInput(f"An Apprise URL is a secret, and all that is needed. {advice}")
    url = secret.strip()
    if len(url) > MAX_URL_CHARS:
        raise InvalidInput(f"An Apprise URL may have at most {MAX_URL_CHARS:,} characters.")
    if not re.fullmatch(r"\w+://\S*", url) or re.match(r"[^?]*,\w+://", url):
        raise InvalidInput("Give one Apprise URL, such as gotifys://HOST/TOKEN, with no spaces.")
    outcome = await _notify(url, HELLO, means)
    kept = msgspec.json.encode(_Target(url, outcome.room)).decode()
    return Address(wanted.kind, place=outcome.service), kept


def open_line(address: Address, secret: str, means: Means) -> "Service":
    return Service(msgspec.json.decode(secret, type=_Target), means)


class Service:
    def __init__(self, target: _Target, means: Means) -> None:
        self._url, self._room, self._means = target.url, target.room, means

    @property
    def longest(self) -> int:
        return self._room.longest

    def measure(self, text: str) -> int:
        return self._room.measure(text)

    async def send(self, message: Outgoing) -> str:
        """No room is kept for where to answer, since that would take half of every SMS."""
        texts = [message.text + (WHERE_TO_ANSWER if message.seal else "")]
        if message.seal and self.measure(texts[0]) > self.longest:
            texts = [message.text, WHERE_TO_ANSWER.strip()]
        try:
            for text in texts:
                await _notify(self._url, text, self._means)
        except InvalidInput as error:  # A newer Apprise has dropped the service.
            raise Unauthorised(str(error)) from None
        return ""


async def _notify(url: str, text: str, means: Means) -> Outcome:
    order = Order(url, text, (await means.vault.certify()).decode())
    peer, door = Peer(means.sandbox, _ROLE, Plan(proxy=True)), Door(url, means.outbound)
    try:
        async with asyncio.timeout(SEND_SECONDS):
            await peer.start()
            assert peer.listener is not None
            async with Proxy(means.vault).serving(peer.listener, door.admit):
                reply = await peer.call("notify", msgspec.json.encode(order))
        outcome = msgspec.json.decode(reply, type=Outcome)
    except ToolError as error:
        raise InvalidInput(str(error)) from None
    except TimeoutError:
        raise door.trouble or Unreachable(f"Apprise took over {SEND_SECONDS} seconds.") from None
    except (CellLost, msgspec.DecodeError):
        # What a crash says may quote the URL.
        raise door.trouble or Unreachable("Apprise crashed.") from None
    finally:
        if cell := peer.close():
            await cell.wait()
    if not (outcome.sent and door.requests):
        what = "did not take the message" if door.requests else "was sent nothing by Apprise"
        advice = "Check the URL's tokens and recipients."
        raise door.trouble or Rejected(f"{outcome.service} {what}. {advice}")
    return outcome
