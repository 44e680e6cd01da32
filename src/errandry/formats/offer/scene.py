"""A page as one string, in which every character knows the elements around it."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser, LexborNode

from errandry.formats.hiding import BLANK_PAGE, NEVER_SHOWN, Look, is_hidden, look_of
from errandry.formats.markup import BLOCKS, names
from errandry.formats.offer import words
from errandry.formats.offer.money import EDGE
from errandry.formats.styles import Styles
from errandry.formats.text import one_line

MAX_NAME_CHARS = 300
_LINE_CHARS = 400
_OWN_LINE = BLOCKS | names("br button option select td th")
_NAMING = ("class", "id", "itemprop", "data-testid", "data-test", "data-qa", "data-price-type")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_CENTS = re.compile(r"\d\d(?: ?[^\d\s%.,]{1,3})?(?: ?\*)?")
_WHOLE = re.compile(r"(?<![\d.,])\d{1,9}(?:[ .,]\d{3})*[.,]?(?:\s?([€$£]))?\Z")


@dataclass(slots=True, eq=False)
class Box:
    """An element. Its text is `Scene.text[start:end]`, and the flags are inherited."""

    parent: "Box | None"
    tag: str
    name: str
    start: int
    end: int = 0
    look: Look = BLANK_PAGE
    pixels: float = 0
    hidden: bool = False
    struck: bool = False
    linked: bool = False
    disabled: bool = False
    priced: bool = False
    href: str = ""
    has_link: bool = False
    has_image: bool = False
    has_checkbox: bool = False
    elsewhere: bool = False  # about another product, or about the shop

    def holds(self, at: int) -> bool:
        return self.start <= at < self.end

    def upward(self, most: int) -> Iterator["Box"]:
        box: Box | None = self
        while box is not None and (most := most - 1) >= 0:
            yield box
            box = box.parent


class Scene:
    """Hidden text is kept, on lines of its own: shops keep a price there for screen readers."""

    def __init__(self, tree: LexborHTMLParser, styles: Styles) -> None:
        self._styles = styles
        self._pieces: list[str] = []
        self._starts: list[int] = []
        self._owners: list[Box] = []
        self._seen = [0]  # how much text is on show before each piece
        self._length = 0
        self._gap = ""
        self._tail = ""
        self.boxes = [Box(None, "", "", 0, look=BLANK_PAGE if styles.complete else Look())]
        todo: list[tuple[LexborNode | None, Box]] = [(None, self.boxes[0])]
        todo += [(tree.body, self.boxes[0])] if tree.body else []
        while todo:
            node, box = todo.pop()
            if node is None:
                self._leave(box)
            elif node.is_text_node:
                self._write(node.text_content or "", box)
            elif node.is_element_node and node.tag not in NEVER_SHOWN:
                inner = self._enter(node, box)
                todo.append((None, inner))
                child = node.last_child
                while child is not None:
                    todo.append((child, inner))
                    child = child.prev
        self.text = "".join(self._pieces)

    def box_at(self, at: int) -> Box:
        return self._owners[bisect_right(self._starts, at) - 1] if self._owners else self.boxes[0]

    def line_at(self, at: int) -> tuple[int, int]:
        """Where the line starts and ends, or a good stretch of it if it is long."""
        floor, ceiling = max(0, at - _LINE_CHARS), min(len(self.text), at + _LINE_CHARS)
        end = self.text.find("\n", at, ceiling)
        return self.text.rfind("\n", floor, at) + 1 or floor, end if end >= 0 else ceiling

    def shown_before(self, at: int) -> int:
        """A place counted in the text on show, as closed menus and dialogs take up no room."""
        piece = bisect_right(self._starts, at) - 1
        if piece < 0:
            return 0
        return min(self._seen[piece] + at - self._starts[piece], self._seen[piece + 1])

    def moved(self, at: int, shown: int) -> int:
        """The start of the piece of text that is so many characters on show away."""
        piece = max(0, bisect_right(self._seen, self.shown_before(at) + shown) - 1)
        return self._starts[piece] if piece < len(self._starts) else self._length

    def words(self, start: int, end: int) -> str:
        return " ".join(self.text[start:end].split())

    def _enter(self, node: LexborNode, outer: Box) -> Box:
        tag, attributes = node.tag or "", node.attributes
        name = " ".join(value for key in _NAMING if (value := attributes.get(key)))
        name = "" if tag == "body" else _HUMP.sub("-", name[:MAX_NAME_CHARS]).lower()
        style = self._styles.of(node, attributes.get("style") or "")
        box = Box(outer, tag, name, self._length, look=outer.look)
        if style and tag != "body":
            box.look = look_of(style, outer.look, complete=self._styles.complete)
        gone = tag != "body" and is_hidden(tag, attributes, style, complete=self._styles.complete)
        box.hidden = outer.hidden or gone
        size = re.match(r"(\d{1,3})(?:\.\d+)?(px|pt|rem)", style.get("font-size", ""))
        box.pixels = int(size[1]) * (14 if size[2] == "rem" else 1) if size else outer.pixels
        lined = "line-through" in style.get("text-decoration", "")
        box.struck = outer.struck or lined or tag in ("s", "del", "strike")
        href = (attributes.get("href") or "#") if tag == "a" else "#"
        box.has_link, box.has_image = not href.startswith(("#", "javascript")), tag == "img"
        box.href = href if box.has_link else ""
        box.has_checkbox = tag == "input" and attributes.get("type") == "checkbox"
        box.linked = outer.linked or box.has_link
        refusing = "disabled" in attributes or attributes.get("aria-disabled") == "true"
        box.disabled = outer.disabled or refusing or "disabled" in name.split()
        box.priced = words.NAMED_PRICE.search(name) is not None
        self.boxes.append(box)
        self._part(box)
        if tag == "input" and attributes.get("type") in ("submit", "button", "image"):
            self._gap = "\n"
            self._write(attributes.get("value") or attributes.get("alt") or "", box)
            self._gap = "\n"
        return box

    def _leave(self, box: Box) -> None:
        box.end = self._length
        self._part(box)
        if box.parent:
            box.parent.has_link |= box.has_link
            box.parent.has_image |= box.has_image
            box.parent.has_checkbox |= box.has_checkbox

    def _part(self, box: Box) -> None:
        self._gap = "\n" if box.tag in _OWN_LINE or self._gap == "\n" else EDGE

    def _write(self, raw: str, box: Box) -> None:
        text = " ".join(raw.split())
        if not (text.isascii() and text.isprintable()):
            text = one_line(raw)
        if raw[:1].isspace():
            self._gap = self._gap or " "
        if not text:
            return
        if not box.look.legible:
            box.hidden = True
        if self._owners:
            text = self._joined(text, box)
        self._starts.append(self._length)
        self._owners.append(box)
        self._pieces.append(text)
        self._length += len(text)
        self._seen.append(self._seen[-1] + (0 if box.hidden or box.tag == "option" else len(text)))
        self._tail = (self._tail + text)[-24:]
        self._gap = " " if raw[-1].isspace() else ""

    def _joined(self, text: str, box: Box) -> str:
        """The text with what parts it from the last, mending a price that tags have split."""
        last, gap = self._owners[-1], self._gap
        if last.hidden != box.hidden:
            return "\n" + text
        if gap in ("", " ") or len(text) > 20 or last.struck != box.struck:
            return gap + text
        one_price = any(outer.priced and outer.start <= last.start for outer in box.upward(4))
        small = any(
            outer.start == box.start
            and (outer.tag in ("sup", "small") or words.NAMED_CENTS.search(outer.name))
            for outer in box.upward(2)
        )
        if whole := _WHOLE.search(self._tail):
            # An element that so far holds only the number, or it and its sign, is one price.
            signed = re.search(r"[$£€]\s?[\d,]+\Z", self._tail)
            alone = len(signed[0] if signed else whole[0]) + 1 if signed or gap == EDGE else 0
            one_price |= any(0 < box.start - outer.start <= alone for outer in box.upward(3))
            if mended := _mended(whole, text, small=small, one_price=one_price):
                return mended
        if re.search(r"\n[$£€₹]\Z", self._tail):
            one_price |= any(0 < box.start - outer.start <= 2 for outer in box.upward(3))
        thousands = re.fullmatch(r"\s?\d\d?", self._pieces[-1]) and re.match(r"\d{3}(?!\d)", text)
        if one_price and thousands:
            return " " + text
        short = len(text) <= 3 or len(self._pieces[-1]) <= 4
        return (EDGE if one_price and short else gap) + text


def _mended(whole: re.Match[str], text: str, *, small: bool, one_price: bool) -> str:
    """The text as the rest of the number before it, or an empty string if it is not that."""
    cents = _CENTS.fullmatch(text) and (small or (one_price and len(text) == 2))
    marked = re.match(r"[.,] ?\d\d(?!\d)", text)
    if whole[1]:  # 19€<sup>99</sup>
        ending = re.fullmatch(r"[.,]?(\d\d)", text)
        return f",{ending[1]}" if ending and whole[1] == "€" and (small or marked) else ""
    if whole[0][-1] in ".,":
        return text if cents or (one_price and re.match(r"\d{3}(?!\d)", text)) else ""
    if cents:
        return ("," if "." in whole[0] else ".") + text
    if marked:
        return text[0] + text[1:].lstrip()
    return "€" + text[-2:] if small and re.fullmatch(r"€ ?\d\d", text) else ""
