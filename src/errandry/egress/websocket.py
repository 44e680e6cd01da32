"""A browser's WebSocket, carried so that each message that it sends is judged whole.

Nothing else that the browser says reaches the server: each side's pings are answered here, and the
reason for a close, which a page can fill with any text, is dropped.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager

from wsproto.connection import Connection, ConnectionState, ConnectionType
from wsproto.events import BytesMessage, CloseConnection, Event, Message, Ping, TextMessage
from wsproto.frame_protocol import CloseReason
from wsproto.utilities import LocalProtocolError

from errandry.core.errors import ErrandryError, InvalidInput
from errandry.core.http import HttpRequest
from errandry.egress.client import Interrupted, Switched
from errandry.egress.dial import NotSent, Refused

MAX_MESSAGE_BYTES = 4 << 20
_LEAST_BYTES = 1 << 10  # What a waiting message counts for, so that empty ones are bounded too.
_WRITE_SECONDS, _CLOSE_SECONDS = 120, 5


class _End:
    """The connection to the browser, or the one to the server."""

    def __init__(self, switched: Switched, role: ConnectionType) -> None:
        self._reader, self._writer = switched.wire.reader, switched.wire.writer
        self._frames = Connection(role, trailing_data=switched.early)

    @property
    def open(self) -> bool:
        return self._frames.state is ConnectionState.OPEN and not self.dropped

    @property
    def dismissed(self) -> bool:
        """It has been told to close, and has not answered yet."""
        return self._frames.state is ConnectionState.LOCAL_CLOSING

    @property
    def dropped(self) -> bool:
        return self._reader.at_eof() or self._writer.is_closing()

    async def events(self) -> AsyncIterator[Event]:
        """Ends after a close, or without one if the connection broke."""
        with contextlib.suppress(OSError):
            while True:
                for event in self._frames.events():
                    if isinstance(event, Ping) and self.open:
                        await self.send(event.response())
                    yield event
                    if isinstance(event, CloseConnection):
                        return
                if not (data := await self._reader.read(1 << 16)):
                    return
                self._frames.receive_data(data)

    async def send(self, event: Event) -> None:
        self._writer.write(self._frames.send(event))
        await self._writer.drain()

    def close(self, code: int, reason: str = "") -> None:
        with contextlib.suppress(LocalProtocolError):  # It has been told already.
            if not self._writer.is_closing():
                self._writer.write(self._frames.send(CloseConnection(code, reason)))

    def drop(self) -> None:
        if not self._writer.is_closing():  # Closed twice, a TLS transport cannot be aborted.
            self._writer.close()


class WebSocket:
    """`hold` is told how many bytes are waiting, and raises if that is too many."""

    def __init__(
        self,
        opening: HttpRequest,
        browser: Switched,
        server: Switched,
        admit: Callable[[HttpRequest, Callable[[], bool]], AbstractAsyncContextManager[None]],
        hold: Callable[[int], None],
    ) -> None:
        self._browser = _End(browser, ConnectionType.SERVER)
        self._server = _End(server, ConnectionType.CLIENT)
        self._opening, self._admit, self._hold, self._held = opening, admit, hold, 0
        self._cut_off = False
        # Whole messages, each with whether it is text, and last of all the code to close with.
        self._waiting: asyncio.Queue[tuple[bytes, bool] | int] = asyncio.Queue()

    async def carry(self) -> None:
        hearing = asyncio.create_task(self._hear_server())
        gathering = asyncio.create_task(self._hear_browser())
        try:
            self._server.close(await self._pass_on())
            # Hanging up on an end that still writes resets it, and it loses what it has not read.
            await asyncio.wait([hearing, gathering], timeout=_CLOSE_SECONDS)
        finally:
            hearing.cancel()
            gathering.cancel()

    def _gone(self) -> bool:
        return self._cut_off or self._browser.dropped or not self._server.open

    async def _pass_on(self) -> int:
        while not isinstance(message := await self._waiting.get(), int) and self._server.open:
            payload, text = message
            request = HttpRequest("SEND", self._opening.url, self._opening.headers, payload)
            try:
                async with self._admit(request, self._gone):
                    await self._write(TextMessage(payload.decode()) if text else Message(payload))
            except ErrandryError as error:
                refused = isinstance(error, Refused)
                code = CloseReason.POLICY_VIOLATION if refused else CloseReason.INTERNAL_ERROR
                self._browser.close(code, f"Errandry: {error}")
                break
            self._held -= max(len(payload), _LEAST_BYTES)
            with contextlib.suppress(InvalidInput):  # Whoever is over the limit is told.
                self._hold(self._held)
        return message if isinstance(message, int) else CloseReason.GOING_AWAY

    async def _write(self, message: Event) -> None:
        if not self._server.open:
            raise NotSent("The site closed the WebSocket before the message could be sent.")
        try:
            async with asyncio.timeout(_WRITE_SECONDS):
                await self._server.send(message)
        except OSError:
            raise Interrupted("The WebSocket broke while the message was being sent.") from None

    async def _hear_browser(self) -> None:
        payload, code = bytearray(), int(CloseReason.GOING_AWAY)
        try:
            async for event in self._browser.events():
                if isinstance(event, CloseConnection):
                    code = event.code
                elif isinstance(event, TextMessage | BytesMessage) and not self._browser.dismissed:
                    text = isinstance(event, TextMessage)
                    payload += event.data.encode() if isinstance(event.data, str) else event.data
                    if len(payload) > MAX_MESSAGE_BYTES:
                        raise InvalidInput(
                            f"A message may be {MAX_MESSAGE_BYTES >> 20} MB at most."
                        )
                    self._hold(self._held + len(payload))
                    if event.message_finished:
                        self._held += max(len(payload), _LEAST_BYTES)
                        self._waiting.put_nowait((bytes(payload), text))
                        payload.clear()
        except InvalidInput as error:
            self._browser.close(CloseReason.MESSAGE_TOO_BIG, f"Errandry: {error}")
            self._cut_off = True
        finally:
            self._waiting.put_nowait(code)
        if self._cut_off:
            payload.clear()
            async for _ in self._browser.events():
                pass

    async def _hear_server(self) -> None:
        async for event in self._server.events():
            if isinstance(event, CloseConnection):
                self._browser.close(event.code, event.reason or "")
                self._server.close(event.code)
            elif isinstance(event, Message) and self._browser.open:
                with contextlib.suppress(OSError):
                    await self._browser.send(event)
        self._server.drop()
        if not self._browser.dismissed:
            self._browser.drop()
        self._waiting.put_nowait(CloseReason.GOING_AWAY)
