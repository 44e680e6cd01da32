"""Lists of phrases in many languages, matched without regard to case or accents."""

import functools
import re
import unicodedata

_ACCENTS = re.compile("[\u0300-\u036f\xad\u200b-\u200f]")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)")
_UNSPACED = re.compile("[\u3040-\u9fff]")


def folded(text: str) -> str:
    """Lower case, without accents, with single spaces."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    bare = unicodedata.normalize("NFC", bare).replace("’", "'").replace("ł", "l")
    return " ".join(bare.split())


def words_in(identifier: str) -> str:
    """`user[newPassword]` has the words "user new password"."""
    return folded(re.sub(r"[\W_]+", " ", _CAMEL.sub(" ", identifier)))


class Phrases:
    """Regular expressions for folded text, with commas between them.

    Each matches whole words, unless it is Chinese or Japanese. `~` stands for any ending, and
    `…` for up to four words.
    """

    def __init__(self, listed: str) -> None:
        self._listed = listed

    @functools.cached_property
    def pattern(self) -> re.Pattern[str]:
        phrases = folded(self._listed.replace("…", r"(?: [^ ]+){0,4}")).split(", ")
        spaced = "|".join(one for one in phrases if not _UNSPACED.search(one))
        unspaced = [one for one in phrases if _UNSPACED.search(one)]
        whole = rf"(?<![a-zа-я])(?:{spaced})(?![a-zа-я])".replace("~", "[a-zа-я]{0,16}")
        return re.compile("|".join([whole, *unspaced]))

    def within(self, *texts: str) -> bool:
        return any(self.pattern.search(text) for text in texts)
