"""The one reader of files. It tells the kind from the content first, and from the name second."""

import re
from collections.abc import Mapping
from datetime import datetime
from itertools import islice, pairwise
from pathlib import PurePath
from types import MappingProxyType
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import replace

from errandry.core.conversation import Image
from errandry.core.errors import InvalidInput
from errandry.core.statements import Answers, Statement
from errandry.formats.image import is_picture
from errandry.formats.markup import looks_like_html, own_charset
from errandry.formats.packing import GZIP, inflate
from errandry.formats.papers import reading as papers
from errandry.formats.papers.paging import MAX_SHOWN_CHARS, Shown, Wish, book_of, paginate, show
from errandry.formats.text import MAX_TEXT_CHARS, capped, decode, visible
from errandry.formats.unseen import written_in

if TYPE_CHECKING:
    from errandry.formats.calendar.overview import Overview
    from errandry.formats.mail.message import Mail
    from errandry.formats.offer.reading import Offer

Kind = Literal[
    "mail", "calendar", "contacts", "page", "image", "pdf", "word", "spreadsheet", "text"
]

MAX_MESSAGES = 50
MAX_FILE_BYTES, MAX_PARSED_BYTES = 256 << 20, 64 << 20
PARSED: tuple[Kind, ...] = ("mail", "calendar", "contacts", "page")
TOO_LARGE = f"It is larger than {MAX_FILE_BYTES >> 20} MB, the most that is read at once. Split it."
_FOR_THE_ROWS = '[For the file as it is written, read with pages="1-", or find="words".]'
_ALL, _NO_ANSWERS = Wish(), Answers()
_PDF = re.compile(rb"[\s\0\xef\xbb\xbf]{0,1024}%PDF-")
_OFFICE = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_HEAD_BYTES = 65_536
_NAMED: dict[Kind, tuple[str, ...]] = {
    "mail": (".eml", ".emlx", ".mbox"),
    "calendar": (".ics", ".ical", ".icalendar", ".ifb", ".vcs"),
    "contacts": (".vcf", ".vcard"),
    "page": (".html", ".htm", ".xhtml"),
}
_BEGIN = re.compile(r"[\s\ufeff]*+BEGIN: ?V(CALENDAR|EVENT|CARD)\b", re.IGNORECASE)
_HEADERS = re.compile(
    r"\s*+(?:\d++\s*\n)?(?:>?From .*+\n)?((?:[!-9;-~]++[ \t]*+:.*+\n?)(?>.++\n?)*+)"
)
_FIELD_NAME = re.compile(r"(?m)^([\w-]++)[ \t]*+:")
_USUAL = frozenset({"from", "to", "subject", "date", "content-type"})
_TELLING = frozenset({"received", "return-path", "delivered-to", "message-id", "mime-version"})
_NEXT_IN_MBOX = re.compile(rb"\nFrom \S++ ++\w{3} \w{3} [ \d]\d \d\d:\d\d.{0,30}\n(?=[!-9;-~]++:)")
_UNREAD = {
    b"PK\x03\x04": "a ZIP archive, a presentation or an OpenDocument text",
    b"\x1f\x8b": "compressed with gzip",
    b"\xd0\xcf\x11\xe0": "an Outlook .msg file or an old Word or PowerPoint file",
}


class Document(Struct, frozen=True):
    """`text` is what the model is shown. Of an mbox file, `mail` is the first message.

    `written` is for the screens alone: it has the words that `text` leaves out as hidden.
    """

    kind: Kind
    text: str
    mail: "Mail | None" = None
    calendar: "Overview | None" = None
    image: Image | None = None
    offer: "Offer | None" = None
    statement: Statement | None = None
    shown: Shown | None = None
    written: str = ""


