"""Delivering notices."""

import contextlib
from collections.abc import AsyncIterator

from errandry.channels.hub import Hub
from errandry.ledger.ledger import Ledger


class Courier:
    def __init__(self, ledger: Ledger, hub: Hub, daemon: bool) -> None:
        self._ledger = ledger

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        yield

    async def catch_up(self) -> None:
        """Return once all that can be sent now has been tried."""
