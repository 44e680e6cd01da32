"""The work of the tool that adds up statements."""

from collections.abc import Iterator
from pathlib import Path

from errandry.core.errors import InvalidInput, ToolError
from errandry.core.plurals import counted
from errandry.core.statements import Statement, Transaction
from errandry.core.tool import Job, Result
from errandry.formats.statement.merchants import merchant
from errandry.formats.statement.merge import merge
from errandry.formats.statement.reading import read_statement
from errandry.formats.statement.report import doubts, total_line
from errandry.formats.statement.together import with_dates_settled
from errandry.formats.statement.totals import month, totals, whole
from errandry.formats.statement.words import fold
from errandry.formats.text import capped, visible
from errandry.tools.statements.spec import MAX_FILES, Totals

MAX_BYTES = 256 << 20
MAX_GROUPS = 200


def add_up(args: Totals, job: Job) -> Result:
    statements, lines = [], []
    read = {path: _read(path, job) for path in _files(args.places)}
    sound = {path: one for path, one in read.items() if not isinstance(one, str)}
    read |= with_dates_settled(
        sound, lambda path, given: read_statement(path.read_bytes(), job.layouts, given)
    )
    for path, statement in read.items():
        if isinstance(statement, str):
            lines.append(f"{path} is left out: {statement}")
            continue
        statements.append(statement)
        pending = f", and {len(statement.pending):,} pending that are left out"
        count = counted(len(statement.transactions), "transaction")
        lines += [f"{path}: {count}{pending * bool(statement.pending)}."]
        lines += [*doubts(statement), *statement.notes]
    if not statements:
        raise ToolError(visible("\n".join(["There is no statement to add up.", *lines])))
    if any(one.questions for one in statements):
        lines.insert(0, "There are no totals until the owner has settled what is ambiguous.")
    else:
        lines = [*_sums(statements, args), "", "Files:", *lines]
    return Result(capped(visible("\n".join(lines))))


def _files(places: list[str]) -> list[Path]:
    files: list[Path] = []
    for path in map(Path, places):
        if not path.exists():
            raise ToolError(f"There is no {path}. read_file lists a folder.")
        files += filter(Path.is_file, sorted(_unhidden(path)) if path.is_dir() else [path])
    if len(files) > MAX_FILES or sum(path.stat().st_size for path in files) > MAX_BYTES:
        raise ToolError(f"At most {MAX_FILES} files and {MAX_BYTES >> 20} MB are added up at once.")
    return list(dict.fromkeys(files))


def _unhidden(folder: Path) -> Iterator[Path]:
    """A trash or a sync program's hidden folder holds statements that the owner has taken out."""
    inside = folder.rglob("[!.]*")
    return (path for path in inside if "/." not in f"/{path.relative_to(folder)}")


def _read(path: Path, job: Job) -> Statement | str:
    try:
        return read_statement(path.read_bytes(), job.layouts) or "it is no bank statement in CSV."
    except OSError as error:
        return f"{error.strerror}."
    except InvalidInput as error:
        return str(error)


def _sums(statements: list[Statement], args: Totals) -> Iterator[str]:
    merged, wanted = merge(statements), fold(args.containing)
    rows = [
        row
        for row in merged.transactions
        if month(row).startswith(args.month)
        and (not wanted or wanted in fold(f"{row.description} {row.category}"))
    ]
    repeats = f" {counted(merged.repeats, 'row')} in more than one file counted once."
    yield f"{counted(len(rows), 'transaction')}.{repeats * bool(merged.repeats)}"
    if unread := sum(len(one.unread) for one in statements):
        yield f"{counted(unread, 'row')} could not be read, and no total has them. See below."
    yield from merged.notes
    yield from map(total_line, totals(rows, whole) + totals(rows, month))
    groups = totals(rows, merchant if args.by == "merchant" else _category)
    groups.sort(key=lambda total: (total.currency, -total.money_out, -total.money_in))
    yield f"\nBy {args.by}, the most spent first:"
    yield from map(total_line, groups[:MAX_GROUPS])
    if len(groups) > MAX_GROUPS:
        yield f"[And {len(groups) - MAX_GROUPS:,} more. Narrow it with month or containing.]"


def _category(row: Transaction) -> str:
    return row.category or "No category"
