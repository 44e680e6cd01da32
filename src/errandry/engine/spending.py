"""A cap on payments, which a task shares with the routines that it made and with their runs."""

from errandry.core.limits import Money
from errandry.core.task import Task
from errandry.ledger.ledger import Ledger


def paid_with(ledger: Ledger, task: Task, besides: str) -> tuple[Money, ...]:
    """All that was paid, or may have been, under the cap of this task, but for one operation."""
    own = ledger.routines.find(task.routine) if task.routine else None
    maker = own.parent if own else task.id
    family = [own] if own and not maker else ledger.routines.all(chat=task.chat, containing=maker)
    family = [routine for routine in family if routine.parent == maker]

    paid = {run: amounts for routine in family for run, amounts in routine.paid.items()}
    for other in {maker, *(run for routine in family for run in routine.runs)} - {"", task.id}:
        paid[other] = ledger.task(other).paid()
    paid[task.id] = task.paid(besides)
    return tuple(amount for amounts in paid.values() for amount in amounts)
