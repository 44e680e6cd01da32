"""The replies of DuckDuckGo, SearXNG and Brave, told apart by their shape."""

import re
from collections.abc import Iterator
from urllib.parse import parse_qs, urlsplit

import msgspec
from msgspec import Struct

from errandry.core.errors import InvalidInput, ToolError
from errandry.core.http import HttpResponse, Url
from errandry.formats.markup import parse, unescaped
from errandry.formats.text import one_line
from errandry.tools.web.body import text_of, unpacked

MAX_HITS = 10
MAX_SNIPPET_CHARS = 400
_SWITCH = (
    "The owner can switch provider with `errandry config set search brave` (it needs the secret "
    "BRAVE_API_KEY), or with `errandry config set search searxng` and "
    "`errandry config set search_url URL`."
)


class Hit(Struct, frozen=True):
    url: str = ""
    title: str | None = None
    content: str | None = None  # SearXNG's name for the snippet
    description: str | None = None  # Brave's


class _Section(Struct):
    results: list[Hit] = []


class _Reply(Struct):
    type: str = ""  # Brave says "search" or "ErrorResponse"
    web: _Section | None = None
    error: object = None
    results: list[Hit] | None = None  # SearXNG
    unresponsive_engines: list[object] = []


def read_hits(response: HttpResponse) -> list[Hit]:
    """The best hits, each with a plain title, a plain `content` and a normalised URL."""
    try:
        text = text_of(response, unpacked(response))
        is_json = text.lstrip().startswith("{")
        found = _from_json(text, response.status) if is_json else _from_html(text, response.status)
    except (InvalidInput, msgspec.DecodeError, RecursionError) as error:
        raise ToolError(f"Cannot read the search provider's reply: {error}. {_SWITCH}") from None
    hits: dict[str, Hit] = {}
    for hit in found:
        try:
            url = str(Url.parse(hit.url))
        except InvalidInput:
            continue
        hits.setdefault(url, Hit(url, _plain(hit.title), _plain(hit.content or hit.description)))
        if len(hits) == MAX_HITS:
            break
    return list(hits.values())


def _from_json(text: str, status: int) -> list[Hit]:
    reply = msgspec.json.decode(text, type=_Reply)
    if reply.type == "ErrorResponse" and status != 429:
        detail = reply.error.get("detail") if isinstance(reply.error, dict) else None
        raise ToolError(
            f"Brave refused the search (HTTP {status}): {_plain(str(detail or 'no reason given'))} "
            "The owner should check the secret BRAVE_API_KEY."
        )
    if status >= 300 or (reply.results is None and reply.type != "search" and not reply.web):
        raise _refusal(status)
    if not reply.results and reply.unresponsive_engines:
        raise ToolError("SearXNG found nothing, and some of its engines failed. Try again later.")
    return reply.results or (reply.web.results if reply.web else [])


def _from_html(text: str, status: int) -> list[Hit]:
    tree = parse(text)
    if status == 202 or tree.css_first('#challenge-form, [class*="anomaly-modal"]'):
        raise ToolError(f"DuckDuckGo took this search for a bot's and gave no results. {_SWITCH}")
    if status >= 300 or not tree.css_first(".result, .results, .no-results"):
        raise _refusal(status)

    def hits() -> Iterator[Hit]:
        for result in tree.css(".result:not(.result--ad)")[: 10 * MAX_HITS]:
            if link := result.css_first("a.result__a"):
                snippet = result.css_first(".result__snippet")
                url = _unwrapped(link.attributes.get("href") or "")
                yield Hit(url, link.inner_html, snippet.inner_html if snippet else None)

    return list(hits())


def _unwrapped(href: str) -> str:
    """DuckDuckGo sends clicks through a redirect of its own, with the real address in `uddg`."""
    try:
        parts = urlsplit(href)
    except ValueError:
        return ""
    return parse_qs(parts.query).get("uddg", [href])[0] if parts.path == "/l/" else href


def _refusal(status: int) -> ToolError:
    if status == 429:
        return ToolError(f"The search provider says there were too many searches. Wait. {_SWITCH}")
    hint = " A SearXNG instance does so until json is among its search.formats." * (status == 403)
    return ToolError(f"The search provider answered HTTP {status} without results.{hint} {_SWITCH}")


def _plain(marked_up: str | None) -> str:
    text = unescaped(re.sub(r"</?[a-zA-Z][^<>]*>", "", (marked_up or "")[:5000]))
    return one_line(text)[:MAX_SNIPPET_CHARS]
