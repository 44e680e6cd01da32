"""Settling how a file writes dates, decimals and signs: by evidence, by an answer, or by asking."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice, pairwise

from errandry.core.statements import (
    Answers,
    DateOrder,
    DecimalMark,
    Option,
    Question,
    Transaction,
)
from errandry.formats.offer.money import WHOLE_UNITS
from errandry.formats.statement import balances, words
from errandry.formats.statement.amounts import Figure, figure
from errandry.formats.statement.column import Column
from errandry.formats.statement.columns import Layout
from errandry.formats.statement.dates import likely_orders, loose_date, possible_orders
from errandry.formats.statement.grid import Row

_Known = Sequence[tuple[Transaction, Decimal]]  # the rows that have an amount, with it

_EXAMPLES = 3
_WEIGHED_ROWS = 2000
_DATE_IN_TITLE = re.compile(r"\d\d?[./-]\d\d?[./-]\d{2,4}")
_EAST_ASIAN = re.compile("[\u3040-\u9fff\uac00-\ud7a3]")  # scripts with no decimal comma
_FORMATS: dict[DateOrder, str] = {
    "day-first": "dd ?mm ?[yaj]",
    "month-first": "mm ?dd ?y",
    "year-first": "yy ?mm ?dd",
}


@dataclass
class Conventions:
    """`rows` gives the whole file anew, for when its start does not settle a matter."""

    layout: Layout
    rows: Callable[[], Iterable[Row]]
    answers: Answers
    questions: list[Question] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def date_order(self, titles: Sequence[str]) -> DateOrder | None:
        column, answer = self.layout.date, self.answers.dates
        dates = {cell: one for cell in column.cells if (one := loose_date(cell))}
        if all(one.shape.startswith(("year", "named", "serial")) for one in dates.values()):
            return answer
        if len(possible_orders(list(dates.values()))) > 1:
            cells = dict.fromkeys(self._all(column))
            dates = {cell: one for cell in cells if (one := loose_date(cell))}
        found = list(dates.values())
        more = [cell for other in self.layout.other_dates for cell in other.filled]
        more += _DATE_IN_TITLE.findall(" ".join(titles))
        alike = [one for cell in more if (one := loose_date(cell)) and one.shape == found[0].shape]
        orders = possible_orders(found)
        orders = [order for order in possible_orders(found + alike) if order in orders] or orders
        named = [o for o in orders if re.search(_FORMATS[o], words.fold(column.name))]
        orders = named or orders
        if all(len({one.readings.get(order) for order in orders}) == 1 for one in found):
            if answer and any(x.readings.get(answer) != x.readings.get(orders[0]) for x in found):
                self._overruled(f"dates are {answer}", f"they are {orders[0]}")
            return orders[0]
        if answer in orders:
            self.notes.append(f"Dates are read {answer}, as the owner said of this layout.")
            return answer
        if answer:
            self._overruled(f"dates are {answer}", "they are not")
        orders, why = likely_orders(found, orders)
        open_ = [c for c, one in dates.items() if len({one.readings.get(o) for o in orders}) > 1]
        if not open_:
            self.notes += [f"Dates are read {orders[0]}, since {why}."] * bool(why)
            return orders[0]
        readings = dates[open_[0]].readings
        options = tuple(
            Option(o, f"{open_[0]} is {readings[o].day} {readings[o]:%B %Y}")
            for o in orders
            if o in readings
        )
        text = "The dates are ambiguous: which part is the day, and which the month?"
        self.questions.append(Question("dates", text, options, tuple(open_[:_EXAMPLES])))
        return None

    def decimal_mark(self, currency: str) -> DecimalMark | None:
        """It matters only for a figure such as 1.234. Any other shows its own."""
        layout, answer = self.layout, self.answers.decimal
        columns = [one for one in (layout.amount, layout.credit, layout.balance) if one]
        seen = {c: x for one in columns for c, x in zip(one.cells, one.figures, strict=True) if x}
        if not _marks(seen.values()):
            seen = {cell: x for cell in set(self._all(*columns)) if (x := figure(cell))}
        marks = _marks(seen.values())
        if len(marks) == 1:
            if answer and answer not in marks:
                self._overruled(f"the decimal mark is a {answer}", "it is not")
            return marks.pop()
        doubtful = sorted(cell for cell, one in seen.items() if one.doubtful)
        if not doubtful or answer:
            said = f"The decimal mark is read as a {answer}, as the owner said of this layout."
            self.notes += [said] * bool(doubtful)
            return answer
        example = seen[doubtful[0]]
        whole = {one.value for one in seen.values() if one.mark is None and abs(one.value) < 1000}
        no_cents = (example.currency or currency) in WHOLE_UNITS or len(whole - {0}) > 2
        east_asian = example.mark == "comma" and _EAST_ASIAN.search(layout.amount.name)
        if not marks and (no_cents or east_asian):
            self.notes.append(
                f"The amounts are whole, so the mark in {doubtful[0]} parts thousands."
            )
            return "comma" if example.mark == "point" else "point"
        both: tuple[DecimalMark, ...] = ("point", "comma")
        options = tuple(Option(mark, f"{doubtful[0]} is {example.under(mark):f}") for mark in both)
        text = "The amounts are ambiguous: is the decimal mark a point or a comma?"
        self.questions.append(Question("decimal", text, options, tuple(doubtful[:_EXAMPLES])))
        return None

    def marked(self, turned: bool) -> None:
        """The file itself says which rows are money out."""
        if self.answers.spending == ("negative" if turned else "positive"):
            self._overruled(f"spending is {self.answers.spending}", "each row's own direction")

    def sign(self, rows: Sequence[Transaction], plus: bool) -> int:
        """1 if the amounts stand as they are, -1 if spending is positive, and 0 if that is open."""
        known = [(row, row.amount) for row in rows if row.amount]
        minus = sum(amount < 0 for _, amount in known)
        hints = Counter(_hint(row, amount) for row, amount in known[:_WEIGHED_ROWS])
        kinds = self.layout.extras.get("direction") or self.layout.extras.get("type")
        varied = bool(kinds and len(set(kinds.filled)) > 1)
        if not minus and (
            varied or (hints[1] and (hints[-1] or self.answers.spending == "positive"))
        ):
            self.notes.append(
                "No amount has a sign, so all count the same way, though the rows seem to be of "
                "several kinds. Check for income and refunds."
            )
        mostly_minus = minus * 3 > len(known) * 2 and hints[1] > hints[-1] + 1
        if self.answers.spending == "positive" and mostly_minus and not self.layout.credit:
            self._overruled("spending is positive", "purchases with a minus")
            return 1
        if self.answers.spending == "negative" and _of_a_card(known):
            self._overruled("spending is negative", "purchases without a minus")
            return -1
        if answer := self.answers.spending:
            self.notes.append(
                f"Spending is {answer} in this file, as the owner said of its layout."
            )
            incoming = minus if answer == "positive" else len(known) - minus
            if len(known) > 2 and incoming * 3 > len(known) * 2 and not self.layout.credit:
                self.notes.append(
                    "That makes most rows money in. If the answer was about another bank's file "
                    "of the same layout, these signs are wrong: check them with the owner."
                )
            return 1 if answer == "negative" else -1
        if not known:
            return 1
        votes, pair = balances.votes(rows), self.layout.credit is not None
        follows = votes[1] * 2 > votes.total()
        of_an_account = {"other account"} & {*self.layout.extras} or any(
            one.role == "later date" and "valu" in one.name.lower()
            for one in self.layout.other_dates
        )
        # The balance of a card rises with spending, so only a falling one shows which is which.
        if pair and votes[-1] * 2 > votes.total() and hints[1] <= hints[-1] + 1:
            return -1
        plain = hints[1] > 2 * (hints[-1] + pair)
        # It is card issuers that write spending as positive, and then most rows are.
        usual = self._has_minus() if pair else minus * 2 >= len(known) or plus or of_an_account
        if _of_a_card(known):
            self.notes.append("Purchases are positive in this file, so its signs are turned.")
            return -1
        # Words alone turn nothing: an employer's salaries go out, and a shop's purchases come in.
        odd = hints[-1] > hints[1] and minus * 3 < len(known) * 2
        # A card's balance follows its amounts too, and it may have value dates.
        repaid = not (pair or plus or hints[1]) and minus * 2 <= len(known) and _repayments(known)
        borne_out = follows and (hints[1] or (minus * 3 >= len(known) and not pair))
        if not (odd or repaid) and ((minus and (usual or plain)) or borne_out):
            return 1
        self._ask_sign(known)
        return 0

    def sign_of_balance(self, rows: Sequence[Transaction]) -> int:
        """-1 if the balance that gave the rows their signs is a debt, as that of a card is."""
        if not _of_a_card([(row, row.amount) for row in rows if row.amount]):
            return 1
        self.notes.append("The balance rises with spending, so it is read as what is owed.")
        return -1

    def signs_from_balance(self, rows: Sequence[Transaction], opening: Decimal | None) -> bool:
        """Sign amounts that are bare while the balance goes both ways. The first may stay open."""
        if not self.layout.balance or any(row.amount and row.amount < 0 for row in rows):
            return False
        ordered, votes = balances.oldest_first(rows), balances.votes(rows)
        if opening is not None and rows and (balance := ordered[0].balance) is not None:
            votes.update(way for way in (1, -1) if way * (balance - opening) == ordered[0].amount)
        if not (votes[1] and votes[-1]) or any(row.amount is None for row in rows):
            return False
        befores = [opening, *(before.balance for before, _ in pairwise(ordered))]
        for row, before in zip(ordered, befores, strict=True):
            moved = None if before is None or row.balance is None else row.balance - before
            if moved is None or abs(moved) != row.amount:
                row.written, moved = row.written or f"{row.date} {row.amount}", None
            row.amount = moved
        self.notes.append("The amounts have no signs, so each is signed as the balance moves.")
        return True

    def _has_minus(self) -> bool:
        """Whether one of two columns has a minus on every amount."""
        columns = filter(None, (self.layout.amount, self.layout.credit))
        return any(all(x.value < 0 for x in one.figures if x and x.value) for one in columns)

    def _ask_sign(self, known: _Known) -> None:
        row, amount = next((one for one in known if one[1] > 0), known[0])
        what = f"{abs(amount):f} for “{row.description[:60]}”"
        first, second = ("came in", "went out") if amount > 0 else ("went out", "came in")
        options = (Option("negative", f"{what} {first}"), Option("positive", f"{what} {second}"))
        examples = tuple(f"{x:f} {one.description[:60]}" for one, x in islice(known, _EXAMPLES))
        text = "The sign is ambiguous: does this file write spending as negative or as positive?"
        self.questions.append(Question("spending", text, options, examples))

    def _all(self, *columns: Column) -> Iterable[str]:
        start = self.layout.header[0] if self.layout.header else 0
        return (
            cells[one.at]
            for line, cells in self.rows()
            for one in columns
            if line > start and one.at < len(cells)
        )

    def _overruled(self, said: str, shown: str) -> None:
        self.notes.append(
            f"The owner said that {said} in this layout, but this file shows {shown}. "
            "The file is followed."
        )


def _marks(figures: Iterable[Figure]) -> set[DecimalMark]:
    return {one.mark for one in figures if one.mark and not one.doubtful}


def _of_a_card(known: _Known) -> bool:
    """Whether most rows are positive, and one with a minus thanks the holder for a payment."""
    minus = sum(amount < 0 for _, amount in known)
    if minus * 2 >= len(known) or not any(map(words.THANKS.search, _repayments(known))):
        return False
    hints = Counter(_hint(row, amount) for row, amount in known[:_WEIGHED_ROWS])
    return hints[-1] >= 2 * hints[1]


def _repayments(known: _Known) -> list[str]:
    texts = (words.fold(row.description) for row, amount in known[:_WEIGHED_ROWS] if amount < 0)
    return list(filter(words.REPAYING.search, texts))


def _hint(row: Transaction, amount: Decimal) -> int:
    """1 if the row's words fit its sign as it is written, and -1 if they fit the other."""
    text = words.fold(row.description)
    said = 1 if words.EARNING.search(text) else -bool(words.SPENDING.search(text))
    return said if amount > 0 else -said
