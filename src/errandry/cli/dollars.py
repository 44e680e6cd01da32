"""An option that is an amount of US dollars."""

from decimal import Decimal

import click

from errandry.core.errors import InvalidInput
from errandry.core.routines.conditions import read_dollars


def dollars(typed: str) -> Decimal:
    try:
        return read_dollars(str(typed))
    except InvalidInput as error:
        raise click.BadParameter(f"It cannot be {typed[:80]!r}. {error}") from None
