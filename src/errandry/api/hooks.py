"""Signed webhooks."""

from collections.abc import Callable
from typing import Any

from errandry.engine.rounds import Rounds
from errandry.engine.routines import Routines
from errandry.ledger.ledger import Ledger
from errandry.vault.client import Vault


class Hooks:
    def __init__(self, ledger: Ledger, vault: Vault, routines: Routines, rounds: Rounds) -> None:
        self._ledger = ledger

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return []
