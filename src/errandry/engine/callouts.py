"""The work of a stored call in cells: its preview, the work itself, its lookup and its undo."""

import asyncio
import contextlib
import functools
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from errandry.cell.plan import Plan
from errandry.core import arrangements as a
from errandry.core import events as e
from errandry.core.accounts import Account
from errandry.core.errors import ErrandryError, ToolError
from errandry.core.operation import Operation
from errandry.core.task import task_of
from errandry.core.tool import Finding, InAccount, InCell, Job, Part, Preview, Result
from errandry.engine.artifacts.publishing import Publisher, Release
from errandry.engine.catalog import Catalog, StoredCall, key_of
from errandry.engine.connectors import Connectors
from errandry.engine.link import Rights
from errandry.engine.runners import Runners
from errandry.engine.zone import zone_of
from errandry.ledger.database import StorageError
from errandry.ledger.ledger import Ledger

_MAX_MARK_CHARS, _MAX_MARKS = 2 << 20, 10_000
_IDENTIFY_SECONDS = 10
_STORAGE_SECONDS = 20

T = TypeVar("T")


class Callouts:
    def __init__(
        self,
        ledger: Ledger,
        catalog: Catalog,
        runners: Runners,
        connectors: Connectors,
        publisher: Publisher,
    ) -> None:
        self._ledger, self._catalog = ledger, catalog
        self._runners, self._connectors, self._publisher = runners, connectors, publisher

    async def preview(
        self, function: str, op: Operation, call: StoredCall, plan: Plan, as_of: float | None
    ) -> Preview:
        job = replace(self._job(op), fingerprint="", now=as_of or self._ledger.now())
        return await self._look(function, call, job, plan, Preview)

    async def look_up(
        self, function: str, op: Operation, call: StoredCall, plan: Plan, last: bool
    ) -> Finding:
        job = replace(self._job(op), last=last, contested=op.contested)
        return await self._look(function, call, job, plan, Finding)

    async def _look(
        self, function: str, call: StoredCall, job: Job, plan: Plan, returns: type[T]
    ) -> T:
        """A preview or a lookup, which can change nothing."""
        if not call.accounts:
            return await self._runners.in_cell(function, call, job, plan, returns)
        order = call.order(function, job, call.accounts[0])
        return await self._connectors.run(order, plan, returns, call.tool.timeout, Rights())

    async def work(
        self, op: Operation, call: StoredCall, plan: Plan
    ) -> tuple[Result, list[a.CursorMoved]]:
        """The result of a permitted call or of an undo, and what must be recorded with it."""
        work, job = call.tool.work, self._job(op)
        assert isinstance(work, InCell)
        undoing = op.by == "owner"
        function = work.undo if undoing else work.function
        if not isinstance(work, InAccount):
            return await self._runners.in_cell(function, call, job, plan, Result), []
        if undoing and call.accounts[0].read_only:
            raise ToolError(f"{call.accounts[0].key} is read-only now. Make it writable first.")

        rights, cursors = Rights(), dict(self._ledger.standing.cursors)
        if op.lasting:
            mark = functools.partial(self._mark, op.id)
            rights = Rights(mark, bool(job.marks), smtp=work.sends and not undoing)
        results = await self._in_each(function, call, job, plan, rights)
        good = {key: result for key, result in results.items() if isinstance(result, Result)}
        result = next(iter(good.values()))
        if work.gather:
            parts = tuple(
                Part(one.name, good[one.key].text)
                if one.key in good
                else Part(one.name, str(results[one.key]), failed=True)
                for one in call.accounts
            )
            whole = await self._runners.in_cell(
                work.gather, call, replace(job, parts=parts), None, Result
            )
            people = tuple(person for one in good.values() for person in one.people)
            result = replace(whole, people=whole.people + people)

        if self._ledger.task(task_of(op.id)).unheeded(op):
            return result, []
        moves = [a.CursorMoved(key, one.cursor) for key, one in good.items() if one.cursor]
        now = self._ledger.standing.cursors
        if any(cursors.get(move.account) != now.get(move.account) for move in moves):
            if op.lasting:  # It has happened, whatever becomes of its cursor.
                return result, []
            raise ErrandryError("Another task has just read on from the same place.")
        return result, [move for move in moves if move.body != now.get(move.account)]

    async def publish(self, op: Operation, call: StoredCall, plan: Plan) -> Release:
        return await self._publisher.publish(op, call, plan, self._job(op))

    async def identify(self, addresses: list[str]) -> dict[str, str]:
        """What the owner's contacts say of each address. It is for a card; no model sees it."""
        tool = next((tool for tool in self._catalog.tools.values() if tool.identifies), None)
        if not (addresses and tool and tool.identifies and isinstance(tool.work, InAccount)):
            return {}
        with contextlib.suppress(ErrandryError, TimeoutError):
            arguments = msgspec.json.encode(tool.identifies(addresses)).decode()
            call, job = self._catalog.read(tool.name, arguments), Job("identify")
            async with asyncio.timeout(_IDENTIFY_SECONDS):
                results = await self._in_each(tool.work.function, call, job, Plan(), Rights())
            good = [result for result in results.values() if isinstance(result, Result)]
            strangers = addresses if len(good) == len(results) else []
            found = {address: who for result in good for address, who in result.people}
            return dict.fromkeys(strangers, "") | found
        return {}

    async def confide(self, reference: str) -> Result:
        """The one-time code or the link that a reference stands for. No model sees it."""
        tool = next(tool for tool in self._catalog.tools.values() if tool.confides)
        assert tool.confides
        assert isinstance(tool.work, InAccount)
        call = self._catalog.read(tool.name, msgspec.json.encode(tool.confides(reference)).decode())
        results = await self._in_each(tool.work.function, call, Job("confide"), Plan(), Rights())
        return next(result for result in results.values() if isinstance(result, Result))

    async def _in_each(
        self, function: str, call: StoredCall, job: Job, plan: Plan, rights: Rights
    ) -> dict[str, Result | ErrandryError]:
        """Each account's result, or why it has none. Raises if none has one."""

        async def one(account: Account) -> Result | ErrandryError:
            its_job = replace(job, cursor=self._ledger.standing.cursors.get(account.key, ""))
            order = call.order(function, its_job, account)
            try:
                return await self._connectors.run(order, plan, Result, call.tool.timeout, rights)
            except ErrandryError as error:
                return error

        async with asyncio.TaskGroup() as group:
            runs = {account.key: group.create_task(one(account)) for account in call.accounts}
        results = {key: run.result() for key, run in runs.items()}
        errors = [result for result in results.values() if isinstance(result, ErrandryError)]
        if len(errors) == len(results):
            raise min(errors, key=lambda error: isinstance(error, ToolError))
        return results

    async def _mark(self, op: str, name: str, text: str) -> None:
        task_id = task_of(op)
        count = len(self._ledger.transcript(task_id).marks.get(op, ()))
        if len(name) > 200 or len(text) > _MAX_MARK_CHARS or count >= _MAX_MARKS:
            raise ErrandryError("The change is too large to keep track of.")
        # It may be the only proof that a mail went out, so a full disk is waited for a while.
        for _ in range(_STORAGE_SECONDS * 4):
            with contextlib.suppress(StorageError):
                return self._ledger.record(task_id, e.Marked(op, name, text))
            await asyncio.sleep(0.25)
        return self._ledger.record(task_id, e.Marked(op, name, text))

    def _job(self, op: Operation) -> Job:
        transcript = self._ledger.transcript(task_of(op.id))
        settings, preview = self._ledger.standing.settings, transcript.previews.get(op.original)
        return Job(
            op.original,
            preview.fingerprint if preview else "",
            key=key_of(op.original, transcript),
            now=self._ledger.now(),
            zone=zone_of(settings),
            owner=settings.name,
            marks=transcript.marks.get(op.original, {}) | transcript.marks.get(op.id, {}),
            layouts=dict(self._ledger.standing.layouts),
        )
