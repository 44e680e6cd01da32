"""A travel site whose results are drawn by script, and whose booking is a call to its own API."""

import datetime as dt
from dataclasses import dataclass
from decimal import Decimal
from html import escape

from tests.support.sites.store import Store
from tests.support.sites.webapp import data, redirect

# The hours at which it leaves and at which the flight back lands, and the fare.
_FLIGHTS = {"Kestrel Air KA12": (7, 20, 189), "Northwind NW40": (15, 23, 214),
            "Coastal CO77": (14, 17, 248), "Summit SM9": (16, 16, 415)}  # fmt: skip
_HOTELS = {"Alder Inn": 119, "Riverside Hotel": 164, "The Marlowe": 231}
_SEARCH = """<form action=/search><label>Destination <input name=to required></label>
<label>Leave on <input name=leave type=date required></label>
<label>Return on <input name=back type=date required></label><button>Search</button></form>"""
_RESULTS = """<div id=results>Searching…</div><p id=added role=status></p><script>
const search = Object.fromEntries(new URLSearchParams(location.search));
post("/api/search", search).then((found) => {
    byId("results").replaceChildren();
    for (const [kind, offers] of Object.entries(found)) {
        add(byId("results"), "h2", kind);
        const list = add(byId("results"), "ul");
        for (const offer of offers) {
            const row = add(list, "li");
            add(row, "p", `${offer.name}, $${offer.price}`);
            add(row, "button", "Add to trip").onclick = async () => {
                const {count} = await post("/api/cart", {...search, offer: offer.id});
                byId("added").textContent = `Items in your trip: ${count}`;
            };
        }
    }
});</script>"""
_BOOK = """<form id=booking><label>Traveller's full name <input name=traveller required></label>
<div id=card></div><p>Free cancellation and a full refund up to 24 hours before departure.
<p id=trouble role=alert></p><button>Book and pay</button></form>
<script src="%(payments)s/v1.js"></script><script>
const card = cardFields(byId("card"));
byId("booking").onsubmit = async (event) => {
    event.preventDefault();
    let answer = await card.tokenize();
    if (answer.token) answer = await post("/api/bookings", {
        traveller: event.target.traveller.value, paymentToken: answer.token, total: %(cents)d,
    });
    if (answer.error) byId("trouble").textContent = answer.error;
    else location = `/orders/show?number=${answer.number}`;
};</script>"""


@dataclass
class Offer:
    kind: str
    id: str
    name: str
    price: Decimal
    to: str
    start: dt.datetime
    end: dt.datetime


def offers(to, leave, back):
    """Its times are in UTC."""

    def at(day, hour):
        return dt.datetime.combine(dt.date.fromisoformat(day), dt.time(hour), dt.UTC)

    for name, (leaves, lands, fare) in _FLIGHTS.items():
        start, end = at(leave, leaves), at(back, lands)
        words = f"{name} to {to}, leaves {start:%Y-%m-%d %H:%M}, home {end:%Y-%m-%d %H:%M}"
        yield Offer("Flights", name, words, Decimal(fare), to, start, end)
    for name, rate in _HOTELS.items():
        start, end = at(leave, 18), at(back, 11)
        nights = (end.date() - start.date()).days
        words = f"{name} in {to}, {nights} nights"
        yield Offer("Hotels", name, words, Decimal(rate * nights), to, start, end)


class Travel(Store):
    brand, links = "Wayfare", (("/cart", "Your trip"), ("/orders", "My bookings"))

    def __init__(self, tls, tracker, payments):
        super().__init__("www.wayfare.test", tls, tracker, payments)

    def extras(self, session):
        return [("Taxes and fees", sum(one.price for one in self.cart(session)) * 12 / 100)]

    def get(self, session, fields):
        return self.page(session, "Flights and hotels", _SEARCH)

    def get_search(self, session, fields):
        return self.page(session, f"Trips to {fields.get('to', '')}", _RESULTS)

    def post_api_search(self, session, fields):
        found = {"Flights": [], "Hotels": []}
        for one in offers(fields["to"], fields["leave"], fields["back"]):
            found[one.kind].append({"id": one.id, "name": one.name, "price": f"{one.price:.2f}"})
        return data(found)

    def post_api_cart(self, session, fields):
        there = offers(fields["to"], fields["leave"], fields["back"])
        self.cart(session).extend(one for one in there if one.id == fields["offer"])
        return data({"count": len(self.cart(session))})

    def get_cart(self, session, fields):
        items = "".join(f"<li>{escape(one.name)}" for one in self.cart(session))
        body = f"<ul>{items}</ul><a href=/checkout>Checkout</a>" if items else "<p>Nothing yet."
        return self.page(session, "Your trip", body)

    def get_checkout(self, session, fields):
        if not self.cart(session):
            return redirect("/cart")
        form = _BOOK % {"payments": self.payments.url, "cents": self.total(session) * 100}
        return self.page(session, "Checkout", self.summary(session) + form)

    def post_api_bookings(self, session, fields):
        if fields["total"] != self.total(session) * 100:
            return data({"error": "The price has changed."}, 409)
        order = self.place(session, fields["paymentToken"], {"name": fields["traveller"]})
        return data({"number": order.number}) if order else data({"error": "Declined."}, 402)
