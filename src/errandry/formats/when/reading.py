"""Times, spans, lengths and repeats in the owner's words. What is unclear is refused."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from msgspec.structs import replace

from errandry.core.errors import InvalidInput
from errandry.formats.calendar.events import lasting
from errandry.formats.when.days import DAY, MONTH, UNIT, one_day
from errandry.formats.when.languages import Rewrites
from errandry.formats.when.moments import (
    AMOUNT,
    Said,
    Stretch,
    read_amount,
    read_clock,
    resolve,
    take_apart,
    whole,
)
from errandry.formats.when.repeats import checked_rule, rule_from_words
from errandry.formats.when.vocabulary import plain_words, refusing, rewritten

MAX_LENGTH = timedelta(days=3660)
YEARS = range(1900, 2201)

_YEAR, _JUST_GONE = timedelta(days=365), timedelta(days=60)
_MOMENT = "Write it like 2027-03-14 15:00, tomorrow 3pm or 14 March."
_SPAN = "Write it like next week, 14 March, last 10 days or 2027-03-01 to 2027-03-14."
_LENGTH = "Write it like 90 min, 1h30 or 2 days."
_RULE = "Write it like every weekday, every 2 weeks on Mon until June, or as an RRULE."
_FROM, _TO = r"(?P<first>\d\d?)(?:th)? to", r"(?P<last>\d\d?)(?:th)?"
_CLOCK = r"(noon|\d\d?:\d\d|\d\d?(?::\d\d)? [ap]m)"
_IDIOMS: Rewrites = (
    (r"^later (?=today$|this )", "rest of "),
    (r"^(week|month) ahead$", r"next 1 \1"),
    (r"^(next|last|past) few (?=day$)", lambda found: f"{found[1].replace('past', 'last')} 4 "),
    (r"^this (week|month|year) and next$", r"this \1 and next \1"),
    (rf"^(.+) after {_CLOCK}$", r"\1 \2 to midnight"),
    (rf"^(.+) before {_CLOCK}$", r"\1 00:00 to \2"),
    (r"^between (.+?) and ", r"\1 to "),
)
_DAYS_OF_A_MONTH = (
    rf"{_FROM} {_TO} (?:of )?(?P<month>{MONTH})(?P<year> \d{{4}})?",
    rf"(?P<month>{MONTH}) {_FROM} {_TO}(?P<year> \d{{4}})?",
)


def read_moment(text: str, now: datetime, *, past: bool = False) -> datetime | date:
    """A time in the zone that the text names or else that of `now`, or a date if it has no time.

    What is left open, as in "Monday" or "14 March", is the next such, or with `past` the latest.
    """
    with refusing(text, _MOMENT):
        words = plain_words(text)
        if re.search(r"\bto\b", words):
            raise InvalidInput("it is a range, and one time is needed")
        found = _checked(resolve(take_apart(words), now, now, past=past))
        if found.days and found.days.single:
            return found.days.first
        if found.start != found.end:
            raise InvalidInput(f"it needs {'one day' if found.days else 'a time of day'}")
        return found.start


def read_span(text: str, now: datetime, *, past: bool = False) -> tuple[datetime, datetime]:
    """A start and an exclusive end. A range takes in all of its last day. A moment is empty."""
    with refusing(text, _SPAN):
        found = _checked(_span(plain_words(text), now, past))
        if found.end.timestamp() < found.start.timestamp():
            raise InvalidInput(f"it would end ({found.end:%F %H:%M}) before it starts")
        return found.start, found.end


def read_period(text: str, now: datetime, *, past: bool = False) -> tuple[datetime, datetime]:
    """A span to look through. A bare length counts from now, and a day just gone is that one."""
    with refusing(text, _SPAN):
        words = plain_words(text)
    if re.fullmatch(AMOUNT, words):
        text = f"{'last' if past else 'next'} {words}"
    span = read_span(text, now, past=past)
    if not past and span[0] - now > _YEAR - _JUST_GONE:
        with suppress(InvalidInput):
            earlier = read_span(text, now, past=True)
            return earlier if earlier[0] < now else span
    return span


def read_length(text: str) -> timedelta:
    with refusing(text, _LENGTH):
        words = plain_words(text).removeprefix("for ")
        words = re.sub(r"^(\d+):([0-5]\d)(?: hour)?$", r"\1 hour \2", words)
        words = re.sub(rf"^(\d+) to (?={UNIT}$)", r"\1 ", words)  # as in "90-minute"
        if re.fullmatch(r"P[\dWDTHMS]*[WDHMS]", iso := text.strip().upper()):
            months, timing = re.fullmatch(r"[^T]*M.*", iso), lasting(date.min, iso)
            length = timing.days + timing.exact
        elif re.fullmatch(AMOUNT, words):
            months, amount = re.search("month|year", words), read_amount(words)
            length = timedelta(amount.days) + amount.exact
        else:
            raise InvalidInput("it is not a number of minutes, hours, days or weeks")
        if months:
            raise InvalidInput("months and years differ in length")
        if length > MAX_LENGTH:
            raise InvalidInput(f"it is longer than {MAX_LENGTH.days:,} days")
        return length


def read_rule(text: str, start: datetime | date, *, now: datetime | None = None) -> str:
    """The value of an RRULE for a series that begins at `start`, which has to be part of it.

    An end such as "until next month" can only be read with `now`.
    """
    with refusing(text, _RULE):
        if "=" in text:
            return checked_rule(text, start)
        return checked_rule(rule_from_words(plain_words(text), start, now), start)


def _checked(found: Stretch) -> Stretch:
    if found.start.year not in YEARS or (found.end - timedelta(seconds=1)).year > YEARS[-1]:
        raise InvalidInput(f"only the years {YEARS[0]} to {YEARS[-1]} are possible")
    return found


def _span(words: str, now: datetime, past: bool) -> Stretch:
    words = rewritten(words, _IDIOMS)
    if found := re.fullmatch(rf"(?:(?:in|for|over|during|on|at) )?(next|last) ({AMOUNT})", words):
        return _rolling(found[2], now, 1 if found[1] == "next" else -1)
    if found := re.fullmatch(f"(?:since{'|from' * past}) ((?:(?! to ).)+)", words):
        return Stretch(resolve(take_apart(found[1]), now, now, past=True).start, now)
    if found := re.fullmatch("(?:up to|to|rest of) (.+)", words):
        return Stretch(now, resolve(take_apart(found[1]), now, now, past=False).end)
    words = re.sub(r"^since |^from (?=.* to )|(?<= )from (?=\d.* to )", "", words)
    for pattern in _DAYS_OF_A_MONTH:
        if found := re.fullmatch(pattern, words):
            if int(found["first"]) > int(found["last"]):
                raise InvalidInput("its first day needs a month of its own")
            words = found.expand(r"\g<first> \g<month> to \g<last> \g<month>\g<year>")
    left, to, right = words.partition(" to ")
    if to:
        left = re.sub(rf"(^|{DAY} )(\d\d?)$", r"\1at \2", left)  # Friday 2 to 4pm
        return _range(*_shared(take_apart(left), take_apart(right)), now, past)
    left, both, right = words.partition(" and ")
    if both and not re.search(AMOUNT, words):
        first = resolve(take_apart(left), now, now, past=past)
        second = resolve(take_apart(right), now, first.start, past=False)
        if first.end != second.start:
            raise InvalidInput("the one does not follow right on the other, so take each apart")
        return Stretch(first.start, second.end)
    return resolve(take_apart(words), now, now, past=past)


def _rolling(words: str, now: datetime, sign: int) -> Stretch:
    """From now. Counted in days, it takes in the whole of the farthest."""
    amount = read_amount(words).times(sign)
    day = amount.after(now.date())
    if amount.exact:
        far = datetime.combine(day, now.timetz()).astimezone(UTC) + amount.exact
        far = far.astimezone(now.tzinfo)
    else:
        farthest = whole(one_day(day), now.tzinfo)
        far = farthest.end if sign > 0 else farthest.start
    return Stretch(now, far) if sign > 0 else Stretch(far, now)


def _shared(left: Said, right: Said) -> tuple[Said, Said]:
    """In "2 to 4pm UTC tomorrow", all but the hour holds for both ends."""
    left = replace(left, zone=left.zone or right.zone)
    right = replace(right, zone=right.zone or left.zone)
    if not left.dated and (right.clock or right.part):
        left = replace(right, clock=left.clock, part=left.part)
        right = Said(clock=right.clock, part=right.part, zone=right.zone)
    if not right.dated and left.part and right.clock.replace(":", "").isdigit():
        right = replace(right, part=right.part or left.part)
    bare = re.fullmatch(r"([1-9]|1[0-2])(:\d\d)?", left.clock)
    if bare and not left.part and not right.dated and right.clock.endswith((" am", " pm")):
        end = read_clock(right.clock, "")
        halves = (f"{left.clock} am", f"{left.clock} pm")
        left = replace(left, clock=min(halves, key=lambda at: (end - read_clock(at, "")).seconds))
    return left, right


def _range(left: Said, right: Said, now: datetime, past: bool) -> Stretch:
    def onward(start: Stretch) -> Stretch:
        whole_week = start.days and left.weekday and right == Said(weekday=left.weekday)
        end = resolve(right, now, start.end if whole_week else start.start, past=False)
        return Stretch(start.start, end.end, open=end.open or not right.dated)

    start = resolve(left, now, now, past=past)
    if start.open and re.search(r"\d{4}", right.day):  # the year is given once, at the end
        return onward(resolve(left, now, resolve(right, now, now, past=past).start, past=True))
    if (start.open or not left.dated) and not past:  # Monday to Friday may be under way
        begun = onward(resolve(left, now, now, past=True))
        recent = left.day or not left.weekday or begun.start.weekday() <= now.weekday()
        if begun.open and recent and begun.end > now:
            return begun
    return onward(start)
