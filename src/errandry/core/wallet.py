"""What the owner pays with, and the life of a virtual card. No number, code or key is in here.

ordered -> made -> closed        a card is made dormant, and woken only once it is on record
ordered -> unmade -> ordered     the issuer is known to have made nothing
ordered or made -> abandoned     it cannot be closed, and the owner has been told
"""

from typing import Literal, Self, assert_never

from msgspec import Struct
from msgspec.structs import replace

from errandry.core.errors import Conflict
from errandry.core.events import Event
from errandry.core.limits import Money

CARD_SECONDS = 600

Kind = Literal["card", "privacy", "stripe"]
Ending = Literal["closed", "unmade", "abandoned"]
Status = Literal["ordered", "made"] | Ending
UNCLOSED: tuple[Status, ...] = ("ordered", "made")


class Holding(Struct, frozen=True, omit_defaults=True):
    """A stored card, which is `good_until` a time, or an account with an issuer at `url`."""

    kind: Kind
    brand: str = ""
    last_four: str = ""
    good_until: float | None = None
    url: str = ""
    currency: str = ""
    cardholder: str = ""

    def has_expired(self, now: float) -> bool:
        return self.good_until is not None and now >= self.good_until


class Source(Struct, frozen=True):
    """What would pay one amount. `words` are for the approval card, and say who enforces it."""

    name: str
    words: str


class CardOrdered(Event, frozen=True, tag="virtual_card_ordered"):
    """A request for a card is about to leave. The issuer keeps the `mark` with what it makes."""

    id: str
    source: str
    holding: Holding
    amount: Money
    mark: str


class CardMade(Event, frozen=True, tag="virtual_card_made"):
    """`token` is the issuer's name for it."""

    id: str
    token: str


class CardVoided(Event, frozen=True, tag="virtual_card_voided"):
    id: str


class CardEnded(Event, frozen=True, tag="virtual_card_ended"):
    id: str
    how: Ending


VirtualCardEvent = CardOrdered | CardMade | CardVoided | CardEnded


class VirtualCard(Struct, frozen=True, omit_defaults=True):
    """The card of one approval. `failures` and `retry_at` are about closing it, and only jotted."""

    id: str
    made_at: float
    source: str
    holding: Holding
    amount: Money
    mark: str
    status: Status = "ordered"
    requests: int = 1
    token: str = ""
    voided: bool = False
    failures: int = 0
    retry_at: float | None = None

    @classmethod
    def begin(cls, at: float, event: VirtualCardEvent) -> Self:
        if not isinstance(event, CardOrdered):
            raise Conflict(f"There is no virtual card {event.id}.")
        return cls(event.id, at, event.source, event.holding, event.amount, event.mark)

    @property
    def chat(self) -> str:
        return ""

    @property
    def due_at(self) -> float | None:
        if self.status not in UNCLOSED:
            return None
        return self.retry_at or (0 if self.voided else self.made_at + CARD_SECONDS)

    def is_spent(self, now: float) -> bool:
        """Whether its approval can no longer yield a card."""
        late = now >= self.made_at + CARD_SECONDS
        return self.status not in UNCLOSED or self.voided or bool(self.failures) or late

    def after(self, at: float, event: VirtualCardEvent) -> Self:
        if isinstance(event, CardOrdered) and self.status == "unmade":
            return self.begin(at, event)
        if self.status not in UNCLOSED:
            return self
        match event:
            case CardOrdered():
                return replace(self, requests=self.requests + 1)
            case CardMade():
                return self if self.token else replace(self, status="made", token=event.token)
            case CardVoided():
                return self if self.voided else replace(self, voided=True)
            case CardEnded():
                return replace(self, status=event.how)
            case _:
                assert_never(event)
