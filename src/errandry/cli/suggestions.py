"""Commands for suggestions."""

from typing import get_args

import click

from errandry.api.goals import suggestion_shapes as s
from errandry.api.shapes import TaskView
from errandry.cli.follow import follow
from errandry.cli.options import Listing
from errandry.cli.session import Session, path, with_session
from errandry.cli.terminal import line, plain, print_json

_SOURCES = "/api/suggestions/sources"


@click.group(cls=Listing)
def suggestions() -> None:
    """What the agent offers to do, from your mail, calendar and goals."""


@suggestions.command("list")
@click.option("--all", "answered", is_flag=True, help="The accepted and dismissed ones too.")
@with_session()
def list_suggestions(session: Session, answered: bool, as_json: bool) -> None:
    """List the open suggestions."""
    target = "/api/suggestions" + "?answered=true" * answered
    found = session.call("GET", target, list[s.Suggestion])
    if as_json:
        print_json(found)
        return
    for one in found:
        click.echo(f"{one.id} ({one.source}, {one.status}): {plain(one.text, exact=True)}")
        if one.reason:
            click.secho(f"  {plain(' '.join(one.reason.split()), exact=True)}", dim=True)
    if not found:
        click.echo("No suggestions.")
    _print_lookouts(session.call("GET", _SOURCES, list[s.Lookout]), as_json)


@suggestions.command()
@click.option("--from", "named", metavar="mail,calendar,goals", help="By default, all three.")
@with_session()
def on(session: Session, named: str | None, as_json: bool) -> None:
    """Look for suggestions a few times a day. A look can only read."""
    known: dict[str, s.Source] = {source: source for source in get_args(s.Source)}
    words = [] if named is None else [word.strip() for word in named.split(",")]
    if not set(words) <= known.keys():
        raise click.UsageError("--from takes mail, calendar and goals, with commas between.")
    body = s.Sources([known[word] for word in words])
    _print_lookouts(session.call("PUT", _SOURCES, list[s.Lookout], body), as_json)


@suggestions.command()
@with_session()
def off(session: Session, as_json: bool) -> None:
    """Stop looking for suggestions."""
    _print_lookouts(session.call("DELETE", _SOURCES, list[s.Lookout]), as_json)


@suggestions.command()
@click.argument("suggestion")
@with_session(works=True)
def accept(session: Session, suggestion: str, as_json: bool) -> None:
    """Have it done. Output and exit codes are those of run."""
    target = path("/api/suggestions/{}/accept", suggestion)
    follow(session, session.call("POST", target, TaskView).id, 0, as_json)


@suggestions.command()
@click.argument("suggestion")
@with_session()
def dismiss(session: Session, suggestion: str, as_json: bool) -> None:
    """Dismiss it, and any other about the same mail, event or goal."""
    view = session.call("POST", path("/api/suggestions/{}/dismiss", suggestion), s.Suggestion)
    return print_json(view) if as_json else click.echo(f"Dismissed: {line(view.text)}")


def _print_lookouts(found: list[s.Lookout], as_json: bool) -> None:
    if as_json:
        print_json(found)
        return
    for one in found:
        click.echo(line(f"{one.title}: {one.trouble or 'on'}", 500))
    if not found:
        click.echo("Suggestions are off. Turn them on with `errandry suggestions on`.")


COMMANDS = (suggestions,)
