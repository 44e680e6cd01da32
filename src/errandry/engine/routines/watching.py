"""What a check's outcome comes to: the events, the notices, and the time of the next check."""

import random

from msgspec.structs import replace

from errandry.core.routines import events as r
from errandry.core.routines import reading as limits
from errandry.core.routines.reading import Reading, differs, news
from errandry.core.routines.routine import FAILURES_TO_TELL, Look, Routine
from errandry.engine.routines import catching_up, telling
from errandry.engine.routines.checks import Outcome
from errandry.ledger.ledger import SideEvent

_FIRST_RETRY, _LONGEST_RETRY, _LONGEST_RETRY_AFTER = 300, 6 * 3600, 86400
_JITTER, _MOST_JITTER = 0.1, 600
_SOONEST = 5


def settled(routine: Routine, outcome: Outcome, now: float) -> tuple[list[SideEvent], Look]:
    """A failure leaves the reading, its baseline and its validators as they were."""
    reading, last, condition = outcome.reading, routine.look, routine.terms.condition
    trouble = outcome.trouble or (_misfit(routine, reading) if reading else "")
    if trouble:
        events: list[SideEvent] = [r.CheckFailed(routine.id, outcome.labels, trouble[:1000])]
        if routine.failures + 1 == FAILURES_TO_TELL and routine.terms.kind != "schedule":
            said = "cannot make its check. It keeps trying, and will say when it works again."
            events.append(
                telling.about(routine, "trouble", said, trouble, cause=now, labels=outcome.labels)
            )
        return events, replace(last, at=now, next_at=_retry_at(routine, outcome.retry_after, now))

    next_at, events = _next_check(routine, now), []
    if reading and reading.look_again is not None:
        next_at = min(next_at, max(reading.look_again, now + _SOONEST))
    reading = _bounded(reading) if reading else routine.reading or Reading()
    before, kept = routine.reading, replace(reading, items=(), cursor="", look_again=None)
    if routine.terms.kind == "schedule":  # Its run is shown the reading, so all of that counts.
        told, same = [], kept == before
    else:
        told = news(condition, before, routine.baseline, reading)
        same = before is not None and not differs(condition, before, kept)
    cursor = reading.cursor if reading.cursor != routine.cursor else ""
    if told or cursor or routine.failures or not same:
        events.append(r.Checked(routine.id, outcome.labels, r.Found(kept, tuple(told), cursor)))
    if routine.failing and routine.terms.kind != "schedule":
        events.append(telling.about(routine, "recovery", "works again.", cause=now))
    if told and (routine.behind or not routine.terms.errand):
        quote = "\n\n".join(filter(None, (*told, kept.evidence)))
        said = catching_up.news_of(routine) if routine.behind else "has news:"
        events.append(telling.about(routine, "news", said, quote, cause=now, labels=outcome.labels))
    more = reading.look_again is not None and reading.look_again <= now
    if routine.behind and routine.terms.kind != "schedule" and not more:
        events.append(r.CaughtUp(routine.id))
    return events, replace(outcome.look, at=now, good_at=now, next_at=next_at)


def _misfit(routine: Routine, reading: Reading) -> str:
    if len(reading.value) > limits.MAX_VALUE_CHARS:
        return f"Its value is over {limits.MAX_VALUE_CHARS:,} characters. Watch a part of it."
    if len(reading.items) > limits.MAX_ITEMS or len(reading.cursor) > limits.MAX_CURSOR_CHARS:
        return "Its probe gave more than a check can keep."
    return routine.terms.condition.misfit(reading)


def _bounded(reading: Reading) -> Reading:
    items = tuple(item[: limits.MAX_ITEM_CHARS] for item in reading.items)
    return replace(reading, items=items, evidence=reading.evidence[: limits.MAX_EVIDENCE_CHARS])


def _next_check(routine: Routine, now: float) -> float:
    """A little after the next slot, so that many watches do not all call at once."""
    timing = routine.terms.timing
    slot = timing.next_after(now) if timing else None
    if timing is None or slot is None:
        return now
    gap = min(slot - now, (timing.next_after(slot) or slot) - slot)
    return slot + random.uniform(0, min(gap * _JITTER, _MOST_JITTER))


def _retry_at(routine: Routine, retry_after: float, now: float) -> float:
    """Soon at first, whatever the interval, so that trouble is known of in half an hour."""
    pause = _FIRST_RETRY * 4 ** min(routine.failures, 9) * random.uniform(1, 1 + _JITTER)
    at = min(now + pause, max(now + _LONGEST_RETRY, _next_check(routine, now)))
    return max(at, now + min(retry_after, _LONGEST_RETRY_AFTER))
