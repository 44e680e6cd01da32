"""What the report on the models' use gives."""

import datetime as dt
from decimal import Decimal

from msgspec import Struct

from errandry.api.shapes import Moment
from errandry.core.tenancy import Quota

MAX_DAYS = 366


class Use(Struct):
    """`cost_usd` leaves out the `unpriced_calls`, whose price is not known."""

    calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: Decimal
    unpriced_calls: int


class DayUse(Use):
    day: dt.date


class RoutineUse(Use):
    """The use by one schedule, watch or trigger. With no `routine`, by the owner's own tasks."""

    routine: str
    title: str


class ModelUse(Use):
    model: str


class Place(Struct):
    """A folder that can be cleared: a task's, a lasting one, the toolbox or the uploads."""

    name: str
    disk_mb: Decimal


class QuotaUse(Struct):
    """A hosted home's `limits`, and its use of them. The day is UTC's, and lasts `until` then."""

    limits: Quota
    daily_steps: int
    daily_spend: Decimal
    until: Moment
    cells: int
    routines: int
    disk_mb: Decimal
    largest: list[Place]


class UsageReport(Struct):
    """Days are the owner's, and today comes first. A `daily_steps` of 0 is no limit."""

    zone: str
    daily_steps: int
    daily_spend: Decimal
    total: Use
    days: list[DayUse]
    routines: list[RoutineUse]
    models: list[ModelUse]
    quota: QuotaUse | None = None
