"""Which of a schedule's slots to act on now, and which were missed."""

from itertools import islice, takewhile

from errandry.core.routines.events import SlotsMissed
from errandry.core.routines.routine import Routine

LATE_SECONDS = 600
_AT_ONCE = 2000


def due(routine: Routine, now: float) -> SlotsMissed | int | None:
    """The slots that have been missed, or if there are none, the one to claim.

    Of those that have passed, only the latest is ever acted on, and under the rule "skip" only
    while it is not late. A long gap is given in parts, so that no one step takes long.
    """
    timing = routine.terms.timing
    slots = timing.slots_after(routine.through) if timing else iter(())
    passed = list(islice(takewhile(lambda slot: slot <= now, slots), _AT_ONCE))
    if not passed:
        return None
    skip = routine.terms.missed == "skip" and now - passed[-1] > LATE_SECONDS
    missed = passed if skip else passed[:-1]
    return SlotsMissed(routine.id, missed[0], missed[-1], len(missed)) if missed else passed[-1]
