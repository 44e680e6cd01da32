"""The tasks' browsers: started on need, started again after a crash, and closed when idle."""

import asyncio
import contextlib
import functools
import logging
import time
from collections.abc import AsyncIterator, Sequence

import msgspec

from errandry.cell.launch import Sandbox
from errandry.cell.worker import Order
from errandry.core import events as e
from errandry.core.arrangements import SettingChanged
from errandry.core.browsing.steps import File, Step
from errandry.core.errors import ErrandryError, ToolError
from errandry.core.operation import Phase
from errandry.core.task import State
from errandry.core.tool import Job
from errandry.engine.browsing.cell import Browsers
from errandry.engine.browsing.holding import claim, is_browsing
from errandry.engine.browsing.memos import Memos
from errandry.engine.browsing.session import GATHER_SECONDS, NO_PAGE, Session
from errandry.engine.browsing.traffic import Traffic
from errandry.engine.browsing.valve import Valve
from errandry.engine.catalog import Catalog
from errandry.engine.folders import Folders
from errandry.engine.workers import run_worker
from errandry.ledger.ledger import Ledger, SideEvent
from errandry.loops import doze, keep_going

_AT_ONCE = 3
_TAKEOVER_SECONDS = 900
_READ_SECONDS, _THINKING_SECONDS = 60, 30
_TAKEN = "The owner has taken the browser over. Wait until they hand it back."

log = logging.getLogger(__name__)


