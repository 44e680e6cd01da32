"""Screening all outside text before a task's model is shown it. See docs/screens.md.

Whatever its way in, it waits in the transcript until the next model step, and so passes here.
"""

import asyncio
from collections.abc import Iterable, Iterator
from itertools import islice

from errandry.core import events as e
from errandry.core.hits import Hit, without_long_numbers
from errandry.core.labels import CLEAN
from errandry.core.suspicion import Unscreened
from errandry.core.task import Task
from errandry.engine.screening_aids import Aids
from errandry.ledger.ledger import Ledger
from errandry.screens.orders import orders_in

_QUICK_CHARS = 50_000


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
        if (slow := self._slow(waiting)) is None:
            for _, report in waiting:
                hits += _from(report, (*report.hits, *orders_in(report.text)))
            if fresh := self._fresh(task_id, hits):
                self._ledger.record(task_id, e.Screened(task.seq, body=fresh))
            return False

        for report in (one.report for one in waiting if one.seq <= slow):
            hits += _from(report, (*report.hits, *await asyncio.to_thread(orders_in, report.text)))
            if self._aids.are_needed(report):
                hits += _from(report, await self._aids.look(task_id, report))
        self._ledger.record(task_id, e.Screened(slow, body=self._fresh(task_id, hits) or None))
        return True

    def _slow(self, waiting: list[Unscreened]) -> int | None:
        """The event up to which this step reads, if it cannot do that while the host waits."""
        if aided := next((one for one in waiting if self._aids.are_needed(one.report)), None):
            return aided.seq
        is_long = sum(len(one.report.text) for one in waiting) > _QUICK_CHARS
        return waiting[-1].seq if is_long else None

    def _waiting(self, task_id: str) -> list[Unscreened]:
        return list(self._ledger.transcript(task_id).suspicion.waiting)

    def _inherited(self, task: Task) -> Iterator[Hit]:
        """A brief or an earlier answer may pass an order on in other words."""
        earlier = self._ledger.transcript(task.id).request.earlier
        # One that was stopped at once, or that a hook answered, has not taken the hits over.
        heirs = (turn.task for turn in reversed(earlier) if self._ledger.task(turn.task).read)
        sources = [] if task.read else [*(t.task for t in earlier[-1:]), *islice(heirs, 1)]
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
    return [
        Hit(hit.kind, without_long_numbers(hit.quote), hit.source or report.source) for hit in hits
    ]
