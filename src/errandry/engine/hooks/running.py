"""Running the owner's hooks before a step, and recording what they give."""

from collections.abc import Sequence

import msgspec

from errandry.core import events as e
from errandry.core.context.cutting import cut
from errandry.core.conversation import Answer, Call, Turn
from errandry.core.excerpt import with_handle
from errandry.core.hook import (
    Hook,
    HookEvent,
    HookSwitched,
    Kind,
    Order,
    Outcome,
    Point,
    Result,
    Step,
)
from errandry.core.notices.notice import Queued, Words, notice_id
from errandry.core.quoting import one_line
from errandry.core.task import State, Task
from errandry.engine.catalog import Catalog
from errandry.engine.hooks.cells import HookCells
from errandry.inference.thinker import Thinker
from errandry.ledger.ledger import Ledger, SideEvent

_NOTE_TOKENS = 700
_FAULT_CHARS = 120


class Hooking:
    def __init__(
        self, ledger: Ledger, catalog: Catalog, thinker: Thinker, cells: HookCells
    ) -> None:
        self._ledger, self._catalog, self._thinker, self._cells = ledger, catalog, thinker, cells
        self._on: list[Hook] | None = None

    @property
    def on(self) -> Sequence[Hook]:
        """Those that are switched on, in the order in which they run."""
        if self._on is None:
            self._on = sorted(self._ledger.hooks.all("on"), key=lambda hook: hook.id)
        return self._on

    def observe(self, event: SideEvent) -> None:
        if isinstance(event, HookEvent):
            self._on = None

    def hear(self, task_id: str) -> None:
        """A task that waits or has ended keeps no process."""
        if task_id in self._cells.resting and self._ledger.task(task_id).state is not State.RUNNING:
            self._cells.release(task_id)

    async def before(self, task_id: str) -> bool:
        """Returns whether the step is still the model's to take."""
        seen = self._ledger.task(task_id).seq
        for op in list(self._ledger.transcript(task_id).calls) if self._at("after_result") else ():
            await self._reword(task_id, op)
        if await self._route(task_id, seen):
            return False
        for hook in self._at("before_step"):
            outcome = await self._run(task_id, hook, "before_step", self._step(task_id))
            text = cut((outcome.text or "").strip(), _NOTE_TOKENS)
            if text and text != self._ledger.transcript(task_id).advice.get(hook.id):
                self._tell(task_id, hook, "", text)
        task = self._ledger.task(task_id)
        return task.state is State.RUNNING and not task.stopping and task.owner_spoke <= seen

    def _at(self, point: Point) -> list[Hook]:
        return [hook for hook in self.on if point in hook.points]

    async def _reword(self, task_id: str, op: str) -> None:
        """Each hook gets the whole result as the one before has left it."""
        transcript = self._ledger.transcript(task_id)
        called, seq = transcript.calls[op], transcript.results.get(op)
        answer = transcript.history.at(called.place)
        if called.reworded or not seq or not isinstance(answer, Answer):
            return
        report = getattr(next(self._ledger.entries(task_id, seq - 1)).event, "body", None)
        text, by = report.text if isinstance(report, e.Report) else answer.text, None
        for hook in self._at("after_result"):
            result = _result(called.call, text, answer.failed)
            outcome = await self._run(task_id, hook, "after_result", result=result)
            if outcome.text is not None and outcome.text != text:
                text, by = outcome.text, hook
        if by:
            size = self._thinker.page_size(bool(self._ledger.task(task_id).parent))
            self._tell(task_id, by, op, with_handle(text, size, transcript.errand, op) or text)

    async def _route(self, task_id: str, seen: int) -> bool:
        """A route is asked about the request, and again after each call that it has made.

        Never about later words: its answer to those would end an errand that is under way.
        """
        task, transcript = self._ledger.task(task_id), self._ledger.transcript(task_id)
        made = [one.call for one in transcript.calls.values()]
        for hook in () if task.parent or task.only or task.owner_spoke else self._at("route"):
            if task.seen and not (made and hook.id == transcript.routed_by):
                continue
            outcome = await self._run(task_id, hook, "route", self._step(task_id))
            calls = (outcome.call,) if outcome.call and outcome.call not in made else ()
            if calls or (outcome.text or "").strip():
                exchange = e.Exchange(Turn(outcome.text or "", calls))
                events: list[e.TaskEvent] = [
                    e.Replied("", seen, len(calls), body=exchange, hook=hook.id)
                ]
                for call in calls:
                    op = self._ledger.task(task_id).next_op()
                    events += self._catalog.propose(op, call.name, call.arguments)
                self._ledger.record(task_id, *events)
                return True
        return False

    def _step(self, task_id: str) -> Step:
        task, transcript = self._ledger.task(task_id), self._ledger.transcript(task_id)
        latest = () if task.owner_spoke > task.seen else transcript.calls.values()
        results = [
            _result(called.call, answer.text, answer.failed)
            for called in latest
            if isinstance(answer := transcript.history.at(called.place), Answer)
        ]
        kind: Kind = "subtask" if task.parent else "run" if task.unattended else "errand"
        return Step(self._request(task), task.steps + 1, kind, task.labels.untrusted, results)

    def _request(self, task: Task) -> str:
        """Without the words that Errandry puts before a run's errand or a subtask's brief."""
        whole, bare = self._ledger.transcript(task.id).errand, ""
        if task.parent and not task.owner_spoke:
            bare = self._ledger.transcript(task.parent).briefs.get(task.id, "")
        elif task.unattended:
            bare = self._ledger.routines.get(task.routine).terms.errand
        return bare if bare and whole.endswith(bare) else whole  # A routine may have been edited.

    def _tell(self, task_id: str, hook: Hook, op: str, text: str) -> None:
        """Words that stand in the hook's source are the owner's. Others may echo a stranger's."""
        fenced = self._ledger.task(task_id).labels.untrusted and text not in hook.source
        self._ledger.record(task_id, e.Hooked(hook.id, op, fenced, text))

    async def _run(
        self,
        task_id: str,
        hook: Hook,
        point: Point,
        step: Step | None = None,
        result: Result | None = None,
    ) -> Outcome:
        """A hook that fails is switched off, and gives nothing."""
        outcome = await self._cells.run(task_id, Order(hook.id, hook.source, point, step, result))
        self.hear(task_id)  # It may have begun to wait meanwhile.
        if not outcome.fault:
            return outcome
        if hook in self.on:
            task, fault = self._ledger.task(task_id), one_line(outcome.fault, _FAULT_CHARS)
            words = Words(
                f"Your hook “{hook.id}” failed in {point} and was switched off. Tasks go on without"
                " it until you mend it from a terminal. Then run `errandry hooks add FILE`, or"
                f" `errandry hooks enable {hook.id}` to try it as it is.",
                f"{fault}. {outcome.detail[:500]}".strip(),
            )
            key = notice_id("hook", hook.id, hook.version)
            self._ledger.arrange(
                HookSwitched(hook.id, "broken", fault),
                Queued(key, task.chat, "trouble", labels=task.labels, body=words),
            )
        return Outcome()


def _result(call: Call, text: str, failed: bool) -> Result:
    try:
        arguments = msgspec.json.decode(call.arguments, type=dict[str, object])
    except (msgspec.DecodeError, RecursionError):
        arguments = {}
    return Result(call.name, arguments, text, failed)