class Sessions:
    def __init__(
        self,
        ledger: Ledger,
        catalog: Catalog,
        browsers: Browsers,
        traffic: Traffic,
        memos: Memos,
        folders: Folders,
        sandbox: Sandbox,
    ) -> None:
        self._ledger, self._catalog, self._browsers = ledger, catalog, browsers
        self._traffic, self._memos, self._folders, self._sandbox = traffic, memos, folders, sandbox
        self.open: dict[str, Session] = {}
        self._admitting, self._changed = asyncio.Lock(), asyncio.Event()

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        closing = keep_going("browsers", self._close_unused)
        try:
            with self._ledger.listening(self._hear), self._ledger.observing(self._observe):
                yield
        finally:
            closing.cancel()
            await asyncio.gather(closing, return_exceptions=True)
            await asyncio.gather(*(session.close() for session in self.open.values()))

    @contextlib.asynccontextmanager
    async def using(
        self, task_id: str, page: bool = True, owner: bool = False
    ) -> AsyncIterator[Session]:
        """A task's browser, running and to oneself. With `page`, it shows what it last showed."""
        while True:
            session = await self._session(task_id)
            async with session.turn(owner):
                if self.open.get(task_id) is not session:
                    continue
                try:
                    if page and not (session.memo.url or (session.alive and session.url)):
                        raise ToolError(NO_PAGE)
                    await self._make_ready(session, page, owner)
                    yield session
                finally:
                    session.used_at = time.monotonic()
                    self._changed.set()
                return

    async def signed_in(self, task_id: str) -> frozenset[str]:
        """Without starting anything."""
        live = self.open.get(task_id)
        return (live.memo if live else await self._memos.of(self._ledger.task(task_id))).signed_in

    async def sign_out(self, site: str) -> None:
        """The browsers that are signed in close first, or they would put its cookies back."""
        for session in [one for one in self.open.values() if site in one.memo.signed_in]:
            await session.close()
            await self._close(session)
        await self._memos.logins.drop_cookies(site)

    async def forget(self, _: Sequence[str], tasks: Sequence[str]) -> None:
        """What was erased from these tasks may have been typed, and gone on to later turns."""
        chats = {task.chat for task in map(self._ledger.task, tasks) if task.browsed}
        for session in list(self.open.values()):
            if (task := self._ledger.task(session.task_id)).chat in chats:
                await (self._close(session) if task.ending else session.forget_typing())
        await self._memos.forget(chats, set(tasks) - self.open.keys())

    async def _make_ready(self, session: Session, page: bool, owner: bool) -> None:
        if session.alive and session.taken and not owner:
            raise ToolError(_TAKEN)
        try:
            if not session.alive:
                await session.close()
                await self._memos.sweep()
                browser = await self._browsers.start(session.valve.admit, session.valve.say)
                await session.adopt(browser)
            if page and not session.url:
                await session.rebuild()
        except BaseException:  # Half ready, it would lack cookies, secrets to hide, or steps.
            await session.close()
            raise

    async def _session(self, task_id: str) -> Session:
        if task_id in self.open:
            return self.open[task_id]
        async with self._admitting:
            while task_id not in self.open and len(self.open) >= _AT_ONCE:
                if spare := min(
                    filter(self._can_go, self._idle()), key=_worth_keeping, default=None
                ):
                    await self._close(spare)
                else:
                    await asyncio.sleep(1)
            if task_id not in self.open:
                memo = await self._memos.of(self._ledger.task(task_id))
                valve = Valve(self._traffic, functools.partial(self._parked, task_id))
                upload = functools.partial(self._read, task_id)
                session = Session(task_id, memo, self._memos, valve, upload)
                if not self._ledger.task(task_id).browsed:
                    await session.keep()
                    self._ledger.record(task_id, e.Browsed())
                self.open[task_id] = session
            return self.open[task_id]

    def _idle(self) -> list[Session]:
        return [session for session in self.open.values() if not session.lock.locked()]

    def _can_go(self, session: Session) -> bool:
        """Not from under the owner's hands, nor between two steps: tasks would rob each other."""
        at_work = self._ledger.task(session.task_id).state is State.RUNNING
        just_used = time.monotonic() < session.used_at + _THINKING_SECONDS
        return not (session.taken or (at_work and just_used))

    async def _read(self, task_id: str, step: Step) -> File:
        function, kind = "errandry.browser.uploading:read", f"{Step.__module__}:Step"
        order = Order(function, kind, msgspec.json.encode(step).decode(), Job(task_id))
        plan = self._folders.own_files(self._ledger.task(task_id))
        return await run_worker(self._sandbox, order, plan, File, _READ_SECONDS)

    def _parked(self, task_id: str) -> None:
        asyncio.get_running_loop().call_later(GATHER_SECONDS, self._claim_late, task_id)

    def _claim_late(self, task_id: str) -> None:
        """For a request that has come to wait while no step was under way."""
        task, session = self._ledger.task(task_id), self.open.get(task_id)
        at_work = any(is_browsing(self._catalog, op) for op in task.in_phase(Phase.STARTED))
        if session and not at_work and (events := claim(self._catalog, session, task, "")):
            try:
                self._ledger.record(task_id, *events)
            except ErrandryError:
                session.claimed = ""
                session.valve.refuse()

    def _hear(self, task_id: str) -> None:
        if session := self.open.get(task_id):
            task = self._ledger.task(task_id)
            if session.claimed and session.claimed not in task.ops:
                session.claimed = ""
                session.valve.refuse()
            if task.ending:
                self._changed.set()

    def _observe(self, event: SideEvent) -> None:
        if isinstance(event, SettingChanged):
            self._changed.set()

    def _closes_at(self, session: Session) -> float:
        patience = self._ledger.standing.settings.browser_seconds
        if session.taken:
            return session.used_at + max(patience, _TAKEOVER_SECONDS)
        return 0 if self._ledger.task(session.task_id).ending else session.used_at + patience

    async def _close_unused(self) -> None:
        while True:
            self._changed.clear()
            next_one = min(self._idle(), key=self._closes_at, default=None)
            nap = self._closes_at(next_one) - time.monotonic() if next_one else None
            if next_one and nap is not None and nap <= 0:
                await self._close(next_one)
                continue
            await doze(self._changed, nap)

    async def _close(self, session: Session) -> None:
        async with session.lock:
            if self.open.get(session.task_id) is not session:
                return
            try:
                if session.taken:
                    await session.take_back()
            except ErrandryError as error:
                log.error("What the owner did in a browser could not be kept: %s", error)
            finally:
                await session.close()
                del self.open[session.task_id]


def _worth_keeping(session: Session) -> tuple[bool, float]:
    return bool(session.claimed), session.used_at
