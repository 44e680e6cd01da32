"""An Excel workbook, with a sheet for each table. Text never becomes a formula or a link."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from errandry.core.artifacts.drafts import TEXT, Draft, Test
from errandry.core.errors import InvalidInput
from errandry.core.plurals import counted
from errandry.core.quoting import named
from errandry.core.tool import Job
from errandry.formats.kits import need
from errandry.tools.artifacts.figures import label_of, totalling
from errandry.tools.artifacts.material import Material
from errandry.tools.artifacts.readback import escaped
from errandry.tools.artifacts.sheets.columns import columns_of
from errandry.tools.artifacts.sheets.source import Sheet, sheets_of
from errandry.tools.artifacts.sums import check_totals
from errandry.tools.artifacts.tables import Table

_MOST_REMARKS, _CELLS_SHOWN, _CHARS_SHOWN = 12, 10_000, 250_000
_LONG_TABLE = 5000
_FORMULA = re.compile(r"=[A-Za-z$(]")


def make(material: Material) -> Draft:
    sheets = sheets_of(material)
    need("office")
    from errandry.tools.artifacts.sheets.writing import Workbook

    book = Workbook(target := material.target(".xlsx"), material.title)
    remarks: list[str] = []
    for sheet in sheets:
        columns = [] if sheet.notes else list(columns_of(sheet.rows))
        book.add(sheet, columns or list(columns_of(sheet.rows[:1])))
        where = f" in {named(sheet.name, 40)}" * (len(sheets) > 1 + sheets[-1].notes)
        remarks += sheet.remarks
        for at, (name, column) in enumerate(zip(sheet.rows[0], columns, strict=False), 1):
            which = named(name, 40) if name else at
            remarks += [f"The column {which}{where} {column.remark}."] * bool(column.remark)
    book.close()
    advice = ""
    if any(_FORMULA.match(cell) for sheet in sheets for row in sheet.rows for cell in row):
        remarks.insert(0, "Cells that begin with = are text, and work nothing out.")
        advice = "If you meant formulas, make a new version with their results."
    if len(remarks) > _MOST_REMARKS:
        remarks[_MOST_REMARKS:] = [f"There are {len(remarks) - _MOST_REMARKS} more such remarks."]
    summary = " ".join([_extent(sheets), *remarks])
    return Draft("spreadsheet", material.title, target.name, summary, advice)


def check(file: Path, out: Path, job: Job) -> Sequence[Test]:
    need("office")
    from errandry.tools.artifacts.sheets.reading import read_back

    try:
        tables, active = read_back(file.read_bytes())
    except InvalidInput as error:
        return [Test("opens", False, str(error))]
    lines = (line for table in tables for line in _markdown(table, len(tables)))
    (out / TEXT).write_text("\n".join(lines), encoding="utf-8")
    fault = f"The sheet {named(active[0], 40)} has a formula or a link." if active else ""
    totals = check_totals(filter(_may_have_totals, tables))
    return [Test("opens", not fault, fault), *([totals] if totals else [])]


def _may_have_totals(table: Table) -> bool:
    """Trying each Total Wine in a long export as a sum would take minutes."""
    if len(table.rows) <= _LONG_TABLE:
        return bool(table.rows)
    ends = (*table.rows[1:3], *table.rows[-10:])
    return any(totalling(label_of(row)) == "sure" for row in ends)


def _extent(sheets: Sequence[Sheet]) -> str:
    sizes = [(named(x.name, 40), len(x.rows) - 1) for x in sheets if not x.notes]
    told = ", ".join(f"{name} with {counted(count, 'row')}" for name, count in sizes[:10])
    more = f" and {len(sizes) - 10} more" * (len(sizes) > 10)
    notes = f" The text outside the tables is in {named(sheets[-1].name, 40)}." * sheets[-1].notes
    return f"Sheet{'s' * (len(sizes) > 1)}: {told}{more}.{notes}"


def _markdown(table: Table, sheets: int) -> Iterator[str]:
    """The sheets share the room of a preview."""
    yield f"## {escaped(table.heading)}\n"
    cells, chars = _CELLS_SHOWN // sheets, _CHARS_SHOWN // sheets
    for number, row in enumerate(table.rows):
        if number > 1 and min(cells, chars) < 0:
            yield f"\nThe file has {counted(len(table.rows) - number, 'more row')}."
            break
        yield (line := f"| {' | '.join(map(escaped, row))} |")
        if not number:
            yield "|" + " --- |" * len(row)
        cells, chars = cells - len(row), chars - len(line)
    yield ""
