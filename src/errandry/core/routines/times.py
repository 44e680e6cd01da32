"""What some words about time came to, and the timing that a routine gets from them."""

from msgspec import Struct
from msgspec.structs import replace

from errandry.core.errors import InvalidInput
from errandry.core.timing import Once, Timing

_MARGIN_SECONDS = 3


class TimeWords(Struct, frozen=True):
    """`end` may be a length too, or "never". What `repeats` may leave out its "every"."""

    when: str = ""
    start: str = ""
    end: str = ""
    repeats: bool = False


class Times(Struct, frozen=True, omit_defaults=True):
    timing: Timing | None = None
    start: int | None = None
    end: int | None = None
    endless: bool = False

    def over(self, old: Timing | None, now: float) -> Timing | None:
        """The old timing with these changes. Bounds that are still to come stay unless named."""
        timing = self.timing or old
        bounded = self.start is not None or self.end is not None
        if timing is None or isinstance(timing.rule, Once):
            if bounded:
                raise InvalidInput("Only what repeats can have a start or an end.")
            return timing
        start, end = self.start or timing.start, self.end or timing.end
        if self.timing and old:
            start = start or (old.start if old.start and old.start > now else None)
            end = end or (old.end if old.end and old.end > now else None)
        end = None if self.endless else end
        if (start, end) != (timing.start, timing.end):
            timing = replace(timing, start=start, end=end, count=0)
            if timing.next_after(now) is None:
                raise InvalidInput("It would end before it is next due. Give a later end.")
        return timing


def caught_up(timing: Timing, now: float) -> Timing:
    """A single time that has passed since it was read, as while a card waited, becomes now."""
    soon = int(now) + _MARGIN_SECONDS
    passed = isinstance(timing.rule, Once) and timing.rule.at < soon
    return replace(timing, rule=Once(soon)) if passed else timing
