"""What each kind of source can hold a payment to, and how the owner is told."""

from decimal import ROUND_CEILING, Decimal

from errandry.core.limits import Money
from errandry.core.wallet import CARD_SECONDS, Holding
from errandry.engine.wallet import privacy, stripe

ISSUERS = {"privacy": privacy.NAME, "stripe": stripe.NAME}
MOST = Decimal(1_000_000)


def limit_for(holding: Holding, amount: Money) -> Money:
    """The least limit that the issuer takes and that lets the amount through.

    Privacy.com takes whole dollars. A limit is never 0, which an issuer may read as no limit.
    """
    step = Decimal("1" if holding.kind == "privacy" else "0.01")
    limit = max(amount.amount.quantize(step, ROUND_CEILING), step)
    return Money(limit.quantize(Decimal("0.01")), amount.currency)


def summary(holding: Holding) -> str:
    if holding.kind == "card":
        return f"{holding.brand} ending in {holding.last_four}"
    return f"Single-use cards from {ISSUERS[holding.kind]}"


def enforcement(holding: Holding) -> str:
    if holding.kind == "card":
        return "Only Errandry enforces the amount, and the merchant gets the real number."
    rounded = ", rounded up to a whole dollar" * (holding.kind == "privacy")
    return f"{ISSUERS[holding.kind]} enforces the amount{rounded}."


def for_approval(holding: Holding, amount: Money) -> str:
    if holding.kind == "card":
        return f"Your {summary(holding)}. {enforcement(holding)}"
    issuer, limit = ISSUERS[holding.kind], limit_for(holding, amount)
    return (
        f"A single-use card from {issuer}. {issuer} enforces a limit of {limit}, "
        f"and Errandry closes the card after {CARD_SECONDS // 60} minutes."
    )
