"""A PDF as pages of text, with scans recognised and forms filled in. Needs the kit `documents`."""

import ctypes
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import pypdfium2 as pdfium
from msgspec.structs import replace
from pypdfium2 import raw

from errandry.core.errors import InvalidInput
from errandry.formats.papers.paging import Book, Shown, Wish, show
from errandry.formats.papers.pdf_text import in_order, on_show, words_of
from errandry.formats.papers.scans import Scans
from errandry.formats.text import capped

MAX_PAGES = 10_000
_SCAN_SCALE, _SCAN_PIXELS = 200 / 72, 3_600
_STAMP_CHARS = 200  # A scanner or a fax may add a line of real text to its picture.
_MOST_OF_PAGE, _PART_OF_PAGE, _OUTLINE_SEGMENTS = 0.6, 0.03, 250
_MIN_FIELD_POINTS = 2
_GARBLED = re.compile("[\x00\x01\x03-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_STORED = "[Unseen text stored with a scan, which may differ from the picture:]"
_DAMAGED = "The PDF is damaged or cut short. Get a new copy."
_REFUSALS = {
    raw.FPDF_ERR_PASSWORD: "The PDF is locked with a password. Open it, and print it to a new PDF.",
    raw.FPDF_ERR_SECURITY: "The PDF is encrypted for one program. Print it there to a new PDF.",
}


def read_pdf(data: bytes, wish: Wish) -> Shown:
    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        raise InvalidInput(_REFUSALS.get(error.err_code, _DAMAGED)) from None
    with closing(document):
        if len(document) > MAX_PAGES:
            raise InvalidInput(f"The PDF has over {MAX_PAGES:,} pages. Split it.")
        pages = _Pages(document)
        shown = show(Book("A PDF", len(document), pages.text, pages.is_scan, pages.skim), wish)
        return replace(shown, written=capped("\n".join(pages.written)))


class _Pages:
    def __init__(self, document: pdfium.PdfDocument) -> None:
        self._document, self._scans = document, Scans()
        self.written: list[str] = []
        document.init_forms()

    def is_scan(self, number: int) -> bool:
        """Also a page whose letters are drawn as outlines, or whose font does not name them."""
        with self._open(number) as page:
            text = "".join(page.get_textpage().get_text_range().split())
            if len(_GARBLED.findall(text)) > 0.3 * len(text):
                return True
            if len(text) > _STAMP_CHARS:
                return False
            if text:
                return _pictured(page) > _MOST_OF_PAGE and not any(
                    word.paint == "none" for word in words_of(page.get_textpage())
                )
            return _pictured(page) > 0 or _outlined(page)

    def skim(self, number: int) -> str:
        with self._open(number) as page:
            return "\n".join([page.get_textpage().get_text_range(), *self._entries(page)])

    def text(self, number: int) -> str:
        is_scan = self.is_scan(number)
        with self._open(number) as page:
            if is_scan:
                scale = min(_SCAN_SCALE, _SCAN_PIXELS / max(page.get_size()))
                parts = [self._scans.text_of(page.render(scale=scale).to_pil())]
            else:
                parts = _written(page)
            self.written.append(page.get_textpage().get_text_range())
            return "\n".join([*parts, *self._entries(page)]).strip()

    @contextmanager
    def _open(self, number: int) -> Iterator[pdfium.PdfPage]:
        try:
            with closing(self._document[number - 1]) as page:
                yield page
        except pdfium.PdfiumError:
            raise InvalidInput(
                f"Page {number} of the PDF is damaged. Name other pages, or get a new copy."
            ) from None

    def _entries(self, page: pdfium.PdfPage) -> Iterator[str]:
        """What was filled in or noted on the page, which is no part of its text."""
        for index in range(raw.FPDFPage_GetAnnotCount(page)):
            if not (note := raw.FPDFPage_GetAnnot(page, index)):
                continue
            kind = raw.FPDFAnnot_GetSubtype(note)
            if kind not in (raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_LINK) and _is_seen(note, page):
                if kind == raw.FPDF_ANNOT_WIDGET:
                    yield from _field(self._document.formenv, note)
                elif text := _string(raw.FPDFAnnot_GetStringValue, note, b"Contents"):
                    yield f"[Comment] {text}"
            elif kind != raw.FPDF_ANNOT_WIDGET:
                self.written.append(_string(raw.FPDFAnnot_GetStringValue, note, b"Contents"))
            raw.FPDFPage_CloseAnnot(note)


def _is_seen(note: Any, page: pdfium.PdfPage) -> bool:
    raw.FPDFAnnot_GetRect(note, box := raw.FS_RECTF())
    left, bottom, right, top = page.get_bbox()
    across = min(max(box.left, box.right), right) - max(min(box.left, box.right), left)
    up = min(max(box.bottom, box.top), top) - max(min(box.bottom, box.top), bottom)
    is_field = raw.FPDFAnnot_GetSubtype(note) == raw.FPDF_ANNOT_WIDGET
    is_on_page = min(across, up) >= _MIN_FIELD_POINTS * is_field
    return bool(is_on_page and not raw.FPDFAnnot_GetFlags(note) & _UNSEEN)


def _written(page: pdfium.PdfPage) -> list[str]:
    words, pictured = list(words_of(page.get_textpage())), _pictured(page)
    over_scan = pictured > _MOST_OF_PAGE
    seen = on_show(page, [word for word in words if over_scan or word.paint != "none"])
    parts = [in_order([word for word in seen if word.paint != "none"])]
    if stored := [word for word in seen if word.paint == "none"]:
        return [*parts, _STORED, in_order(stored)]
    if len(seen) < len(words):
        parts.append("[Text that a person would not see is left out.]")
    if pictured > _PART_OF_PAGE:
        parts.append("[The page has pictures, which were not read.]")
    return parts


def _pictured(page: pdfium.PdfPage) -> float:
    """The share of the page that pictures take."""
    area = 0.0
    for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
        matrix, holder = picture.get_matrix(), picture.container
        while holder:
            matrix, holder = matrix.multiply(holder.get_matrix()), holder.container
        area += abs(matrix.a * matrix.d - matrix.b * matrix.c)
    return area / max(1.0, float(page.get_width() * page.get_height()))


def _outlined(page: pdfium.PdfPage) -> bool:
    paths = page.get_objects([raw.FPDF_PAGEOBJ_PATH])
    return bool(sum(raw.FPDFPath_CountSegments(path) for path in paths) > _OUTLINE_SEGMENTS)


def _field(form: Any, widget: Any) -> Iterator[str]:
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget) if form else -1
    if kind in (-1, raw.FPDF_FORMFIELD_PUSHBUTTON, raw.FPDF_FORMFIELD_SIGNATURE):
        return
    name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, widget)
    name = name or _string(raw.FPDFAnnot_GetFormFieldName, form, widget)
    value = _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)
    if kind in _TICKED:
        ticked = raw.FPDFAnnot_IsChecked(form, widget)
        value = "ticked" if ticked else "not ticked"
        if kind == raw.FPDF_FORMFIELD_RADIOBUTTON:
            name += f" ({_string(raw.FPDFAnnot_GetFormFieldExportValue, form, widget)})"
    yield f"[Field] {name}: {value or '(empty)'}"


def _string(getter: Callable[..., int], *of: object) -> str:
    size = getter(*of, None, 0)
    buffer = ctypes.create_string_buffer(size + 2)
    getter(*of, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return " ".join(buffer.raw[:size].decode("utf-16-le", "replace").rstrip("\0").split())
