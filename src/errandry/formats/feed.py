"""A feed in RSS, Atom or JSON Feed as a list of entries in plain text."""

import html
import json
import re
from collections.abc import Iterable
from datetime import datetime
from email.utils import parsedate_to_datetime
from html.entities import html5
from xml.etree.ElementTree import Element, ParseError, fromstring

from msgspec import Struct

from errandry.core.errors import InvalidInput
from errandry.core.quoting import clipped
from errandry.formats.markup import BLOCKS, absolute, names, unescaped
from errandry.formats.text import one_line, visible
from errandry.formats.unseen import written_in

MAX_ENTRIES = 10_000
MAX_TITLE_CHARS, MAX_SUMMARY_CHARS = 300, 500
_MARKUP_CHARS = 20_000
_ROOT = re.compile(r"<(?:[\w.-]+:)?(rss|feed|RDF)[\s>]")
_BASE = "{http://www.w3.org/XML/1998/namespace}base"
_PREFIX = re.compile(r"[<\s]([A-Za-z_][\w.-]{0,40}):[A-Za-z_]")
_CDATA_OR_AMPERSAND = re.compile(
    r"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(?:#[0-9]{1,8};|#[xX][0-9a-fA-F]{1,8};|(\w{1,32};))?", re.DOTALL
)
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TAG = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1\s*>|\Z)|</?([a-z][a-z0-9]*)(?:[\s/][^<>]*)?>",
    re.DOTALL | re.IGNORECASE,
)
_INLINE = names("a abbr b cite code del em font i ins mark q s small span strong sub sup time tt u")
_BREAKS = BLOCKS | names("audio br iframe img picture script source style td th video")


class Entry(Struct, frozen=True):
    """Any part may be empty. `date` is as the feed wrote it, if it cannot be read.

    `written` is for the screens alone: all its words, also those that the summary leaves out.
    """

    id: str
    title: str
    link: str
    date: str
    summary: str
    written: str = ""

    def __str__(self) -> str:
        head = " ".join(filter(None, (self.title, self.date and f"({self.date})")))
        return "\n".join(filter(None, (head, self.link, self.summary)))


class Feed(Struct, frozen=True):
    title: str
    entries: tuple[Entry, ...]

    @property
    def text(self) -> str:
        count = "1 entry" if len(self.entries) == 1 else f"{len(self.entries):,} entries"
        head = f"Feed: {self.title or 'untitled'} ({count})"
        return "\n\n".join((head, *map(str, self.entries)))


def read_feed(text: str, url: str = "") -> Feed:
    """Raises InvalidInput, with the reason as a clause, unless all of it can be read."""
    feed = _from_json(text, url) if text.lstrip().startswith("{") else _from_xml(text, url)
    return Feed(feed.title, tuple(one for one in feed.entries if str(one)))


def _from_json(text: str, url: str) -> Feed:
    try:
        whole = json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        raise InvalidInput("its JSON is broken or cut off") from None
    if "jsonfeed.org" not in _first(whole, "version") or not isinstance(whole.get("items"), list):
        raise InvalidInput("it is JSON, but no JSON Feed. Watch a path in it")
    _require_few(len(whole["items"]))
    entries = (
        Entry(
            visible(_first(item, "id")),
            _line(_first(item, "title"), MAX_TITLE_CHARS),
            absolute(_first(item, "url", "external_url"), url),
            _date(_first(item, "date_published", "date_modified")),
            _line(_first(item, "summary", "content_text") or _plain(_first(item, "content_html"))),
            _written(
                _first(item, key) for key in ("title", "summary", "content_text", "content_html")
            ),
        )
        for item in whole["items"]
    )
    return Feed(_line(_first(whole, "title"), MAX_TITLE_CHARS), tuple(entries))


def _first(item: object, *keys: str) -> str:
    values = (item.get(key) for key in keys) if isinstance(item, dict) else ()
    return next((one.strip() for one in values if isinstance(one, str) and one.strip()), "")


def _from_xml(text: str, url: str) -> Feed:
    root = _tree(text, url)
    channel = next(iter(_children(root, "channel")), root)
    parents = dict.fromkeys((channel, root))  # RSS 1 has its items beside the channel.
    items = [one for parent in parents for one in _children(parent, "item", "entry")]
    base = absolute(root.get(_BASE, ""), url) or url
    _require_few(len(items))
    entries = tuple(_entry(item, base) for item in items)
    return Feed(_line(_words(channel, "title"), MAX_TITLE_CHARS), entries)


