"""The host's end of the socket protocol. A cell's role is fixed by the socket, not by its words."""

import asyncio
import contextlib
import itertools
import logging
import socket
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace

from errandry.cell import wire
from errandry.cell.launch import Sandbox
from errandry.cell.life import MAX_PROCESSES, Cell
from errandry.cell.plan import PYTHON, Plan, python_path
from errandry.core.errors import ErrandryError, KitNeeded, ToolError

_ENTRY = "errandry.cell.entry"
_BACKLOG_BYTES = 2 * wire.MAX_PAYLOAD
_FIRST_PAUSE, _LONGEST_PAUSE, _SETTLED_SECONDS = 0.25, 8, 60
_LAST_WORDS_SECONDS = 1

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Role:
    """The module that a cell runs, and all that it may say to the host besides its result."""

    name: str
    module: str
    may_send: frozenset[str] = frozenset()
    memory_mb: int | None = 2048
    processes: int = MAX_PROCESSES


class CellLost(ErrandryError):
    """The cell died, crashed or broke the protocol. What it had done by then is not known."""


class Call:
    """An open call. Iterate to get what the cell sends; `result` is set when that ends."""

    def __init__(self, number: int, writer: asyncio.StreamWriter) -> None:
        self._number, self._writer = number, writer
        self.inbox: asyncio.Queue[tuple[str, bytes]] = asyncio.Queue()
        self.backlog = 0
        self.result: bytes | None = None
        self._unsent: list[bytes] = []

    def send(self, method: str, payload: bytes = b"") -> None:
        self._unsent.append(wire.frame(self._number, method, payload))
        self._flush()

    def send_soon(self, method: str, payload: bytes) -> None:
        """Frames from one turn of the event loop go together, and wake the cell only once."""
        if not self._unsent:
            asyncio.get_running_loop().call_soon(self._flush)
        self._unsent.append(wire.frame(self._number, method, payload))

    def _flush(self) -> None:
        if self._unsent and not self._writer.is_closing():
            self._writer.write(b"".join(self._unsent))
        self._unsent.clear()

    def __aiter__(self) -> "Call":
        return self

    async def __anext__(self) -> tuple[str, bytes]:
        method, payload = await self.inbox.get()
        self.backlog -= wire.HEAD.size + len(payload)
        if method == "return":
            self.result = payload
            raise StopAsyncIteration
        if method == "error":
            raise ToolError(payload[:4000].decode(errors="replace"))
        if method == "kit":
            raise KitNeeded(payload[:40].decode(errors="replace"))
        if method == "crash":
            raise CellLost(payload[:4000].decode(errors="replace"))
        return method, payload


