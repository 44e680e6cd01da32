"""Passing one request on, to a shift or to the worker that has it, and its answer back.

Another worker gets the head first, and the body only once it has said `100 Continue`. It acts on
nothing before the body begins. So until then it may refuse, die or stall, and nothing was done.
"""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterable

import h11
from starlette.types import Message, Receive, Scope, Send

from errandry.api.faults import Refused

RELAYED, NOT_HERE = "errandry-relayed", 421
_OFFER_SECONDS, _QUIET_SECONDS, _CLIENT_SECONDS, _SILENCE_SECONDS = 3, 2, 60, 900
_BLOCK_BYTES = 1 << 18
_OF_ONE_HOP = {
    b"connection", b"expect", b"keep-alive", b"proxy-connection", b"te", b"trailer",
    b"transfer-encoding", b"upgrade", RELAYED.encode(),
}  # fmt: skip
_CHUNKED = (b"transfer-encoding", b"chunked")
_LOST = "Errandry stopped before it had answered. See if the request took effect."
_FAULTS = (OSError, h11.ProtocolError)

Headers = list[tuple[bytes, bytes]]


class Relay:
    """`to_shift` and `to_worker` return False if nothing was done, and may then be tried again.

    Whenever all is quiet, `is_worth_waiting` is asked whether an answer may still come.
    """

    _reader: asyncio.StreamReader
    _writer: asyncio.StreamWriter
    _http: h11.Connection

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._scope, self._receive, self._send = scope, receive, send
        self._headers = _end_to_end(scope["headers"])
        if any(name == _CHUNKED[0] for name, _ in scope["headers"]):
            self._headers = _in_chunks(self._headers)
        self._stirred = time.monotonic()
        self._answering = self._is_stream = self._is_sending = False
        self.on_stream: Callable[[], None] = lambda: None

    async def to_shift(self, path: str, is_worth_waiting: Callable[[], Awaitable[bool]]) -> bool:
        try:
            self._open(*await asyncio.open_unix_connection(path))
        except OSError:
            return False
        with contextlib.closing(self):
            if first := await self._from_client():
                self._write(self._head(self._headers))
                await self._exchange(first, is_worth_waiting)
        return True

    async def to_worker(
        self, address: str, is_worth_waiting: Callable[[], Awaitable[bool]]
    ) -> bool:
        host, _, port = address.rpartition(":")
        headers = self._headers
        if not int(dict(headers).get(b"content-length", 0)):
            headers = _in_chunks(headers)  # Else the head would be all of the request.
        offer = [*headers, (b"expect", b"100-continue"), (RELAYED.encode(), b"1")]
        with contextlib.ExitStack() as stack:
            try:
                async with asyncio.timeout(_OFFER_SECONDS):
                    self._open(*await asyncio.open_connection(host.strip("[]"), int(port)))
                    stack.callback(self.close)
                    self._write(self._head(offer))
                    answer = await self._event()
            except _FAULTS:
                return False
            if isinstance(answer, h11.InformationalResponse):
                if first := await self._from_client():
                    await self._exchange(first, is_worth_waiting)
            elif isinstance(answer, h11.Response) and answer.status_code != NOT_HERE:
                await self._race(self._pass_answer(answer), self._watch(is_worth_waiting))
            else:
                return False
        return True

    def close(self) -> None:
        self._writer.transport.abort()

    def _open(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer, self._http = reader, writer, h11.Connection(h11.CLIENT)

    def _head(self, headers: Headers) -> h11.Request:
        scope, query = self._scope, self._scope["query_string"]
        target = scope["raw_path"] + (b"?" + query if query else b"")
        nameless = [(b"host", b"errandry")] * (b"host" not in dict(headers))  # As HTTP/1.0 may be.
        return h11.Request(method=scope["method"], target=target, headers=nameless + headers)

    async def _exchange(
        self, first: Message, is_worth_waiting: Callable[[], Awaitable[bool]]
    ) -> None:
        await self._race(self._pass_body(first), self._pass_answer(), self._watch(is_worth_waiting))

    async def _race(self, *works: Awaitable[None]) -> None:
        """Whichever ends first, the exchange is over."""
        tasks = [asyncio.ensure_future(work) for work in works]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        try:
            for task in done:
                task.result()
        except (*_FAULTS, Refused) as error:
            if not self._answering:
                raise error if isinstance(error, Refused) else Refused(502, _LOST) from None
            if self._is_stream:  # Any other answer is left unfinished, so that it shows as cut.
                with contextlib.suppress(TimeoutError):
                    await self._to_client({"type": "http.response.body"})

    async def _pass_body(self, first: Message) -> None:
        """Returns when the client has hung up."""
        message: Message | None = first
        # One that has stopped reading may have said why, and that answer is still passed on.
        with contextlib.suppress(ConnectionError):
            while message:
                if message["body"]:
                    self._write(h11.Data(message["body"]))
                if not message["more_body"]:
                    self._write(h11.EndOfMessage())
                    break
                await self._writer.drain()
                message = await self._from_client()
        while (await self._receive())["type"] != "http.disconnect":
            pass

    async def _pass_answer(self, head: h11.Response | None = None) -> None:
        event = head or await self._event()
        while not isinstance(event, h11.EndOfMessage):
            if isinstance(event, h11.Response):
                headers = _end_to_end(event.headers)
                if dict(headers).get(b"content-type", b"").startswith(b"text/event-stream"):
                    self._is_stream = True
                    self.on_stream()
                self._answering, status = True, event.status_code
                await self._to_client(
                    {"type": "http.response.start", "status": status, "headers": headers}
                )
            elif isinstance(event, h11.Data):
                body = bytes(event.data)
                await self._to_client(
                    {"type": "http.response.body", "body": body, "more_body": True}
                )
            event = await self._event()
        await self._to_client({"type": "http.response.body"})

    async def _watch(self, is_worth_waiting: Callable[[], Awaitable[bool]]) -> None:
        while True:
            await asyncio.sleep(_QUIET_SECONDS)
            before, quiet = self._stirred, time.monotonic() - self._stirred
            if quiet < _QUIET_SECONDS or (quiet < _SILENCE_SECONDS and await is_worth_waiting()):
                continue
            # A worker that has let the owner go may have sent all, to a client that reads slowly.
            if self._stirred == before and not self._is_sending:
                raise TimeoutError

    async def _to_client(self, message: Message) -> None:
        self._is_sending = True
        async with asyncio.timeout(_CLIENT_SECONDS):
            await self._send(message)
        self._is_sending, self._stirred = False, time.monotonic()

    async def _from_client(self) -> Message | None:
        try:
            async with asyncio.timeout(_CLIENT_SECONDS):
                message = await self._receive()
        except TimeoutError:
            raise Refused(408, f"The request stalled for {_CLIENT_SECONDS} seconds.") from None
        self._stirred = time.monotonic()
        return message if message["type"] == "http.request" else None

    def _write(self, event: h11.Event) -> None:
        self._writer.write(self._http.send(event) or b"")

    async def _event(self) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            self._http.receive_data(await self._reader.read(_BLOCK_BYTES))
        return event


def _end_to_end(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    return [(name, value) for name, value in headers if name not in _OF_ONE_HOP]


def _in_chunks(headers: Headers) -> Headers:
    return [one for one in headers if one[0] not in (b"content-length", _CHUNKED[0])] + [_CHUNKED]
