"""A list to tick, kept as a Markdown task list however it was written."""

import hashlib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec.structs import replace

from errandry.core.artifacts.drafts import MAX_ITEM_CHARS, MAX_ITEMS, TEXT, Draft, Item, Test
from errandry.core.errors import InvalidInput
from errandry.core.plurals import counted
from errandry.core.quoting import named
from errandry.core.tool import Job
from errandry.tools.artifacts.blocks import Listing, plain, walk
from errandry.tools.artifacts.material import Material
from errandry.tools.artifacts.prose import line_of, parse, same_words, text_of
from errandry.tools.artifacts.readback import escaped

_DEEPEST, _NAME_CHARS, _KEY_CHARS = 4, 40, 12
_HEADING = re.compile(r"(#{1,6})(?: +|(?<=##)(?!#))(.*?)(?: #+)?")
_MARKS = re.compile(
    r"(?P<bullet>(?:(?:[-*+–—]|\(?\d{1,4}[.)])(?: |$|(?=\[.?\]))|-(?=[^\W\d])|[•◦▪‣·●]) ?)*"
    r"(?P<box>\[[ xX✓✔]?\](?!\()|[☐□⬜☑☒✅✓✔]\ufe0f?)? ?"
)
_BOLD = re.compile(r"(\*\*|__)((?:(?!\1).)+)\1[:：]?")
_NOTHING = re.compile(r"[-*_=|: ]*|(```|~~~)\w*")
_SENTENCE_ENDS, _COLONS = tuple(".!?。"), tuple(":：")


class _Line(NamedTuple):
    """`depth` is a heading's level, and otherwise the indent. `done` is None without a box."""

    role: Literal["heading", "item", "plain"]
    text: str
    depth: int = 0
    done: bool | None = None


def make(material: Material) -> Draft:
    lines = list(_understood(_lines(text_of(material.content))))
    if lines and lines[0].role == "heading":
        alone = [line.depth for line in lines if line.role == "heading"].count(1) == 1
        if same_words(lines[0].text, material.title) or (lines[0].depth == 1 and alone):
            del lines[0]
    count = sum(line.role == "item" for line in lines)
    if not 0 < count <= MAX_ITEMS:
        raise InvalidInput(f"Give it 1 to {MAX_ITEMS:,} items, each on a line such as: - milk")
    content, items = _written(material.title, lines)
    (target := material.target(".md")).write_bytes(content)
    summary = f"It has {counted(count, 'item')}."
    return Draft("checklist", material.title, target.name, summary, items=items)


def check(file: Path, out: Path, job: Job) -> Sequence[Test]:
    text = file.read_bytes().decode(errors="replace")
    (out / TEXT).write_bytes(text.encode())
    lists = (block for block in walk(parse(text)) if isinstance(block, Listing))
    if all(entry.done is None for one in lists for entry in one.entries):
        return [Test("opens", False, "It has no item to tick.")]
    return [Test("opens", True)]


def _lines(text: str) -> list[_Line]:
    rows, lines = text.expandtabs(4).split("\n"), []
    for row, after in zip(rows, [*rows[1:], ""], strict=True):
        words, indent = " ".join(row.split()), len(row) - len(row.lstrip())
        is_header = words.startswith("|") and "-|" in re.sub("[ :]", "", after)
        if _NOTHING.fullmatch(words) or (is_header and _NOTHING.fullmatch(after)):
            continue
        if heading := _HEADING.fullmatch(words):
            lines.append(_Line("heading", heading[2], len(heading[1])))
        elif words.startswith("|"):
            cells = [cell for cell in map(str.strip, re.split(r"(?<!\\)\|", words)) if cell]
            boxes = [cell for cell in cells if not _marked(cell, 0).text]
            rest = ", ".join(cell for cell in cells if cell not in boxes)
            lines.append(_Line("item", rest, 0, any(_marked(box, 0).done for box in boxes)))
        else:
            lines.append(_marked(words, indent))
    return [line for line in lines if plain(line_of(line.text))]


