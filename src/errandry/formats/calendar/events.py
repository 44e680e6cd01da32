"""One VEVENT: when it is, and what it says."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo

from msgspec import Struct

from errandry.core.errors import InvalidInput
from errandry.core.quoting import clipped
from errandry.formats.calendar.ics import TIMED, Block, Line
from errandry.formats.calendar.zones import Zones, wall

MAX_LINE_CHARS = 1000
MAX_DESCRIPTION_CHARS = 100_000
MAX_ATTENDEES = 5000
MAX_LENGTH = timedelta(days=36_500)

_DURATION = re.compile(r"\+?P(?:(N)W)?(?:(N)D)?T?(?:(N)H)?(?:(N)M)?(?:(N)S)?".replace("N", r"\d+"))
_ADDRESS = re.compile(r'[^\s@<>(),;:"]{1,64}@[^\s@<>(),;:"]{1,255}')
_STATUSES = ("confirmed", "tentative", "cancelled")


class Event(Struct, frozen=True):
    """One occurrence. An all-day event has dates, and its `end` is the day after its last.

    People are mail addresses in lower case; those who `declined` are among the `attendees`.
    `recurrence_id` is the ISO text of the start that its series gave it, if it has a series.
    """

    uid: str
    summary: str
    start: datetime | date
    end: datetime | date
    all_day: bool
    location: str = ""
    description: str = ""
    status: str = ""
    busy: bool = True
    organizer: str = ""
    attendees: tuple[str, ...] = ()
    recurrence_id: str = ""
    declined: tuple[str, ...] = ()


class Timing(Struct, frozen=True):
    """A start and a length: `days` by the calendar, and then an `exact` time."""

    start: datetime | date
    days: timedelta = timedelta()
    exact: timedelta = timedelta()

    @property
    def zone(self) -> tzinfo | None:
        return self.start.tzinfo if isinstance(self.start, datetime) else None

    def at(self, clock: datetime) -> "Timing":
        start = clock.replace(tzinfo=self.zone) if self.zone else clock.date()
        return Timing(start, self.days, self.exact)

    def ends(self, zone: tzinfo) -> tuple[datetime, datetime]:
        """The start and the end in UTC, for someone whose days are those of the zone."""
        start = wall(self.start).replace(tzinfo=self.zone or zone)
        begin = start.astimezone(UTC)
        return begin, ((start + self.days).astimezone(UTC) if self.days else begin) + self.exact


def read_timing(block: Block, zones: Zones, doubts: list[str]) -> Timing:
    """What had to be assumed is added to `doubts`. Those, and any InvalidInput, are clauses."""
    first = block.first("DTSTART") or block.first("RECURRENCE-ID")
    if first is None:
        raise InvalidInput("it has no start")
    start = zones.read(first, zones.home)
    if isinstance(start, datetime) and start.tzinfo is UTC and zones.declared:
        start = start.astimezone(zones.declared)  # so that its repeats follow the clocks there
    timing = Timing(start)
    if last := block.first("DTEND"):
        timing = between(start, zones.read(last, timing.zone or zones.home))
    elif length := block.first("DURATION"):
        timing = lasting(start, length.value)
    if timing.days + timing.exact < timedelta():
        doubts.append("it ends before it starts, so its end was left out")
        timing = Timing(start)
    if timing.zone:
        doubts += _unknown_zones(block, zones, timing.zone)
    if timing.days + timing.exact > MAX_LENGTH:
        timing = Timing(start, MAX_LENGTH)
    if _is_whole_days(block, timing):
        days = round((timing.days + timing.exact) / timedelta(days=1))
        return Timing(zones.day_of(timing.start), timedelta(max(days, 1)))
    if not timing.zone:
        return Timing(wall(start).replace(tzinfo=zones.home), timing.days, timing.exact)
    return timing


def _unknown_zones(block: Block, zones: Zones, assumed: tzinfo) -> list[str]:
    lines = (line for name in TIMED for line in block.all(name) if line.parameters)
    names = (line.parameter("TZID") for line in lines if not line.value.endswith("Z"))
    unknown = next((name for name in names if name and not zones.find(name)), "")
    if not unknown:
        return []
    instead = assumed if isinstance(assumed, ZoneInfo) else "another zone of the file"
    return [f"its zone {unknown[:80]!r} is not known or not usable, so {instead} was assumed"]


def _is_whole_days(block: Block, timing: Timing) -> bool:
    if not timing.zone:
        return not timing.exact % timedelta(days=1)
    return block.words("X-MICROSOFT-CDO-ALLDAYEVENT").upper() == "TRUE"


def between(start: datetime | date, end: datetime | date) -> Timing:
    if isinstance(start, datetime):
        if not isinstance(end, datetime):
            end = datetime.combine(end, time(), start.tzinfo)
        return Timing(start, exact=end.astimezone(UTC) - start.astimezone(UTC))
    return Timing(start, exact=wall(end) - wall(start))


def lasting(start: datetime | date, duration: str) -> Timing:
    text = duration.strip().upper()
    found = _DURATION.fullmatch(text.removeprefix("-")) if len(text) < 40 else None
    if not found:
        raise InvalidInput(f"{text[:40]!r} is not a length of time")
    sign = -1 if text.startswith("-") else 1
    weeks, days, hours, minutes, seconds = (int(number or 0) for number in found.groups())
    days = min(weeks * 7 + days, MAX_LENGTH.days)
    seconds = min(hours * 3600 + minutes * 60 + seconds, MAX_LENGTH.days * 86_400)
    return Timing(start, timedelta(sign * days), timedelta(seconds=sign * seconds))


def read_event(block: Block, *, cancelled: bool) -> Event:
    """All but its times."""
    status = "cancelled" if cancelled else block.words("STATUS").lower()
    description = block.first("DESCRIPTION")
    guests = {_address(line): line for line in block.all("ATTENDEE")[:MAX_ATTENDEES]}
    guests.pop("", None)
    free = (
        block.words("TRANSP").upper() == "TRANSPARENT"
        or block.words("X-MICROSOFT-CDO-BUSYSTATUS").upper() == "FREE"
    )
    return Event(
        uid=block.words("UID")[:MAX_LINE_CHARS],
        summary=clipped(block.words("SUMMARY"), MAX_LINE_CHARS),
        start=date.min,
        end=date.min,
        all_day=False,
        location=clipped(block.words("LOCATION"), MAX_LINE_CHARS),
        description=clipped(description.text, MAX_DESCRIPTION_CHARS) if description else "",
        status=status if status in _STATUSES else "",
        busy=not free and status != "cancelled",
        organizer=next(map(_address, block.all("ORGANIZER")), ""),
        attendees=tuple(guests),
        declined=tuple(
            guest
            for guest, line in guests.items()
            if line.parameter("PARTSTAT").upper() == "DECLINED"
        ),
    )


def _address(line: Line) -> str:
    """iCloud names a person by a path, and puts the address in a parameter."""
    given = (line.text.lower().removeprefix("mailto:"), line.parameter("EMAIL").lower())
    return next((text for text in given if _ADDRESS.fullmatch(text) and text.isprintable()), "")
