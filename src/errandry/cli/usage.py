"""Commands for usage."""

import click

COMMANDS: tuple[click.Command, ...] = ()
