"""What the owner can set, with the defaults."""

from decimal import Decimal
from typing import Annotated, Final, Literal

from msgspec import Meta, Struct

SUGGESTION_SOURCES: Final = ("mail", "calendar", "goals")

Line = Annotated[str, Meta(max_length=500)]


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    name: Line = ""
    zone: Line = ""
    instructions: Annotated[str, Meta(max_length=8000)] = ""

    paused: bool = False
    app_url: Line = ""

    model: Line = ""
    model_url: Line = ""
    fallback_model: Line = ""
    fallback_url: Line = ""
    subtask_model: Line = ""
    subtask_url: Line = ""
    summary_model: Line = ""
    summary_url: Line = ""
    context_window: Annotated[int, Meta(ge=0, le=10_000_000)] = 0
    tool_calls: Literal["auto", "native", "schema"] = "auto"
    input_price: Decimal | None = None
    output_price: Decimal | None = None

    search: Literal["duckduckgo", "searxng", "brave"] = "duckduckgo"
    search_url: Line = ""

    recall: Literal["words", "meaning"] = "words"

    screens: Literal["on", "off"] = "on"
    classifier_url: Line = ""
    screen_model: Line = ""
    screen_url: Line = ""
    screen_seconds: Annotated[int, Meta(ge=1, le=1800)] = 60

    max_steps: Annotated[int, Meta(ge=1, le=1_000_000)] = 1000
    max_spend: Decimal = Decimal(5)
    daily_steps: Annotated[int, Meta(ge=0, le=1_000_000)] = 0
    daily_spend: Decimal = Decimal(10)

    quiet_hours: Line = ""
    daily_notices: Annotated[int, Meta(ge=0, le=1000)] = 20
    digest_at: Line = "18:00"
    suggestions: Line = ""

    keep_days: Annotated[int, Meta(ge=0, le=36_500)] = 0

    hold_seconds: Annotated[float, Meta(ge=0, le=300)] = 15
    foreground_seconds: Annotated[float, Meta(gt=0, le=3600)] = 30
    command_seconds: Annotated[float, Meta(gt=0, le=7 * 86400)] = 3600
    server_seconds: Annotated[float, Meta(gt=0, le=600)] = 60
    browser_seconds: Annotated[float, Meta(gt=0, le=86400)] = 180
    command_memory_mb: Annotated[int, Meta(ge=64, le=1_000_000)] = 4096

    def __post_init__(self) -> None:
        for amount in (self.input_price, self.output_price, self.max_spend, self.daily_spend):
            if amount is not None and (not amount.is_finite() or amount < 0):
                raise ValueError("an amount must be a number that is not negative")
