"""Printing. Text from a model or the web is never taken for a terminal's control sequence."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import click
import msgspec

from errandry.core.quoting import CONTROLS, HIDDEN, clipped


def plain(text: str, exact: bool = False) -> str:
    """Spell out control characters. `exact` does the same for invisible ones, as a card must."""
    unsafe = HIDDEN.pattern if exact else f"[{CONTROLS}]"
    text = text if exact else text.replace("\r\n", "\n")
    return re.sub(unsafe, lambda found: found[0].encode("unicode_escape").decode(), text)


def line(text: str, width: int = 100) -> str:
    return clipped(plain(" ".join(text[: width * 8].split())), width)


def wrapped(row: str, width: int) -> list[str]:
    """Broken only at spaces, and within backticks only if what they hold cannot fit on a row."""
    rows = [""]
    for piece in re.findall(r"\s*(?:`[^`]*`|\S)+", row):
        fits = _columns(piece.lstrip()) <= width
        for word in [piece] if fits else re.findall(r"\s*\S+", piece):
            if rows[-1] and _columns(rows[-1] + word) > width:
                rows.append(word.lstrip())
            else:
                rows[-1] += word
    return rows


def _columns(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text)


def tell(text: str) -> None:
    click.secho(plain(text), err=True, dim=True)


def json_text(value: object) -> str:
    text = msgspec.json.encode(value).decode()
    return re.sub(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069]", lambda c: f"\\u{ord(c[0]):04x}", text)


def print_json(value: object) -> None:
    click.echo(json_text(value).encode())


def print_table(heads: Sequence[str], rows: Iterable[Sequence[str]], empty: str) -> None:
    cells = [[line(cell) for cell in row] for row in rows]
    if not cells:
        click.echo(empty)
        return
    widths = [max(map(len, column)) for column in zip(heads, *cells, strict=True)]
    for index, row in enumerate([heads, *cells]):
        padded = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        click.secho("  ".join(padded).rstrip(), bold=not index)
