"""An HTML page as a visitor reads it: title, its product's facts, visible text and links."""

from msgspec import Struct

from errandry.formats.facts import Facts, facts_of
from errandry.formats.layout import Layout
from errandry.formats.markup import MAX_LINKS, absolute, parse
from errandry.formats.offer.reading import Offer, offer_in
from errandry.formats.styles import Styles
from errandry.formats.text import one_line

MAX_TITLE_CHARS = 200
_FACTS_HEADING = "Picked out of the page (trust the text below where they differ):"
_PLACEHOLDER_WORDS = 3  # "Loading, please wait"


class Link(Struct, frozen=True):
    text: str
    url: str


class Page(Struct, frozen=True):
    title: str
    facts: Facts
    body: str
    links: tuple[Link, ...]
    offer: Offer

    @property
    def text(self) -> str:
        head = [f"Title: {self.title}"] if self.title else []
        if facts := self.facts.lines():
            head += [_FACTS_HEADING, *(f"  {line}" for line in facts)]
        return "\n\n".join(part for part in ("\n".join(head), self.body) if part)


def read_page(html: str, url: str = "") -> Page:
    """Raises InvalidInput, with the reason as a clause, for a page past the limits."""
    tree = parse(html)
    element = tree.css_first("title:not(svg *)")
    title = one_line(element.text())[:MAX_TITLE_CHARS] if element else ""
    styles = Styles(tree)
    layout = Layout(tree, styles)
    body = layout.text(title)
    if len(body) < 40 and len(body.split()) <= _PLACEHOLDER_WORDS and tree.css_first("script"):
        layout = Layout(tree, styles, unveil=True)
        body = layout.text(title)
    offer = offer_in(tree, styles, url)
    if base := tree.css_first("base[href]"):
        url = absolute(base.attributes["href"] or "", url) or url
    return Page(title, facts_of(offer, f"{title} {body}"), body, _links(layout, url), offer)


def _links(layout: Layout, base: str) -> tuple[Link, ...]:
    labels: dict[str, str] = {}
    for label, href in layout.links():
        url = "" if href.startswith("#") else absolute(href, base)
        if url and labels.get(url, "(image)") == "(image)":
            labels[url] = label.removeprefix("(image) ")
        if len(labels) == MAX_LINKS:
            break
    return tuple(Link(label, url) for url, label in labels.items())
