"""What the owner has been told."""

from collections.abc import Callable
from typing import Any

from errandry.ledger.ledger import Ledger


class Notices:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return []
