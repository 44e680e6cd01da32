"""A cap on payments, which a task shares with all the routines and runs that stem from it."""

from errandry.core.limits import Money
from errandry.core.routines.routine import Routine
from errandry.core.task import Task
from errandry.ledger.ledger import Ledger


def paid_with(ledger: Ledger, task: Task, besides: str) -> tuple[Money, ...]:
    """All that was paid, or may have been, under the cap of this task, but for one operation."""
    own, find = task.paid(besides), ledger.routines.find
    if task.limits.max_total is None:
        return own
    root = _root(ledger, routine) if (routine := find(task.routine)) else task.id
    payers = (one for one in ledger.routines.all(chat=task.chat) if one.paid or one.runs)
    family = [one for one in payers if _root(ledger, one) == root]

    paid = {run: amounts for one in family for run, amounts in one.paid.items()}
    others = {run for one in family for run in one.runs}
    others |= {root} if ledger.store.count(id=root) else set()
    paid |= {other: ledger.task(other).paid() for other in others} | {task.id: own}
    return tuple(amount for amounts in paid.values() for amount in amounts)


def _root(ledger: Ledger, routine: Routine) -> str:
    """The task, the goal or the routine that the owner started, and that this one stems from."""
    while routine.parent:
        if not (above := ledger.task(routine.parent).routine):
            return routine.parent
        routine = ledger.routines.get(above)
    return routine.serves or routine.id
