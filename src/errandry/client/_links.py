"""One connection, in two kinds. All above it is written once, as coroutines.

A blocking link never suspends, so a coroutine that awaits only such links needs no event loop.
"""

import socket
import time
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from errandry.client._address import Address, Remote
from errandry.home import Home

if TYPE_CHECKING:
    from asyncio import StreamReader, StreamWriter

T = TypeVar("T")
BLOCK_BYTES = 1 << 18


class Link(Protocol):
    """Each method raises TimeoutError after its `seconds`, or another OSError."""

    async def connect(self, address: Address, seconds: float) -> None: ...
    async def send(self, data: bytes, seconds: float) -> None: ...
    async def receive(self, seconds: float) -> bytes: ...
    async def nap(self, seconds: float) -> None: ...
    def close(self) -> None: ...


def finish(work: Coroutine[Any, Any, T]) -> T:
    try:
        work.send(None)
    except StopIteration as stop:
        result: T = stop.value
        return result
    raise AssertionError("a blocking link never suspends")


def dial(remote: Remote, seconds: float) -> socket.socket:
    plain = socket.create_connection((remote.peer, remote.port), seconds)
    plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return remote.tls.wrap_socket(plain, server_hostname=remote.host) if remote.tls else plain


class BlockingLink:
    _socket: socket.socket | None = None

    async def connect(self, address: Address, seconds: float) -> None:
        if isinstance(address, Home):
            self._socket = socket.socket(socket.AF_UNIX)
            with address.socket() as path:
                self._within(seconds).connect(path)
            return
        self._socket = dial(address, seconds)

    async def send(self, data: bytes, seconds: float) -> None:
        self._within(seconds).sendall(data)

    async def receive(self, seconds: float) -> bytes:
        return self._within(seconds).recv(BLOCK_BYTES)

    async def nap(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251

    def close(self) -> None:
        if self._socket:
            self._socket.close()

    def _within(self, seconds: float) -> socket.socket:
        assert self._socket
        self._socket.settimeout(seconds)
        return self._socket


class LoopLink:
    _reader: "StreamReader"
    _writer: "StreamWriter | None" = None

    def __init__(self) -> None:
        import asyncio  # It takes longer to import than all of the client.

        self._asyncio = asyncio

    async def connect(self, address: Address, seconds: float) -> None:
        async with self._asyncio.timeout(seconds):
            if isinstance(address, Home):
                with address.socket() as path:
                    self._reader, self._writer = await self._asyncio.open_unix_connection(path)
            else:
                name = address.host if address.tls else None
                self._reader, self._writer = await self._asyncio.open_connection(
                    address.peer, address.port, ssl=address.tls, server_hostname=name
                )

    async def send(self, data: bytes, seconds: float) -> None:
        assert self._writer
        self._writer.write(data)
        async with self._asyncio.timeout(seconds):
            await self._writer.drain()

    async def receive(self, seconds: float) -> bytes:
        async with self._asyncio.timeout(seconds):
            return await self._reader.read(BLOCK_BYTES)

    async def nap(self, seconds: float) -> None:
        await self._asyncio.sleep(seconds)

    def close(self) -> None:
        if self._writer:
            self._writer.transport.abort()
