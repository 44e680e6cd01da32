"""From a proposed call to a started one. No call reaches its work by any other path."""

import contextlib

from errandry.core import events as e
from errandry.core.errors import ErrandryError
from errandry.core.operation import Operation, Phase
from errandry.core.task import Task
from errandry.core.tool import Action, Effect, InHost
from errandry.engine import setbacks
from errandry.engine.cards import card_for
from errandry.engine.catalog import Catalog, StoredCall
from errandry.engine.effects import Effects
from errandry.engine.folders import Folders, Mounted
from errandry.engine.judge import Judge, Judged
from errandry.engine.scrutiny import Scrutiny, has_preview
from errandry.engine.second_opinion import SecondOpinion
from errandry.engine.stopping import unless_held
from errandry.ledger.database import StorageError
from errandry.ledger.ledger import Ledger
from errandry.sentinel.decide import Case, Decision


class Dispatch:
    def __init__(
        self,
        ledger: Ledger,
        catalog: Catalog,
        judge: Judge,
        folders: Folders,
        scrutiny: Scrutiny,
        effects: Effects,
        opinion: SecondOpinion,
    ) -> None:
        self._ledger, self._catalog, self._judge = ledger, catalog, judge
        self._folders, self._scrutiny, self._effects = folders, scrutiny, effects
        self._opinion = opinion

    async def take(self, task: Task, op: Operation) -> None:
        """Move the call whose turn it is: preview, screen, deny, ask about or start it."""
        record = self._ledger.record
        if op.effect is None:
            case = Case(self._ledger.transcript(task.id).summary(op.id), None)
            unknown = self._judge.decide(task, op.id, "", Action(""), case)
            record(task.id, Judged(op.id, op.digest, Action(""), unknown).event)
            return
        try:
            call = self._stored(task, op)
            if self._needs_preview(task, op, call):
                await unless_held(self._ledger, task.id, self._preview_or_defer(task, op, call))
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
        if text := self._opinion.to_judge(task, op, judged):
            await unless_held(self._ledger, task.id, self._opinion.ask(task, op, judged, text))
        elif verdict == "allow" or (verdict == "ask" and op.approved):
            fresh = op.phase is Phase.PROPOSED
            self._effects.start(task, op, call, mounted, judged if fresh else None)
        elif op.phase is Phase.REPEATABLE:
            record(task.id, op.given_up("It is no longer permitted, so it was not tried again."))
        elif verdict == "deny":
            record(task.id, judged.event)
        else:
            await unless_held(self._ledger, task.id, self._ask(task.id))

    def _stored(self, task: Task, op: Operation) -> StoredCall:
        return self._catalog.stored(op, self._ledger.transcript(task.id))

    def _needs_preview(self, task: Task, op: Operation, call: StoredCall) -> bool:
        previews = self._ledger.transcript(task.id).previews
        return has_preview(call) and op.by != "owner" and op.id not in previews

    async def _preview(self, task: Task, op: Operation, call: StoredCall) -> None:
        mounted = self._folders.mounted(task, op, call, looking=True)
        if not task.labels.covers(labels := mounted.labels | call.labels):
            self._ledger.record(task.id, e.Labelled(labels))
        self._ledger.record(task.id, await self._scrutiny.previewed(op, call, mounted))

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
        transcript = self._ledger.transcript(task.id)
        preview, twin = transcript.previews.get(op.id), transcript.proposals[op.id].twin
        return self._scrutiny.judged(task, op, call, mounted, preview, twin)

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
        contacts = await self._scrutiny.contacts(places)
        if asking := self._asking(task_id):
            card = card_for(self._ledger, self._ledger.task(task_id), asking, contacts)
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
