"""The facts of any table: which column has its dates, which its numbers, and which group it."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from datetime import date
from decimal import Decimal

from errandry.core.errors import InvalidInput
from errandry.core.plurals import counted
from errandry.core.quoting import named, one_line
from errandry.core.statements import DecimalMark
from errandry.formats.statement.amounts import Figure, blank, currency_in
from errandry.formats.statement.dates import likely_orders, possible_orders
from errandry.formats.statement.words import fold
from errandry.tools.artifacts.dashboard import cells
from errandry.tools.artifacts.dashboard.categories import Phrases
from errandry.tools.artifacts.dashboard.declaration import MAX_GROUPINGS
from errandry.tools.artifacts.dashboard.design import Design
from errandry.tools.artifacts.dashboard.facts import Column, Facts, Measure
from errandry.tools.artifacts.dashboard.overlaps import Entry, overruled, replaced
from errandry.tools.artifacts.dashboard.sheet import Sheet

Row = tuple[str, ...]
MAX_MEASURES, MAX_TEXTS, MAX_PLACES = 8, 8, 6
_JUDGED, _MOSTLY, _MOST_UNITS = 500, 0.8, 20
_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::(?!00)(\d\d))?")
_PERIODS = {"date", "day", "week", "month", "year"}


def of_tables(sheets: Mapping[str, Sheet], design: Design) -> Facts:
    table = _Table(sheets, design)
    if gone := table.replaced:
        # They are not kept, so nothing on the page may hang on them.
        table = _Table({name: one for name, one in sheets.items() if name not in gone}, design)
    facts = Facts(table.days(), table.measures(), table.columns(), replaced=gone)
    facts.doubts, facts.notes = table.doubts, table.notes
    by = ", ".join(x.name for x in facts.columns if x.groups)
    facts.advice = (
        f"It shows {facts.measures[0].name}{f' by {by}' * bool(by)}."
        ' Give `value` or `by` for other columns, and combine="average" where sums mean nothing.'
    )
    return facts


class _Table:
    def __init__(self, sheets: Mapping[str, Sheet], design: Design) -> None:
        first = next(iter(sheets.values()))
        self.doubts = [f"{name}: {x}" for name, sheet in sheets.items() for x in sheet.remarks]
        self.notes: list[str] = []
        self.replaced: dict[str, str] = {}
        self._design, self._names = design, [one_line(name, 80) for name in first.header]
        self._folded = [fold(name) for name in self._names]
        files = {name: sheet.under(first.keys) for name, sheet in sheets.items()}
        self._rows = [row for rows in files.values() for row in rows]
        self._dated, self._days = self._dates()
        if len(files) > 1:
            self._rows = self._joined(files)
        self._taken = set[int]() if self._dated is None else {self._dated}
        # "By month" is what the time axis shows already.
        by = [x for x in design.by if not self._days or fold(x) not in _PERIODS - {*self._folded}]
        self._by = [at for at in map(self._column, by) if at != self._dated]

        unwanted = Phrases({"-": design.leave_out})
        self._keep(lambda row: not unwanted.meaning(" ".join(row)), "words to leave out")
        self._keep(lambda row: not cells.is_total(row), "a total of other rows")

    def days(self) -> list[date]:
        if (at := self._dated) is None:
            return []
        self._keep(lambda row: row[at] in self._days, f"no date in {self._names[at]}")
        return [self._days[row[at]] for row in self._rows]

    def measures(self) -> list[Measure]:
        free = (at for at in range(len(self._names)) if at not in {*self._taken, *self._by})
        numeric = [at for at in free if self._is_measure(at)]
        numeric.sort(key=lambda at: not cells.LIKELIEST.search(self._folded[at]))
        if self._design.value:
            numeric.insert(0, self._column(self._design.value))
        self._taken.update(numeric)
        figures = {at: self._figures(at) for at in dict.fromkeys(numeric)}
        if self._design.value and not figures[numeric[0]]:
            raise InvalidInput(f"The column {named(self._design.value, 80)} holds no numbers.")
        usual = self._design.decimal or _mark(x for one in figures.values() for x in one.values())
        measures = [
            one
            for at, found in figures.items()
            for one in self._measure(at, found, _mark(found.values()) or usual, at == numeric[0])
        ]
        if left := ", ".join(f"{x.name} {x.unit}".strip() for x in measures[MAX_MEASURES:]):
            self.notes.append(f"There is no room for {one_line(left, 500)}.")
        return measures[:MAX_MEASURES] or [Measure("Count", "", [Decimal(1)] * len(self._rows))]

    def columns(self) -> list[Column]:
        free = [at for at in range(len(self._names)) if at not in self._taken and self._cells(at)]
        texts = {
            at: cells.spelled_alike([row[at] for row in self._rows]) for at in {*free, *self._by}
        }
        kinds = {at: len(set(texts[at]) - {""}) for at in free}
        repeating = [at for at in free if 1 < kinds[at] < len(self._rows) * _MOSTLY]
        by = self._by or sorted(repeating, key=kinds.__getitem__)[:MAX_GROUPINGS] or free[:1]
        return [
            Column(self._names[at], texts[at], at in by)
            for at in list(dict.fromkeys([*by, *free]))[:MAX_TEXTS]
        ]

    def _dates(self) -> tuple[int | None, dict[str, date]]:
        """The column of the time axis, and the day that each of its cells names."""
        for at, name in enumerate(self._folded):
            read = cells.any_date_in if cells.DATED.search(name) else cells.date_in
            filled = sum(bool(row[at]) for row in self._rows)
            if 2 * filled > len(self._rows) and self._mostly(at, read):
                break
        else:
            return None, {}
        found = {cell: one for cell in self._cells(at) if (one := read(cell))}
        orders = possible_orders(list(found.values()))
        if self._design.dates and self._design.dates in orders:
            orders = [self._design.dates]
        orders, _ = likely_orders(list(found.values()), orders)
        for cell, one in found.items():
            if len({one.readings.get(order) for order in orders}) > 1:
                raise InvalidInput(
                    f"The dates are ambiguous: {cell} may be {' or '.join(orders)}. Ask the owner,"
                    " and give their answer as `dates`."
                )
        return at, {
            cell: day for cell, one in found.items() if (day := one.readings.get(orders[0]))
        }

    def _entries(self, files: Mapping[str, list[Row]]) -> dict[str, list[Entry]]:
        """Saving a file anew may turn 80.50 into 80.5, and write its dates another way."""
        others = [at for at in range(len(self._names)) if at != self._dated]
        values = {
            at: {cell: (x.value, x.currency) for cell, x in self._figures(at).items()}
            for at in others
            if self._is_measure(at)
        }

        def entry(row: Row) -> Entry:
            when = "" if self._dated is None else row[self._dated]
            day, clock = self._days.get(when), _CLOCK.search(when)
            time = [int(x or 0) for x in clock.groups()] if clock else [0, 0, 0]
            texts = (row[at] for at in others if at not in values)
            figures = tuple(known.get(row[at], row[at]) for at, known in values.items())
            return Entry(day, (*time, "pm" in when.lower(), *texts), figures)

        return {name: list(map(entry, rows)) for name, rows in files.items()}

    def _joined(self, files: Mapping[str, list[Row]]) -> list[Row]:
        """A row counts as often as the file that has it most."""
        entries = self._entries(files)
        self.replaced = replaced(self._design.files, entries)
        spans = {name: span for name, *span in overruled(self._design.files, entries)}
        rows, held, homes = list[Row](), Counter[Entry](), dict[Hashable, str]()
        clashes = Counter[tuple[str, str]]()
        for name, found in entries.items():
            own, (first, last) = Counter[Entry](), spans.get(name, (date.max, date.min))
            for row, entry in zip(files[name], found, strict=True):
                own[entry] += not (entry.day and first < entry.day < last)
                if own[entry] > held[entry]:
                    rows.append(row)
                    held[entry] += 1
                    if (home := homes.setdefault(entry[:2], name)) != name:
                        clashes[name, home] += 1
        if repeats := sum(map(len, entries.values())) - len(rows):
            self.notes.append(f"{counted(repeats, 'row')} in more than one file counted once.")
        self.doubts += [
            f"{name} has other numbers than {home} for {counted(count, 'row')}, and both count."
            " If one file corrects the other, drop the older."
            for (name, home), count in clashes.most_common(3)
        ]
        return rows

    def _keep(self, wanted: Callable[[Row], bool], what_others_have: str) -> None:
        kept = list(filter(wanted, self._rows))
        if not kept:
            raise InvalidInput(f"No row is left to show: each has {what_others_have}.")
        if left := len(self._rows) - len(kept):
            self.doubts.append(f"Left out: {counted(left, 'row')} with {what_others_have}.")
        self._rows = kept

    def _column(self, name: str) -> int:
        """A part of a name will do, if only one column has it."""
        near = [at for at, one in enumerate(self._folded) if f" {fold(name)} " in f" {one} "]
        found = [at for at in near if self._folded[at] == fold(name)][:1] or near
        if len(found) != 1:
            raise InvalidInput(f"There is no column {name!r}. It has: {', '.join(self._names)}")
        return found[0]

    def _cells(self, at: int, most: int | None = None) -> list[str]:
        return [x for x in dict.fromkeys(row[at] for row in self._rows[:most]) if not blank(x)]

    def _mostly(self, at: int, read: Callable[[str], object]) -> bool:
        judged = self._cells(at, _JUDGED) or self._cells(at)
        return bool(judged) and sum(map(bool, map(read, judged))) >= _MOSTLY * len(judged)

    def _is_measure(self, at: int) -> bool:
        is_code = any(re.fullmatch(r"0\d+|\d{11,}", cell) for cell in self._cells(at, _JUDGED))
        named_so = cells.NO_MEASURE.search(self._folded[at])
        return not (is_code or named_so) and self._mostly(at, self._reader(at))

    def _reader(self, at: int) -> Callable[[str], Figure | None]:
        """Beside dates with no time of day, a column called Time is most likely that."""
        is_clock = self._folded[at] == "time" and not any(map(_CLOCK.search, self._days))
        if is_clock or not cells.LASTING.search(self._folded[at]):
            return cells.figure_in
        return lambda cell: cells.duration_in(cell) or cells.figure_in(cell)

    def _figures(self, at: int) -> dict[str, Figure]:
        read = self._reader(at)
        return {cell: found for cell in self._cells(at) if (found := read(cell))}

    def _measure(
        self, at: int, figures: Mapping[str, Figure], mark: DecimalMark | None, main: bool
    ) -> list[Measure]:
        """One for each unit, which may also stand in a column of currencies."""
        name = self._names[at]
        values = {cell: found.under(mark) for cell, found in figures.items()}
        if unclear := next((cell for cell, value in values.items() if value is None), ""):
            doubt = f"In {name}, {unclear} may have thousands or decimals."
            if main:
                raise InvalidInput(f"{doubt} Ask the owner, and give their answer as `decimal`.")
            self.notes.append(f"{doubt} That column is not shown.")
            return []
        if unread := [
            row[at] for row in self._rows if row[at] not in figures and not blank(row[at])
        ]:
            rows, first = counted(len(unread), "row"), named(unread[0], 40)
            self.doubts.append(f"{name} has no number in {rows}, such as {first}.")
        if any(_rounded(value) != value for value in values.values()):
            self.notes.append(f"{name} is rounded to {MAX_PLACES} decimal places.")
        numbers = [_rounded(values.get(row[at])) for row in self._rows]
        units = self._units(at, figures)
        used = Counter(unit for unit, x in zip(units, numbers, strict=True) if x is not None)
        is_level = "%" in name or "%" in used or bool(cells.LEVEL.search(self._folded[at]))
        averaged = self._design.combine == "average" if self._design.combine else is_level
        paired = list(zip(units, numbers, strict=True))
        return [
            Measure(name, unit, [x if own == unit else None for own, x in paired], averaged)
            for unit, _ in used.most_common(_MOST_UNITS)
        ]

    def _units(self, at: int, figures: Mapping[str, Figure]) -> Sequence[str]:
        written = {one.currency for one in figures.values()} - {""}
        if len(written) > 1:
            return [figures[row[at]].currency if row[at] in figures else "" for row in self._rows]
        unit = written.pop() if written else currency_in(self._names[at])
        if not (unit or cells.COUNTED.search(self._folded[at])):
            for other, name in enumerate(self._folded):
                if name == "currency" or self._mostly(other, lambda x: currency_in(x) == x):
                    return [row[other][:12] for row in self._rows]
        return [unit] * len(self._rows)


def _mark(figures: Iterable[Figure]) -> DecimalMark | None:
    shown = {one.mark for one in figures if one.mark and not one.doubtful}
    return shown.pop() if len(shown) == 1 else None


def _rounded(value: Decimal | None) -> Decimal | None:
    too_fine = value is not None and -int(value.as_tuple().exponent) > MAX_PLACES
    return round(value or Decimal(0), MAX_PLACES) if too_fine else value
