"""Recurrence rules from words in the small vocabulary, and the check of any new rule."""

import re
from datetime import UTC, date, datetime, timedelta

from msgspec.structs import replace

from errandry.core.errors import InvalidInput
from errandry.formats.calendar.rules import WEEKDAYS, Budget, Rule, expand, parse_rule, rule_parts
from errandry.formats.calendar.zones import read_stamp, wall
from errandry.formats.when.days import DAY, DAYS, MONTH, MONTHS, run_of
from errandry.formats.when.moments import (
    AMOUNT,
    local,
    read_amount,
    read_clock,
    resolve,
    take_apart,
)

MAX_COUNT = 10_000
MAX_INTERVAL = 1000
_LOOKAHEAD = timedelta(days=366 * 40)  # 29 February falls on each weekday within that
_STEPS = 500_000
_SECOND = timedelta(seconds=1)
_FREQUENCIES = {
    "second": "SECONDLY",
    "minute": "MINUTELY",
    "hour": "HOURLY",
    "day": "DAILY",
    "week": "WEEKLY",
    "month": "MONTHLY",
    "year": "YEARLY",
}
_UNIT = "|".join(_FREQUENCIES)
_NTH = r"(?:[1-5]th|last)"
_PARTS = (
    ("until", r"to (.+)"),
    ("count", r"(?:for )?(\d+) times"),
    ("lasts", rf"for ({AMOUNT})"),
    ("period", rf"(?:every|once 1|once every|once per) (?:(\d+|other|[2-9]th) )?({_UNIT})"),
    ("period", r"of (month|year)"),
    ("alternate", rf"every other (?={DAY})()"),
    ("nth", rf"({_NTH}(?: (?:and )?{_NTH})*) ({DAY}|weekday)"),
    ("days", rf"({DAY}) to ({DAY})|({DAY}|weekday|weekend)"),
    ("clock", r"(\d\d?(?::\d\d)? [ap]m|\d\d?:\d\d|noon)"),
    ("date", rf"(\d\d?)(?:th)? (?:of )?({MONTH})|({MONTH}) (\d\d?)(?:th)?"),
    ("monthday", r"(\d\d?)th(?: day)?|day (\d\d?)|(last) day"),
    ("month", f"({MONTH})"),
    ("", r"(every|on|and|in|of|at|repeat|repeats|repeating|forever)"),
)
_Said = dict[str, list[list[str]]]


def rule_from_words(words: str, start: datetime | date, now: datetime | None) -> str:
    """The reason in an InvalidInput is a clause."""
    said = _take_apart(words)
    if re.search(rf"times every (?:{_UNIT})", words):
        raise InvalidInput("it does not say on which days, or at which times")
    if len({*map(tuple, said["period"])}) > 1:
        raise InvalidInput("it has two rates of repeating")
    if len(said["until"] + said["count"] + said["lasts"]) > 1:
        raise InvalidInput("it has two ends")
    for (clock,) in said["clock"]:
        if read_clock(clock, "") != wall(start) - wall(wall(start).date()):
            raise InvalidInput(f"the start is not at {clock}")
    days = _days(said)
    *number, unit = said["period"][0] if said["period"] else [_implied_unit(days, words)]
    every = "other" if said["alternate"] else "".join(number) or "1"
    interval = int(every.replace("other", "2").removesuffix("th"))
    if unit == "day" and interval == 1 and days["BYDAY"]:
        unit = "week"
    if said["nth"] and unit not in ("month", "year"):
        raise InvalidInput("a numbered weekday needs a monthly or yearly repeat")
    if unit == "year" and (days["BYDAY"] or days["BYMONTHDAY"]) and not days["BYMONTH"]:
        raise InvalidInput("a yearly repeat on certain days needs their month")
    if unit == "month" and said["days"] and not said["monthday"]:
        raise InvalidInput("it does not say which one of the month, such as the first or last")
    parts = {
        "FREQ": _FREQUENCIES[unit],
        "INTERVAL": str(interval) if interval != 1 else "",
        **{name: ",".join(dict.fromkeys(values)) for name, values in days.items()},
        "COUNT": said["count"][0][0] if said["count"] else "",
        "UNTIL": _until(said, start, now),
    }
    return ";".join(f"{name}={value}" for name, value in parts.items() if value)


def _take_apart(words: str) -> _Said:
    said: _Said = {name: [] for name, _ in _PARTS}
    while words:
        for name, pattern in _PARTS:
            if found := re.match(rf"(?:{pattern})(?: |$|(?<= ))", words):
                said[name].append([group for group in found.groups() if group])
                words = words[found.end() :]
                break
        else:
            raise InvalidInput(f"{words.split()[0]!r} is not understood there")
    return said


def _days(said: _Said) -> dict[str, list[str]]:
    parts: dict[str, list[str]] = {"BYMONTH": [], "BYMONTHDAY": [], "BYDAY": [], "BYSETPOS": []}
    for names in said["days"]:
        parts["BYDAY"] += _weekdays(*names)
    for places, kind in said["nth"]:
        numbers = re.findall(r"-?\d", places.replace("last", "-1"))
        if kind == "weekday":
            parts["BYDAY"] += WEEKDAYS[:5]
            parts["BYSETPOS"] += numbers
        else:
            parts["BYDAY"] += [number + WEEKDAYS[DAYS.index(kind)] for number in numbers]
    for day, month in map(sorted, said["date"]):
        parts["BYMONTH"].append(str(MONTHS.index(month) + 1))
        parts["BYMONTHDAY"].append(day)
    parts["BYMONTH"] += [str(MONTHS.index(month) + 1) for (month,) in said["month"]]
    parts["BYMONTHDAY"] += [day.replace("last", "-1") for (day,) in said["monthday"]]
    kinds = len(said["nth"]) + bool(said["days"]) + bool(parts["BYMONTHDAY"])
    crossed = len(said["date"]) > 1 and all(len({*parts[by]}) > 1 for by in list(parts)[:2])
    if crossed or (kinds > 1 and (parts["BYSETPOS"] or parts["BYMONTHDAY"] or said["days"])):
        raise InvalidInput("those days do not fit into one rule")
    return parts


