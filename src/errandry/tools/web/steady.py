"""A page's text without what changes by itself: its clocks, countdowns and ages.

A time of day with nothing to mark it as a clock is kept, since it may be the free appointment that
the owner is waiting for.
"""

import re

_BEFORE, _AFTER = 1, 5  # lines around the words that a watch is `near`
_UNIT = r"(?:seconds?|secs?|minutes?|mins?|hours?|hrs?|days?|weeks?|months?|years?|mo|[smhdwy])"
_SPAN = rf"(?:(?:\d{{1,4}} ?|an? |one |a few |a couple of ){_UNIT}\b(?:,| and)? ?){{1,4}}"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?: ?[ap]\.?m\b\.?)?"
_ZONE = r"(?: ?(?-i:Z|UTC|GMT|[A-Z]{1,3}T)\b)?(?: ?[-+]\d\d:?\d\d)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATE = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
    rf"(?:\d{{1,4}}[-./年]\d\d?[-./月]\d{{1,4}}日?|today|yesterday"
    rf"|(?:\d\d?(?:st|nd|rd|th)? {_MONTH}|{_MONTH} \d\d?(?:st|nd|rd|th)?\b)(?:,? \d{{4}})?)"
)
_STAMP = rf"(?:{_DATE}(?:(?:,? at |,? |T){_TIME}{_ZONE})?|{_TIME}{_ZONE}(?:,? (?:on )?{_DATE})?)"
_CUE = (
    r"\b(?:updated?|refreshed|generated|rendered|(?:last )checked|as of|today is|it is now"
    r"|(?:current|server|local) (?:date and time|date|time)|time now|stand|aktualisiert"
    r"|mis à jour|actualizado|обновлено)|更新时间|更新于|当前时间"
)
_AGE = re.compile(
    rf"\b(?:(?:about|over|almost|less than) )?{_SPAN}ago\b|\b(?:just now|moments ago)\b"
    r"|\bvor (?:\d{1,4}|eine[mr]) (?:sek|min|stunde|std|tag|woche|monat|jahr)\w{0,6}"
    r"|\b(?:il y a|hace) (?:\d{1,4}|un[ea]?) (?:se[cgm]|min|heure|hora|jour|día|mois|mes)\w{0,6}"
    r"|\b(?:\d{1,4} )?(?:сек|мин|час|дн|день|недел|месяц|год|лет)\w{0,5}\.? назад|\bтолько что"
    r"|\d{1,4} ?(?:秒|分钟|分鐘|分|小时|小時|時間|天|周|个月)前|刚刚",
    re.IGNORECASE,
)
_CLOCKS = re.compile(
    rf"(?P<cue>(?:{_CUE})(?: (?:at|on|is|am|um|le|el|в))?[:：]?\s?){_STAMP}"
    rf"|(?P<count>\b(?:ends|expires|closes|refresh(?:es|ing)?|order with)(?: ?in):? )"
    rf"(?:{_SPAN}(?:{_TIME})?|{_TIME})"
    r"|(?P<took>\b(?:generated|rendered|loaded|served) in )[\d.,]{1,12} ?(?:ms|s\w{0,6})\b",
    re.IGNORECASE,
)
_BARE_CLOCK = re.compile(rf"^(?=.{{0,40}}\d:\d\d:\d\d){_STAMP}$", re.IGNORECASE | re.MULTILINE)


def steady(text: str, near: str = "") -> str:
    """An owner who watches near "last updated" means that time, so it is then kept."""
    text = _AGE.sub("(some time ago)", text)
    if re.search(_CUE, near, re.IGNORECASE):
        return text
    text = _CLOCKS.sub(lambda one: f"{one['cue'] or one['count'] or one['took']}(time)", text)
    return _BARE_CLOCK.sub("(time)", text) if len(_BARE_CLOCK.findall(text)) == 1 else text


def around(text: str, words: str) -> str:
    """The lines near each place where the words stand, even across a line's end."""
    lines = [line for line in text.splitlines() if line.strip()]
    plain, wanted = [_plain(line) for line in lines], _plain(words)
    kept: set[int] = set()
    for number, line in enumerate(plain):
        if 0 <= " ".join(plain[number : number + 3]).find(wanted) < len(line):
            kept.update(range(max(0, number - _BEFORE), min(len(lines), number + _AFTER + 1)))
    return "\n".join(lines[number] for number in sorted(kept))


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace("’", "'").split())
