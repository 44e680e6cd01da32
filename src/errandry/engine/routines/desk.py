"""What a task may do to routines, as events that commit with its call's result."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from errandry.core import events as e
from errandry.core.errors import ToolError
from errandry.core.goals.goal import served_goal
from errandry.core.labels import joined
from errandry.core.operation import Operation
from errandry.core.routines.routine import Routine, Terms
from errandry.core.task import Task, task_of
from errandry.core.timing import Once
from errandry.core.transcript import Transcript
from errandry.engine.catalog import StoredCall
from errandry.engine.routines import telling
from errandry.engine.routines.making import Routines, granting
from errandry.ledger.ledger import Ledger, SideEvent

_MAX_MADE_BY_A_TASK = 100
_ASKED_CHARS = 4000


def asked_in(transcript: Transcript) -> str:
    """What the owner has said in this task itself."""
    return "\n".join(transcript.trail.words[len(transcript.request.earlier) :])[-_ASKED_CHARS:]


def check_shown(ledger: Ledger, op: Operation, tied_to: Iterable[str]) -> None:
    """Raise unless the owner has approved this call on a card that showed all such grants."""
    its = {grant.id for grant in ledger.standing.grants_within(*tied_to)}
    if not its <= set(_shown(ledger, op)):
        raise ToolError("It has grants that no card for this call showed. Make the call again.")


def _shown(ledger: Ledger, op: Operation) -> tuple[str, ...]:
    preview = ledger.transcript(task_of(op.id)).previews.get(op.id)
    return preview.grants if preview and op.approved else ()


@dataclass
class TaskRoutines:
    ledger: Ledger
    routines: Routines
    task: Task
    op: Operation
    call: StoredCall
    events: list[e.TaskEvent]
    also: list[SideEvent]

    def all(self) -> Sequence[Routine]:
        found = self.ledger.routines.all("active", "paused")
        self.events.append(e.Labelled(joined(one.labels for one in found)))
        return found

    def get(self, routine: str) -> Routine:
        found = self.routines.get(routine)
        self.events.append(e.Labelled(found.labels))
        return found

    def add(self, terms: Terms) -> Routine:
        task, transcript, action = self.task, self.ledger.transcript(self.task.id), self.call.action
        once = terms.timing is not None and isinstance(terms.timing.rule, Once)
        if task.unattended and not (once and terms.kind == "schedule" and not terms.errand):
            raise ToolError(
                "This task is a run of something that is already set up, and that goes on by"
                " itself. Do its work now. All that it can add is a reminder for one time."
            )
        there = self.ledger.routines.all("active", "paused", chat=task.chat)
        if sum(routine.parent == task.id for routine in there) >= _MAX_MADE_BY_A_TASK:
            raise ToolError(f"One task can set up {_MAX_MADE_BY_A_TASK} things at most.")
        terms = self.routines.checked(replace(terms, asked=asked_in(transcript)))
        if not set(self.routines.looks_at(terms)) <= set(action.destinations):
            raise ToolError(f"{self.call.tool.name} named a URL that it had not declared.")
        for twin in there:
            if replace(twin.terms, asked=terms.asked) == terms and not action.needs:
                raise ToolError(f"That is set up already, as the {twin.name}.")
        # A reminder that a goal's run sets is paused and ended with that goal.
        serves = self.routines.get(task.routine).serves if task.unattended else ""
        goal = self.ledger.goals.find(served_goal(serves))
        if goal and goal.status != "active":
            raise ToolError(f"Goal {goal.id} is {goal.status}, so it starts nothing.")
        # The task's labels still lack those of what this very call has seen.
        labels = task.labels | joined(x.labels for x in self.events if isinstance(x, e.Labelled))
        made, events = self.routines.making(
            terms, task.chat, action.needs, task.id, serves, labels, task.limits
        )
        shown = (self.ledger.standing.grants.get(key) for key in _shown(self.ledger, self.op))
        self.also += [*events, *granting(made.id, (grant.scope for grant in shown if grant))]
        if action.runs and task.labels.untrusted and not self.op.approved:
            said = f"was set up by task {task.id}, which had read outside text."
            self.also.append(telling.about(made, "aside", said, terms.errand, cause="made"))
        return made

    def change(self, routine: str, terms: Terms) -> Routine:
        old = self._steered(routine, "changed")
        if (terms.kind, terms.errand, terms.probe) != (
            old.terms.kind,
            old.terms.errand,
            old.terms.probe,
        ):
            raise ToolError("What it does cannot be changed. End it, and set up another.")
        self._check_may_stretch(old)
        event = self.routines.changing(old, terms, self.task.labels, self.task.limits)
        self.also.append(event)
        return old.after(self.ledger.now(), event)

    def pause(self, routine: str) -> None:
        old = self._steered(routine, "paused")
        self.also += self.routines.pausing(old, f"Task {self.task.id} paused it.")

    def resume(self, routine: str) -> None:
        self._check_may_stretch(old := self._steered(routine, "resumed"))
        self.also += self.routines.resuming(old)

    def end(self, routine: str) -> None:
        old = self._steered(routine, "ended")
        self.also += self.routines.ending(old, f"Task {self.task.id} ended it.")

    def _check_may_stretch(self, routine: Routine) -> None:
        if self.task.unattended:
            raise ToolError("A run cannot change or resume what it is a run of. Tell the owner.")
        check_shown(self.ledger, self.op, routine.lineage)

    def _steered(self, key: str, done: str) -> Routine:
        """A page could talk a task into silencing a watch, so the owner hears of what such do."""
        task, routine = self.task, self.get(key)
        if task.unattended and routine.id != task.routine:
            raise ToolError("A run can pause or end only the thing that it is a run of.")
        if task.unattended or task.labels.untrusted:
            words = f"was {done} by task {task.id}."
            self.also.append(telling.about(routine, "aside", words, cause=(task.id, task.seq)))
        return routine
