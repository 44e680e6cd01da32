"""A whole cluster on this machine: PostgreSQL and the workers, each started again if it ends.

The workers share one listening socket, so a request goes to whichever is there to take it.
"""

import contextlib
import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO

from errandry.core.errors import Conflict, ErrandryError, InvalidInput
from errandry.hosting import preflight, restored
from errandry.hosting.cluster import DATABASE_URL, Cluster
from errandry.hosting.directory import Directory
from errandry.hosting.local_database import LocalDatabase
from errandry.hosting.whereabouts import NOTE, usual_folder
from errandry.web.transport import listen

_NOTED = (
    DATABASE_URL, "ERRANDRY_VOLUME", "ERRANDRY_ORIGIN", "ERRANDRY_REACHABLE",
    "ERRANDRY_LEASE_SECONDS",
)  # fmt: skip
_TICK_SECONDS, _STOP_SECONDS, _LONGEST_PAUSE = 0.1, 30, 30
_WORKERS_OWN, _SPARE = 15, 20  # connections

Tell = Callable[[str], None]


def run(
    env: Mapping[str, str],
    folder: Path | None,
    count: int,
    port: int,
    metrics_port: int | None,
    tell: Tell,
    is_restored: bool = False,
) -> None:
    """Until SIGINT, SIGTERM or SIGHUP. Each worker has the metrics port after the last one's."""
    if env.get(DATABASE_URL, "").strip():
        advice = "Unset it, or join that cluster with `errandry hosting worker`."
        raise InvalidInput(
            f"A local cluster has its own database, but {DATABASE_URL} is set. {advice}"
        )
    folder = (folder or usual_folder(env)).resolve()
    preflight.check(env, volume := folder / "volume", tell)
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda *_: stop.set())

    def say(words: str) -> None:
        with contextlib.suppress(OSError):  # The terminal is gone.
            tell(words)

    with contextlib.ExitStack() as stack:
        if not stack.enter_context(_holding(folder / "lock")):
            raise Conflict(f"A cluster is running in {folder}. Stop it, or use --folder.")
        volume.mkdir(0o700, exist_ok=True)
        door = stack.enter_context(listen("127.0.0.1", port))
        origin = f"http://{{owner}}.localhost:{door.getsockname()[1]}"
        env = {"ERRANDRY_ORIGIN": origin, **env, "ERRANDRY_VOLUME": str(volume)}
        places = Cluster.find({**env, DATABASE_URL: "postgresql://"}).places
        # A worker has shifts from two queues, and an export or an audit takes another connection.
        connections = count * (3 * places + _WORKERS_OWN) + _SPARE
        database = LocalDatabase(folder / "postgresql", {"max_connections": str(connections)})
        stack.callback(database.close)
        database.start()
        env = {**env, DATABASE_URL: database.url}
        with contextlib.closing(Directory(cluster := Cluster.find(env))) as directory:
            if is_restored:
                restored.declare(directory)

        ports = [
            None if metrics_port is None else metrics_port and metrics_port + n
            for n in range(count)
        ]
        workers = [_Worker(n + 1, env, door, ports[n], say) for n in range(count)]
        stack.callback(_stop, workers)
        while not all([worker.is_up() for worker in workers]):  # noqa: C419 (it starts each)
            if stop.wait(_TICK_SECONDS):
                return
        noted = stack.enter_context(_noting(env))
        say(f"The cluster is up, with {folder}. Owners are at {cluster.origin_of('NAME')}.")
        say(f"Add one with `errandry hosting add NAME`{noted}. Ctrl-C stops it.")
        while not stop.wait(_TICK_SECONDS):
            database.start()
            for worker in workers:
                worker.keep_going()
        say("Stopping.")


class _Worker:
    def __init__(
        self,
        number: int,
        env: Mapping[str, str],
        door: socket.socket,
        metrics: int | None,
        tell: Tell,
    ) -> None:
        self._name, self._env, self._door, self._tell = f"Worker {number}", env, door, tell
        self._command = [
            "setpriv", "--pdeathsig=KILL", sys.executable, "-Pm", "errandry", "hosting", "worker",
            "--port=0", f"--shared-door={door.fileno()}",
            *[f"--metrics-port={metrics}"] * (metrics is not None),
        ]  # fmt: skip
        self.process: subprocess.Popen[str] | None = None
        self._up, self._start_at, self._pause = False, 0.0, 0.5

    def is_up(self) -> bool:
        """For the first start, when a failure is no accident."""
        if self.process is None:
            self._start()
        elif self.process.poll() is not None:
            self._relay.join(1)
            raise ErrandryError(f"{self._name} could not start. It says why above.")
        return self._up

    def keep_going(self) -> None:
        if self.process and (code := self.process.poll()) is not None:
            self._pause = 0.5 if self._up else min(2 * self._pause, _LONGEST_PAUSE)
            self.process, self._start_at = None, time.monotonic() + self._pause
            how = f"by signal {-code}" if code < 0 else f"with code {code}"
            self._tell(f"{self._name} has ended {how}, and is started again.")
        if not self.process and time.monotonic() >= self._start_at:
            self._start()

    def _start(self) -> None:
        self._up = False
        self.process = subprocess.Popen(
            self._command, env=self._env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT, text=True, errors="replace", pass_fds=[self._door.fileno()],
            start_new_session=True,
        )  # fmt: skip
        heard = self.process.stdout, self.process.pid
        self._relay = threading.Thread(target=self._hear, args=heard, daemon=True)
        self._relay.start()

    def _hear(self, output: IO[str], pid: int) -> None:
        with output:
            for line in output:
                self._tell(f"{self._name} (pid {pid}): {line.rstrip()}")
                self._up |= " is up at " in line


def _stop(workers: list[_Worker]) -> None:
    running = [worker.process for worker in workers if worker.process]
    deadline = time.monotonic() + _STOP_SECONDS
    for process in running:
        process.terminate()
    for process in running:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(deadline - time.monotonic())
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@contextlib.contextmanager
def _noting(env: Mapping[str, str]) -> Iterator[str]:
    """Let admin commands find this cluster. Gives what to say if they find another instead."""
    variables = {name: env[name] for name in _NOTED if name in env}
    with _holding(usual_folder(env) / NOTE) as note:
        if note:
            note.truncate(0)
            print(json.dumps(variables), file=note, flush=True)
        settings = shlex.join(f"{name}={value}" for name, value in variables.items())
        yield "" if note else f", after `export {settings}`, since another cluster runs too"


@contextlib.contextmanager
def _holding(path: Path) -> Iterator[IO[str] | None]:
    """The file, unless another process holds it."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with path.open("a") as file:
        file.seek(0)
        try:
            os.lockf(file.fileno(), os.F_TLOCK, 0)
            held = True
        except (BlockingIOError, PermissionError):
            held = False
        yield file if held else None
