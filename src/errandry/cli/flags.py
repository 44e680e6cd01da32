"""Naming, in an error, the flag that was typed in place of the request's field."""

import re

import click

from errandry.core.routines.sources import Source


def with_flags(message: str, command: click.Command) -> str:
    """A field stands in backticks. One of a source that is no option is an argument."""
    flags = {one.name: one.opts[0] for one in command.params if isinstance(one, click.Option)}
    if flags.keys() & {"near", "sender"}:
        flags = {name: name.upper() for name in Source.__struct_fields__} | flags
    return re.sub(r"`(\w+)`", lambda found: flags.get(found[1], found[0]), message)
