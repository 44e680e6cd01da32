"""Waiting at an account until it may have changed, so that its triggers look at once.

It only hastens them: where it cannot wait, each still looks at its own times.
"""

import asyncio
import contextlib
import functools
import logging
from collections.abc import AsyncIterator

from msgspec.structs import replace

from errandry.cell.plan import Plan
from errandry.core import arrangements as a
from errandry.core.backoff import backoff
from errandry.core.errors import ErrandryError, ToolError
from errandry.core.routines import events as r
from errandry.core.routines.reading import Reading
from errandry.core.routines.routine import Routine
from errandry.core.tool import InAccount
from errandry.engine.catalog import StoredCall
from errandry.engine.link import Rights
from errandry.engine.pausing import is_paused, is_the_switch
from errandry.engine.routines.checks import Checks
from errandry.engine.routines.keeper import Keeper
from errandry.ledger.ledger import Ledger, SideEvent
from errandry.loops import keep_going
from errandry.sentinel.decide import Case

_LONGEST_WAIT = 29 * 60  # RFC 2177
_FIRST_RETRY, _LONGEST_RETRY, _RETRY_AFTER_REFUSAL = 20, 5 * 60, 3600
_BURST, _LONGEST_BREATH = 5, 30
_OF_STATUS = (r.Made, r.Changed, r.Paused, r.Resumed, r.Ended)

log = logging.getLogger(__name__)


class Listening:
    def __init__(self, ledger: Ledger, checks: Checks, keeper: Keeper) -> None:
        self._ledger, self._checks, self._keeper = ledger, checks, keeper
        self._routines: dict[str, str] = {}  # each with its account
        self._listeners: dict[str, asyncio.Task[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            with self._ledger.observing(self._observe):
                self._follow_all()
                yield
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    def _observe(self, event: SideEvent) -> None:
        if isinstance(event, _OF_STATUS):
            self._follow([self._ledger.routines.get(event.id)])
        elif isinstance(event, a.Connected | a.Disconnected):
            if listener := self._listeners.pop(event.account, None):
                listener.cancel()
            self._follow_all()
        elif is_the_switch(event):
            self._follow_all()

    def _follow_all(self) -> None:
        self._routines.clear()
        self._follow(self._ledger.routines.all("active") if self._ledger.standing.accounts else [])

    def _follow(self, routines: list[Routine]) -> None:
        for routine in routines:
            self._routines.pop(routine.id, None)
            if call := self._waiting_call(routine):
                self._routines[routine.id] = call.accounts[0].key
        wanted = set(() if is_paused(self._ledger) else self._routines.values())
        for account in self._listeners.keys() - wanted:
            self._listeners.pop(account).cancel()
        for account in wanted - self._listeners.keys():
            listen = functools.partial(self._listen, account)
            task = self._listeners[account] = keep_going("new mail", listen)
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    def _waiting_call(self, routine: Routine) -> StoredCall | None:
        terms = routine.terms
        tool = self._checks.probes.tools.get(terms.probe.name) if terms.probe else None
        if not (tool and isinstance(tool.work, InAccount) and tool.work.waits):
            return None
        if routine.status != "active" or terms.kind == "schedule" or terms.quiet:
            return None
        try:
            return self._checks.call_of(routine)
        except ErrandryError:  # Its own check tells the owner.
            return None

    def _its_routines(self, account: str) -> list[str]:
        return [key for key, its in self._routines.items() if its == account]

    async def _listen(self, account: str) -> None:
        """A wait with no cursor ends at once, and the looks that follow it cover all before it."""
        cursor, failures, burst = "", 0, 0
        clock = asyncio.get_running_loop().time
        while True:
            began = clock()
            try:
                latest = await self._wait(account, cursor)
            except Exception as error:
                plain = isinstance(error, ErrandryError)
                log.info("Cannot wait at %s: %s", account, error, exc_info=not plain)
                pause = backoff(failures, _FIRST_RETRY, _LONGEST_RETRY)
                await asyncio.sleep(_RETRY_AFTER_REFUSAL if type(error) is ToolError else pause)
                failures += 1
                continue
            if latest != cursor or failures:
                for key in self._its_routines(account):
                    self._keeper.nudge(key)
            # A flood of mail is taken in ever larger batches, and not with a login for each.
            burst = burst + 1 if clock() - began < _LONGEST_BREATH else 0
            cursor, failures = latest, 0
            await asyncio.sleep(min(max(burst - _BURST, 0), _LONGEST_BREATH))

    async def _wait(self, account: str, cursor: str) -> str:
        checks = self._checks
        for routine in map(self._ledger.routines.get, self._its_routines(account)):
            call = checks.call_of(routine)
            case = Case(call.tool.name, call.tool.effect, labels=routine.labels, account=account)
            if checks.judge.decide_check(routine, case, None, "new").verdict != "allow":
                continue
            assert isinstance(call.tool.work, InAccount)
            job = replace(checks.job(routine), cursor=cursor)
            order = call.order(call.tool.work.waits, job, call.accounts[0])
            reading = await checks.connectors.run(order, Plan(), Reading, _LONGEST_WAIT, Rights())
            return reading.cursor
        raise ErrandryError("None of its checks is permitted.")
