"""What the runs of goals and suggestions are told, and what comes back from them."""

from collections.abc import Sequence

from errandry.core import events as e
from errandry.core.conversation import Note
from errandry.core.goals import events as g
from errandry.core.goals.goal import MAX_REMARK_CHARS, Goal, served_goal
from errandry.core.notices.notice import Queued, Words, notice_id
from errandry.core.routines.routine import Routine
from errandry.core.task import Task
from errandry.core.transcript import Transcript
from errandry.engine.goals import errands as goal_errands
from errandry.engine.goals.lookouts import SUGGESTIONS
from errandry.engine.goals.outlook import outlook
from errandry.engine.goals.suggestions import Suggesting
from errandry.engine.routines.making import Routines
from errandry.engine.routines.runs import Brief
from errandry.engine.zone import zone_of
from errandry.ledger.ledger import Ledger, SideEvent

_TOLD = "note/goals"


class Briefing:
    def __init__(self, ledger: Ledger, routines: Routines) -> None:
        self._ledger, self._suggesting = ledger, Suggesting(ledger, routines)

    def brief(self, routine: Routine) -> Brief:
        if routine.serves == SUGGESTIONS:
            return self._suggesting.brief()
        if (goal := self._served(routine)) is None:
            return Brief()
        standing, now = self._ledger.standing, outlook(self._ledger, goal)
        words, said = now.in_words(zone_of(standing.settings)), "This run serves a goal:"
        fenced = Note(said, words, f"goal {goal.id}")
        notes = [fenced if goal.labels.untrusted else Note(f"{said}\n{words}")]

        granted = [one.scope.tool for one in standing.grants.values() if one.within == goal.key]
        notes += [Note(goal_errands.MAY_EDIT)] * bool(granted)
        reading = goal_errands.CALENDAR_READING if granted or now.follows_calendar else ()
        tools = (*goal_errands.TOOLS[goal.role_of(routine.id)], *reading, *granted)
        return Brief(tuple(notes), goal.labels, tools)

    async def supply(self, task_id: str) -> list[e.TaskEvent]:
        """The words "I ran 8 km" name no goal. The aims stay out, since they would bring labels."""
        task = self._ledger.task(task_id)
        if task.routine or task.parent or _TOLD in task.supplied:
            return []
        if not self._ledger.goals.all("active"):
            return []
        note = Note(goal_errands.MAY_BE_PROGRESS)
        return [e.ToolsLoaded(goal_errands.HEARING), e.Supplied(refs=(_TOLD,), body=note)]

    def follow(
        self, task: Task, transcript: Transcript, events: Sequence[e.TaskEvent]
    ) -> list[SideEvent]:
        ended = next((event for event in events if isinstance(event, e.Ended)), None)
        if ended is None or task.parent or not task.routine:
            return []
        routine = self._ledger.routines.get(task.routine)
        if (goal := self._served(routine)) is None:
            return []
        if any(step.routine == routine.id for step in goal.steps):
            result = transcript.ending[:MAX_REMARK_CHARS]
            return [g.StepEnded(goal.id, routine.id, task.id, ended.state, task.labels, result)]
        if routine.id != goal.review:
            return []
        last = routine.status == "ended" and goal.status == "active"
        unplanned = ended.state == "completed" and goal.status == "active" and not goal.version
        told = [_unreviewed(goal)] if last else [_unplanned(goal)] * unplanned
        return [*self._suggesting.hearing_of(goal), *told]

    def observe(self, event: SideEvent) -> None:
        """A goal's end stops its open runs, but for the one that has ended it."""
        if isinstance(event, g.Ended):
            goal = self._ledger.goals.get(event.id)
            its = self._ledger.routines.all(chat=goal.chat, containing=goal.key)
            for task in {run for one in its if one.serves == goal.key for run in one.runs}:
                if task != event.task:
                    self._ledger.record(task, e.StopRequested())

    def _served(self, routine: Routine) -> Goal | None:
        key = served_goal(routine.serves)
        return self._ledger.goals.find(key) if key else None


def _unreviewed(goal: Goal) -> Queued:
    resume = f"errandry goal resume {goal.id} --review WHEN"
    said = f"Goal {goal.id} has had its last review. End it, or go on with `{resume}`."
    key, words = notice_id(goal.key, goal.review), Words(said, goal.aim.text)
    return Queued(key, goal.chat, "trouble", labels=goal.labels, body=words)


def _unplanned(goal: Goal) -> Queued:
    said = (
        f"Goal {goal.id} was reviewed, and still has no plan. See `errandry goal show {goal.id}`."
    )
    key, words = notice_id(goal.key, "unplanned"), Words(said, goal.aim.text)
    return Queued(key, goal.chat, "trouble", labels=goal.labels, body=words)
