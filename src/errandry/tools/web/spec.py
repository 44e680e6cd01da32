"""The web tools and probes, and the exact request that each call makes."""

import json
import re
from typing import Any
from urllib.parse import urlencode

from msgspec import UNSET, Struct, UnsetType

from errandry.core.errors import InvalidInput
from errandry.core.http import HttpRequest, Url
from errandry.core.labels import UNTRUSTED
from errandry.core.settings import Settings
from errandry.core.tool import Action, Editable, Effect, OverHttp, Tool
from errandry.tools.web.path import read_path

MAX_QUERY_CHARS = 400
MAX_NEAR_CHARS = 200
MAX_BODY_CHARS = 1_000_000
_METHODS = ("POST", "PUT", "PATCH", "DELETE")
_CONTENT_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+(?: ?;[ -~]*)?", re.ASCII)
_HEADERS = (
    ("user-agent", "Mozilla/5.0 (compatible; Errandry)"),
    ("accept-encoding", "gzip, deflate"),
)
_PAGES = "text/html,application/xhtml+xml,*/*;q=0.8"
_FEEDS = "application/atom+xml,application/rss+xml,application/feed+json,*/*;q=0.8"
_PROVIDERS = {  # base URL, path, further parameters
    "duckduckgo": ("https://html.duckduckgo.com", "/html/", {}),
    "searxng": ("", "/search", {"format": "json"}),
    "brave": ("https://api.search.brave.com", "/res/v1/web/search", {"count": "10"}),
}


class Fetch(Struct, frozen=True, forbid_unknown_fields=True):
    url: str


class Shown(Fetch, frozen=True):
    """Unless it is set, `browser` is not spelled out: another spelling would be another check."""

    browser: bool | UnsetType = UNSET


class PageText(Shown, frozen=True):
    near: str = ""


class JsonValue(Fetch, frozen=True):
    path: str


class Send(Struct, frozen=True, forbid_unknown_fields=True):
    url: str
    body: str
    method: str = "POST"
    content_type: str = ""


class Search(Struct, frozen=True, forbid_unknown_fields=True):
    query: str


def read_url(text: str) -> Url:
    text = text.strip()
    if text.startswith(("/", ".")) and not text.startswith("//"):
        raise InvalidInput(f"{text[:200]!r} is a path. Give a whole URL, or use read_file.")
    return Url.typed(text)


def _describe_fetch(args: Fetch) -> Action:
    url = str(read_url(args.url))
    return Action(f"Open {url}", destinations=(url,))


def _fetch_request(args: Fetch, _: Settings) -> HttpRequest:
    return HttpRequest("GET", read_url(args.url), (*_HEADERS, ("accept", _PAGES)))


def _method(args: Send) -> str:
    method = args.method.strip().upper() or "POST"
    if method not in _METHODS:
        raise InvalidInput(
            f"The method must be one of {', '.join(_METHODS)}, not {args.method[:40]!r}. "
            "To read a page, use web_fetch."
        )
    return method


def _content_type(args: Send) -> str:
    if given := args.content_type.strip():
        if len(given) > 200 or not _CONTENT_TYPE.fullmatch(given):
            raise InvalidInput(
                f"{given[:80]!r} is not a content type. Give one like text/csv, or leave it out."
            )
        return given
    try:
        structured = isinstance(json.loads(args.body), dict | list)
    except (ValueError, RecursionError):
        structured = False
    return "application/json" if structured else "text/plain; charset=utf-8"


def _describe_send(args: Send) -> Action:
    if len(args.body) > MAX_BODY_CHARS:
        raise InvalidInput(
            f"The body is longer than {MAX_BODY_CHARS:,} characters. Send a file with shell."
        )
    url, method = str(read_url(args.url)), _method(args)
    content = (("Method", method), ("Content type", _content_type(args)), ("Body", args.body))
    return Action(f"{method} to {url}", destinations=(url,), content=content)


