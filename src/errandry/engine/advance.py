"""`advance`: look at a task as the ledger has it, do the one next step, and return."""

from collections.abc import Sequence

from errandry.core import events as e
from errandry.core.operation import Phase
from errandry.core.task import State, Task
from errandry.engine.budgets import Budgets
from errandry.engine.dispatch import Dispatch
from errandry.engine.effects import Effects
from errandry.engine.folders import Folders
from errandry.engine.hooks.running import Hooking
from errandry.engine.pausing import is_paused
from errandry.engine.recovery import Recovery
from errandry.engine.stopping import unless_held, unless_stopped
from errandry.engine.subtasks import Subtasks
from errandry.engine.think import Thinking
from errandry.ledger.ledger import Ledger

MODEL_CALLS_AT_ONCE = 16

_WARNING = (
    "You have made the same call three times and got the same result. Do something different, or"
    " tell the owner what is in the way. One more repeat stops the task."
)
_CALLED_OFF = "It was stopped before it had finished."
_CIRCLES = "The model kept making the same call with the same result, even after a warning."


class Engine:
    def __init__(
        self,
        ledger: Ledger,
        thinking: Thinking,
        dispatch: Dispatch,
        effects: Effects,
        recovery: Recovery,
        folders: Folders,
        budgets: Budgets,
        subtasks: Subtasks,
        hooking: Hooking,
    ) -> None:
        self._ledger, self._thinking, self._dispatch = ledger, thinking, dispatch
        self.effects, self._recovery, self._folders = effects, recovery, folders
        self._budgets, self._subtasks, self._at_the_model = budgets, subtasks, 0
        self._hooking, self._at_once = hooking, budgets.at_once(MODEL_CALLS_AT_ONCE)
        self._in_line: dict[str, None] = {}

    async def advance(self, task_id: str) -> bool:
        """Returns False when there is nothing to do until some event or time comes."""
        self._in_line.pop(task_id, None)
        try:
            self._subtasks.follow(task_id)
            return await self._step(self._ledger.task(task_id))
        finally:
            if self._in_line and self._at_the_model < self._at_once:
                self._ledger.announce(next(iter(self._in_line)))

    async def _step(self, task: Task) -> bool:
        task_id, record, transcript = task.id, self._ledger.record, self._ledger.transcript(task.id)
        paused = is_paused(self._ledger)

        if orphan := self.effects.orphan(task):
            self._recovery.recover(task, orphan)
        elif task.stopping:
            if task.subtasks:  # They end first, so that its receipts are whole.
                return False
            await self.end(
                task_id, "cancelled", _CALLED_OFF if task.parent else "The owner stopped it."
            )
        elif task.held and not paused:
            record(task_id, e.Released())
        elif unknown := task.to_look_up:
            await unless_stopped(self._ledger, task_id, self._recovery.reconcile(task, unknown[0]))
        elif events := self._due(task) or _unwanted(task):
            record(task_id, *events)
        elif paused and not (task.head and task.head.by == "owner"):
            if task.held or task.state is not State.RUNNING:
                return False
            record(task_id, e.Held())
        elif op := task.head:
            its_turn = task.state is State.RUNNING or op.by == "owner"
            if not its_turn or op.phase in (Phase.ASKED, Phase.STARTED):
                return False
            await self._dispatch.take(task, op)
        elif task.state is not State.RUNNING or task.awaits_subtasks:
            return False
        elif task.by_rote:
            outcome = transcript.outcome
            await self.end(task_id, "failed" if outcome.failed else "completed", outcome.text)
        elif task.answered:
            await self.end(task_id, "completed", transcript.reply)
        elif task.over_budget:  # Only a subtask gets here. Another waits for the owner.
            await self.end(task_id, "failed", f"It used up its budget. {transcript.reply}".strip())
        elif (circle := _circle(transcript.recent)) and transcript.since_warning != 0:
            if transcript.since_warning and transcript.since_warning <= circle:
                await self.end(task_id, "failed", _CIRCLES)
            else:
                record(task_id, e.Noted(warning=True, body=_WARNING))
        elif self._at_the_model >= self._at_once:
            self._in_line[task_id] = None
            return False
        elif problem := await self._think(task_id):
            await self.end(task_id, "failed", problem)
        return True

    async def end(self, task_id: str, state: e.Ending, words: str) -> None:
        """Stop what runs, learn what became of it, give every open call a result, and close."""
        if running := self.effects.running(task_id):
            await self.effects.stop(running)
        await self._subtasks.call_off(task_id)
        while orphan := self.effects.orphan(self._ledger.task(task_id)):
            self._recovery.recover(self._ledger.task(task_id), orphan)
        for op in self._ledger.task(task_id).in_phase(Phase.UNKNOWN):
            await self._recovery.reconcile(self._ledger.task(task_id), op, last=True)

        never = "It was not carried out: the task ended first."
        ops = self._ledger.task(task_id).ops.values()
        self._ledger.record(
            task_id,
            *(op.given_up(never) for op in ops if op.unstarted),
            # A task that has ended before is here only because an undo went wrong.
            *[e.Ended(state, words)] * (not self._ledger.task(task_id).ending),
            also=self._ledger.standing.grants_ending(task_id),
        )
        self._folders.drop_handed(task_id)

    def _due(self, task: Task) -> list[e.TaskEvent]:
        now = self._ledger.now()
        waiting = (op for op in task.ops.values() if op.unstarted and op.expires_at is not None)
        if late := [op for op in waiting if (op.expires_at or 0) <= now]:
            return [op.given_up("It was not carried out: its card has expired.") for op in late]
        for card in () if is_paused(self._ledger) else task.cards.values():
            if card.remind_at <= now and card.card not in task.reminded:
                return [e.Reminded(card.card)]
        wake_at = task.deferred.until if task.deferred else task.retry_at
        return [e.Woke()] if wake_at is not None and wake_at <= now else []

    async def _think(self, task_id: str) -> str | None:
        """Hooks come before the daily budgets, since a step that they take costs nothing."""
        ledger, hooking = self._ledger, self._hooking
        self._at_the_model += 1
        try:
            if hooking.on and not await unless_held(ledger, task_id, hooking.before(task_id)):
                return None
            if self._budgets.postpone(task := ledger.task(task_id)):
                return None
            with self._budgets.calling(task):
                return await unless_held(ledger, task_id, self._thinking.step(task_id))
        finally:
            self._at_the_model -= 1


def _unwanted(task: Task) -> list[e.TaskEvent]:
    """Calls from before the owner's latest words do not run, unless they are half done.

    Nor does a read whose script has ended, since nobody would see its result.
    """
    unheard, events = task.owner_spoke > task.seen, list[e.TaskEvent]()
    for op in (op for op in task.ops.values() if op.unstarted and not op.unsettled):
        if op.overtaken or (unheard and op.by == "model"):
            events.append(
                op.given_up("Not run: the owner has said something new. Read that first.")
            )
        elif task.unheeded(op):
            events.append(op.given_up("Not run: its command has ended."))
    return events


def _circle(recent: Sequence[object]) -> int:
    """The length of the run, if the latest calls and results have gone round three times."""
    for period in (1, 2, 3):
        run = period
        while run < len(recent) and recent[-run - 1] == recent[-run - 1 + period]:
            run += 1
        if run >= 3 * period:
            return run
    return 0
