"""Whether a host can be closed, and when one must be open again.

A host is busy while work is under way, and while something lives only in its memory, such as a
browser or an OAuth sign-in. All else is in the ledger, and has a time or waits for the owner.
"""

import asyncio
import contextlib
import os

from errandry.engine.retention.pruning import DAY
from errandry.host import Host
from errandry.loops import earliest

LONG_CALL_SECONDS = 10  # A call that has run for so long may well run for an hour.
_TICK_SECONDS = 0.02


class Rest:
    """`busy` and `may_give_way` can be asked often, and query only after a write."""

    def __init__(self, host: Host) -> None:
        self._host, self._now = host, host.ledger.now
        self._upkeep = _Upkeep(host)
        self._calls: dict[str, float] = {}  # each with the time when it was first seen
        self._begun = self._leaving = False
        asyncio.get_running_loop().call_soon(self._begin)  # By then each loop has had a first look.

    def busy(self) -> bool:
        """Closing now would interrupt work, or lose what lives only in memory."""
        host = self._host
        if not self.may_give_way() or self._in_mid_step() or host.driver.busy:
            return True
        return host.hub.busy or host.background.extensions.busy or self._tidying()

    def may_give_way(self) -> bool:
        """Whether `give_way` can be expected to return soon."""
        host, now = self._host, self._now()
        self._calls = {op: self._calls.get(op, now) for op in host.driver.running()}
        return self._begun and not (
            any(now - since >= LONG_CALL_SECONDS for since in self._calls.values())
            or host.background.sessions.open
            or host.operations.accounts.awaits_a_sign_in
        )

    async def give_way(self) -> None:
        """Begin nothing new, and return once closing would only delay what is left.

        If something turns out to last, all work goes on until that has ended.
        """
        self._leaving, held = True, False
        await self._upkeep.stop()
        while True:
            if self.may_give_way() != held:
                held = not held
                self._host.driver.hold(held)
                self._host.keeper.hold(held)
            if held and not self._in_mid_step():
                return
            await asyncio.sleep(_TICK_SECONDS)

    def wake_at(self) -> float | None:
        """It may be in the past. None if only a request can bring work."""
        host = self._host
        parts = host.driver, host.keeper, host.courier, host.hub, host.wallet, self._upkeep
        return earliest(*(part.wake_at() for part in parts))

    def _begin(self) -> None:
        self._begun = True

    def _in_mid_step(self) -> bool:
        """What would be paid, sent or asked for twice if it were cut off, or left untold."""
        host, more = self._host, self._host.background
        parts = host.keeper, host.courier, host.wallet, more.forgetting, more.connectors
        return host.driver.stepping or host.hub.hearing or any(part.busy for part in parts)

    def _tidying(self) -> bool:
        """Start what a daemon does in its quiet hours, which a shift never has."""
        if self._leaving:
            return False
        host = self._host
        chores = host.operations.activity.indexer, host.background.recall, self._upkeep
        return any([chore.hurry() for chore in chores])  # noqa: C419 (each has to be asked)


class _Upkeep:
    """Retention's daily round. The time of the last one is that of a file in the home."""

    def __init__(self, host: Host) -> None:
        self._ledger, self._retention = host.ledger, host.background.retention
        self._stamp = host.operations.health.home.path / "tidied"
        self._round: asyncio.Task[None] | None = None
        self._due_at = self._ledger.now()
        with contextlib.suppress(OSError):
            self._due_at = min(self._stamp.stat().st_mtime, self._due_at) + DAY

    def hurry(self) -> bool:
        """Begin a round if one is due. Returns whether one is under way."""
        if not self._round and self._due_at <= self._ledger.now():
            self._round = asyncio.create_task(self._go_round())
        return self._round is not None

    def wake_at(self) -> float | None:
        """A round that would erase nothing can wait until a host is open anyway."""
        settings = self._ledger.standing.settings
        return self._due_at if settings.keep_days and not settings.paused else None

    async def stop(self) -> None:
        if self._round:
            self._round.cancel()
            await asyncio.wait([self._round])
            self._round = None

    async def _go_round(self) -> None:
        began = self._ledger.now()
        await self._retention.daily()
        self._round, self._due_at = None, began + DAY
        with contextlib.suppress(OSError):  # Then the next host does one too.
            self._stamp.touch()
            os.utime(self._stamp, (began, began))
