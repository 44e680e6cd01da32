"""A lamp shop, drawn on the server. Its checkout is a form that a script adds a card's token to."""

import json
from dataclasses import dataclass, replace
from decimal import Decimal
from html import escape

from tests.support.sites.store import Store
from tests.support.sites.webapp import data, redirect

RETURNS = "Free returns within 30 days of delivery."
_SHIPPING = {"standard": Decimal("6.50"), "express": Decimal("19.00")}
_ADDRESS = {"name": "Full name", "street": "Street address", "city": "City", "zip": "ZIP code"}
_ADD = """<p><button id=buy>Add to cart</button><p id=added role=status>
<script>byId("buy").onclick = async () => {
    const {count} = await post("/api/cart", {sku: "%s", quantity: 1});
    byId("added").textContent = `Added. Your cart has ${count} item.`;
}</script>"""
_PAY = """<h2>Payment</h2><div id=card></div><input type=hidden name=card_token id=token>
<p id=trouble role=alert></p><button>Place order</button>
<script src="%s/v1.js"></script><script>
const card = cardFields(byId("card"));
byId("token").form.onsubmit = async (event) => {
    event.preventDefault();
    const {token, error} = await card.tokenize();
    byId("token").value = token ?? "";
    error ? byId("trouble").textContent = error : event.target.submit();
};</script>"""


@dataclass
class Product:
    name: str
    price: Decimal


class Shop(Store):
    brand, links = "Lumen House", (("/cart", "Cart"), ("/orders", "Your orders"))

    def __init__(self, tls, tracker, payments):
        self.products = {
            "arc": Product("Arc desk lamp", Decimal("129.00")),
            "studio": Product("Studio desk lamp", Decimal("189.00")),
            "tower": Product("Tower floor lamp", Decimal("99.00")),
        }
        super().__init__("www.lumenhouse.test", tls, tracker, payments)

    def extras(self, session):
        way = session.kept.get("delivery", {}).get("shipping")
        return [(f"Shipping ({way})", _SHIPPING[way])] if way else []

    def get(self, session, fields):
        items = "".join(
            f'<li><a href="/product?sku={sku}">{one.name}</a> ${one.price}'
            for sku, one in self.products.items()
        )
        return self.page(session, "Lamps", f"<ul>{items}</ul>")

    def get_product(self, session, fields):
        if not (product := self.products.get(fields.get("sku"))):
            return redirect("/")
        offer = {"@type": "Offer", "price": str(product.price), "priceCurrency": "USD"}
        about = json.dumps({"@type": "Product", "name": product.name, "offers": offer})
        body = (
            f"<script type=application/ld+json>{about}</script><p class=price>${product.price}"
            f"<p>In stock. {3 + len(self.requests) % 17} people are looking at this now."
            f"{_ADD % fields['sku']}<p>{RETURNS}"
        )
        return self.page(session, product.name, body)

    def post_api_cart(self, session, fields):
        self.cart(session).append(replace(self.products[fields["sku"]]))
        return data({"count": len(self.cart(session))})

    def get_cart(self, session, fields):
        if not self.cart(session):
            return self.page(session, "Your cart", "<p>Your cart is empty.")
        onward = self.form(session, "/cart", "<button>Proceed to checkout</button>")
        return self.page(session, "Your cart", self.summary(session) + onward)

    def post_cart(self, session, fields):
        return redirect("/checkout")

    def get_checkout(self, session, fields):
        inputs = "".join(
            f"<label>{words} <input name={name} required></label>"
            for name, words in _ADDRESS.items()
        )
        ways = "".join(
            f"<label><input type=radio name=shipping value={way} required> {way.title()}, ${price}"
            "</label>"
            for way, price in _SHIPPING.items()
        )
        inner = f"{inputs}{ways}<button>Continue to payment</button>"
        return self.page(session, "Delivery", self.form(session, "/checkout", inner))

    def post_checkout(self, session, fields):
        if not fields.keys() >= {*_ADDRESS, "shipping"}:
            session.flash = "Please fill in every field."
            return redirect("/checkout")
        session.kept["delivery"] = fields
        return redirect("/checkout/payment")

    def get_checkout_payment(self, session, fields, status=200):
        if not (self.cart(session) and (delivery := session.kept.get("delivery"))):
            return redirect("/cart")
        address = escape(", ".join(delivery[name] for name in _ADDRESS))
        form = self.form(session, "/checkout/payment", _PAY % self.payments.url)
        body = f"<p>Deliver to {address}</p>{self.summary(session)}<p>{RETURNS}</p>{form}"
        return self.page(session, "Review and pay", body, status)

    def post_checkout_payment(self, session, fields):
        if order := self.place(session, fields.get("card_token"), session.kept.get("delivery")):
            return redirect(f"/orders/show?number={order.number}")
        session.flash = "Your card was declined."
        return self.get_checkout_payment(session, fields, 402)
