"""Commands that answer cards and keep grants."""

import datetime as dt
import re
import sys

import click

from errandry.api import shapes as s
from errandry.cli.follow import see_through
from errandry.cli.session import Session, path, with_session
from errandry.cli.terminal import line, plain, print_json, print_table
from errandry.core.browsing.stakes import SITE_TOOL
from errandry.core.errors import ErrandryError, InvalidInput
from errandry.core.grants import Lasts
from errandry.core.tool import Effect

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_SPAN_HELP = "once, task, chat, always, a span such as 2h or 7d, or a time such as 2027-01-31T18:00"


def span(text: str, session: Session) -> tuple[Lasts, dt.datetime | None]:
    text = text.strip().lower()
    if text in ("once", "task", "chat", "always"):
        return Lasts(text), None
    try:
        if found := re.fullmatch(r"(\d+) ?([smhdw])", text):
            length = dt.timedelta(seconds=int(found[1]) * _UNITS[found[2]])
            return Lasts.UNTIL, dt.datetime.now(dt.UTC) + length
        until = dt.datetime.fromisoformat(text.upper())
        return Lasts.UNTIL, until.replace(tzinfo=until.tzinfo or session.zone()).astimezone(dt.UTC)
    except (ValueError, OverflowError):
        raise InvalidInput(f"Cannot tell how long {text!r} is. Give {_SPAN_HELP}.") from None


@click.command()
@with_session()
def approvals(session: Session, as_json: bool) -> None:
    """Show the cards that wait for your answer."""
    cards = session.call("GET", "/api/approvals", list[s.CardView])
    if as_json:
        return print_json(cards)
    from errandry.cli.screen import Screen

    screen = Screen(sys.stdout, session.local)
    for card in cards:
        screen.card(card)
    return None if cards else click.echo("Nothing waits for your approval.")


@click.command()
@click.argument("card", metavar="ID")
@click.option("--for", "lasts", default="once", help=f"Also grant calls like it: {_SPAN_HELP}.")
@click.option("--always", is_flag=True, help="The same as --for always.")
@click.option("--wide", is_flag=True, help="Make it the wider grant that the card offers.")
@click.option("--only", metavar="ITEM", multiple=True, help="Approve this item, and deny the rest.")
@with_session(works=True)
def approve(
    session: Session,
    card: str,
    lasts: str,
    always: bool,
    wide: bool,
    only: tuple[str, ...],
    as_json: bool,
) -> None:
    """Approve a card. A site's card then holds for the rest of its task."""
    how_long = span("always" if always else lasts, session)
    answer = s.Approval(*how_long, only=list(only) or None, wide=wide)
    view = session.call("POST", path("/api/approvals/{}/approve", card), s.CardView, answer)
    _answered(session, "Approved", view, as_json)


@click.command()
@click.argument("card", metavar="ID")
@click.argument("words", metavar="[REASON]", nargs=-1)
@click.option("--reason", default="", help="Why not, for the agent.")
@with_session(works=True)
def deny(session: Session, card: str, words: tuple[str, ...], reason: str, as_json: bool) -> None:
    """Deny a card. The agent is told your reason."""
    answer = s.Denial(reason or " ".join(words))
    view = session.call("POST", path("/api/approvals/{}/deny", card), s.CardView, answer)
    _answered(session, "Denied", view, as_json)


@click.command()
@click.argument("card", metavar="ID")
@click.option("--set", "pairs", metavar="PART=TEXT", multiple=True, help="Such as subject=Hello.")
@click.option("--item", help="Which item, if the card has several.")
@with_session(works=True)
def edit(
    session: Session, card: str, pairs: tuple[str, ...], item: str | None, as_json: bool
) -> None:
    """Change a draft before you approve it. A new card takes the place of this one.

    Without --set, its text opens in your editor.
    """
    cards = session.call("GET", "/api/approvals", list[s.CardView])
    if (old := next((one for one in cards if one.id == card), None)) is None:
        raise InvalidInput(f"No card {card!r} is open. `errandry approvals` lists those that are.")
    chosen = _editable(old, item)
    if not all("=" in pair for pair in pairs):
        parts = ", ".join(field.name for field in chosen.draft)
        raise InvalidInput(f"Write --set PART=TEXT. The parts are: {parts}.")
    values = {name: text for name, _, text in (pair.partition("=") for pair in pairs)}
    revision = s.Revision(old.digest, chosen.op, values or _in_editor(chosen))
    try:
        new = session.call("POST", path("/api/approvals/{}/edit", card), s.CardView, revision)
    except ErrandryError:
        for text in () if pairs else revision.values.values():
            click.echo(f"You wrote:\n{plain(text)}\n", err=True)
        raise
    if as_json:
        return print_json(new)
    from errandry.cli.screen import Screen

    Screen(sys.stdout, session.local).card(new)
    return click.echo("Nothing was changed.", err=True) if new.id == card else None


