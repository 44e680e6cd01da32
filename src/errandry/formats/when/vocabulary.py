"""The words for times in any language that is known, brought to one small English vocabulary.

"Tues. the 3rd of March, half past two p.m." becomes "tue 3th of mar 2:30 pm". A word that no table
has stays as it is, for the reader to refuse.
"""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager

from errandry.core.errors import InvalidInput
from errandry.formats.text import visible
from errandry.formats.when.days import DAY, UNIT
from errandry.formats.when.languages import LANGUAGES, Rewrites

MAX_CHARS = 200

_SYNONYMS = {
    "mon": "monday mondays",
    "tue": "tuesday tuesdays tues",
    "wed": "wednesday wednesdays weds",
    "thu": "thursday thursdays thur thurs",
    "fri": "friday fridays",
    "sat": "saturday saturdays",
    "sun": "sunday sundays",
    "jan": "january",
    "feb": "february",
    "mar": "march",
    "apr": "april",
    "jun": "june",
    "jul": "july",
    "aug": "august",
    "sep": "september sept",
    "oct": "october",
    "nov": "november",
    "dec": "december",
    "second": "seconds sec secs s",
    "minute": "minutes min mins m",
    "hour": "hours hr hrs h",
    "day": "days d",
    "week": "weeks wk wks w",
    "month": "months",
    "year": "years yr yrs",
    "fortnight": "fortnights",
    "weekday": "weekdays workday workdays",
    "weekend": "weekends",
    "times": "time occurrences",
    "tomorrow": "tmrw tmr",
    "noon": "midday",
    "oclock": "o'clock",
    "this evening": "tonight",
    "this": "current",
    "last": "previous",
    "coming": "upcoming",
    "start": "beginning",
    "to": "until till til through thru - .. ~",
    "and": "&",
    "at": "@",
    "every": "each",
    "every day": "daily everyday nightly",
    "every hour": "hourly",
    "every week": "weekly",
    "every 2 week": "fortnightly",
    "every month": "monthly",
    "every 3 month": "quarterly",
    "every year": "yearly annually",
    "2 times": "twice",
    "1": "a an",
    "": ", . ( )",
}
_NUMBERS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen twenty"
)
_WORDS = {
    **{word: plain for plain, words in _SYNONYMS.items() for word in words.split()},
    **{word: str(number) for number, word in enumerate(_NUMBERS.split())},
    "thirty": "30",
    "forty": "40",
    "fifty": "50",
    "sixty": "60",
    "ninety": "90",
    "first": "1th",
    "third": "3th",
    "fourth": "4th",
    "fifth": "5th",
}
_SPELLINGS: Rewrites = (
    ("[‐-―−]", "-"),
    ("’", "'"),
    (r"^[^/]*$", lambda found: found[0].replace("_", " ")),  # but not in America/New_York
    (r"\b(\d\d?)-([a-z]{3,9})-(\d{4})\b", r"\1 \2 \3"),
    (r"(?<=[+-]\d\d:\d\d)\[[\w/+-]+\]", ""),
    # "15:00 -05:00" has an offset, while "08:00 -09:00" is a carelessly spaced range.
    (
        r"(?<![:\d])(\d\d):(\d\d) -([01]\d):?([03]0)$",
        lambda f: f"{f[1]}:{f[2]} utc-{f[3]}:{f[4]}" if f[1] >= f[3] else f[0],
    ),
    (r"(?<![a-z])([ap])\. ?m\b\.?", r"\1m"),
    (r"(?<=\d)(st|nd|rd)\b", "th"),
    (
        r"\b(twenty|thirty|forty|fifty)[ -](one|two|three|four|five|six|seven|eight|nine)\b",
        lambda found: str(int(_WORDS[found[1]]) + int(_WORDS[found[2]])),
    ),
    (r"\b(\d{4})(\d\d)(\d\d)(?=t\d|\b)", r"\1-\2-\3"),
    (r"(?<=-\d\d)t(\d\d):?(\d\d)?:?(\d\d)?", lambda f: f" {f[1]}:{f[2] or '00'}:{f[3] or '00'}"),
    (r"(:\d\d:\d\d)[.,]\d+", r"\1"),
    (r"(?<=:\d\d) ?z\b", " utc+0"),
    (r"(?<=:\d\d) ?(?=\+\d)|(?<=:\d\d:\d\d) ?(?=-\d\d(:?\d\d)?(?![\d:]))", " utc"),
    (r"(?<=\d)/(?=\d{4}-\d\d-)", " to "),
)
_TOKEN = re.compile(
    r"(?:utc|gmt)[+-]\d\d?(?::?\d\d)?|[a-z]{2,}/[a-z][\w/+-]*|"
    r"\d{4}[-/.]\d\d?[-/.]\d\d?(?!\d)|\d\d?-\d\d?-\d{2,4}|\d{4}-\d\d(?![\d:])|"
    r"\d+th\b|\.?\d+(?:[:./]\d+)*|[^\W\d]+(?:'[a-z]+)?|\.\.|\S"
)
_PHRASES: Rewrites = (
    (rf"(?<!\d )\bsecond(?= {DAY}| weekday| day| week| month| of| and)", "2th"),
    (r"\b(the last|past|the past) (week|month|year)\b(?! of)", r"last 1 \2"),
    (r"\bthe next (week|month|year)\b", r"next 1 \1"),
    (r"\b(the|from now on)\b ?", ""),
    (r"\b(1 )?couple( of)?\b", "2"),
    (r"\b(\d+) fortnight", lambda found: f"{int(found[1]) * 2} week"),
    (r"\bfortnight", "2 week"),
    (rf"\b(\d+) ({UNIT}) and 1 half\b", r"\1.5 \2"),
    (r"\b(\d+) and 1 half\b", r"\1.5"),
    (r"\b(1 )?half (1 |to )?hour", "30 minute"),
    (r"\b(1 )?quarter (of )?(1 )?hour", "15 minute"),
    (r"\b3 quarters of 1 hour", "45 minute"),
    (r"\bhalf past (\d\d?)\b", r"\1:30"),
    (r"\b(1 )?quarter past (\d\d?)\b", r"\2:15"),
    (r"\b(?:1 )?quarter to ([2-9]|1[01])\b", lambda found: f"{int(found[1]) - 1}:45"),
    (rf"^(in |for |within )?(?={UNIT}( ago| before| after(?! next)|$))", r"\g<1>1 "),
    (r"\b(next|last|past) (?=hour)", r"\1 1 "),
    (r"\b(\w+) after next\b", r"next next \1"),
    (r"\b(\w+) before last\b", r"last last \1"),
    (r"\b(this )?coming (?=\d)|\bwithin ", "next "),
    (rf"\b(this )?coming (?={DAY}|weekend)", "this "),
    (r"\b(this )?coming ", "next "),
    (r"\bpast (?=\d)", "last "),
    (r"\blast night\b", "yesterday night"),
    (r"\bthis (morning|afternoon|evening)\b", r"today \1"),
    (r"\bright now\b", "now"),
    (r"\b(working|business) day\b", "weekday"),
)


