"""The lines of a snapshot. No words of a page can pass for a ref or for a part of the tree."""

import json
import re
from dataclasses import dataclass, field

from errandry.browser.sight.tree import Node, descend, shortened

_LONGEST_TEXT = 600
_TITLED = ("dialog", "alert", "frame", "scrollable", "table", "navigation", "header", "footer")
_REF = re.compile(r"[\[［【〔⟦⁅]\s*([eеｅ]\s*\d+)\s*[\]］】〕⟧⁆]", re.IGNORECASE)
_ROLES = (
    "alert|aside|button|checkbox|clickable|combobox|dialog|file|footer|frame|header|heading|image|"
    r"link|listbox|menu\w*|navigation|note|option|radio|row|scrollable|searchbox|slider|spinbutton|"
    "switch|tab|table|text|textbox|treeitem"
)
_STRUCTURE = re.compile(rf'(?:{_ROLES})(?:$| ?["“”(])|["|…]|[-+~] |Changes ')


@dataclass(eq=False)
class Line:
    """`head` stands before the ref, if it has one, and `tail` after. A line with no head only
    holds others, which are then not indented. `depth` counts the lines that it stands under."""

    node: Node
    head: str = ""
    tail: str = ""
    children: list["Line"] = field(default_factory=list)
    piece: int = 0
    depth: int = 0
    size: int = 0

    @property
    def has_ref(self) -> bool:
        return self.node.works or self.node.role == "scrollable"

    @property
    def own_size(self) -> int:
        extra = self.depth + (8 if self.has_ref else 1)
        return len(self.head) + len(self.tail) + extra if self.head else 0

    def every(self) -> list["Line"]:
        """Itself and all within it, in the order of reading."""
        found, stack = [], [self]
        while stack:
            found.append(line := stack.pop())
            stack.extend(reversed(line.children))
        return found

    def worded(self) -> list["Line"]:
        """Those of them that are written, and do not only hold others."""
        return [line for line in self.every() if line.head]


def lines_of(root: Node, *, full: Node | None = None) -> Line:
    """Long values and lists of options are cut, except those of the node that is asked for."""
    top = Line(root, children=[line for node in root.children for line in _lines(node, full)])
    _measure(top, 0)
    return top


def quoted(text: str) -> str:
    spelled = json.dumps(_REF.sub(r"(\1)", text), ensure_ascii=False)
    return re.sub("[\x85\u2028\u2029]", r"\\n", spelled)


def listed(options: list[str], room: int) -> str:
    count = 0
    while count < len(options) and (room := room - len(options[count]) - 4) > 0:
        count += 1
    rest = f" and {len(options) - count} more" if count < len(options) else ""
    return f" options: {', '.join(map(quoted, options[:count]))}{rest}"


def _measure(line: Line, depth: int) -> None:
    line.depth = depth
    for at, child in enumerate(line.children):
        # What an item holds stands under its first line, to keep it apart from the next item's.
        under = line.node.role == "item" and at > 0 and line.children[0].head
        _measure(child, depth + bool(line.head or under))
    line.size = line.own_size + sum(child.size for child in line.children)


def _lines(node: Node, full: Node | None) -> list[Line]:
    if node.role == "text":
        return [Line(node, _bare(text), piece=at) for at, text in enumerate(_pieces(node.name))]
    if node.role in ("image", "note"):
        return [Line(node, f"{node.role} {quoted(node.name)}")]
    if node.role in ("heading", "row") and (line := _in_one_line(node)):
        return [line]
    children = [line for child in node.children for line in _lines(child, full)]
    if node.works:
        return [
            Line(node, f"{node.role} {quoted(node.name)}", _state(node, node is full), children)
        ]
    if not children:
        return []
    head = node.role if node.role in _TITLED or (node.role == "row" and len(children) > 1) else ""
    if node.role == "frame":
        head = f"frame {quoted(node.name)}"
    return [Line(node, head, children=children)]


def _in_one_line(node: Node) -> Line | None:
    within = list(descend(node.children))
    if any(one.works or one.role in ("frame", "table", "note") for one in within):
        return None
    node.near = any(one.near for one in within)
    cells = [" ".join(one.name for one in descend([cell]) if one.name) for cell in node.children]
    if not any(cells) or sum(map(len, cells)) > _LONGEST_TEXT:
        return None
    if node.role == "heading":
        return Line(node, f"heading {quoted(' '.join(cells))}")
    row = " | ".join(cell.replace("|", "¦") for cell in cells)
    return Line(node, _REF.sub(r"(\1)", f"| {row} |"))


def _state(node: Node, full: bool) -> str:
    value = f" = {quoted(shortened(node.value, 10_000 if full else 300))}" if node.value else ""
    options = listed(node.options, 12_000 if full else 240) if node.options else ""
    return value + "".join(f" {state}" for state in node.states) + options


def _pieces(text: str) -> list[str]:
    """A long paragraph is several lines, so that some of it can be folded."""
    if len(text) <= _LONGEST_TEXT:
        return [text] if text.strip("|·•/ ") or "•••" in text else []
    shape = rf"\S.{{0,{_LONGEST_TEXT}}}$|\S.{{200,{_LONGEST_TEXT}}}(?= )|\S.{{0,{_LONGEST_TEXT}}}"
    return re.findall(shape, text)


def _bare(text: str) -> str:
    text = _REF.sub(r"(\1)", text)
    return quoted(text) if _STRUCTURE.match(text) else text