def kind_of(data: bytes, name: str) -> Kind:
    """Raises InvalidInput for a kind that is not read."""
    if is_picture(data):
        return "image"
    if _PDF.match(data) or (name.lower().endswith(".pdf") and b"\n%PDF-" in data[:1024]):
        return "pdf"
    if data.startswith(_OFFICE):
        from errandry.formats.papers.office import office_kind

        if kind := office_kind(data):
            return kind
        raise _unread(data)
    if data.startswith(GZIP) and name.lower().removesuffix(".gz").endswith(_NAMED["page"]):
        return "page"
    head = decode(data[:_HEAD_BYTES])
    if head is None:  # but a message may carry binary parts after its headers
        head = data[:_HEAD_BYTES].decode("latin-1").replace("\r\n", "\n").removeprefix("ï»¿")
        if not _fields(head) & _USUAL:
            raise _unread(data)
    if begin := _BEGIN.match(head):
        return "contacts" if begin[1].upper() == "CARD" else "calendar"
    suffix = PurePath(name).suffix.lower()
    named = next((kind for kind, suffixes in _NAMED.items() if suffix in suffixes), None)
    if _is_mail(head, named == "mail"):
        return "mail"
    if looks_like_html(head) and (named or not suffix or "<html" in head[:1000].lower()):
        return "page"
    if named == "mail":
        raise InvalidInput("It has no mail headers. Save the message again, whole, as .eml.")
    return named or "text"


def read_document(
    data: bytes,
    name: str,
    now: datetime,
    start: datetime | None = None,
    end: datetime | None = None,
    *,
    wish: Wish = _ALL,
    layouts: Mapping[str, Answers] = MappingProxyType({}),
    given: Answers = _NO_ANSWERS,
) -> Document:
    """`now` is in the reader's zone. `start` and `end` are the span to show of a calendar.

    `layouts` and `given` are the owner's answers about bank statements, earlier and now.
    """
    if len(data) > MAX_FILE_BYTES:
        raise InvalidInput(TOO_LARGE)
    match kind := kind_of(data, name):
        case "image":
            text, image = papers.picture(data, wish)
            return Document(kind, text, image=image)
        case "pdf" | "word":
            shown = (papers.pdf if kind == "pdf" else papers.word)(data, wish)
            return Document(kind, shown.text, shown=shown, written=shown.written)
        case "spreadsheet":
            shown, statement = papers.workbook(data, wish, layouts, given)
            return Document(kind, shown.text, statement=statement, shown=shown)
        case "text":
            return _text_by_page(data, name, wish) if wish else _text(data, layouts, given)
    if len(data) > MAX_PARSED_BYTES:
        raise InvalidInput(f"It is larger than {MAX_PARSED_BYTES >> 20} MB. Split it.")
    document = _parsed(kind, data, now, start, end)
    return replace(document, text=part_of(document.text, wish))


def part_of(text: str, wish: Wish, head: str = "") -> str:
    """What is wished for of a text that has no pages of its own."""
    return show(book_of("A text", paginate(text, head)), wish).text if wish else text


def _text(data: bytes, layouts: Mapping[str, Answers], given: Answers) -> Document:
    from errandry.formats.statement.reading import read_statement
    from errandry.formats.statement.report import report

    if statement := read_statement(data, layouts, given):
        # The rows follow, since the report leaves columns out and any table may look like one.
        rows = _FOR_THE_ROWS
        if len(data) <= MAX_SHOWN_CHARS:
            rows = f"The file as it is written:\n{_written(data)}"
        return Document("text", capped(f"{report(statement)}\n\n{rows}"), statement=statement)
    text = _written(data)
    more = '[A long text. For the rest, read with pages="250-", or search with find="words".]\n'
    written = "" if data.isascii() else capped(decode(data, own_charset(data)) or "")
    return Document("text", capped(more * (len(text) > MAX_TEXT_CHARS) + text), written=written)


def _text_by_page(data: bytes, name: str, wish: Wish) -> Document:
    text = _written(data)
    header = text[:1000].partition("\n")[0] * name.lower().endswith((".csv", ".tsv"))
    return Document("text", part_of(text, wish, header))


