"""One shift: a process that hosts one owner's home until its worker tells it to leave.

It dies with its worker, and also when the lease runs out that the worker renews after each
heartbeat. The kernel sees to that, so a paused process is dead before it runs another line.
"""

import asyncio
import contextlib
import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Literal, NamedTuple, NoReturn

import sqlalchemy as sa

from errandry.cell.groups import Groups
from errandry.core.errors import ErrandryError
from errandry.core.tenancy import Tenancy
from errandry.host import Host, open_host
from errandry.hosting import restored
from errandry.hosting.cluster import Cluster
from errandry.hosting.directory import Owner, has_the_shift
from errandry.hosting.premises import Rented
from errandry.hosting.queues import LEAD_SECONDS
from errandry.hosting.rest import Rest
from errandry.hosting.signin import hosted_app
from errandry.ledger.postgres import Schema
from errandry.loops import doze
from errandry.running.audit import Audit
from errandry.running.logfile import LogFile
from errandry.running.logs import Logs
from errandry.web.transport import answering_on

_TICK_SECONDS, _REPORT_SECONDS = 0.05, 0.5
_SOON_SECONDS = LEAD_SECONDS + 3  # Waiting that long is cheaper than another shift.
_NICENESS = 5  # However many shifts are busy, a heart beats on time and another shift opens.

log = logging.getLogger(__name__)

Mood = Literal["busy", "movable", "idle"]


@dataclass(frozen=True)
class Orders:
    cluster: Cluster
    owner: Owner
    env: Mapping[str, str]
    socket: str
    groups: Groups | None


class Lease(NamedTuple):
    until: float


class Leave(NamedTuple):
    """In a `hurry`, running calls get a moment and no more."""

    hurry: bool


class Farewell(NamedTuple):
    wake_at: float | None
    events: int = 0
    trouble: str = ""


def main(orders: Orders, worker: Connection) -> None:
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)  # The worker gets these too, and says what to do.
    _live_until(worker.recv().until)
    farewell = asyncio.run(_Shift(orders, worker).run())
    worker.send(farewell)
    os._exit(0)  # No thread that is left may keep the owner from their next shift.


def _live_until(deadline: float) -> None:
    signal.setitimer(signal.ITIMER_REAL, max(deadline - time.monotonic(), 1e-6))


class _Shift:
    def __init__(self, orders: Orders, worker: Connection) -> None:
        self._orders, self._owner, self._worker = orders, orders.owner, worker
        self._home = orders.owner.home(orders.cluster)
        self._leaving, self._hurrying = asyncio.Event(), asyncio.Event()

    def holds(self, connection: sa.Connection) -> bool:
        return has_the_shift(connection, self._owner)

    def lost(self) -> NoReturn:
        os._exit(1)

    async def run(self) -> Farewell:
        loop = asyncio.get_running_loop()
        threading.Thread(target=self._hear_the_worker, args=[loop], daemon=True).start()
        if not self._home.path.is_dir():  # A new folder would get a new vault key.
            return Farewell(None, trouble=f"{self._home.path} is missing. Is the volume mounted?")
        with Logs(self._home, self._orders.env).attached("uvicorn"):
            try:
                return await self._host()
            except Exception as error:
                plain = isinstance(error, ErrandryError | OSError)
                log.error("The shift failed: %s", error, exc_info=not plain)
                return Farewell(None, trouble=str(error) if plain else type(error).__name__)

    async def _host(self) -> Farewell:
        orders, owner, cluster = self._orders, self._owner, self._orders.cluster
        origin = cluster.origin_of(owner.name)
        tenancy = Tenancy(owner.name, origin, owner.quota, cluster.reachable, owner.contested)
        if owner.restored:
            restored.guard(self._home, Schema(cluster.url, owner.schema, self), tenancy)
        opening = open_host(
            self._home, orders.env, daemon=True, tell=log.info, groups=orders.groups,
            database=Schema(cluster.url, owner.schema, self), premises=Rented(tenancy),
        )  # fmt: skip
        async with opening as host:
            os.nice(_NICENESS)
            rest, began = Rest(host), host.ledger.store.position()
            async with Audit(host.ledger, LogFile.of(self._home, "audit")).following():
                with socket.socket(socket.AF_UNIX) as door:
                    door.bind(orders.socket)
                    async with answering_on(hosted_app(host, self._home, origin), door):
                        await self._report_until_told(rest)
                        await self._wind_down(host, rest)
            return Farewell(rest.wake_at(), host.ledger.store.position() - began)

    async def _report_until_told(self, rest: Rest) -> None:
        was_busy, said_at = None, 0.0
        while not self._leaving.is_set():
            busy = rest.busy()
            if busy != was_busy or time.monotonic() - said_at > _REPORT_SECONDS:
                self._worker.send(_mood(rest))
                was_busy, said_at = busy, time.monotonic()
            await doze(self._leaving, _TICK_SECONDS)

    async def _wind_down(self, host: Host, rest: Rest) -> None:
        ways = [asyncio.create_task(rest.give_way()), asyncio.create_task(self._hurrying.wait())]
        await asyncio.wait(ways, return_when=asyncio.FIRST_COMPLETED)
        for way in ways:
            way.cancel()
        await host.driver.finish(grace=2)
        host.operations.feed.close()

    def _hear_the_worker(self, loop: asyncio.AbstractEventLoop) -> None:
        """In a thread, so that a busy or blocked loop keeps its lease."""

        def soon(call: Callable[[], None]) -> None:
            with contextlib.suppress(RuntimeError):  # The loop is over already.
                loop.call_soon_threadsafe(call)

        with contextlib.suppress(EOFError, OSError):
            while True:
                match self._worker.recv():
                    case Lease(until):
                        _live_until(until)
                    case Leave(hurry):
                        soon(self._leaving.set)
                        if hurry:
                            soon(self._hurrying.set)
        self.lost()


def _mood(rest: Rest) -> Mood:
    if rest.busy():
        return "movable" if rest.may_give_way() else "busy"
    wake_at = rest.wake_at()
    return "idle" if wake_at is None or wake_at > time.time() + _SOON_SECONDS else "movable"
