"""Turning each row of a table into a transaction, or saying why it is none."""

import functools
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

from errandry.core.statements import DateOrder, DecimalMark, Line, Transaction
from errandry.formats.statement import words
from errandry.formats.statement.amounts import Figure, blank, currency_in, currency_of, figure
from errandry.formats.statement.column import Column
from errandry.formats.statement.columns import Layout
from errandry.formats.statement.dates import loose_date
from errandry.formats.statement.grid import Row
from errandry.formats.statement.table import is_header
from errandry.formats.statement.titles import account_named, currency_named
from errandry.formats.text import visible

MAX_DESCRIPTION_CHARS = 1000
_SHOWN_CHARS = 300
_LIKE_A_DATE = re.compile(r"\d\d?[./ -]\w|\d{4}[./-]")


class _UnreadError(Exception):
    """Why a row cannot be read."""


@dataclass
class Rows:
    """Amounts keep the sign that is written, unless the file `marks` the direction of each."""

    layout: Layout
    order: DateOrder | None
    decimal: DecimalMark | None
    currency: str
    account: str
    booked: list[Transaction] = field(default_factory=list)
    pending: list[Transaction] = field(default_factory=list)
    unread: list[Line] = field(default_factory=list)
    aside: list[Line] = field(default_factory=list)
    stated: list[tuple[int, Decimal]] = field(default_factory=list)  # balances, by line

    def __post_init__(self) -> None:
        layout = self.layout
        figures = [one for one in layout.amount.figures if one]
        said = Counter(one.says for one in figures if one.says)
        self.plus = any(one.plus for one in figures)
        self._signed = any(one.value < 0 and not one.says for one in figures)
        self._turn = 1
        if layout.direction:
            pairs = zip(layout.direction.cells, layout.amount.figures, strict=True)
            told = [(words.direction(cell), one) for cell, one in pairs if cell and one]
            said.update(way for way, _ in told if way)
            agreed = sum(way if one.value > 0 else -way for way, one in told)
            self._turn = -1 if self._signed and agreed < 0 else 1
            outs = [one.value < 0 for way, one in told if way == -self._turn]
            # A few minus signs among debits that have none are reversals.
            self._signed &= sum(outs) * 2 >= len(outs)
        elif self.plus and not self._signed and not all(x.plus or not x.value for x in figures):
            said[1] += 1
        self.marks = layout.named or (bool(said) and not layout.credit)
        self.turned = self.marks and not layout.named and (not self._signed or self._turn < 0)
        self._unmarked = -next(iter(said)) if len(said) == 1 else 0
        self._usual = [_usual_sign(one) for one in (layout.amount, layout.credit) if one]
        if layout.named and self._usual == [-1, -1]:
            self._usual[1] = 1  # Where a minus means money out, it does so among credits too.
        self.minus_credits = layout.named and self._usual == [1, -1]
        self._named_currency = currency_in(layout.amount.name)
        self._at = {role: one.at for role, one in layout.extras.items()}
        self._texts = [one.at for one in layout.texts]
        self._shared = functools.lru_cache(maxsize=4096)(_clean)
        self._day = functools.lru_cache(maxsize=20_000)(self._read_day)

    def read(self, rows: Iterable[Row]) -> None:
        layout, last, foreign = self.layout, None, False
        start, names = layout.header or (0, [])
        titles: list[list[str]] = []  # since the last transaction
        for line, cells in rows:
            if not any(cells) or line == start:
                last = None
                continue
            if line < start:
                self._note_balance(line, cells)
                self.aside.append(_line(line, "above the table", cells))
                continue
            cells += [""] * (layout.width - len(cells))
            try:
                if not self._day(cells[layout.date.at])[0] and is_header(cells):
                    foreign = [x for x in cells if x] != [x for x in names if x]
                    self.aside.append(_line(line, "a header", cells))
                    self.currency = currency_named(titles) or self.currency
                    self.account = account_named(titles) or self.account
                elif foreign:
                    raise _UnreadError("it is in a second table, with other columns")
                else:
                    last = self._take(line, cells, last)
            except _UnreadError as error:
                self.unread.append(_line(line, str(error), cells))
                last = None
            titles = [] if last or self._day(cells[layout.date.at])[0] else [*titles[-9:], cells]
        self._set_total_aside()

    def _set_total_aside(self) -> None:
        """A total may have a date. Only its sum tells it from a shop of that name."""
        if len(self.booked) < 3 or not words.TOTAL.fullmatch(
            words.fold(self.booked[-1].description)
        ):
            return
        last = self.booked[-1]
        if last.balance is None and last.amount == sum(row.amount or 0 for row in self.booked[:-1]):
            self.booked.pop()
            self.aside.append(Line(last.line, "a total", f"{last.description} | {last.amount}"))

    def _take(self, line: int, cells: list[str], last: Transaction | None) -> Transaction | None:
        """Returns the transaction that a following line may continue."""
        layout = self.layout
        if len(cells) > layout.width and any(cells[layout.width :]):
            cells = self._rejoined(cells)
        when = cells[layout.date.at]
        dated, day = self._day(when)
        text = self._description(cells)
        if (not dated or self._may_be_balance(cells, text)) and self._note_balance(line, cells):
            self.aside.append(_line(line, "a balance", cells))
            return None
        status = words.fold(cells[self._at["status"]]) if "status" in self._at else ""
        if status and words.VOID.search(status):
            self.aside.append(_line(line, "it did not go through", cells))
            return None
        pending = bool(status and words.PENDING.search(status))
        if not dated:
            pending = pending or (len(when) < 30 and bool(words.PENDING.search(words.fold(when))))
            others = (self._day(cells[one.at]) for one in layout.other_dates if blank(when))
            dated, day = next((one for one in others if one[0]), (False, None))
            if not (dated or pending):
                if not self._same_day(cells, text, last):
                    return self._undated(line, cells, text, last)
                assert last
                day = last.date

        amount, written = self._amount(cells)
        row = Transaction(
            day, amount, text, line, self._currency(cells, written), account=self.account
        )
        self._complete(row, cells)
        if amount is None or day is None:
            money = cells[layout.amount.at] or (cells[layout.credit.at] if layout.credit else "")
            row.written = _clean(f"{when} {money}")
        (self.pending if pending else self.booked).append(row)
        return row

    def _read_day(self, cell: str) -> tuple[bool, date | None]:
        """Whether it is a date, and which if that is known."""
        found = loose_date(cell)
        if found is None or (self.order and self.order not in found.readings):
            return False, None
        days = {found.readings[self.order]} if self.order else set(found.readings.values())
        return True, days.pop() if len(days) == 1 else None

    def _same_day(self, cells: list[str], text: str, last: Transaction | None) -> bool:
        """Some statements date only the first row of a day. The balance must bear that out."""
        layout = self.layout
        if not (last and text and layout.balance) or cells[layout.date.at] or last.balance is None:
            return False
        balance = self._balance(cells[layout.balance.at])
        if balance is None or balance == last.balance:
            return False
        sizes = [abs(one) for one in (self._amount(cells)[0], last.amount) if one]
        return abs(balance - last.balance) in sizes

    def _undated(
        self, line: int, cells: list[str], text: str, last: Transaction | None
    ) -> Transaction | None:
        layout, when = self.layout, cells[self.layout.date.at]
        money = [cells[one.at] for one in (layout.amount, layout.credit) if one]
        total = words.TOTAL.match(words.fold(" ".join(cells)))
        if all(map(blank, money)):
            if last and not when and not total:
                more = text or _clean(" ".join(cells))
                last.description = f"{last.description} {more}".strip()[:MAX_DESCRIPTION_CHARS]
                return last
            if not total and (any(map(figure, cells[2:])) or _LIKE_A_DATE.match(when)):
                raise _UnreadError("it has no date and no amount in their columns")
            self.aside.append(_line(line, "no transaction", cells))
        elif total and (when or len(text.split()) < 4):
            self.aside.append(_line(line, "a total", cells))
        elif not (self.booked or layout.header or any(map(figure, money))):
            self.aside.append(_line(line, "above the table", cells))
        elif loose_date(when):
            raise _UnreadError(f"{when[:40]!r} is not a {self.order} date, as the others are")
        else:
            raise _UnreadError(f"{_clean(when)[:40]!r} is not a date" if when else "it has no date")
        return None

    def _rejoined(self, cells: list[str]) -> list[str]:
        """A separator in a text that was not quoted pushes the later cells to the right."""
        extra, width = len(cells) - self.layout.width, self.layout.width
        for at in reversed(self._texts):
            if len(cells[at]) < 4 and cells[at].isdecimal():
                break  # more likely the end of an amount
            if all(
                re.search(r"[^\W\d]", x) and not figure(x) for x in cells[at + 1 : at + extra + 1]
            ):
                return [
                    *cells[:at],
                    ", ".join(cells[at : at + extra + 1]),
                    *cells[at + extra + 1 :],
                ]
        raise _UnreadError(f"it has {len(cells)} cells where the table has {width}")

    def _amount(self, cells: list[str]) -> tuple[Decimal | None, Figure]:
        layout = self.layout
        first = _figure(cells[layout.amount.at])
        second = _figure(cells[other.at]) if (other := layout.credit or layout.fee) else None
        written = first or (second if layout.credit else None)
        if written is None:
            raise _UnreadError("it has no amount")
        value = first.under(self.decimal) if first else Decimal(0)
        more = second.under(self.decimal) if second else Decimal(0)
        if value is None or more is None:
            return None, written
        if layout.credit:
            first_sign, second_sign = self._usual
            net = more * second_sign - value * first_sign
            # Unnamed, the first stands as it would alone, in a week with nothing in the second.
            return net if layout.named else -net * first_sign, written
        if self.marks:
            value = self._directed(value, written, cells)
        return value - abs(more) if more else value, written

    def _directed(self, value: Decimal, written: Figure, cells: list[str]) -> Decimal:
        if written.says:
            return written.says * abs(value)
        if self._signed or not value:
            return value * self._turn
        cell = cells[self.layout.direction.at] if self.layout.direction else ""
        way = words.direction(cell) or written.plus or self._unmarked * (not cell)
        if not way:
            raise _UnreadError("it does not say whether the money went in or out")
        return way * value

    def _balance(self, cell: str) -> Decimal | None:
        found = figure(cell)
        value = found.under(self.decimal) if found else None
        return found.says * abs(value) if found and value and found.says else value

    def _may_be_balance(self, cells: list[str], text: str) -> bool:
        """A row with an amount and another balance is a transaction, whatever it is called."""
        layout = self.layout
        if not words.MAY_STATE_BALANCE.search(text.lower()):
            return False
        amount = self._balance(cells[layout.amount.at])
        balance = self._balance(cells[layout.balance.at]) if layout.balance else None
        return not (amount and balance) or abs(amount) == abs(balance)

    def _note_balance(self, line: int, cells: list[str]) -> bool:
        if not any(map(words.states_balance, cells)):
            return False
        values = (self._balance(cell) for cell in reversed(cells) if not loose_date(cell))
        if (value := next((one for one in values if one is not None), None)) is not None:
            self.stated.append((line, value))
        return True

    def _currency(self, cells: list[str], written: Figure) -> str:
        cell = cells[self._at["currency"]] if "currency" in self._at else ""
        coded = self._shared(currency_of(cell) or cell[:5]) if cell else ""
        return self._named_currency or coded or self._shared(written.currency) or self.currency

    def _description(self, cells: list[str]) -> str:
        parts = [cells[at] for at in self._texts if cells[at]]
        if len(parts) > 1:
            parts = [x for x in dict.fromkeys(parts) if not any(x != y and x in y for y in parts)]
        elif not parts and "type" in self._at:
            parts = [cells[self._at["type"]]]
        return _clean(" ".join(parts))

    def _complete(self, row: Transaction, cells: list[str]) -> None:
        at = self._at
        if self.layout.balance:
            row.balance = self._balance(cells[self.layout.balance.at])
        if "payee" in at:
            row.payee = self._shared(cells[at["payee"]])
        if "category" in at:
            row.category = self._shared(cells[at["category"]])
        if "account" in at:
            row.account = self._shared(cells[at["account"]].strip('"')) or row.account
        if "reference" in at:
            row.reference = _clean(cells[at["reference"]])
        if "original" in at and cells[at["original"]]:
            code = at.get("original currency", at.get("currency"))
            currency = "" if code is None else cells[code]
            if currency != row.currency:
                row.original = _clean(f"{cells[at['original']]} {currency}")


def _figure(cell: str) -> Figure | None:
    found = figure(cell) if cell else None
    if found is None and not blank(cell):
        raise _UnreadError(f"{_clean(cell)[:40]!r} is not an amount")
    return found


def _usual_sign(column: Column) -> int:
    """Either column may be written with or without a minus. The odd one out is a reversal."""
    signs = [one.value < 0 for one in column.figures if one and one.value]
    return -1 if sum(signs) * 2 > len(signs) else 1


def _clean(text: str) -> str:
    text = " ".join(text[: 2 * MAX_DESCRIPTION_CHARS].split())[:MAX_DESCRIPTION_CHARS]
    return text if text.isascii() and text.isprintable() else visible(text)


def _line(line: int, reason: str, cells: list[str]) -> Line:
    return Line(line, reason, _clean(" | ".join(filter(None, cells)))[:_SHOWN_CHARS])
