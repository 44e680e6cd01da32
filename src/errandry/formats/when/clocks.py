"""The times of day in a schedule, where an hour may stand bare and "morning" has to be a time.

The reason in an InvalidInput is a clause.
"""

import re
from datetime import timedelta
from itertools import pairwise

from msgspec import Struct

from errandry.core.errors import InvalidInput
from errandry.core.timing import DAY_MINUTES
from errandry.formats.when.moments import read_clock

USUAL = {"morning": "09:00", "afternoon": "15:00", "evening": "18:00", "night": "21:00"}
PART = f"(?:{'|'.join(USUAL)})"
CLOCK = r"(?:(?:12 )?(?:noon|midnight)|\d\d?(?:[:.]\d\d(?::00)?)?(?: oclock)?(?: [ap]m)?)"

_FIRST_PLAIN_HOUR = 7


class _Time(Struct):
    clock: str = ""
    part: str = ""
    part_leads: bool = False

    @property
    def bare_hour(self) -> int:
        """The hour, if nothing says which half of the day it is in."""
        found = re.fullmatch(r"([1-9]|1[0-2])(?:[:.]\d\d)*", self.clock)
        return int(found[1]) if found and not self.part else 0

    @property
    def is_full_day(self) -> bool:
        """Whether it shows that the 24-hour clock is in use."""
        return bool(re.match(r"0|1[3-9]|2\d", self.clock))

    def minute(self, *, full_day: bool = False) -> int:
        clock = settled(self.clock, self.part, full_day=full_day)
        return read_clock(clock, self.part) // timedelta(minutes=1)


def settled(clock: str, part: str, *, full_day: bool = False) -> str:
    """A clock that `read_clock` takes. A bare hour is on the 24-hour clock, if that is likely."""
    if not clock:
        return USUAL[part or "morning"]
    hour = _Time(clock, part).bare_hour
    if not hour:
        return clock
    if hour < _FIRST_PLAIN_HOUR and not full_day:
        raise InvalidInput(f"{clock!r} could be am or pm, so add one or use the 24-hour clock")
    return f"{clock if hour > 9 else '0' + clock}{':00' * clock.isdigit()}".replace(".", ":")


def read_minutes(words: list[str]) -> tuple[int, ...]:
    """Minutes of the day, from clocks and parts of the day with "and" among them."""
    times = _paired(words)
    if any(t.part_leads and t.clock for t in times) and not all(t.clock for t in times):
        raise InvalidInput("each part of the day needs a time of its own")
    for before, each in pairwise(times):
        if each.bare_hour and before.part_leads and before.clock:  # evenings at 7 and 9
            each.part, each.part_leads = before.part, True
    for at, each in enumerate(times):
        halved = (t for t in times[at + 1 :] if t.part or t.clock.endswith(" pm"))
        if each.bare_hour % 12 and any(t.minute() > (each.bare_hour + 12) * 60 for t in halved):
            raise InvalidInput(f"{each.clock!r} could be am or pm, so add one")
    full_day = any(each.is_full_day for each in times)
    return tuple(sorted({each.minute(full_day=full_day) for each in times}))


def read_window(opening: str, closing: str) -> tuple[int, int]:
    """The first and last minute. "9 to 5" is a working day, and "22 to 6" runs overnight."""
    (start,), (end,) = (
        _paired(re.findall(f"{CLOCK}|{PART}", words)) for words in (opening, closing)
    )
    if start.bare_hour and (end.part or end.clock.endswith(" pm")):  # 2 to 4pm
        early = start.minute(full_day=True) % 720
        first = early + 720 if early + 720 < end.minute() else early
    else:
        first = start.minute(full_day=not end.bare_hour) % DAY_MINUTES
    last = end.minute(full_day=True) % DAY_MINUTES
    if end.bare_hour and not start.is_full_day and last <= first < last + 720:
        last += 720
    if first == last:
        raise InvalidInput("its hours end as they begin")
    return first, last if last > first else last + DAY_MINUTES


def _paired(words: list[str]) -> list[_Time]:
    times = [_Time()]
    for word in words:
        is_part = word in USUAL
        if word == "and" or (times[-1].part if is_part else times[-1].clock):
            times.append(_Time())
        if is_part:
            times[-1].part, times[-1].part_leads = word, not times[-1].clock
        elif word != "and":
            times[-1].clock = re.sub(r" oclock|^12 (?=noon|midnight)", "", word)
    return [each for each in times if each.clock or each.part]
