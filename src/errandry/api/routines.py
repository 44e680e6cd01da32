"""The owner's schedules, watches and triggers."""

from collections.abc import Callable
from typing import Any

from errandry.cell.launch import Sandbox
from errandry.engine.catalog import Catalog
from errandry.engine.keeper import Keeper
from errandry.engine.rounds import Rounds
from errandry.engine.routines import Routines
from errandry.ledger.ledger import Ledger


class RoutineOperations:
    def __init__(
        self,
        ledger: Ledger,
        sandbox: Sandbox,
        catalog: Catalog,
        routines: Routines,
        rounds: Rounds,
        keeper: Keeper,
    ) -> None:
        self._ledger = ledger

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return []
