"""The facts of bank statements: what went out and came in, by category and merchant."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal

from errandry.core.errors import InvalidInput
from errandry.core.plurals import counted
from errandry.core.statements import Statement, Transaction
from errandry.formats.statement.merchants import merchant
from errandry.formats.statement.merge import merge
from errandry.tools.artifacts.dashboard import categories
from errandry.tools.artifacts.dashboard.design import Design
from errandry.tools.artifacts.dashboard.facts import Column, Facts, Measure
from errandry.tools.artifacts.dashboard.overlaps import Entry, replaced

_MOST_ASKED, _MOST_CURRENCIES, _LINES_TOLD = 25, 12, 5


def of_statements(statements: Mapping[str, Statement], design: Design) -> Facts:
    entries = {name: list(map(_entry, one.transactions)) for name, one in statements.items()}
    gone = replaced(design.files, entries)
    statements = {name: one for name, one in statements.items() if name not in gone}
    merged, unwanted = merge(list(statements.values())), categories.Phrases({"-": design.leave_out})
    rows = [x for x in merged.transactions if not unwanted.meaning(f"{_text(x)} {x.category}")]
    if not rows:
        raise InvalidInput("No transaction is left to show.")
    doubts = [*_doubts(statements), *merged.notes]
    notes = [f"{name}: {note}" for name, one in statements.items() for note in _notes(one)]
    if merged.repeats:
        notes.insert(0, f"{counted(merged.repeats, 'row')} in more than one file counted once.")
    if left := len(merged.transactions) - len(rows):
        doubts.append(f"Left out: {counted(left, 'row')} with {', '.join(design.leave_out)}.")
    if len(currencies := Counter(row.currency for row in rows)) > _MOST_CURRENCIES:
        raise InvalidInput(
            f"They have over {_MOST_CURRENCIES} currencies. Make several dashboards."
        )

    spent, came = (
        [_measure(name, sign, unit, rows) for unit, _ in currencies.most_common()]
        for name, sign in (("Spending", -1), ("Money in", 1))
    )
    spent, came = ([one for one in side if any(one.values)] for side in (spent, came))
    names = [_capitalised(merchant(row)) for row in rows]
    kinds = list(map(_categoriser(design), rows, names))
    columns = [Column("Category", kinds, True), Column("Merchant", names, True)]
    if len(set(accounts := [row.account for row in rows]) - {""}) > 1:
        columns.append(Column("Account", accounts, True))
    columns.append(Column("Description", [row.description for row in rows]))
    if not all(row.category for row in rows):
        notes.append("Where the bank gives no category, it is guessed from the description.")
    measures = [*spent, *came] or [_measure("Spending", -1, "", rows)]
    days = [row.date for row in rows if row.date]
    advice = _advice(rows, names, kinds)
    return Facts(days, measures, columns, len(spent), doubts, notes, advice, gone)


def _entry(row: Transaction) -> Entry:
    """Two cards may well go to the same shops on the same days, but not for the same amounts."""
    return Entry(row.date, (row.account, row.amount, row.currency, row.description))


def _measure(name: str, sign: int, currency: str, rows: list[Transaction]) -> Measure:
    def part(row: Transaction) -> Decimal | None:
        amount = row.amount or Decimal(0)
        return abs(amount) if row.currency == currency and (amount > 0) == (sign > 0) else None

    return Measure(name, currency, list(map(part, rows)))


def _text(row: Transaction) -> str:
    return f"{row.payee} {row.description}"


@functools.lru_cache(maxsize=65_536)
def _capitalised(name: str) -> str:
    """A word with no vowel is taken for initials."""
    return " ".join(
        x if re.fullmatch("[^AEIOUY\\W]+", x, re.A) else x.title() for x in name.split()
    )


def _categoriser(design: Design) -> Callable[[Transaction, str], str]:
    """The owner's words go before the bank's category, and that before a guess."""
    chosen = functools.cache(categories.Phrases(design.categories).meaning)
    guessed = functools.cache(categories.usual().meaning)

    def category(row: Transaction, name: str) -> str:
        known = chosen(name) or chosen(_text(row)) or chosen(row.category) or row.category
        return known or guessed(name) or guessed(_text(row)) or categories.NONE

    return category


def _doubts(statements: Mapping[str, Statement]) -> Iterator[str]:
    for name, one in statements.items():
        if one.unread:
            lines = ", ".join(str(row.line) for row in one.unread[:_LINES_TOLD])
            lines += ", …" * (len(one.unread) > _LINES_TOLD)
            rows = counted(len(one.unread), "row")
            yield f"{name}: {rows} could not be read, and no total has them (line {lines})."


def _notes(statement: Statement) -> list[str]:
    pending = f"Left out until the bank books them: {counted(len(statement.pending), 'row')}."
    return [*statement.notes, *[pending] * bool(statement.pending)]


def _advice(rows: list[Transaction], names: list[str], kinds: list[str]) -> str:
    spent = Counter[str]()
    for row, name, kind in zip(rows, names, kinds, strict=True):
        if kind == categories.NONE and row.amount and row.amount < 0:
            spent[name] -= int(row.amount * 100)
    asked = "; ".join(name for name, _ in spent.most_common(_MOST_ASKED))
    return f"These have no category. Give `categories` for any that you know: {asked}" * bool(spent)
