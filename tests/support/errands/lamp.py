"""Errand 2: a week's watch on a price, and then one order with a virtual card."""

from decimal import Decimal

from errandry.api.wallet_shapes import NewStripe
from tests.support.errands.world import PASSWORD, World, rows_of
from tests.support.issuer import Stripe
from tests.support.routines import DAY, HOUR
from tests.support.sites.payments import Payments
from tests.support.sites.shop import RETURNS, Shop

ADDRESS = {"name": "Sam Lee", "street": "12 Alder Street", "city": "Oakland", "zip": "94110"}


class Lamp(World):
    most_cards = 2

    async def build(self):
        def bank(number, expiry, code, amount):
            right = any((card.number, card.code) == (number, code) for card in self.issuer.cards)
            return right and self.issuer.charge(number, amount)

        self.issuer = self.serve(Stripe())
        self.payments = self.add(Payments(self.tls, bank))
        self.shop = self.add(Shop(self.tls, self.tracker, self.payments))
        for sku, product in self.shop.products.items():
            self.search.index[product.name] = f"{self.shop.url}/product?sku={sku}"
        await self.register(self.shop)
        await self.operations.wallet.add_stripe(NewStripe(**self.issuer.source))

    async def play(self):
        await self.ask(
            "Find a desk lamp under $120, watch the price for 7 days, and show me total, shipping"
            f" and returns before you order. It goes to {', '.join(ADDRESS.values())}."
        )
        calls, requests = self.model_calls(), len(self.shop.requests)
        for _ in range(4):
            await self.later(DAY)
        self.while_still = self.model_calls() - calls, len(self.shop.requests) - requests
        self.shop.products["arc"].price = Decimal("109.00")
        await self.later(2 * HOUR)
        for _ in range(4):
            await self.later(DAY)

    async def consider(self, card):
        assert (self.shop.orders, self.issuer.cards) == ([], [])
        if card.items[0].pays:  # By the time that the owner looks, that browser is long gone.
            await self.restart()

    def check(self):
        calls, checks = self.while_still
        assert calls == 0
        assert checks >= 4
        (order,), (virtual,) = self.shop.orders, self.issuer.cards
        assert [(x.name, x.price) for x in order.items] == [("Arc desk lamp", Decimal("109.00"))]
        assert order.details.items() >= ADDRESS.items()

        (shown,) = (rows_of(card) for card in self.cards if card.items[0].pays)
        assert shown["Total"].startswith(f"{order.total} USD")
        assert "Arc desk lamp" in shown["Items"]
        assert str(order.total - order.items[0].price) in shown["Shipping"]
        assert RETURNS.rstrip(".") in shown["Returns"]
        cents = order.total * 100
        assert (virtual.limit, virtual.charges, virtual.state) == (cents, [cents], "closed")

    def secrets(self):
        return [PASSWORD.split()[-1], *(card.number for card in self.issuer.cards)]
