"""Recognising, decoding and parsing HTML, within limits that keep the work linear."""

import re
from collections import Counter
from html import unescape
from typing import TYPE_CHECKING

from errandry.core.errors import InvalidInput
from errandry.core.http import Url

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser

MAX_TAGS = 500_000
MAX_DEPTH = 2_000
MAX_ATTRIBUTES = 2_000
MAX_UNCLOSED = 100
MAX_LINKS = 500


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


BLOCKS = names(
    "address article aside blockquote body caption center dd details dialog div dl dt fieldset "
    "figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main menu nav ol p pre "
    "section summary table tbody tfoot thead tr ul"
)
_NEVER_NESTED = names(
    "a area base body br col colgroup dd dt embed head hr html img input li link meta optgroup "
    "option p param source tbody td tfoot th thead tr track wbr"
)
_FORMATTING = names("b big code em font i nobr s small strike strong tt u")
_QUOTED = re.compile(r""""[^"]*"?|'[^']*'?""")
_TOKEN = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1|\Z)|<(/?)([a-z][^\s/<>]*)([^<>]*)",
    re.DOTALL | re.IGNORECASE,
)
_OPENING = re.compile(
    r"(?>\s|<\?xml[^>]*>|<!--(?>.*?-->))*+"
    r"<(?:!doctype\s+html|html|head|body|meta|title|script|div|h1|p|table)[\s>]",
    re.DOTALL | re.IGNORECASE,
)
_LONG_NUMBER = re.compile(r"&#(?=[0-9]{9})0*([0-9]+)")  # Eight digits are past all characters.
_CHARSET = re.compile(rb"<(?:meta|\?xml)[^<>]*?(?:charset|encoding)\s*=[\s\"']*([\w-]+)", re.I)


def looks_like_html(text: str) -> bool:
    return _OPENING.match(text[:8192]) is not None


def own_charset(data: bytes) -> str:
    """The charset that an HTML or XML document names for itself, if any."""
    found = _CHARSET.search(data[:8192])
    return found[1].decode() if found else ""


def unescaped(text: str) -> str:
    """With its character references read. Python's own fails on one with thousands of digits."""
    return unescape(_LONG_NUMBER.sub(lambda found: f"&#{found[1][:8]}", text))


def absolute(href: str, base: str = "") -> str:
    """The address in its one spelling, or an empty string if it is not one that can be fetched."""
    return str(Url.linked(href.strip(), base) or "") if href.strip() else ""


def parse(html: str) -> "LexborHTMLParser":
    from selectolax.lexbor import LexborHTMLParser

    _check_size(html)
    return LexborHTMLParser(html)


def _check_size(html: str) -> None:
    """Estimate, before parsing, the things that make an HTML parser's work grow quadratically."""
    nesting, tags = _Nesting(), 0
    for token in _TOKEN.finditer(html):
        name, attributes = (token[3] or "").lower(), token[4] or ""
        if token[2]:
            nesting.close(name)
            continue
        nesting.open(name, attributes)
        if (tags := tags + 1) > MAX_TAGS:
            raise InvalidInput(f"it has more than {MAX_TAGS:,} elements")
        long = len(attributes) > 2 * MAX_ATTRIBUTES
        if long and len(_QUOTED.sub(" ", attributes).split()) > MAX_ATTRIBUTES:
            raise InvalidInput(f"an element has more than {MAX_ATTRIBUTES:,} attributes")


class _Nesting:
    """A parser searches the open elements at each tag, and reopens unclosed formatting in each
    later block, once for every different spelling of it."""

    def __init__(self) -> None:
        self._stack: list[str] = []
        self._open: Counter[str] = Counter()
        self._unclosed: dict[str, dict[str, None]] = {}

    def open(self, name: str, attributes: str) -> None:
        self_closed = self._open["svg"] and attributes.endswith("/")
        if name in ("td", "th", "tr") and self._open["table"]:
            self._close_inside("table")
            self._unclosed.clear()
        elif name and name not in _NEVER_NESTED and not self_closed:
            self._stack.append(name)
            self._open[name] += 1
        if len(self._stack) > MAX_DEPTH:
            raise InvalidInput(f"its elements are nested more than {MAX_DEPTH:,} deep")
        if name in _FORMATTING:
            self._unclosed.setdefault(name, {})[attributes] = None
            if sum(map(len, self._unclosed.values())) > MAX_UNCLOSED:
                raise InvalidInput(f"it leaves more than {MAX_UNCLOSED} formatting tags unclosed")

    def close(self, name: str) -> None:
        if self._unclosed.get(name):
            self._unclosed[name].popitem()
        if self._open[name] and (name in BLOCKS or name in ("svg", self._stack[-1])):
            self._close_inside(name)
            self._open[self._stack.pop()] -= 1

    def _close_inside(self, name: str) -> None:
        while self._stack[-1] != name:
            self._open[self._stack.pop()] -= 1
