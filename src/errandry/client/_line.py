"""HTTP with the host: one connection for each request, and repeats of those that can bear it."""

import contextlib
import math
import time
from collections.abc import AsyncGenerator, Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any
from urllib.parse import quote

import h11
import msgspec

from errandry.api.shapes import Problem
from errandry.client._address import Address
from errandry.client._errors import TimedOut, Unauthorized, Unreachable
from errandry.client._links import BLOCK_BYTES, Link
from errandry.core.errors import Conflict, ErrandryError, InvalidInput, NotFound
from errandry.home import Home

Content = bytes | IO[bytes]

_SILENT_SECONDS = 45  # A stream has a heartbeat every 15.
_PROXY_HAS_NO_HOST, _FRONT_LOST_THE_HOST = (502, 503, 504), 502
_ERRORS = {400: InvalidInput, 401: Unauthorized, 403: Unauthorized, 404: NotFound, 409: Conflict}


class Dropped(Unreachable):
    """The connection ended after the request may have arrived."""


@dataclass
class Patience:
    """How long to go on trying. Hearing from the host starts the `seconds` anew."""

    seconds: float
    deadline: float = math.inf
    reached: bool = False
    _lost_at: float | None = None

    def left(self, most: float) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return min(left, most)

    def heard(self) -> None:
        self.reached, self._lost_at = True, None

    def pause_after(self, error: Unreachable) -> float:
        """Raises the error if no host was ever there, or if it has been gone too long."""
        now = time.monotonic()
        self.reached |= isinstance(error, Dropped)
        self._lost_at = now if self._lost_at is None else self._lost_at
        if not self.reached or now - self._lost_at >= self.seconds:
            raise Unreachable(str(error)) from error.__cause__
        return min(0.02 + (now - self._lost_at) / 4, 1, max(self.deadline - now, 0))


@dataclass(frozen=True)
class Line:
    address: Address
    link: Callable[[], Link]
    timeout: float

    async def call(
        self,
        method: str,
        target: str,
        content: Content = b"",
        repeatable: bool = False,
        patience: Patience | None = None,
    ) -> bytes:
        patience = patience or Patience(self.timeout)
        while True:
            try:
                pieces = self._exchange(method, target, content, patience, self.timeout)
                return b"".join([piece async for piece in pieces])
            except Unreachable as error:
                if isinstance(error, Dropped) and not repeatable:
                    raise Unreachable(f"{error} See if it took effect.") from error.__cause__
                await self.link().nap(patience.pause_after(error))

    async def stream(
        self, target: str, patience: Patience
    ) -> AsyncGenerator[tuple[str, bytes], None]:
        """Whole server-sent events as (name, data). It ends when it is time to connect again."""
        name, rest = "", bytearray()
        pieces = self._exchange("GET", target, b"", patience, _SILENT_SECONDS)
        try:
            async for piece in pieces:
                patience.heard()
                rest += piece
                if b"\n" not in piece:
                    continue
                *rows, rest = rest.split(b"\n")
                for row in rows:
                    if row.startswith(b"event: "):
                        name = row[7:].strip().decode(errors="replace")
                    elif row.startswith(b"data: "):
                        yield name, bytes(row[6:])
            raise Dropped(f"{self._who} has ended the stream.")
        except TimedOut:
            return  # The next request tells a dead connection from a deadline that has passed.
        except Unreachable as error:
            await self.link().nap(patience.pause_after(error))
        finally:
            await pieces.aclose()

    @property
    def _who(self) -> str:
        address = self.address
        return f"The host {f'of {address.path}' if isinstance(address, Home) else address.url}"

    async def _exchange(
        self, method: str, target: str, content: Content, patience: Patience, silence: float
    ) -> AsyncGenerator[bytes, None]:
        """The body of a good answer, piece by piece."""
        http, status, refusal = h11.Connection(h11.CLIENT), 0, b""
        with contextlib.closing(self.link()) as link, self._explaining():
            await self._connect(link, patience)
            for part in self._request(method, target, content):
                await link.send(http.send(part) or b"", patience.left(self.timeout))
            while not isinstance(event := http.next_event(), h11.EndOfMessage):
                if event is h11.NEED_DATA:
                    http.receive_data(await link.receive(patience.left(silence)))
                elif isinstance(event, h11.Response):
                    status = event.status_code
                elif isinstance(event, h11.Data) and status // 100 == 2:
                    yield bytes(event.data)
                elif isinstance(event, h11.Data):
                    refusal = (refusal + event.data)[:BLOCK_BYTES]
        if status // 100 != 2:
            raise self._refused(status, refusal)

    async def _connect(self, link: Link, patience: Patience) -> None:
        try:
            await link.connect(self.address, patience.left(self.timeout))
        except TimeoutError:
            raise
        except OSError as error:
            local = isinstance(self.address, Home)
            why = "is not running. Start it with `errandry up`" if local else f"is away: {error}"
            raise Unreachable(f"{self._who} {why}.") from error

    def _request(self, method: str, target: str, content: Content) -> Iterator[h11.Event]:
        address = self.address
        host, prefix = (
            ("errandry", "") if isinstance(address, Home) else (address.authority, address.prefix)
        )
        headers = [("host", host), ("authorization", f"Bearer {address.token()}")]
        path = quote(prefix + target, safe="%/:?=&+,;@!$'()*", errors="replace")
        if isinstance(content, bytes):
            headers.append(("content-length", str(len(content))))
            yield h11.Request(method=method, target=path, headers=headers)
            for at in range(0, len(content), BLOCK_BYTES):
                yield h11.Data(content[at : at + BLOCK_BYTES])
        else:
            headers.append(("transfer-encoding", "chunked"))
            yield h11.Request(method=method, target=path, headers=headers)
            yield from map(h11.Data, _blocks(content))
            yield h11.EndOfMessage()

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            raise TimedOut(f"{self._who} did not answer in time. It may still act.") from None
        except h11.LocalProtocolError as error:
            raise InvalidInput(f"That is not an HTTP request: {error}.") from None
        except (OSError, h11.RemoteProtocolError) as error:
            raise Dropped(f"{self._who} hung up before it had answered.") from error

    def _refused(self, status: int, body: bytes) -> ErrandryError:
        with contextlib.suppress(ValueError):
            words = msgspec.json.decode(body, type=Problem).error
            if status == _FRONT_LOST_THE_HOST:
                return Dropped(f"{self._who} stopped before it had answered.")
            return _ERRORS.get(status, ErrandryError)(words)
        kind = Dropped if status in _PROXY_HAS_NO_HOST else _ERRORS.get(status, ErrandryError)
        return kind(f"{self._who} answered with status {status}. Check the address and the method.")


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    try:
        file.seek(0)
        yield from iter(lambda: file.read(BLOCK_BYTES), b"")
    except OSError as error:
        raise InvalidInput(f"Cannot read {file.name}: {error}.") from None


def encoded(body: object) -> bytes:
    try:
        return msgspec.json.encode(body)
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"This cannot be sent as JSON: {error}.") from None


def decoded(data: bytes, kind: Any) -> Any:
    try:
        return data if kind is bytes else msgspec.json.decode(data, type=kind)
    except ValueError as error:
        advice = "Check the address, and that the client is as new as the host."
        raise ErrandryError(f"The answer is not what was expected: {error}. {advice}") from None
