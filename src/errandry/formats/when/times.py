"""A routine's times, where its start and its end are given apart from how it repeats."""

import contextlib
import re
from datetime import datetime

from msgspec.structs import replace

from errandry.core.errors import InvalidInput
from errandry.core.routines.times import Times, TimeWords
from errandry.core.timing import YEARS, Once
from errandry.formats.when.cron import is_cron
from errandry.formats.when.moments import AMOUNT, read_amount, take_apart
from errandry.formats.when.schedule import read_timing, span_of
from errandry.formats.when.schedule_words import schedule_words
from errandry.formats.when.vocabulary import MAX_CHARS, refusing

_NO_END = ("never", "none", "forever", "indefinitely", "никогда", "бессрочно", "永远", "一直")


def read_times(words: TimeWords, now: datetime) -> Times:
    when, start, end = (text.strip() for text in (words.when, words.start, words.end))
    when = _repeating(when, now) if words.repeats else when
    timing = read_timing(when, now) if when else None
    first = _span(start, "start", now, now)[0] if start else None
    if timing and first and not isinstance(timing.rule, Once) and not is_cron(when):
        with contextlib.suppress(InvalidInput):  # "every 3 days" is counted from the start
            timing = replace(timing, rule=read_timing(f"{when} from {start}", now).rule)
    endless = end.lower() in _NO_END
    last = _span(end, "end", now, first or now)[1] if end and not endless else None
    bounds = (int(one.timestamp()) if one else None for one in (first, last))
    return Times(timing, next(bounds), next(bounds), endless)


def _repeating(when: str, now: datetime) -> str:
    """Where only a repeat makes sense, "2 hours" and "day" are one."""
    with contextlib.suppress(InvalidInput):
        if when.isalpha() or re.fullmatch(AMOUNT, schedule_words(when[:MAX_CHARS])):
            read_timing(f"every {when}", now)
            return f"every {when}"
    return when


def _span(text: str, role: str, now: datetime, base: datetime) -> tuple[datetime, datetime]:
    """The start and the exclusive end of what is named. A length is counted from `base`."""
    with refusing(text, "Write it like Friday, 14 March 9am or 7 days.", role):
        if len(text) > MAX_CHARS:
            raise InvalidInput(f"it has more than {MAX_CHARS} characters")
        words = re.sub("^(?:to|from|for) ", "", schedule_words(text))
        if not (length := re.fullmatch(f"(?:in )?({AMOUNT})", words)):
            return span_of(take_apart(words), now, base)
        amount = read_amount(length[1])
        day = datetime.combine(amount.after(base.date()), base.timetz())
        at = datetime.fromtimestamp(day.timestamp() + amount.exact.total_seconds(), now.tzinfo)
        if at.year not in YEARS:
            raise InvalidInput(f"only the years {YEARS[0]} to {YEARS[-1]} are possible")
        return at, at
