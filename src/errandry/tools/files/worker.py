"""The work of the file tools. Relative paths start at the working directory."""

import os
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from errandry.core.errors import InvalidInput, ToolError
from errandry.core.tool import Job, Result
from errandry.formats import document as reader
from errandry.formats.document import Kind, kind_of, part_of, read_document, source_of
from errandry.formats.media.kinds import is_recording
from errandry.formats.packing import GZIP
from errandry.formats.papers.paging import Wish
from errandry.formats.papers.scans import NOT_READ
from errandry.formats.text import capped
from errandry.screens.orders import hidden_orders
from errandry.tools.files import disk
from errandry.tools.files.spec import Edit, Read, Write

MAX_TRANSCRIPT_CHARS = 20_000  # about 20 minutes of speech, so that the first step comes soon
# Short HTML is likely being written, and an edit needs its source. Long HTML is likely a saved
# page, whose source buries the answer to any question about it.
MAX_HTML_SOURCE_BYTES = 20_000
_BINARY: tuple[Kind, ...] = ("image", "pdf", "word", "spreadsheet")
_HINTS: dict[Kind, str] = {
    "calendar": 'For other days, add when, such as "next week". To edit it, read with source=true.',
    "contacts": "For all its fields, or to edit it, read with source=true.",
    "page": "This is the page's visible text. For its HTML, read with source=true.",
}


def read_file(args: Read, job: Job) -> Result:
    path = _path(args.path)
    with disk.explained("read", path):
        if path.is_dir():
            return Result(capped(disk.listing(path)))
        data, size = disk.read(path, reader.MAX_FILE_BYTES, unless=is_recording)
        try:
            if is_recording(data):
                return _heard(path, args)
            return _shown(data, size, path, args, job)
        except InvalidInput as error:
            raise ToolError(f"{disk.shown(path)}: {error}") from None


def write_file(args: Write, job: Job) -> Result:
    path, data = _path(args.path), args.content.encode()
    with disk.explained("write", path):
        if args.path.endswith("/"):
            raise InvalidInput("the path names a folder. Add the name of a file")
        disk.write(path, data)
    return Result(f"Wrote {len(data):,} bytes to {disk.shown(path)}.{_pending(path)}")


def edit_file(args: Edit, job: Job) -> Result:
    from errandry.tools.files.edit import edited

    path = _path(args.path)
    with disk.explained("edit", path):
        data, size = disk.read(path)
        if size > len(data):
            raise InvalidInput(f"it is larger than {disk.MAX_FILE_BYTES >> 20} MB. Use shell")
        disk.write(path, edited(data, args.old, args.new))
    return Result(f"Edited {disk.shown(path)}.{_pending(path)}")


def _path(text: str) -> Path:
    """Normalised by its spelling alone, as it was when the mounts were chosen."""
    return Path("/", os.path.abspath(text).lstrip("/"))


def _heard(path: Path, args: Read) -> Result:
    from errandry.formats.media.reading import read_recording, seconds_in

    with path.open("rb") as file:
        start = seconds_in(args.start) if args.start.strip() else 0
        recording = read_recording(file, start, max_chars=MAX_TRANSCRIPT_CHARS)
    return Result(recording.text, (recording.sheet,) if recording.sheet else ())


def _shown(data: bytes, size: int, path: Path, args: Read, job: Job) -> Result:
    if size > len(data) and data.startswith(b"PK"):  # An archive's directory is at its end.
        raise InvalidInput(reader.TOO_LARGE)
    kind = kind_of(data, "" if args.source else path.name)
    if size > len(data) and kind in _BINARY:
        raise InvalidInput(reader.TOO_LARGE)
    if kind in reader.PARSED and size > reader.MAX_PARSED_BYTES:
        data = data[: disk.MAX_FILE_BYTES]
    wish = Wish(str(args.pages), args.find)
    short_page = kind == "page" and size <= MAX_HTML_SOURCE_BYTES and not data.startswith(GZIP)
    if kind not in _BINARY and (args.source or short_page):
        result = Result(part_of(_source(data, kind), wish))
    else:
        result = _read(data, path.name, kind, args.when, wish, job)
    cut = f"[The file has {size:,} bytes. This is its start; use shell for the rest.]\n"
    return replace(result, text=cut * (size > len(data)) + result.text)


def _read(data: bytes, name: str, kind: Kind, when: str, wish: Wish, job: Job) -> Result:
    now = job.local_now
    try:
        span = _span(when * (kind == "calendar"), now)
        document = read_document(data, name, now, *span, wish=wish, layouts=job.layouts)
    except InvalidInput as error:
        if kind == "page" and not wish:
            return Result(source_of(data))
        raise InvalidInput(f"{error} {_HINTS.get(kind, '')}".strip()) from None
    if kind == "page" and not document.text:
        return Result(source_of(data))
    text = f"{document.text}\n[{_HINTS[kind]}]" if kind in _HINTS else document.text
    if document.image:
        return Result(text, (document.image,), recognised=NOT_READ not in text)
    return Result(text, hits=hidden_orders(document.written, text) if document.written else ())


def _span(when: str, now: datetime) -> tuple[datetime | None, datetime | None]:
    if not when.strip():
        return None, None
    from errandry.formats.when.reading import read_span

    return read_span(when, now)


def _source(data: bytes, kind: Kind) -> str:
    if kind != "mail":
        return source_of(data)
    from errandry.formats.codes.masking import mask

    return mask("", source_of(data), "source")[1]


def _pending(path: Path) -> str:
    shared = path.is_relative_to("/shared")
    return " The owner's folder changes only when you call share_apply." if shared else ""
