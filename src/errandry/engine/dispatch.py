"""From a proposed call to a started one. No call reaches its work by any other path."""

import contextlib

from msgspec.structs import replace

from errandry.core import events as e
from errandry.core.errors import ErrandryError
from errandry.core.operation import Operation, Phase
from errandry.core.task import Task
from errandry.core.tool import Action, Effect, InCell, InHost, OverHttp, Preview
from errandry.engine import setbacks
from errandry.engine.callouts import Callouts
from errandry.engine.catalog import Catalog, StoredCall
from errandry.engine.effects import Effects
from errandry.engine.folders import Folders, Mounted
from errandry.engine.judge import Judge, Judged
from errandry.engine.stopping import unless_stopped
from errandry.ledger.ledger import Ledger
from errandry.ledger.store import StorageError
from errandry.sentinel.decide import Case, Decision


class Dispatch:
    def __init__(
        self,
        ledger: Ledger,
        catalog: Catalog,
        judge: Judge,
        folders: Folders,
        callouts: Callouts,
        effects: Effects,
    ) -> None:
        self._ledger, self._catalog, self._judge = ledger, catalog, judge
        self._folders, self._callouts, self._effects = folders, callouts, effects

    async def take(self, task: Task, op: Operation) -> None:
        """Move the call whose turn it is: preview it, deny it, ask about it, or start it."""
        record = self._ledger.record
        if op.effect is None:
            case = Case(self._ledger.transcript(task.id).summary(op.id), None)
            unknown = self._judge.decide(task, op.id, "", Action(""), case)
            record(task.id, Judged(op.id, op.digest, Action(""), unknown).event)
            return
        try:
            call = self._stored(task, op)
            if self._needs_preview(task, op, call):
                await unless_stopped(self._ledger, task.id, self._preview_or_defer(task, op, call))
                return
            mounted = self._folders.mounted(task, op, call)
            self._effects.check_room(task, call)
            judged = self._judged(task, op, call, mounted)
        except StorageError:
            raise
        except ErrandryError as error:
            record(task.id, op.given_up(str(error)))
            return

        # An approval answers "ask". It does not outrank a rule or a limit that has come since.
        verdict = judged.decision.verdict
        if verdict == "allow" or (verdict == "ask" and op.approved):
            fresh = op.phase is Phase.PROPOSED
            self._effects.start(task, op, call, mounted, judged if fresh else None)
        elif op.phase is Phase.REPEATABLE:
            record(task.id, op.given_up("It is no longer permitted, so it was not tried again."))
        elif verdict == "deny":
            record(task.id, judged.event)
        else:
            await unless_stopped(self._ledger, task.id, self._ask(task.id))

    def _stored(self, task: Task, op: Operation) -> StoredCall:
        return self._catalog.stored(op, self._ledger.transcript(task.id))

    def _needs_preview(self, task: Task, op: Operation, call: StoredCall) -> bool:
        wanted = isinstance(call.tool.work, InCell | InHost) and bool(call.tool.work.preview)
        wanted = wanted or bool(call.action.steers)
        return (
            wanted and op.by != "owner" and op.id not in self._ledger.transcript(task.id).previews
        )

    async def _preview(self, task: Task, op: Operation, call: StoredCall) -> None:
        assert isinstance(call.tool.work, InCell | InHost)
        mounted = self._folders.mounted(task, op, call, looking=True)
        if not task.labels.covers(labels := mounted.labels | call.labels):
            self._ledger.record(task.id, e.Labelled(labels))
        function, plan = call.tool.work.preview, mounted.plan()
        preview = Preview("", "")
        if function:
            preview = await self._callouts.look(function, op, call, plan, Preview)
        effect = None
        if preview.outward and op.effect in (Effect.MINOR, Effect.UNDOABLE):
            effect = Effect.OUTWARD
        grants = tuple(
            grant.id for grant in self._judge.at_stake(self._ledger.task(task.id), call.action)
        )
        previewed = e.Previewed(
            op.id, replace(preview, grants=grants), Effect.GRANT if grants else effect
        )
        self._ledger.record(task.id, previewed)

    async def _preview_or_defer(self, task: Task, op: Operation, call: StoredCall) -> None:
        try:
            await self._preview(task, op, call)
        except ErrandryError as error:
            wait = setbacks.deferral(self._ledger, op, error, str(error))
            if not (wait and call.accounts):
                self._ledger.record(task.id, e.Labelled(call.labels_of_failure))
                raise
            self._ledger.record(task.id, wait)

    def _judged(self, task: Task, op: Operation, call: StoredCall, mounted: Mounted) -> Judged:
        if op.by == "owner":
            undo = Decision("allow", "undo", "The owner asked to undo it.")
            return Judged(op.id, op.digest, call.action, undo)
        preview, work = self._ledger.transcript(task.id).previews.get(op.id), call.tool.work
        if isinstance(work, OverHttp):
            # The request was fixed when it was proposed, so it holds nothing that was read since.
            request = work.request(call.args, self._ledger.standing.settings)
            case = Case(
                op.tool, op.effect, labels=op.labels, method=request.method, body=request.body,
                fixed_headers=True,
            )  # fmt: skip
        else:
            seen, labels = preview or Preview("", ""), task.labels | mounted.labels
            case = Case(
                op.tool,
                op.effect,
                labels=labels,
                # All that a routine made here can do with its URL is to have the host fetch it.
                fixed_headers=isinstance(work, InHost),
                large=seen.large,
                reveals_secret=seen.reveals_secret,
            )
        twin = self._ledger.transcript(task.id).proposals[op.id].twin
        action = call.action
        if preview and preview.action:
            action = replace(preview.action, account=action.account, needs=action.needs)
            if isinstance(work, InHost):
                action = replace(action, destinations=call.action.destinations)
        decision = self._judge.decide(task, op.id, twin, action, case)
        return Judged(op.id, op.digest, action, decision, preview)

    async def _ask(self, task_id: str) -> None:
        """Open one card for all the calls of this step that need one."""
        for op in self._ledger.task(task_id).in_phase(Phase.PROPOSED):
            with contextlib.suppress(ErrandryError):  # It is tried again when its own turn comes.
                call = self._stored(task := self._ledger.task(task_id), op)
                may_ask = call.accounts and op.effect is not Effect.MINOR
                # Words such as "in 20 minutes" count from now, and not from the owner's answer.
                timely = isinstance(call.tool.work, InHost)
                if (may_ask or timely) and self._needs_preview(task, op, call):
                    await self._preview(task, op, call)
        places = (to for one in self._asking(task_id) for to in one.action.destinations)
        people = [to for to in dict.fromkeys(places) if "@" in to and "/" not in to]
        contacts = await self._callouts.identify(people)
        if asking := self._asking(task_id):
            card = self._judge.card(self._ledger.task(task_id), asking, contacts)
            self._ledger.record(task_id, *card)

    def _asking(self, task_id: str) -> list[Judged]:
        task, judged = self._ledger.task(task_id), []
        for op in task.in_phase(Phase.PROPOSED):
            with contextlib.suppress(ErrandryError):  # It fails when its own turn comes.
                call = self._stored(task, op)
                if not self._needs_preview(task, op, call):
                    judged.append(
                        self._judged(task, op, call, self._folders.mounted(task, op, call))
                    )
        return [one for one in judged if one.decision.verdict == "ask"]
