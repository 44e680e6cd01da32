"""One connection from a cell to the proxy: requests are read whole, and replies are streamed."""

import asyncio
import contextlib
import hashlib
import re
import socket
import ssl
from collections.abc import Awaitable, Callable
from typing import cast

import h11

from errandry.cell.kernel import until_ready
from errandry.core.errors import ErrandryError, InvalidInput
from errandry.core.http import Headers, HttpRequest, Url, header
from errandry.egress.client import Incoming, Switched, decoded, encoded
from errandry.egress.dial import Refused, Wire

MAX_BODY_BYTES = 32 << 20
_HELD_BYTES = 4 * MAX_BODY_BYTES
_HEAD_BYTES = 1 << 18  # A site's cookies alone can pass h11's 16 KB.
_TLS_HANDSHAKE = b"\x16"
_UPGRADE = ("upgrade", "websocket")
_EXTENSIONS = "sec-websocket-extensions"


class _Reader(asyncio.StreamReader):
    """Tells of the stream's end even while nobody reads."""

    on_end: Callable[[], None] | None = None

    def feed_eof(self) -> None:
        super().feed_eof()
        self._tell()

    def set_exception(self, exc: Exception) -> None:
        super().set_exception(exc)
        self._tell()

    def _tell(self) -> None:
        tell, self.on_end = self.on_end, None
        if tell:
            tell()


