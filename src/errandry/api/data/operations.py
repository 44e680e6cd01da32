"""Pruning, on the owner's word."""

from collections.abc import Callable
from typing import Any

from errandry.api.data import shapes as s
from errandry.api.shapes import moment
from errandry.core.errors import InvalidInput
from errandry.engine.memory.forgetting import Forgetting
from errandry.engine.retention.pruning import DAY, Retention
from errandry.ledger.ledger import Ledger


class Pruning:
    def __init__(self, ledger: Ledger, retention: Retention, forgetting: Forgetting) -> None:
        self._ledger, self._retention, self._forgetting = ledger, retention, forgetting

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [("POST", "/api/prune", self.prune)]

    async def prune(self, body: s.Prune) -> s.Pruned:
        """Erase the words and the files of the tasks and notices that ended so many days ago."""
        if not (days := body.days or self._ledger.standing.settings.keep_days):
            raise InvalidInput(
                "keep_days is off, so say how old: `errandry prune --older-than 1y`."
            )
        before = moment(self._ledger.now() - days * DAY)
        done = await self._retention.prune(days, body.dry_run)
        if body.compact and not body.dry_run:
            await self._forgetting.compact()
        return s.Pruned(before, done.tasks, done.notices, done.size, dict(done.kept), body.dry_run)
