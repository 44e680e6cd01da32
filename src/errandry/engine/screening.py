"""Screening all outside text before a task's model is shown it. See docs/screens.md.

Whatever its way in, it waits in the transcript until the next model step, and so passes here.
"""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from errandry.core import events as e
from errandry.core.hits import Hit
from errandry.core.labels import CLEAN
from errandry.core.suspicion import Unscreened
from errandry.core.task import Task
from errandry.engine.screening_aids import Aids
from errandry.ledger.ledger import Ledger
from errandry.screens.orders import orders_in


class Screening:
    def __init__(self, ledger: Ledger, aids: Aids) -> None:
        self._ledger, self._aids = ledger, aids

    async def step(self, task_id: str) -> bool:
        """Returns whether this took the step, so that budgets and news are looked at again.

        If not, it has not awaited, and has recorded nothing unless it had a hit.
        """
        task, waiting = self._ledger.task(task_id), self._waiting(task_id)
        if self._ledger.standing.settings.screens == "off" or task.labels == CLEAN:
            return False
        hits = list(self._inherited(task))
        slow = next((one.seq for one in waiting if self._aids.are_needed(one.report)), None)
        reports = [one.report for one in waiting if slow is None or one.seq <= slow]
        for report in reports:
            hits += _from(report, (*report.hits, *orders_in(report.text)))
        if slow is None:
            if fresh := self._fresh(task_id, hits):
                self._ledger.record(task_id, e.Screened(task.seq, body=fresh))
            return False

        for report in filter(self._aids.are_needed, reports):
            hits += _from(report, await self._aids.look(task_id, report))
        self._ledger.record(task_id, e.Screened(slow, body=self._fresh(task_id, hits) or None))
        return True

    def _waiting(self, task_id: str) -> list[Unscreened]:
        return list(self._ledger.transcript(task_id).suspicion.waiting)

    def _inherited(self, task: Task) -> Iterator[Hit]:
        """A brief or an earlier answer may pass an order on in other words."""
        earlier = self._ledger.transcript(task.id).request.earlier
        sources = [earlier[-1].task] if earlier and not task.read else []
        for source in sources + [task.parent] * bool(task.parent and not task.only):
            yield from self._ledger.transcript(source).suspicion.unanswered()

    def _fresh(self, task_id: str, hits: Iterable[Hit]) -> tuple[Hit, ...]:
        """The same words on a site's next page are no news."""
        known = {(hit.kind, hit.quote) for hit in self._ledger.transcript(task_id).suspicion.hits}
        fresh: dict[tuple[str, str], Hit] = {}
        for hit in hits:
            fresh.setdefault((hit.kind, hit.quote), hit)
        return tuple(hit for key, hit in fresh.items() if key not in known)


def _from(report: e.Report, hits: Iterable[Hit]) -> list[Hit]:
    return [replace(hit, source=hit.source or report.source) for hit in hits]
