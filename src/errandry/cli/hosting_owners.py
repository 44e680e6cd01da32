"""Commands about the owners and the workers of a cluster."""

from __future__ import annotations

import collections
import datetime as dt
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from errandry.cli.asking import confirm
from errandry.cli.backup import unwind_when_stopped
from errandry.cli.hosting_options import QUOTA, with_admin, with_quota
from errandry.cli.session import passphrase
from errandry.cli.terminal import plain, print_json, print_table, tell
from errandry.core.errors import InvalidInput
from errandry.core.tenancy import Quota

if TYPE_CHECKING:
    from errandry.hosting.admin import Admin, Welcome
    from errandry.hosting.directory import Owner

Wanted = dict[str, object]

_LINK_DAYS = 7
_REMAINS = (
    "Their rows stay in PostgreSQL's write-ahead log until that is reused, and all of their data"
    " stays in your backups and snapshots until those expire."
)


@click.command()
@click.argument("name")
@with_quota
@with_admin
def add(admin: Admin, name: str, wanted: Wanted, as_json: bool) -> None:
    """Add an owner, and print their address, a sign-in link and their token."""
    from errandry.hosting.admin import changed

    admin.add(name, changed(Quota(), wanted))
    _welcome(admin.invite(name, False, _LINK_DAYS), as_json)


@click.command()
@click.argument("name")
@click.option("--new-token", is_flag=True, help="End the old token, links and sign-ins.")
@click.option("--days", type=click.IntRange(1, 30), default=_LINK_DAYS, show_default=True)
@with_admin
def invite(admin: Admin, name: str, new_token: bool, days: int, as_json: bool) -> None:
    """Print a new sign-in link for an owner, and their token."""
    _welcome(admin.invite(name, new_token, days), as_json)


@click.command()
@with_admin
def owners(admin: Admin, as_json: bool) -> None:
    """List the owners: who is awake where, who wakes when, and whose shifts fail."""
    found = admin.directory.all()
    if as_json:
        return print_json([_view(admin, one) for one in found])
    rows = [(one.name, one.status, _doing(one), one.trouble) for one in found]
    empty = "No owners yet. Add one with `errandry hosting add NAME`."
    return print_table(("Name", "Status", "Now", "Trouble"), rows, empty)


@click.command()
@with_admin
def workers(admin: Admin, as_json: bool) -> None:
    """List the workers, and how many owners are awake on each."""
    from errandry.hosting import roster

    awake = collections.Counter(one.worker for one in admin.directory.all())
    found = roster.listed(admin.directory.engine)
    if as_json:
        return print_json([one._asdict() | {"awake": awake[one.id]} for one in found])
    now, lease, rows = dt.datetime.now(dt.UTC), admin.cluster.lease, []
    for one in found:
        silent = (now - one.beat_at).total_seconds()
        heard = f"silent for {silent:,.0f} s" if silent > lease / 2 else "alive"
        rows.append((one.id, one.address, heard, str(awake[one.id]), _local(one.joined_at)))
    heads = "Worker", "Address", "Status", "Awake", "Since"
    return print_table(heads, rows, "No worker is running.")


@click.command()
@click.argument("name")
@with_quota
@with_admin
def quota(admin: Admin, name: str, wanted: Wanted, as_json: bool) -> None:
    """Show an owner's quota, or change it. A task under way is not interrupted for that."""
    now = admin.set_quota(name, wanted)
    if as_json:
        return print_json(now)
    rows = [(key.replace("_", "-"), str(getattr(now, key)), said) for key, said in QUOTA.items()]
    return print_table(("Quota", "Limit", "Of"), rows, "")


@click.command()
@click.argument("name")
@with_admin
def suspend(admin: Admin, name: str, as_json: bool) -> None:
    """Stop all of an owner's work, and shut them out. Their data stays."""
    cards = admin.suspend(name)
    if as_json:
        return print_json({"name": name, "status": "suspended", "open_cards": cards})
    for card in cards:
        tell(f"A virtual card stays open until they are resumed or erased: {card}.")
    return click.echo(f"{name} is suspended, and nothing of theirs runs.")


@click.command()
@click.argument("name")
@with_admin
def resume(admin: Admin, name: str, as_json: bool) -> None:
    """Let a suspended owner in again. Their work goes on, as after a restart."""
    admin.resume(name)
    print_json({"name": name, "status": "active"}) if as_json else click.echo(f"{name} is active.")


