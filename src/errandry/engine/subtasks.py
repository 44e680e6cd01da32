"""Keeping a task and its subtasks in step.

Each has its own stream, and one cannot commit with another. So nothing here is sent and hoped for:
`follow` compares the two as the ledger has them, and records what is missing. It runs after every
record, and before every step in case a crash came between. The parent's fold takes one result for
each subtask and refuses a second.
"""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from typing import Literal, cast

from errandry.core import events as e
from errandry.core.conversation import Note
from errandry.core.errors import NotFound, ToolError
from errandry.core.excerpt import with_handle
from errandry.core.ids import new_id
from errandry.core.labels import Labels
from errandry.core.limits import Budget, Limits
from errandry.core.task import Subtask, Task
from errandry.engine.catalog import Catalog
from errandry.engine.folders import Folders
from errandry.engine.receipts import receipts_of
from errandry.engine.stopping import withdrawn
from errandry.ledger.database import StorageError
from errandry.ledger.ledger import Ledger

_MAX_AT_ONCE, _MAX_IN_ALL = 8, 100
_SHARES, _ENDING_SECONDS = 4, 120
_ROLE = (
    "This is a subtask. Do just what its brief says, and reply with all that was found or done, and"
    " the sources. The reply goes to the task that wrote the brief, and the owner cannot be asked."
)

_OpenState = Literal["running", "waiting", "needs_approval", "blocked"]


def delegated(task: Task, brief: str, only: Sequence[str]) -> e.Delegated:
    """A new subtask gets a quarter of the budget that is neither spent nor lent out."""
    if len(task.subtasks) >= _MAX_AT_ONCE or task.subtask_count >= _MAX_IN_ALL:
        raise ToolError(
            f"A task can have {_MAX_AT_ONCE} subtasks at once, and {_MAX_IN_ALL} in all."
        )
    lent = [one.terms.budget for one in task.subtasks.values()]
    steps = task.budget.steps - task.steps - sum(one.steps for one in lent)
    spend = task.budget.spend - (task.cost or 0) - sum(one.spend for one in lent)
    if steps < _SHARES or spend < 0:
        raise ToolError("Too little of this task's budget is left for a subtask. Do it yourself.")
    return e.Delegated(new_id(), Budget(steps // _SHARES, spend / _SHARES), tuple(only), brief)


def links_followed(ledger: Ledger, task: Task) -> int:
    """By the whole errand, or each subtask would be a fresh allowance."""
    root = ledger.task(task.root)
    return root.links_followed + sum(ledger.task(key).links_followed for key in root.subtasks)


class Subtasks:
    def __init__(
        self, ledger: Ledger, catalog: Catalog, folders: Folders, page_size: Callable[[], int]
    ) -> None:
        self._ledger, self._catalog = ledger, catalog
        self._folders, self._page_size = folders, page_size

    def follow(self, task_id: str) -> None:
        root = self._ledger.task(task_id).root
        for key in list(self._ledger.task(root).subtasks):
            while (one := self._ledger.task(root).subtasks.get(key)) and self._align(root, one):
                pass

    def hear(self, task_id: str) -> None:
        """The record that this follows has been made, so its maker must not get an error."""
        with contextlib.suppress(StorageError):
            self.follow(task_id)

    async def call_off(self, task_id: str) -> None:
        """End a task's subtasks, so that its own ending has all their receipts and labels."""
        if open_ones := list(self._ledger.task(task_id).subtasks):
            self._ledger.record(task_id, *map(e.CalledOff, open_ones))
            for key in open_ones:
                self._ledger.announce(key)
            with contextlib.suppress(TimeoutError):  # They may be in line for this task's place.
                async with asyncio.timeout(_ENDING_SECONDS):
                    await self._ledger.until(task_id, lambda now: not now.subtasks)

    def _align(self, root: str, known: Subtask) -> bool:
        """Record one thing that is missing, if any is."""
        ledger, key, shares = self._ledger, known.terms.subtask, not known.terms.only
        parent = ledger.task(root)
        try:
            child = ledger.task(key)
        except NotFound:
            self._open(parent, known.terms)
            return True
        if child.ending:
            ledger.record(root, self._returned(child, child.ending))
        elif (parent.stopping or parent.ending or known.called_off) and not child.stopping:
            ledger.record(key, e.StopRequested())
        elif shares and not child.labels.covers(parent.labels):  # It can read the parent's folder.
            ledger.record(key, e.Labelled(parent.labels))
        elif shares and child.limits.narrowed(parent.limits) != child.limits:
            ledger.record(key, e.Limited(parent.limits))
        elif shares and (unheard := self._unheard(root, known)):
            ledger.record(key, e.OwnerSaid(unheard[0]), *withdrawn(child))
        elif child.state is not known.state:
            ledger.record(root, e.Mirrored(key, cast(_OpenState, child.state.value)))
        else:
            return False
        return True

    def _unheard(self, root: str, known: Subtask) -> list[str]:
        """What the owner has told the errand since the subtask began, and it has not been told."""
        remarks = (one for one in self._ledger.transcript(root).remarks if one.seq > known.since)
        said = [one.text for one in remarks if one.by == "owner" and one.text.strip()]
        return said[len(self._ledger.transcript(known.terms.subtask).remarks) :]

    def _open(self, parent: Task, terms: e.Delegated) -> None:
        transcript = self._ledger.transcript(parent.id)
        brief = transcript.briefs[terms.subtask]
        role = _ROLE
        if terms.only:
            labels, limits = Labels(untrusted=parent.labels.untrusted), Limits(True, True)
            words, folders = "", tuple[str, ...]()
        else:
            labels, limits = parent.labels, parent.limits.narrowed(Limits(no_pay=True))
            words = "\n".join(transcript.trail.words[len(transcript.request.earlier) :])
            folders = (*parent.earlier, *[parent.id] * self._folders.has_files(parent.id))
            role += f" That task's /work is /earlier/{parent.id} here." * (parent.id in folders)
        note = Note(f"{role}\nThe brief: {brief}", errand=True)
        opened = e.Opened(
            parent.chat,
            terms.budget,
            limits,
            labels,
            folders,
            e.Request(words, notes=(note,), title=f"Subtask: {brief[:200]}"),
            parent.routine,
            parent.channel,
            terms.only,
            parent=parent.id,
        )
        cued = [] if terms.only else self._catalog.cued(brief, in_run=True)
        self._ledger.open(terms.subtask, opened, *cued)

    def _returned(self, child: Task, state: e.Ending) -> e.Returned:
        transcript, size = self._ledger.transcript(child.id), self._page_size()
        text, has_files = transcript.ending, self._folders.has_files(child.id)
        if child.receipts:
            text += f"\n{receipts_of(self._ledger, child, transcript)}"
        text += f"\nIts files are in /earlier/{child.id}." * has_files
        short = with_handle(text, size, transcript.request.title, child.id)
        hits = tuple(transcript.suspicion.unanswered())
        return e.Returned(
            child.id,
            state,
            child.labels,
            child.steps,
            child.usage,
            child.cost,
            bool(child.receipts),
            tuple(child.made.items()),
            has_files,
            e.Report(text, short, f"subtask {child.id}", hits=hits),
            child.links_followed,
        )
