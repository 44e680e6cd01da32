"""The size of the page, and how the columns of a table share its width."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from errandry.core.errors import InvalidInput
from errandry.tools.artifacts.blocks import Block, Grid, Line, plain, walk

MARGIN_MM = 22
# Widths are in characters of a table's type, and no word is taken to be longer than _WORD.
_UPRIGHT, _SIDEWAYS, _SMALLEST, _WORD, _GAP, _SHORT = 88, 128, 0.65, 24, 3, 20
# The United States, Canada, Mexico, Central America, Chile, Colombia, Venezuela, the Philippines.
_LETTER = re.compile(
    r"(US|Canada|Mexico|Chile)/.*|[ECMP]ST\d[ECMP]DT|Asia/Manila|Pacific/Honolulu|America/(?!"
    r"Argentina|Buenos|Cordoba|Mendoza|Sao_|Bahia$|Belem|Fortaleza|Recife|Maceio|Araguaina|Manaus"
    r"|Cuiaba|Campo_|Porto_|Boa_|Rio_|Eirunepe|Santarem|Noronha|Lima|La_Paz|Asuncion|Montevideo"
    r"|Guayaquil|Paramaribo|Guyana|Cayenne|Nuuk|Godthab|Havana|Martinique|Guadeloupe).*"
)


class Paper(NamedTuple):
    """In millimetres."""

    width: float
    height: float

    @property
    def tallest_picture(self) -> float:
        return self.height * 0.55


class Columns(NamedTuple):
    """`shares` add up to 1. A `snug` column is never wrapped. The type shrinks to `scale`."""

    shares: list[float]
    snug: list[bool]
    scale: float


def paper_for(zone: str, blocks: Sequence[Block]) -> Paper:
    """It lies on its side if a table needs that."""
    width, height = (215.9, 279.4) if _LETTER.fullmatch(zone) else (210, 297)
    grids = (block for block in walk(blocks) if isinstance(block, Grid))
    needed = max((sum(_least(grid)) for grid in grids), default=0)
    if needed * _SMALLEST > _SIDEWAYS:
        raise InvalidInput("A table is too wide for a page. Split it, or make a spreadsheet.")
    return Paper(height, width) if needed * 0.85 > _UPRIGHT else Paper(width, height)


def columns_of(grid: Grid, paper: Paper) -> Columns:
    least, most = _least(grid), _most(grid)
    room = _SIDEWAYS if paper.width > paper.height else _UPRIGHT
    scale = min(1, room / sum(least))
    kept = [high if high <= _SHORT + _GAP else low for low, high in zip(least, most, strict=True)]
    kept = kept if sum(kept) <= room else least
    wants = [(high - low) ** 0.7 for low, high in zip(kept, most, strict=True)]
    if not any(wants):
        texts = [at for at, side in enumerate(grid.sides) if side == "left"]
        wants = [float(at in texts or not texts) * most[at] for at in range(len(most))]
    spare = max(room - sum(kept), 0) / sum(wants)
    widths = [low + want * spare for low, want in zip(kept, wants, strict=True)]
    return Columns([width / sum(widths) for width in widths], [not x for x in wants], scale)


def _least(grid: Grid) -> list[int]:
    def longest_word(cell: Line) -> int:
        return min(max(map(_width, plain(cell).split()), default=0), _WORD)

    return [max(map(longest_word, column)) + _GAP for column in zip(*grid.rows, strict=True)]


def _most(grid: Grid) -> list[int]:
    def length(cell: Line) -> int:
        return _width(plain(cell)) + 2 * _WORD * any(span.picture for span in cell)

    return [max(map(length, column)) + _GAP for column in zip(*grid.rows, strict=True)]


def _width(text: str) -> int:
    broad = sum(char.isdigit() or char.isupper() for char in text)
    double = sum(unicodedata.east_asian_width(char) in "WF" for char in text)
    return len(text) + (broad + 2) // 3 + double
