"""Whether a host can be closed, and when one must be open again."""

import asyncio
import math

from errandry.host import Host


class Rest:
    def __init__(self, host: Host) -> None:
        self._host, self._settled = host, False
        asyncio.get_running_loop().call_later(0.01, self._settle)

    def busy(self) -> bool:
        """Closing now would interrupt work, or lose what lives only in memory."""
        host = self._host
        return not self._settled or host.driver.busy or host.keeper.busy or host.courier.busy

    def may_give_way(self) -> bool:
        """After `give_way`, closing would only delay the work."""
        return not self.busy()

    async def give_way(self) -> None:
        """Take no new step, and return once those under way have ended."""
        await self._host.driver.catch_up()

    def wake_at(self) -> float | None:
        host = self._host
        times = [part.wake_at() for part in (host.driver, host.keeper, host.courier)]
        times.append(host.ledger.virtual_cards.next_due(-math.inf))
        return min((at for at in times if at is not None and at < math.inf), default=None)

    def _settle(self) -> None:
        self._settled = True