class Caller:
    """`held` is shared by a cell's connections: how many bytes each has in memory."""

    _writer: asyncio.StreamWriter

    def __init__(self, sock: socket.socket, held: dict[object, int], browser: bool) -> None:
        self._sock, self._held, self._browser = sock, held, browser
        self._reader, self._http = _Reader(), h11.Connection(h11.SERVER, _HEAD_BYTES)
        self._tunnel: Url | None = None

    async def open(self) -> None:
        def connected(_: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            self._writer = writer

        # Only streams that come through this callback take the server's side of TLS.
        protocol = asyncio.StreamReaderProtocol(self._reader, connected)
        await asyncio.get_running_loop().connect_accepted_socket(lambda: protocol, self._sock)

    def close(self) -> None:
        self._held.pop(self, None)
        self._writer.close()

    def gone(self) -> bool:
        return self._reader.at_eof() or self._writer.is_closing()

    def hold(self, size: int) -> None:
        self._held[self] = size
        if size > MAX_BODY_BYTES or sum(self._held.values()) > _HELD_BYTES:
            limits = f"{MAX_BODY_BYTES >> 20} MB, and all at once {_HELD_BYTES >> 20} MB"
            raise InvalidInput(f"A request may carry at most {limits}.")

    async def next_request(self) -> HttpRequest | None:
        if self._http.our_state in (h11.MUST_CLOSE, h11.SWITCHED_PROTOCOL):
            return None
        if self._http.our_state is h11.DONE:
            self._http.start_next_cycle()
        self._held.pop(self, None)
        head = await self._next()
        if not isinstance(head, h11.Request):
            return None
        if self._http.they_are_waiting_for_100_continue:
            self._send(h11.InformationalResponse(status_code=100, headers=[]))
        body = bytearray()
        while isinstance(event := await self._next(), h11.Data):
            body += event.data
            self.hold(len(body))

        method, target = head.method.decode(), head.target.decode("latin-1")
        if self._tunnel and (method == "CONNECT" or not target.startswith("/")):
            raise InvalidInput("Inside a tunnel, a request names only a path.")
        if method == "CONNECT":
            return HttpRequest(method, Url.parse(f"https://{target}"))
        url = Url.parse(self._tunnel.origin + target if self._tunnel else target)
        # The Host header is written anew from the URL, so it cannot name another site.
        headers = tuple(pair for pair in decoded(head) if pair[0] not in ("host", "content-length"))
        if self._browser and method == "GET" and (b"upgrade", b"websocket") in head.headers:
            headers = (*_without(headers, _EXTENSIONS), _UPGRADE)
        return HttpRequest(method, url, *_steady_boundary(headers, bytes(body)))

    async def enter_tunnel(
        self, url: Url, certified: Callable[[str], Awaitable[ssl.SSLContext]]
    ) -> None:
        context = await certified(url.host)
        transport = cast(asyncio.Transport, self._writer.transport)
        transport.pause_reading()
        self._send(h11.Response(status_code=200, headers=[]))
        # A browser asks for a tunnel for ws:// too, and then speaks in the clear.
        if self._browser and await self._first_byte() != _TLS_HANDSHAKE:
            url = Url("http", url.host, url.port, url.target)
            transport.resume_reading()
        else:
            await self._writer.start_tls(context)
        self._http, self._tunnel = h11.Connection(h11.SERVER, _HEAD_BYTES), url

    async def relay(self, reply: Incoming) -> None:
        self._send(h11.Response(status_code=reply.status, headers=encoded(reply.headers)))
        if self._browser:
            await self._pour_while_wanted(reply)
        else:  # A command may shut its half of the connection, and still be listening.
            await self._pour(reply)
        self._send(h11.EndOfMessage())

    def switch(self, reply: Incoming) -> Switched:
        """Tell the browser that its WebSocket is open."""
        headers = (*_without(reply.headers, _EXTENSIONS), _UPGRADE, ("connection", "Upgrade"))
        self._send(h11.InformationalResponse(status_code=101, headers=encoded(headers)))
        return Switched(Wire(self._reader, self._writer), self._http.trailing_data[0])

    def refuse(self, error: ErrandryError) -> None:
        status = 403 if isinstance(error, Refused) else 400 if type(error) is InvalidInput else 502
        text = f"Errandry: {error}\n".encode()
        headers = [("content-type", "text/plain; charset=utf-8"), ("connection", "close")]
        with contextlib.suppress(h11.ProtocolError):  # A reply was already under way.
            headers.append(("content-length", str(len(text))))
            self._send(h11.Response(status_code=status, headers=headers))
            self._send(h11.Data(text))

    async def _pour(self, reply: Incoming) -> None:
        async for chunk in reply.body:
            self._send(h11.Data(chunk))
            await self._writer.drain()

    async def _pour_while_wanted(self, reply: Incoming) -> None:
        """A silent stream would not notice by a failed write that the browser has hung up."""
        try:
            async with asyncio.timeout(0 if self.gone() else None) as wanted:
                if not self.gone():
                    self._reader.on_end = lambda: wanted.reschedule(0)
                await self._pour(reply)
        except TimeoutError:
            raise ConnectionResetError("The browser hung up.") from None
        finally:
            self._reader.on_end = None

    async def _first_byte(self) -> bytes:
        """Without taking it from the socket, where TLS will look for it."""
        with self._sock.dup() as twin:  # The loop lets nobody else watch a transport's socket.
            await until_ready(twin)
            return twin.recv(1, socket.MSG_PEEK)

    def _send(self, event: h11.Event) -> None:
        self._writer.write(self._http.send(event) or b"")

    async def _next(self) -> object:
        try:
            while (event := self._http.next_event()) is h11.NEED_DATA:
                self._http.receive_data(await self._reader.read(1 << 16))
        except h11.RemoteProtocolError as error:
            raise InvalidInput(f"The request is not valid HTTP: {str(error)[:200]}.") from None
        return event


def _without(headers: Headers, name: str) -> Headers:
    return tuple(pair for pair in headers if pair[0] != name)


def _steady_boundary(headers: Headers, body: bytes) -> tuple[Headers, bytes]:
    """Replace a form's random boundary, so that the same upload twice is the same request."""
    kind = header(headers, "content-type")
    found = re.fullmatch(r'multipart/form-data; ?boundary="?([\w\'()+,./:=?-]{16,70})"?', kind)
    if not found:
        return headers, body
    parts = body.split(found[1].encode())
    steady = hashlib.sha256(b"\0".join(parts)).hexdigest()[:40]
    kind = f"multipart/form-data; boundary={steady}"
    headers = tuple((key, kind if key == "content-type" else value) for key, value in headers)
    return headers, steady.encode().join(parts)
