"""Single-use cards from Privacy.com. Its API has no idempotency, so the memo holds our mark."""

import datetime as dt
from typing import Generic, TypeVar
from urllib.parse import urlencode

import msgspec
from msgspec import Struct

from errandry.core.browsing.steps import PaymentCard
from errandry.core.limits import Money
from errandry.core.wallet import Holding
from errandry.egress.outbound import Outbound
from errandry.engine.wallet.issuer import Access, Charge, Token, in_cents
from errandry.engine.wallet.line import MAX_PAGES, IssuerTrouble, Line

NAME, URL = "Privacy.com", "https://api.privacy.com"
_MEMO_CHARS, _PAGE_SIZE = 50, 50

T = TypeVar("T")


class _Card(Struct):
    token: Token
    state: str
    memo: str | None = None
    pan: str | None = None
    cvv: str | None = None
    exp_month: str | None = None
    exp_year: str | None = None


class _Transaction(Struct):
    amount: int
    result: str
    status: str
    authorization_amount: int | None = None


class _Page(Struct, Generic[T]):
    data: list[T]
    total_pages: int


class Privacy:
    def __init__(self, outbound: Outbound, holding: Holding, access: Access) -> None:
        self._line = Line(outbound, NAME, f"{holding.url}/v1", "api-key", access.key)
        self._access = access

    async def check(self) -> None:
        await self._line.call("GET", "/cards?page_size=1", _Page[_Card])

    async def make(self, mark: str, merchant: str, limit: Money) -> str:
        made = await self._write(
            "POST",
            "/cards",
            type="SINGLE_USE",
            state="PAUSED",
            memo=f"{mark} {merchant}"[:_MEMO_CHARS],
            spend_limit=in_cents(limit),
            spend_limit_duration="FOREVER",  # A small charge does not close it.
        )
        return made.token

    async def marked(self, mark: str, since: float) -> list[str]:
        begin = dt.datetime.fromtimestamp(since, dt.UTC).date().isoformat()
        cards = await self._all("/cards", _Page[_Card], begin=begin)
        return [card.token for card in cards if (card.memo or "").startswith(mark)]

    async def wake(self, token: str) -> PaymentCard:
        card = await self._line.call("GET", f"/cards/{token}", _Card)
        month, year = card.exp_month or "", card.exp_year or ""
        if not (card.pan and card.cvv and month.isdecimal() and year.isdecimal()):
            raise IssuerTrouble(f"{NAME} shows no card numbers to this API key. Ask it for that.")
        if card.state == "PAUSED":
            card.state = (await self._write("PATCH", f"/cards/{token}", state="OPEN")).state
        if card.state != "OPEN":
            raise IssuerTrouble(f"The card is not open at {NAME}. It may have been used.")
        billing = self._access.holder, self._access.postcode
        return PaymentCard(card.pan, int(month), int(year), card.cvv, *billing)

    async def close(self, token: str) -> None:
        card = await self._line.call("GET", f"/cards/{token}", _Card)
        if card.state != "CLOSED":
            card = await self._write("PATCH", f"/cards/{token}", state="CLOSED")
        if card.state != "CLOSED":
            raise IssuerTrouble(f"{NAME} has left the card open.")

    async def charges(self, token: str) -> list[Charge]:
        return [
            Charge(
                one.authorization_amount or one.amount,
                approved=one.result == "APPROVED",
                undone=one.status in ("VOIDED", "EXPIRED"),
            )
            for one in await self._all("/transactions", _Page[_Transaction], card_token=token)
        ]

    async def _write(self, method: str, path: str, **fields: str | int) -> _Card:
        headers = (("content-type", "application/json"),)
        return await self._line.call(method, path, _Card, headers, msgspec.json.encode(fields))

    async def _all(self, path: str, pages: type[_Page[T]], **wanted: str) -> list[T]:
        found: list[T] = []
        for number in range(1, MAX_PAGES + 1):
            query = urlencode({**wanted, "page": number, "page_size": _PAGE_SIZE})
            page = await self._line.call("GET", f"{path}?{query}", pages)
            found += page.data
            if number >= page.total_pages:
                return found
        raise IssuerTrouble(f"{NAME} has over {MAX_PAGES} pages to look through.")
