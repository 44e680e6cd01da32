"""One walk over a page that keeps the text and links a visitor sees, the content first."""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from errandry.formats.hiding import BLANK_PAGE, NEVER_SHOWN, Look, is_hidden, look_of
from errandry.formats.lines import CURRENCY, Lines
from errandry.formats.markup import BLOCKS, names
from errandry.formats.styles import Style, Styles
from errandry.formats.text import one_line

MAX_LABEL_CHARS = 100
_LEAD_CHARS = 200
_SPACED = names("button img input label option select textarea")
_SURROUND_TAGS = names("nav footer aside dialog")
_SURROUND_ROLES = names(
    "navigation banner contentinfo complementary dialog alertdialog search menu"
)
_SURROUND_NAME = re.compile(
    r"cookie|consent|gdpr|breadcrumb|newsletter"
    r"|(?:^|\s)(?:(?:site|page|main|global|top|mega)[-_]?)?(?:footer|nav|navbar|navigation)(?:\s|$)"
)
_FIGURE = re.compile(rf"[\d\s.,'-]{{0,16}}(?:{CURRENCY})?[\d\s.,'-]{{0,16}}")

_Attributes = dict[str, str | None]


class _Place(NamedTuple):
    """What the elements around a piece of text say about it."""

    look: Look
    label: list[str] | None = None  # collects the text of the enclosing link
    surround: bool = False
    in_article: bool = False
    in_row: bool = False
    verbatim: bool = False
    raised: bool = False
    price: bool = False
    figures_only: bool = False


class Layout:
    """With `unveil`, the elements around the main heading count as shown whatever their style."""

    def __init__(self, tree: LexborHTMLParser, styles: Styles, *, unveil: bool = False) -> None:
        self._styles = styles
        self._unveil = unveil
        self._lines = Lines()
        self._links: list[tuple[bool, str, list[str]]] = []
        self._headings: list[int] = []
        self._spine = _spine(tree)
        start = _Place(BLANK_PAGE if styles.complete else Look())
        # A stack in place of recursion, since pages nest deeper than Python does.
        self._todo: list[tuple[LexborNode, _Place] | Callable[[], None]] = [self._lines.end]
        if tree.root is not None:
            self._todo.append((tree.root, start))
        while self._todo:
            step = self._todo.pop()
            if callable(step):
                step()
            elif step[0].is_text_node:
                self._write(step[0].text_content or "", step[1])
            elif step[0].is_element_node:
                self._enter(*step)

    def text(self, title: str) -> str:
        content = self._lines.content
        start = _main_heading(content, self._headings, title)
        if sum(map(len, content[:start])) <= _LEAD_CHARS:
            start = 0
        parts = (content[start:], content[:start], self._lines.surround)
        return "\n\n".join("\n".join(part) for part in parts if part)

    def in_order(self) -> str:
        """For a mail: in a reply, the main heading may belong to the quoted message."""
        return "\n".join((*self._lines.content, *self._lines.surround))

    def links(self) -> list[tuple[str, str]]:
        """(text, address as written), for the links that show any text."""
        ordered = sorted(self._links, key=lambda link: link[0])
        labelled = ((one_line("".join(t)), href) for _, href, t in ordered)
        return [(label[:MAX_LABEL_CHARS], href) for label, href in labelled if label]

    def _write(self, text: str, place: _Place) -> None:
        if text.strip() and not place.look.legible:
            return
        if place.figures_only and text.strip() and not _FIGURE.fullmatch(text.strip()):
            return
        if place.label is not None:
            place.label.append(text)
        self._lines.add(
            text,
            surround=place.surround,
            verbatim=place.verbatim,
            raised=place.raised,
            price=place.price,
        )

    def _enter(self, element: LexborNode, outer: _Place) -> None:
        tag, attributes = element.tag or "", element.attributes
        if tag in NEVER_SHOWN:
            return
        style = self._styles.of(element, attributes.get("style") or "")
        for old, name in (("bgcolor", "background"), ("color", "color"), ("text", "color")):
            if colour := attributes.get(old):
                style.setdefault(name, colour.lower()[:50])
        on_spine = element.mem_id in self._spine
        look = look_of(style, outer.look, complete=self._styles.complete)
        if tag in ("html", "body") or (on_spine and self._unveil):
            look = look._replace(invisible=False)  # veiled only until its scripts have run
        elif is_hidden(tag, attributes, style, complete=self._styles.complete):
            return
        place = _inside(tag, attributes, outer, look, on_spine)
        if tag == "a" and (href := attributes.get("href")):
            place = place._replace(label=(label := list[str]()))
            self._links.append((place.surround, href, label))
        self._frame(element, tag, style, place)
        if tag == "tr" and _is_data_row(element):
            place = place._replace(in_row=True)
        if tag == "input" and attributes.get("type") in ("submit", "button"):
            self._write(attributes.get("value") or "", place)
        if tag == "img" and place.label is not None and look.legible and not place.figures_only:
            place.label.append("" if any(map(str.strip, place.label[-3:])) else "(image) ")
        child = element.last_child
        while child is not None:
            self._todo.append((child, place))
            child = child.prev

    def _frame(self, element: LexborNode, tag: str, style: Style, place: _Place) -> None:
        """Write what separates the element from its neighbours, now and after its children."""
        lines = self._lines
        cell = tag in ("td", "th")
        block = cell or tag in BLOCKS or style.get("display") in ("block", "flex", "grid")
        if place.label is not None and (block or tag == "br"):
            place.label.append(" ")
        if cell and place.in_row:
            self._todo.append(partial(lines.gap, " | " if _has_next_cell(element) else " "))
        elif tag == "br" and not place.in_row:
            lines.end()
        elif tag in _SPACED or tag == "br" or (block and place.in_row):
            lines.gap()
            self._todo.append(lines.gap)
        elif block and (tag in BLOCKS or not place.price):
            lines.end()
            if tag in ("h1", "h2", "h3") and not place.surround:
                self._headings.append(len(lines.content))
            if tag == "li" or re.fullmatch(r"h[1-6]", tag):
                lines.begin("- " if tag == "li" else "#" * int(tag[1]) + " ")
                self._todo.append(partial(lines.begin, ""))
            self._todo.append(lines.end)


