"""When to call `advance`, on one machine. It keeps no task state: a waiting task is only a row."""

import asyncio
import contextlib
import logging
import math
import secrets
from collections.abc import AsyncIterator, Iterable

from errandry.core.errors import Conflict, ErrandryError
from errandry.engine.advance import MODEL_CALLS_AT_ONCE, Engine
from errandry.engine.pausing import is_paused, is_the_switch
from errandry.ledger.database import StorageError
from errandry.ledger.ledger import Ledger, SideEvent
from errandry.loops import doze, earliest, keep_going

_AT_ONCE = 4 * MODEL_CALLS_AT_ONCE  # Slow model calls never take every place.
_LEASE_SECONDS = 60
_MAX_CRASHES, _FIRST_RETRY, _LONGEST_RETRY = 3, 2, 300
_LONGEST_NAP = 20  # Leases need renewing, and the clock jumps when the machine has slept.

log = logging.getLogger(__name__)


class Driver:
    """With `everything`, it resumes every task. Without, only those that this process touches."""

    def __init__(self, ledger: Ledger, engine: Engine, everything: bool) -> None:
        self._ledger, self._engine, self._everything = ledger, engine, everything
        self._holder = secrets.token_hex(8)
        self._queue: dict[str, None] = {}
        self._driving: dict[str, asyncio.Task[None]] = {}
        self._leased: set[str] = set()
        self._adopted: set[str] = set()
        self._pauses: dict[str, float] = {}
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._rearm = asyncio.Event()
        self._checked = -math.inf  # Every task that was due by then has been woken.
        self._open = self._held = False

    @property
    def stepping(self) -> bool:
        return bool(self._driving or self.running())

    @property
    def busy(self) -> bool:
        """A task that keeps failing to advance counts only for its first retries."""
        retrying = any(pause <= 4 * _FIRST_RETRY for pause in self._pauses.values())
        return bool(self.stepping or self._queue or retrying)

    def running(self) -> list[str]:
        """The operations that are being carried out."""
        return self._engine.effects.running()

    def wake_at(self) -> float | None:
        """When there is next a step to take. What waits for the owner has no such time."""
        now = self._ledger.now()
        if self.busy:
            return now
        retry = now + _LONGEST_RETRY if self._timers else None
        return earliest(self._ledger.store.next_wake(self._checked), retry)

    def hold(self, held: bool) -> None:
        """While held, it begins a step only for a task whose running call may depend on that."""
        self._held = held
        self._fill()

    @contextlib.asynccontextmanager
    async def driving(self) -> AsyncIterator[None]:
        self._open = True
        clock = keep_going("tasks", self._keep_time)
        try:
            with self._ledger.listening(self.wake), self._ledger.observing(self._observe):
                for listing in self._ledger.store.listings(busy=True) if self._everything else ():
                    self.wake(listing.id)
                yield
        finally:
            await self.finish(grace=2)
            clock.cancel()

    async def finish(self, grace: float | None) -> None:
        """Take no new step, and give running calls `grace` seconds to end."""
        self._open = False
        self._queue |= dict.fromkeys(self._driving)
        for drive in self._driving.values():
            drive.cancel()
        if self._driving:
            await asyncio.wait(self._driving.values())
        await self._engine.effects.stop(self._engine.effects.running(), grace)

    def wake(self, task_id: str) -> None:
        if not self._everything:
            self._adopted.add(task_id)
        self._queue[task_id] = None
        self._fill()

    async def catch_up(self) -> None:
        """Return once no task is being advanced."""
        while self._driving:
            await asyncio.wait(self._driving.values())

    def try_again(self) -> None:
        """What kept tasks from going on has been mended."""
        self._wake_own(list(self._pauses))

    def look_at_the_clock(self) -> None:
        self._rearm.set()

    def _observe(self, event: SideEvent) -> None:
        """A pause concerns the tasks at work, and its end those that are overdue."""
        if not is_the_switch(event):
            return
        store = self._ledger.store
        if is_paused(self._ledger):
            self._wake_own(listing.id for listing in store.listings(busy=True))
        else:
            self._wake_own(store.due(-math.inf, self._ledger.now()))

    def _wake_own(self, task_ids: Iterable[str]) -> None:
        for task_id in task_ids:
            if self._everything or task_id in self._adopted:
                self.wake(task_id)

    def _fill(self) -> None:
        while self._open and len(self._driving) < _AT_ONCE:
            ready = (one for one in self._queue if one not in self._driving and self._may_step(one))
            if (task_id := next(ready, None)) is None:
                return
            self._driving[task_id] = asyncio.create_task(self._drive(task_id))

    def _may_step(self, task_id: str) -> bool:
        return not self._held or bool(self._engine.effects.running(task_id))

    async def _drive(self, task_id: str) -> None:
        try:
            self._queue.pop(task_id, None)
            if self._claim(task_id):
                await self._advance_fully(task_id)
                self._pauses.pop(task_id, None)
            else:
                self._later(task_id, _LEASE_SECONDS / 4)
        except Exception as error:
            log.error("Task %s cannot go on for now: %s", task_id, error)
            # The next try begins with a write, so that no model is paid for a reply that is lost.
            if not self._engine.effects.running(task_id):
                self._leased.discard(task_id)
            pause = self._pauses.get(task_id, _FIRST_RETRY)
            self._pauses[task_id] = min(2 * pause, _LONGEST_RETRY)
            self._later(task_id, pause)
        finally:
            del self._driving[task_id]
            self._fill()

    async def _advance_fully(self, task_id: str) -> None:
        crashes = 0
        while True:
            if not self._may_step(task_id):
                self._queue[task_id] = None
                break
            self._queue.pop(task_id, None)
            try:
                if not await self._engine.advance(task_id):
                    break
                crashes = 0
            except StorageError:
                raise
            except Exception as error:
                # A conflict only means that the owner acted while the step was under way.
                if not isinstance(error, ErrandryError):
                    log.exception("Task %s crashed", task_id)
                crashes += 1
                if crashes > _MAX_CRASHES:
                    raise
                if crashes == _MAX_CRASHES:
                    plain = isinstance(error, ErrandryError) and not isinstance(error, Conflict)
                    why = str(error) if plain else f"Errandry itself failed: {error!r}"
                    await self._engine.end(task_id, "failed", why)
                await asyncio.sleep(0)
        if self._ledger.task(task_id).wake_at is not None:
            self._rearm.set()
        if not self._engine.effects.running(task_id):
            self._leased.discard(task_id)
            self._ledger.store.release(task_id, self._holder)

    def _claim(self, task_id: str, renew: bool = False) -> bool:
        if task_id in self._leased and not renew:
            return True
        held = self._ledger.store.claim(task_id, self._holder, self._ledger.now(), _LEASE_SECONDS)
        (self._leased.add if held else self._leased.discard)(task_id)
        return held

    def _later(self, task_id: str, seconds: float) -> None:
        def ring() -> None:
            del self._timers[task_id]
            self.wake(task_id)

        if earlier := self._timers.get(task_id):
            earlier.cancel()
        self._timers[task_id] = asyncio.get_running_loop().call_later(seconds, ring)

    async def _keep_time(self) -> None:
        store, renewed = self._ledger.store, self._ledger.now()
        while True:
            now, nap = self._ledger.now(), float(_LONGEST_NAP)
            self._rearm.clear()
            try:
                self._wake_own(store.due(self._checked if self._checked <= now else -math.inf, now))
                self._checked = now
                if abs(now - renewed) >= _LONGEST_NAP:
                    renewed = now
                    for task_id in list(self._leased):
                        self._claim(task_id, renew=True)
                nap = min(nap, (store.next_wake(now) or math.inf) - now)
            except StorageError as error:
                log.error("%s", error)
            await doze(self._rearm, nap)
