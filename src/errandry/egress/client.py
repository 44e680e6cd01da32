"""A small HTTP/1.1 client that can tell "never sent" from "may have arrived"."""

import asyncio
import contextlib
import email.utils
import math
from collections.abc import AsyncIterator
from dataclasses import dataclass

import h11

from errandry.core.errors import ErrandryError
from errandry.core.http import Headers, HttpRequest, header
from errandry.egress.dial import Dialer, NotSent, Wire
from errandry.egress.guard import Guard

HOP_HEADERS = frozenset(
    {"connection", "keep-alive", "proxy-authorization", "proxy-connection", "te", "trailer"}
    | {"transfer-encoding", "upgrade", "expect", "http2-settings"}
)
_IDLE_SECONDS, _IDLE_PER_SITE = 20, 4


class Interrupted(ErrandryError):
    """The request may have arrived, but its reply did not, or not whole."""


class TooLarge(ErrandryError):
    """The reply is past the size that its reader takes."""


@dataclass
class Switched:
    """A connection that has become a WebSocket. `early` came along with the end of the head."""

    wire: Wire
    early: bytes


@dataclass
class Incoming:
    status: int
    headers: Headers
    body: AsyncIterator[bytes]
    switched: Switched | None = None

    @property
    def rejected(self) -> bool:
        return 400 <= self.status < 500 or self.status in (501, 503)

    @property
    def in_doubt(self) -> bool:
        """A crash or a gateway's timeout can come after the server has acted."""
        return self.status >= 500 and not self.rejected

    async def whole(self, most: int) -> bytes:
        """Raises TooLarge as soon as the body is over that many bytes."""
        body = bytearray()
        async for chunk in self.body:
            body += chunk
            if len(body) > most:
                raise TooLarge(f"The reply is over {most / (1 << 20):g} MB.")
        return bytes(body)


def retry_after(value: str, now: float) -> float | None:
    """A Retry-After header, which is seconds or a date, as seconds."""
    try:
        seconds = float(value)
    except ValueError:
        date = email.utils.parsedate_tz(value)
        try:
            seconds = email.utils.mktime_tz(date) - now if date else math.nan
        except (ValueError, OverflowError):
            return None
    return max(seconds, 0) if math.isfinite(seconds) else None


def opens_socket(request: HttpRequest) -> bool:
    return header(request.headers, "upgrade") == "websocket"


def decoded(message: h11.Request | h11.Response | h11.InformationalResponse) -> Headers:
    pairs = tuple((name.decode(), value.decode("latin-1")) for name, value in message.headers)
    # Beside chunks a length does not count (RFC 9112, 6.3), so it must not outlive them.
    void = "content-length" if header(pairs, "transfer-encoding") else ""
    return tuple(pair for pair in pairs if pair[0] not in HOP_HEADERS and pair[0] != void)


def encoded(headers: Headers) -> list[tuple[bytes, bytes]]:
    return [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]


class _Connection:
    def __init__(self, wire: Wire) -> None:
        self.wire, self.http = wire, h11.Connection(h11.CLIENT, 1 << 17)
        self.patience = 0.0

    async def send(self, request: HttpRequest) -> Incoming:
        url, relay = request.url, self.wire.relay
        headers = (("host", url.authority), *request.headers, *(relay or ()))
        if request.body or request.method not in ("GET", "HEAD"):
            headers += (("content-length", str(len(request.body))),)
        if opens_socket(request):
            headers += (("connection", "Upgrade"),)
        try:
            target = url.target if relay is None else str(url)
            head = h11.Request(method=request.method, target=target, headers=encoded(headers))
        except (h11.LocalProtocolError, UnicodeError):
            # h11's own message quotes the header, which may hold a secret.
            raise NotSent("The request has a method or header that HTTP does not allow.") from None
        parts = (head, h11.Data(request.body), h11.EndOfMessage())
        self.wire.writer.write(b"".join(self.http.send(part) or b"" for part in parts))
        deadline = asyncio.get_running_loop().time() + self.patience  # for the whole head
        while not isinstance(event := await self._next(deadline), h11.Response):
            if isinstance(event, h11.InformationalResponse) and event.status_code == 101:
                switched = Switched(self.wire, self.http.trailing_data[0])
                return Incoming(101, decoded(event), self._body(), switched)
        return Incoming(event.status_code, decoded(event), self._body())

    async def _body(self) -> AsyncIterator[bytes]:
        while isinstance(event := await self._next(), h11.Data):
            yield bytes(event.data)

    async def _next(self, deadline: float | None = None) -> object:
        try:
            while (event := self.http.next_event()) is h11.NEED_DATA:
                async with (
                    asyncio.timeout_at(deadline) if deadline else asyncio.timeout(self.patience)
                ):
                    self.http.receive_data(await self.wire.reader.read(1 << 16))
        except TimeoutError:
            raise Interrupted(
                f"The server kept Errandry waiting for {self.patience:g} seconds."
            ) from None
        except (OSError, h11.ProtocolError):
            event = h11.PAUSED
        if event is h11.PAUSED or isinstance(event, h11.ConnectionClosed):
            raise Interrupted("The connection broke before the whole reply had come.")
        return event


class Client:
    def __init__(self, dialer: Dialer) -> None:
        self.dialer = dialer
        self._idle: dict[object, list[_Connection]] = {}

    @contextlib.asynccontextmanager
    async def exchange(
        self,
        request: HttpRequest,
        guard: Guard,
        *,
        repeatable: bool,
        patience: float = 120,
        loopback_only: bool = False,
    ) -> AsyncIterator[Incoming]:
        """Send one request. Only a `repeatable` one risks a kept connection, which may be dead."""
        pool = (request.url.origin, guard, loopback_only)
        tunnel = opens_socket(request)
        reply, reuse = None, repeatable and not tunnel
        while reply is None:
            kept = self._idle[pool].pop() if reuse and self._idle.get(pool) else None
            connection = kept or _Connection(
                await self.dialer.dial(request.url, guard, loopback_only, tunnel=tunnel)
            )
            connection.patience = patience
            try:
                reply = await connection.send(request)
            except BaseException as error:
                connection.wire.writer.transport.abort()
                if not (kept and isinstance(error, Interrupted)):
                    raise
        try:
            yield reply
        finally:
            self._put_away(pool, connection)

    def close(self) -> None:
        while self._idle:
            for connection in self._idle.popitem()[1]:
                connection.wire.writer.transport.abort()

    def _put_away(self, pool: object, connection: _Connection) -> None:
        finished = connection.http.our_state is connection.http.their_state is h11.DONE
        if not finished or len(self._idle.get(pool, ())) >= _IDLE_PER_SITE:
            connection.wire.writer.transport.abort()
            return
        if not self._idle:
            asyncio.get_running_loop().call_later(_IDLE_SECONDS, self.close)
        connection.http.start_next_cycle()
        self._idle.setdefault(pool, []).append(connection)
