"""Reading Markdown as models and people write it."""

import itertools
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import cast
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode
from msgspec.structs import replace

from errandry.core.errors import InvalidInput
from errandry.formats.text import decode, visible
from errandry.tools.artifacts import blocks as b
from errandry.tools.artifacts.figures import amount, label_of, totalling

MAX_CHARS, MAX_DEPTH, MAX_COLUMNS = 300_000, 10, 60
_WRAPPED = re.compile(r"(`{3,}|~{3,}) *(markdown|md|text|txt|)[ \t]*\n(.*)\n\1", re.S | re.I)
_FENCE = re.compile(r"\s*(`{3,}|~{3,})([^`]*)")
_BAR = re.compile(r"(?<!\\)\|")
_DASHES = re.compile(r"\s*:?[-–—=]+:?\s*")
_OPENS_BLOCK = re.compile(r"[ >]*(?:[-*+]|\d+[.)]|#+) (?! *\|)")
_BOX = re.compile(r"\[([ xX✓✔]?)\](?: +|$)")
_BREAK = re.compile(r"<br ?/?>", re.I)
_FOLLOWED = re.compile(r"(?:https?://|mailto:|tel:)\S{1,2000}", re.I)
_MANNERS = ("strong", "em", "s")


def text_of(content: bytes) -> str:
    """In any encoding, and without the fence that a model may put around the whole."""
    if (text := decode(content)) is None:
        raise InvalidInput("The file is not text. Read it with read_file, and write Markdown.")
    if len(text) > MAX_CHARS:
        raise InvalidInput(f"It has over {MAX_CHARS:,} characters. Split it.")
    text = re.sub("[\f\v\x85\u2028\u2029]", "\n", visible(text))
    if "\n" not in text.strip() and re.search(r"\\n(?:\\n|[-#|*] )", text):
        text = text.replace("\\n", "\n")  # A weak model has escaped its JSON twice.
    wrapped = _WRAPPED.fullmatch(text.strip())
    if wrapped and (wrapped[2] or f"\n{wrapped[1]}" not in wrapped[3]):
        text = wrapped[3]
    if not text.strip():
        raise InvalidInput("There is no text in it. Give the whole of it, in Markdown.")
    return text.lstrip("\n").rstrip() + "\n"


def parse(markdown: str) -> tuple[b.Block, ...]:
    tokens = _parser().parse(_with_sound_tables(markdown))
    # The parser would drop what lies deeper than it goes. A list takes two of its levels.
    if any(token.level > 2 * MAX_DEPTH + 4 for token in tokens):
        raise InvalidInput(f"Its lists or quotes are nested over {MAX_DEPTH} deep. Flatten them.")
    inlines = [token.children or [] for token in tokens]
    for number, token in enumerate(tokens):
        # Emphasis can nest without end, so it stays out of the tree and is read in a loop.
        token.children, token.meta = None, {"inline": inlines[number]}
    return _blocks(SyntaxTreeNode(tokens).children)


def titled(title: str, blocks: Sequence[b.Block]) -> tuple[b.Line, tuple[b.Block, ...]]:
    """The title to show, and the rest with its highest headings at level 1.

    A first heading is that title if it repeats it, or stands alone above all the others.
    """
    shown: b.Line = (b.Span(title),)
    if blocks and isinstance(first := blocks[0], b.Heading):
        alone = all(x.level > 1 for x in blocks[1:] if isinstance(x, b.Heading))
        if same_words(b.plain(first.line), title) or (first.level == 1 and alone):
            shown, blocks = first.line or shown, blocks[1:]
    above = min((x.level for x in blocks if isinstance(x, b.Heading)), default=1) - 1
    return shown, tuple(
        replace(x, level=x.level - above) if isinstance(x, b.Heading) else x for x in blocks
    )


def same_words(one: str, other: str) -> bool:
    return re.findall(r"\w+", one.casefold()) == re.findall(r"\w+", other.casefold())


def line_of(markdown: str) -> b.Line:
    return _line(_parser().parseInline(markdown)[0].children or [], "\n")


def _with_sound_tables(markdown: str) -> str:
    """By the standard, a miscounted row loses cells, and a miscounted rule undoes the table."""
    lines: list[str] = []
    for is_table, group in itertools.groupby(_rows_marked(markdown), lambda pair: pair[0]):
        run = [line for _, line in group]
        if is_table:
            lines += _mended(run)
        else:
            touches = lines and run[0].strip() and "|" not in run[0]
            lines += [""] * bool(touches) + run
    return "\n".join(lines)


def _rows_marked(markdown: str) -> Iterator[tuple[bool, str]]:
    fence, is_row = "", False
    for line, after in itertools.pairwise([*markdown.split("\n"), ""]):
        if found := _FENCE.fullmatch(line):
            closes = found[1].startswith(fence) and not found[2].strip()
            fence = found[1] if not fence else "" if closes else fence
        above_rule = "|" in after and all(map(_DASHES.fullmatch, _cells(after)))
        loose = (is_row or above_rule) and _BAR.search(line) and not _OPENS_BLOCK.match(line)
        is_row = not fence and bool(loose or re.match(r" {0,3}\|", line))
        yield is_row, line


def _cells(row: str) -> list[str]:
    return _BAR.split(re.sub(r"^\||(?<!\\)\|$", "", row.lstrip(" >").strip()))


