"""What a new task takes over from its chat. Older turns drop out, and their labels with them."""

from typing import NamedTuple

from errandry.core import events as e
from errandry.core.labels import CLEAN, Labels
from errandry.core.task import OPEN, State
from errandry.engine.folders import Folders
from errandry.ledger.ledger import Ledger

RECENT_TURNS, RECENT_SECONDS, RECENT_SUBTASKS = 6, 2 * 3600, 8


class Earlier(NamedTuple):
    turns: tuple[e.EarlierTurn, ...]
    labels: Labels
    folders: tuple[str, ...]


def earlier_in(ledger: Ledger, folders: Folders, chat: str | None) -> Earlier:
    """A chat's latest finished turns, oldest first."""
    rows = ledger.store.listings(RECENT_TURNS, chat=chat, routine="") if chat else []
    since = ledger.now() - RECENT_SECONDS
    turns, labels, left = [], CLEAN, []
    for row in reversed(rows):
        if row.state in OPEN or row.changed_at <= since:
            continue
        task, transcript = ledger.task(row.id), ledger.transcript(row.id)
        turns.append(e.EarlierTurn(task.id, transcript.request.text, transcript.ending or "…"))
        labels |= task.labels
        # A failed task can be resumed, and its folder would then outgrow these labels.
        if task.state is not State.FAILED:
            # Its answer may point to the files of its last subtasks.
            theirs = [one for one in task.earlier if ledger.store.count(id=one, parent=task.id)]
            left += theirs[-RECENT_SUBTASKS:] + [task.id] * folders.has_files(task.id)
    return Earlier(tuple(turns), labels, tuple(left))
