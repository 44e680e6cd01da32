"""The events of a period, from all accounts in one list."""

from datetime import datetime
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from errandry.core.accounts import Link
from errandry.core.quoting import clipped
from errandry.core.tool import Job, Result
from errandry.formats.accents import bare
from errandry.formats.calendar.agenda import Event, shown
from errandry.formats.event.details import moment_words
from errandry.formats.event.stored import instant
from errandry.tools.calendar.calendars import final
from errandry.tools.calendar.guests import declined, own_addresses
from errandry.tools.calendar.spec import Agenda
from errandry.tools.calendar.survey import Sighting, Survey, combined

MAX_SHOWN = 500
_TITLE_CHARS = 200

Row = tuple[float, bool, str]  # the start, whether it has a time of day, and the line


@final()
def work(args: Agenda, job: Job, link: Link) -> Result:
    survey: Survey[Row] = Survey.of(args.period, job)
    zone = ZoneInfo(job.zone)
    found = with_words(survey.sightings(args.calendar, link, zone), args.words)
    own = own_addresses(link) if any(each.event.declined for each in found) else []
    found.sort(key=lambda each: (instant(each.event.start, zone), not each.event.all_day))
    # One more than is shown tells where the list stops.
    survey.rows = [_row(each, own, zone) for each in found[: MAX_SHOWN + 1]]
    return survey.result()


@final()
def gather(args: Agenda, job: Job) -> Result:
    whole, zone = combined(Survey[Row], args.period, args.calendar, job), ZoneInfo(job.zone)
    rows, matching = sorted(whole.rows), f" with {args.words!r}" if args.words.strip() else ""
    lines = [f"Events{matching}, {whole.heading(zone)}:"]
    lines += [f"INCOMPLETE. Could not read {gap}" for gap in whole.gaps] + whole.doubts
    lines += [line for _, _, line in rows[:MAX_SHOWN]]
    if not rows:
        lines.append("None in what could be read." if whole.gaps or whole.doubts else "None.")
        lines += ["An event must have all the words. Try one."] * (len(args.words.split()) > 1)
    if rows[MAX_SHOWN:]:
        stop = moment_words(datetime.fromtimestamp(rows[MAX_SHOWN][0], zone), zone)
        lines.insert(1, f"INCOMPLETE. The list stops at {MAX_SHOWN} events. Ask again from {stop}.")
    return Result("\n".join(lines))


def with_words(found: list[Sighting], text: str) -> list[Sighting]:
    words = bare(text).split()
    return [each for each in found if not words or _has_all(each.event, words)]


def briefly(event: Event, zone: ZoneInfo) -> str:
    brief = replace(event, summary=_field(event.summary), location=_field(event.location))
    return shown(brief, zone)


def _row(seen: Sighting, own: list[str], zone: ZoneInfo) -> Row:
    event = seen.event
    fields = [briefly(event, zone), _field(seen.calendar)]
    fields += ["declined"] * declined(event, own) or ["with guests"] * bool(event.attendees)
    line = f"- {' | '.join(fields)} | id {seen.id}"
    return instant(event.start, zone).timestamp(), not event.all_day, line


def _field(text: str) -> str:
    return clipped(text, _TITLE_CHARS).replace("|", "/")


def _has_all(event: Event, words: list[str]) -> bool:
    parts = (event.summary, event.location, event.description, event.organizer, *event.attendees)
    text = bare(" ".join(parts))
    return all(word in text for word in words)
