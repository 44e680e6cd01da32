"""A worker: it takes shifts from the queues, keeps its heart beating, and serves the front."""

import asyncio
import contextlib
import logging
import re
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from dbos import DBOS

from errandry.cell.groups import Groups, NoGroups, delegated
from errandry.core.backoff import backoff
from errandry.core.errors import ErrandryError
from errandry.core.ids import new_id
from errandry.hosting import executor, queues, roster
from errandry.hosting.cluster import DATABASE_URL, Cluster
from errandry.hosting.directory import Directory, Owner
from errandry.hosting.fitness import Fitness
from errandry.hosting.front import Front
from errandry.hosting.metrics import Metrics
from errandry.hosting.roster import Membership
from errandry.hosting.shift import Farewell
from errandry.hosting.shifts import Shifts
from errandry.hosting.tables import Unreachable
from errandry.server import allow_more_files
from errandry.web.transport import answering_on

_RETRY_SECONDS, _TIDY_SECONDS = 0.25, 30
_LONGEST_RETRY = 300
_DRAIN_SECONDS = 20
_STRUCK_OFF = "This worker was silent for too long, and the others have taken over its owners."

T = TypeVar("T")

log = logging.getLogger(__name__)


def work(
    env: Mapping[str, str],
    doors: Sequence[socket.socket],
    address: str,
    metrics_door: socket.socket | None,
    tell: Callable[[str], None],
) -> None:
    """Be a worker, until SIGINT or SIGTERM. The other workers reach it at `address`."""
    cluster, groups = Cluster.find(env), None
    allow_more_files()
    with contextlib.suppress(NoGroups):
        groups = Groups(delegated(env))
    name = f"{re.sub(r'[^a-z0-9]+', '-', socket.gethostname().lower())[:24]}-{new_id()}"
    for_hosts = {key: value for key, value in env.items() if key != DATABASE_URL}
    with (
        contextlib.closing(Directory(cluster, name)) as directory,
        tempfile.TemporaryDirectory(prefix="errandry-") as sockets,
    ):
        member = Membership(directory.engine, name, address, cluster.lease)
        shifts = Shifts(cluster, for_hosts, member, Path(sockets), groups)
        worker = _Worker(directory, member, shifts)
        ready = f"The worker {name} is up at http://{address}."
        asyncio.run(worker.run(doors, metrics_door, lambda: tell(ready)))


