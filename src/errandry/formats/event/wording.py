"""From the owner's words in a call to an edit with nothing left to interpret."""

import re
from datetime import date, datetime, time, timedelta
from typing import Protocol
from zoneinfo import ZoneInfo

from errandry.core.errors import InvalidInput
from errandry.formats.calendar.zones import named_zone
from errandry.formats.event.details import moment_words
from errandry.formats.event.edit import Edit
from errandry.formats.event.stored import Moment, after, between, day_of, instant
from errandry.formats.text import one_line, visible
from errandry.formats.when.moments import take_apart
from errandry.formats.when.reading import read_length, read_moment, read_rule, read_span
from errandry.formats.when.vocabulary import plain_words

MAX_REMINDERS = 10
MAX_DAYS = 3700
_USUAL_LENGTH = timedelta(hours=1)
_DAY = timedelta(days=1)
_NOTHING = ("none", "no", "never")
_ONCE = ("once", "false", "no repeat", "does not repeat")
_SHIFT = re.compile(r"(?P<later>.+) later|\+ ?(?P<by>.+)|(?P<earlier>.+) (?:earlier|sooner)")

Span = tuple[Moment, Moment]


class Worded(Protocol):
    """The arguments of any tool that is told of an event."""

    @property
    def start(self) -> str: ...
    @property
    def end(self) -> str: ...
    @property
    def length(self) -> str: ...
    @property
    def title(self) -> str: ...
    @property
    def location(self) -> str: ...
    @property
    def notes(self) -> str: ...
    @property
    def reminder(self) -> str: ...
    @property
    def show_as(self) -> str: ...


def read_edit(args: Worded, now: datetime, was: Span | None = None) -> Edit:
    """All but the rule and the guests. `was` is when the event is, if it exists."""
    start, end, zone = "", "", str(now.tzinfo)
    if not was or (args.start + args.end + args.length).strip():
        first, last = _span(args, now, was)
        start, end = first.isoformat(), last.isoformat()
        if isinstance(first, datetime) and isinstance(first.tzinfo, ZoneInfo):
            zone = first.tzinfo.key
    return Edit(
        title=one_line(args.title) or None,
        location=_text(one_line(args.location)),
        notes=_text(args.notes),
        start=start,
        end=end,
        zone=zone,
        reminders=_reminders(args.reminder),
        busy=_busy(args.show_as),
    )


def past_warning(edit: Edit, now: datetime) -> str:
    """A model that has the wrong year in mind gives no other sign of it."""
    if not edit.start or edit.rule or instant(edit.span[1], ZoneInfo(str(now.tzinfo))) >= now:
        return ""
    return f"This is in the past. It is now {now:%a %F %H:%M}."


def read_repeat(text: str, start: Moment, now: datetime) -> str | None:
    words = "" if text.strip().lower() in _ONCE else _text(text)
    return words and read_rule(words, start, now=now)


def _text(given: str) -> str | None:
    """None where nothing was given, and empty where the word for nothing was."""
    text = visible(given).strip()
    return "" if text.lower() in _NOTHING else text or None


def _span(args: Worded, now: datetime, was: Span | None) -> Span:
    all_day = one_line(args.length.lower().replace("-", " ")) == "all day"
    length = read_length(args.length) if args.length.strip() and not all_day else None
    ranged = not args.end.strip() and "to" in plain_words(args.start).split()
    start, end = _range(args.start, now, was) if ranged else (_start(args.start, now, was), None)
    if all_day:
        start = day_of(start)
    if end or args.end.strip():
        end = end or _end(args.end, start, now, args.start)
        if all_day and isinstance(end, datetime):
            raise InvalidInput("An all-day event has no times. Give only its days.")
        if length is not None and between(end, _later(start, length)):
            raise InvalidInput("`end` and `length` disagree. Give only one of them.")
    elif length is not None:
        end = _later(start, length)
    elif was and isinstance(was[0], datetime) == isinstance(start, datetime):
        return start, after(start, between(*was))
    else:
        end = after(start, _USUAL_LENGTH if isinstance(start, datetime) else _DAY)
    if not timedelta() <= between(start, end) <= timedelta(MAX_DAYS) or end == day_of(start):
        zone = ZoneInfo(str(now.tzinfo))
        last = end if isinstance(end, datetime) else end - _DAY
        raise InvalidInput(
            f"It would start {moment_words(start, zone)} and end {moment_words(last, zone)}. "
            f"The end must be after the start, by at most {MAX_DAYS:,} days."
        )
    return start, end


