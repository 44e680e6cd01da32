"""A text as bare letters, so that case, accents, look-alikes and spacing disguise no word."""

import functools
import re
import unicodedata
from functools import cached_property

from errandry.core.hits import QUOTE_CHARS
from errandry.core.quoting import HIDDEN, one_line

_LOOK_ALIKES = dict(
    zip(
        "авекмнорстухіјѕԁԛԝһαβεικνορτυχıɡɑᴀʙᴄᴅᴇɢʜɪᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏ",
        "abekmhopctyxijsdqwhabeikvoptuxigaabcdeghiklmnoprstuvwy",
        strict=True,
    )
)
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]+")
_FOR_LETTERS = bytes.maketrans(b"013457", b"oieast")
_NO_LETTERS = bytes(code for code in range(128) if not chr(code).isalnum())
_KEPT = re.compile(r"[^\x00-/:-`{-\x7f]")  # 0-9, a-z and all beyond ASCII, but quick to compile
_LINE_END = re.compile(r"(?<![:,>\]\n])\n")  # not of a line that only leads up to the next
_SENTENCE_ENDS = (". ", "! ", "? ", "\n", "。")
_LEAD_CHARS, _FIRST_IDEOGRAPH = 60, "\u2e80"


@functools.lru_cache(8192)
def _plain(character: str) -> str:
    base = unicodedata.normalize("NFKD", character)[0].lower()[0]
    if "가" <= character <= "힣":  # Or only the first sound of the syllable would be left.
        return character
    return _LOOK_ALIKES.get(base, base) if base.isalnum() or base.isascii() else " "


def folded(text: str) -> str:
    """Each character keeps its place."""
    return _BEYOND_ASCII.sub(lambda run: "".join(map(_plain, run[0])), text).lower()


class Letters:
    """`bare` has nothing between its words. `spaced` lines up with `text`."""

    def __init__(self, text: str) -> None:
        self.text = text if text.isascii() else _BEYOND_ASCII.sub(_seen, text)
        self.spaced = folded(self.text)
        self.bare = self.spaced.encode().translate(_FOR_LETTERS, _NO_LETTERS).decode()

    def place(self, at: int) -> int:
        """Where a letter of `bare` stands in the text."""
        return self._places[at]

    def are_words(self, start: int, end: int) -> bool:
        """Whether this part of `bare` begins and ends with a word of the text."""
        return self._is_gap(self.place(start) - 1) and self._is_gap(self.place(end - 1) + 1)

    def quote(self, at: int, until: int) -> str:
        """This part of the text, from the start of its sentence to the end of its line."""
        earliest = max(0, at - _LEAD_CHARS)
        ends = ((self.text.rfind(end, earliest, at), len(end)) for end in _SENTENCE_ENDS)
        start = max(
            (found + size for found, size in ends if found >= 0), default=at * bool(earliest)
        )
        most = start + 4 * QUOTE_CHARS
        end = _LINE_END.search(self.text, until, most)
        return one_line(self.text[start : end.start() if end else most], QUOTE_CHARS)

    def _is_gap(self, at: int) -> bool:
        """Chinese and Japanese have a possible gap after each character."""
        if not 0 <= at < len(self.spaced) or not self.spaced[at].isalpha():
            return True
        return max(self.spaced[max(0, at - 1) : at + 2]) >= _FIRST_IDEOGRAPH

    @cached_property
    def _places(self) -> list[int]:
        return [found.start() for found in _KEPT.finditer(self.spaced)]


def _seen(run: re.Match[str]) -> str:
    return HIDDEN.sub("", run[0])
