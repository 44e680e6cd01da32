"""The wallet as a checkout uses it. A `key` names one approved payment, also on a repeat."""

import asyncio
import contextlib
import hashlib
import logging
import math
from collections.abc import AsyncIterator

from errandry.core.browsing.steps import PaymentCard
from errandry.core.errors import ErrandryError, ToolError
from errandry.core.limits import Money
from errandry.core.tool import Finding
from errandry.core.wallet import UNCLOSED, Holding, Source, VirtualCardEvent
from errandry.egress.outbound import Outbound
from errandry.engine.wallet import terms
from errandry.engine.wallet.cards import VirtualCards
from errandry.engine.wallet.issuer import Access
from errandry.engine.wallet.sources import Sources
from errandry.ledger.ledger import Ledger, SideEvent
from errandry.loops import NEXT_HOST_RETRY, doze, keep_going
from errandry.vault.client import Vault

_LONGEST_NAP = 20  # The clock jumps when the machine has slept.
_AT_ONCE, _MERCHANT_CHARS = 8, 100

log = logging.getLogger(__name__)


class Wallet:
    def __init__(self, ledger: Ledger, vault: Vault, outbound: Outbound) -> None:
        self._ledger, self._book = ledger, ledger.virtual_cards
        self._sources = Sources(ledger, vault, outbound)
        self._cards = VirtualCards(ledger, self._sources)
        self.busy = self._failed = False

    def source(self, name: str, amount: Money) -> Source:
        """Without a name, the default. Raises ToolError if it cannot pay the amount."""
        name, holding = self._sources.pick(name, amount)
        return Source(name, terms.for_approval(holding, amount))

    async def issue(self, name: str, key: str, merchant: str, amount: Money) -> PaymentCard:
        """A repeat gives the same card, or ToolError once that has been used or closed.

        A stored card is given as often as it is asked for.
        """
        name, holding = self._sources.pick(name, amount)
        merchant = "".join(filter(str.isprintable, " ".join(merchant[:_MERCHANT_CHARS].split())))
        try:
            if holding.kind == "card":
                return await self._sources.card(name, holding)
            return await self._cards.issue(_id(key), name, holding, merchant, amount)
        except ErrandryError as error:
            raise ToolError(f"The payment source {name} gave no card. {error}") from None

    async def charged(self, key: str) -> Finding | None:
        """What the issuer shows, or None if there is no virtual card. It changes nothing."""
        return await self._cards.charged(_id(key))

    async def void(self, key: str) -> None:
        """Close its card now. If that fails, it is tried again later."""
        try:
            await self._cards.void(_id(key))
        except Exception as error:  # The card's time still runs out.
            _log("A virtual card could not be voided", error)

    async def keep(
        self, name: str, holding: Holding, secret: PaymentCard | Access, default: bool
    ) -> None:
        """Add or replace a source. Raises IssuerTrouble if an issuer does not take the key."""
        if isinstance(secret, Access):
            await self._sources.check(holding, secret)
        if not self._sources.still_has(name, holding):
            await self._void_all(name)
        await self._sources.keep(name, holding, secret, default)

    async def remove(self, name: str) -> None:
        await self._void_all(name)
        await self._sources.drop(name)
        await self._void_all(name)  # With the key gone, this tells the owner of any that are left.

    async def catch_up(self) -> None:
        """Return once every card that is due has been closed, or put off."""
        while due := self._book.due(self._ledger.now(), _AT_ONCE):
            await asyncio.gather(*map(self._cards.close_if_due, due))

    def wake_at(self) -> float | None:
        """When a card is next to be closed."""
        due = self._book.next_due(-math.inf)
        return self._ledger.now() + NEXT_HOST_RETRY if self._failed else due

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Close each card when its time is up."""
        changed = asyncio.Event()

        def observe(event: SideEvent) -> None:
            if isinstance(event, VirtualCardEvent):
                changed.set()

        closing = keep_going("virtual cards", lambda: self._keep_time(changed))
        try:
            with self._ledger.observing(observe):
                yield
        finally:
            closing.cancel()
            await asyncio.gather(closing, return_exceptions=True)

    async def _void_all(self, name: str) -> None:
        mine = (card.id for card in self._book.all(*UNCLOSED) if card.source == name)
        await asyncio.gather(*map(self._cards.void, mine))

    async def _keep_time(self, changed: asyncio.Event) -> None:
        while True:
            changed.clear()
            nap: float | None = _LONGEST_NAP
            self.busy, self._failed = True, False
            try:
                await self.catch_up()
                due = self._book.next_due(-math.inf)
                nap = None if due is None else min(due - self._ledger.now(), _LONGEST_NAP)
            except Exception as error:
                self._failed = True
                _log("Virtual cards cannot be closed for now", error)
            self.busy = False
            await doze(changed, nap)


def _log(what: str, error: Exception) -> None:
    log.error("%s: %s", what, error, exc_info=not isinstance(error, ErrandryError))


def _id(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:24]