def _inside(tag: str, attributes: _Attributes, outer: _Place, look: Look, on_spine: bool) -> _Place:
    named = f"{attributes.get('class') or ''} {attributes.get('id') or ''}".lower()
    surround = (
        tag in _SURROUND_TAGS
        or (tag == "header" and not outer.in_article)
        or attributes.get("role") in _SURROUND_ROLES
        or (tag in BLOCKS and tag != "body" and _SURROUND_NAME.search(named) is not None)
    )
    # Shops mark the price that people see as aria-hidden, and keep a copy off-screen for screen
    # readers. So figures survive there, and words do not.
    unspoken = (attributes.get("aria-hidden") or "").lower() == "true"
    wrapper = on_spine or tag in ("html", "body")
    return _Place(
        look,
        outer.label,
        surround=outer.surround or (surround and not wrapper),
        in_article=outer.in_article or tag in ("main", "article", "section"),
        in_row=outer.in_row,
        verbatim=outer.verbatim or tag == "pre",
        raised=outer.raised or tag == "sup",
        price=not wrapper and (outer.price or "price" in named),
        figures_only=outer.figures_only or (unspoken and not wrapper),
    )


def _main_heading(lines: list[str], headings: list[int], title: str) -> int:
    """The line where the content starts: the top-level heading most like the title.

    A lesser heading counts only if it repeats a good part of the title.
    """
    wanted = set(re.findall(r"\w+", title.casefold()))

    def rank(at: int) -> tuple[bool, bool, int]:
        shared = len(wanted.intersection(re.findall(r"\w+", lines[at].casefold())))
        top = lines[at].startswith("# ")
        return (shared > 0 if top else shared > max(1, len(wanted) / 2)), top, shared

    best = max((at for at in headings if at < len(lines)), key=rank, default=None)
    return best if best is not None and any(rank(best)[:2]) else 0


def _spine(tree: LexborHTMLParser) -> set[int]:
    """The elements around the main content, which are no banner or menu whatever their names."""
    spine: set[int] = set()
    for selector in ("main, [role=main]", "h1:not(nav *, footer *, aside *, dialog *)"):
        node = tree.css_first(selector)
        if node is not None and node.tag == "h1":
            node = node.parent
        while node is not None:
            spine.add(node.mem_id)
            node = node.parent
    return spine


def _is_data_row(row: LexborNode) -> bool:
    """Old pages lay out everything with tables, and such a row must not become one line."""
    return row.css_first("table, h1, h2, pre") is None and len(row.text()) < 5000


def _has_next_cell(cell: LexborNode) -> bool:
    node = cell.next
    while node is not None and not node.is_element_node:
        node = node.next
    return node is not None
