"""Commands that update Errandry itself, and remove it. Their work is imported on need."""

import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

import click

from errandry.cli.options import json_flag
from errandry.cli.terminal import line, plain, print_json, tell
from errandry.core.errors import ErrandryError
from errandry.home import Home
from errandry.running import places

_SHOWN_CHANGES = 20


@click.command()
@click.option("--check", is_flag=True, help="Only say what is new.")
@click.option("--to", "ref", metavar="REF", help="A tag, branch or commit, and not the latest.")
@click.option("--rollback", is_flag=True, help="Go back to the version before the last update.")
@json_flag
@click.pass_obj
def update(
    env: Mapping[str, str], check: bool, ref: str | None, rollback: bool, as_json: bool
) -> None:
    """Update a git checkout. The new version is tried first, and a failure is taken back."""
    from errandry.cli.upkeep.checkout import Checkout
    from errandry.cli.upkeep.updating import updater

    if rollback and (check or ref is not None):
        raise click.UsageError("--rollback goes with neither --check nor --to.")
    if not (root := places.checkout(env)) or not (root / ".git").exists():
        pip = f"`{shlex.quote(sys.executable)} -m pip install --upgrade .` in a newer clone"
        raise ErrandryError(
            "This Errandry is no git checkout. Run `errandry backup FILE`, stop the daemon, and"
            f" {'put a newer copy in place, or build the image again' if root else f'run {pip}'}."
        )
    checkout = Checkout(root, env)
    if check:
        checkout.fetch()
        old, new = checkout.version(), checkout.wanted(ref)
    else:
        with updater(root, env, tell) as work:
            move = work.roll_back() if rollback else work.update(_home(env).path, ref)
        old, new = move.old, move.new

    changes = checkout.changes(old, new)
    if as_json:
        moved = old != new and not check
        print_json({"from": old.commit, "to": new.commit, "changed": moved, "commits": changes})
        return
    for change in changes[:_SHOWN_CHANGES]:
        click.echo(line(change))
    if len(changes) > _SHOWN_CHANGES:
        click.echo(f"and {len(changes) - _SHOWN_CHANGES:,} more")
    if old == new:
        click.echo(f"Errandry is up to date, at {old}.")
    else:
        click.echo(f"Errandry {'can go' if check else 'went'} from {old} to {new}.")


@click.command()
@click.option("--purge", is_flag=True, help="Erase the home too: tasks, memories and secrets.")
@click.option("--yes", is_flag=True, help="Do not ask. --purge asks all the same.")
@click.pass_obj
def uninstall(env: Mapping[str, str], purge: bool, yes: bool) -> None:
    """Remove the service, the Python environment and the downloaded models. The home stays."""
    from errandry.cli.upkeep import files, removing, setup, unit
    from errandry.cli.upkeep.systemd import Service
    from errandry.kits.hub import cache_home

    root, service = places.checkout(env), Service.running_from(setup.code(env), env)
    home = Home.find(env) if env.get("ERRANDRY_HOME") else _home(env)
    system = bool(service and service.system)
    data = removing.in_home(home) if purge else []
    rest = removing.in_cache(unit.SYSTEM_FOLDER / ".cache/errandry" if system else cache_home())
    rest += removing.in_checkout(root) if root else []

    for path in (*([service.unit, service.environment] if service else []), *data, *rest):
        click.echo(plain(f"Removes {path}"))
    if data:
        words = "This erases every task, memory and secret for good. Type `erase` to go on"
        if click.prompt(words, default="", show_default=False, err=True).strip() != "erase":
            raise click.Abort
    elif not yes:
        click.confirm("Go on?", abort=True, err=True)

    if service and service.is_on():
        service.stop()
    with files.alone_in(home.path):
        if service:
            service.uninstall()
        removing.remove([*data, *rest])

    left = [f"{home.path} stays{', with what is not Errandry’s' * purge}."] * home.path.exists()
    left += [f"So does the user {unit.SYSTEM_USER}, until: userdel {unit.SYSTEM_USER}"] * system
    pip = f"{shlex.quote(sys.executable)} -m pip uninstall errandry"
    left += [f"The code stays in {root}, for you to delete." if root else f"Now run: {pip}"]
    click.echo(plain("\n".join(["Removed.", *left])))


def _home(env: Mapping[str, str]) -> Home:
    """That of the service which runs this code, if there is one."""
    from errandry.cli.upkeep import setup
    from errandry.cli.upkeep.systemd import Service

    service = Service.running_from(setup.code(env), env)
    return Home(Path(terms.home)) if service and (terms := service.terms()) else Home.find(env)


COMMANDS = (update, uninstall)
