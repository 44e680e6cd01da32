"""What the runs of goals and suggestions are told."""

from collections.abc import Sequence

from errandry.core import events as e
from errandry.core.routine import Routine
from errandry.core.task import Task
from errandry.core.transcript import Transcript
from errandry.engine.routines import Routines
from errandry.engine.runs import Brief
from errandry.ledger.ledger import Ledger, SideEvent


class Briefing:
    def __init__(self, ledger: Ledger, routines: Routines) -> None:
        self._ledger = ledger

    def brief(self, routine: Routine) -> Brief | None:
        return None

    def follow(
        self, task: Task, transcript: Transcript, events: Sequence[e.TaskEvent]
    ) -> list[SideEvent]:
        return []
