"""What the agent has suggested."""

from collections.abc import Callable
from typing import Any

from errandry.api.tasks import Tasks
from errandry.engine.routines import Routines
from errandry.ledger.ledger import Ledger


class Suggestions:
    def __init__(self, ledger: Ledger, routines: Routines, tasks: Tasks) -> None:
        self._ledger = ledger

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return []
