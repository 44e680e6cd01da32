"""When a schedule is due, from a cron line or the owner's words. What is unclear is refused."""

import re
from datetime import datetime, timedelta
from typing import get_args
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from errandry.core.errors import InvalidInput
from errandry.core.timing import (
    DAY_MINUTES,
    MAX_COUNT,
    MIN_SECONDS,
    YEARS,
    Calendar,
    Every,
    Once,
    Stride,
    Timing,
    Unit,
    Window,
    instant_of,
)
from errandry.formats.when.clocks import USUAL, read_minutes, read_window, settled
from errandry.formats.when.cron import is_cron, read_cron
from errandry.formats.when.days import DAY, UNIT
from errandry.formats.when.moments import Amount, Said, read_amount, resolve, take_apart
from errandry.formats.when.schedule_days import named_unit, read_schedule_days
from errandry.formats.when.schedule_parts import Parts, schedule_parts
from errandry.formats.when.schedule_words import schedule_words
from errandry.formats.when.vocabulary import MAX_CHARS, refusing

MAX_INTERVAL = timedelta(days=3660)

_YEAR = timedelta(days=365)
_WORDS = "Write it like Friday 3pm, in 20 minutes, weekdays at 9 or every 2 hours."
_CRON = "Write it like 0 9 * * 1-5, or in words such as weekdays at 9."
_REPEATS = re.compile(
    rf"\bevery\b|\btimes (?:1|per) {UNIT}|\bof month\b|\b{DAY} (?:to |and )?{DAY}\b|\bfor \d+ day|"
    r"\dth and \d+th(?! (?:of )?(?:this|next|[a-z]{3}\b))|"
    r"(?<!this )(?<!next )(?<!last )(?<!th )\bweek(?:day|end)\b"
)
_UNITS: dict[str, Unit] = {unit: unit for unit in get_args(Unit)}


def read_timing(text: str, now: datetime) -> Timing:
    """A timing that has a slot after `now`, whose zone holds unless the words name another."""
    cron = is_cron(text[:MAX_CHARS])
    with refusing(text, _CRON if cron else _WORDS):
        if len(text) > MAX_CHARS:
            raise InvalidInput(f"it has more than {MAX_CHARS} characters")
        now = now.replace(microsecond=0)
        timing = Timing(read_cron(text), _zone(now).key) if cron else _from_words(text, now)
        if timing.next_after(now.timestamp()) is None:
            raise InvalidInput(_why_never(timing, now))
        return timing


def _why_never(timing: Timing, now: datetime) -> str:
    if isinstance(timing.rule, Once):
        at = datetime.fromtimestamp(timing.rule.at, _zone(now))
        if at.year > YEARS[-1]:
            return f"it is after the year {YEARS[-1]}"
        return f"{at:%F %H:%M} has passed"
    return "no such day ever comes" if timing.end is None else "it ends before it is next due"


def _from_words(text: str, now: datetime) -> Timing:
    if re.search(r"через\s+день", text.lower()):
        raise InvalidInput("it could mean once or every other day")
    words = schedule_words(text)
    if edge := re.search(r"(?<!to )(?<!from )\b(end|start) of month", words):
        which = "this" if edge[1] == "end" else "next"
        raise InvalidInput(f"it could mean the {edge[1]} of {which} month or of every month")
    if not _REPEATS.search(words):
        return Timing(Once(_once(take_apart(words), now)), _zone(now).key)
    if re.search(rf"every [2-5]th {DAY}", words) and not re.search(r"month|\bof\b", words):
        raise InvalidInput("it could count weeks or within each month, so add 'of the month'")
    if "th to last" in words:
        raise InvalidInput("only the very last day of a kind can be counted from the end")
    return _repeating(schedule_parts(words, commas=bool(re.search("[,，、]", text))), now)


def _once(said: Said, now: datetime) -> int:
    counted = said.ahead or said.back
    evening = (said.day, said.part, said.clock) == ("today", "evening", "")
    if evening and f"{now:%H:%M}" >= USUAL["evening"]:  # "tonight" is still to come
        said = replace(said, part="night")
    if said.clock or said.part or not (counted or said.now):
        said = replace(said, clock=settled(said.clock, said.part))
    elif counted and not re.search(r"second|minute|hour|\.", counted):
        said = replace(said, clock=f"{now:%H:%M:%S}")  # "in 3 days" keeps the time of day
    found = resolve(said, now, _later(now), past=False)
    if found.open and found.start.timestamp() <= now.timestamp():
        gone, found = found.start, resolve(said, now, now + timedelta(days=1), past=False)
        if found.start - gone >= _YEAR:
            raise InvalidInput(
                f"that is today, and {gone:%H:%M} has passed, so add a later time or the year"
            )
    return int(found.start.timestamp())


def _repeating(parts: Parts, now: datetime) -> Timing:
    for name in parts.one("zone"):
        now = resolve(Said(now="now", zone=name), now, now, past=False).start
    zone = _zone(now)
    start = span_of(parts.start, now, now)[0] if parts.start and not parts.start.now else None
    rule = _rule(parts, start, now)
    first = start or _later(now)
    timing = Timing(rule, zone.key, int(start.timestamp()) if start else None)
    count, lasts = parts.one("count"), parts.one("lasts")
    if bool(count) + bool(lasts) + bool(parts.end) > 1:
        raise InvalidInput("it has two ends")
    if count:
        if not 1 <= int(count[0]) <= MAX_COUNT:
            raise InvalidInput(f"it can be due from 1 to {MAX_COUNT:,} times")
        return timing.counted(int(count[0]), int(max(first.timestamp(), now.timestamp() + 1)))
    if lasts:
        amount = read_amount(lasts[0])
        day = datetime.combine(amount.after(first.date()), first.time())
        end = instant_of(day, zone) if amount.days or amount.months else int(first.timestamp())
        return replace(timing, end=end + int(amount.exact.total_seconds()))
    if parts.end:
        return replace(timing, end=int(span_of(parts.end, now, first)[1].timestamp()))
    return timing


