"""The VTIMEZONE that tells a server how a zone's clocks change."""

from calendar import monthrange
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from errandry.formats.calendar.rules import WEEKDAYS
from errandry.formats.event.lines import Component, component

_YEARS_AHEAD = 30  # long enough for each date to fall on each weekday
_STEP = 5 * 86_400


class _Shift(NamedTuple):
    before: timedelta
    after: timedelta
    name: str


def timezone_block(zone: ZoneInfo, year: int) -> Component:
    """From the year before on. Where the changes follow a yearly rule, it holds for ever."""
    start = datetime(year - 1, 1, 1, tzinfo=zone)
    last_year = max(year, 2026) + _YEARS_AHEAD
    offset = start.utcoffset() or timedelta()
    onsets: dict[_Shift, list[datetime]] = {}
    for shift, onset in _changes(zone, start, last_year):
        onsets.setdefault(shift, []).append(onset)
    block = component("VTIMEZONE", TZID=zone.key)
    if not any(times[0].year < year for times in onsets.values()):
        steady = _Shift(offset, offset, start.tzname() or "")
        block.items.append(_observance(steady, datetime(1970, 1, 1, tzinfo=UTC), ""))
    for shift, times in onsets.items():
        at, rule = _regular_from(times) if times[-1].year == last_year else (len(times), "")
        block.items += [_observance(shift, onset, "") for onset in times[:at]]
        block.items += [_observance(shift, onset, rule) for onset in times[at : at + 1]]
    return block


def _changes(zone: ZoneInfo, start: datetime, last_year: int) -> Iterator[tuple[_Shift, datetime]]:
    """Each change, with what the clocks showed just before it."""

    def offset(second: int) -> timedelta:
        return datetime.fromtimestamp(second, zone).utcoffset() or timedelta()

    end = datetime(last_year, 12, 26, tzinfo=UTC)
    for low in range(int(start.timestamp()), int(end.timestamp()), _STEP):
        high, before = low + _STEP, offset(low)
        if offset(high) == before:
            continue
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if offset(middle) == before else (low, middle)
        shift = _Shift(before, offset(high), datetime.fromtimestamp(high, zone).tzname() or "")
        yield shift, datetime.fromtimestamp(high, UTC) + before


def _regular_from(times: Sequence[datetime]) -> tuple[int, str]:
    for at in range(len(times) - _YEARS_AHEAD + 2):
        if rule := _rule(times[at:]):
            return at, rule
    return len(times), ""


def _rule(times: Sequence[datetime]) -> str:
    first, days = times[0], [time.day for time in times]
    alike = {(t.year - n, t.month, t.weekday(), t.time()) for n, t in enumerate(times)}
    if len(alike) > 1 or max(days) - min(days) > 6:
        return ""
    yearly, weekday = f"FREQ=YEARLY;BYMONTH={first.month};BYDAY=", WEEKDAYS[first.weekday()]
    if all(time.day + 7 > monthrange(time.year, time.month)[1] for time in times):
        return f"{yearly}-1{weekday}"
    if min(days) % 7 == 1:
        return f"{yearly}{min(days) // 7 + 1}{weekday}"
    return f"{yearly}{weekday};BYMONTHDAY={','.join(map(str, sorted(set(days))))}"


def _observance(shift: _Shift, onset: datetime, rule: str) -> Component:
    return component(
        "DAYLIGHT" if shift.after > shift.before else "STANDARD",
        DTSTART=f"{onset:%Y%m%dT%H%M%S}",
        RRULE=rule,
        TZNAME=shift.name,
        TZOFFSETFROM=_offset(shift.before),
        TZOFFSETTO=_offset(shift.after),
    )


def _offset(offset: timedelta) -> str:
    hours, minutes = divmod(abs(offset) // timedelta(minutes=1), 60)
    return f"{'-' if offset < timedelta() else '+'}{hours:02}{minutes:02}"
