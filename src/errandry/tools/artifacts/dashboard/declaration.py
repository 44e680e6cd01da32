"""The declaration of the tool that makes dashboards."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from errandry.core.errors import InvalidInput
from errandry.core.places import folders_of, place
from errandry.core.quoting import named
from errandry.core.statements import DateOrder, DecimalMark
from errandry.core.tool import Action, Effect, Publishing, Tool
from errandry.tools.artifacts.arguments import Existing, checked_title

MAX_FILES, MAX_GROUPINGS, MAX_WORDS = 500, 4, 2000
CUE = r"dashboard|дашборд|仪表[盘板]|看板"
_Word = Annotated[str, Meta(max_length=100)]


class Dashboard(Struct, frozen=True, forbid_unknown_fields=True):
    """A new version keeps whatever its call leaves out."""

    title: str = ""
    data: Annotated[list[str], Meta(description="Files to add, or a shared folder to follow")] = []
    artifact: Existing = ""
    drop: Annotated[list[str], Meta(description="Files or folders to take out")] = []
    categories: Annotated[
        dict[_Word, list[_Word]], Meta(description="Statements: each category's merchant words")
    ] = {}
    leave_out: Annotated[
        list[_Word] | None, Meta(description="Words of rows to ignore, such as own transfers")
    ] = None
    growth: Annotated[int | None, Meta(description="The rise in percent to flag; 0 for none")] = (
        None
    )
    value: Annotated[_Word, Meta(description="Other tables: the column of numbers")] = ""
    by: Annotated[list[_Word], Meta(description="Other tables: the columns to group by")] = []
    combine: Literal["sum", "average"] | None = None
    dates: DateOrder | None = None
    decimal: DecimalMark | None = None


def _describe(args: Dashboard) -> Action:
    title = f" {named(checked_title(args.title), 80)}" if args.title or not args.artifact else ""
    if not (args.data or args.artifact):
        raise InvalidInput("Give its data: CSV or Excel files, or a folder of them.")
    words = sum(map(len, args.categories.values())) + len(args.leave_out or ())
    if len(args.data) > MAX_FILES or len(args.by) > MAX_GROUPINGS or words > MAX_WORDS:
        raise InvalidInput(
            f"Give at most {MAX_FILES} paths, {MAX_GROUPINGS} columns and {MAX_WORDS:,} words."
        )
    if not 0 <= (args.growth or 0) <= 10_000:
        raise InvalidInput("Give growth in percent, from 0 to 10000.")
    source = f" from {', '.join(map(place, args.data))[:200]}" * bool(args.data)
    summary = f"{'Update' if args.artifact else 'Make'} the dashboard{title}{source}"
    return Action(summary, folders=folders_of(args.data))


TOOLS: tuple[Tool[Any], ...] = (
    Tool(
        name="dashboard_make",
        description="Make an interactive dashboard from bank statements or any table, with exact "
        "totals, filters, charts and flagged growth. A title and the data are enough. Call it "
        "again with `artifact` to add files: overlaps count once.",
        args=Dashboard,
        effect=Effect.OWN,
        describe=_describe,
        work=Publishing(
            "errandry.tools.artifacts.dashboard.worker:make",
            check="errandry.tools.artifacts.worker:check",
            renews=True,
        ),
        cue=CUE,
        timeout=300,
    ),
)
