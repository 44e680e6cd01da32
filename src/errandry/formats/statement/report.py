"""A statement as the model is shown it: what is open, the exact totals, and then the rows."""

from collections.abc import Iterable, Iterator, Sequence

from errandry.core.plurals import counted
from errandry.core.statements import Line, Question, Statement, Total, Transaction
from errandry.formats.text import MAX_TEXT_CHARS

_LISTED = 50


def report(statement: Statement) -> str:
    rows = statement.transactions
    days = [row.date for row in rows if row.date]
    span = f", {min(days)} to {max(days)}" if days and len(days) == len(rows) else ""
    lines = [
        f"A bank statement with {counted(len(rows), 'transaction')}{span}. Money out is negative.",
        *doubts(statement),
        *statement.notes,
    ]
    if statement.totals:
        lines += ["", "Exact totals:", *map(total_line, statement.totals)]
        lines.append("For sums by merchant, or of several files, use the tool statement_totals.")
    if statement.pending:
        lines += ["", "Pending, and not in the totals:", *map(_row, statement.pending[:_LISTED])]
        lines += _more(statement.pending)
    if statement.set_aside:
        lines += ["", "Lines that are no transactions:", *_lines(statement.set_aside)]
    lines += ["", "Date | amount | description"]
    room = MAX_TEXT_CHARS - 200 - sum(len(line) + 1 for line in lines)
    for shown, row in enumerate(rows):
        line = _row(row)
        room -= len(line) + 1
        if room < 0:
            lines.append(f"[{len(rows) - shown:,} more rows are not shown. The totals count them.]")
            break
        lines.append(line)
    return "\n".join(lines)


def doubts(statement: Statement) -> Iterator[str]:
    """What must be known before any figure of it is trusted."""
    for question in statement.questions:
        yield _question(question)
    if statement.questions:
        yield (
            "Do not guess. Ask the owner, pass their answer to the tool statement_answer with "
            f'layout="{statement.layout}", and read the file again. It is remembered, and so are '
            "the flags of `errandry read`."
        )
    if statement.unread:
        yield f"{counted(len(statement.unread), 'row')} could not be read, and no total has them:"
        yield from _lines(statement.unread)


def total_line(total: Total) -> str:
    currency = f" {total.currency}" * bool(total.currency)
    return (
        f"{total.of or 'All'}: in {total.money_in:f}, out {total.money_out:f}, "
        f"net {total.net:f}{currency} ({counted(total.count, 'transaction')})"
    )


def _question(question: Question) -> str:
    options = "; ".join(f"--{question.about} {x.answer} if {x.means}" for x in question.options)
    return f"{question.text} Examples: {'; '.join(question.examples)}. Answers: {options}."


def _lines(lines: Sequence[Line]) -> Iterable[str]:
    return [*(f"Line {x.line} ({x.reason}): {x.text}" for x in lines[:_LISTED]), *_more(lines)]


def _more(listed: Sequence[object]) -> list[str]:
    return [f"[And {len(listed) - _LISTED:,} more.]"] * (len(listed) > _LISTED)


def _row(row: Transaction) -> str:
    amount = "?" if row.amount is None else f"{row.amount:f} {row.currency}".strip()
    written = row.written and f"written as {row.written}"
    parts = (row.description, row.category, row.original, written)
    return " | ".join([str(row.date or "?"), amount, *filter(None, parts)])
