"""`errandry activity`: the timeline in the terminal."""

import itertools
import typing
from urllib.parse import urlencode

import click

from errandry.api.activity import shapes as s
from errandry.cli.session import Session, with_session
from errandry.cli.terminal import line, print_json, tell

_LEADS: dict[s.Kind, str] = {
    "request": "you",
    "message": "you",
    "run": "run",
    "model": "model",
    "screen": "warning",
    "answer": "answer",
}
_INDENT = " " * 30


@click.command()
@click.argument("words", nargs=-1)
@click.option(
    "--only", type=click.Choice(typing.get_args(s.Filter)), default="all",
    help="Only changes, data that left, what was denied, or problems.",
)  # fmt: skip
@click.option("--task", default="", metavar="TASK", help="Only this task.")
@click.option("--before", type=click.IntRange(0), metavar="ID", help="Only what is older.")
@click.option("--limit", type=click.IntRange(1, s.MAX_PAGE), default=30, show_default=True)
@with_session()
def activity(
    session: Session,
    words: tuple[str, ...],
    only: str,
    task: str,
    before: int | None,
    limit: int,
    as_json: bool,
) -> None:
    """Show what was proposed, decided and done, and what data left for where. WORDS search it."""
    query = {"words": " ".join(words), "only": only, "task": task, "limit": limit}
    address = "/api/activity?" + urlencode(query | ({} if before is None else {"before": before}))
    page = session.call("GET", address, s.ActivityPage)
    if page.indexing:
        tell("Indexing your history first.")
    while page.indexing:
        page = session.call("GET", address, s.ActivityPage)
    if as_json:
        return print_json(page)
    if not page.entries:
        return click.echo("Nothing fits." if words or only != "all" else "Nothing has happened.")
    if page.older:
        click.secho(f"For older ones, add: --before {page.older}\n", dim=True)
    errands = {errand.id: errand for errand in page.errands}
    runs = itertools.groupby(reversed(page.entries), lambda entry: entry.task)
    for number, (key, entries) in enumerate(runs):
        click.secho("\n" * bool(number) + _heading(errands[key]), bold=True)
        for entry in entries:
            when, lead = session.local(entry.at), _LEADS.get(entry.kind, entry.outcome)
            click.echo(f"  {when:%Y-%m-%d %H:%M}  {lead:<10}{line(entry.text)}".rstrip())
            for remark in _remarks(entry):
                click.secho(_INDENT + line(remark, 400), dim=True)
    return None


def _heading(errand: s.Errand) -> str:
    cost = "" if errand.cost_usd is None else f"${errand.cost_usd:.4f}"
    models = [line(reader.model) for reader in errand.models]
    return " · ".join(filter(None, (errand.id, line(errand.title, 60), *models, cost)))


def _remarks(entry: s.TimelineEntry) -> list[str]:
    remarks = []
    if (ruling := entry.decision) and (ruling.by, ruling.verdict) != ("rule", "allowed"):
        remarks.append(ruling.words)
        remarks += ruling.why_asked.splitlines()[1:]  # what the screens had found
    if entry.outcome in ("failed", "unknown") and entry.result:
        remarks.append(entry.result)
    if left := entry.left:
        went = "Went to" if left.certain else "May have gone to"
        remarks.append(f"{went}: {', '.join(left.destinations)}")
        if left.private_sources:
            remarks.append(f"After reading: {', '.join(left.private_sources)}")
    if entry.can_undo:
        remarks.append(f"Take it back with: errandry undo {entry.op}")
    return remarks


COMMANDS = (activity,)