def _parsed(
    kind: Kind, data: bytes, now: datetime, start: datetime | None, end: datetime | None
) -> Document:
    match kind:
        case "mail":
            return _mail(data, str(now.tzinfo))
        case "calendar":
            from errandry.formats.calendar.overview import overview

            found = overview(data, now, start, end)
            return Document("calendar", found.text, calendar=found)
        case "contacts":
            return Document("contacts", _contacts(data))
        case _:
            return _page(data)


def source_of(data: bytes) -> str:
    """The file as it is written, without the characters that only a model would see."""
    return capped(_written(data))


def _written(data: bytes) -> str:
    text = decode(data, own_charset(data))
    if text is None:
        raise _unread(data)
    return visible(text) or "The file is empty."


def _unread(data: bytes) -> InvalidInput:
    known = next((f"{what}, " for mark, what in _UNREAD.items() if data.startswith(mark)), "")
    return InvalidInput(
        f"It is {known}not text, mail (.eml), a calendar, contacts, a page, a PDF, a .docx file, "
        "a spreadsheet, an image or a recording. Convert or unpack it with shell."
    )


def _fields(head: str) -> set[str]:
    block = _HEADERS.match(head)
    return {name.lower() for name in _FIELD_NAME.findall(block[1])} if block else set()


def _is_mail(head: str, named_so: bool) -> bool:
    """Notes and YAML have such lines too, so without the name it takes more than one."""
    fields = _fields(head)
    known = fields & (_USUAL | _TELLING)
    if named_so or len(known) < 2:
        return named_so and bool(known)
    block = head.lstrip().partition("\n\n")[0]
    sign = re.search(r"(?m)^(?:From|FROM):.*@|^Content-[Tt]ype: *multipart/|\AFrom \S", block)
    return bool(known & _TELLING or sign)


def _mail(data: bytes, zone: str) -> Document:
    from errandry.formats.mail.message import read_mail

    is_mbox = data[:10].removeprefix(b"\xef\xbb\xbf").startswith(b"From ")
    breaks = islice(_NEXT_IN_MBOX.finditer(data), MAX_MESSAGES) if is_mbox else ()
    cuts = [0, *(found.start() + 1 for found in breaks), len(data)]
    mail = read_mail(data[: cuts[1]], "file", zone)
    if len(cuts) == 2:
        return Document("mail", mail.text or "The message is empty.", mail, written=mail.written)
    texts, written = [f"[Message 1]\n{mail.text}"], [mail.written]
    for number, (start, end) in enumerate(pairwise(cuts[1:]), 2):
        if number > MAX_MESSAGES or sum(map(len, texts)) > MAX_TEXT_CHARS:
            texts.insert(0, f"[Only the first {len(texts)} messages of this mailbox are shown.]")
            break
        try:
            other = read_mail(data[start:end], f"file-{number}", zone)
        except InvalidInput as error:
            texts.append(f"[Message {number}]\n{error}")
        else:
            texts.append(f"[Message {number}]\n{other.text}")
            written.append(other.written)
    return Document("mail", capped("\n\n".join(texts)), mail, written=capped("\n".join(written)))


def _contacts(data: bytes) -> str:
    from errandry.formats.vcard import read_contacts

    lines = []
    for card in read_contacts(data):
        ways = [f"{value} ({kind})" if kind else value for value, kind in card.emails + card.phones]
        organisation = card.organisation if card.organisation != card.name else ""
        facts = (card.name, organisation, *ways, card.birthday and f"born {card.birthday}")
        lines.append(" | ".join(filter(None, facts)))
    if not lines:
        raise InvalidInput("It holds no vCard with a name, an address or a number.")
    return capped("\n".join([f"{len(lines):,} contact{'s' * (len(lines) > 1)}:", *lines]))


def _page(data: bytes) -> Document:
    from errandry.formats.page import read_page

    try:
        data = inflate(data) if data.startswith(GZIP) else data
        page = read_page(source := decode(data, own_charset(data)) or "")
    except InvalidInput as error:
        raise InvalidInput(f"The page cannot be shown: {error}.") from None
    return Document("page", capped(page.text), offer=page.offer, written=written_in(source))
