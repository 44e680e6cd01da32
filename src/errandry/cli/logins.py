"""Commands for the logins that the browser signs in with."""

import sys
from urllib.parse import urlencode

import click

from errandry.api.logins_shapes import LoginView, NewLogin, SiteChoice
from errandry.cli.asking import read_secret
from errandry.cli.options import Listing, NoEcho
from errandry.cli.session import Session, with_session
from errandry.cli.terminal import line, print_json, print_table
from errandry.core.errors import InvalidInput


@click.group(cls=Listing)
def logins() -> None:
    """Passwords that the browser fills in for the agent, which never sees them."""


@logins.command("list")
@with_session()
def list_logins(session: Session, as_json: bool) -> None:
    """List the logins."""
    _print(session.call("GET", "/api/logins", list[LoginView]), as_json)


@logins.command(cls=NoEcho)
@click.argument("site")
@click.option("--user", default="", help="The user name or mail address. Asked for if left out.")
@click.option("--password-stdin", is_flag=True, help="Read the password from standard input.")
@with_session(works=True)
def add(session: Session, site: str, user: str, password_stdin: bool, as_json: bool) -> None:
    """Store a login. SITE is the host of the sign-in page, or its whole URL."""
    if not sys.stdin.isatty() and not (user and password_stdin):
        raise InvalidInput("There is no terminal to ask on. Pass --user and --password-stdin.")
    user = user or click.prompt("User name", err=True)
    made = session.call(
        "POST", "/api/logins", LoginView, NewLogin(site, user, read_secret("Password"))
    )
    said = f"Stored the login of {line(made.user)}. It is filled only on {made.origin}."
    return print_json(made) if as_json else click.echo(said)


@logins.command()
@click.argument("site")
@with_session()
def remove(session: Session, site: str, as_json: bool) -> None:
    """Remove a login, and sign out of its site."""
    target = f"/api/logins?{urlencode({'site': site})}"
    _print(session.call("DELETE", target, list[LoginView]), as_json)


@logins.command("sign-out")
@click.argument("site")
@with_session()
def sign_out(session: Session, site: str, as_json: bool) -> None:
    """Forget a site's cookies, and keep its password."""
    left = session.call("POST", "/api/logins/sign-out", list[LoginView], SiteChoice(site))
    return print_json(left) if as_json else click.echo("The site's cookies are gone.")


def _print(found: list[LoginView], as_json: bool) -> None:
    rows = ((x.origin, x.user, "stored" if x.has_password else "none") for x in found)
    heads, empty = ("Site", "User", "Password"), "No logins. Try `errandry logins add SITE`."
    return print_json(found) if as_json else print_table(heads, rows, empty)


COMMANDS = (logins,)
