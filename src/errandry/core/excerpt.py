"""Cutting a long text down to its start, its end, and the lines that bear on a question."""

import math
import re
from collections import Counter
from collections.abc import Iterable

_LINE_CHARS = 400
_GAP = "[…]"
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|\w{2,}|\d")
_URL = re.compile(r"https?://\S+")


def excerpt(text: str, size: int, question: str = "") -> str:
    """At most `size` characters of `text`, in order, with each gap marked."""
    if len(text) <= size:
        return text
    cut = _Cut(text, size)
    every = range(len(cut.lines))
    cut.take(every, 0.45)
    cut.take(_bearing_on(question, cut.lines), 0.85)
    cut.take(reversed(every), cut.filled + 0.15)
    cut.take(every, 1)
    return str(cut)


def with_handle(text: str, size: int, question: str, handle: str) -> str:
    """What a model is shown of a result that is too long for it. Nothing, if the result fits."""
    if len(text) <= size:
        return ""
    rest = f"[An excerpt of {len(text):,} characters. Handle for the rest: {handle}]"
    return f"{excerpt(text, size, question[:2000])}\n{rest}"


def matching(text: str, size: int, words: str) -> str:
    """Only the lines that bear on `words`, or an empty string if there are none."""
    cut = _Cut(text, size)
    cut.take(_bearing_on(words, cut.lines), 1)
    return str(cut) if cut.filled else ""


class _Cut:
    def __init__(self, text: str, size: int) -> None:
        self.lines = [
            line[at : at + _LINE_CHARS]
            for line in text.splitlines()
            for at in range(0, len(line) or 1, _LINE_CHARS)
        ]
        self.filled = 0.0
        self._room = max(1, size - len(_GAP) - 1)
        self._chosen: set[int] = set()

    def take(self, order: Iterable[int], up_to: float) -> None:
        """Add lines in this order, until that share of the room is filled."""
        for index in (index for index in order if index not in self._chosen):
            alone = not self._chosen & {index - 1, index + 1}
            cost = (len(self.lines[index]) + 1 + alone * (len(_GAP) + 1)) / self._room
            if self.filled + cost > min(up_to, 1):
                return
            self._chosen.add(index)
            self.filled += cost

    def __str__(self) -> str:
        kept, last = [], -1
        for index in [*sorted(self._chosen), len(self.lines)]:
            if index != last + 1:
                kept.append(_GAP)
            kept += self.lines[index : index + 1]
            last = index
        return "\n".join(kept)


def _bearing_on(question: str, lines: list[str]) -> list[int]:
    """Line numbers, best first, each with its neighbours. Rare words count for most."""
    wanted = _stems(question)
    found = [wanted & _stems(line) for line in lines] if wanted else []
    counts = Counter(stem for stems in found for stem in stems)
    scores = {
        index: sum(math.log(len(lines) / counts[stem]) ** 2 for stem in stems)
        for index, stems in enumerate(found)
        if stems
    }
    best = sorted(scores, key=lambda index: -scores[index])[:200]
    return [n for index in best for n in (index, index + 1, index - 1) if 0 <= n < len(lines)]


def _stems(text: str) -> set[str]:
    words = _WORD.findall(_URL.sub("", text).casefold())
    return {word[:5] if word.isalpha() else word for word in words}
