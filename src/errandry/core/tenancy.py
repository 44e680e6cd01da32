"""The terms on which an operator hosts an owner. A home on its owner's own machine has none."""

from decimal import Decimal
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from errandry.core.settings import Settings

CAPPED = ("daily_steps", "daily_spend", "command_memory_mb")
_MODELS = ("model", "fallback_model", "subtask_model", "summary_model", "screen_model")


def refusal(what: str, advice: str) -> str:
    return f"This home is hosted, so {what}. {advice}"


OWN_MODEL = "choose a model of your own, with its key, in the app's settings or by `errandry setup`"
NO_MODEL = refusal("Errandry finds no model by itself", f"The operator lends none: {OWN_MODEL}.")
NO_EMBEDDED = refusal("the embedded model is not offered", f"Instead, {OWN_MODEL}.")


class Quota(Struct, frozen=True):
    """The owner's own settings can lower these, and never raise them."""

    daily_steps: Annotated[int, Meta(ge=1, le=1_000_000)] = 2000
    daily_spend: Decimal = Decimal(10)
    tasks_at_once: Annotated[int, Meta(ge=1, le=64)] = 8
    cells: Annotated[int, Meta(ge=8, le=1000)] = 32
    command_memory_mb: Annotated[int, Meta(ge=64, le=1_000_000)] = 2048
    routines: Annotated[int, Meta(ge=0, le=10_000)] = 100
    disk_mb: Annotated[int, Meta(ge=1, le=100_000_000)] = 5000
    requests_per_minute: Annotated[int, Meta(ge=1, le=1_000_000)] = 1200

    def __post_init__(self) -> None:
        if not self.daily_spend.is_finite() or not 0 <= self.daily_spend <= 1_000_000:
            raise ValueError("daily_spend must be a number from 0 to 1,000,000")


class Tenancy(Struct, frozen=True):
    """The machine and its network are the operator's, so the owner is kept out of both.

    `origin` is where the owner's app is served, and `reachable` holds the private HOST:PORT pairs
    that the operator has opened to owners. With `contested`, an earlier host of this home may
    still be alive. It can no longer write to the ledger, but may yet finish what it had started.
    """

    owner: str
    origin: str
    quota: Quota = Quota()
    reachable: frozenset[str] = frozenset()
    contested: bool = False

    def in_force(self, settings: Settings) -> Settings:
        """The daily quota is not among these: it has a day of its own, which no zone moves."""
        memory = min(settings.command_memory_mb, self.quota.command_memory_mb)
        embedded = {key: "" for key in _MODELS if getattr(settings, key).strip() == "local"}
        return replace(settings, app_url=self.origin, command_memory_mb=memory, **embedded)
