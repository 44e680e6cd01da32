"""The owner's operations on the wallet. None gives back a card number, a code or a key."""

import re
from collections.abc import Callable
from typing import Any

from errandry.api import wallet_fields as fields
from errandry.api.wallet_shapes import (
    NewCard,
    NewPrivacy,
    NewSource,
    NewStripe,
    SourceChoice,
    SourceView,
)
from errandry.core.arrangements import SourcePreferred
from errandry.core.browsing.steps import PaymentCard
from errandry.core.errors import InvalidInput, NotFound
from errandry.core.wallet import Holding
from errandry.engine.wallet import privacy, stripe, terms
from errandry.engine.wallet.issuer import Access
from errandry.engine.wallet.line import IssuerTrouble
from errandry.engine.wallet.wallet import Wallet
from errandry.ledger.ledger import Ledger


class WalletOperations:
    def __init__(self, ledger: Ledger, wallet: Wallet) -> None:
        self._ledger, self._standing, self._wallet = ledger, ledger.standing, wallet

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [
            ("GET", "/api/wallet", self.all),
            ("POST", "/api/wallet/card", self.add_card),
            ("POST", "/api/wallet/privacy", self.add_privacy),
            ("POST", "/api/wallet/stripe", self.add_stripe),
            ("PUT", "/api/wallet/default", self.prefer),
            ("DELETE", "/api/wallet/{name}", self.remove),
        ]

    def all(self) -> list[SourceView]:
        """List the sources of payment."""
        return [self._view(name) for name in sorted(self._standing.sources)]

    async def add_card(self, body: NewCard) -> SourceView:
        """Put a card of your own in the vault. Only Errandry enforces an amount on it."""
        holding, card = fields.card_from(body, self._ledger.now())
        return await self._add(body, f"{holding.brand}-{holding.last_four}", holding, card)

    async def add_privacy(self, body: NewPrivacy) -> SourceView:
        """Pay with single-use cards from Privacy.com, which is asked whether the key works."""
        holding = Holding("privacy", url=fields.api_from(body.url, privacy.URL), currency="USD")
        billing = fields.line(body.holder), fields.line(body.postcode)
        return await self._add(
            body, "privacy", holding, Access(fields.key_from(body.key), *billing)
        )

    async def add_stripe(self, body: NewStripe) -> SourceView:
        """Pay with single-use cards from Stripe Issuing, which is asked whether the key works."""
        currency, cardholder = body.currency.strip().upper() or "USD", body.cardholder.strip()
        if currency not in stripe.CURRENCIES:
            raise InvalidInput("Stripe's cards are in USD, EUR or GBP. Name that of your account.")
        if not re.fullmatch("ich_[A-Za-z0-9_]+", cardholder):
            raise InvalidInput("A cardholder's id begins with ich_. Stripe's dashboard shows it.")
        url = fields.api_from(body.url, stripe.URL)
        holding = Holding("stripe", url=url, currency=currency, cardholder=cardholder)
        return await self._add(body, "stripe", holding, Access(fields.key_from(body.key)))

    def prefer(self, body: SourceChoice) -> list[SourceView]:
        """Make a source the one that pays unless another is named."""
        self._ledger.arrange(SourcePreferred(self._known(body.name)))
        return self.all()

    async def remove(self, name: str) -> list[SourceView]:
        """Take a source out of the vault, and close its virtual cards."""
        await self._wallet.remove(self._known(name))
        return self.all()

    async def _add(
        self, new: NewSource, usual_name: str, holding: Holding, secret: PaymentCard | Access
    ) -> SourceView:
        name = fields.name_from(new.name.strip() or usual_name)
        try:
            await self._wallet.keep(name, holding, secret, new.default)
        except IssuerTrouble as trouble:
            raise (trouble if trouble.passing else InvalidInput(str(trouble))) from None
        return self._view(name)

    def _known(self, typed: str) -> str:
        if (name := typed.strip().lower()) not in self._standing.sources:
            raise NotFound("No payment source has that name. `errandry wallet` lists them.")
        return name

    def _view(self, name: str) -> SourceView:
        holding = self._standing.sources[name]
        return SourceView(
            name,
            holding.kind,
            name == self._standing.default_source,
            terms.summary(holding),
            terms.enforcement(holding),
            holding.currency,
            holding.url,
            holding.has_expired(self._ledger.now()),
        )