@click.command()
@click.argument("name")
@click.option("--yes", is_flag=True, help="Do not ask.")
@click.option("--leave-cards-open", is_flag=True, help="Go on if a virtual card cannot be closed.")
@with_admin
def erase(admin: Admin, name: str, yes: bool, leave_cards_open: bool, as_json: bool) -> None:
    """Delete an owner for good: their ledger, their vault and all their files."""
    owner = admin.directory.get(name)
    if not yes and not sys.stdin.isatty():
        raise InvalidInput("This cannot be undone, and there is no terminal to ask in. Add --yes.")
    asking = f"This deletes all that {name} has, and cannot be undone. Type the name to go on"
    if not yes and click.prompt(asking, err=True).strip() != name:
        raise InvalidInput(f"That is not {name}. Nothing was changed.")
    cards = admin.erase(owner, leave_cards_open)
    if as_json:
        return print_json({"name": name, "status": "erased", "open_cards": cards})
    for card in cards:
        tell(f"This virtual card may still be open: {card}.")
    return click.echo(f"{name} is erased. {_REMAINS}")


@click.command()
@click.argument("home", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("name")
@with_quota
@with_admin
def move(admin: Admin, home: Path, name: str, wanted: Wanted, as_json: bool) -> None:
    """Make the home of a single owner, on SQLite, the owner NAME. It is kept, and runs no more."""
    from errandry.hosting import moving
    from errandry.hosting.admin import changed

    env, terms = click.get_current_context().obj, changed(Quota(), wanted)
    unwind_when_stopped()
    moved = moving.move(admin, home, name, terms, lambda old: passphrase(old, env))
    welcome = admin.invite(name, False, _LINK_DAYS)
    if as_json:
        return print_json(msgspec.structs.asdict(welcome) | (moved._asdict() if moved else {}))
    size = f" (events: {moved.events:,}, files: {moved.files:,})" if moved else " already"
    click.echo(plain(f"{home} is moved{size}. It keeps its files, and refuses to run."))
    for note in moved.notes if moved else ():
        click.echo(plain(f"- {note}"))
    click.echo()
    return _welcome(welcome, as_json=False)


@click.command()
@click.option("--yes", is_flag=True, help="Do not ask.")
@with_admin
def restored(admin: Admin, yes: bool, as_json: bool) -> None:
    """After a restore or a failover, and before the workers start: have nothing be done twice."""
    from errandry.hosting.restored import declare

    if not yes:
        refusal = "This pauses every owner, and there is no terminal to ask in. Add --yes."
        confirm("Pause every owner, and have all that was waiting ask again?", refusal)
    count = declare(admin.directory)
    if as_json:
        return print_json({"owners": count})
    return click.echo(
        f"Each owner ({count:,} in all) will be paused, and told why. Start the workers."
    )


def _welcome(welcome: Welcome, as_json: bool) -> None:
    if as_json:
        return print_json(welcome)
    return click.echo(
        f"Address  {welcome.address}\nSign in  {welcome.link}\nToken    {welcome.token}\n\n"
        f"The link signs one browser in, until {_local(welcome.link_expires_at)}. Give it and the"
        f" token to {welcome.name} alone."
    )


def _view(admin: Admin, owner: Owner) -> dict[str, object]:
    asleep = owner.wake_at is not None and not owner.worker
    return {
        "name": owner.name,
        "status": owner.status,
        "address": admin.cluster.origin_of(owner.name),
        "key": owner.key,
        "added_at": _moment(owner.added_at),
        "worker": owner.worker,
        "wake_at": _moment(owner.wake_at or 0) if asleep else None,
        "failures": owner.failures,
        "trouble": owner.trouble,
        "quota": owner.quota,
    }


def _doing(owner: Owner) -> str:
    if owner.worker:
        return f"awake on {owner.worker}"
    if owner.wake_at is None:
        return "idle" if owner.status == "active" else ""
    at = _moment(owner.wake_at)
    return f"{'wakes at' if at > dt.datetime.now(dt.UTC) else 'due since'} {_local(at)}"


def _moment(at: float) -> dt.datetime:
    return dt.datetime.fromtimestamp(int(at), dt.UTC)


def _local(at: dt.datetime) -> str:
    return f"{at.astimezone():%Y-%m-%d %H:%M %Z}"


COMMANDS = (add, invite, owners, workers, quota, suspend, resume, erase, move, restored)
