"""Which days a phrase in the small vocabulary means. Weeks begin on Monday."""

import re
from collections.abc import Callable
from datetime import date, timedelta

from msgspec import Struct

from errandry.core.errors import InvalidInput

DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
DAY, MONTH = f"(?:{'|'.join(DAYS)})", f"(?:{'|'.join(MONTHS)})"
UNIT = "(?:second|minute|hour|day|week|month|year)"

_ONE_DAY = timedelta(days=1)
_WHICH = r"(?:this|next(?: next)?|last(?: last)?)"
_YEAR = rf"(?:\d{{4}}|{_WHICH} year)"
_A_MONTH = rf"(?:(?:{_WHICH} )?month|{MONTH}(?: {_YEAR})?)"
_OF_YEAR = rf"(?: (?:of )?(?P<year>{_YEAR}))?"
_NUMBER = r"(?P<day>\d\d?)(?:th)?"
_NOT_A_CLOCK = r"(?! (?:am|pm|oclock)\b)"


class Days(Struct, frozen=True):
    """From `first` up to `end`. They are `open` if the phrase fits other weeks or years too."""

    first: date
    end: date
    open: bool = False

    @property
    def single(self) -> bool:
        return self.end - self.first == _ONE_DAY


class View(Struct, frozen=True):
    """An open phrase means its nearest days from `base` on, or with `past` up to it."""

    today: date
    base: date
    past: bool

    def nearest(self, days_at: Callable[[int], Days], what: str) -> Days:
        for step in range(9):  # there can be eight years between leap days
            try:
                days = days_at(-step if self.past else step)
            except InvalidInput:
                continue
            if days.first <= self.base if self.past else days.end > self.base:
                return Days(days.first, days.end, open=True)
        raise InvalidInput(f"there is no {what}")


def run_of(names: tuple[str, ...], first: str, last: str) -> list[int]:
    """The places from one day or month to another, round the end if need be."""
    begin, length = names.index(first), len(names)
    return [(begin + at) % length for at in range((names.index(last) - begin) % length + 1)]


def one_day(day: date) -> Days:
    return Days(day, day + _ONE_DAY)


def months_later(day: date, months: int) -> date:
    """The same day of the month, or the last if the month is shorter."""
    month = _month(day.year, day.month + months)
    return min(month.first + timedelta(day.day - 1), month.end - _ONE_DAY)


def nearest_weekday(name: str, view: View) -> Days:
    monday = _monday(view.base) + timedelta(DAYS.index(name))
    return view.nearest(lambda step: one_day(monday + timedelta(weeks=step)), name)


def find_days(words: str) -> str:
    """The longest phrase for days with which the words begin, or nothing."""
    found = (re.match(rf"(?:{pattern})(?= |$)", words) for pattern, _ in _PHRASES)
    return max((each[0] for each in found if each), key=len, default="")


def read_days(phrase: str, view: View) -> Days:
    """The reason in an InvalidInput is a clause."""
    for pattern, read in _PHRASES:
        if found := re.fullmatch(pattern, phrase):
            return read(found, view)
    raise InvalidInput(f"{phrase!r} names no day")


def _steps(which: str) -> int:
    return which.count("next") - which.count("last")


def _monday(day: date) -> date:
    return day - timedelta(day.weekday())


