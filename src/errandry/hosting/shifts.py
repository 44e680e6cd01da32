"""A worker's shifts: starting each one's process, letting requests in, and saying when it ends.

The worker decides, under one lock, both that a request goes in and that a shift leaves. So no
request meets a host that is closing.
"""

import contextlib
import multiprocessing
import os
import select
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from multiprocessing import connection
from multiprocessing.connection import Connection
from pathlib import Path

from errandry.cell.groups import Groups
from errandry.hosting import shift
from errandry.hosting.cluster import Cluster
from errandry.hosting.directory import Owner
from errandry.hosting.queues import ALARMS, VISITS
from errandry.hosting.roster import Membership
from errandry.hosting.shift import Farewell, Lease, Leave, Mood, Orders

LINGER_SECONDS = 20  # After a request, the next is likely.
# How long a shift may keep a place that another owner waits for. In a backlog of alarms all are
# slow, and short turns would be spent on opening and closing.
TURN_SECONDS = {VISITS: 10, ALARMS: 60}
LONGEST_TURN_SECONDS = 300  # The same for one whose work would be lost, if no place is left else.
_SHORT_LINGER, _TICK_SECONDS = 1, 0.25
_SILENCE_SECONDS, _HURRY_SECONDS = 900, 15


class Visit:
    """One request. Its shift answers on the Unix socket at `path`."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.is_stream = False  # Set for an event stream, which a shift may end to give way.


class _Watch:
    """What the worker knows of one shift."""

    def __init__(self, owner: Owner, path: str, rung: bool) -> None:
        self.owner, self.path, self.queue = owner, path, VISITS if rung else ALARMS
        self.began = self.heard = time.monotonic()
        self.visited = self.began if rung else None
        self.visits: set[Visit] = set()
        self.mood: Mood | None = None
        self.leave: Leave | None = None
        self.hurried: float | None = None

    def is_over(self, wanted: bool) -> bool:
        """`wanted`: another owner waits for its place."""
        now = time.monotonic()
        if self.mood in (None, "busy"):
            return False
        if wanted and now - self.began > TURN_SECONDS[self.queue]:
            return all(visit.is_stream for visit in self.visits)
        if self.mood != "idle" or self.visits:
            return False
        linger = _SHORT_LINGER if wanted else LINGER_SECONDS
        return self.visited is None or now - self.visited > linger


class Shifts:
    """`wanted` names the queues in which owners wait for a place. `folder` is for sockets."""

    def __init__(
        self,
        cluster: Cluster,
        env: Mapping[str, str],
        member: Membership,
        folder: Path,
        groups: Groups | None,
    ) -> None:
        self._cluster, self._env, self._member = cluster, env, member
        self._folder, self._groups = folder, groups
        self._forks = multiprocessing.get_context("forkserver")
        self._forks.set_forkserver_preload(["errandry.hosting.preload"])
        self._watches: dict[str, _Watch] = {}
        self._lock, self._forking = threading.Lock(), threading.Lock()
        self.wanted: set[str] = set()
        self.closing = False

    def __len__(self) -> int:
        return len(self._watches)

    def prepare(self) -> None:
        """Load the code that shifts share, before anyone waits for it. Raises if none can start."""
        self._folder.stat()
        process = self._forks.Process()
        with self._forking:
            process.start()
        connection.wait([process.sentinel])
        with self._forking:
            process.join()

    @contextlib.contextmanager
    def visit(self, owner: Owner) -> Iterator[Visit | None]:
        """None unless the owner's shift is here, and open."""
        with self._lock:
            watch = self._watches.get(owner.key)
            visit = Visit(watch.path) if watch and watch.mood and not watch.leave else None
            if watch and visit:
                watch.visits.add(visit)
        try:
            yield visit
        finally:
            if watch and visit:
                with self._lock:
                    watch.visits.discard(visit)
                    watch.visited = time.monotonic()

    def review(self, current: Callable[[], list[Owner]]) -> None:
        """End the shifts whose owners have been suspended or erased, or have another quota."""
        with self._lock:
            watches = list(self._watches.values())
        terms = {owner.key: (owner.status, owner.quota) for owner in current()} if watches else {}
        with self._lock:
            for watch in watches:
                status, quota = terms.get(watch.owner.key, ("gone", None))
                if status != "active":
                    watch.leave = Leave(hurry=True)
                elif quota != watch.owner.quota and watch.mood != "busy":
                    watch.leave = watch.leave or Leave(hurry=False)

    def run(self, owner: Owner, rung: bool, opened: Callable[[], None]) -> Farewell:
        """Returns once the shift's process is no more."""
        path = self._folder / f"{owner.key[-8:]}.{owner.shift}"
        watch = _Watch(owner, str(path), rung)
        orders = Orders(self._cluster, owner, self._env, watch.path, self._groups)
        ours, theirs = self._forks.Pipe()
        process = self._forks.Process(target=shift.main, args=(orders, theirs))

        def kill() -> None:
            """`process.kill` does nothing once the fork server has died."""
            with contextlib.suppress(ProcessLookupError):
                if process.pid:
                    os.kill(process.pid, signal.SIGKILL)

        with ours:
            with theirs, self._forking:  # A start reaps other threads' processes.
                process.start()
            with self._lock:
                self._watches[owner.key] = watch
            try:
                farewell = self._follow(watch, ours, opened, kill)
            except BaseException:
                kill()
                raise
            finally:
                with self._lock:
                    del self._watches[owner.key]
                with self._forking:
                    process.join()
                path.unlink(missing_ok=True)
        return farewell or Farewell(None, trouble=_ending(process.exitcode or 0))

    def _follow(
        self, watch: _Watch, line: Connection, opened: Callable[[], None], kill: Callable[[], None]
    ) -> Farewell | None:
        farewell, until, told = None, 0.0, None
        while True:
            leave = self._decide(watch)
            with contextlib.suppress(ConnectionError):
                if _is_clogged(line):
                    kill()
                if until != (until := self._member.until):
                    line.send(Lease(until))
                if leave != told:
                    line.send(told := leave)
            try:
                said = line.recv() if line.poll(_TICK_SECONDS) else None
            except (EOFError, ConnectionError):
                return farewell
            if isinstance(said, Farewell):
                farewell = said
            elif said:
                if watch.mood is None:
                    opened()
                watch.mood, watch.heard = said, time.monotonic()
            if self._is_stuck(watch):
                kill()

    def _decide(self, watch: _Watch) -> Leave | None:
        with self._lock:
            if self.closing or self._blocks_the_queue(watch):
                watch.leave = Leave(hurry=True)
            elif not watch.leave and watch.is_over(watch.queue in self.wanted):
                watch.leave = Leave(hurry=False)
            return watch.leave

    def _blocks_the_queue(self, watch: _Watch) -> bool:
        """Whether it is the oldest of shifts that have all kept their places for too long."""
        if watch.queue not in self.wanted:
            return False
        begun = [one.began for one in self._watches.values() if one.queue == watch.queue]
        overdue = time.monotonic() - max(begun) > LONGEST_TURN_SECONDS
        return overdue and len(begun) >= self._cluster.places and watch.began == min(begun)

    def _is_stuck(self, watch: _Watch) -> bool:
        now = time.monotonic()
        if watch.leave and watch.leave.hurry:
            watch.hurried = watch.hurried or now
        return now - watch.heard > _SILENCE_SECONDS or now - (watch.hurried or now) > _HURRY_SECONDS


def _is_clogged(line: Connection) -> bool:
    """A process that is stopped reads nothing, and in the end a send would wait for ever."""
    room = select.poll()
    room.register(line, select.POLLOUT)
    return not room.poll(0)


def _ending(code: int) -> str:
    if code == -signal.SIGALRM:
        return "Its lease ran out, since its worker was held up or could not reach PostgreSQL."
    how = f"was killed by signal {-code}" if code < 0 else f"ended with the code {code}"
    return f"Its process {how}."