class _Worker:
    def __init__(self, directory: Directory, member: Membership, shifts: Shifts) -> None:
        self._directory, self._member, self._shifts = directory, member, shifts
        self._metrics = Metrics(directory, shifts)
        self._fitness, self._fault = Fitness(directory, shifts), ""
        self._stopping, self._ended = threading.Event(), threading.Event()
        self._driving, self._unrun, self._tidied = set[str](), set[str](), time.monotonic()

    async def run(
        self,
        doors: Sequence[socket.socket],
        metrics_door: socket.socket | None,
        ready: Callable[[], None],
    ) -> None:
        loop, stop = asyncio.get_running_loop(), asyncio.Event()

        def end(fault: str = "") -> None:
            self._fault = self._fault or fault
            self._stopping.set()
            loop.call_soon_threadsafe(stop.set)

        def beat() -> None:
            if not self._member.beat():
                self._ended.set()
                end(f"{_STRUCK_OFF} Start it again.")
            elif self._fitness.hangs:
                end("This worker's volume or sandbox does not answer, so it has left the cluster.")

        def check() -> None:
            if fault := self._fitness.fault():
                end(f"This worker has left the cluster. {fault}")

        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, end)
        front = Front(self._directory, self._shifts, self._member, self._ring, self._metrics)
        async with contextlib.AsyncExitStack() as stack:
            stack.callback(self._leave)
            stack.enter_context(self._repeating("heartbeat", beat))
            await asyncio.to_thread(self._launch)
            await stack.enter_async_context(front.running())
            await stack.enter_async_context(answering_on(front, *doors))
            if metrics_door:
                await stack.enter_async_context(answering_on(self._metrics.app, metrics_door))
            stack.push_async_callback(asyncio.to_thread, self._drain)
            stack.enter_context(self._repeating("rounds", self._round))
            stack.enter_context(self._repeating("checks", check))
            ready()
            await stop.wait()
        if self._fault:
            raise ErrandryError(self._fault)

    def _launch(self) -> None:
        self._fitness.check()
        cluster, worker = self._directory.cluster, self._member.id
        engine = executor.patient_engine(cluster, worker, self._stopping, self._ended)
        executor.launch(cluster, worker, self._drive, engine)

    def _drive(self, key: str, rung: bool, workflow: str) -> None:
        """All that a workflow does. It may be run again at any point, on any worker."""
        self._driving.add(workflow)
        try:
            self._take_a_turn(key, rung, workflow)
        finally:
            self._driving.discard(workflow)

    def _take_a_turn(self, key: str, rung: bool, workflow: str) -> None:
        directory, worker = self._directory, self._member.id
        owner = self._surely(lambda: directory.begin_shift(key, worker, workflow, rung))
        if owner is None:
            return
        began = time.time()
        farewell = Farewell(began) if self._shifts.closing else self._shift(owner, rung)
        wake_at = farewell.wake_at
        if farewell.trouble:
            log.warning("A shift of %s failed: %s", owner.name, farewell.trouble)
            self._fitness.in_doubt = True
            wake_at = time.time() + backoff(owner.failures, 1, _LONGEST_RETRY)
        self._metrics.count_shift(owner, rung, began, farewell)
        self._surely(lambda: directory.end_shift(owner, wake_at, farewell.trouble))

    def _shift(self, owner: Owner, rung: bool) -> Farewell:
        def opened() -> None:
            if owner.contested or owner.restored:
                with contextlib.suppress(Unreachable):  # The next shift is then as careful.
                    self._directory.uncontest(owner)

        try:
            return self._shifts.run(owner, rung, opened)
        except Exception as error:
            if not isinstance(error, OSError | EOFError):
                log.exception("Running a shift crashed")
            return Farewell(None, trouble=f"Its process could not be run: {error}.")

    def _surely(self, step: Callable[[], T]) -> T:
        """A workflow that failed would leave its owner with no alarm, so each waits instead."""
        while not self._ended.is_set():
            try:
                if self._member.is_fresh:
                    return step()
            except Unreachable:
                pass
            except Exception:
                log.exception("Handing an owner on crashed")
                self._ended.wait(_TIDY_SECONDS)
            self._ended.wait(_RETRY_SECONDS)
        # DBOS records no outcome for what is not an Exception, so another worker recovers it.
        raise SystemExit

    def _ring(self, owner: Owner) -> None:
        self._directory.queues.ring(owner.key)
        if not self._shifts.closing:
            DBOS.wake_queue(queues.VISITS)

    def _round(self) -> None:
        directory, worker = self._directory, self._member.id
        for dead in self._member.strike_off_the_dead():
            log.warning("The worker %s has fallen silent. Its owners move to the others.", dead)
            self._metrics.count_dead_worker()
        # One that woke from a pause may have taken more work before it learnt of its end.
        at_work = directory.queues.at_work()
        if gone := at_work - {one.id for one in roster.listed(directory.engine)}:
            DBOS.recover_workflows(sorted(gone))
            for owner in directory.abandoned():  # Every place for an alarm may be taken.
                self._ring(owner)
        self._shifts.review(lambda: directory.with_worker(worker))
        self._shifts.wanted = directory.queues.with_waiting() if self._shifts else set()
        if time.monotonic() - self._tidied > _TIDY_SECONDS:
            self._tidied = time.monotonic()
            self._tidy()

    def _tidy(self) -> None:
        """One that DBOS has lost hold of stays pending, and would keep its owner from a shift."""
        directory = self._directory
        before, self._unrun = self._unrun, directory.queues.held_by(self._member.id) - self._driving
        for workflow in (*directory.queues.failed(), *(before & self._unrun)):
            directory.replace(workflow)
        while finished := directory.queues.finished():
            directory.queues.drop(*finished)

    @contextlib.contextmanager
    def _repeating(self, name: str, step: Callable[[], None]) -> Iterator[None]:
        stop, pause = threading.Event(), min(1, self._directory.cluster.lease / 14)

        def repeat() -> None:
            away = False
            while not stop.wait(pause) and not self._ended.is_set():
                try:
                    step()
                    away = False
                except Unreachable as error:
                    if not away:
                        log.warning("No %s for now. %s", name, error)
                    away = True
                except Exception:
                    log.exception("The worker's %s crashed", name)

        threading.Thread(target=repeat, name=name, daemon=True).start()
        try:
            yield
        finally:
            stop.set()

    def _drain(self) -> None:
        self._shifts.closing = True
        DBOS.destroy(workflow_completion_timeout_sec=0 if self._ended.is_set() else _DRAIN_SECONDS)

    def _leave(self) -> None:
        self._ended.set()
        with contextlib.suppress(Unreachable):
            self._member.leave()
