"""Writing a manuscript as a Word file, with styles and lists that Word can go on editing."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import docx
from docx.enum.section import WD_ORIENTATION
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import qn
from docx.shared import Mm

from errandry.tools.artifacts import blocks as b
from errandry.tools.artifacts.printed.manuscript import Manuscript
from errandry.tools.artifacts.printed.paper import MARGIN_MM, columns_of

_STYLES = Path(__file__).with_name("styles.xml")
_INDENT, _LEVELS, _TABLE_HALF_POINTS = 360, 9, 20
_BOXES = {False: "☐", True: "☑"}
_NOT_XML = re.compile("[\ufffe\uffff]")
_FROM_RIGHT = re.compile("[\u0590-\u08ff]")

_Element = Any


class _Place(NamedTuple):
    """The `style` of plain paragraphs there, and how many lists it is inside."""

    style: str = "Normal"
    depth: int = 0


def written(manuscript: Manuscript) -> bytes:
    saved, undated = io.BytesIO(), io.BytesIO()
    _Writer(manuscript).document().save(saved)
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(undated, "w") as target:
        for name in source.namelist():  # With no time in it, the same text gives the same file.
            target.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)
    return undated.getvalue()


def _w(tag: str, *inside: _Element | None, **attributes: object) -> _Element:
    element = OxmlElement(f"w:{tag}", {qn(f"w:{key}"): str(x) for key, x in attributes.items()})
    element.extend(kid for kid in inside if kid is not None)
    return element


def _when(condition: object, tag: str, **attributes: object) -> _Element | None:
    return _w(tag, **attributes) if condition else None


class _Writer:
    def __init__(self, manuscript: Manuscript) -> None:
        self._manuscript, self._document = manuscript, docx.Document()
        self._width = manuscript.paper.width - 2 * MARGIN_MM
        self._kinds, self._lists, self._drawn = list[_Element](), list[_Element](), 0

    def document(self) -> Any:
        document, manuscript = self._document, self._manuscript
        document.styles.element[:] = parse_xml(_STYLES.read_bytes())[:]
        title = self._paragraph("Title", manuscript.title)
        document.element.body[:0] = [title, *self._blocks(manuscript.blocks, _Place())]
        document.part.numbering_part.element[:] = [*self._kinds, *self._lists]
        self._lay_out()
        self._sign()
        return document

    def _lay_out(self) -> None:
        page, paper = self._document.sections[0], self._manuscript.paper
        page.page_width, page.page_height = Mm(paper.width), Mm(paper.height)
        if paper.width > paper.height:
            page.orientation = WD_ORIENTATION.LANDSCAPE
        page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(MARGIN_MM)
        number = _w("fldSimple", self._run(b.Span("1")), instr="PAGE")
        page.footer.paragraphs[0]._p.append(number)

    def _sign(self) -> None:
        """The library's template has an author, dates and a preview, and is for an older Word."""
        about, package = self._document.core_properties, self._document.part.package
        about._element[:] = []
        about.title = _NOT_XML.sub("", b.plain(self._manuscript.title))[:255]
        for links in (package.rels, self._document.part.rels):
            for key, link in list(links.items()):
                if link.reltype.endswith(("/thumbnail", "/stylesWithEffects")):
                    del links[key]
        for setting in self._document.settings.element.iter(qn("w:compatSetting")):
            if setting.get(qn("w:name")) == "compatibilityMode":
                setting.set(qn("w:val"), "15")

    def _blocks(self, blocks: Iterable[b.Block], place: _Place) -> Iterator[_Element]:
        for block in blocks:
            match block:
                case b.Heading():
                    yield self._paragraph(f"Heading{block.level}", block.line)
                case b.Paragraph():
                    yield self._paragraph(place.style, block.line, place.depth)
                case b.Code():
                    yield self._paragraph("Code", (b.Span(block.text),), place.depth)
                case b.Rule():
                    yield self._paragraph("Rule", ())
                case b.Quote():
                    yield from self._blocks(block.blocks, place._replace(style="Quote"))
                case b.Listing():
                    yield from self._listing(block, place)
                case b.Grid():
                    yield self._table(block)
                    yield self._paragraph("TableGap", ())  # Or else Word joins two tables.

    def _listing(self, listing: b.Listing, place: _Place) -> Iterator[_Element]:
        style = "Quote" if place.style == "Quote" else "ListParagraph"
        level, keys = min(place.depth, _LEVELS - 1), dict[str, int]()
        for entry in listing.entries:
            box = "" if entry.done is None else _BOXES[entry.done]
            bullet = "" if listing.start is not None else box or "•–"[level % 2]
            if bullet not in keys:
                keys[bullet] = self._new_list(bullet, listing.start or 0, level)
            line, rest = tuple[b.Span, ...](), entry.blocks
            if rest and isinstance(first := rest[0], b.Paragraph):
                line, rest = first.line, rest[1:]
            line = (b.Span(f"{box} "), *line) if box and not bullet else line
            mark = _w("numPr", _w("ilvl", val=level), _w("numId", val=keys[bullet]))
            yield self._paragraph(style, line, mark=mark)
            yield from self._blocks(rest, _Place(style, place.depth + 1))

    def _new_list(self, bullet: str, start: int, level: int) -> int:
        """Each list counts on its own. Without a `bullet`, it has numbers."""
        key = len(self._lists) + 1
        levels = (
            _w(
                "lvl",
                _w("start", val=start if at == level else 1),
                _w("numFmt", val="bullet" if bullet else "decimal"),
                _w("lvlText", val=bullet or f"%{at + 1}."),
                _w("pPr", _w("ind", left=_INDENT * (at + 1), hanging=_INDENT)),
                ilvl=at,
            )
            for at in range(min(level + 2, _LEVELS))
        )
        self._kinds.append(_w("abstractNum", *levels, abstractNumId=key))
        self._lists.append(_w("num", _w("abstractNumId", val=key), numId=key))
        return key

    def _table(self, grid: b.Grid) -> _Element:
        columns = columns_of(grid, self._manuscript.paper)
        widths = [self._width * share for share in columns.shares]
        size = int(_TABLE_HALF_POINTS * columns.scale) * (columns.scale < 1)
        looks = _w(
            "tblPr",
            _w("tblStyle", val="Ruled"),
            _when(self._manuscript.from_right, "bidiVisual"),
            _w("tblW", w=5000, type="pct"),
            _w("tblLook", val="0620", firstRow=1),
        )
        table = _w("tbl", looks, _w("tblGrid", *(_w("gridCol", w=Mm(x).twips) for x in widths)))
        for number, cells in enumerate(grid.rows):
            is_total, is_short = number in grid.totals, sum(map(len, map(b.plain, cells))) < 400
            style = "TableTotal" if is_total else "TableText" if number else "TableHeading"
            row = _w("tr", _w("trPr", _when(is_short, "cantSplit"), _when(not number, "tblHeader")))
            for line, side, width in zip(cells, grid.sides, widths, strict=True):
                shade = _when(is_total, "shd", val="clear", color="auto", fill="EEF5F6")
                text = self._paragraph(style, (), side=side)
                if number + 1 in grid.totals:  # A total is never alone on its page.
                    text[0].insert(1, _w("keepNext"))
                text.extend(self._runs(line, width - 4, size))
                row.append(
                    _w("tc", _w("tcPr", _w("tcW", w=Mm(width).twips, type="dxa"), shade), text)
                )
            table.append(row)
        return table

    def _paragraph(
        self, style: str, line: b.Line, depth: int = 0, mark: _Element = None, side: b.Side = "left"
    ) -> _Element:
        looks = _w(
            "pPr",
            _w("pStyle", val=style),
            mark,
            _when(self._manuscript.from_right, "bidi"),
            _when(depth, "ind", left=_INDENT * depth),
            _when(side != "left", "jc", val=side),
        )
        return _w("p", looks, *self._runs(line, self._width - 7 * depth))

    def _runs(self, line: b.Line, width: float, size: int = 0) -> Iterator[_Element]:
        for span in line:
            run = self._drawing(span, width) if span.picture else self._run(span, size)
            if span.link:
                key = self._document.part.relate_to(span.link, RELATIONSHIP_TYPE.HYPERLINK, True)
                run = _w("hyperlink", run)
                run.set(qn("r:id"), key)
            yield run

    def _run(self, span: b.Span, size: int = 0) -> _Element:
        style = "Hyperlink" if span.link else "InlineCode" * span.code
        manners = ["b", "bCs"] * span.bold + ["i", "iCs"] * span.italic + ["strike"] * span.struck
        looks = _w(
            "rPr",
            _when(style, "rStyle", val=style),
            *map(_w, manners),
            _when(size, "sz", val=size),
            _when(_FROM_RIGHT.search(span.text), "rtl"),
        )
        run = _w("r", looks)
        run.text = _NOT_XML.sub("", span.text)
        return run

    def _drawing(self, span: b.Span, room: float) -> _Element:
        picture = self._manuscript.pictures[span.picture]
        width = picture.width_within(room, self._manuscript.paper.tallest_picture)
        inline = self._document.part.new_pic_inline(io.BytesIO(picture.data), Mm(width), None)
        self._drawn += 1
        inline.attrib.update({f"dist{side}": "0" for side in "TBLR"})
        inline.docPr.set("id", str(self._drawn))
        inline.docPr.set("descr", _NOT_XML.sub("", span.text))
        return _w("r", _w("drawing", inline))