def _tree(text: str, url: str) -> Element:
    """All before the root is left out, so that no entity is ever declared, let alone expanded."""
    start = _ROOT.search(text)
    if not start or re.search(r"<(?:html|body)[\s>]", text[: start.start()], re.IGNORECASE):
        raise InvalidInput(f"it is not RSS, Atom or a JSON Feed{_offered(text, url)}")
    closing = f"</{start[0][1:-1]}"
    end = text.find(">", text.rfind(closing)) + 1 if closing in text else 0
    if end <= start.start():
        raise InvalidInput("it is cut off")
    body = _CDATA_OR_AMPERSAND.sub(_escaped, _NOT_XML.sub("", text[start.start() : end]))
    prefixes = set(_PREFIX.findall(body)) - {"xml", "xmlns"}  # Many feeds forget to declare one.
    declared = "".join(f' xmlns:{prefix}="{prefix}"' for prefix in prefixes)
    try:
        return fromstring(f"<all{declared}>{body}</all>")[0]
    except ParseError as error:
        line = error.position[0] + text.count("\n", 0, start.start())
        raise InvalidInput(f"its XML is broken in line {line:,}") from None


def _escaped(found: re.Match[str]) -> str:
    """Feeds are full of bare ampersands, and of entities that only HTML has."""
    if found[0].startswith("<"):
        return found[0]
    known = not found[1] or found[1] in html5
    return html.escape(_NOT_XML.sub("", unescaped(found[0])) if known else found[0])


def _offered(page: str, url: str) -> str:
    for tag in re.findall(r"<link\s[^<>]{1,1000}>", page[:200_000], re.IGNORECASE):
        href = re.search(r"""href=["']?([^"'\s>]+)""", tag, re.IGNORECASE)
        if href and re.search(r"application/(?:rss\+xml|atom\+xml|feed\+json)", tag):
            return f". The page names its feed as {absolute(unescaped(href[1]), url)}"
    return ""


def _entry(item: Element, base: str) -> Entry:
    base = absolute(item.get(_BASE, ""), base) or base
    about = next((value for name, value in item.items() if name.endswith("}about")), "")
    entry_id = "".join(one.text or "" for one in _children(item, "guid", "id")[:1]).strip() or about
    links = [
        one.get("href") or one.text or ""
        for one in _children(item, "link")
        if one.get("rel", "alternate") == "alternate"
    ]
    links += [entry_id] * entry_id.startswith(("http://", "https://"))
    links += [one.get("url", "") for one in _children(item, "enclosure")]
    about_it = (item, *_children(item, "group"))  # as YouTube has it
    summaries = (_words(one, "description", "summary", "encoded", "content") for one in about_it)
    return Entry(
        entry_id,
        _line(_words(item, "title"), MAX_TITLE_CHARS),
        next(filter(None, (absolute(link, base) for link in links)), ""),
        _date(_words(item, "pubDate", "published", "date", "updated", "issued")),
        _line(next(filter(None, summaries), "")),
        _written(item.itertext()),
    )


def _children(parent: Element, *wanted: str) -> list[Element]:
    """By name, and those of the parent's own namespace first: <title> before <itunes:title>."""
    own = parent.tag.rpartition("}")[0]
    found = [(one.tag.rpartition("}"), one) for one in parent]
    named = [(wanted.index(tag[2]), tag[0] != own, one) for tag, one in found if tag[2] in wanted]
    return [one for *_, one in sorted(named, key=lambda each: each[:2])]


def _words(parent: Element, *wanted: str) -> str:
    for one in _children(parent, *wanted):
        text = (" " if len(one) else "").join(one.itertext())
        marked_up = one.get("type", "text" if "/Atom}" in one.tag else "html").endswith("html")
        if words := (_plain(text) if marked_up and not len(one) else text).strip():
            return words
    return ""


def _plain(markup: str) -> str:
    def gap(tag: re.Match[str]) -> str:
        name = (tag[2] or "").lower()
        if name in _INLINE:
            return ""
        return tag[0] if name and name not in _BREAKS else " "  # The T of Vec<T> is no tag.

    return unescaped(_TAG.sub(gap, markup[:_MARKUP_CHARS]))


def _written(parts: Iterable[str]) -> str:
    return written_in("\n".join(parts)[:_MARKUP_CHARS])


def _line(text: str, most: int = MAX_SUMMARY_CHARS) -> str:
    return clipped(one_line(text[:_MARKUP_CHARS]), most)


def _date(text: str) -> str:
    for read in (datetime.fromisoformat, parsedate_to_datetime):
        try:
            moment = read(text)
        except (ValueError, OverflowError):
            continue
        return f"{moment:%Y-%m-%d %H:%M %z}".strip() if ":" in text else f"{moment:%Y-%m-%d}"
    return _line(text, 40)


def _require_few(entries: int) -> None:
    if entries > MAX_ENTRIES:
        raise InvalidInput(f"it has {entries:,} entries, and the limit is {MAX_ENTRIES:,}")
