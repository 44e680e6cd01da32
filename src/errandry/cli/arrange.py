"""Commands for the owner's arrangements: settings, addresses, shared folders and secrets."""

from pathlib import Path

import click
import msgspec

from errandry.api import shapes as s
from errandry.cli.asking import read_secret
from errandry.cli.options import Listing
from errandry.cli.session import Session, path, with_session
from errandry.cli.terminal import print_json, print_table
from errandry.core.errors import InvalidInput
from errandry.core.settings import Settings


@click.group(cls=Listing)
def config() -> None:
    """Show and change settings."""


@config.command("list")
@with_session()
def list_settings(session: Session, as_json: bool) -> None:
    """Show every setting."""
    _print_settings(session.call("GET", "/api/settings", Settings), as_json)


@config.command("set")
@click.argument("key")
@click.argument("value")
@with_session()
def set_setting(session: Session, key: str, value: str, as_json: bool) -> None:
    """Change a setting."""
    now = session.call("PUT", path("/api/settings/{}", key), Settings, s.NewValue(value))
    _print_settings(now, as_json, key)


@config.command("unset")
@click.argument("key")
@with_session()
def unset_setting(session: Session, key: str, as_json: bool) -> None:
    """Put a setting back to its default."""
    _print_settings(session.call("DELETE", path("/api/settings/{}", key), Settings), as_json, key)


def _print_settings(settings: Settings, as_json: bool, only: str = "") -> None:
    values = msgspec.structs.asdict(settings).items()
    rows = ((key, "" if v is None else str(v)) for key, v in values if only in ("", key))
    return print_json(settings) if as_json else print_table(("Setting", "Value"), rows, "")


@click.group(cls=Listing)
def network() -> None:
    """Private addresses that the agent may reach."""


@network.command("list")
@with_session()
def list_addresses(session: Session, as_json: bool) -> None:
    """List the allowed addresses."""
    _print_addresses(session.call("GET", "/api/network", list[str]), as_json)


@network.command("allow")
@click.argument("address", metavar="HOST:PORT")
@with_session()
def allow(session: Session, address: str, as_json: bool) -> None:
    """Treat one private address as a public site."""
    _print_addresses(
        session.call("POST", "/api/network", list[str], s.NewAddress(address)), as_json
    )


@network.command("remove")
@click.argument("address", metavar="HOST:PORT")
@with_session()
def disallow(session: Session, address: str, as_json: bool) -> None:
    """Refuse a private address again."""
    _print_addresses(session.call("DELETE", path("/api/network/{}", address), list[str]), as_json)


def _print_addresses(found: list[str], as_json: bool) -> None:
    text = f"Allowed: {', '.join(found)}" if found else "No private address is allowed."
    return print_json(found) if as_json else click.echo(text)


@click.group(cls=Listing)
def share() -> None:
    """Folders of yours that the agent may use."""


@share.command("list")
@with_session()
def list_shares(session: Session, as_json: bool) -> None:
    """List the shared folders."""
    _print_shares(session.call("GET", "/api/shares", list[s.ShareView]), as_json)


@share.command("add")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--name", default="", help="The agent sees it as /shared/NAME.")
@click.option("--writable", is_flag=True, help="Let it make changes, which can be undone.")
@with_session()
def add_share(session: Session, folder: Path, name: str, writable: bool, as_json: bool) -> None:
    """Share a folder."""
    new = s.NewShare(str(folder.absolute()), name, writable)
    made = session.call("POST", "/api/shares", s.ShareView, new)
    return print_json(made) if as_json else _print_shares([made], as_json)


@share.command("remove")
@click.argument("name")
@with_session()
def remove_share(session: Session, name: str, as_json: bool) -> None:
    """Stop sharing a folder."""
    _print_shares(session.call("DELETE", path("/api/shares/{}", name), list[s.ShareView]), as_json)


def _print_shares(found: list[s.ShareView], as_json: bool) -> None:
    rows = ((f"/shared/{x.name}", x.path, "writable" if x.writable else "read-only") for x in found)
    heads = ("The agent sees", "Folder", "Access")
    return print_json(found) if as_json else print_table(heads, rows, "No folder is shared.")


@click.group(cls=Listing)
def secrets() -> None:
    """Keys and tokens in the vault. They can be stored and removed, but never shown."""


@secrets.command("list")
@with_session()
def list_secrets(session: Session, as_json: bool) -> None:
    """List the secrets."""
    _print_secrets(session.call("GET", "/api/secrets", list[s.SecretView]), as_json)


@secrets.command("set")
@click.argument("name")
@click.option("--host", default="", help="Let commands use it as $NAME, toward this host only.")
@click.option("--header", default="Authorization", show_default=True, help="Where it may stand.")
@with_session(works=True)
def set_secret(session: Session, name: str, host: str, header: str, as_json: bool) -> None:
    """Store a secret, typed at a prompt or piped in."""
    new = s.NewSecret(read_secret(f"Value of {name}"), host, header)
    stored = session.call("PUT", path("/api/secrets/{}", name), s.SecretView, new)
    return print_json(stored) if as_json else _print_secrets([stored], as_json)


@secrets.command("remove")
@click.argument("name")
@with_session()
def remove_secret(session: Session, name: str, as_json: bool) -> None:
    """Remove a secret."""
    _print_secrets(
        session.call("DELETE", path("/api/secrets/{}", name), list[s.SecretView]), as_json
    )


@secrets.command("passphrase")
@click.option("--remove", is_flag=True, help="Keep the key in a private file again.")
@with_session(works=True)
def set_passphrase(session: Session, remove: bool, as_json: bool) -> None:
    """Keep the vault's key under a passphrase, which is then needed at every start."""
    session.call("GET", "/api/status", s.Status)  # The old passphrase is asked for first.
    phrase = "" if remove else read_secret("New passphrase", twice=True)
    if not remove and not phrase:
        raise InvalidInput("The passphrase is empty. To do without one, pass --remove.")
    session.call("PUT", "/api/vault/passphrase", list[s.SecretView], s.NewValue(phrase))
    words = "in a private file" if remove else "under your passphrase"
    return print_json({"passphrase": not remove}) if as_json else click.echo(f"The key is {words}.")


def _print_secrets(found: list[s.SecretView], as_json: bool) -> None:
    rows = ((x.name, f"commands: {x.header} to {x.host}" if x.host else "Errandry") for x in found)
    return print_json(found) if as_json else print_table(("Secret", "Used by"), rows, "No secrets.")


COMMANDS = (config, network, share, secrets)
