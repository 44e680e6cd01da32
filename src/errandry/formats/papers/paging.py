"""Showing a long document by page or by search, and saying how to get the rest."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from msgspec import Struct

from errandry.core.errors import InvalidInput
from errandry.formats.text import capped, visible

PAGE_CHARS = 4_000  # for what has no pages of its own
MAX_SHOWN_CHARS = 300_000
FIRST_SCANS, MAX_SCANS = 5, 20
MAX_HITS, MAX_FIND_CHARS = 100, 200
_HIT_CHARS = 600
_RANGE = re.compile(r"(\d{1,9}|last)(?:\s*+(-|–|to|\.\.)\s*+(\d{1,9}|last|end)?)?")
_NOT_COMPARED = re.compile(r"[\s|_\-\u00ad\u0300-\u036f\ufffe\x02]+")


class Wish(Struct, frozen=True):
    """`pages` is such as "2", "3-7,12" or "40-". `find` is words to look for in those pages."""

    pages: str = ""
    find: str = ""

    def __bool__(self) -> bool:
        return bool(self.pages.strip() or self.find.strip())


class Shown(Struct, frozen=True):
    """Of `pages` in all, those in `read` were shown or searched.

    `written` is for the screens alone, and has the words that are hidden from a person.
    """

    text: str
    pages: int
    read: list[int]
    written: str = ""


@dataclass(frozen=True)
class Book:
    """Pages count from 1. A scan is slow to read. `skim` is a quick, unordered form of `page`."""

    what: str
    count: int
    page: Callable[[int], str]
    is_scan: Callable[[int], bool] = lambda _: False
    skim: Callable[[int], str] | None = None


def book_of(what: str, pages: Sequence[str]) -> Book:
    return Book(what, len(pages) or 1, lambda number: pages[number - 1] if pages else "")


def paginate(text: str, head: str = "") -> list[str]:
    """Cut at line ends where there are any. `head` is repeated on each page after the first."""
    pages, start = list[str](), 0
    while start < len(text):
        end = start + PAGE_CHARS
        if end < len(text):
            end = (text.rfind("\n", start, end) + 1) or (text.rfind(" ", start, end) + 1) or end
        pages.append((f"{head}\n" if head and pages else "") + text[start:end].strip("\n"))
        start = end
    return pages


def show(book: Book, wish: Wish) -> Shown:
    wanted, needle = _numbers(wish.pages, book.count), _folded(wish.find)
    if len(wish.find) > MAX_FIND_CHARS or (wish.find.strip() and not needle):
        raise InvalidInput(f"Give words to find, in up to {MAX_FIND_CHARS} characters.")
    scans = MAX_SCANS if wish else FIRST_SCANS
    parts, read, size = list[str](), list[int](), 0
    for number in wanted:
        if size >= MAX_SHOWN_CHARS or (needle and len(parts) >= MAX_HITS):
            break
        is_scan = book.is_scan(number)
        if is_scan and (scans := scans - 1) < 0:
            continue
        read.append(number)
        if needle and book.skim and not is_scan and needle not in _folded(book.skim(number)):
            continue
        text = visible(book.page(number))
        for part in _hits(text, needle) if needle else [text or "[There is no text.]"]:
            parts.append(f"[Page {number}]\n{part}" if book.count > 1 else part)
            size += len(part)
    head = f"{book.what}, {book.count:,} page{'s' * (book.count > 1)}."
    if needle:
        where = f" in pages {_ranges(read)}" * (len(read) < book.count)
        places = f"{len(parts)} place{'s' * (len(parts) > 1)}" if parts else "No place"
        head += f" {places} with {wish.find.strip()!r}{where}."
    elif len(read) < book.count:
        head += f" Shown: {_ranges(read)}."
    if left := sorted(set(wanted) - set(read)):
        head += _way_on(left, bool(needle), scans < 0)
    return Shown(capped("\n\n".join([f"[{head}]", *parts])), book.count, read)


def _folded(text: str) -> str:
    """Case, accents, spaces and hyphens do not count, since layout and OCR change them."""
    return _NOT_COMPARED.sub("", unicodedata.normalize("NFKD", text.casefold()))


def _way_on(left: list[int], searching: bool, scans: bool) -> str:
    last = left[:MAX_SCANS][-1] if scans and not searching else left[-1]
    following = _ranges(range(left[0], last + 1))
    why = f" Scans are read {MAX_SCANS} at a time." * scans
    if searching:
        return f' Not searched: {_ranges(left)}.{why} To go on, add pages="{following}".'
    return f'{why} To go on, read with pages="{following}", or search with find="words".'


def _numbers(pages: str, count: int) -> list[int]:
    chosen = set[int]()
    for part in (pages.strip(" []").lower() or "1-").replace("all", "1-").split(",", 200):
        found = _RANGE.fullmatch(part.strip())
        if not found:
            raise InvalidInput(f"{pages[:40]!r} names no pages. Write 3, 2-5, 1,4,9 or 10-.")
        first = int(found[1]) if found[1].isdigit() else count
        last = int(found[3]) if (found[3] or "").isdigit() else count if found[2] else first
        if not 1 <= first <= count:
            raise InvalidInput(f"It has no page {first}. Its pages are 1 to {count}.")
        if last < first:
            raise InvalidInput(f"The pages {part.strip()} run backwards. Write {last}-{first}.")
        chosen.update(range(first, min(last, count) + 1))
    return sorted(chosen)


def _ranges(numbers: Iterable[int]) -> str:
    runs = ([n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def _hits(text: str, needle: str) -> list[str]:
    """Each line in which the words begin, with its neighbours. Near ones are joined."""
    if needle not in _folded(text):
        return []
    lines = [line for line in text.split("\n") if line.strip()]
    pieces = [
        (line[at : at + _HIT_CHARS], "" if at else "\n")
        for line in lines
        for at in range(0, len(line), _HIT_CHARS)
    ]
    compared = [_folded(piece) for piece, _ in pieces]
    whole, start, spans = "".join(compared), 0, list[list[int]]()
    for index, piece in enumerate(compared):
        if whole.find(needle, start, start + len(piece) + len(needle) - 1) >= 0:
            if spans and index - 1 <= spans[-1][1]:
                spans[-1][1] = index + 2
            else:
                spans.append([max(index - 1, 0), index + 2])
        start += len(piece)
    return ["".join(gap + piece for piece, gap in pieces[a:b]).strip() for a, b in spans]
