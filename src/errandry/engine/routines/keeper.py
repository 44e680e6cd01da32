"""When to advance each routine, on one machine. One that is not due is only a row."""

import asyncio
import contextlib
import logging
import math
from collections.abc import AsyncIterator

from msgspec.structs import replace

from errandry.core.errors import ErrandryError
from errandry.core.routines import events as r
from errandry.engine.pausing import is_paused, is_the_switch
from errandry.engine.routines.making import MAX_ROUTINES
from errandry.engine.routines.rounds import CLOCK_SLACK_SECONDS, Rounds
from errandry.ledger.ledger import Ledger, SideEvent
from errandry.loops import NEXT_HOST_RETRY, doze, earliest, keep_going

_LONGEST_NAP = 20  # The clock jumps when the machine has slept.
_FIRST_RETRY, _LONGEST_RETRY = 10, 900

log = logging.getLogger(__name__)


class Keeper:
    """With `everything`, it keeps every routine. Without, it only begins those made here."""

    def __init__(self, ledger: Ledger, rounds: Rounds, everything: bool) -> None:
        self._ledger, self._rounds, self._everything = ledger, rounds, everything
        self._advancing: dict[str, asyncio.Task[None]] = {}
        self._nudged: set[str] = set()
        self._rearm, self._next = asyncio.Event(), math.inf
        self._latest = ledger.store.latest()
        self._pauses: dict[str, float] = {}
        self._failed: set[str] = set()  # Those of `_advancing` that only wait for another try.
        self._open = False

    @property
    def busy(self) -> bool:
        return len(self._advancing) > len(self._failed)

    def wake_at(self) -> float | None:
        if is_paused(self._ledger):
            return None
        book, now = self._ledger.routines, self._ledger.now()
        if set(book.due(now, len(self._failed) + 1)) - self._failed:
            return now
        return earliest(book.next_due(now), now + NEXT_HOST_RETRY if self._failed else None)

    def hold(self, held: bool) -> None:
        """While held, it takes up no further routine."""
        self._open = not held
        self._rearm.set()

    @contextlib.asynccontextmanager
    async def keeping(self) -> AsyncIterator[None]:
        self._open = True
        clock = keep_going("routines", self._keep_time) if self._everything else None
        try:
            with self._ledger.observing(self._observe):
                yield
        finally:
            self._open = False
            work = [*filter(None, [clock]), *self._advancing.values()]
            for one in work:
                one.cancel()
            await asyncio.gather(*work, return_exceptions=True)

    def nudge(self, key: str) -> None:
        """Have a watch or a trigger check as soon as it can, and after any check under way."""
        self._nudged.add(key)
        self._wake(key)

    async def catch_up(self) -> None:
        """Return once nothing is due, and nothing is being checked."""
        if self._everything:
            self._wake_the_due(self._ledger.now())
        while self._advancing:
            await asyncio.wait(self._advancing.values())

    def _observe(self, event: SideEvent) -> None:
        if isinstance(event, r.RoutineEvent if self._everything else r.Made):
            self._wake(event.id)
        elif is_the_switch(event):
            self._rearm.set()

    def _wake(self, key: str) -> None:
        if self._open and key not in self._advancing and not is_paused(self._ledger):
            self._advancing[key] = asyncio.create_task(self._advance_fully(key))

    def _wake_the_due(self, now: float) -> None:
        if now < self._latest - CLOCK_SLACK_SECONDS:
            self._rounds.clock_went_back()
        self._latest = now
        for key in self._ledger.routines.due(now, MAX_ROUTINES):
            self._wake(key)

    async def _advance_fully(self, key: str) -> None:
        book = self._ledger.routines
        try:
            while True:
                if key in self._nudged:
                    self._nudged.discard(key)
                    book.jot(replace(now := book.get(key), look=replace(now.look, next_at=0)))
                if not await self._rounds.advance(key):
                    break
                await asyncio.sleep(0)
            self._pauses.pop(key, None)
            if (book.get(key).due_at or math.inf) < self._next:
                self._rearm.set()
        except Exception as error:  # It stays due, so the clock comes back to it.
            plain = isinstance(error, ErrandryError)
            log.error("Routine %s cannot go on for now: %s", key, error, exc_info=not plain)
            pause = self._pauses.get(key, _FIRST_RETRY)
            self._pauses[key] = min(2 * pause, _LONGEST_RETRY)
            self._failed.add(key)
            await asyncio.sleep(pause)
        finally:
            self._failed.discard(key)
            del self._advancing[key]

    async def _keep_time(self) -> None:
        while True:
            now = self._ledger.now()
            self._next = now + _LONGEST_NAP
            self._rearm.clear()
            try:
                self._wake_the_due(now)
                self._next = min(self._next, self._ledger.routines.next_due(now) or math.inf)
            except ErrandryError as error:
                log.error("%s", error)
            await doze(self._rearm, self._next - now)
