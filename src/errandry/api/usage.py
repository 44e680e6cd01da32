"""What the models have used."""

from collections.abc import Callable
from typing import Any

from errandry.ledger.ledger import Ledger


class Usage:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return []
