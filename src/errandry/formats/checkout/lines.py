"""A page's boxes as lines, in which a label stands beside its amount."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec import Struct

from errandry.formats.offer.money import DOUBTFUL, EDGE, Money, amounts_in

Kind = Literal["", "control", "edge", "heading"]
_LINE_CHARS = 400


class Box(Struct, frozen=True):
    """Text, or other boxes: side by side in a `row`. An "edge" is a page's header or footer."""

    text: str = ""
    boxes: tuple["Box", ...] = ()
    row: bool = False
    kind: Kind = ""


class Outline(Struct, frozen=True):
    """A document as a person sees it. `links` are (name, URL). It is `whole` unless too long."""

    box: Box
    title: str = ""
    links: tuple[tuple[str, str], ...] = ()
    whole: bool = True


class Line(NamedTuple):
    """EDGE parts the cells of its `text`. `path` leads to it through the boxes."""

    text: str
    path: tuple[int, ...]
    kind: Kind


def prices_in(text: str) -> list[Money]:
    """Amounts with a currency. One that may be a word, as in "10 Ft", must end its cell."""
    return [
        money
        for money in amounts_in(text)
        if money.sign
        and (money.sign not in DOUBTFUL or text[money.end :].lstrip(".")[:1] in ("", EDGE))
    ]


def is_amount(text: str) -> bool:
    """Whether it is a price and next to nothing else. Here, a zero is one too."""
    text = re.sub(r"(?<![\d.,])0(?=[.,]00)", "1", text)
    prices = prices_in(text)
    if not prices:
        return re.fullmatch(r"\d[\d., ']*[.,]\d\d", text) is not None
    rest = re.sub(r"\(.*|\b[A-Z]{3}\b", "", text[: prices[0].start] + text[prices[-1].end :])
    return re.search(r"[^\W\d]{2}", rest) is None


def lines_of(box: Box) -> list[Line]:
    return list(_paired(_lines(box, (), "")))


def _lines(box: Box, path: tuple[int, ...], kind: Kind) -> list[Line]:
    kind = kind if kind in ("edge", "control") else box.kind or kind
    if box.text:
        return [Line(" ".join(box.text[:_LINE_CHARS].split()), path, kind)]
    cells = [_lines(one, (*path, at), kind) for at, one in enumerate(box.boxes)]
    lines = [line for cell in cells for line in cell]
    if not box.row or len(cells) < 2 or len(lines) > 24:
        return lines
    if len(cells) == 2 and len(cells[0]) == len(cells[1]) > 1:  # labels here, amounts there
        labels, amounts = ([is_amount(line.text) for line in cell] for cell in cells)
        if not any(labels) and amounts[0] and amounts[-1]:  # One between them may say "Free".
            return [_joined(list(pair), pair[0].path) for pair in zip(*cells, strict=True)]
    return [_joined(lines, path)] if _is_one_line(cells, lines) else lines


def _is_one_line(cells: list[list[Line]], lines: list[Line]) -> bool:
    """A row may also be a page's columns, or a grid of many labels and amounts."""
    if max(map(len, cells), default=0) > 4 or sum(len(line.text) for line in lines) > _LINE_CHARS:
        return False
    shown = [line.text for line in lines if line.kind != "control"]
    priced = [at for at, text in enumerate(shown) if prices_in(text)]
    if not priced:
        return max(map(len, cells), default=0) == 1 and not any(map(is_amount, shown[:-1]))
    return all(is_amount(text) or len(text) < 6 for text in shown[priced[0] + 1 : priced[-1] + 1])


def _joined(lines: list[Line], path: tuple[int, ...]) -> Line:
    """The buttons in a row, such as "Remove", are no part of what it says."""
    shown = [line for line in lines if line.kind != "control"] or lines
    kinds = {line.kind for line in shown}
    return Line(
        EDGE.join(line.text for line in shown), path, kinds.pop() if len(kinds) == 1 else ""
    )


def _paired(lines: list[Line]) -> Iterator[Line]:
    """An amount on a line of its own belongs to the words before it, as in a definition list."""
    held: Line | None = None
    for line in lines:
        if held and is_amount(line.text) and not prices_in(held.text) and line.kind != "control":
            yield Line(f"{held.text}{EDGE}{line.text}", line.path, line.kind)
            held = None
            continue
        if held:
            yield held
        held = line
    if held:
        yield held
