"""A Word file as its reader sees it with all changes accepted, in Markdown's manner."""

import re
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from errandry.core.errors import InvalidInput
from errandry.formats.papers.office import DAMAGED, Package
from errandry.formats.papers.word_styles import OFF, Lists, Styles, value

_DROPPED = frozenset({"del", "moveFrom", "Fallback", "pPr", "rPr", "instrText", "delText", "rt"})
_SIGNS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOTES = {"footnote": "^", "endnote": "^e", "comment": "comment "}
_SYMBOLS = {
    "wingdings": {"6F": "☐", "A8": "☐", "78": "☒", "FD": "☒", "FE": "☑", "FB": "✗", "FC": "✓"},
    "wingdings 2": {"A3": "☐", "52": "☑", "53": "☒", "54": "☒", "4F": "✗", "50": "✓"},
    "symbol": {"2D": "-", "6D": "µ", "A3": "≤", "B0": "°", "B1": "±", "B3": "≥"},
}
_MAX_COLUMNS = 63


def read_word(data: bytes) -> tuple[str, str]:
    """Its text, and the text that is hidden in it."""
    package = Package(data)
    package.check()
    try:
        reader = _Reader(package)
        return reader.text(), "".join(reader.hidden)
    except RecursionError:
        raise InvalidInput(DAMAGED) from None


class _Reader:
    def __init__(self, package: Package) -> None:
        self._package, self._main = package, package.main()
        self._parts = package.links(self._main)
        self._links = self._parts
        self._styles = Styles(self._part("styles"))
        self._lists = Lists(self._part("numbering"))
        self._cited = defaultdict[str, set[str]](set)
        self._remarks, self.hidden = set[str](), list[str]()

    def text(self) -> str:
        root = self._package.xml(self._main)
        if (body := root.find("body")) is None:
            raise InvalidInput(DAMAGED)
        lines = list(self._blocks(body))
        lines = [*self._margins(body, "header"), *lines, *self._margins(body, "footer")]
        for kind, mark in _NOTES.items():
            for note in self._part(f"{kind}s"):
                if (number := note.get("id", "")) in self._cited[kind]:
                    author = f" by {note.get('author')}" if note.get("author") else ""
                    lines.append(f"[{mark}{number}{author}]: {' '.join(self._blocks(note))}")
        return re.sub(r"\n{3,}", "\n\n", "\n".join([*sorted(self._remarks), *lines])).strip()

    def _part(self, kind: str) -> Element:
        name = dict(self._parts.values()).get(kind, "")
        self._links = self._package.links(name) if kind[:-1] in _NOTES else self._links
        return self._package.xml(name)

    def _margins(self, body: Element, kind: str) -> list[str]:
        texts = []
        for key in dict.fromkeys(node.get("id", "") for node in body.iter(f"{kind}Reference")):
            name = self._parts.get(key, ("", ""))[1]
            self._links = self._package.links(name)
            texts.append(" ".join(self._blocks(self._package.xml(name))).strip())
        return [f"[{kind.title()}] {text}" for text in dict.fromkeys(texts) if text]

    def _blocks(self, parent: Element) -> Iterator[str]:
        for node in _inside(parent, "p", "tbl"):
            if node.tag == "tbl":
                yield "\n".join(["", *self._rows(node), ""])
            elif text := self._paragraph(node):
                yield text

    def _rows(self, table: Element) -> Iterator[str]:
        for row in _inside(table, "tr"):
            if row.find("trPr/del") is not None:
                continue
            cells = [""] * _count(row, "trPr/gridBefore", 0)
            for cell in _inside(row, "tc"):
                cells.append(" ".join(" ".join(self._blocks(cell)).split()).replace("|", "\\|"))
                cells += [""] * (_count(cell, "tcPr/gridSpan", 1) - 1)
            if any(cells):
                yield " | ".join(cells).strip()

    def _paragraph(self, node: Element) -> str:
        if not len(node):
            return ""
        formats = self._styles.of_paragraph(node)
        text = "".join(self._inline(child, node) for child in node).strip()
        self.hidden.append("\n")
        if not text and node.find("pPr/rPr/del") is not None:
            return ""
        label = self._lists.next_label(formats)
        if text and (level := self._styles.heading_level(node)):
            return f"\n{'#' * level} {label.lstrip()}{text}"
        return text and label + text

    def _inline(self, node: Element, paragraph: Element) -> str:
        if node.tag in ("del", "ins", "moveFrom"):
            self._remarks.add("[It has tracked changes, which are shown as accepted.]")
        if node.tag in _DROPPED:
            return ""
        if node.tag == "r" and self._styles.hides(node, paragraph):
            self.hidden.append(hidden := "".join(text.text or "" for text in node.iter("t")))
            if hidden.strip():
                self._remarks.add("[Text that a person would not see is left out.]")
            return ""
        if node.tag == "t":
            return node.text or ""
        if node.tag == "txbxContent":
            return f" [Box: {' '.join(self._blocks(node))}] "
        if node.tag == "sym":
            font = _SYMBOLS.get(node.get("font", "").lower(), {})
            return font.get(node.get("char", "")[-2:].upper(), "[symbol]")
        if node.tag == "checkBox":
            return "☐" if (value([node], "checked") or value([node], "default")) in OFF else "☑"
        if node.tag == "pic":
            return "[picture]"
        if (kind := node.tag.removesuffix("Reference")) != node.tag and kind in _NOTES:
            self._cited[kind].add(node.get("id", ""))
            return f"[{_NOTES[kind]}{node.get('id')}]"
        text = _SIGNS.get(node.tag) or "".join(self._inline(child, paragraph) for child in node)
        if node.tag == "r" and text.strip():
            return self._styles.marked(text, node, paragraph)
        address = self._links.get(node.get("id", ""), ("", ""))[1] * (node.tag == "hyperlink")
        return f"{text} <{address}>" if text and address and address != text else text


def _inside(parent: Element, *tags: str) -> Iterator[Element]:
    """Through the controls and marks that may be wrapped around them."""
    for node in parent:
        if node.tag in tags:
            yield node
        elif node.tag not in _DROPPED:
            yield from _inside(node, *tags)


def _count(node: Element, path: str, default: int) -> int:
    text = value([node], path)
    return min(int(text[:3]), _MAX_COLUMNS) if text.isdecimal() else default
