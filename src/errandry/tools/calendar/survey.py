"""The events of a period in one account, with an exact record of what could not be read."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Generic, NamedTuple, TypeVar
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Struct

from errandry.core.accounts import Link
from errandry.core.errors import ErrandryError, InvalidInput, ToolError
from errandry.core.tool import Job, Result
from errandry.formats.calendar.agenda import Event, read_calendar
from errandry.formats.dav import Collection
from errandry.formats.event.stored import key_of
from errandry.formats.when.reading import read_period
from errandry.tools.calendar.calendars import Calendars, digest, same_name, slot_of
from errandry.tools.calendar.guests import declined, own_addresses
from errandry.tools.calendar.spec import EventId

MAX_PERIOD_DAYS = 3700
MAX_EVENTS = 100_000
MAX_DOUBTS = 20
_HOUR = timedelta(hours=1)
_SLACK = timedelta(days=2)  # a server reads days and zoneless times in a zone of its own choice

Row = TypeVar("Row")


class Sighting(NamedTuple):
    event: Event
    id: EventId
    calendar: str
    stored: bytes = b""  # the whole of its series, unless it is from a feed


class Survey(Struct, Generic[Row]):
    """`names` are all calendars, and `read` those that were asked for and answered.

    `gaps` are those that did not answer. `doubts` are about events that may be missing or wrong.
    """

    start: datetime
    end: datetime
    rows: list[Row] = []
    names: list[str] = []
    read: list[str] = []
    gaps: list[str] = []
    doubts: list[str] = []

    @classmethod
    def of(cls, period: str, job: Job, length: timedelta = _HOUR) -> "Survey[Row]":
        """A period that is only a moment gets `length`."""
        start, end = read_period(period, job.local_now)
        if start == end:
            end = (start.astimezone(UTC) + length).astimezone(start.tzinfo)
        if end - start > timedelta(days=MAX_PERIOD_DAYS):
            raise InvalidInput(f"A period may have at most {MAX_PERIOD_DAYS:,} days.")
        return cls(start, end)

    def sightings(self, name: str, link: Link, zone: ZoneInfo) -> list[Sighting]:
        if link.account.feed:
            return self._feed(name, link, zone)
        calendars, found = Calendars(link), list[Sighting]()
        passing = False
        for calendar in calendars.all:
            self.names.append(calendar.name)
            if name.strip() and not same_name(calendar.name, name):
                continue
            try:
                found += list(self._calendar(calendars, calendar, zone, MAX_EVENTS - len(found)))
                self.read.append(calendar.name)
            except ErrandryError as error:
                self.gaps.append(f"{calendar.name!r} (account {link.account.name}): {error}")
                passing |= not isinstance(error, ToolError | InvalidInput)
        if passing and not self.read:  # so that the host tries again
            raise ErrandryError(f"Could not read {'; '.join(self.gaps)}")
        return found

    def _feed(self, name: str, link: Link, zone: ZoneInfo) -> list[Sighting]:
        own = link.account.name
        agenda = read_calendar(link.feed(), self.start, self.end, zone)
        self.names.append(own)
        if name.strip() and not same_name(own, name) and not same_name(agenda.name, name):
            return []
        self.read.append(own)
        self._doubt(own, () if agenda.complete else agenda.notes)
        return [Sighting(event, feed_id(link, event), own) for event in agenda.events]

    def _calendar(
        self, calendars: Calendars, calendar: Collection, zone: ZoneInfo, most: int
    ) -> Iterator[Sighting]:
        for item in calendars.dav.events(calendar.url, self.start - _SLACK, self.end + _SLACK):
            try:
                agenda = read_calendar(item.data, self.start, self.end, zone)
            except InvalidInput as error:
                why = error if item.data else "The server withheld it."
                self._doubt(calendar.name, [f"An event could not be read. {why}"])
                continue
            self._doubt(calendar.name, () if agenda.complete else agenda.notes)
            if (most := most - len(agenda.events)) < 0:
                raise ToolError(f"There are over {MAX_EVENTS:,} events. Ask for a shorter period.")
            series = calendars.id_of(item.url)
            for event in agenda.events:
                its_id = EventId(series.tag, series.event, slot_of(event))
                yield Sighting(event, its_id, calendar.name, item.data)

    def _doubt(self, calendar: str, notes: Sequence[str]) -> None:
        self.doubts += [f"In {calendar!r}: {note}" for note in notes]
        if len(self.doubts) > MAX_DOUBTS:
            self.doubts[MAX_DOUBTS:] = [f"In {calendar!r}: More events could not be read."]

    def result(self) -> Result:
        return Result(msgspec.json.encode(self).decode())

    def heading(self, zone: ZoneInfo) -> str:
        start, end = self.start.astimezone(zone), self.end.astimezone(zone)
        if f"{start:%T}{end:%T}" != "00:00:00" * 2:
            return f"{start:%a %F %H:%M} to {end:%a %F %H:%M} ({zone.key})"
        days = dict.fromkeys(f"{day:%a %F}" for day in (start, end - timedelta(days=1)))
        return f"{' to '.join(days)} ({zone.key})"


def combined(kind: type[Survey[Row]], period: str, name: str, job: Job) -> Survey[Row]:
    """All accounts' surveys as one. Fails unless some calendar was read."""
    whole = kind.of(period, job)
    for part in job.parts:
        if part.failed:
            whole.gaps.append(f"the account {part.account}: {' '.join(part.text.split())}")
            continue
        one = msgspec.json.decode(part.text, type=kind)
        whole.start, whole.end = one.start, one.end
        for field in ("rows", "names", "read", "gaps", "doubts"):
            getattr(whole, field).extend(getattr(one, field))
    if not whole.read:
        lines = [f"Could not read {gap}" for gap in whole.gaps]
        if name.strip() and whole.names and not any(same_name(each, name) for each in whole.names):
            lines.append(f"Found no calendar {name!r}, only {', '.join(map(repr, whole.names))}.")
        raise ToolError("\n".join(lines) or "The connected accounts have no calendars.")
    return whole


def attended(start: float, end: float, link: Link, zone: ZoneInfo) -> list[Sighting]:
    """The events that are neither cancelled nor declined. Fails unless every calendar answers."""
    survey = Survey[None](datetime.fromtimestamp(start, zone), datetime.fromtimestamp(end, zone))
    found = [one for one in survey.sightings("", link, zone) if one.event.status != "cancelled"]
    if survey.gaps:
        raise ToolError(f"Could not read {'; '.join(survey.gaps)}")
    own = own_addresses(link) if any(one.event.declined for one in found) else []
    return [one for one in found if not declined(one.event, own)]


def feed_id(link: Link, event: Event) -> EventId:
    """With its start, since a feed is read by period, and its UIDs may be missing or shared."""
    return EventId(link.account.tag, digest(event.uid + event.summary, 14), key_of(event.start))
