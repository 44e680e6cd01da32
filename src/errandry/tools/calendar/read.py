"""One event in full."""

from datetime import UTC, timedelta
from zoneinfo import ZoneInfo

from errandry.core.accounts import Link
from errandry.core.errors import ToolError
from errandry.core.tool import Job, Result
from errandry.formats.calendar.agenda import read_calendar
from errandry.formats.event.details import Details, details, listed, span_words
from errandry.formats.event.stored import StoredEvent, address_of, instant, read_time
from errandry.formats.text import one_line
from errandry.tools.calendar.calendars import GONE, Calendars, final
from errandry.tools.calendar.guests import introduced
from errandry.tools.calendar.spec import EventId, Read
from errandry.tools.calendar.survey import feed_id

_ANSWERS = ("accepted", "declined", "tentative", "delegated")


@final()
def work(args: Read, job: Job, link: Link) -> Result:
    wanted = EventId.parse(args.id)
    facts, people = (_in_feed if link.account.feed else _on_server)(wanted, link, job)
    notes = facts.pop("Notes")
    text = listed(facts | {"Id": str(wanted), "Notes": notes})
    return Result(text, people=introduced(people, facts["Title"]))


def _on_server(wanted: EventId, link: Link, job: Job) -> tuple[Details, list[str]]:
    calendar, item = Calendars(link).find(wanted, job.local_now)
    event = StoredEvent(item.data, ZoneInfo(job.zone))
    block = event.occurrence(wanted.slot) if wanted.slot else event.first
    if not block:
        raise ToolError(GONE)
    facts = details(event, block)
    if master := event.master:
        facts["Repeats"] = details(event, master)["Repeats"]
    answers = {address_of(g): g.parameter("PARTSTAT").lower() for g in block.lines("ATTENDEE")}
    facts["Guests"] = ", ".join(
        f"{one_line(address)} ({answer if answer in _ANSWERS else 'no answer'})"
        for address, answer in answers.items()
        if address != facts["Organiser"]
    )
    facts |= {"Status": one_line(block.text("STATUS").lower()), "Calendar": calendar.name}
    return facts, [facts["Organiser"], *answers]


def _in_feed(wanted: EventId, link: Link, job: Job) -> tuple[Details, list[str]]:
    if not wanted.slot:
        raise ToolError(GONE)
    zone = ZoneInfo(job.zone)
    start = instant(read_time(wanted.slot, UTC), zone)
    agenda = read_calendar(link.feed(), start, start + timedelta(minutes=1), zone)
    event = next((each for each in agenda.events if feed_id(link, each) == wanted), None)
    if not event:
        raise ToolError(GONE)
    guests = (f"{each}{' (declined)' * (each in event.declined)}" for each in event.attendees)
    return {
        "Title": event.summary,
        "When": span_words(event.start, event.end, zone),
        "Repeats": "yes" * bool(event.recurrence_id),
        "Location": event.location,
        "Organiser": event.organizer,
        "Guests": ", ".join(guests),
        "Status": event.status,
        "Calendar": f"{link.account.name} (a feed, read-only)",
        "Notes": event.description,
    }, [event.organizer, *event.attendees]