def span_of(said: Said, now: datetime, base: datetime) -> tuple[datetime, datetime]:
    """The start and the exclusive end of what is named, all of which is taken in."""
    if said.clock:
        said = replace(said, clock=settled(said.clock, said.part))
    found = resolve(said, now, base, past=False)
    if found.start.year not in YEARS:
        raise InvalidInput(f"only the years {YEARS[0]} to {YEARS[-1]} are possible")
    return found.start, _later(found.end) if found.end == found.start else found.end


def _rule(parts: Parts, start: datetime | None, now: datetime) -> Every | Calendar:
    seconds, every, unit = _period(parts)
    named, times = named_unit(parts), parts.times()
    by_days = unit or named or parts.all("months", "except")
    at: tuple[int, ...] | Window
    if seconds and times:
        raise InvalidInput("a repeat by hours or minutes takes a range such as 'from 9 to 17'")
    if seconds and not (by_days or parts.all("window", "past")):
        return Every(seconds, int((start or now.replace(second=0)).timestamp()))
    if not seconds and parts.all("window", "past"):
        raise InvalidInput("it does not say how often within those hours, such as every hour")
    if not (seconds or unit or named or times):
        raise InvalidInput("it does not say on which days, or how often")
    first = start or now
    if seconds:
        at = _window(parts, seconds)
    elif times:
        at = read_minutes(times)
    elif parts.start.clock if start and parts.start else not named:
        at = (first.hour * 60 + first.minute,)  # "every 3 days" keeps the time of day
    else:
        at = read_minutes(["morning"])
    unit = _UNITS[named or "day"] if not unit or (unit, every) == ("day", 1) else unit
    if unit == "day" and every > 1 and named:
        raise InvalidInput("it has both a number of days and named days")
    rule = Calendar(at, read_schedule_days(parts, unit, first.date()))
    _check_rate(parts, rule)
    if every == 1:
        return rule
    since = first.date()
    if named or (times and unit == "day"):  # it begins with the first that comes
        after = int(first.timestamp()) - bool(start)
        days = rule.days_from(since)
        since = next((day for day in days if rule.next_on(day, after, _zone(now))), since)
    return replace(rule, stride=Stride(every, unit, since))


def _period(parts: Parts) -> tuple[int, int, Unit | None]:
    """The seconds between slots, and how many of which unit of the calendar are between days."""
    said = [words for (words,) in parts.all("period")] + [unit for _, unit in parts.all("rate")]
    if parts.all("other"):
        said = [words for words in said if words != "week"]
        said.append("2 week" if parts.all("weekdays") else "2 day")
    exact, steps = set(), set()
    for words in said:
        counted = re.sub(r"(?<=\d)th", "", words.replace("other", "2"))
        amount = read_amount(counted if " " in counted else f"1 {counted}")
        length = timedelta(amount.months * 30 + amount.days) + amount.exact
        if length.total_seconds() < MIN_SECONDS:
            raise InvalidInput("it repeats more often than once a minute")
        if length > MAX_INTERVAL or (amount.months and (amount.days or amount.exact)):
            raise InvalidInput("its interval is over ten years, or mixes months with days")
        if amount.exact:
            exact.add(int(length.total_seconds()))
        else:
            steps.add(_step(amount, words))
    if len(exact) > 1 or len(steps) > 1:
        raise InvalidInput("it has two rates of repeating")
    every, unit = steps.pop() if steps else (1, None)
    return max(exact, default=0), every, unit


def _step(amount: Amount, words: str) -> tuple[int, Unit]:
    if amount.months:
        yearly = "year" in words and not amount.months % 12
        return (amount.months // 12, "year") if yearly else (amount.months, "month")
    weekly = "week" in words and not amount.days % 7
    return (amount.days // 7, "week") if weekly else (amount.days, "day")


def _window(parts: Parts, seconds: int) -> Window:
    if seconds >= DAY_MINUTES * 60:
        raise InvalidInput("a repeat by a day's hours or more cannot keep to certain days or hours")
    if any(bound and not bound.dated for bound in (parts.start, parts.end)):
        raise InvalidInput("its hours need both ends, such as 'from 9 to 17'")
    window = Window(seconds)
    if hours := parts.one("window"):
        window = Window(seconds, *read_window(*hours))
    for past in map(int, parts.one("past")):
        if past > 59 or seconds % 3600:
            raise InvalidInput("minutes past the hour are 0 to 59, and need a repeat by hours")
        window = replace(window, first=window.first + (past - window.first) % 60)
    if window.first > window.last:
        raise InvalidInput("that minute is not within its hours")
    return window


def _check_rate(parts: Parts, rule: Calendar) -> None:
    """Words such as "twice a day" only count what has to be named too."""
    if rate := parts.one("rate"):
        named = 0 if isinstance(rule.at, Window) else len(rule.at)
        if named * (1 if rate[1] == "day" else len(rule.days)) != int(rate[0]):
            raise InvalidInput(f"it has to name all {rate[0]} days or times")


def _later(moment: datetime) -> datetime:
    return datetime.fromtimestamp(moment.timestamp() + 1, moment.tzinfo)


def _zone(moment: datetime) -> ZoneInfo:
    if not isinstance(moment.tzinfo, ZoneInfo):
        raise InvalidInput("a repeat needs a zone with a name, such as Europe/Berlin")
    return moment.tzinfo
