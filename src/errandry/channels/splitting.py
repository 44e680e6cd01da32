"""Cutting a text into messages that a channel takes, at the places where a reader would."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable

from errandry.core.quoting import BAR

_PARAGRAPHS = ("\n\n", f"\n{BAR.strip()}\n")
_WITHIN_LINE = ((". ", "! ", "? ", "。", "！", "？"), (" ", "\t", "，", "、"))
_BLANK_LINES = re.compile(rf"\A(?:{BAR.strip()}?\n)+")
_JOINER = "\u200d"


def split(text: str, measure: Callable[[str], int], longest: int) -> list[str]:
    """In order, and each at most `longest`. The rest of a quoted line is quoted again.

    Only a line that is longer than half a message is ever cut.
    """
    parts, rest = [], text.strip()
    while (room := _room(rest, measure, longest)) < len(rest):
        at = _cut(rest, room)
        part, rest = rest[:at], rest[at:]
        within = not (part.endswith("\n") or rest.startswith("\n"))
        quoting = within and part.rpartition("\n")[2].startswith(BAR)
        parts.append(part.rstrip())
        rest = BAR + rest if quoting else _BLANK_LINES.sub("", rest)
    return [part for part in (*parts, rest) if part.strip(BAR + "\n")]


def _room(text: str, measure: Callable[[str], int], longest: int) -> int:
    """How many of its characters fit. Each one measures at least 1."""
    sizes = range(1, min(len(text), longest) + 1)
    return bisect_right(sizes, longest, key=lambda size: measure(text[:size]))


def _cut(text: str, room: int) -> int:
    least = max(room // 2, len(BAR) + 1)
    for marks in (_PARAGRAPHS, ("\n",)):
        if (at := max(text.rfind(mark, least, room + len(mark)) for mark in marks)) > 0:
            return at
    for pauses in _WITHIN_LINE:
        found = ((text.rfind(mark, least, room), mark) for mark in pauses)
        if ends := [at + len(mark) for at, mark in found if at > 0]:
            return max(ends)
    # One long word, such as a link, may fit if it begins the next message.
    if before := re.match(r"(?s).*[^\s│](?:(?=\n)| +)", text[:room]):
        return before.end()
    return next((at for at in range(room, least, -1) if not _clings(text, at)), max(room, least))


def _clings(text: str, at: int) -> bool:
    """Whether the character there is drawn as one with the one before."""
    here = text[at]
    flags = next((n for n in range(at) if not _is_flag(text[at - n - 1])), at)
    return (
        _JOINER in (text[at - 1], here)
        or unicodedata.category(here).startswith("M")
        or "\U0001f3fb" <= here <= "\U0001f3ff"
        or (_is_flag(here) and flags % 2 == 1)
    )


def _is_flag(character: str) -> bool:
    return "\U0001f1e6" <= character <= "\U0001f1ff"
