"""Commands for suggestions."""

import click

COMMANDS: tuple[click.Command, ...] = ()
