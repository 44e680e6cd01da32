"""What a tool's host function may do to its task, as events that commit with its result."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from errandry.core import events as e
from errandry.core.arrangements import LayoutAnswered
from errandry.core.context.passages import Passage, passages
from errandry.core.errors import ToolError
from errandry.core.labels import joined
from errandry.core.limits import Limits
from errandry.core.operation import Operation
from errandry.core.statements import Answers
from errandry.core.task import Task
from errandry.core.tool import Tool
from errandry.engine.artifacts.desk import TaskArtifacts
from errandry.engine.artifacts.gallery import Gallery
from errandry.engine.catalog import StoredCall
from errandry.engine.extensions.desk import TaskConnectors
from errandry.engine.folders import named_folders
from errandry.engine.goals.desk import TaskGoals
from errandry.engine.goals.keeping import GoalKeeping
from errandry.engine.goals.suggestions import Suggesting
from errandry.engine.memory.desk import TaskMemories
from errandry.engine.memory.keeping import Memories
from errandry.engine.routines.desk import TaskRoutines
from errandry.engine.routines.making import Routines
from errandry.engine.skills.desk import TaskSkills
from errandry.engine.subtasks import delegated
from errandry.engine.zone import zone_of
from errandry.ledger.ledger import Ledger, SideEvent


@dataclass
class TaskDesk:
    ledger: Ledger
    keeping: Routines
    gallery: Gallery
    remembering: Memories
    task: Task
    op: Operation
    call: StoredCall
    tools: Sequence[Tool[Any]]
    page_size: int
    cancel: Callable[[str], None]
    events: list[e.TaskEvent] = field(default_factory=list)
    also: list[SideEvent] = field(default_factory=list)

    @property
    def now(self) -> float:
        return self.ledger.now()

    @property
    def zone(self) -> str:
        return zone_of(self.ledger.standing.settings)

    @property
    def fingerprint(self) -> str:
        return self.ledger.transcript(self.task.id).previews[self.op.id].fingerprint

    @property
    def routines(self) -> TaskRoutines:
        self._not_in_a_subtask("touch schedules and watches")
        return TaskRoutines(
            self.ledger, self.keeping, self.task, self.op, self.call, self.events, self.also
        )

    @property
    def goals(self) -> TaskGoals:
        self._not_in_a_subtask("touch goals")
        goals, needs = GoalKeeping(self.ledger, self.keeping), self.call.action.needs
        return TaskGoals(self.ledger, goals, self.task, self.op, needs, self.events, self.also)

    @property
    def artifacts(self) -> TaskArtifacts:
        return TaskArtifacts(self.ledger, self.gallery, self.task.id, self.events, self.also)

    @property
    def memories(self) -> TaskMemories:
        return TaskMemories(self.ledger, self.remembering, self.task.id, self.events, self.also)

    @property
    def skills(self) -> TaskSkills:
        return TaskSkills(self.ledger, self.task, self.events, self.also)

    @property
    def connectors(self) -> TaskConnectors:
        self._not_in_a_subtask("touch connectors")
        return TaskConnectors(self.ledger, self.op, self.events, self.also)

    def folders(self) -> Sequence[str]:
        folders = named_folders(self.ledger.standing)
        self.events.append(e.Labelled(joined(folders.values())))
        return sorted(folders)

    def load(self, names: Sequence[str]) -> None:
        self.events.append(e.ToolsLoaded(tuple(names)))

    def ask(self, question: str) -> None:
        self._not_in_a_subtask("ask the owner")
        if self.task.asking:
            raise ToolError("Ask one question at a time.")
        self.events.append(e.Asked(question))

    def suggest(self, about: str, text: str, why: str) -> None:
        suggesting = Suggesting(self.ledger, self.keeping)
        self.also.append(suggesting.suggesting(self.task, about, text, why))

    def remember_layout(self, layout: str, answers: Answers) -> None:
        transcript = self.ledger.transcript(self.task.id)
        remarks, earlier = transcript.remarks, transcript.request.earlier
        replied = [remark.by for remark in remarks[-2:]] == ["agent", "owner"]
        # In a chat, the answer to a question that ended one task is the request of the next.
        asked_before = bool(earlier) and "?" in earlier[-1].answer and not self.task.routine
        follows_up = asked_before and layout not in self.ledger.standing.layouts
        if not (replied or follows_up):
            raise ToolError(
                "Only the owner can settle this. Put the question with ask_owner first."
            )
        self.also.append(LayoutAnswered(layout, answers))

    def narrow(self, limits: Limits) -> Limits:
        self.events.append(e.Limited(limits))
        return self.task.limits.narrowed(limits)

    def delegate(self, brief: str, only: Sequence[str] = ()) -> str:
        self._not_in_a_subtask("start another")
        assert not only or brief == self.call.action.brief
        self.events.append(event := delegated(self.task, brief, only))
        return event.subtask

    def result(self, handle: str) -> str | None:
        seq = self.ledger.transcript(self.task.id).results.get(handle)
        event = next(self.ledger.entries(self.task.id, seq - 1)).event if seq else None
        if not isinstance(event, e.Done | e.Failed | e.Detached | e.Returned) or event.body is None:
            return None
        return event.body.text

    def passages(self) -> Iterator[Passage]:
        entries = self.ledger.entries(self.task.id)
        return passages(self.task.id, ((entry.seq, entry.event) for entry in entries))

    def stop(self, handle: str) -> None:
        op = self.task.ops.get(handle)
        if handle in self.task.subtasks:
            self.events.append(e.CalledOff(handle))
        elif op is None or op.deadline is None:
            raise ToolError(f"No background command or subtask has the handle {handle!r}.")
        else:
            self.cancel(handle)

    def _not_in_a_subtask(self, deed: str) -> None:
        if self.task.parent:
            raise ToolError(f"A subtask cannot {deed}. Say in your reply what is needed.")
