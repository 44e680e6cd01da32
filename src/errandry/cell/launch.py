"""Starting cells, and ending them. There is no other way for Errandry to run model-driven code."""

import asyncio
import contextlib
import marshal
import os
import re
import resource
import shutil
import socket
import struct
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from errandry.cell import kernel, seccomp, spawner
from errandry.cell.plan import PYTHON, Plan, command_line, prepare_etc
from errandry.cell.trouble import SandboxError, explain

MAX_PROCESSES = 512
MAX_FILE_BYTES = 16 << 30
KEPT_OUTPUT_BYTES = 1 << 20
MAX_OUTPUT_BYTES = 256 << 20
_START_SECONDS = 30
_SPARES, _SPARE_SECONDS = 4, 60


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

    def __init__(self, control: socket.socket, output: int, status: int, uid: int) -> None:
        self.output = Output()
        self.landlock = 0
        self.channel: socket.socket | None = None
        self.listener: socket.socket | None = None
        self._loop = asyncio.get_running_loop()
        self._control, self._uid = control, uid
        self._init: int | None = None
        self._status = bytearray()
        self._drained = [self._drain(output, self._print), self._drain(status, self._status.extend)]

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
            (resource.RLIMIT_FSIZE, MAX_FILE_BYTES),
            (resource.RLIMIT_CORE, 0),
            *([(resource.RLIMIT_DATA, memory_mb << 20)] if memory_mb else []),
        ]
        try:
            async with asyncio.timeout(_START_SECONDS):
                await self._greet()
            self._control.send(marshal.dumps((list(argv), dict(env), limits, channel)))
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                raise SandboxError(explain(self.output.text() or repr(error))) from None
            raise

    async def wait(self) -> int | None:
        """The exit code, once nothing in the cell is left alive. None if it was lost."""
        await asyncio.wait(self._drained)
        found = re.search(rb'"exit-code": (\d+)', self._status)
        return int(found[1]) if found else None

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

    async def _greet(self) -> None:
        ready = asyncio.Event()
        self._loop.add_reader(self._control, ready.set)
        try:
            await ready.wait()
        finally:
            self._loop.remove_reader(self._control)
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


class Sandbox:
    """Makes cells. `folder` is for its own files, and becomes each cell's /etc."""

    def __init__(self, folder: Path) -> None:
        self.etc = folder
        self._as_root = os.geteuid() == 0
        self._spawner: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._spares: dict[Plan, Cell] = {}

    def own(self, path: Path) -> Path:
        """Make a folder, or take a file, that cells may write to."""
        if not path.exists():
            path.mkdir(parents=True)
        elif path.is_dir() and ~(mode := path.stat().st_mode) & 0o700:
            path.chmod(mode | 0o700)  # A command has locked itself out.
        if self._as_root:
            os.chown(path, spawner.CELL_UID, spawner.CELL_UID, follow_symlinks=False)
        return path

    def add_to_etc(self, name: str, data: bytes) -> None:
        draft = self.etc / f"{name}.new"
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(data)
        draft.replace(self.etc / name)
        prepare_etc(self.etc)

    def cell(self, plan: Plan, again: bool = False) -> Cell:
        """A fresh cell. With `again`, the next one like it is built while this one works."""
        cell = self._spares.pop(plan, None) or self._spawn(plan)
        if again and not any(mount.changes for mount in plan.mounts):
            spare = self._spares[plan] = self._spawn(plan)
            asyncio.get_running_loop().call_later(_SPARE_SECONDS, self._drop, plan, spare)
            if len(self._spares) > _SPARES:
                self._drop(*next(iter(self._spares.items())))
        return cell

    def close(self) -> None:
        for plan, spare in list(self._spares.items()):
            self._drop(plan, spare)
        if self._spawner:
            process, sock = self._spawner
            sock.close()
            process.wait()
            self._spawner = None

    def _drop(self, plan: Plan, spare: Cell) -> None:
        if self._spares.get(plan) is spare:
            self._spares.pop(plan).close()

    def _spawn(self, plan: Plan) -> Cell:
        bwrap = shutil.which("bwrap")
        if bwrap is None:
            raise SandboxError(explain(None))
        spawner_socket = self._start_spawner()
        order = marshal.dumps(command_line(bwrap, plan, self.etc, staged=self._as_root))
        control, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        output, status, rules = os.pipe(), os.pipe(), os.pipe()
        os.fchmod(output[1], 0o666)  # so that another user id can open /dev/stdout
        os.write(rules[1], seccomp.program(not plan.foreign, plan.nesting))
        os.close(rules[1])
        given = [output[1], output[1], theirs.detach(), status[1], rules[0]]
        cell = Cell(
            control, output[0], status[0], spawner.CELL_UID if self._as_root else os.getuid()
        )
        try:
            socket.send_fds(spawner_socket, [order], given)
        finally:
            for fd in set(given):
                os.close(fd)
        return cell

    def _start_spawner(self) -> socket.socket:
        if self._spawner is None or self._spawner[0].poll() is not None:
            self.close()
            self.etc.mkdir(parents=True, exist_ok=True)
            prepare_etc(self.etc)
            ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            with theirs:
                process = subprocess.Popen(
                    [PYTHON, "-I", "-S", spawner.__file__],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env={},
                    cwd="/",
                    start_new_session=True,
                )
            self._spawner = process, ours
        return self._spawner[1]