def _marked(words: str, indent: int) -> _Line:
    marks = _MARKS.match(words)
    assert marks is not None
    done = bool(marks["box"].strip("[ ]☐□⬜\ufe0f")) if marks["box"] else None
    return _Line("item" if marks[0] else "plain", words[marks.end() :], indent, done)


def _understood(lines: list[_Line]) -> Iterator[_Line]:
    """Plain lines are the items if no line is marked as one. Otherwise they are notes."""
    if len(lines) == 1 and lines[0].role == "plain":  # milk, eggs, bread
        parts = re.split(r"(?:[,;] |[，、；])(?![^()]{0,200}\))", lines[0].text)
        lines = [_Line("plain", part) for part in parts if plain(line_of(part))]
    marked = any(line.role == "item" for line in lines)
    for line, after in zip(lines, [*lines[1:], _Line("heading", "")], strict=False):
        bold = _BOLD.fullmatch(line.text)
        looks_a_name = bool(bold) or line.text.endswith(_COLONS)
        if line.role == "item":
            leads = line.done is None and after.role == "item" and after.depth > line.depth == 0
        else:
            leads = line.role == "plain" and not line.depth and after.role != "heading"
            is_short = len(line.text) <= _NAME_CHARS and not line.text.endswith(_SENTENCE_ENDS)
            looks_a_name |= is_short and after.role == "item"
        if leads and looks_a_name and len(line.text) <= 2 * _NAME_CHARS:
            yield _Line("heading", (bold[2] if bold else line.text).rstrip(":： "), 2)
        else:
            yield line._replace(role="item") if line.role == "plain" and not marked else line


def _written(title: str, lines: list[_Line]) -> tuple[bytes, tuple[Item, ...]]:
    content = bytearray(f"# {escaped(title)}\n".encode())
    section, parents, items, places = "", list[_Line](), list[Item](), list[str]()
    for line in lines:
        text = plain(line_of(line.text))
        if line.role == "plain" and parents and line.depth > parents[-1].depth:
            content += f"{'  ' * len(parents)}{_inert(line.text)}\n".encode()
            continue
        if line.role == "plain":
            content, parents = content + f"\n{_inert(line.text)}\n".encode(), []
            continue
        if len(text) > MAX_ITEM_CHARS:
            raise InvalidInput(
                f"The line {named(text, 40)} has over {MAX_ITEM_CHARS} characters. Shorten it."
            )
        if line.role == "heading":
            section, parents = text, []
            content += f"\n{'#' * max(line.depth, 2)} {line.text}\n".encode()
            continue
        content += b"\n" * (not parents)
        parents = [one for one in parents if one.depth + 1 < line.depth][:_DEEPEST]
        content += f"{'  ' * len(parents)}- [".encode()
        items.append(Item("", text, len(content), bool(line.done), section))
        places.append("\n".join([section, *(one.text for one in parents)]))
        content += f"{'x' if line.done else ' '}] {line.text}\n".encode()
        parents.append(line)
    return bytes(content), tuple(_keyed(items, places))


def _keyed(items: list[Item], places: list[str]) -> Iterator[Item]:
    """An item may move and keep its tick. Only those that read alike are told apart by place."""
    texts = [unicodedata.normalize("NFKC", item.text).casefold().rstrip(".") for item in items]
    found_in, seen = defaultdict[str, set[str]](set), Counter[str]()
    for text, place in zip(texts, places, strict=True):
        found_in[text].add(place)
    for item, text, place in zip(items, texts, places, strict=True):
        name = f"{text}\n{place.casefold()}" if len(found_in[text]) > 1 else text
        seen[name] += 1
        digest = hashlib.sha256(f"{seen[name]} {name}".encode()).hexdigest()
        yield replace(item, key=digest[:_KEY_CHARS])


def _inert(note: str) -> str:
    """A fence or a quote that it opened would take in the items below."""
    return re.sub(r"^(?=```|~~~|>)", r"\\", note)
