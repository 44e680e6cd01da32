"""A PDF: set from Markdown, compiled from a Typst file, or kept as it was given."""

import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from errandry.core.artifacts.drafts import MAX_PICTURES, Draft, Test
from errandry.core.errors import InvalidInput
from errandry.core.plurals import counted
from errandry.core.tool import Job
from errandry.formats.kits import need
from errandry.tools.artifacts.figures import totalling
from errandry.tools.artifacts.material import Material
from errandry.tools.artifacts.readback import record

MAX_PAGES = 500
_PICTURE_SIDE, _TRIAL_SIDE = 1500, 200
_LABEL = re.compile(r"^([^\d\n]{2,60})\d", re.MULTILINE)


def make(material: Material) -> Draft:
    need("typesetting")
    from errandry.tools.artifacts.printed.manuscript import manuscript_of
    from errandry.tools.artifacts.printed.typesetting import compile_source, typeset

    source, remarks = material.source, list[str]()
    if source and material.content.startswith(b"%PDF-"):
        pdf = material.content
    elif source and source.suffix.lower() == ".typ":
        pdf = compile_source(source, material.job)
        (material.out / "source.typ").write_bytes(material.content)
    else:
        pdf, remarks = typeset(manuscript_of(material))
    with closing(_opened(pdf)) as document:
        pages = f"It has {counted(len(document), 'page')}."
    (target := material.target(".pdf")).write_bytes(pdf)
    return Draft("pdf", material.title, target.name, " ".join([pages, *remarks]))


def check(file: Path, out: Path, job: Job) -> Sequence[Test]:
    need("typesetting")
    from pypdfium2 import PdfiumError

    from errandry.tools.artifacts.printed.pdf_reading import Reader

    try:
        document, reader = _opened(file.read_bytes()), Reader()
    except InvalidInput as error:
        return [Test("opens", False, str(error))]
    renders = Test("renders", True)
    with closing(document):
        for number in range(1, len(document) + 1):
            try:
                with closing(document[number - 1]) as page:
                    side = _PICTURE_SIDE if number <= MAX_PICTURES else _TRIAL_SIDE
                    picture = page.render(scale=side / max(page.get_size())).to_pil()
                    if number <= MAX_PICTURES:
                        picture.save(out / f"page-{number}.png", compress_level=3)
                    reader.add(page)
            except (PdfiumError, ValueError):
                renders = Test("renders", False, f"Page {number} is damaged.")
                break
    totals = record(text := reader.markdown(), out)
    if not reader.is_tagged() and "sure" in map(totalling, _LABEL.findall(text)):
        totals = [Test("totals", None, "It does not mark its tables, so no total was checked.")]
    return [Test("opens", True), renders, *totals]


def _opened(pdf: bytes) -> Any:
    from pypdfium2 import PdfDocument, PdfiumError

    try:
        document = PdfDocument(pdf)
    except PdfiumError:
        raise InvalidInput("The PDF is damaged, or locked. Get a copy that opens.") from None
    if len(document) > MAX_PAGES:
        document.close()
        raise InvalidInput(f"It has over {MAX_PAGES} pages. Split it.")
    return document
