"""The program of a browser cell. It speaks the socket protocol from one event loop."""

import asyncio
import contextlib
import os
import socket
import sys
import typing
from collections.abc import Awaitable, Callable

import msgspec
from playwright.async_api import Error

from errandry.browser.broker import Broker
from errandry.cell import wire
from errandry.cell.browser import CALL_SECONDS, Setup
from errandry.core.errors import InvalidInput, ToolError

_CALLS = (
    "load", "hide", "examine", "act", "settle", "picture", "checkout", "fill_card", "clear_card",
    "peek", "render", "give",
)  # fmt: skip


class Server:
    """Each call is a task, which ends when the host abandons it."""

    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self._writer, self._lost = writer, asyncio.Event()
        self._broker: Broker | None = None
        self._calls: dict[int, tuple[asyncio.Task[None], asyncio.Event]] = {}

    def take(self, number: int, method: str, payload: bytes) -> None:
        if method not in ("abandon", "next"):
            task = asyncio.create_task(self._answer(number, method, payload))
            self._calls[number] = task, asyncio.Event()
            task.add_done_callback(lambda _: self._calls.pop(number))
        elif call := self._calls.get(number):
            call[0].cancel() if method == "abandon" else call[1].set()

    async def _answer(self, number: int, method: str, payload: bytes) -> None:
        try:
            outcome = "return", msgspec.msgpack.encode(await self._do(number, method, payload))
        except (ToolError, InvalidInput) as error:
            text = self._broker.scrub(str(error)) if self._broker else str(error)
            outcome = "error", text.encode(errors="replace")
        except (Error, TimeoutError):  # Playwright's own words quote the DOM and what was typed.
            outcome = "error", b"The page changed, closed or did not answer. Read it again."
        except (msgspec.MsgspecError, UnicodeError):
            outcome = "error", b"That part of the page cannot be read. Try another way."
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)
            outcome = "crash", f"The browser failed with {type(error).__name__}.".encode()
        if outcome[0] == "error" and self._broker and not await self._broker.is_alive():
            outcome = "crash", b"The browser has crashed."
        self._writer.write(wire.frame(number, *outcome))

    async def _do(self, number: int, method: str, payload: bytes) -> object:
        if method == "stay":
            return await self._lost.wait()
        if method == "launch":
            [setup] = msgspec.msgpack.decode(payload, type=tuple[Setup])
            self._broker = await Broker.launch(setup, self._lost.set)
            return self._broker.version
        assert self._broker is not None
        if method == "frames":
            await self._stream(number, self._broker)
            return None
        assert method in _CALLS
        work: Callable[..., Awaitable[object]] = getattr(self._broker, method)
        kinds = [kind for name, kind in typing.get_type_hints(work).items() if name != "return"]
        given = zip(msgspec.msgpack.decode(payload, type=list[msgspec.Raw]), kinds, strict=True)
        args = [msgspec.msgpack.decode(raw, type=kind) for raw, kind in given]
        async with asyncio.timeout(None if method == "settle" else CALL_SECONDS):
            return await work(*args)

    async def _stream(self, number: int, broker: Broker) -> None:
        taken = self._calls[number][1]
        async with contextlib.aclosing(broker.frames()) as frames:
            async for frame in frames:
                self._writer.write(wire.frame(number, "frame", msgspec.msgpack.encode(frame)))
                await taken.wait()
                taken.clear()


async def serve() -> None:
    os.set_inheritable(wire.CHANNEL_FD, False)
    reader, writer = await asyncio.open_unix_connection(sock=socket.socket(fileno=wire.CHANNEL_FD))
    server = Server(writer)
    with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
        while True:
            number, method, size = wire.read_head(await reader.readexactly(wire.HEAD.size))
            server.take(number, method, await reader.readexactly(size))
    os._exit(0)


if __name__ == "__main__":
    os.environ["NODE_OPTIONS"] = "--max-semi-space-size=4"  # The driver only passes messages on.
    asyncio.run(serve())
