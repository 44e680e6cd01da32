"""Commands that connect accounts."""

import sys
from collections.abc import Callable
from typing import Any

import click
from msgspec.structs import replace

from errandry.api.accounts import shapes as s
from errandry.cli.accounts import accounts, disconnect, servers
from errandry.cli.asking import read_secret
from errandry.cli.options import together
from errandry.cli.session import Session, with_session
from errandry.cli.terminal import plain, print_json, tell
from errandry.core.errors import InvalidInput

_Command = Callable[..., None]


def _text(flag: str, metavar: str, words: str) -> Callable[[_Command], _Command]:
    return click.option(flag, default="", metavar=metavar, help=words)


_ACCOUNT = (
    _text("--address", "ADDRESS", "Your mail address there."),
    _text("--name", "NAME", "What to call it; by default the address. Alone, it signs in again."),
    _text("--provider", "NAME", "gmail, icloud, fastmail, outlook or nextcloud."),
)
_MAIL = (
    _text("--imap", "URL", "imaps://HOST[:PORT], or imap:// for STARTTLS."),
    _text("--smtp", "URL", "smtps://HOST[:PORT], or smtp:// for STARTTLS."),
    click.option(
        "--files-sent/--no-files-sent",
        default=None,
        help="Whether the provider itself puts sent mail in Sent.",
    ),
)
_DAV = (_text("--url", "URL", "The CalDAV or CardDAV server."),)
_LOGIN = (
    _text("--user", "NAME", "The user name, if it is not the address."),
    click.option("--password-stdin", is_flag=True, help="Read the password from standard input."),
    click.option("--read-only/--writable", default=None, help="Whether it may only be read."),
    click.option("--oauth", is_flag=True, help="Sign in through a browser, with no password."),
    _text("--client-id", "ID", "Your OAuth client. docs/accounts.md shows how to register one."),
    click.option(
        "--client-secret-stdin", is_flag=True, help="Read its secret from the first line of input."
    ),
    click.option("--no-browser", is_flag=True, help="Only print the link to sign in at."),
    _text("--tenant", "ID", "Microsoft's directory, for a client that serves only one."),
    _text("--auth-url", "URL", "Another provider's authorisation endpoint."),
    _text("--token-url", "URL", "Another provider's token endpoint."),
    _text("--scope", "SCOPES", "The scopes to ask for, with spaces between."),
)


@click.group()
def connect() -> None:
    """Connect mail, a calendar or contacts. The login is checked before it is kept."""


def _add_command(service: str, words: str, *options: Callable[[_Command], _Command]) -> None:
    def command(session: Session, **given: Any) -> None:
        _connect(session, service=service, **given)

    made = together(*_ACCOUNT, *options, *_LOGIN)(with_session(works=True)(command))
    connect.command(service, help=words)(made)


_add_command("mail", "Connect a mailbox, over IMAP and SMTP. Either may be left out.", *_MAIL)
_add_command("calendar", "Connect calendars, over CalDAV.", *_DAV)
_add_command("contacts", "Connect address books, over CardDAV.", *_DAV)
_add_command("all", "Connect a provider's mail, calendar and contacts at once.", *_MAIL, *_DAV)


@connect.command()
@click.option("--name", required=True, help="What to call it, such as holidays.")
@with_session(works=True)
def feed(session: Session, name: str, as_json: bool) -> None:
    """Connect a read-only ICS feed. Its URL is a secret: type it at the prompt, or pipe it in."""
    if not (url := read_secret("The feed's URL", optional=True)).strip():
        raise InvalidInput("Type the feed's URL at the prompt, or pipe it in.")
    wish = s.NewAccount("feed", name=name, url=url)
    _report(wish, session.call("POST", "/api/accounts", list[s.Outcome], wish), as_json)


def _connect(
    session: Session,
    password_stdin: bool,
    client_secret_stdin: bool,
    no_browser: bool,
    as_json: bool,
    **fields: Any,
) -> None:
    wish = s.NewAccount(**fields)
    if password_stdin and client_secret_stdin:
        raise click.UsageError("Connect with a password or with OAuth, not with both.")
    if password_stdin:
        wish.password = read_secret("Password", optional=True)
    if client_secret_stdin:
        wish.client_secret = read_secret("Client secret", optional=True, one_line=True)

    plan = session.call("POST", "/api/accounts/plan", s.PlanView, wish)
    for old in plan.replaces:
        tell(f"This replaces {old.key}, at {servers(old)}. Another --name would keep both.")
    if sys.stdin.isatty():
        wish = _with_answers(wish, plan, ask_password=not password_stdin)
    if plan.login == "oauth":
        from errandry.cli.signin import sign_in  # Its web server would slow every command's start.

        outcomes = sign_in(session, wish, browser=not no_browser)
    else:
        outcomes = session.call("POST", "/api/accounts", list[s.Outcome], wish)
    _report(wish, outcomes, as_json)


def _with_answers(wish: s.NewAccount, plan: s.PlanView, ask_password: bool) -> s.NewAccount:
    """Show where the secret would go, and then ask for it."""
    for account in plan.accounts:
        tell(f"{account.service.capitalize()}: {servers(account)}")
    for host in plan.strangers:
        question = f"{plain(host)} is outside the address's domain. Is it your provider's?"
        click.confirm(question, abort=True, err=True)
    wish = replace(wish, agreed=tuple(plan.strangers))

    if plan.needs_client_secret and not wish.client_secret:
        return replace(wish, client_secret=read_secret("Client secret", optional=True))
    # A relay on this machine seldom has a login, so a script that names only that is not held up.
    only_a_relay = plan.login == "none" and not any(a.imap or a.dav for a in plan.accounts)
    user = plan.accounts[0].user
    if plan.login == "oauth" or only_a_relay or not ask_password or not user:
        return wish
    if plan.advice:
        tell(plan.advice)
    prompt = f"Password for {plain(user)}" + " (Enter for none)" * (plan.login == "none")
    return replace(wish, password=read_secret(prompt, optional=True))


def _report(wish: s.NewAccount, outcomes: list[s.Outcome], as_json: bool) -> None:
    if as_json:
        print_json(outcomes if wish.service == "all" else outcomes[0])
    for outcome in () if as_json else outcomes:
        if account := outcome.account:
            head = f"Connected {account.key}{', read-only' * account.read_only}."
        else:
            verb = "Left out" if outcome.status == "absent" else "Could not connect"
            head = f"{verb} {outcome.service}."
        detail = outcome.detail
        if account and detail:
            detail = f"{detail[0].upper()}{detail[1:].rstrip('.')}."
        click.echo(plain(f"{head} {detail}"))
    if any(outcome.status == "failed" for outcome in outcomes):
        raise click.exceptions.Exit(1)


COMMANDS = (connect, accounts, disconnect)
