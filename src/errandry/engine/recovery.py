"""What to do about an operation whose outcome was lost.

A read is simply done again, as is the making of an artifact; a command is never rerun; and a
lasting effect becomes unknown, until a lookup or the owner says. A connector marks the ledger
before it changes anything, so one that has left no mark is tried again.

All that takes the old executor to be dead. Where it is only cut off from the ledger, the operation
is contested, and a lookup must also rule out what that executor may still do.
"""

import contextlib

from errandry.core import events as e
from errandry.core.errors import ErrandryError
from errandry.core.operation import Operation, Phase
from errandry.core.task import Task
from errandry.core.tool import Effect, Finding, FromPage, InAccount, InBrowser, InCell, Publishing
from errandry.engine import setbacks
from errandry.engine.browsing.calls import Browsing
from errandry.engine.callouts import Callouts
from errandry.engine.catalog import Catalog
from errandry.engine.folders import Folders
from errandry.ledger.ledger import Ledger

_MAX_STARTS = 3
_NOT_TRACED = (
    "It had begun when the backup was made, and the old home may have finished it. No sign of"
    " that was found, which proves nothing."
)


class Recovery:
    def __init__(
        self,
        ledger: Ledger,
        catalog: Catalog,
        folders: Folders,
        callouts: Callouts,
        browsing: Browsing,
    ) -> None:
        self._ledger, self._catalog = ledger, catalog
        self._folders, self._callouts, self._browsing = folders, callouts, browsing

    def contest(self) -> None:
        """Record what an earlier host may still go on with. It can add no start and no mark."""
        for listing in self._ledger.store.listings(busy=True):
            started = self._ledger.task(listing.id).in_phase(Phase.STARTED)
            if events := [e.Contested(op.id) for op in started if self._may_go_on(op)]:
                self._ledger.record(listing.id, *events)

    def recover(self, task: Task, op: Operation) -> None:
        """Record that nothing here is carrying out a started operation any more."""
        stopped = "Its worker stopped answering" if op.contested else "Errandry stopped"
        why, reads = f"{stopped} while it was under way.", _reads(op)
        if self._in_account(op) and (
            events := setbacks.after_failure(self._ledger, op, ErrandryError(why), why)
        ):
            self._ledger.record(task.id, *events)
        elif (reads or self._publishes(op)) and op.starts < _MAX_STARTS:
            harmless = "It only reads" if reads else "Nothing was published"
            again = e.LookedUp(op.id, repeat=True, body=f"{harmless}, so it is done again.")
            self._ledger.record(task.id, e.Lost(op.id, why), again)
        elif op.lasting:
            self._ledger.record(task.id, e.Lost(op.id, why))
        else:
            why += f" It may have done part of its work, and was not run again.{op.caveat}"
            self._ledger.record(task.id, e.Failed(op.id, body=e.Report(why)))

    async def reconcile(self, task: Task, op: Operation, last: bool = False) -> None:
        """Ask the outside system, read-only, what became of an operation.

        After the `last` lookup there is neither a repeat nor another try.
        """
        if op.doubted:
            await self._trace(task, op)
            return
        finding = Finding("unsure", "There is no way to look it up.")
        patient = self._in_account(op) and op.by != "owner"
        spent = setbacks.out_of_tries(op) if patient else op.starts >= _MAX_STARTS
        if op.by == "owner":
            finding = Finding("repeat", "An undo can safely be done again.")
        elif patient and not op.marked:
            finding = Finding("unsent", "Nothing had been done.", regardless=True)
        elif isinstance(self._catalog.work_of(op.tool), InBrowser | FromPage):
            finding = await self._browsing.look_up(op)
            # An approval yields one credential, so a payment is never started twice.
            spent, patient = spent or op.effect is Effect.PAYMENT, True
        else:
            try:
                finding = await self._look_in_cell(task, op, last or spent) or finding
            except ErrandryError as error:
                wait = setbacks.deferral(self._ledger, op, error, str(error))
                if wait and patient and not last:
                    self._ledger.record(task.id, wait)
                    return
                finding = Finding("unsure", f"The lookup failed: {error}")
        if op.contested:
            finding = _in_contest(finding)
        if finding.verdict == "happened":
            report = e.Report(f"It was interrupted, but it happened. {finding.evidence}")
            self._ledger.record(task.id, e.Done(op.id, body=report))
        elif finding.verdict == "unsent" and spent and patient:
            why = f"{self._ledger.transcript(task.id).evidence[op.id]} {finding.evidence}"
            self._ledger.record(task.id, e.Failed(op.id, body=e.Report(f"Given up. {why}")))
        else:
            repeat, unsent = finding.verdict != "unsure" and not spent, finding.verdict == "unsent"
            evidence = finding.evidence + op.caveat * (not repeat and not unsent)
            self._ledger.record(task.id, e.LookedUp(op.id, repeat, unsent, evidence))

    async def _trace(self, task: Task, op: Operation) -> None:
        """After a restore, the marks may stop short of what was done. So only a find counts."""
        unstarted, finding = op.unstarted, None
        with contextlib.suppress(ErrandryError):
            finding = await self._look_for(task, op)
        found = finding if finding and finding.verdict == "happened" else None
        events: list[e.TaskEvent] = [e.Traced(op.id, found is not None)] * unstarted
        if found:
            report = e.Report(f"It happened before the restore. {found.evidence}")
            events.append(e.Done(op.id, body=report))
        elif not unstarted:
            events.append(e.LookedUp(op.id, body=_NOT_TRACED))
        self._ledger.record(task.id, *events)

    async def _look_for(self, task: Task, op: Operation) -> Finding | None:
        if op.by == "owner":
            return None
        if isinstance(self._catalog.work_of(op.tool), InBrowser | FromPage):
            return await self._browsing.look_up(op) if op.starts else None
        # A last lookup takes any part of a change as done, which it is only if the call has begun.
        return await self._look_in_cell(task, op, last=op.marked)

    async def _look_in_cell(self, task: Task, op: Operation, last: bool) -> Finding | None:
        work = self._catalog.work_of(op.tool)
        if not (isinstance(work, InCell) and work.lookup):
            return None
        call = self._catalog.stored(op, self._ledger.transcript(task.id))
        plan = self._folders.mounted(task, op, call, looking=True).plan()
        return await self._callouts.look_up(work.lookup, op, call, plan, last)

    def _may_go_on(self, op: Operation) -> bool:
        """An undo has the marks of its original, so it needs none of its own."""
        unmarked = self._in_account(op) and not op.marked and op.by != "owner"
        return not (op.contested or unmarked or _reads(op) or self._publishes(op))

    def _in_account(self, op: Operation) -> bool:
        return isinstance(self._catalog.work_of(op.tool), InAccount)

    def _publishes(self, op: Operation) -> bool:
        return isinstance(self._catalog.work_of(op.tool), Publishing)


def _reads(op: Operation) -> bool:
    return op.effect in (Effect.READ, Effect.VISIT) and op.by != "command"


def _in_contest(finding: Finding) -> Finding:
    """What is left of it if the old executor may be alive."""
    if finding.regardless or finding.verdict in ("happened", "unsure"):
        return finding
    absent = f"{finding.evidence} " * (finding.verdict == "unsent")
    return Finding("unsure", f"{absent}It was not tried again, since that might do it twice.")
