"""Commands for the accounts that are connected."""

import click

from errandry.api.accounts import shapes as s
from errandry.cli.options import Listing
from errandry.cli.session import Session, path, with_session
from errandry.cli.terminal import line, plain, print_json, print_table


@click.group(cls=Listing)
def accounts() -> None:
    """Your connected mail, calendars and contacts."""


@accounts.command("list")
@with_session()
def list_accounts(session: Session, as_json: bool) -> None:
    """List the accounts, and those that need you to sign in again."""
    _print_accounts(session.call("GET", "/api/accounts", list[s.AccountView]), as_json)


@accounts.command("set")
@click.argument("account")
@click.option("--read-only/--writable", default=None, help="Whether it may only be read.")
@with_session()
def set_access(session: Session, account: str, read_only: bool | None, as_json: bool) -> None:
    """Forbid or allow changes to an account."""
    if read_only is None:
        raise click.UsageError("Give --read-only or --writable.")
    target = path("/api/accounts/{}/read-only", account)
    now = session.call("PUT", target, s.AccountView, s.ReadOnly(read_only))
    return print_json(now) if as_json else _print_accounts([now], as_json)


@click.command()
@click.argument("account")
@with_session(works=True)
def disconnect(session: Session, account: str, as_json: bool) -> None:
    """Forget an account and its secret. ACCOUNT is its name, or SERVICE:NAME."""
    left = session.call("DELETE", path("/api/accounts/{}", account), list[s.AccountView])
    advice = "Its app password or sign-in lasts until you revoke it at the provider."
    return print_json(left) if as_json else click.echo(plain(f"Disconnected {account}. {advice}"))


def servers(account: s.AccountView) -> str:
    return " ".join(filter(None, (account.imap, account.smtp, account.dav, account.feed)))


def _print_accounts(found: list[s.AccountView], as_json: bool) -> None:
    if as_json:
        print_json(found)
        return
    rows = (
        (
            x.key,
            "read-only" if x.read_only else "writable",
            "expired" if x.lapsed else "secret URL" if x.feed else x.login,
            servers(x),
        )
        for x in found
    )
    empty = "No account is connected. Try `errandry connect all --address ADDRESS`."
    print_table(("Account", "Access", "Login", "Servers"), rows, empty)
    for x in found:
        if x.lapsed:
            click.echo(f"\n{x.key} needs you to sign in again: {line(x.lapsed, 300)}")
            click.secho(f"  {x.reconnect}", bold=True)
