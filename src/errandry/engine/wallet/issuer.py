"""What the wallet needs of an issuer of virtual cards. Every method may raise IssuerTrouble."""

from decimal import Decimal
from typing import Annotated, NamedTuple, Protocol

from msgspec import Meta, Struct

from errandry.core.browsing.steps import PaymentCard
from errandry.core.limits import Money

# It goes into paths and into the ledger.
Token = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,255}\Z")]


class Access(Struct, frozen=True):
    """What the vault holds for an issuer."""

    key: str
    holder: str = ""
    postcode: str = ""

    def __repr__(self) -> str:
        return "Access(…)"


class Charge(NamedTuple):
    """An attempt to charge a card. One that was `undone` was approved, then reversed or let go."""

    cents: int
    approved: bool
    undone: bool


class Issuer(Protocol):
    async def check(self) -> None:
        """See that the key is accepted. It changes nothing."""

    async def make(self, mark: str, merchant: str, limit: Money) -> str:
        """The token of a new single-use card, which declines everything until it is woken."""

    async def marked(self, mark: str, since: float) -> list[str]:
        """The tokens of the cards that were made with this mark."""

    async def wake(self, token: str) -> PaymentCard: ...

    async def close(self, token: str) -> None:
        """For good. One that is closed already stays so."""

    async def charges(self, token: str) -> list[Charge]: ...


def in_cents(amount: Money) -> int:
    """Both issuers count in the smallest unit, and all of their currencies have two decimals."""
    return int(amount.amount * 100)


def from_cents(cents: int, currency: str) -> Money:
    return Money(Decimal(cents).scaleb(-2), currency)
