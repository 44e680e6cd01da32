"""Commands for what the agent pays with. Numbers and keys are typed unseen, or piped in."""

import sys
from collections.abc import Callable

import click

from errandry.api.wallet_shapes import (
    NewCard,
    NewPrivacy,
    NewSource,
    NewStripe,
    SourceChoice,
    SourceView,
)
from errandry.cli.asking import read_secret
from errandry.cli.options import Listing, NoEcho
from errandry.cli.session import Session, path, with_session
from errandry.cli.terminal import print_json, print_table
from errandry.core.errors import InvalidInput

_CARD_PARTS = ("Card number", "Expiry (MM/YY)", "Security code")


class _Kinds(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.commands and not ctx.resilient_parsing:  # It may be the number.
            ctx.fail("Say what to add: card, privacy or stripe. The secret is then asked for.")
        return super().get_command(ctx, cmd_name)


def _named(command: Callable[..., None]) -> Callable[..., None]:
    name = click.option("--name", default="", help="What to call it. It replaces one of that name.")
    default = click.option("--default", is_flag=True, help="Pay with it unless another is named.")
    return name(default(command))


_holder = click.option("--holder", default="", help="The name that a checkout is given.")
_postcode = click.option("--postcode", default="", help="That of the billing address.")
_url = click.option("--url", default="", help="Another address of its API, such as a sandbox.")


@click.group(cls=Listing)
def wallet() -> None:
    """What the agent pays with, each time only with your approval."""


@wallet.command("list")
@with_session()
def list_sources(session: Session, as_json: bool) -> None:
    """List the sources of payment."""
    _print(session.call("GET", "/api/wallet", list[SourceView]), as_json)


@wallet.group(cls=_Kinds)
def add() -> None:
    """Add a card of your own, or an issuer of single-use cards."""


@add.command(cls=NoEcho)
@_named
@_holder
@_postcode
@with_session(works=True)
def card(
    session: Session, name: str, default: bool, holder: str, postcode: str, as_json: bool
) -> None:
    """Store your own card. Only Errandry enforces the amount; merchants get the real number.

    It asks for the number, the expiry and the code, or reads them from a pipe, one to a line.
    """
    if sys.stdin.isatty():
        parts = [read_secret(part) for part in _CARD_PARTS]
        holder = holder or click.prompt("Name on the card", "", show_default=False, err=True)
        postcode = postcode or click.prompt("Billing postcode", "", show_default=False, err=True)
    else:
        parts = read_secret("").strip().splitlines()
    if len(parts) != len(_CARD_PARTS):
        raise InvalidInput("Pipe in three lines: the card's number, its expiry and its code.")
    number, expiry, code = parts
    new = NewCard(number, expiry, code, holder, postcode, name=name, default=default)
    _add(session, "card", new, as_json)


@add.command(cls=NoEcho)
@_named
@_url
@_holder
@_postcode
@with_session(works=True)
def privacy(
    session: Session, name: str, default: bool, url: str, holder: str, postcode: str, as_json: bool
) -> None:
    """Use single-use cards from Privacy.com. It asks for the API key, or reads it from a pipe."""
    new = NewPrivacy(read_secret("API key"), url, holder, postcode, name=name, default=default)
    _add(session, "privacy", new, as_json)


@add.command(cls=NoEcho)
@_named
@_url
@click.option("--cardholder", required=True, help="The id of the cardholder, ich_….")
@click.option("--currency", default="USD", show_default=True, help="USD, EUR or GBP.")
@with_session(works=True)
def stripe(
    session: Session,
    name: str,
    default: bool,
    url: str,
    cardholder: str,
    currency: str,
    as_json: bool,
) -> None:
    """Use single-use cards from Stripe Issuing. It asks for the API key, or reads a pipe."""
    new = NewStripe(read_secret("API key"), cardholder, currency, url, name=name, default=default)
    _add(session, "stripe", new, as_json)


@wallet.command("default")
@click.argument("name")
@with_session()
def prefer(session: Session, name: str, as_json: bool) -> None:
    """Pay with this source unless an errand names another."""
    _print(
        session.call("PUT", "/api/wallet/default", list[SourceView], SourceChoice(name)), as_json
    )


@wallet.command()
@click.argument("name")
@with_session(works=True)
def remove(session: Session, name: str, as_json: bool) -> None:
    """Remove a source, and close any of its virtual cards that are open."""
    _print(session.call("DELETE", path("/api/wallet/{}", name), list[SourceView]), as_json)


def _add(session: Session, kind: str, new: NewSource, as_json: bool) -> None:
    made = session.call("POST", f"/api/wallet/{kind}", SourceView, new)
    said = f"Added {made.name}{', the default' * made.default}: {made.summary}. {made.enforcement}"
    return print_json(made) if as_json else click.echo(said)


def _print(found: list[SourceView], as_json: bool) -> None:
    rows = (
        (
            x.name + " (default)" * x.default,
            x.summary + " (expired)" * x.expired,
            x.currency or "any",
            x.enforcement,
        )
        for x in found
    )
    heads = ("Name", "Source", "Currency", "Limit")
    empty = "There is nothing to pay with. Try `errandry wallet add --help`."
    return print_json(found) if as_json else print_table(heads, rows, empty)


COMMANDS = (wallet,)
