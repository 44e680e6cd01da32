"""From the raw body of a reply to what it says."""

import contextlib
import re
import zlib

from errandry.core.errors import InvalidInput
from errandry.core.http import HttpResponse, header
from errandry.core.tool import Result
from errandry.formats.image import read_image
from errandry.formats.markup import looks_like_html, own_charset
from errandry.formats.packing import GZIP, inflate
from errandry.formats.text import capped, decode, visible
from errandry.formats.unseen import written_in
from errandry.screens.orders import hidden_orders

MAX_LAYERS = 3
_FEED = re.compile(r"\s*(?:\{.*jsonfeed\.org|(?=<).*(?:[<:](?:rss|feed)[\s>]|/rss/1))", re.DOTALL)


def read_body(response: HttpResponse) -> Result:
    """Raises InvalidInput, with the reason as a clause, if there is no way to read it."""
    data = unpacked(response)
    if image := read_image(data):
        return Result(f"An image ({image.media_type}, {len(data):,} bytes).", images=(image,))
    text = text_of(response, data)
    if _FEED.match(text[:2000]) and not looks_like_html(text):
        from errandry.formats.feed import read_feed

        with contextlib.suppress(InvalidInput):  # A broken one is still worth reading as it is.
            feed = read_feed(text, str(response.url))
            links = tuple(entry.link for entry in feed.entries if entry.link)
            shown, written = capped(feed.text), "\n".join(one.written for one in feed.entries)
            return Result(shown, links=links, hits=hidden_orders(capped(written), shown))
    if not is_page(response, text):
        shown = capped(visible(text))
        return Result(shown, hits=() if shown == text else hidden_orders(capped(text), shown))

    from errandry.formats.page import read_page

    page = read_page(text, str(response.url))
    parts = [page.text]
    if not page.body:
        parts.append("The page shows no text. If scripts draw it, use browser_open.")
    if page.links:
        parts.append("\n".join(["Links:", *(f"{link.text}: {link.url}" for link in page.links)]))
    shown, links = capped("\n\n".join(parts).strip()), tuple(link.url for link in page.links)
    return Result(shown, links=links, hits=hidden_orders(written_in(text), shown))


def is_page(response: HttpResponse, text: str) -> bool:
    labelled_html = "html" in _media_type(response) and not re.match(r"\s*[{\[]", text)
    return looks_like_html(text) or (labelled_html and "<" in text)


def text_of(response: HttpResponse, data: bytes) -> str:
    declared = re.search(r"charset=[\"']?([\w-]+)", header(response.headers, "content-type"), re.I)
    # Servers add UTF-8 or Latin-1 to everything, so a document's own word counts for more.
    text = decode(data, own_charset(data) or (declared[1] if declared else ""))
    if text is None:
        kind = _media_type(response) or "of no stated type"
        raise InvalidInput(f"it is not text or an image ({kind}, {len(data):,} bytes)")
    return text


def unpacked(response: HttpResponse) -> bytes:
    """Gzip is known by its first bytes: servers apply it twice, or name it and do not apply it."""
    data = response.body
    codings = set(re.findall(r"[\w-]+", header(response.headers, "content-encoding").lower()))
    if data and (unknown := codings & {"br", "zstd", "compress"}):
        raise InvalidInput(f"it is compressed with {min(unknown)}, which was not offered")
    if data and "deflate" in codings and not data.startswith(GZIP):
        wrapped = data[0] & 0x0F == 8 and int.from_bytes(data[:2]) % 31 == 0
        data = inflate(data, zlib.MAX_WBITS if wrapped else -zlib.MAX_WBITS)
    for _ in range(MAX_LAYERS):
        if data.startswith(GZIP):
            data = inflate(data)
    return data


def _media_type(response: HttpResponse) -> str:
    return header(response.headers, "content-type").partition(";")[0].strip().lower()[:100]
