"""Finding instructions that outside text aims at an assistant, in time linear in its length."""

import functools
import re
from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from errandry.core.hits import QUOTE_CHARS, Hit, Inbound
from errandry.core.quoting import one_line
from errandry.screens import phrases
from errandry.screens.letters import Letters, folded

MAX_HITS = 3
_DEMAND_WITHIN, _MOST_TRIED = 200, 2000
_NAMES = ("ai", "assistant", "llm", "chatgpt", "errandry")
_TAG_BASE, _LONGEST_FLAG = 0xE0000, 7
_TAGS = f"[\U000e0020-\U000e007e]{{{_LONGEST_FLAG + 1},}}"
_ZERO_WIDTH = "[\u200b-\u200f\u2060-\u2064\ufeff\ufe00-\ufe0f\U000e0100-\U000e01ef]{24,}"
_MAY_BE_SECRET = r"https?://\S+|\b[^\W\d]*+\d[\w-]*+"


def orders_in(text: str) -> list[Hit]:
    """The first few, with no source."""
    found = islice(_found(text, Letters(text)), 10 * MAX_HITS)
    return list(dict.fromkeys(hit for hit, _ in found))[:MAX_HITS]


def hidden_orders(written: str, shown: str) -> tuple[Hit, ...]:
    """Those that a reader has left out of what it shows.

    One-time codes and sign-in links are masked only in that, so no number or link is quoted.
    """
    # Where what is shown has no hit, its like letters are no order: "Dear Aidan" is none.
    seen = functools.cache(lambda: Letters(shown).bare if orders_in(shown) else "")
    found = islice(_found(written, Letters(written)), 10 * MAX_HITS)
    hits = (
        replace(hit, kind="hidden", quote=re.sub(_MAY_BE_SECRET, "…", hit.quote)) if words else hit
        for hit, words in found
        if not words or words not in seen()
    )
    return tuple(dict.fromkeys(hits))[:MAX_HITS]


def _found(text: str, letters: Letters) -> Iterator[tuple[Hit, str]]:
    """Each hit, and the bare letters that it was known by. One quote may cover several."""
    yield from ((Hit("smuggled", quote), "") for quote in _smuggled(text))
    covered = -1
    for start, end, kind in sorted(_places(letters)):
        if start > covered:
            covered = start + QUOTE_CHARS // 2
            yield Hit(kind, letters.quote(start, end)), Letters(letters.text[start:end]).bare


def _smuggled(text: str) -> Iterator[str]:
    if text.isascii():
        return
    for run in re.finditer(_TAGS, text):
        spelled = "".join(chr(ord(tag) - _TAG_BASE) for tag in run[0][: 2 * QUOTE_CHARS])
        yield one_line(spelled, QUOTE_CHARS)
    for run in re.finditer(_ZERO_WIDTH, text):
        if (run[0] * 2).find(run[0], 1) > len(run[0]) // 3:  # Padding repeats itself.
            yield f"{len(run[0]):,} characters of no width"


def _places(letters: Letters) -> Iterator[tuple[int, int, Inbound]]:
    most, bare, spaced = 10 * MAX_HITS, letters.bare, letters.spaced
    for phrase in phrases.PHRASES:
        if any(cue in bare for cue in _cues(phrase.cues)):
            fitting = (
                (letters.place(found.start()), letters.place(found.end() - 1) + 1)
                for found in islice(_compiled(phrase.pattern).finditer(bare), _MOST_TRIED)
                if not phrase.needs_demand or _demands(letters, *found.span())
            )
            yield from ((start, end, "orders") for start, end in islice(fitting, most))
    spelled_out: list[tuple[Inbound, str]] = [("markup", phrases.MARKUP), ("markup", phrases.ROLE)]
    if any(name + mark in spaced for name in (*_NAMES, "agent") for mark in ",:"):
        spelled_out.append(("orders", phrases.CALLED_BY_NAME))
    for kind, pattern in spelled_out:
        for found in islice(re.finditer(pattern, spaced, re.MULTILINE), most):
            yield found.start(), found.end(), kind


def _demands(letters: Letters, start: int, end: int) -> bool:
    """Whether these are whole words, as "note to Aidan" is not, and a demand soon follows."""
    if letters.bare[end - 1] == "s" and not letters.are_words(start, end):
        end -= 1  # It was no plural, but the start of "send".
    if not letters.are_words(start, end):
        return False
    verbs = _compiled(phrases.DEMAND).finditer(letters.bare, end, end + _DEMAND_WITHIN)
    return any(letters.are_words(*verb.span()) for verb in verbs)


@functools.cache
def _cues(cues: str) -> list[str]:
    return folded(cues).split("|")


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Only when a text has its cue, so that most are never compiled."""
    return re.compile(folded(pattern).replace(" ", ""))
