"""What ends an errand that goes nowhere."""

import asyncio
import contextlib
from dataclasses import dataclass


@dataclass(frozen=True)
class Bounds:
    """`steps` are model calls, and `cards` counts the model's questions too."""

    steps: int = 200
    cards: int = 20
    seconds: float = 1800
    dollars: float = 5


class Bound(Exception):
    """It names the bound that was reached."""


class Fuse:
    """Breaks off whatever is awaited within `lit`. `blown` then names the bound that did it."""

    def __init__(self, bounds):
        self.blown, self.steps, self._bounds, self._timeout = "", 0, bounds, None

    @contextlib.asynccontextmanager
    async def lit(self):
        try:
            async with asyncio.timeout(self._bounds.seconds) as self._timeout:
                yield
        except Bound as bound:
            self.blown = str(bound)
        except TimeoutError:
            if not self._timeout.expired():
                raise
            self.blown = self.blown or "time"
        finally:
            self._timeout = None

    def weigh(self, ledger):
        if self._timeout is None or self._timeout.expired() or self.blown:
            return
        used = used_in(ledger)
        self.steps = sum(one.calls for one in used)
        if self.steps > self._bounds.steps:
            self.blown = "steps"
        elif sum(one.nanodollars for one in used) > self._bounds.dollars * 1e9:
            self.blown = "cost"
        if self.blown:
            self._timeout.reschedule(0)


def used_in(ledger):
    return ledger.store.used(0, ledger.now() + 1)