def plain_words(text: str) -> str:
    """The text in the small vocabulary, with single spaces between its words."""
    if len(text) > MAX_CHARS:
        raise InvalidInput(f"it has more than {MAX_CHARS} characters")
    text = unicodedata.normalize("NFKC", visible(text).replace("½", ".5")).lower()
    text = re.sub(r"\d", lambda digit: str(int(digit[0])), " ".join(text.split()))
    for script, rewrites in LANGUAGES:
        if re.search(script, text):
            text = rewritten(text, rewrites)
    tokens = _TOKEN.findall(rewritten(text, _SPELLINGS))
    return rewritten(" ".join(filter(None, (_WORDS.get(word, word) for word in tokens))), _PHRASES)


def rewritten(text: str, rewrites: Rewrites) -> str:
    for pattern, replacement in rewrites:
        text = re.sub(pattern, replacement, text)
    return " ".join(text.split())


@contextmanager
def refusing(text: str, advice: str, role: str = "") -> Iterator[None]:
    """Makes a sentence of the clause with which a reader refuses the text."""
    cannot = f"Cannot use {text[:80]!r}{f' as its {role}' if role else ''}"
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"{cannot}: {error}. {advice}") from None
    except (OverflowError, ValueError):
        raise InvalidInput(f"{cannot}: it is too far off. {advice}") from None
