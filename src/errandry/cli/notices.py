"""Commands for notices."""

import click

COMMANDS: tuple[click.Command, ...] = ()
