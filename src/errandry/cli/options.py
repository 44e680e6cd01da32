"""The options and kinds of command that many commands share."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, TypeVar

import click

from errandry.core.errors import InvalidInput
from errandry.core.routines.conditions import read_dollars
from errandry.core.routines.sources import Source

F = TypeVar("F", bound=Callable[..., Any])

json_flag = click.option("--json", "as_json", is_flag=True, help="Print only JSON.")


class Listing(click.Group):
    """A group that runs its `list` when no other command is named."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        names_none = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
        return super().parse_args(ctx, ["list", *args] if names_none else args)


class NoEcho(click.Command):
    """A command that does not print a surplus argument, since that is likely to be the secret."""

    allow_extra_args = True

    def invoke(self, ctx: click.Context) -> object:
        if ctx.args:
            ctx.fail("Too many arguments. A secret is never one: it is asked for, or piped in.")
        return super().invoke(ctx)


def together(*options: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def dollars(typed: str) -> Decimal:
    try:
        return read_dollars(str(typed))
    except InvalidInput as error:
        raise click.BadParameter(f"It cannot be {typed[:80]!r}. {error}") from None


def with_flags(message: str, command: click.Command) -> str:
    """Name the flag that was typed in place of the request's field, which stands in backticks.

    A field of a source that is no option is an argument.
    """
    flags = {one.name: one.opts[0] for one in command.params if isinstance(one, click.Option)}
    if flags.keys() & {"near", "sender"}:
        flags = {name: name.upper() for name in Source.__struct_fields__} | flags
    return re.sub(r"`(\w+)`", lambda found: flags.get(found[1], found[0]), message)
