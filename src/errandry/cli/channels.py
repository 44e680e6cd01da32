"""Commands for the channels on which Errandry reaches the owner."""

import datetime as dt
import re

import click

from errandry.channels import shapes as s
from errandry.cli.asking import read_secret
from errandry.cli.options import Listing
from errandry.cli.session import Session, path, with_session
from errandry.cli.terminal import line, plain, print_json, print_table, tell
from errandry.core.errors import ErrandryError, InvalidInput

_TOKEN = re.compile(r"\d:[\w-]{10,}|\b(?:tk|syt|mct)_\w{10,}")  # Telegram's, ntfy's and Matrix's
_no_wait = click.option("--no-wait", is_flag=True, help="Print the pairing code, and end.")


@click.group(cls=Listing)
def channel() -> None:
    """Reach your phone: Telegram and Matrix both ways, ntfy and Apprise one way."""


@channel.command("list")
@with_session()
def list_channels(session: Session, as_json: bool) -> None:
    """List the channels, and how each is doing."""
    found = session.call("GET", "/api/channels", list[s.ChannelView])
    if as_json:
        print_json(found)
        return

    def time(at: dt.datetime | None) -> str:
        return f"{session.local(at):%b %d %H:%M}" if at else "-"

    rows = (
        (x.id, x.kind, x.status, x.user or x.place, time(x.polled_at), time(x.delivered_at))
        for x in found
    )
    heads = ("Channel", "Kind", "State", "Name", "Last poll", "Last delivery")
    print_table(heads, rows, "No channels. Try `errandry channel add telegram`.")
    for x in found:
        if x.status == "unpaired":
            click.echo(f"\n{x.id} is not paired. Run `errandry channel pair {x.id}`.")
        elif x.error:
            click.echo(f"\n{x.id} had its last error on {time(x.error_at)}: {line(x.error, 500)}")


@channel.command(context_settings={"allow_extra_args": True})
@click.argument("kind")
@click.argument("server", default="")
@click.option("--user", default="", help="The account that Errandry signs in to.")
@click.option("--owner", default="", help="For Matrix: your own id, to be invited to a room.")
@click.option("--token", is_flag=True, help="Ask for a secret where one is optional, as for ntfy.")
@_no_wait
@with_session(works=True)
def add(
    session: Session,
    kind: str,
    server: str,
    user: str,
    owner: str,
    token: bool,
    no_wait: bool,
    as_json: bool,
) -> None:
    """Add a channel, or give one a new secret. The secret is typed at a prompt, or piped in.

    \b
    errandry channel add telegram
    errandry channel add matrix https://example.org --user @bot:example.org
    errandry channel add ntfy https://ntfy.sh/TOPIC
    errandry channel add apprise
    """
    _check_no_secret(kind, server, click.get_current_context().args)
    needs = session.call("GET", path("/api/channels/kinds/{}", kind), s.KindView)
    secret = read_secret(needs.secret) if token or user or not needs.optional else ""
    new = s.NewChannel(kind, server, user, owner, secret)
    _see_paired(
        session, session.call("POST", "/api/channels", s.ChannelView, new), no_wait, as_json
    )


@channel.command()
@click.argument("name", metavar="CHANNEL")
@_no_wait
@with_session(works=True)
def pair(session: Session, name: str, no_wait: bool, as_json: bool) -> None:
    """Pair a channel anew. Whoever was heard on it no longer is."""
    view = session.call("POST", path("/api/channels/{}/pairing", name), s.ChannelView)
    _see_paired(session, view, no_wait, as_json)


@channel.command()
@click.argument("name", metavar="CHANNEL")
@with_session(works=True)
def test(session: Session, name: str, as_json: bool) -> None:
    """Send a message now. CHANNEL is an id, or a kind that you have only one of."""
    view = session.call("POST", path("/api/channels/{}/test", name), s.ChannelView)
    return print_json(view) if as_json else click.echo(f"Sent on the {_named(view)}.")


@channel.command()
@click.argument("name", metavar="CHANNEL")
@with_session(works=True)
def remove(session: Session, name: str, as_json: bool) -> None:
    """Remove a channel, and forget its secret."""
    view = session.call("DELETE", path("/api/channels/{}", name), s.ChannelView)
    advice = "A token of its own lasts until you revoke it at the service."
    return print_json(view) if as_json else click.echo(f"Removed the {_named(view)}. {advice}")


def _see_paired(session: Session, view: s.ChannelView, no_wait: bool, as_json: bool) -> None:
    if (code := view.pairing) and not (no_wait and as_json):
        link = f"Link: {code.link}\n" if code.link else ""
        lasts = f"It works once, until {session.local(code.expires_at):%H:%M}."
        click.echo(plain(f"Code: {code.code}\n{link}{code.how} {lasts}"), err=as_json)
    told = view.error
    while view.status == "pairing" and not no_wait:
        view = session.call("GET", path("/api/channels/{}/pairing", view.id), s.ChannelView)
        if view.status == "pairing" and view.error != told:
            tell(f"Still waiting. {(told := view.error)}")
    if view.status == "unpaired":
        why = "The code has expired, or too many wrong ones were sent."
        raise ErrandryError(f"{why} Get another with `errandry channel pair {view.id}`.")
    if as_json:
        print_json(view)
    elif view.status != "pairing":
        paired = f", paired with {line(view.owner)}" if view.owner else ""
        click.echo(f"The {_named(view)} is ready{paired}.")
    if session.hosting and view.two_way:
        tell("No daemon is running, so nothing is heard there yet. Start one with `errandry up`.")


def _named(view: s.ChannelView) -> str:
    return f"{view.kind} channel {view.id}"


def _check_no_secret(kind: str, server: str, extra: list[str]) -> None:
    """Before anything is asked, sent or repeated in an error."""
    if (
        extra
        or _TOKEN.search(f"{kind} {server}")
        or "://" in kind
        or (kind == "apprise" and server)
    ):
        raise InvalidInput(
            "A token, a password or an Apprise URL is never an argument, which others could see. "
            "Leave it out: it is asked for, or read from standard input."
        )


COMMANDS = (channel,)
