"""What a task may do with skills, as events that commit with its result."""

from collections.abc import Sequence
from dataclasses import dataclass

from errandry.core import events as e
from errandry.core.errors import ToolError
from errandry.core.labels import joined
from errandry.core.notices.notice import Queued, Words
from errandry.core.skills.bundle import Bundle
from errandry.core.skills.fit import ranked
from errandry.core.skills.skill import AGENT, Skill
from errandry.core.task import Task
from errandry.engine.skills.library import Library, notice_of
from errandry.ledger.ledger import Ledger, SideEvent

_MAX_DRAFTS = 20


@dataclass
class TaskSkills:
    ledger: Ledger
    task: Task
    events: list[e.TaskEvent]
    also: list[SideEvent]

    def open(self, key: str) -> tuple[Skill, Bundle] | None:
        library = Library(self.ledger)
        if (skill := library.usable(key)) is None:
            return None
        self._take_on([skill])
        return skill, library.bundle(skill)

    def find(self, words: str, limit: int) -> Sequence[Skill]:
        fitting = ranked(Library(self.ledger).active(), words)
        found = [one for one in fitting if self.task.labels.covers(one.labels)] or fitting
        self._take_on(found[:limit])
        return found[:limit]

    def names(self) -> tuple[Sequence[str], int]:
        active = Library(self.ledger).active()
        names = [one.name for one in active if self.task.labels.covers(one.labels)]
        return names, len(active) - len(names)

    def draft(self, bundle: Bundle) -> None:
        task, library = self.task, Library(self.ledger)
        if task.parent:
            raise ToolError("A subtask cannot draft a skill. Say in your reply what it should say.")
        waiting = [one for one in self.ledger.skills.all("draft") if one.by == AGENT]
        if sum((x.task, x.name) != (task.id, bundle.manual.name) for x in waiting) >= _MAX_DRAFTS:
            raise ToolError(
                f"{_MAX_DRAFTS} drafts wait for the owner, who must decide those first."
            )
        skill, events = library.adding(bundle, AGENT, task.id, task.labels)
        said = f"A new skill waits for you. Read it with `errandry skills approve {skill.id}`:"
        words = Words(said, f"{skill.name}: {skill.description}")
        told = Queued(notice_of(skill.id), task.chat, "news", task.id, "", task.labels, words)
        self.also += [*events, told]

    def _take_on(self, skills: Sequence[Skill]) -> None:
        labels = joined(skill.labels for skill in skills)
        if not self.task.labels.covers(labels):
            self.events.append(e.Labelled(labels))
