"""The host's end of the `connector` command: requests, each on a socket of its own, with files.

A socket that comes from a cell shares its flags with that cell, which could turn blocking back on.
So every read and write here says for itself that it must not wait.
"""

import asyncio
import contextlib
import os
import socket
import stat
from collections.abc import Awaitable, Callable

from errandry.cell.connector import MAX_FILES
from errandry.cell.kernel import until_ready

MAX_DESCRIPTORS = 16
MAX_REQUEST_BYTES = 8 << 20

# It must be done with the files when it returns, though the reply may come later.
Answer = Callable[[bytes, list[int]], bytes | Awaitable[bytes]]


class Door:
    """On the way out, the requests that are under way are cancelled."""

    def __init__(self, channel: socket.socket, answer: Answer) -> None:
        self._channel, self._answer = channel, answer
        self._loop, self._open = asyncio.get_running_loop(), True
        self._sessions: dict[asyncio.Task[None], list[int]] = {}

    async def __aenter__(self) -> None:
        self._channel.setblocking(False)
        self._listen()

    async def __aexit__(self, *_: object) -> None:
        self._open = False
        self._listen()
        for session in self._sessions:
            session.cancel()
        if self._sessions:
            await asyncio.wait(self._sessions)

    def _listen(self) -> None:
        """While too many descriptors are held, further requests wait their turn in the socket."""
        if self._open and sum(map(len, self._sessions.values())) < MAX_DESCRIPTORS:
            self._loop.add_reader(self._channel, self._accept)
        elif self._channel.fileno() >= 0:
            self._loop.remove_reader(self._channel)

    def _accept(self) -> None:
        fds: list[int] = []
        with contextlib.suppress(OSError):
            fds = socket.recv_fds(self._channel, 1, 1 + MAX_FILES)[1]
        if fds:
            self._sessions[session := self._loop.create_task(self._serve(fds))] = fds
            session.add_done_callback(lambda _: self._release(self._sessions.pop(session), 0))
        else:  # The command has ended, or something else is writing to the descriptor.
            self._open = False
            with contextlib.suppress(OSError):
                self._channel.shutdown(socket.SHUT_RDWR)
        self._listen()

    def _release(self, fds: list[int], keep: int) -> None:
        while len(fds) > keep:
            os.close(fds.pop())
        self._listen()

    async def _serve(self, fds: list[int]) -> None:
        if not stat.S_ISSOCK(os.fstat(fds[0]).st_mode):
            return
        with contextlib.suppress(OSError), socket.socket(fileno=os.dup(fds[0])) as sock:
            request = bytearray()
            while more := await _receive(sock):
                request += more
                if len(request) > MAX_REQUEST_BYTES:
                    return
            reply = self._answer(bytes(request), fds[1:])
            self._release(fds, 1)
            await _send(sock, reply if isinstance(reply, bytes) else await reply)


async def _receive(sock: socket.socket) -> bytes:
    while True:
        await until_ready(sock)
        with contextlib.suppress(BlockingIOError):
            return sock.recv(1 << 18, socket.MSG_DONTWAIT)


async def _send(sock: socket.socket, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        await until_ready(sock, writing=True)
        with contextlib.suppress(BlockingIOError):
            rest = rest[sock.send(rest, socket.MSG_DONTWAIT) :]
