"""A stored event in words, for a card or a result."""

import re
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from errandry.formats.event.lines import Component
from errandry.formats.event.series import rule_of
from errandry.formats.event.stored import (
    Moment,
    StoredEvent,
    address_of,
    lead_time,
    read_time,
    slot_like,
)
from errandry.formats.text import one_line

Details = dict[str, str]

_UNITS = {"DAILY": "day", "WEEKLY": "week", "MONTHLY": "month", "YEARLY": "year", "HOURLY": "hour"}
_DAYS = {day[:2].upper(): day for day in ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")}


def details(event: StoredEvent, block: Component) -> Details:
    """All labels are always there. Only Notes and Exceptions have several lines."""
    whole = block is event.master
    organiser = [address_of(line) for line in block.lines("ORGANIZER")]
    guests = [each for each in map(address_of, block.lines("ATTENDEE")) if each not in organiser]
    return {
        "Title": one_line(block.text("SUMMARY")),
        "When": span_words(*event.span(block), event.zone),
        "Repeats": _repeats(event, block) if whole else "",
        "Location": one_line(block.text("LOCATION")),
        "Reminders": ", ".join(sorted(map(_reminder, block.parts("VALARM")))),
        "Shown as": "free" * (block.text("TRANSP").upper() == "TRANSPARENT"),
        "Organiser": one_line(", ".join(organiser)),
        "Guests": one_line(", ".join(sorted(guests))),
        "Link": one_line(block.text("URL")),
        "Attachments": ", ".join(
            one_line(line.parameter("FILENAME") or line.text[:200])
            for line in block.lines("ATTACH")
        ),
        "Exceptions": "\n".join(_exceptions(event, block)) if whole else "",
        "Notes": block.text("DESCRIPTION"),
    }


def listed(facts: Details) -> str:
    """Further lines of a value are indented, so that none can pass for a label."""
    lines = (
        "\n    ".join(f"{label}: {text}".splitlines()) for label, text in facts.items() if text
    )
    return "\n".join(lines)


def span_words(start: Moment, end: Moment, zone: ZoneInfo) -> str:
    """With the weekday, and the zone of any time."""
    if not isinstance(start, datetime) or not isinstance(end, datetime):
        last = end - timedelta(days=1)
        return f"{start:%a %F}{f' to {last:%a %F}' if last > start else ''}, all day"
    start, end = start.astimezone(zone), end.astimezone(zone)
    if start.date() != end.date():
        return f"{start:%a %F %H:%M} to {end:%a %F %H:%M} ({zone.key})"
    return f"{start:%a %F %H:%M}-{end:%H:%M} ({zone.key})"


def moment_words(moment: Moment, zone: ZoneInfo) -> str:
    if isinstance(moment, datetime):
        return f"{moment.astimezone(zone):%a %F %H:%M}"
    return f"{moment:%a %F}"


def length_words(length: timedelta) -> str:
    hours, minutes = divmod(length.seconds // 60, 60)
    counts = ((length.days, "day"), (hours, "hour"), (minutes, "minute"))
    return " ".join(f"{n} {unit}{'s' * (n != 1)}" for n, unit in counts if n) or "0 minutes"


def _reminder(alarm: Component) -> str:
    if (lead := lead_time(alarm)) is None:
        return one_line(f"at {alarm.text('TRIGGER')}")
    return f"{length_words(abs(lead))} {'before' if lead >= timedelta() else 'after the start'}"


def _repeats(event: StoredEvent, master: Component) -> str:
    rule, start = rule_of(master), event.span(master)[0]
    words = []
    if unit := _UNITS.get(rule.get("FREQ", "")):
        del rule["FREQ"]
        interval = rule.pop("INTERVAL", "1")
        words.append(f"every {unit}" if interval == "1" else f"every {interval} {unit}s")
    if "BYDAY" in rule and (days := rule["BYDAY"].split(",")) and set(days) <= _DAYS.keys():
        words.append(f"on {', '.join(_DAYS[day] for day in days)}")
        del rule["BYDAY"]
    ending = [f"{rule.pop('COUNT')} times"] if "COUNT" in rule else []
    if "UNTIL" in rule:
        until: date = read_time(rule.pop("UNTIL"), event.zone)
        ending.append(f"until {moment_words(until, event.zone)}")
    if rule:
        words.append(f"({';'.join(f'{name}={value}' for name, value in rule.items())})")
    own_zone = event.zone.key.replace("Etc/UTC", "UTC")
    if words and isinstance(start, datetime) and str(start.tzinfo) != own_zone:
        zone = master.lines("DTSTART")[0].parameter("TZID") or start.tzinfo
        ending.append(f"at {start:%H:%M} in {zone}")
    ending += [f"also {moment_words(slot, event.zone)}" for slot in event.slots("RDATE")]
    return one_line(", ".join(filter(None, [" ".join(words), *ending])))


def _exceptions(event: StoredEvent, master: Component) -> list[str]:
    lines = [f"Not on {moment_words(slot, event.zone)}" for slot in event.slots("EXDATE")]
    usual = {
        "Title": one_line(master.text("SUMMARY")),
        "Location": one_line(master.text("LOCATION")),
        "Notes": master.text("DESCRIPTION"),
    }
    start = event.span(master)[0]
    for key, block in event.overrides().items():
        slot = moment_words(slot_like(read_time(key, UTC), start), event.zone)
        own = details(event, block)
        parts = [f"{k.lower()} {own[k]!r}" for k, text in usual.items() if own[k] != text]
        when = "cancelled" if block.text("STATUS").upper() == "CANCELLED" else own["When"]
        lines.append(f"{slot} is {', '.join([when, *parts])}")
    return sorted(lines, key=lambda line: re.findall(r"\d+", line))
