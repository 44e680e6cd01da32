"""One cell as the host sees it: its order, its output and its end."""

import asyncio
import contextlib
import logging
import marshal
import os
import re
import resource
import select
import socket
import struct
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from errandry.cell import kernel, wire
from errandry.cell.groups import Group
from errandry.cell.trouble import explain, failure

MAX_PROCESSES = 512
MAX_FILE_BYTES = 16 << 30
KEPT_OUTPUT_BYTES = 1 << 20
MAX_OUTPUT_BYTES = 256 << 20
_START_SECONDS, _KILLED = 30, 128 + 9

log = logging.getLogger(__name__)


def has_hung_up(sock: socket.socket) -> bool:
    poll = select.poll()
    poll.register(sock, select.POLLHUP)
    return bool(poll.poll(0))


class Output:
    """What a cell printed: all of it, or its start and its end."""

    def __init__(self) -> None:
        self._start, self._end, self.size = b"", bytearray(), 0

    def add(self, data: bytes) -> None:
        half = KEPT_OUTPUT_BYTES // 2
        room = half - len(self._start)
        self._start += data[:room]
        self._end += data[room:]
        del self._end[:-half]
        self.size += len(data)

    def text(self) -> str:
        dropped = self.size - len(self._start) - len(self._end)
        gap = f"\n[{dropped:,} bytes of output were not kept]\n".encode() if dropped else b""
        return (self._start + gap + self._end).decode(errors="replace")


class Cell:
    """One sandbox. It is built at once, and runs nothing until it is given its order."""

    def __init__(
        self, control: socket.socket, output: int, status: int, uid: int, group: Group | None
    ) -> None:
        self.output = Output()
        self.out_of_memory = False
        self.landlock = 0
        self.hosted, self.most_file_bytes = False, MAX_FILE_BYTES
        self.channel: socket.socket | None = None
        self.listener: socket.socket | None = None
        self._loop = asyncio.get_running_loop()
        self._control, self._uid, self._group = control, uid, group
        self._is_command = False
        self._init: int | None = None
        self._status = bytearray()
        self._ended = asyncio.gather(
            self._drain(output, self._print), self._drain(status, self._status.extend)
        )
        self._ended.add_done_callback(self._account_for_its_end)

    def is_waiting(self) -> bool:
        """Whether a cell that has had no order is still alive."""
        return not has_hung_up(self._control)

    def is_over(self) -> bool:
        return self._ended.done() or self._control.fileno() < 0

    async def run(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        memory_mb: int | None,
        channel: int = 0,
        processes: int = MAX_PROCESSES,
    ) -> None:
        """With `channel`, the program gets its end of `self.channel` as that descriptor."""
        limits = [
            (resource.RLIMIT_NPROC, processes),
            (resource.RLIMIT_FSIZE, self.most_file_bytes),
            (resource.RLIMIT_CORE, 0),
            *([(resource.RLIMIT_DATA, memory_mb << 20)] if memory_mb else []),
        ]
        try:
            async with asyncio.timeout(_START_SECONDS):
                await self._greet()
            if self._group:
                self._group.limit(memory_mb, processes)
            self._is_command = channel != wire.CHANNEL_FD
            self._control.send(marshal.dumps((list(argv), dict(env), limits, channel)))
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                raise failure(explain(self.output.text() or repr(error)), self.hosted) from None
            raise

    async def wait(self) -> int | None:
        """The exit code, once nothing in the cell is left alive. None if it was lost."""
        await asyncio.wait([self._ended])
        return self._code()

    def close(self) -> None:
        """Kill the cell's first process, and with it all the others."""
        if self._init is not None:
            with contextlib.suppress(ProcessLookupError):
                kernel.kill(self._init)
            os.close(self._init)
            self._init = None
        for sock in (self._control, self.channel, self.listener):
            if sock:
                sock.close()

    def _code(self) -> int | None:
        found = re.search(rb'"exit-code": (\d+)', self._status)
        return int(found[1]) if found else None

    def _account_for_its_end(self, _: object) -> None:
        by_us = self._init is None or self.output.size > MAX_OUTPUT_BYTES
        if self._group and self._group.ran_out_of_memory():
            self.out_of_memory, limit = True, self._group.memory_mb
            why = f"Its limit is {limit:,} MB in all." if limit else "The machine had no more."
            self.output.add(f"\n[Killed: it ran out of memory. {why}]".encode())
            log.warning("A cell was killed when it ran out of memory. %s", why)
        elif self._is_command and not by_us and self._code() in (None, _KILLED):
            log.warning("A command was killed, and not by Errandry.")
        if self._group:
            self._group.remove()

    async def _greet(self) -> None:
        await kernel.until_ready(self._control)
        message, fds, _, _ = socket.recv_fds(self._control, 1, 3, socket.MSG_CMSG_CLOEXEC)
        if not fds:
            await self.wait()
            raise ConnectionError("the cell ended before it was ready")
        self.landlock, self._init, self.channel = message[0], fds[0], socket.socket(fileno=fds[1])
        self.listener = socket.socket(fileno=fds[2]) if fds[2:] else None

        credentials = self.channel.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        pid, uid, _ = struct.unpack("3i", credentials)
        parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1]
        if uid != self._uid or f'"child-pid": {parent},'.encode() not in self._status:
            raise ConnectionError(f"the socket belongs to process {pid}, which is not this cell")

    def _print(self, data: bytes) -> None:
        self.output.add(data)
        if self.output.size > MAX_OUTPUT_BYTES and self._init is not None:
            kernel.kill(self._init)

    def _drain(self, fd: int, keep: Callable[[bytes], None]) -> asyncio.Future[None]:
        ended = self._loop.create_future()

        def read() -> None:
            if data := os.read(fd, 1 << 16):
                with contextlib.suppress(ProcessLookupError):
                    keep(data)
                return
            self._loop.remove_reader(fd)
            os.close(fd)
            ended.set_result(None)

        self._loop.add_reader(fd, read)
        return ended
