"""Quiet hours and the digest's time as the owner types them, put on the 24-hour clock."""

import re
from typing import NamedTuple

from errandry.core.errors import InvalidInput

LIKELY_QUIET_HOURS = 16
_DAY, _HALF = 24 * 60, 12 * 60
_CLOCK = re.compile(r"([0-9]{1,2})(?:[:.]([0-5][0-9]))? ?(?:([ap])\.?m\.?)?")


class _Clock(NamedTuple):
    """One that is `plain` has am or pm, or is like 07:00. One that is `open` could be pm too."""

    minute: int
    halved: bool
    plain: bool
    open: bool

    def __str__(self) -> str:
        return f"{self.minute // 60:02}:{self.minute % 60:02}"


def typed_clock(text: str) -> str:
    clock = _read(text)
    if clock is None or (clock.open and text.strip().isdigit()):
        raise InvalidInput("Write a time of day, like 18:00 or 7pm.")
    return str(clock)


def typed_hours(text: str) -> str:
    sides = re.split("[-–—]|to|until", text.lower().removeprefix("from"))
    start, end = map(_read, sides) if len(sides) == 2 else (None, None)
    if start is None or end is None or start.minute == end.minute:
        raise InvalidInput("Write two different times, like 22:00-07:00 or 10pm-7am, or off.")
    length = (end.minute - start.minute) % _DAY
    if length > LIKELY_QUIET_HOURS * 60 and not (start.plain and end.plain):
        raise InvalidInput(
            f"That is {length / 60:.3g} quiet hours a day. If you mean it, write {start}-{end}. "
            "If not, add am and pm, as in 10pm-7am."
        )
    if length > _HALF and ((start.open and end.halved) or (end.open and start.halved)):
        raise InvalidInput("It has two readings. Give both times am or pm, as in 1pm-3pm.")
    return f"{start}-{end}"


def _read(text: str) -> _Clock | None:
    text = text.strip().lower()
    if not (found := _CLOCK.fullmatch({"noon": "12pm", "midnight": "12am"}.get(text, text))):
        return None
    hour, minute, half = int(found[1]), int(found[2] or 0), found[3]
    if not 1 <= hour <= 12 if half else (hour, minute) > (24, 0):
        return None
    if half:
        return _Clock((hour % 12 + 12 * (half == "p")) * 60 + minute, True, True, False)
    plain = len(found[1]) == 2 and found[2] is not None
    return _Clock(hour % 24 * 60 + minute, False, plain, hour <= 12 and found[1][0] != "0")