def _weekdays(first: str, last: str = "") -> list[str]:
    first, last = {"weekday": ("mon", "fri"), "weekend": ("sat", "sun")}.get(first, (first, last))
    return [WEEKDAYS[at] for at in run_of(DAYS, first, last or first)]


def _implied_unit(days: dict[str, list[str]], words: str) -> str:
    numbered = days["BYSETPOS"] or any(len(day) > 2 for day in days["BYDAY"])
    if days["BYDAY"] and not numbered:
        return "week"
    if days["BYMONTH"]:
        return "year"
    if re.search(r"every [2-5]th \w+(?: to .*| for .*| \d+ times)?$", words) and numbered:
        raise InvalidInput("it could count weeks, or count within each month")
    if numbered or days["BYMONTHDAY"]:
        return "month"
    raise InvalidInput("it does not say how often")


def _until(said: _Said, start: datetime | date, now: datetime | None) -> str:
    """All of a day or month that is named is taken in."""
    zone = start.tzinfo if isinstance(start, datetime) else UTC
    first = wall(start).replace(tzinfo=zone)
    if said["until"]:
        words = said["until"][0][0]
        if not now and re.search("today|tomorrow|yesterday|this|next|last|now|ago|^in ", words):
            raise InvalidInput("the end has to be a date, a month or a weekday")
        today = wall(now).replace(tzinfo=zone) if now else first
        found = resolve(take_apart(words), today, first, past=False)
        last = found.end if found.end == found.start else found.end - _SECOND
    elif said["lasts"]:
        amount = read_amount(said["lasts"][0][0])
        end = local(amount.after(first.date()), wall(first) - wall(first.date()), zone)
        last = end.astimezone(UTC) + amount.exact - _SECOND
    else:
        return ""
    return f"{last.astimezone(UTC):%Y%m%dT%H%M%SZ}"


def checked_rule(text: str, start: datetime | date) -> str:
    """The rule in its standard spelling, if it is one that every calendar reads alike."""
    parts = rule_parts(text.strip().upper().removeprefix("RRULE:"))
    rule = parse_rule(";".join(f"{name}={value}" for name, value in parts.items()))
    _check_parts(rule, timed=isinstance(start, datetime))
    _check_start(replace(rule, count=0), wall(start))
    if rule.until:
        parts["UNTIL"] = _written_until(read_stamp(rule.until), start)
    names = sorted(parts, key=lambda name: name != "FREQ")
    return ";".join(f"{name}={parts[name].strip(',')}" for name in names if parts[name].strip(","))


def _check_parts(rule: Rule, *, timed: bool) -> None:
    numbered = any(which for which, _ in rule.weekdays)
    faults = {
        "it repeats more often than once a minute": rule.frequency == "SECONDLY"
        or len(rule.seconds) > 1,
        "it has both COUNT and UNTIL": rule.count and rule.until,
        f"it repeats more than {MAX_COUNT:,} times": rule.count > MAX_COUNT,
        f"its interval is over {MAX_INTERVAL:,}": rule.interval > MAX_INTERVAL,
        "an all-day event cannot repeat by hours or minutes": rule.within_days and not timed,
        "a numbered weekday needs a monthly or yearly repeat": (
            numbered and rule.frequency not in ("MONTHLY", "YEARLY")
        ),
        "a weekly repeat cannot go by days of the month": (
            rule.monthdays and rule.frequency == "WEEKLY"
        ),
        "BYWEEKNO and BYYEARDAY need a yearly repeat": (
            (rule.weeks or rule.yeardays) and rule.frequency != "YEARLY"
        ),
    }
    if fault := next((fault for fault, holds in faults.items() if holds), ""):
        raise InvalidInput(fault)


def _check_start(rule: Rule, first: datetime) -> None:
    """RFC 5545 leaves a series undefined whose start is not part of it."""
    match = next(expand(rule, first, first, first + _LOOKAHEAD, Budget(_STEPS)), None)
    if match is None:
        raise InvalidInput("no day ever fits it")
    if match != first:
        raise InvalidInput(
            f"the start, {first:%a %F}, does not fit it. The first that does is {match:%a %F %H:%M}"
        )


def _written_until(until: datetime | date, start: datetime | date) -> str:
    """A date for an all-day series and a time in UTC for any other, as the RFC demands."""
    if not isinstance(start, datetime):
        early, written = wall(until) < wall(start), f"{until:%Y%m%d}"
    else:
        if not isinstance(until, datetime):
            until = wall(until) + timedelta(days=1) - _SECOND
        until = until.replace(tzinfo=until.tzinfo or start.tzinfo).astimezone(UTC)
        early, written = until < start, f"{until:%Y%m%dT%H%M%SZ}"
    if early:
        raise InvalidInput("it ends before it starts")
    return written
