"""Commands for channels."""

import click

COMMANDS: tuple[click.Command, ...] = ()
