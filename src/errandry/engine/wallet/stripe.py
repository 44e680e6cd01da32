"""Single-use cards from Stripe Issuing. Our mark is their metadata and their idempotency key."""

from collections.abc import Mapping
from typing import Generic, TypeVar
from urllib.parse import urlencode

from msgspec import Struct

from errandry.core.browsing.steps import PaymentCard
from errandry.core.http import Headers
from errandry.core.limits import Money
from errandry.core.wallet import Holding
from errandry.egress.outbound import Outbound
from errandry.engine.wallet.issuer import Access, Charge, Token, in_cents
from errandry.engine.wallet.line import MAX_PAGES, IssuerTrouble, Line

NAME, URL = "Stripe", "https://api.stripe.com"
CURRENCIES = ("USD", "EUR", "GBP")
_VERSION = (("stripe-version", "2026-03-25.dahlia"),)  # The first with lifecycle controls.


class _Object(Struct):
    id: Token


class _Address(Struct):
    postal_code: str | None = None


class _Billing(Struct):
    address: _Address


class _Cardholder(_Object):
    name: str
    status: str
    billing: _Billing


class _Card(_Object):
    status: str
    exp_month: int
    exp_year: int
    cardholder: _Cardholder
    metadata: dict[str, str]
    number: str | None = None
    cvc: str | None = None


class _Authorization(_Object):
    amount: int
    approved: bool
    status: str


T = TypeVar("T")
Listed = TypeVar("Listed", bound=_Object)


class _List(Struct, Generic[T]):
    data: list[T]
    has_more: bool


class Stripe:
    def __init__(self, outbound: Outbound, holding: Holding, access: Access) -> None:
        self._line = Line(outbound, NAME, f"{holding.url}/v1/issuing", "Bearer", access.key)
        self._cardholder = holding.cardholder

    async def check(self) -> None:
        if (await self._get(f"/cardholders/{self._cardholder}", _Cardholder)).status != "active":
            raise IssuerTrouble(f"This cardholder is not active. Activate it at {NAME}.")

    async def make(self, mark: str, merchant: str, limit: Money) -> str:
        fields = {
            "cardholder": self._cardholder,
            "currency": limit.currency.lower(),
            "type": "virtual",
            "status": "inactive",
            "lifecycle_controls[cancel_after][payment_count]": "1",
            "spending_controls[spending_limits][0][amount]": str(in_cents(limit)),
            "spending_controls[spending_limits][0][interval]": "all_time",
            "metadata[mark]": mark,
            "metadata[merchant]": merchant,
        }
        return (await self._post("/cards", fields, (("idempotency-key", mark),))).id

    async def marked(self, mark: str, since: float) -> list[str]:
        wanted = {"cardholder": self._cardholder, "created[gte]": str(int(since))}
        cards = await self._all("/cards", _List[_Card], wanted)
        return [card.id for card in cards if card.metadata.get("mark") == mark]

    async def wake(self, token: str) -> PaymentCard:
        query = urlencode([("expand[]", "number"), ("expand[]", "cvc")])
        card = await self._get(f"/cards/{token}?{query}", _Card)
        if not (card.number and card.cvc):
            raise IssuerTrouble(f"{NAME} shows no card numbers to this API key. Check its rights.")
        if card.status == "inactive":
            card.status = (await self._post(f"/cards/{token}", {"status": "active"})).status
        if card.status != "active":
            raise IssuerTrouble(f"The card is not active at {NAME}. It may have been used.")
        billing = card.cardholder.name, card.cardholder.billing.address.postal_code or ""
        return PaymentCard(card.number, card.exp_month, card.exp_year, card.cvc, *billing)

    async def close(self, token: str) -> None:
        card = await self._get(f"/cards/{token}", _Card)
        if card.status != "canceled":
            card = await self._post(f"/cards/{token}", {"status": "canceled"})
        if card.status != "canceled":
            raise IssuerTrouble(f"{NAME} has left the card open.")

    async def charges(self, token: str) -> list[Charge]:
        return [
            Charge(one.amount, one.approved, undone=one.status in ("reversed", "expired"))
            for one in await self._all("/authorizations", _List[_Authorization], {"card": token})
        ]

    async def _get(self, path: str, returns: type[T]) -> T:
        return await self._line.call("GET", path, returns, _VERSION)

    async def _post(self, path: str, fields: Mapping[str, str], headers: Headers = ()) -> _Card:
        headers += (*_VERSION, ("content-type", "application/x-www-form-urlencoded"))
        return await self._line.call("POST", path, _Card, headers, urlencode(fields).encode())

    async def _all(
        self, path: str, pages: type[_List[Listed]], wanted: Mapping[str, str]
    ) -> list[Listed]:
        found: list[Listed] = []
        for _ in range(MAX_PAGES):
            after = {"starting_after": found[-1].id} if found else {}
            page = await self._get(f"{path}?{urlencode({**wanted, 'limit': 100, **after})}", pages)
            found += page.data
            if not page.has_more:
                return found
        raise IssuerTrouble(f"{NAME} has over {MAX_PAGES} pages to look through.")
