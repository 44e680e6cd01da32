"""The sources of payment: what the ledger knows of each, and its secret in the vault."""

import asyncio
from typing import TypeVar

import msgspec

from errandry.core import arrangements as a
from errandry.core.browsing.steps import PaymentCard
from errandry.core.errors import ErrandryError, ToolError
from errandry.core.limits import Money
from errandry.core.wallet import Holding
from errandry.egress.outbound import Outbound
from errandry.engine.wallet import terms
from errandry.engine.wallet.issuer import Access, Issuer
from errandry.engine.wallet.privacy import Privacy
from errandry.engine.wallet.stripe import Stripe
from errandry.ledger.ledger import Ledger
from errandry.vault.client import Vault

_ADD = "`errandry wallet add`"

Secret = TypeVar("Secret", PaymentCard, Access)


class Sources:
    def __init__(self, ledger: Ledger, vault: Vault, outbound: Outbound) -> None:
        self._ledger, self._standing = ledger, ledger.standing
        self._vault, self._outbound = vault, outbound
        self._changing = asyncio.Lock()

    def pick(self, name: str, amount: Money) -> tuple[str, Holding]:
        """The one of that name, or else the default, if it can pay the amount."""
        sources, name = self._standing.sources, name.strip().lower()
        if not sources:
            raise ToolError(f"There is nothing to pay with. The owner can add a card with {_ADD}.")
        if not (holding := sources.get(name := name or self._standing.default_source)):
            known = ", ".join(sorted(sources))
            raise ToolError(f"The wallet has no source of that name. It has: {known}.")
        if why := self._unfit(holding, amount):
            others = [key for key, one in sorted(sources.items()) if not self._unfit(one, amount)]
            fix = f"Name another: {', '.join(others)}" if others else f"The owner can use {_ADD}"
            raise ToolError(f"The payment source {name} {why}. {fix}.")
        return name, holding

    async def check(self, holding: Holding, access: Access) -> None:
        await self._connected(holding, access).check()

    async def keep(
        self, name: str, holding: Holding, secret: PaymentCard | Access, default: bool
    ) -> None:
        """The first source is the default in any case."""
        async with self._changing:
            value = msgspec.json.encode(secret).decode()
            await self._vault.store(f"wallet {name}", _binding(holding), value)
            preferred = [a.SourcePreferred(name)] * (default or not self._standing.sources)
            self._ledger.arrange(a.SourceKept(name, holding), *preferred)

    async def drop(self, name: str) -> None:
        async with self._changing:
            await self._vault.remove(f"wallet {name}")
            heir = a.SourcePreferred(min(self._standing.sources.keys() - {name}, default=""))
            was_default = self._standing.default_source == name
            self._ledger.arrange(a.SourceDropped(name), *[heir] * was_default)

    def still_has(self, name: str, holding: Holding) -> bool:
        """Whether that name still leads to the same card or API, if perhaps with a new key."""
        now = self._standing.sources.get(name)
        return now is not None and _binding(now) == _binding(holding)

    async def card(self, name: str, holding: Holding) -> PaymentCard:
        return await self._secret(name, holding, PaymentCard)

    async def issuer(self, name: str, holding: Holding) -> Issuer:
        return self._connected(holding, await self._secret(name, holding, Access))

    def _connected(self, holding: Holding, access: Access) -> Issuer:
        return (Privacy if holding.kind == "privacy" else Stripe)(self._outbound, holding, access)

    async def _secret(self, name: str, holding: Holding, kind: type[Secret]) -> Secret:
        await self._vault.unlock()
        try:
            value = await self._vault.release(f"wallet {name}", _binding(holding))
        except ErrandryError:
            said = f"The vault no longer has the payment source {name}. Add it again with {_ADD}."
            raise ErrandryError(said) from None
        return msgspec.json.decode(value, type=kind)

    def _unfit(self, holding: Holding, amount: Money) -> str:
        if holding.has_expired(self._ledger.now()):
            return "has expired"
        if holding.currency not in ("", amount.currency):
            return f"pays only in {holding.currency}, not in {amount.currency}"
        if holding.kind != "card" and amount.amount > terms.MOST:
            return f"pays at most {terms.MOST:,} {holding.currency}"
        return ""


def _binding(holding: Holding) -> str:
    """So that a crash while a source is replaced cannot send its new key to the old address."""
    return f"{holding.kind} {holding.url or holding.last_four}"
