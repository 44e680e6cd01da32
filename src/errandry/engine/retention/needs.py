"""Why an old task or notice must stay as it is."""

from collections.abc import Iterator

from errandry.core.events import Rewound
from errandry.core.notices.notice import Notice
from errandry.core.task import OPEN, Task, task_of
from errandry.ledger.ledger import Ledger


class Needs:
    """It is made once for a round: nothing new comes to refer to a task that has long ended."""

    def __init__(self, ledger: Ledger, until: float) -> None:
        self._ledger, self._until = ledger, until
        self._serving = {task_of(name): why for name, why in _serving(ledger) if name}

    def of_task(self, task_id: str) -> str:
        """The reason, or nothing. A task and its subtasks stay or go together."""
        ledger = self._ledger
        root = ledger.task(ledger.task(task_id).root)
        for key in dict.fromkeys((root.id, task_id, *root.acted, *root.subtasks)):
            if not (one := ledger.task(key)).ending:
                return "still open"
            if one.ops:
                return "with an outcome that is not known"
            if why := self._serving.get(key):
                return why
            if not one.pruned and self._has_changed(key):
                return "changed since"
        return "with files that an open task uses" * self._is_mounted(root, task_id)

    def of_notice(self, notice: Notice) -> bool:
        store = self._ledger.store
        if notice.due_at is not None or (notice.is_decision and not notice.outcome):
            return True
        if notice.topic == "suggestion":  # One that was not taken up keeps its like from coming.
            return not store.count(id=notice.id)
        tasks = store.listings(id=notice.task) if notice.task else []
        return any(one.state in OPEN or one.in_doubt for one in tasks)

    def _has_changed(self, task_id: str) -> bool:
        """A restore leaves an event in each failed task, which does not count."""
        last = self._ledger.store.last(f"task/{task_id}")
        entries = self._ledger.entries(task_id) if last and last.at >= self._until else ()
        return any(x.at >= self._until and not isinstance(x.event, Rewound) for x in entries)

    def _is_mounted(self, root: Task, task_id: str) -> bool:
        store = self._ledger.store
        if all(chat != root.chat for chat, _ in store.chats_of(*OPEN)):
            return False
        rows = (row for state in OPEN for row in store.listings(state=state.value))
        turns = (self._ledger.task(row.id) for row in rows if row.chat == root.chat)
        return any(task_id in one.earlier for one in turns)


def _serving(ledger: Ledger) -> Iterator[tuple[str, str]]:
    """Tasks or their operations, each with what goes on that stems from it."""
    for routine in ledger.routines.all("active", "paused"):
        yield routine.parent, "behind a schedule or a watch"
    for goal in ledger.goals.all("active", "paused"):
        names = [step.task for step in goal.steps] + [goal.version.task if goal.version else ""]
        names += (name for entry in goal.entries for name in (entry.task, entry.ref))
        yield from ((name, "behind a goal") for name in names)
    for skill in ledger.skills.all("draft", "active", "off"):
        yield skill.task, "behind a skill"
