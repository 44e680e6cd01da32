"""Finding known secrets and card numbers in text, however a page has spelled them out."""

import base64
import bisect
import html
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from errandry.core.browsing.hiding import passes_luhn
from errandry.formats.text import visible

MASK = "•••"

_SHORTEST = 4  # A card's code would match prices and sizes, so only its field is masked.
_SPACERS = " \t\r\n\xa0-+.|·‐‑–"
_GAP = r"(?:[\s\-+.|·‐‑–]|%(?:25)?2[0BDE]|%7C){0,8}"
_BETWEEN = r"(?:[\s\-+.‐‑–]|%20){1,3}"
# The ways in which card numbers are written. A match takes no text, so that they may overlap.
_CARDS = [
    re.compile(rf"(?:(?<!\d)|(?<=%20)|(?<=%22))(?=({shape})(?!\d))".replace("_", _BETWEEN))
    for shape in (
        r"\d{13,19}",
        r"\d{4}_\d{4}_\d{4}_\d{4}",
        r"\d{4}_\d{4}_\d{4}_(?:\d{4}_)?\d{1,3}",
        r"\d{4}_\d{6}_\d{4,5}",
        r"(?<!\d\s)(?:\d_){14,15}\d(?!\s\d)",
    )
]
_ISSUED = re.compile(r"[3-6]\d{13,18}|4\d{12}|(?:2[2-7]|8[12])\d{14}")


class Secrets:
    def __init__(self) -> None:
        self._patterns: dict[str, re.Pattern[str]] = {}

    def add(self, secrets: Iterable[str]) -> None:
        for secret in map(visible, secrets):
            if len(secret.strip()) >= _SHORTEST and secret not in self._patterns:
                self._patterns[secret] = _pattern(secret)

    def scrub(self, text: str, mask: str = MASK) -> str:
        return self.scrub_all([text], mask=mask)[0]

    def scrub_all(self, texts: Sequence[str], glue: str = "\n", mask: str = MASK) -> list[str]:
        """Texts that follow one another, so that a secret may begin in one and end in another."""
        texts = [visible(text) for text in texts]
        starts = [0, *itertools.accumulate(len(text) + len(glue) for text in texts)]
        cuts: dict[int, list[tuple[int, int]]] = {}
        for start, end in sorted(self._spans(glue.join(texts))):
            for at in range(bisect.bisect(starts, start) - 1, bisect.bisect_left(starts, end)):
                cuts.setdefault(at, []).append((max(0, start - starts[at]), end - starts[at]))
        for at, spans in cuts.items():
            texts[at] = _masked(texts[at], spans, mask)
        return texts

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        for pattern in self._patterns.values():
            yield from (found.span() for found in pattern.finditer(text))
        if re.search(r"(?:\d\D{0,9}){13}", text):
            for found in itertools.chain.from_iterable(shape.finditer(text) for shape in _CARDS):
                if _is_card(found[1]):
                    yield found.span(1)


def _masked(text: str, spans: list[tuple[int, int]], mask: str) -> str:
    parts, done = [], -1
    for start, end in spans:
        if start > done and start < len(text):
            parts += [text[max(0, done) : start], mask]
        done = max(done, end)
    return "".join(parts) + text[done:] if parts else text


def _pattern(secret: str) -> re.Pattern[str]:
    letters = [letter for letter in secret if letter not in _SPACERS and not letter.isspace()]
    forms = ["".join(map(_spellings, secret))]
    if len(letters) >= _SHORTEST:
        forms.append(_GAP.join(map(_spellings, letters)))
    if len(secret) >= 8:
        forms.append(re.escape(base64.b64encode(secret.encode()).decode().rstrip("=")))
    pattern = "|".join(forms)
    if secret.isdigit() and len(secret) < 6:  # A PIN is not hidden inside every longer number.
        pattern = rf"(?<!\d)(?:{pattern})(?!\d)"
    return re.compile(pattern, re.IGNORECASE)


def _spellings(letter: str) -> str:
    """As it is, or escaped for a URL (once or twice), for HTML or for JSON."""
    if letter.isascii() and letter.isalnum():
        return f"(?:{letter}|%{ord(letter):02X})"
    quoted = "".join(f"%(?:25)?{byte:02X}" for byte in letter.encode())
    others = dict.fromkeys([html.escape(letter), f"\\u{ord(letter):04x}", f"\\{letter}", letter])
    return f"(?:{'|'.join([quoted, *map(re.escape, others)])})"


def _is_card(written: str) -> bool:
    number = "".join(str(int(digit)) for digit in re.findall(r"\d", written.replace("%20", "")))
    return bool(_ISSUED.fullmatch(number)) and passes_luhn(number)
