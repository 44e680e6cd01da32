"""The days on which a repeating schedule falls. The reason in an InvalidInput is a clause."""

import re
from datetime import date

from errandry.core.errors import InvalidInput
from errandry.core.timing import WEEK, Day, Kind
from errandry.formats.when.days import DAY, MONTH, MONTHS, run_of
from errandry.formats.when.schedule_parts import Parts

_KINDS: dict[str, Kind] = {name: name for name in WEEK} | {"weekday": "weekday"}
_SORTS = ("weekdays", "numbered", "monthdays", "dates")


def named_unit(parts: Parts) -> str:
    """The period within which the days are named, or nothing if none are."""
    sorts = {piece.name for piece in parts.pieces if piece.name in _SORTS}
    if len(sorts) > 1 and sorts != {"numbered", "monthdays"}:
        raise InvalidInput("those days do not fit into one schedule")
    if "dates" in sorts:
        return "year"
    return "week" if "weekdays" in sorts else "month" if sorts else ""


def read_schedule_days(parts: Parts, unit: str, first: date) -> tuple[Day, ...]:
    """If none are named, they are those that are like `first` in its week, month or year."""
    named = named_unit(parts)
    months = [month for (words,) in parts.all("months") for month in _months(words)]
    _check(parts, unit, named, bool(months))
    if named == "week" or (not named and unit == "day"):
        days = _weekly(parts)
    elif named:
        days = _monthly(parts)
    elif unit == "week":
        days = [Day(WEEK[first.weekday()])]
    elif unit == "month" and first.day > 28:
        raise InvalidInput(f"not every month has a day {first.day}, so name a day or the last day")
    else:
        days = [Day("day", first.day, first.month if unit == "year" else 0)]
    days = [Day(day.kind, day.nth, month) for day in days for month in months or [day.month]]
    for day in days:
        if day.kind == "day" and day.month and not day.within(2000, day.month):  # a leap year
            raise InvalidInput(f"there is no day {day.nth} in month {day.month}")
    return tuple(dict.fromkeys(days))


def _check(parts: Parts, unit: str, named: str, in_months: bool) -> None:
    faults = {
        "only days of the week can be left out, and only from a daily or weekly repeat": (
            parts.all("except") and named != "week" and (named or unit != "day")
        ),
        "it does not say which one of the month, such as the first or last": (
            named == "week" and unit in ("month", "year")
        ),
        f"a repeat by the {unit} cannot go by days of the {named}": (
            named in ("month", "year") and unit in ("day", "week")
        ),
        "a date comes once a year": named == "year" and unit == "month",
        "a yearly repeat needs a day and its month": (
            unit == "year" and (named, in_months) in (("month", False), ("", True))
        ),
        "each month needs its day": named == "year" and in_months,
    }
    if fault := next((fault for fault, holds in faults.items() if holds), ""):
        raise InvalidInput(fault)


def _weekly(parts: Parts) -> list[Day]:
    wanted, unwanted = (
        {at for (words,) in parts.all(name) for at in _weekdays(words)}
        for name in ("weekdays", "except")
    )
    days = sorted((wanted or {*range(7)}) - unwanted)
    if not days:
        raise InvalidInput("it leaves out all of its days")
    if days == list(range(5)):
        return [Day("weekday")]
    return [Day()] if len(days) == 7 else [Day(WEEK[at]) for at in days]


def _weekdays(words: str) -> list[int]:
    words = words.replace("weekday", "mon to fri").replace("weekend", "sat to sun")
    found = re.findall(rf"({DAY})(?: to (?:every )?({DAY}))?", words)
    return [at for first, last in found for at in run_of(WEEK, first, last or first)]


def _months(words: str) -> list[int]:
    found = re.findall(rf"({MONTH})(?: to ({MONTH}))?", words)
    return [at + 1 for first, last in found for at in run_of(MONTHS, first, last or first)]


def _monthly(parts: Parts) -> list[Day]:
    days = [Day("day", nth) for (words,) in parts.all("monthdays") for nth in _places(words, 31)]
    for words, kind in parts.all("numbered"):
        days += [Day(_KINDS[kind], nth) for nth in _places(words, 23 if kind == "weekday" else 5)]
    for words in map(" ".join, parts.all("dates")):
        days += [Day("day", nth, month) for month in _months(words) for nth in _places(words, 31)]
    return days


def _places(words: str, most: int) -> list[int]:
    places = [int(number) for number in re.findall(r"\d+", words)]
    if wrong := [place for place in places if not 1 <= place <= most]:
        raise InvalidInput(f"no month has a number {wrong[0]} of those days")
    if " to " in words:
        if places[0] > places[1]:
            raise InvalidInput("its days of the month run backwards")
        return list(range(places[0], places[1] + 1))
    return places + [-1] * ("last" in words)
