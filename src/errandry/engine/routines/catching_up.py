"""A routine after a restore: what the old home may have acted on is told, and not acted on."""

from collections.abc import Sequence
from itertools import islice, takewhile

from errandry.core.routines import events as r
from errandry.core.routines.routine import Routine
from errandry.engine.routines import telling
from errandry.ledger.ledger import SideEvent

_COUNTED = 1000
_OVER = "Its last time came while the old home may have been at work. Run it, or end it."


def slots_passed(routine: Routine, now: float, zone: str) -> str:
    """Such as "was due 3 times, from … to …", or nothing if it was not."""
    timing = routine.terms.timing
    if not timing or routine.terms.kind != "schedule" or routine.status != "active":
        return ""
    slots = takewhile(lambda slot: slot <= now, timing.slots_after(routine.through))
    if not (passed := list(islice(slots, _COUNTED + 1))):
        return ""
    first, last = (telling.local(slot, zone) for slot in (passed[0], passed[-1]))
    if len(passed) > _COUNTED:
        return f"was due over {_COUNTED:,} times, from {first} on"
    if len(passed) > 1:
        return f"was due {len(passed):,} times, from {first} to {last}"
    return f"was due on {first}"


def skipping(routine: Routine, now: float, event: r.Rewound | r.CaughtUp) -> list[SideEvent]:
    """One that has no slot left is paused, since it could not be run once it had ended."""
    after = routine.after(now, event)
    over = routine.status == "active" and routine.next_slot and after.next_slot is None
    nudge = routine.serves and not routine.terms.errand  # Its goal sets the next one.
    return [event, *[r.Paused(routine.id, _OVER)] * bool(over and not nudge)]


def doubting(arranged: Sequence[SideEvent]) -> list[r.Doubted]:
    """For what a rewound task has arranged. Or a run would do unasked what that task may not."""
    return [r.Doubted(x.id) for x in arranged if isinstance(x, r.Made | r.Changed | r.Resumed)]


def at_last(routine: Routine, now: float, zone: str) -> list[SideEvent]:
    """A schedule's first step. Until now, the old home may have been running too."""
    events = skipping(routine, now, r.CaughtUp(routine.id))
    if passed := slots_passed(routine, now, zone):
        said = (
            f"{passed}, before this restored home went on, and was not run here. To run it:"
            f" `errandry schedule run {routine.id}`."
        )
        events.append(telling.about(routine, "news", said, cause=now))
    return events


def news_of(routine: Routine) -> str:
    if routine.terms.errand:
        return "has not acted on this, since the home that this one was restored from may have:"
    return "has news from the time since the backup:"
