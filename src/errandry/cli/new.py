"""Commands that make a working start for something that the owner will write."""

import shlex
from pathlib import Path

import click

from errandry.cli.connector_folder import write_starter
from errandry.cli.options import json_flag
from errandry.cli.skills import new_skill
from errandry.cli.terminal import plain, print_json
from errandry.core.extensions.terms import checked_name


@click.group()
def new() -> None:
    """Make a working start for a connector or a skill."""


@new.command()
@click.argument("name")
@click.option("--to", "parent", default=".", metavar="DIR", help="Where to make its folder.")
@json_flag
def connector(name: str, parent: str, as_json: bool) -> None:
    """Make a folder with a small working connector, to change into your own."""
    folder = Path(parent, checked_name(name)).expanduser()
    write_starter(folder, name)
    then = f"errandry connectors add {shlex.quote(str(folder))}"
    told = f"Wrote {folder}. Edit its two files, then run `{then}`."
    return print_json({"path": str(folder)}) if as_json else click.echo(plain(told))


new.add_command(new_skill)
COMMANDS = (new,)
