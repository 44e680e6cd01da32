"""What the models have used, by day, by routine and by model."""

import datetime as dt
from collections import defaultdict
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from errandry.api import usage_shapes as s
from errandry.core.errors import Conflict, InvalidInput
from errandry.engine.budgets import day_of
from errandry.engine.zone import zone_of
from errandry.ledger.ledger import Ledger
from errandry.ledger.store import Used

if TYPE_CHECKING:
    from errandry.api.quota import Rations


class Usage:
    def __init__(self, ledger: Ledger, rations: "Rations | None" = None) -> None:
        self._ledger, self.rations = ledger, rations

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [("GET", "/api/usage", self.show), ("DELETE", "/api/usage/files", self.clear)]

    async def show(self, days: int = 7) -> s.UsageReport:
        """Sum the model calls of today and the days before it, and show the budget and quota."""
        report = self.report(days)
        report.quota = await self.rations.use() if self.rations else None
        return report

    async def clear(self, place: str) -> s.QuotaUse:
        """Delete for good one of the folders that a hosted home's quota lists."""
        if not self.rations:
            raise Conflict("This home has no quota. Delete what you like in its `computer` folder.")
        await self.rations.disk.clear(place)
        return await self.rations.use()

    def report(self, days: int = 7) -> s.UsageReport:
        if not 1 <= days <= s.MAX_DAYS:
            raise InvalidInput(f"Ask for 1 to {s.MAX_DAYS} days.")
        settings = self._ledger.standing.settings
        zone = ZoneInfo(zone_of(settings))
        today = dt.datetime.fromtimestamp(self._ledger.now(), zone).date()
        dates = [today - dt.timedelta(days=back) for back in range(days)]
        by_day = {day: self._ledger.store.used(*day_of(day, zone)) for day in dates}
        whole = [used for of_day in by_day.values() for used in of_day]
        return s.UsageReport(
            zone.key,
            settings.daily_steps,
            settings.daily_spend,
            s.Use(*_sum(whole)),
            [s.DayUse(*_sum(of_day), day) for day, of_day in by_day.items()],
            [
                s.RoutineUse(*sums, key, self._ledger.routines.get(key).terms.title if key else "")
                for key, sums in _dearest_first(whole, lambda used: used.routine)
            ],
            [
                s.ModelUse(*sums, key)
                for key, sums in _dearest_first(whole, lambda used: used.model)
            ],
        )


_Sums = tuple[int, int, int, Decimal, int]


def _sum(parts: Sequence[Used]) -> _Sums:
    return (
        sum(part.calls for part in parts),
        sum(part.input for part in parts),
        sum(part.output for part in parts),
        Decimal(sum(part.nanodollars for part in parts)) / 10**9,
        sum(part.unpriced for part in parts),
    )


def _dearest_first(parts: Sequence[Used], key: Callable[[Used], str]) -> list[tuple[str, _Sums]]:
    groups = defaultdict(list)
    for part in parts:
        groups[key(part)].append(part)
    sums = ((name, _sum(group)) for name, group in groups.items())
    return sorted(sums, key=lambda pair: (-pair[1][3], -pair[1][0], pair[0]))