def _send_request(args: Send, _: Settings) -> HttpRequest:
    headers = (*_HEADERS, ("accept", "*/*"), ("content-type", _content_type(args)))
    return HttpRequest(_method(args), read_url(args.url), headers, args.body.encode())


def _query(args: Search) -> str:
    query = " ".join(args.query.split())
    if not 0 < len(query) <= MAX_QUERY_CHARS:
        raise InvalidInput(f"Give a query of 1 to {MAX_QUERY_CHARS} characters: a few keywords.")
    return query


def _describe_search(args: Search) -> Action:
    return Action(f"Search the web for {_query(args)!r}", content=(("Query", _query(args)),))


def _search_request(args: Search, settings: Settings) -> HttpRequest:
    default, path, parameters = _PROVIDERS[settings.search]
    if not (settings.search_url or default):
        raise InvalidInput(
            "SearXNG needs the address of an instance. "
            "The owner can give it with: errandry config set search_url URL"
        )
    base = read_url(settings.search_url or default)
    prefix = base.path.rstrip("/").removesuffix(path.rstrip("/"))
    query = urlencode({"q": _query(args), **parameters})
    accept = "text/html" if settings.search == "duckduckgo" else "application/json"
    url = Url.parse(f"{base.origin}{prefix}{path}?{query}")
    return HttpRequest("GET", url, (*_HEADERS, ("accept", accept)))


def _search_key(settings: Settings) -> tuple[str, str] | None:
    return ("BRAVE_API_KEY", "x-subscription-token") if settings.search == "brave" else None


def _detail(args: Fetch) -> str:
    if isinstance(args, JsonValue):
        read_path(args.path)
        return f" {args.path.strip()}"
    near = " ".join(args.near.split()) if isinstance(args, PageText) else ""
    if len(near) > MAX_NEAR_CHARS:
        raise InvalidInput(f"`near` is a few words of the page, up to {MAX_NEAR_CHARS} characters.")
    return near and f" near {near!r}"


def _probe(name: str, kind: type[Fetch], reader: str, what: str, accept: str = _PAGES) -> Tool[Any]:
    def describe(args: Fetch) -> Action:
        url = str(read_url(args.url))
        return Action(f"{what}{_detail(args)} on {url}", destinations=(url,))

    def request(args: Fetch, _: Settings) -> HttpRequest:
        return HttpRequest("GET", read_url(args.url), (*_HEADERS, ("accept", accept)))

    work = OverHttp(request, f"errandry.tools.web.looking:{reader}")
    return Tool(name, f"Read {what} at a URL.", kind, Effect.VISIT, describe, work, UNTRUSTED)


TOOLS = (
    Tool(
        name="web_fetch",
        description="Read the web page at a URL.",
        args=Fetch,
        effect=Effect.VISIT,
        describe=_describe_fetch,
        work=OverHttp(_fetch_request, "errandry.tools.web.worker:read_fetched"),
        labels=UNTRUSTED,
        links="page",
        loaded=True,
    ),
    Tool(
        name="web_send",
        description="Send (POST) a message or data to a URL.",
        args=Send,
        effect=Effect.OUTWARD,
        describe=_describe_send,
        work=OverHttp(_send_request, "errandry.tools.web.worker:read_sent"),
        labels=UNTRUSTED,
        loaded=True,
        editable=(Editable("body", "Body", long=True),),
    ),
    Tool(
        name="web_search",
        description="Search the web when you have no URL.",
        args=Search,
        effect=Effect.READ,
        describe=_describe_search,
        work=OverHttp(
            _search_request, "errandry.tools.web.worker:read_results", _search_key, provider=True
        ),
        labels=UNTRUSTED,
        links="search",
        loaded=True,
    ),
)
PROBES = (
    _probe("page_price", Shown, "price", "the price"),
    _probe("page_stock", Shown, "stock", "the stock"),
    _probe("page_text", PageText, "words", "the text"),
    _probe("json_value", JsonValue, "value", "the value", "application/json,*/*;q=0.8"),
    _probe("feed_entries", Fetch, "entries", "new entries", _FEEDS),
)
