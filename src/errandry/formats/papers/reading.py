"""Reading each kind that comes in pages, with the kit that it needs."""

from collections.abc import Mapping

from msgspec.structs import replace

from errandry.core.conversation import Image
from errandry.core.errors import InvalidInput
from errandry.core.statements import Answers, Statement
from errandry.formats.image import read_image
from errandry.formats.kits import KitUnavailable, need
from errandry.formats.papers.paging import Shown, Wish, book_of, paginate, show
from errandry.formats.papers.scans import not_recognised
from errandry.formats.text import capped, visible


def pdf(data: bytes, wish: Wish) -> Shown:
    need("documents")
    from errandry.formats.papers.pdf import read_pdf

    return read_pdf(data, wish)


def word(data: bytes, wish: Wish) -> Shown:
    from errandry.formats.papers.word import read_word

    text, hidden = read_word(data)
    shown = show(book_of("A Word document", paginate(text)), wish)
    return replace(shown, written=capped(hidden.strip()))


def picture(data: bytes, wish: Wish) -> tuple[str, Image]:
    """Without the libraries, a picture that models accept as it is can still be looked at."""
    try:
        need("documents")
    except KitUnavailable as error:
        try:
            image = read_image(data)
        except InvalidInput as reason:
            raise InvalidInput(f"It cannot be shown: {reason}. {error}") from None
        if not image:
            raise
        what = f"An image ({image.media_type}, {len(data):,} bytes)."
        return f"{what}\n{not_recognised(error)}", image
    from errandry.formats.papers.picture import read_picture

    return read_picture(data, wish)


def workbook(
    data: bytes, wish: Wish, layouts: Mapping[str, Answers], given: Answers
) -> tuple[Shown, Statement | None]:
    """It is a statement if just one sheet on show is. Asking for pages gives only the cells."""
    need("documents")
    from errandry.formats.papers.sheets import read_sheets
    from errandry.formats.statement.reading import statement_in
    from errandry.formats.statement.report import report

    sheets, pages, contents = read_sheets(data), list[str](), list[str]()
    for sheet in sheets:
        contents.append(f"{sheet.name}{' (hidden)' * sheet.hidden} on page {len(pages) + 1}")
        pages += sheet.pages()
    what = f"A workbook (sheets: {visible('; '.join(contents))})" if sheets[1:] else "A workbook"
    shown = show(book_of(what, pages), wish)
    tried = (statement_in(s.rows, layouts, given) for s in sheets if not (wish or s.hidden))
    statements = [statement for statement in tried if statement]
    if len(statements) != 1:
        return shown, None
    # The cells follow, since a budget or a list of invoices can look like a statement.
    text = capped(f"{report(statements[0])}\n\n{shown.text}")
    return Shown(text, shown.pages, shown.read), statements[0]