def _mended(lines: list[str]) -> list[str]:
    rows = [_cells(line) for line in lines]
    is_rule = [all(map(_DASHES.fullmatch, row)) for row in rows]
    if len(rows) < 2 or is_rule[0]:
        return lines
    width = max(len(row) for row, rule in zip(rows, is_rule, strict=True) if not rule)
    if width > MAX_COLUMNS:
        raise InvalidInput(f"A table has over {MAX_COLUMNS} columns. Split it.")
    rule = [re.sub("[–—=]", "-", cell) for cell in rows[1]] if is_rule[1] else []
    if rule == rows[1] and len(rows[0]) == len(rule) == width:
        return lines
    header, rule = (rows[0] + [" "] * width)[:width], (rule + ["---"] * width)[:width]
    indent = lines[0].removesuffix(lines[0].lstrip(" >"))
    return [*(f"{indent}|{'|'.join(row)}|" for row in (header, rule)), *lines[1 + is_rule[1] :]]


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"linkify": True})
    assert parser.linkify is not None
    parser.linkify.set({"fuzzy_link": False})  # Or else notes.md is a site in Moldova.
    return parser


def _blocks(nodes: Sequence[SyntaxTreeNode]) -> tuple[b.Block, ...]:
    return tuple(map(_block, nodes))


def _block(node: SyntaxTreeNode) -> b.Block:
    match node.type:
        case "heading":
            return b.Heading(int(node.tag[1]), _inside(node))
        case "paragraph":
            return b.Paragraph(_inside(node))
        case "blockquote":
            return b.Quote(_blocks(node.children))
        case "bullet_list":
            return b.Listing(tuple(map(_entry, node.children)))
        case "ordered_list":
            return b.Listing(tuple(map(_entry, node.children)), int(node.attrs.get("start", 1)))
        case "table":
            return _grid([row.children for part in node.children for row in part.children])
        case "hr":
            return b.Rule()
        case _:
            return b.Code(node.content.rstrip("\n"))


def _entry(node: SyntaxTreeNode) -> b.Entry:
    blocks = _blocks(node.children)
    match blocks:
        case [b.Paragraph([first, *rest]), *others] if box := _BOX.match(first.text):
            line = (replace(first, text=first.text[box.end() :]), *rest)
            return b.Entry((b.Paragraph(line), *others), bool(box[1].strip()))
    return b.Entry(blocks)


def _grid(cells: list[list[SyntaxTreeNode]]) -> b.Grid:
    if len(cells[0]) > MAX_COLUMNS:
        raise InvalidInput(f"A table has over {MAX_COLUMNS} columns. Split it.")
    rows = [tuple(map(_inside, row)) for row in cells]
    rows[1:] = [row for row in rows[1:] if not all(_is_dashes(b.plain(cell)) for cell in row)]
    texts = [[b.plain(cell) for cell in row] for row in rows]
    sides = (_side(head, [row[at] for row in texts[1:]], at) for at, head in enumerate(cells[0]))
    marks = [totalling(label_of(row)) for row in texts]
    last = len(rows) - 1
    totals = (n for n, mark in enumerate(marks) if n and (mark == "sure" or (mark and n == last)))
    return b.Grid(tuple(rows), tuple(sides), tuple(totals))


def _is_dashes(text: str) -> bool:
    return len(text) > 2 and _DASHES.fullmatch(text) is not None


def _side(head: SyntaxTreeNode, column: list[str], at: int) -> b.Side:
    """Amounts go to the right, unless the table says otherwise or they number its rows."""
    if style := head.attrs.get("style"):
        return cast(b.Side, str(style).removeprefix("text-align:"))
    amounts = sum(amount(cell) is not None for cell in column)
    others = sum(
        len(cell) > 12 or any(map(str.isdigit, cell)) for cell in column if not amount(cell)
    )
    return "right" if at and amounts > 2 * others else "left"


def _inside(node: SyntaxTreeNode) -> b.Line:
    inline = node.children[0]
    # The ends of lines are meant, as in an address, unless an editor has wrapped the paragraph.
    pairs = itertools.pairwise(inline.content.split("\n"))
    wrapped = all(60 <= len(one) <= 120 and not after.startswith("**") for one, after in pairs)
    return _line(inline.meta["inline"], " " if wrapped else "\n")


def _line(tokens: Sequence[Token], line_end: str) -> b.Line:
    spans: list[b.Span] = []
    depths, link = dict.fromkeys(_MANNERS, 0), ""
    for token in tokens:
        manner = b.Span("", depths["strong"] > 0, depths["em"] > 0, depths["s"] > 0, link=link)
        if token.tag in depths:
            depths[token.tag] += token.nesting
        elif token.tag == "a":
            link = address if _FOLLOWED.fullmatch(address := str(token.attrGet("href"))) else ""
        elif token.type == "image":
            place = unquote(str(token.attrGet("src")))
            spans.append(replace(manner, text=token.content, picture=place))
        elif token.type == "code_inline":
            spans.append(replace(manner, text=token.content, code=True))
        elif token.tag == "br":
            spans.append(replace(manner, text=line_end if token.type == "softbreak" else "\n"))
        elif token.content:
            # An entity can spell a character that the source was cleared of.
            text = re.sub("[\r\f\v]", " ", visible(token.content))
            spans.append(replace(manner, text=_BREAK.sub("\n", text)))
    return tuple(spans)
