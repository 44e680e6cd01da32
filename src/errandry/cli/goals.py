"""Commands for goals and suggestions."""

import click

COMMANDS: tuple[click.Command, ...] = ()
