"""Text as the trigram index takes it, so that case, accents and punctuation do not matter.

A trigram index finds nothing shorter than three characters. So words are framed by spaces, and a
character that is a word in itself, as in Chinese, is framed too.
"""

import re
import unicodedata

_ACCENTS = re.compile(r"[\u0300-\u036f\u00ad\u200b-\u200f\ufe00-\ufe0f]")
_GAPS = re.compile(r"[\x00-/:-@\[-`{-\xbf\u2000-\u206f\u3000-\u3003\u3008-\u301f\ud800-\udfff]+")
_WORD_IN_ITSELF = re.compile(r"[^\x00-\u209f\u2c00-\u2e7f]")  # The complement compiles slowly.


def indexed(text: str) -> str:
    if not text.isascii():
        bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
        text = _WORD_IN_ITSELF.sub(r" \g<0> ", unicodedata.normalize("NFC", bare))
    return _GAPS.sub(" ", f" {text.casefold()} ")


def sought(query: str) -> list[str]:
    """What must all stand in an indexed text. None of it holds a quote, or any other syntax.

    Three characters match anywhere, two at the start of a word, and one only as a word.
    """
    terms = filter(None, (indexed(word).strip(" ") for word in query.split()))
    return [" " * (len(term) < 3) + term + " " * (len(term) < 2) for term in dict.fromkeys(terms)]
