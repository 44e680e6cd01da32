"""The owner's channels."""

import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Any

from errandry.api.cards import Cards
from errandry.api.tasks import Tasks
from errandry.channels.line import Means
from errandry.ledger.ledger import Ledger


class Hub:
    def __init__(
        self, ledger: Ledger, means: Means, tasks: Tasks, cards: Cards, daemon: bool
    ) -> None:
        self._ledger = ledger

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return []

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        yield
