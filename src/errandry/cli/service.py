"""Commands that put the daemon under systemd. Their work is imported on need."""

import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

import click

from errandry.cli.daemon import DEFAULT_PORT
from errandry.cli.options import json_flag
from errandry.cli.session import passphrase
from errandry.cli.terminal import plain, print_json, tell
from errandry.core.errors import ErrandryError
from errandry.home import Home
from errandry.running import places

_LINGER = (
    "It runs only while you are logged in. To have it run from boot, and after you log out:"
    " loginctl enable-linger"
)
_system = click.option("--system", is_flag=True, help="The system's service, with its own user.")


@click.group()
def service() -> None:
    """Run the daemon as a systemd service."""


@service.command()
@_system
@click.option("--port", type=click.IntRange(1, 65535), help=f"At first {DEFAULT_PORT}.")
@click.option("--print", "only_print", is_flag=True, help="Only print the unit.")
@click.option(
    "--to",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Only write the unit and its environment there.",
)
@click.pass_obj
def install(
    env: Mapping[str, str], system: bool, port: int | None, only_print: bool, to: Path | None
) -> None:
    """Write the unit, enable it and start it. The model and the keys that are set carry over."""
    from errandry.cli.upkeep import setup, unit
    from errandry.cli.upkeep.systemd import Service

    if only_print and to:
        raise click.UsageError("Give --print or --to, not both.")
    target = Service.of(system, env)
    before = target.terms()
    terms = setup.terms(env, port or (before.port if before else DEFAULT_PORT), system)
    if only_print:
        click.echo(unit.unit_text(terms, target.environment, system), nl=False)
        return
    variables = setup.carried(env, system)
    if to:
        setup.write(target, terms, variables, to)
        tell(f"Written to {to}. They belong at {target.unit} and {target.environment}.")
        return

    target.state()
    if system:
        _need_root()
        setup.refuse_if_private(Path(terms.code), Path(sys.base_prefix))
    variables = setup.merged(target.variables(), variables)
    if (home := Home(Path(terms.home))).has_passphrase:
        if not (phrase := passphrase(home, variables)):
            advice = "Run this in a terminal, or set ERRANDRY_PASSPHRASE."
            raise ErrandryError(f"The service needs the vault's passphrase to start. {advice}")
        variables["ERRANDRY_PASSPHRASE"] = phrase
    setup.install(target, terms, variables)

    words = ["sudo", "-Hu", unit.SYSTEM_USER, *terms.command] if system else ["errandry"]
    click.echo(plain(f"Errandry runs at http://127.0.0.1:{terms.port}, with {terms.home}."))
    click.echo(plain(f"Open the app: {shlex.join(words)} open"))
    tell(f"{target.environment} holds: {', '.join(sorted(variables)) or 'nothing'}.")
    if "ERRANDRY_PASSPHRASE" in variables:
        tell("Whoever can read that file can open the vault, so keep it out of your backups.")
    if system and places.checkout(env):
        tell("The service cannot change its code. Add an extra with: scripts/install --extra NAME")
    if not system and not target.lingers():
        click.echo(_LINGER)


@service.command()
@_system
@json_flag
@click.pass_obj
def status(env: Mapping[str, str], system: bool, as_json: bool) -> None:
    """Say whether the service runs. Exits 1 unless it does."""
    from errandry.cli.upkeep import unit
    from errandry.cli.upkeep.systemd import Service

    target = Service.of(system, env)
    if not (terms := target.terms()):
        words = f"No service is installed at {target.unit}. Run: errandry service install"
        print_json({"installed": False}) if as_json else click.echo(plain(words))
        raise click.exceptions.Exit(1)
    shown = target.state()
    state, restarts = shown.get("ActiveState", ""), int(shown.get("NRestarts") or 0)
    enabled, from_boot = shown.get("UnitFileState") == "enabled", system or target.lingers()
    current = target.unit.read_text() == unit.unit_text(terms, target.environment, system)
    if as_json:
        print_json(
            {
                "installed": True, "state": state, "from_boot": enabled and from_boot,
                "restarts": restarts, "home": terms.home, "port": terms.port,
                "unit": str(target.unit), "current": current,
            }
        )  # fmt: skip
    else:
        lines = [f"The service is {state} ({shown.get('SubState')}), on port {terms.port}."]
        lines += [f"Its home is {terms.home}. Its output: {target.journal}"]
        lines += [f"Restarts after a failure: {restarts}."] * bool(restarts)
        lines += [_LINGER] * (not from_boot)
        again = "Run `errandry service install` again."
        lines += [f"It is not enabled. {again}"] * (not enabled)
        lines += [f"This version would write another unit. {again}"] * (not current)
        click.echo(plain("\n".join(lines)))
    raise click.exceptions.Exit(0 if state == "active" else 1)


@service.command()
@_system
@click.pass_obj
def uninstall(env: Mapping[str, str], system: bool) -> None:
    """Stop the service, and remove its unit and its environment. The home stays."""
    from errandry.cli.upkeep.systemd import Service

    target = Service.of(system, env)
    target.refuse_if_foreign()
    if not (terms := target.terms()):
        click.echo(plain(f"No service is installed at {target.unit}."))
        return
    if system:
        _need_root()
    target.uninstall()
    click.echo(plain(f"The service is gone. Your data is still in {terms.home}."))


def _need_root() -> None:
    if os.geteuid():
        raise ErrandryError("--system needs root. Use sudo, with -E to carry your keys over.")


COMMANDS = (service,)
