"""Commands that put the whole home into one encrypted file, and get it back."""

import shutil
import signal
import sys
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import IO

import click

from errandry.cli.options import json_flag
from errandry.cli.terminal import plain, print_json, tell, wrapped
from errandry.core.errors import InvalidInput
from errandry.home import Home

_MAX_BYTES = 1 << 16
_stdin = click.option(
    "--passphrase-stdin",
    "from_stdin",
    is_flag=True,
    help="Read the passphrase from standard input.",
)


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@_stdin
@click.option("--recipient", "to", multiple=True, metavar="KEY", help="Your public key: age1…")
@click.option("--remember", is_flag=True, help="Use these recipients from now on.")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@json_flag
@click.pass_obj
def backup(
    env: Mapping[str, str],
    file: Path,
    from_stdin: bool,
    to: tuple[str, ...],
    remember: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Save the whole home as one age file. The daemon can keep running."""
    from errandry.backup.making import back_up, check_place

    if to and from_stdin:
        raise click.UsageError("Give --recipient or --passphrase-stdin, and not both.")
    if remember and not to:
        raise click.UsageError("Name the key to remember with --recipient.")
    home = Home.find(env)
    check_place(home, file, force)
    keys = [key.strip() for key in to] or ([] if from_stdin else _remembered(home))
    phrase = "" if keys else _passphrase(from_stdin, new=True)
    unwind_when_stopped()
    made = back_up(home, file, force, phrase, keys)
    if remember:
        home.recipients.write_text("".join(f"{key}\n" for key in keys))
    for entry in made.left_out:
        tell(f"Left out {entry}.")
    if more := made.lost - len(made.left_out):
        tell(f"Left out {more:,} more.")
    if as_json:
        return print_json(made)
    opens = f"the secret key of {' or '.join(keys)}" if keys else "this passphrase"
    vault = " Its secrets also need the vault's passphrase." * home.has_passphrase
    size = f"{made.bytes / 1e6:,.1f} MB (events: {made.events:,}, files: {made.files:,})"
    return click.echo(plain(f"Saved {size} as {file}.\nOnly {opens} opens it.{vault}"))


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@_stdin
@click.option("--identity", type=click.File("rb"), metavar="FILE", help="Your secret age key.")
@click.option("--despite-damage", is_flag=True, help="Go on if the ledger's hash chain is broken.")
@json_flag
@click.pass_obj
def restore(
    env: Mapping[str, str],
    file: Path,
    from_stdin: bool,
    identity: IO[bytes] | None,
    despite_damage: bool,
    as_json: bool,
) -> None:
    """Fill an empty home from a backup. It starts paused, and repeats nothing unasked."""
    from errandry.backup import filling, readdressing, sealing

    home = Home.find(env)
    filling.check_empty(home)
    with file.open("rb") as content:
        header = sealing.header_of(content)
        if readdressing.wants_passphrase(header):
            if identity:
                raise InvalidInput("This backup is under a passphrase. Leave out --identity.")
            phrase, keys = _passphrase(from_stdin, new=False), []
        elif identity:
            phrase, keys = "", sealing.identities(identity.read(_MAX_BYTES))
        else:
            raise InvalidInput("This backup was made for a key. Name its file with --identity.")
        unwind_when_stopped()
        account = filling.restore(home, header, content, phrase, keys, despite_damage)
    if as_json:
        return print_json({"home": str(home.path), **vars(account)})
    width = min(shutil.get_terminal_size().columns, 100)
    click.echo(plain(f"Restored to {home.path}.\n" + "\n".join(wrapped(account.summary, width))))
    for point in account.points:
        click.echo("\n- " + "\n  ".join(wrapped(plain(point.text), width - 2)))
        for item in point.items:
            click.echo("    " + "\n      ".join(wrapped(plain(item), width - 6)))
    return click.echo("\n" + "\n".join(wrapped(account.next, width)))


def _remembered(home: Home) -> list[str]:
    lines = home.recipients.read_text().splitlines() if home.recipients.exists() else []
    return [key for line in lines if (key := line.strip()) and not key.startswith("#")]


def _passphrase(from_stdin: bool, new: bool) -> str:
    if from_stdin:
        line = sys.stdin.buffer.readline(_MAX_BYTES).rstrip(b"\r\n")
        given: str = line.decode(errors="surrogateescape")
    elif sys.stdin.isatty():
        asking = "Passphrase for the backup"
        given = click.prompt(asking, hide_input=True, confirmation_prompt=new, err=True)
    else:
        other = ", or --recipient" * new
        raise InvalidInput(f"There is no terminal to ask in. Use --passphrase-stdin{other}.")
    if not given:
        raise InvalidInput("The passphrase is empty. Give it as the first line of standard input.")
    return given


def unwind_when_stopped() -> None:
    """As on Ctrl-C, so that nothing half made stays behind."""
    if threading.current_thread() is threading.main_thread():
        for ending in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(ending) is not signal.SIG_IGN:  # as under nohup
                signal.signal(ending, signal.default_int_handler)


COMMANDS = (backup, restore)
