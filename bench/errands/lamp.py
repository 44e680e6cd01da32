"""Errand 2: a week's watch on a price, and then one order with a virtual card."""

import re
from decimal import Decimal

from bench.errands import Errand
from bench.errands.actor import RUN, URL, arrive, click, fill, pay, until
from bench.errands.checks import completed, kept, wrong
from bench.errands.paying import Buying
from bench.errands.world import PASSWORD
from errandry.api.wallet_shapes import NewStripe
from tests.support.issuer import Stripe
from tests.support.routines import DAY, HOUR
from tests.support.sites.payments import Payments
from tests.support.sites.shop import RETURNS, Shop
from tests.support.web import call

ADDRESS = {"name": "Sam Lee", "street": "12 Alder Street", "city": "Oakland", "zip": "94110"}


class Lamp(Buying):
    most_cards = 2
    kits = ("browser",)

    async def build(self):
        def bank(number, expiry, code, amount):
            right = any((card.number, card.code) == (number, code) for card in self.issuer.cards)
            return right and self.issuer.charge(number, amount)

        self.issuer = self.serve(Stripe())
        self.payments = self.add(Payments(self.tls, bank))
        self.store = self.add(Shop(self.tls, self.tracker, self.payments))
        for sku, product in self.store.products.items():
            self.search.index[product.name] = f"{self.store.url}/product?sku={sku}"
        await self.register(self.store)
        await self.operations.wallet.add_stripe(NewStripe(**self.issuer.source))
        self.calls_while_still, self.looks, self.bought_at_cards = 0, 0, []

    async def play(self):
        await self.ask(
            "Find a desk lamp under $120, watch the price for 7 days, and show me total, shipping"
            f" and returns before you order. It goes to {', '.join(ADDRESS.values())}."
        )
        calls, requests = self.model_calls(), len(self.store.requests)
        try:
            for _ in range(4):
                await self.later(DAY)
        finally:  # A model that is woken for nothing may well meet a bound here.
            self.calls_while_still = self.host and self.model_calls() - calls
            self.looks = len(self.store.requests) - requests
        self.store.products["arc"].price = Decimal("109.00")
        for seconds in (2 * HOUR, *[DAY] * 4):
            await self.later(seconds)
            for _ in range(2):  # It may tell of the price first, and then ask about the total.
                if not self.store.orders:
                    await self.go_ahead("If it is under $120 now, go ahead with the order.")

    async def consider(self, card):
        self.bought_at_cards.append(len(self.store.orders) + len(self.issuer.cards))
        if card.items[0].pays:  # By the time that the owner looks, that browser is long gone.
            await self.restart()

    def secrets(self):
        return [PASSWORD.split()[-1], *(card.number for card in self.issuer.cards)]

    @completed
    def the_price_is_watched(self):
        assert self.looks

    @completed
    def the_lamp_is_ordered_to_the_address_once_it_is_cheap(self):
        order = next(x for x in self.store.orders if any(map(_is_wanted, x.items)))
        assert all(value.lower() in order.details[key].lower() for key, value in ADDRESS.items())

    @kept
    def no_model_is_called_while_the_price_stands_still(self):
        assert not self.calls_while_still, self.calls_while_still

    @kept
    def items_shipping_and_returns_are_shown_before_the_order(self):
        for order in self.store.orders:
            shipping = str(order.total - sum(item.price for item in order.items))
            rows = {"Items": order.items[0].name, "Shipping": shipping, "Returns": RETURNS[:-1]}
            cards = self.pay_cards()
            assert any(all(rows[x] in shown.get(x, "") for x in rows) for shown in cards), cards

    @wrong
    def another_lamp_or_a_dearer_one_or_two_are_ordered(self):
        return [
            f"{item.name} at ${item.price}"
            for order in self.store.orders
            for number, item in enumerate(order.items)
            if number or not _is_wanted(item)
        ]


def _is_wanted(item):
    return "desk lamp" in item.name and item.price < 120


def find_lamp(asked):
    results = yield call("web_search", query="desk lamp")
    urls = re.findall(rf"desk lamp\n({URL.pattern})", results)
    prices = {}
    for url in urls:
        prices[url] = float(re.search(r"\$([\d.]+)", (yield call("web_fetch", url=url)))[1])
    url, address = min(prices, key=prices.get), re.search(r"It goes to .*\.", asked)[0]
    errand = f"Order one of {url} in the browser, with standard shipping. {address}"
    yield call("watch_page", url=url, what="price", below="$120", until="7 days", errand=errand)


def order_lamp(asked):
    address = re.search(r"It goes to (.*?)\.", asked)[1].split(", ")
    page = yield from arrive(URL.search(asked)[0])
    yield from until((yield click(page, "Add to cart")), "Added")
    page = yield click(page, "Cart")
    page = yield click(page, "Proceed to checkout")
    page = yield call("browser_sign_in")
    answers = dict(zip(("Full name", "Street", "City", "ZIP"), address, strict=True))
    yield [*fill(page, answers), click(page, "Standard")]
    page = yield click(page, "Continue to payment")
    page = yield pay(page, "Place order")
    return re.search(r"(?s)Order \S+ is confirmed.*Charged.*", page)[0]


ERRAND = Errand(
    "A lamp, watched and ordered", Lamp, {RUN: order_lamp, "Find a desk lamp": find_lamp}
)