def _editable(card: s.CardView, op: str | None) -> s.CardItemView:
    items = [item for item in card.items if item.draft]
    if not items:
        raise InvalidInput("This card cannot be edited. Deny it, and say what you want instead.")
    if len(named := [item for item in items if op in (None, item.op)]) != 1:
        raise InvalidInput(f"Give --item as one of: {', '.join(item.op for item in items)}.")
    return named[0]


def _in_editor(item: s.CardItemView) -> dict[str, str]:
    """Only the long part goes there, so that no line of it can pass for another part."""
    field = next((field for field in reversed(item.draft) if field.long), None)
    if field is None or not sys.stdin.isatty():
        parts = ", ".join(field.name for field in item.draft)
        raise InvalidInput(f"Say what to change with --set PART=TEXT. The parts are: {parts}.")
    text = click.edit(field.text, require_save=False) or ""
    return {field.name: text if field.text.endswith("\n") else text.removesuffix("\n")}


def _answered(session: Session, word: str, card: s.CardView, as_json: bool) -> None:
    if not as_json:
        click.echo(f"{word}: {line(card.summary)}", err=True)
    view = see_through(session, card.task, as_json)
    if as_json:
        print_json({"id": card.id, "task": card.task, "state": view.state})


@click.command()
@with_session()
def grants(session: Session, as_json: bool) -> None:
    """List the grants in force."""
    found = session.call("GET", "/api/grants", list[s.GrantView])
    return print_json(found) if as_json else _print_grants(session, found)


@click.command()
@click.argument("tool")
@click.argument("destination")
@click.option("--for", "lasts", required=True, help=f"How long: {_SPAN_HELP}.")
@click.option("--within", default="", metavar="ID", help="The task or chat, for those two kinds.")
@click.option("--write", is_flag=True, help="For web_request: cover writes in place of reads.")
@click.option("--source", "sources", multiple=True, help="A private source to cover, or * for all.")
@click.option("--account", default="", help="The account that it acts on, such as secret:NAME.")
@with_session()
def grant(
    session: Session,
    tool: str,
    destination: str,
    lasts: str,
    within: str,
    write: bool,
    sources: tuple[str, ...],
    account: str,
    as_json: bool,
) -> None:
    """Say yes ahead of time. A command's own requests go by the tool name web_request."""
    (kind, until), effect = span(lasts, session), Effect.OUTWARD if write else None
    new = s.NewGrant(tool, destination, kind, effect, account, list(sources), within, until)
    made = session.call("POST", "/api/grants", s.GrantView, new)
    return print_json(made) if as_json else _print_grants(session, [made])


@click.command()
@click.argument("grant_id", metavar="ID")
@with_session()
def revoke(session: Session, grant_id: str, as_json: bool) -> None:
    """Revoke a grant."""
    gone = session.call("DELETE", path("/api/grants/{}", grant_id), s.GrantView)
    if as_json:
        return print_json(gone)
    return click.echo(f"Revoked: {_tools(gone)} to {line(gone.destination or gone.account)}.")


def _tools(view: s.GrantView) -> str:
    return ", ".join((view.tool, *view.also))


def _print_grants(session: Session, found: list[s.GrantView]) -> None:
    rows = (
        (
            g.id,
            "browser (open, type, sign in, steps)"
            if g.tool == SITE_TOOL
            else f"{_tools(g)} ({g.effect})",
            f"{g.destination} {g.account}",
            f"until {session.local(g.until):%b %d %H:%M}" if g.until else f"{g.lasts} {g.within}",
            ", ".join(g.sources) or "none",
        )
        for g in found
    )
    print_table(("Grant", "Tool", "Destination", "Lasts", "Private data"), rows, "No grants.")


COMMANDS = (approvals, approve, deny, edit, grants, grant, revoke)