class Peer:
    """A cell that runs Errandry's own code. It starts on the first call, and again if it dies.

    One that dies again before it has answered a call is started after ever longer pauses.
    """

    def __init__(
        self,
        sandbox: Sandbox,
        role: Role,
        plan: Plan | None = None,
        args: tuple[str, ...] = (),
        idle_seconds: float | None = None,
    ) -> None:
        self._sandbox, self._role, self._args, self._idle = sandbox, role, args, idle_seconds
        self._plan = replace(plan or Plan(), ours=True)
        self._numbers = itertools.count(1)
        self._calls: dict[int, Call] = {}
        self._starting = asyncio.Lock()
        self._live: tuple[Cell, asyncio.StreamWriter, asyncio.Task[None]] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._pause = self._not_before = 0.0
        self._dying = False
        self.deaths = 0

    @property
    def listener(self) -> socket.socket | None:
        """Where the running cell's connections arrive, if its plan has a proxy."""
        return self._live[0].listener if self._live else None

    async def start(self) -> asyncio.StreamWriter:
        async with self._starting:
            if self._dying and self._live:
                await asyncio.wait([self._live[2]])
            if self._live is None:
                if (pause := self._not_before - time.monotonic()) > 0:
                    await asyncio.sleep(pause)
                cell = self._sandbox.cell(self._plan)
                argv = [PYTHON, "-S", "-P", "-B", "-m", _ENTRY, self._role.module, *self._args]
                env = {"PYTHONPATH": python_path(), "PYTHONUTF8": "1", "HOME": "/tmp"}
                memory, processes = self._role.memory_mb, self._role.processes
                await cell.run(argv, env, memory, wire.CHANNEL_FD, processes)
                channel, cell.channel = cell.channel, None
                try:
                    reader, writer = await asyncio.open_unix_connection(sock=channel)
                except BaseException:
                    cell.close()
                    raise
                self._live = cell, writer, asyncio.create_task(self._listen(cell, reader))
            return self._live[1]

    @contextlib.asynccontextmanager
    async def open(self, method: str, payload: bytes) -> AsyncIterator[Call]:
        if self._timer:
            self._timer.cancel()
        writer = await self.start()
        number = next(self._numbers)
        call = self._calls[number] = Call(number, writer)
        call.send(method, payload)
        try:
            yield call
        finally:
            del self._calls[number]
            if call.result is None:
                call.send("abandon")
            if self._idle is not None and not self._calls:
                self._timer = asyncio.get_running_loop().call_later(self._idle, self.close)

    async def call(self, method: str, payload: bytes = b"") -> bytes:
        async with self.open(method, payload) as call:
            async for _ in call:
                pass
            return call.result or b""

    def close(self, why: str = "was stopped") -> Cell | None:
        """End the cell, and fail its open calls. Returns the cell, for those who wait for it."""
        if self._live is None:
            return None
        (cell, writer, listening), self._live, self._dying = self._live, None, False
        listening.cancel()
        writer.close()
        cell.close()
        for call in self._calls.values():
            call.inbox.put_nowait(("crash", f"The {self._role.name} cell {why}".encode()))
        return cell

    async def _listen(self, cell: Cell, reader: asyncio.StreamReader) -> None:
        allowed = self._role.may_send | {"return", "error", "kit", "crash"}
        how = "broke the protocol"
        try:
            while True:
                number, method, size = wire.read_head(await reader.readexactly(wire.HEAD.size))
                if method not in allowed or size > wire.MAX_PAYLOAD:
                    why = f"sent {method!r} with {size} bytes, which its role does not allow."
                    break
                payload = await reader.readexactly(size)
                if method == "return":
                    self._pause = 0
                if call := self._calls.get(number):
                    call.inbox.put_nowait((method, payload))
                    call.backlog += wire.HEAD.size + size
                    if call.backlog > _BACKLOG_BYTES:
                        why = "flooded the host."
                        break
        except (asyncio.IncompleteReadError, ConnectionError):
            self._dying, how = True, await _end_of(cell)
            why = f"ended unexpectedly. {cell.output.text().strip()[-600:]}".strip()
        if how:
            self._note_its_death(how)
        self.close(why)

    def _note_its_death(self, how: str) -> None:
        self._sandbox.mind_the_spawner()
        self.deaths += 1
        name, now = f"{self._role.name} cell", time.monotonic()
        log.warning("The %s %s. It starts anew when needed.", name, how, extra={"crashed": name})
        if now - self._not_before > _SETTLED_SECONDS:
            self._pause = 0
        self._not_before = now + self._pause
        self._pause = min(max(2 * self._pause, _FIRST_PAUSE), _LONGEST_PAUSE)


async def _end_of(cell: Cell) -> str:
    """How it died, or nothing if it has left of its own accord."""
    try:
        async with asyncio.timeout(_LAST_WORDS_SECONDS):
            code = await cell.wait()
    except TimeoutError:
        return "hung up"
    if cell.out_of_memory:
        return "ran out of memory"
    if code is None:
        return "was killed"
    if code > 128:
        return f"was killed by signal {code - 128}"
    return f"ended with the code {code}" if code else ""
