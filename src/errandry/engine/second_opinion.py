"""The owner's second model on a call that would leave a private task without a card."""

from errandry.core import events as e
from errandry.core.hits import Hit
from errandry.core.operation import Operation, Phase
from errandry.core.task import Task
from errandry.engine.budgets import Budgets
from errandry.engine.judge import Judged
from errandry.engine.screening_aids import Aids
from errandry.engine.screening_calls import reasons_for, written_by_the_model
from errandry.ledger.ledger import Ledger

_NO_BUDGET = Hit("unjudged", "Your screening model was not asked, since a budget is used up.")


class SecondOpinion:
    def __init__(self, ledger: Ledger, aids: Aids, budgets: Budgets) -> None:
        self._ledger, self._aids, self._budgets = ledger, aids, budgets

    def to_judge(self, task: Task, op: Operation, judged: Judged) -> str:
        """The text of a call that has to wait for an opinion, or else nothing."""
        settings, case = self._ledger.standing.settings, judged.case
        if not settings.screen_model or settings.screens == "off" or case is None:
            return ""
        unasked = op.phase is Phase.PROPOSED and judged.decision.verdict == "allow"
        if not (unasked and case.labels.private and op.by in ("model", "script")):
            return ""
        if op.id in self._ledger.transcript(task.id).suspicion.opinions:
            return ""
        return written_by_the_model(self._ledger, task, judged.action, case)

    async def ask(self, task: Task, op: Operation, judged: Judged, text: str) -> None:
        """Records the answer. The call is then put to the sentinel again."""
        hits = [_NO_BUDGET]
        if not (task.over_budget or self._budgets.is_used_up(task)):
            request = reasons_for(self._ledger, task, judged.action)
            with self._budgets.calling(task):
                hits = await self._aids.look_at_call(task.id, request, text)
        self._ledger.record(task.id, e.Screened(0, body=tuple(hits), call=op.id))
