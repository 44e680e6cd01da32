"""What a watch reads from a reply: a price, stock, text, a JSON value, or a feed's new entries.

Each check starts a new Python, so each imports only its own reader.
"""

import contextlib
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from errandry.core.errors import InvalidInput, ToolError
from errandry.core.hits import Hit
from errandry.core.routines.reading import MAX_VALUE_CHARS, Reading
from errandry.core.tool import Job
from errandry.formats.text import capped, one_line, visible
from errandry.formats.unseen import written_in
from errandry.screens.orders import hidden_orders
from errandry.tools.web.body import is_page, text_of, unpacked
from errandry.tools.web.path import read_path
from errandry.tools.web.spec import Fetch, JsonValue, PageText, Shown, read_url

if TYPE_CHECKING:
    from errandry.formats.offer.reading import Evidence
    from errandry.formats.page import Page

_WALL_CHARS = 1200
_WALL = re.compile(
    r"just a moment|attention required|access (?:to this page has been )?denied|robot check"
    r"|are you a (?:human|robot)|(?:verify|confirm)\w* (?:that )?you(?: are|'re) (?:a )?human"
    r"|not a robot|checking your browser|unusual traffic|pardon our interruption|press & hold"
    r"|(?:enter|type) the characters you see|(?:complete|solve) the (?:captcha|security check)"
    r"|enable (?:javascript|js) and (?:cookies|disable)|request unsuccessful|вы не робот",
    re.IGNORECASE,
)
_MARKUP_PER_TEXT = 20


def price(args: Shown, job: Job) -> Reading:
    with _reply(job, "a price") as text:
        page = _product_page(text, args, job)
        offer, unit = page.offer, page.offer.currency or ""
        if offer.price is None:
            stock = f". It is {offer.availability}" if offer.availability else ""
            advice = _advice(args, text, page) if offer.in_stock is not False else ""
            raise InvalidInput(f"{_title(page)} shows none{stock}{advice}")
    evidence = _evidence(page, offer.price_evidence, offer.availability, job)
    said = f"{offer.price:f} {unit}".strip()
    return Reading(said, offer.price, unit, evidence, hits=_hidden(text, page))


def stock(args: Shown, job: Job) -> Reading:
    with _reply(job, "the stock") as text:
        page = _product_page(text, args, job)
        offer = page.offer
        if offer.in_stock is None:
            raise InvalidInput(f"{_title(page)} does not say{_advice(args, text, page)}")
    cost = f"{offer.price:f} {offer.currency or ''}".strip() if offer.price else ""
    evidence = _evidence(page, offer.stock_evidence, cost, job)
    said = "in stock" if offer.in_stock else "out of stock"
    return Reading(said, evidence=evidence, hits=_hidden(text, page))


def words(args: PageText, job: Job) -> Reading:
    from errandry.tools.web.steady import around, steady

    assert job.response is not None
    with _reply(job, "the text") as text:
        page = _page(text, job) if is_page(job.response, text) else None
        shown = (page.body if page else visible(text)).strip()
        if not shown:
            raise InvalidInput(f"it shows none{_advice(args, text, page)}")
        if args.near.strip() and not (shown := around(shown, args.near)):
            advice = _advice(args, text, page)
            raise InvalidInput(f"the words {args.near.strip()!r} are not on it{advice}")
        if len(shown) <= MAX_VALUE_CHARS:
            shown = steady(shown, args.near)
        if len(shown) > MAX_VALUE_CHARS:
            raise InvalidInput(
                f"it has {len(shown):,} characters, and a watch keeps {MAX_VALUE_CHARS:,}. "
                "Give as `near` a few words that stand only by the part that matters"
            )
    reading = Reading.of_text(shown, f"{page.title if page else ''}\n{job.response.url}".strip())
    return replace(reading, hits=_hidden(text, page))


def value(args: JsonValue, job: Job) -> Reading:
    from errandry.tools.web.picking import pick

    assert job.response is not None
    with _reply(job, "the value") as text:
        reading = pick(text, read_path(args.path))
    return replace(reading, evidence=f"{args.path.strip()} of {job.response.url}")


def entries(args: Fetch, job: Job) -> Reading:
    from errandry.formats.feed import read_feed
    from errandry.tools.web.entries import unseen

    assert job.response is not None
    with _reply(job, "a feed") as text:
        feed = read_feed(text, str(job.response.url))
    return replace(unseen(feed, job), evidence=f"{feed.title}\n{job.response.url}".strip())


@contextlib.contextmanager
def _reply(job: Job, wanted: str) -> Iterator[str]:
    assert job.response is not None, "the host hands a reader the reply"
    try:
        yield text_of(job.response, unpacked(job.response))
    except InvalidInput as error:
        raise ToolError(f"Cannot read {wanted} from {job.response.url}: {error}.") from None


def _page(text: str, job: Job) -> "Page":
    from errandry.formats.page import read_page

    assert job.response is not None
    page = read_page(text, str(job.response.url))
    offers = page.offer.price is not None and page.offer.availability
    if len(page.body) < _WALL_CHARS and not offers and _WALL.search(f"{page.title} {page.body}"):
        raise InvalidInput("the site shows a check for robots in place of the page")
    return page


def _hidden(text: str, page: "Page | None") -> tuple[Hit, ...]:
    if page:
        return hidden_orders(written_in(text), page.text)
    return hidden_orders(capped(text), capped(visible(text)))


def _product_page(text: str, args: Fetch, job: Job) -> "Page":
    assert job.response is not None
    if not is_page(job.response, text):
        raise InvalidInput("it is not a web page. If it is JSON, watch a path in it")
    page, asked = _page(text, job), read_url(args.url)
    # Shops send the address of a product that is gone to their front page, which has prices too.
    moved_home = job.response.url.origin + "/" == str(job.response.url) and asked.path != "/"
    if moved_home and job.response.url.host.removeprefix("www.") == asked.host.removeprefix("www."):
        raise InvalidInput(f"{asked} now leads to the front page, so the product may be gone")
    return page


def _advice(args: Shown, text: str, page: "Page | None") -> str:
    if args.browser or page is None or not re.search("<script", text, re.IGNORECASE):
        return ""
    mostly = len(page.body) < max(_WALL_CHARS, len(text) // _MARKUP_PER_TEXT)
    return ". It is mostly script, so turn on the watch's `browser` option" * mostly


def _title(page: "Page") -> str:
    return f"the page {page.title[:100]!r}" if page.title else "the page"


def _evidence(page: "Page", found: "Evidence | None", also: str, job: Job) -> str:
    assert job.response is not None
    lines = [", ".join(filter(None, (page.facts.name or page.title, also)))]
    if found and found.source == "text":
        lines.append(f'The page says: "{one_line(found.text)[:200]}"')
    elif found:
        lines.append(f"The page declares it in its {found.source} data.")
    return "\n".join(filter(None, (*lines, str(job.response.url))))
