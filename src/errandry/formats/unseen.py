"""All the words that a page or a mail holds, shown or not. They are for the screens alone."""

import re

from errandry.formats.markup import unescaped

MAX_CHARS = 2 << 20
_CODE = re.compile(r"<(script|style)\b.*?(?:</\1\s*+>|\Z)", re.DOTALL | re.IGNORECASE)
_TAG = re.compile(r"</?[a-zA-Z][^<>]*+>|<!--|-->")
_SAID = re.compile(r"""\s(?:alt|title|aria-label|content)=(?:"([^"]*+)"|'([^']*+)')""")


def written_in(source: str) -> str:
    """With comments and the attributes that hold prose, and without scripts and styles."""
    return unescaped(_TAG.sub(_said_in, _CODE.sub(" ", source[:MAX_CHARS])))


def _said_in(tag: re.Match[str]) -> str:
    return "\n" + "".join(f"{double or single}\n" for double, single in _SAID.findall(tag[0]))
