"""Reading how a goal stands from the routines that serve it, so that it cannot hide a stop."""

from collections.abc import Iterator

from errandry.core.goals.goal import Goal, Step
from errandry.core.goals.outlook import Outlook, StepOutlook, StepState
from errandry.core.routines.routine import Routine
from errandry.core.routines.slots import LATE_SECONDS
from errandry.core.task import State
from errandry.core.timing_words import in_words
from errandry.engine.pausing import is_paused
from errandry.ledger.ledger import Ledger


def outlook(ledger: Ledger, goal: Goal) -> Outlook:
    book = ledger.routines
    review, calendar = book.get(goal.review), book.find(goal.calendar)
    troubles = _troubles(ledger, goal, review, calendar) if goal.status == "active" else ()
    return Outlook(
        goal,
        review=in_words(review.terms.timing) if review.terms.timing else "",
        next_review=_next_slot(review),
        reviewing=review.runs,
        follows_calendar=calendar is not None and calendar.status != "ended",
        speaks_up_at=_next_slot(book.find(goal.silence)),
        steps=tuple(_step(step, book.get(step.routine)) for step in goal.steps),
        troubles=tuple(troubles),
    )


def _next_slot(routine: Routine | None) -> int | None:
    return routine.next_slot if routine and routine.status == "active" else None


def _step(step: Step, routine: Routine) -> StepOutlook:
    waiting: dict[str, StepState] = {"active": "to come", "paused": "paused", "ended": "cancelled"}
    state: StepState = "running" if routine.runs else step.state or waiting[routine.status]
    task = routine.runs[-1] if routine.runs else step.task
    return StepOutlook(step, routine.terms.errand, state, _next_slot(routine), task)


def _troubles(
    ledger: Ledger, goal: Goal, review: Routine, calendar: Routine | None
) -> Iterator[str]:
    resume = f"Go on with `errandry goal resume {goal.id}`."
    again = f"errandry goal review {goal.id}"
    overdue = review.next_slot and review.next_slot < ledger.now() - LATE_SECONDS
    if review.status != "active":
        done = "are paused" if review.status == "paused" else "have ended"
        yield " ".join(filter(None, (f"Its reviews {done}.", review.why, resume)))
    elif overdue and not is_paused(ledger):
        advice = "" if ledger.standing.tenancy else " Goals go on only while `errandry up` runs."
        yield f"A review is overdue.{advice}"
    elif review.failed_runs and not review.runs:
        yield f"Its last review failed. Try again with `{again}`."
    elif not (goal.version or review.runs or review.pending):
        yield f"No review has made a plan. Try again with `{again}`."

    if calendar and calendar.status == "paused":
        yield " ".join(filter(None, ("It does not follow the calendar now.", calendar.why, resume)))
    elif calendar and calendar.status == "active" and calendar.failing:
        yield f"It cannot read the calendar. `errandry trigger show {calendar.id}` says why."
    elif calendar and calendar.status == "active" and calendar.failed_runs and not calendar.runs:
        yield f"It failed to replan when the calendar changed. `{again}` makes up for that."

    for task in (*review.runs, *(calendar.runs if calendar else ())):
        if ledger.task(task).state in (State.NEEDS_APPROVAL, State.BLOCKED):
            yield f"A review waits for you. See `errandry wait {task}`."
