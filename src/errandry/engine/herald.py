"""The notices that tasks give."""

from collections.abc import Sequence

from errandry.core import events as e
from errandry.core.task import Task
from errandry.core.transcript import Transcript
from errandry.ledger.ledger import Ledger, SideEvent


class Herald:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def follow(
        self, task: Task, transcript: Transcript, events: Sequence[e.TaskEvent]
    ) -> list[SideEvent]:
        return []
