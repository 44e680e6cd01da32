"""The tables in a document, as plain text."""

from typing import NamedTuple

from errandry.tools.artifacts.blocks import Grid, Heading, plain, walk
from errandry.tools.artifacts.prose import parse


class Table(NamedTuple):
    """`heading` is the nearest one above it. The first row is the header."""

    heading: str
    rows: list[list[str]]


def tables_in(markdown: str) -> list[Table]:
    tables, heading = [], ""
    for block in walk(parse(markdown)):
        if isinstance(block, Heading):
            heading = plain(block.line)
        elif isinstance(block, Grid):
            tables.append(Table(heading, [[plain(cell) for cell in row] for row in block.rows]))
    return tables
