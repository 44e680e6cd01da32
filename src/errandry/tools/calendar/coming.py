"""The events that are about to start, each once for each time that it is given."""

from datetime import datetime, time
from zoneinfo import ZoneInfo

import msgspec

from errandry.core.accounts import Link
from errandry.core.routines.reading import MAX_ITEMS, Reading
from errandry.core.tool import Job
from errandry.formats.calendar.agenda import Event
from errandry.formats.event.stored import key_of
from errandry.tools.calendar.agenda import briefly, with_words
from errandry.tools.calendar.calendars import digest, final
from errandry.tools.calendar.spec import Coming
from errandry.tools.calendar.survey import attended

ALL_DAY_START = time(9)  # Nobody wants to hear of a birthday at half past eleven the night before.
LATE_SECONDS = 15 * 60
_DAY = 86_400


@final()
def look(args: Coming, job: Job, link: Link) -> Reading:
    """The cursor has a mark for each event that has been told of, with its start."""
    zone, lead = ZoneInfo(job.zone), args.minutes * 60
    told = msgspec.json.decode(job.cursor or "{}", type=dict[str, int])
    found = with_words(attended(job.now - _DAY, job.now + lead + _DAY, link, zone), args.words)
    items, again, cursor = list[str](), job.now + _DAY, job.cursor or "{}"
    for seen in sorted(found, key=lambda one: _times(one.event, zone)):
        start, too_late = _times(seen.event, zone)
        mark = digest(f"{seen.event.uid or seen.event.summary} {key_of(seen.event.start)}", 12)
        if mark in told or job.now > too_late:
            continue
        if start - lead > job.now or len(items) == MAX_ITEMS:
            again = min(again, max(start - lead, job.now))
            break
        told[mark] = start
        if job.cursor:
            items.append(f"Event {seen.id} is coming up: {briefly(seen.event, zone)}")
    if items or not job.cursor:
        recent = {mark: start for mark, start in told.items() if start > job.now - 2 * _DAY}
        cursor = msgspec.json.encode(recent).decode()
    return Reading(items=tuple(items), cursor=cursor, look_again=again)


def _times(event: Event, zone: ZoneInfo) -> tuple[int, float]:
    """When it counts as starting, and when it is too late to tell of it."""
    if isinstance(event.start, datetime):
        return int(event.start.timestamp()), event.start.timestamp() + LATE_SECONDS
    start, night = (datetime.combine(event.start, at, zone) for at in (ALL_DAY_START, time.max))
    return int(start.timestamp()), night.timestamp()
