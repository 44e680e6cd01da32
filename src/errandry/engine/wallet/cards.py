"""The virtual card of one approval: having it made, looking for its charge, and closing it.

A request whose reply was lost may have made a card, even after we have looked for one. So every
card is made dormant, and only the one whose token is in the ledger is ever woken.
"""

import asyncio
import logging
import weakref

from msgspec.structs import replace

from errandry.core.browsing.steps import PaymentCard
from errandry.core.chat import MAIN
from errandry.core.errors import ErrandryError, ToolError
from errandry.core.ids import new_id
from errandry.core.limits import Money
from errandry.core.notices.notice import Queued, Words, notice_id
from errandry.core.tool import Finding
from errandry.core.wallet import (
    UNCLOSED,
    CardEnded,
    CardMade,
    CardOrdered,
    CardVoided,
    Holding,
    VirtualCard,
)
from errandry.engine.wallet.issuer import Charge, Issuer, from_cents, in_cents
from errandry.engine.wallet.line import IssuerTrouble
from errandry.engine.wallet.sources import Sources
from errandry.engine.wallet.terms import ISSUERS, limit_for
from errandry.ledger.ledger import Ledger

_PAUSES = (0, 1)  # before the second try at issuing, and the third
_FIRST_RETRY, _LONGEST_RETRY, _FAILURES_TO_TELL, _GIVE_UP_SECONDS = 30, 3600, 4, 30 * 86400
_CLOCKS_DIFFER = 2 * 86400
_CHECK_CENTS = 100  # Merchants try a card with up to so much before they charge it.

log = logging.getLogger(__name__)


class VirtualCards:
    def __init__(self, ledger: Ledger, sources: Sources) -> None:
        self._ledger, self._book, self._sources = ledger, ledger.virtual_cards, sources
        self._locks = weakref.WeakValueDictionary[str, asyncio.Lock]()

    async def issue(
        self, key: str, name: str, holding: Holding, merchant: str, amount: Money
    ) -> PaymentCard:
        async with self._lock(key):
            issuer = await self._sources.issuer(name, holding)
            order = CardOrdered(key, name, holding, amount, f"Errandry-{new_id()}{new_id()}")
            for pause in _PAUSES:
                try:
                    return await self._try(issuer, order, merchant)
                except IssuerTrouble as trouble:
                    if not trouble.passing:
                        raise
                await asyncio.sleep(pause)
            return await self._try(issuer, order, merchant)

    async def charged(self, key: str) -> Finding | None:
        if not (card := self._book.find(key)) or not card.token:
            return None  # No card was woken, so none can have been charged.
        who = ISSUERS[card.holding.kind]
        try:
            issuer = await self._sources.issuer(card.source, card.holding)
            return _finding(who, card.amount, await issuer.charges(card.token))
        except ErrandryError as error:
            return Finding("unsure", f"{who} could not be asked about the card. {error}")

    async def void(self, key: str) -> None:
        self._void(key)  # At once, so that an issue under way hands out nothing.
        async with self._lock(key):
            self._void(key)
            if (card := self._book.find(key)) and card.status in UNCLOSED:
                await self._close(card)

    async def close_if_due(self, key: str) -> None:
        async with self._lock(key):
            card = self._book.get(key)
            if card.due_at is not None and card.due_at <= self._ledger.now():
                await self._close(card)

    async def _try(self, issuer: Issuer, order: CardOrdered, merchant: str) -> PaymentCard:
        card = self._usable(order)
        if card and not card.token:
            order = replace(order, mark=card.mark)
            for token in await issuer.marked(card.mark, card.made_at - _CLOCKS_DIFFER):
                self._ledger.arrange(CardMade(order.id, token))
            card = self._usable(order)
        if not (token := card.token if card else ""):
            limit = limit_for(order.holding, order.amount)
            self._ledger.arrange(order)
            try:
                token = await issuer.make(order.mark, merchant, limit)
            except IssuerTrouble as trouble:
                if not (card or trouble.in_doubt):
                    self._ledger.arrange(CardEnded(order.id, "unmade"))
                raise
            self._ledger.arrange(CardMade(order.id, token))
        woken = await issuer.wake(token)
        self._usable(order)  # It may have been voided meanwhile.
        return woken

    def _usable(self, order: CardOrdered) -> VirtualCard | None:
        """What this approval has ordered so far, if it may go on."""
        card = self._book.find(order.id)
        if card is None or (card.status == "unmade" and not card.voided):
            return None
        ordered = card.source, card.holding, card.amount
        if ordered != (order.source, order.holding, order.amount) or card.is_spent(
            self._ledger.now()
        ):
            raise ToolError("This approval has had its card. Another payment needs a new one.")
        return card

    def _void(self, key: str) -> None:
        if self._book.find(key):
            self._ledger.arrange(CardVoided(key))

    async def _close(self, card: VirtualCard) -> None:
        """If it cannot be closed now, it is due again later."""
        try:
            issuer = await self._sources.issuer(card.source, card.holding)
            if card.token:
                await issuer.close(card.token)
            if not card.token or card.requests > 1:
                for token in await issuer.marked(card.mark, card.made_at - _CLOCKS_DIFFER):
                    await issuer.close(token)
        except (ErrandryError, OSError) as error:
            self._not_closed(card.id, str(error))
        else:
            self._ledger.arrange(CardEnded(card.id, "closed"))

    def _not_closed(self, key: str, why: str) -> None:
        card, now = self._book.get(key), self._ledger.now()
        log.warning("The virtual card %s could not be closed: %s", card.mark, why)
        gone = not self._sources.still_has(card.source, card.holding)
        hopeless = gone or now - card.made_at > _GIVE_UP_SECONDS
        if hopeless or card.failures + 1 >= _FAILURES_TO_TELL:
            who = ISSUERS[card.holding.kind]
            said = (
                f"A single-use card may still be open. Close the one marked {card.mark} at {who}."
            )
            told = Queued(notice_id(card.mark), MAIN, "trouble", body=Words(said, why))
            self._ledger.arrange(told, *[CardEnded(key, "abandoned")] * hopeless)
        if (card := self._book.get(key)).status in UNCLOSED:
            pause = min(_FIRST_RETRY << min(card.failures, 10), _LONGEST_RETRY)
            self._book.jot(replace(card, failures=card.failures + 1, retry_at=now + pause))

    def _lock(self, key: str) -> asyncio.Lock:
        return self._locks.setdefault(key, asyncio.Lock())


def _finding(who: str, amount: Money, charges: list[Charge]) -> Finding:
    least = max(1, min(in_cents(amount), _CHECK_CENTS + 1))
    held = [one.cents for one in charges if one.approved and not one.undone]
    if paid := sum(cents for cents in held if cents >= least):
        shown = from_cents(paid, amount.currency)
        return Finding("happened", f"{who} shows an approved charge of {shown} on the card.")
    seen = {
        "a check of the card": bool(held),
        "a declined charge": any(not one.approved for one in charges),
        "a charge that was taken back": any(one.approved and one.undone for one in charges),
    }
    only = " and ".join(words for words, happened in seen.items() if happened)
    return Finding("unsure", f"{who} shows no payment{f', only {only}' * bool(only)}.")
