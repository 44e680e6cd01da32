"""The work of the browser's calls: each one's preview, the work itself, and its lookup."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from errandry.cell.peer import CellLost
from errandry.core import events as e
from errandry.core.browsing.hiding import reveals
from errandry.core.browsing.sights import Sight
from errandry.core.browsing.sites import site_of
from errandry.core.browsing.stakes import Held
from errandry.core.browsing.steps import File, Step
from errandry.core.errors import ErrandryError, ToolError
from errandry.core.operation import Operation
from errandry.core.task import task_of
from errandry.core.tool import Finding, InBrowser, Preview, Result
from errandry.engine.browsing import holding, sending
from errandry.engine.browsing.paying import Order, Paying
from errandry.engine.browsing.previews import Aim, Examiner, image_of
from errandry.engine.browsing.session import LOOKING, Session
from errandry.engine.browsing.sessions import Sessions
from errandry.engine.catalog import Catalog, StoredCall, key_of
from errandry.engine.folders import Folders
from errandry.ledger.ledger import Ledger

_WAITS = "The page wants to send something, which waits for a decision."
_BROKEN_OFF = "The owner has broken the wait off."
_CRASHED = "The browser has crashed twice on this. Try another way."

T = TypeVar("T")


class Browsing:
    def __init__(
        self,
        ledger: Ledger,
        catalog: Catalog,
        sessions: Sessions,
        examiner: Examiner,
        paying: Paying,
        folders: Folders,
    ) -> None:
        self._ledger, self._catalog, self._sessions = ledger, catalog, sessions
        self._examiner, self._paying, self._folders = examiner, paying, folders

    async def preview(self, op: Operation, call: StoredCall) -> Preview:
        task = self._ledger.task(task_of(op.id))
        if weight := holding.weight_of(call.tool):
            assert isinstance(call.args, Held)
            return await holding.preview(call.args, weight, self._sessions.open.get(task.id))
        assert isinstance(call.tool.work, InBrowser)
        step, amount = call.tool.work.step(call.args), call.action.amount
        if step.verb == "open":
            signed_in = await self._sessions.signed_in(task.id)
            return self._examiner.opening(task, step, call.action, signed_in)

        async def look(session: Session) -> Preview:
            if amount:
                return await self._paying.preview(session, step, amount)
            return (await self._examiner.examine(session, step)).preview

        return await self._in_session(task.id, step, look)

    async def work(self, op: Operation, call: StoredCall) -> tuple[Result, str]:
        """The result, and the URL of the page that it is from."""
        task_id, work = task_of(op.id), call.tool.work
        self._load_family(task_id, call.tool.family)
        if weight := holding.weight_of(call.tool):
            assert isinstance(call.args, Held)
            async with self._sessions.using(task_id, page=False) as session:
                try:
                    sight = await sending.send(self._ledger, session, op.id, call.args, weight)
                finally:
                    with contextlib.suppress(ErrandryError):
                        await session.keep()
                return self._result(session, sight)
        assert isinstance(work, InBrowser)
        if (step := work.step(call.args)).verb == "pay":
            async with self._sessions.using(task_id) as session:
                sight = await self._paying.pay(session, op.id, self._key(op), step, self._order(op))
                return self._result(session, sight)

        async def take(session: Session) -> tuple[Result, str]:
            return self._result(session, await self._take(session, op, step) or Sight(_WAITS, ""))

        return await self._in_session(task_id, step, take)

    def sequel(self, op: Operation, outcome: e.TaskEvent) -> list[e.TaskEvent]:
        """The call for whatever a page now waits to send. It is recorded with the outcome."""
        task = self._ledger.task(task_of(op.id))
        session, parent = self._sessions.open.get(task.id), op.parent if op.by == "page" else op.id
        if session and isinstance(outcome, e.Lost):
            session.valve.refuse()
        if session and session.claimed == op.id:
            session.claimed = ""
        return holding.claim(self._catalog, session, task, parent) if session else []

    async def look_up(self, op: Operation) -> Finding:
        transcript, wallet = self._ledger.transcript(task_of(op.id)), self._paying.wallet
        if sending.SENT not in transcript.marks.get(op.id, ()):
            await wallet.void(self._key(op))
            return Finding("unsent", "Nothing had left the browser.", regardless=True)
        if op.by == "page" or op.id not in transcript.previews:
            return Finding("unsure", "Take the browser over in the app to see what the site says.")
        if (charged := await wallet.charged(self._key(op))) and charged.verdict == "happened":
            return charged
        try:
            found = await self._paying.look_for(self._sessions, op.id, self._order(op))
        except (ErrandryError, msgspec.DecodeError) as error:
            found = Finding("unsure", f"The lookup failed: {error}")
        return replace(found, evidence=f"{found.evidence} {charged.evidence}") if charged else found

    async def _in_session(
        self, task_id: str, step: Step, work: Callable[[Session], Awaitable[T]]
    ) -> T:
        """A step sends nothing by itself, so after a crash it is simply taken again."""
        page = step.verb != "open" and (step.verb != "code" or bool(step.ref))
        for _ in range(2):
            with contextlib.suppress(CellLost):
                async with self._sessions.using(task_id, page) as session:
                    return await work(session)
        raise ToolError(_CRASHED)

    async def _take(self, session: Session, op: Operation, step: Step) -> Sight | None:
        preview = self._ledger.transcript(session.task_id).previews.get(op.id)
        if step.verb == "open" and preview and preview.stakes and preview.stakes.signs_in:
            await session.sign_in(site_of(step.text), kept_cookies=True)
        if step.verb == "wait":
            return await self._wait(session, step)
        if step.verb in LOOKING:
            return await session.take(step)
        assert preview is not None
        step = replace(step, place=msgspec.json.decode(preview.fingerprint, type=Aim).place)
        now = await self._examiner.examine(session, step)
        if now.preview.fingerprint != preview.fingerprint:
            raise ToolError("Nothing was done: the page has changed. Look at it again.")
        filling = now.filling
        if filling and filling.origins:  # a password or a code
            (origin,) = filling.origins
            secret = filling.secret or await self._examiner.logins.password(origin)
            await session.sign_in(site_of(origin))
            await session.hide(secret)
            filling = replace(filling, secret=secret)
        return await session.take(step, now.control, filling)

    async def _wait(self, session: Session, step: Step) -> Sight | None:
        """The owner's words, or their wish to take over, do not have to wait for the page."""
        task_id = session.task_id
        spoke = self._ledger.task(task_id).owner_spoke
        waiting = asyncio.create_task(session.take(step))
        calls = self._ledger.until(task_id, lambda task: task.owner_spoke > spoke)
        jobs = [waiting, asyncio.create_task(calls), asyncio.create_task(session.wanted.wait())]
        try:
            await asyncio.wait(jobs, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for job in jobs:
                job.cancel()
            await asyncio.wait([waiting])
        return Sight(_BROKEN_OFF, "") if waiting.cancelled() else waiting.result()

    def _result(self, session: Session, sight: Sight) -> tuple[Result, str]:
        files, session.downloads = session.downloads, []
        text = "\n".join([sight.text, *(self._save(session, file) for file in files)])
        image, url = image_of(sight.picture), sight.url if site_of(sight.url) else ""
        return Result(text, (image,) if image else (), hits=sight.hits), url

    def _save(self, session: Session, file: File) -> str:
        if reveals(session.valve.secrets, file.data):
            return "A download was not saved: it holds a password or a card number."
        try:
            path = self._folders.deliver(session.task_id, file.name, file.data)
        except OSError as error:
            return f"A download was not saved: {error.strerror}."
        except ErrandryError as error:  # Raised, it would misreport a form that has been sent.
            return f"A download was not saved. {error}"
        return f"Downloaded {path} ({len(file.data):,} bytes)."

    def _load_family(self, task_id: str, family: str) -> None:
        """Whoever has used one of the browser's tools will want the others."""
        task = self._ledger.task(task_id)
        ours = (tool.name for tool in self._catalog.findable if tool.family == family)
        missing = tuple(name for name in ours if name not in task.tools)
        if family and missing and not task.only:
            self._ledger.record(task_id, e.ToolsLoaded(missing))

    def _order(self, op: Operation) -> Order:
        preview = self._ledger.transcript(task_of(op.id)).previews[op.id]
        return msgspec.json.decode(preview.fingerprint, type=Order)

    def _key(self, op: Operation) -> str:
        return key_of(op.id, self._ledger.transcript(task_of(op.id)))
