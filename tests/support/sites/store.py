"""What a shop and a travel site share: a cart, a checkout that takes a token, and past orders."""

from dataclasses import dataclass
from decimal import Decimal
from html import escape

from tests.support.sites.webapp import WebApp, redirect


@dataclass
class Order:
    number: str
    user: str
    items: list
    total: Decimal
    details: dict
    charge: str


class Store(WebApp):
    """An item has a `name` and a `price`. `extras` gives the other lines of the bill."""

    members_only = ("/checkout", "/orders", "/api/bookings")

    def __init__(self, host, tls, tracker, payments):
        self.payments, self.orders = payments, []
        super().__init__(host, tls, tracker)

    def cart(self, session):
        return session.kept.setdefault("cart", [])

    def extras(self, session):
        return []

    def total(self, session):
        prices = (item.price for item in self.cart(session))
        return sum(prices) + sum(amount for _, amount in self.extras(session))

    def summary(self, session):
        cart = self.cart(session)
        rows = [
            *((item.name, item.price) for item in cart),
            ("Subtotal", sum(item.price for item in cart)),
            *self.extras(session),
            ("Total", self.total(session)),
        ]
        cells = "".join(f"<tr><td>{escape(name)}<td>${amount:,.2f}" for name, amount in rows)
        return f"<section><h2>Order summary</h2><table>{cells}</table></section>"

    def place(self, session, token, details):
        """The order, or None if the card was declined."""
        total = self.total(session)
        if not (charge := self.cart(session) and self.payments.charge(self.host, token, total)):
            return None
        number, items = f"A-{7301 + len(self.orders)}", session.kept.pop("cart")
        self.orders.append(Order(number, session.user, items, total, details, charge.id))
        return self.orders[-1]

    def get_orders(self, session, fields):
        rows = "".join(
            f"<tr><td><a href='/orders/show?number={one.number}'>{one.number}</a>"
            f"<td>{escape(', '.join(item.name for item in one.items))}<td>${one.total:,.2f}"
            for one in self.orders
            if one.user == session.user
        )
        return self.page(session, "Your orders", f"<table>{rows}</table>" if rows else "<p>None.")

    def get_orders_show(self, session, fields):
        mine = {one.number: one for one in self.orders if one.user == session.user}
        if not (order := mine.get(fields.get("number"))):
            return redirect("/orders")
        receipt = f"{self.payments.url}/receipt?charge={order.charge}"
        body = f"<p>Order {order.number} is confirmed.<p><iframe title=Receipt src={receipt}>"
        return self.page(session, "Thank you", f"{body}</iframe>")
