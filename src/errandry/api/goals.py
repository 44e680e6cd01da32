"""The owner's goals."""

from collections.abc import Callable
from typing import Any

from errandry.cell.launch import Sandbox
from errandry.engine.catalog import Catalog
from errandry.engine.rounds import Rounds
from errandry.engine.routines import Routines
from errandry.ledger.ledger import Ledger


class Goals:
    def __init__(
        self, ledger: Ledger, sandbox: Sandbox, catalog: Catalog, routines: Routines, rounds: Rounds
    ) -> None:
        self._ledger = ledger

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return []
