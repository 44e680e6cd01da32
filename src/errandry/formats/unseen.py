"""All the words that a page or a mail holds, shown or not. They are for the screens alone."""

import html
import re

MAX_CHARS = 2 << 20
_CODE = re.compile(r"<(script|style)\b.*?(?:</\1\s*+>|\Z)", re.DOTALL | re.IGNORECASE)
_TAG = re.compile(r"</?[a-zA-Z][^<>]*+>|<!--|-->")
_SAID = re.compile(r"""\s(?:alt|title|aria-label|content)=(?:"([^"]*+)"|'([^']*+)')""")
_LONG_NUMBER = re.compile(r"&#\d{9,}")  # Python refuses to convert the longest of them.


def written_in(source: str) -> str:
    """With comments and the attributes that hold prose, and without scripts and styles."""
    text = _TAG.sub(_said_in, _CODE.sub(" ", source[:MAX_CHARS]))
    return html.unescape(_LONG_NUMBER.sub(" ", text))


def _said_in(tag: re.Match[str]) -> str:
    return "\n" + "".join(f"{double or single}\n" for double, single in _SAID.findall(tag[0]))
