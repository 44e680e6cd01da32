"""What a task may do to goals, as events that commit with its call's result."""

from collections.abc import Sequence
from dataclasses import dataclass

from errandry.core import events as e
from errandry.core.errors import ToolError
from errandry.core.goals import events as g
from errandry.core.goals.goal import MAX_REMARK_CHARS, Goal, Wish, served_goal, within
from errandry.core.goals.outlook import Outlook
from errandry.core.notices.notice import Queued, Topic, Words, notice_id
from errandry.core.operation import Operation
from errandry.core.routines.routine import Routine
from errandry.core.task import Task
from errandry.core.timing import Timing
from errandry.core.tool import Need
from errandry.engine.goals.evidence import evidence_for
from errandry.engine.goals.keeping import GoalKeeping, Origin
from errandry.engine.goals.outlook import outlook
from errandry.engine.routines.desk import asked_in, check_shown
from errandry.ledger.ledger import Ledger, SideEvent


@dataclass
class TaskGoals:
    ledger: Ledger
    goals: GoalKeeping
    task: Task
    op: Operation
    needs: tuple[Need, ...]
    events: list[e.TaskEvent]
    also: list[SideEvent]

    def all(self) -> Sequence[Outlook]:
        confined = self._own and self.task.unattended
        found = [self.goals.get(self._own)] if confined else self._open_goals()
        return [outlook(self.ledger, self._seen(goal)) for goal in found]

    def get(self, goal: str) -> Outlook:
        return outlook(self.ledger, self._named(goal))

    def set(self, wish: Wish, review: Timing) -> Goal:
        task = self.task
        if task.unattended:
            raise ToolError("A run cannot set a goal, or change one's aim. Tell the owner.")
        asked = asked_in(self.ledger.transcript(task.id))
        origin = Origin(task.chat, asked, task.limits, task.labels, task.id)
        goal, events = self.goals.setting(wish, review, self.needs, origin)
        self.also += events
        self._mention(goal, "set", goal.aim.text)
        return goal

    def plan(self, goal: str, plan: g.Plan) -> int:
        found = self._steered(goal, "change the plan")
        if found.id != self._own:
            check_shown(self.ledger, self.op, {found.key})
            self._mention(found, "replanned", plan.text)
        self.also.append(self.goals.planning(found, plan, self.task.id, self.task.labels))
        return found.version.number + 1 if found.version else 1

    def progress(self, goal: str, text: str, quote: str) -> g.Basis:
        text = within("progress", text, MAX_REMARK_CHARS)
        quote = within("evidence", quote, MAX_REMARK_CHARS, needed=False)
        found, task = self._written(goal), self.task
        evidence = evidence_for(self.ledger, task, found, quote)
        body = g.Progress(text, evidence.quote, evidence.source)
        event = g.Progressed(found.id, evidence.basis, task.id, evidence.ref, task.labels, body)
        self.also += self.goals.progressing(found, event)
        return evidence.basis

    def step(self, goal: str, errand: str, timing: Timing | None) -> Routine:
        found, task = self._steered(goal, "start another"), self.task
        if found.id != self._own:  # A step has the goal's grants, which another task has not.
            raise ToolError("Only a review of the goal can start a step. Do the work here instead.")
        made, events = self.goals.stepping(found, errand.strip(), timing, task.labels, task.limits)
        self.also += events
        return made

    def end(self, goal: str, outcome: g.Outcome, why: str) -> None:
        """A page could talk a task into ending a goal, so the owner hears of what such do."""
        found, task = self._steered(goal, "end its goal"), self.task
        why = within("reason", why, MAX_REMARK_CHARS, needed=False)
        if task.unattended and outcome != "achieved":
            raise ToolError("Only the owner can drop a goal. Tell them why you would.")
        self.also += self.goals.ending(found, g.Ended(found.id, outcome, task.id, task.labels, why))
        labels = task.labels | found.labels
        if task.unattended or labels.untrusted:
            topic: Topic = "news" if task.unattended else "aside"
            said = f"Task {task.id} has ended goal {found.id} as {outcome}:"
            words = Words(said, f"{found.aim.text}\n{why}".strip())
            key = notice_id(found.key, "ended")
            self.also.append(Queued(key, found.chat, topic, task.id, labels=labels, body=words))

    def _mention(self, goal: Goal, done: str, quote: str) -> None:
        task = self.task
        if task.labels.untrusted and not self.op.approved:
            words = Words(
                f"Task {task.id}, which had read outside text, {done} goal {goal.id}:", quote
            )
            key, labels = notice_id(self.op.id, done), task.labels | goal.labels
            self.also.append(Queued(key, goal.chat, "aside", task.id, labels=labels, body=words))

    @property
    def _own(self) -> str:
        """The goal that this task is a run of, if it is one."""
        routine = self.task.routine
        return served_goal(self.ledger.routines.get(routine).serves) if routine else ""

    def _open_goals(self) -> list[Goal]:
        return self.ledger.goals.all("active", "paused")

    def _seen(self, goal: Goal) -> Goal:
        self.events.append(e.Labelled(goal.labels))
        return goal

    def _named(self, key: str) -> Goal:
        key = served_goal(key.strip()) or key.strip()
        if self._own and self.task.unattended and key not in ("", self._own):
            raise ToolError(f"This run belongs to goal {self._own}, and cannot touch another.")
        if key or self._own:
            return self._seen(self.goals.get(key or self._own))
        if len(there := self._open_goals()) == 1:
            return self._seen(there[0])
        raise ToolError("Give the goal's id, from goal_show." if there else "No goal is set.")

    def _written(self, key: str) -> Goal:
        if self.task.unattended and not self._own:
            raise ToolError("This run belongs to no goal, so it can only read them.")
        return self._named(key)

    def _steered(self, key: str, what: str) -> Goal:
        goal = self._written(key)
        if self.task.unattended and goal.role_of(self.task.routine) == "step":
            raise ToolError(f"A step cannot {what}. Your reply goes to the goal's next review.")
        return goal