def _month(year: int, month: int) -> Days:
    """The number may run over into other years."""
    first, end = (date(year + at // 12, at % 12 + 1, 1) for at in (month - 1, month))
    return Days(first, end)


def _day(year: int, month: int, day: int) -> Days:
    try:
        return one_day(date(year, month, day))
    except ValueError:
        raise InvalidInput(f"there is no date {year}-{month:02}-{day:02}") from None


def _year(words: str, view: View) -> int:
    return int(words) if words.isdigit() else view.today.year + _steps(words)


def _near(found: re.Match[str], view: View) -> Days:
    return one_day(view.today + timedelta(("yesterday", "today", "tomorrow").index(found[0]) - 1))


def _iso(found: re.Match[str], view: View) -> Days:
    year, month = int(found[1]), int(found[2])
    first = _day(year, month, int(found[3] or 1))
    return first if found[3] else _month(year, month)


def _figures(found: re.Match[str], view: View) -> Days:
    day, month, year = int(found[1]), int(found[3]), found[4]
    if year and len(year) != 4:
        raise InvalidInput("the year needs four digits")
    # Wherever dates are written with dots, the day is first.
    if found[2] != "." and day != month and max(day, month) <= 12:
        raise InvalidInput("either number could be the month")
    if found[2] != "." and month > 12:
        day, month = month, day
    return _in_year(month, day, year, view)


def _named(found: re.Match[str], view: View) -> Days:
    return _in_year(MONTHS.index(found["month"]) + 1, int(found["day"]), found["year"], view)


def _in_year(month: int, day: int, year: str | None, view: View) -> Days:
    if year:
        return _day(_year(year, view), month, day)
    what = f"day {day} in month {month}"
    return view.nearest(lambda step: _day(view.base.year + step, month, day), what)


def _whole_month(found: re.Match[str], view: View) -> Days:
    month = MONTHS.index(found["month"]) + 1
    if found["year"]:
        return _month(_year(found["year"], view), month)
    return view.nearest(lambda step: _month(view.base.year + step, month), found[0])


def _other_month(found: re.Match[str], view: View) -> Days:
    month, steps, today = MONTHS.index(found[2]) + 1, _steps(found[1]), view.today
    if (month - today.month) * steps > 0:
        steps -= 1 if steps > 0 else -1
    return _month(today.year + steps, month)


def _whole_year(found: re.Match[str], view: View) -> Days:
    return Days(date(int(found[0]), 1, 1), date(int(found[0]) + 1, 1, 1))


def _period(found: re.Match[str], view: View) -> Days:
    steps, unit, today = _steps(found[1] or ""), found[2], view.today
    if unit == "year":
        return Days(date(today.year + steps, 1, 1), date(today.year + steps + 1, 1, 1))
    if unit == "month":
        return _month(today.year, today.month + steps)
    if unit == "weekend" and not steps and view.past and today.weekday() < 5:
        steps = -1
    monday = _monday(today) + timedelta(weeks=steps)
    return Days(monday + timedelta(5 if unit == "weekend" else 0), monday + timedelta(7))


def _weekday(found: re.Match[str], view: View) -> Days:
    steps, day = _steps(found[1]), DAYS.index(found[2])
    if steps < 0:
        back = (view.today.weekday() - day - 1) % 7 + 1
        return one_day(view.today - timedelta(back, weeks=-steps - 1))
    if steps == 0:
        return one_day(nearest_weekday(found[2], View(view.today, view.today, view.past)).first)
    return one_day(_monday(view.today) + timedelta(day, weeks=steps))


def _day_of_month(found: re.Match[str], view: View) -> Days:
    def of(month: Days) -> Days:
        return _day(month.first.year, month.first.month, int(found["day"]))

    if named := found.groupdict().get("within"):
        return of(read_days(named, view))
    year, month = view.base.year, view.base.month
    return view.nearest(lambda step: of(_month(year, month + step)), f"day {found['day']}")


def _counted(found: re.Match[str], view: View) -> Days:
    """Such as the last Friday, the first weekday or the end of a month."""
    which, kind, whole = found["which"], found["kind"] or "day", read_days(found["within"], view)
    wanted = {"day": DAYS, "weekday": DAYS[:5]}.get(kind, (kind,))
    every = (whole.first + timedelta(at) for at in range((whole.end - whole.first).days))
    days = [day for day in every if DAYS[day.weekday()] in wanted]
    at = {"start": 0, "end": -1, "last": -1}.get(which)
    at = int(which[0]) - 1 if at is None else at
    if not days or at >= len(days):
        raise InvalidInput("that month has no such day")
    return one_day(days[at])


def _week_of(found: re.Match[str], view: View) -> Days:
    monday = _monday(read_days(found[1], view).first)
    return Days(monday, monday + timedelta(7))


_A_DATE = rf"\d{{4}}-\d\d-\d\d|(?:\d\d?(?:th)? (?:of )?{MONTH}|{MONTH} \d\d?(?:th)?)(?: {_YEAR})?"
_PHRASES: tuple[tuple[str, Callable[[re.Match[str], View], Days]], ...] = (
    ("yesterday|today|tomorrow", _near),
    (r"(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?", _iso),
    (r"(\d\d?)([-/]|\.(?=\d\d?\.))(\d\d?)(?:\2(\d{2,4}))?", _figures),
    (rf"{_NUMBER} (?:of )?(?P<month>{MONTH}){_OF_YEAR}", _named),
    (rf"(?P<month>{MONTH}) {_NUMBER}{_NOT_A_CLOCK}{_OF_YEAR}", _named),
    (rf"(?P<year>{_YEAR}) (?P<month>{MONTH}) {_NUMBER}{_NOT_A_CLOCK}", _named),
    (rf"(?P<month>{MONTH}){_OF_YEAR}", _whole_month),
    (rf"(?P<year>{_YEAR}) (?P<month>{MONTH})", _whole_month),
    (rf"({_WHICH}) ({MONTH})", _other_month),
    (r"(?:19|20)\d\d", _whole_year),
    (rf"(?:({_WHICH}) )?(weekend|week|month|year)", _period),
    (rf"({_WHICH}) ({DAY})", _weekday),
    (r"(?P<day>\d\d?)th", _day_of_month),
    (rf"(?P<day>\d\d?)th (?:of )?(?P<within>(?:{_WHICH} )?month)", _day_of_month),
    (rf"(?P<within>{_WHICH} month) (?P<day>\d\d?)th", _day_of_month),
    (
        rf"(?P<which>[1-5]th|last|start|end) (?:(?P<kind>{DAY}|weekday|day) )?(?:of|in) "
        rf"(?P<within>{_A_MONTH}|(?:{_WHICH} )?year)",
        _counted,
    ),
    (rf"week of ({_A_DATE})", _week_of),
)