def _range(text: str, now: datetime, was: Span | None) -> Span:
    """Such as "Friday 3 to 4pm" or "19 to 21 March", given as the start."""
    left, _, right = plain_words(text).partition(" to ")
    first = left.removeprefix("from ")
    if was and _is_only_a_time(right) and (first.isdigit() or _is_only_a_time(first)):
        text = f"{day_of(_start('', now, was))} {first}-{right}"
    start, end = read_span(text, now)
    if start.time() == end.time() == time() and not re.search(r":|\b[ap]m\b|midnight", left):
        return start.date(), end.date()
    if _is_only_a_time(right) and end.date() > start.date() and end.time() != time():
        return start, _overnight(start, end - _DAY)
    return start, end


def _overnight(start: datetime, end: datetime) -> datetime:
    """An earlier time of day is the next morning's, unless a slip is more likely."""
    return end + _DAY if end < start - timedelta(hours=12) else end


def _start(text: str, now: datetime, was: Span | None) -> Moment:
    """For an event that exists, a time alone keeps its day, and a day alone keeps its time.

    "An hour later" counts from the event, and "in an hour" from now.
    """
    if not was:
        return read_moment(text, now)
    old = was[0].astimezone(now.tzinfo) if isinstance(was[0], datetime) else was[0]
    if not text.strip():
        return old
    if shift := _SHIFT.fullmatch(one_line(text.lower())):
        length = read_length(shift["later"] or shift["by"] or shift["earlier"])
        return _later(old, -length if shift["earlier"] else length)
    start = _on(day_of(old), text, now)
    if isinstance(old, datetime) and not isinstance(start, datetime):
        return datetime.combine(start, old.timetz())
    return start


def _end(text: str, start: Moment, now: datetime, start_text: str) -> Moment:
    """It is in the zone or offset that the start was given in, unless it names its own."""
    if not isinstance(start, datetime):
        last = _on(start, text, now)
        if isinstance(last, datetime):
            raise InvalidInput(
                "`end` has a time of day, but the event is all day. Give `end` as a day, or give "
                "`start` a time and leave out `length`."
            )
        return last + _DAY
    offset = re.search(r"\b(?:utc|gmt)[+-]\S+", plain_words(start_text))
    there = start.astimezone(named_zone(offset[0])) if offset else start
    end = _on(there.date(), text, now.astimezone(there.tzinfo))
    if not isinstance(end, datetime):
        raise InvalidInput("`start` has a time of day, but `end` has none. Give it one too.")
    end = _overnight(start, end) if _is_only_a_time(text) else end
    return end.astimezone(start.tzinfo) if end.tzinfo is there.tzinfo else end


def _on(day: date, text: str, now: datetime) -> Moment:
    return read_moment(f"{day} {text}" if _is_only_a_time(text) else text, now)


def _is_only_a_time(text: str) -> bool:
    try:
        said = take_apart(plain_words(text))
    except InvalidInput:
        return False
    return bool(said.clock) and not said.dated


def _later(start: Moment, length: timedelta) -> Moment:
    if not isinstance(start, datetime) and length % _DAY:
        raise InvalidInput("`start` has no time of day, so `length` must be whole days.")
    return after(start, length) if length % _DAY else start + length


def _busy(text: str) -> bool | None:
    if (word := text.strip().lower()) not in ("", "busy", "free"):
        raise InvalidInput(f"`show_as` is busy or free, not {text[:40]!r}.")
    return word == "busy" if word else None


def _reminders(text: str) -> tuple[int, ...] | None:
    words = _text(text)
    if not words:
        return None if words is None else ()
    minutes = set()
    for each in filter(
        str.strip,
        re.split(
            r"[,;]|(?:(?<=before)|(?<=day)|(?<=days)|(?<=week)|(?<=weeks)) and (?!a half)",
            words.lower(),
        ),
    ):
        lead = re.sub(
            r"^and |^-(?=p)| (before|ahead|earlier|prior|in advance)$", "", one_line(each)
        )
        at_start = re.fullmatch(r"0( ?[a-z]+)?|at (the )?(start|time of (the )?event)", lead)
        minutes.add(0 if at_start else read_length(lead) // timedelta(minutes=1))
    if len(minutes) > MAX_REMINDERS or max(minutes, default=0) > MAX_DAYS * 1440:
        raise InvalidInput(
            f"An event may have {MAX_REMINDERS} reminders, up to {MAX_DAYS:,} days before it."
        )
    return tuple(sorted(minutes))
