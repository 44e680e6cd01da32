"""Waiting at an account until it may have changed."""

import contextlib
from collections.abc import AsyncIterator

from errandry.engine.checks import Checks
from errandry.engine.keeper import Keeper
from errandry.ledger.ledger import Ledger


class Listening:
    def __init__(self, ledger: Ledger, checks: Checks, keeper: Keeper) -> None:
        self._ledger = ledger

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        yield
