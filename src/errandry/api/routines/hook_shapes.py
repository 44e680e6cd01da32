"""What the routes of webhooks take and give."""

from decimal import Decimal
from typing import Annotated, Literal

from msgspec import Meta, Struct

from errandry.api.shapes import Name, Text
from errandry.core.limits import Limits
from errandry.core.routines.allowances import Allowances


class NewHook(Struct, kw_only=True, forbid_unknown_fields=True):
    """Without an errand, what is delivered is passed on to the owner."""

    title: Text | None = None
    errand: Text | None = None
    chat: Name = "main"
    limits: Limits = Limits()
    daily_steps: Annotated[int, Meta(le=1_000_000)] | None = None
    daily_spend: Decimal | None = None
    allow: Allowances = Allowances()


class Hook(Struct):
    """`id` is that of its trigger. The `secret` is shown only this once."""

    id: str
    path: str
    secret: str


class Delivery(Struct):
    """A `repeat` and a `ping` set nothing off."""

    outcome: Literal["taken", "repeat", "ping"]
