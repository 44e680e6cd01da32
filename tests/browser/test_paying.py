"""A checkout: its card, the total that it binds, and a crash in the middle of it."""

import re
import threading
from urllib.parse import parse_qs

import pytest

from tests.support.driving import html, on, redirect, rows
from tests.support.issuer import Stripe
from tests.support.owner import eventually
from tests.support.web import HANG_UP, call

NUMBER = "4000056655665556"


class Shop:
    def __init__(self, site):
        self.total, self.charged, self.orders, self.answer = "49.90", None, ["49.90"], None
        site.pages |= {"/": self.checkout, "/pay": self.pay, "/orders": self.listing}
        self.steps = call("browser_open", url=site.url), on("Place", "pay", total="49.90 USD")

    def checkout(self, _):
        return html(
            f"""<h1>Checkout</h1><a href=/orders>Your orders</a><table>
            <tr><td>Desk lamp × 1<td>$44.90<tr><td>Shipping<td>$5.00<tr><td>Total<td>${self.total}
            </table><p>Free returns within 30 days.</p><form method=post action=/pay>
            <input type=hidden name=total value={self.charged or self.total}>
            <label>Card number <input name=n autocomplete=cc-number></label>
            <label>Expiry <input name=e autocomplete=cc-exp></label>
            <label>CVC <input name=c autocomplete=cc-csc></label>
            <button>Place order</button></form>"""
        )

    def pay(self, request):
        self.number = parse_qs(request.body.decode())["n"][0].replace(" ", "")
        return self.answer() if self.answer else redirect("/orders")

    def listing(self, _):
        return html("".join(f"<p>Desk lamp, ${total}</p>" for total in self.orders))


@pytest.fixture
def shop(owner, site):
    owner.api("POST", "/wallet/card", {"number": NUMBER, "expiry": "3/39", "code": "737"})
    return Shop(site)


def test_a_total_that_changes_after_the_yes_voids_it(owner, model, site, shop):
    model.script(*shop.steps, on("Place"), on("Place", "pay", total="59.90 USD"))
    view = owner.run()
    shown = rows(view)
    assert (shown["Total"][:9], view["cards"][0]["offers"]) == ("49.90 USD", ["once"])
    assert "Desk lamp" in shown["Items"]
    assert "you did not give it" in view["cards"][0]["items"][0]["destinations"][0]["origin"]
    assert ("5.00" in shown["Shipping"], "30 days" in shown["Returns"]) == (True, True)

    owner.set(browser_seconds=0.01)
    eventually(lambda: not owner.processes("errandry.browser"))
    owner.set(browser_seconds=180)
    shop.total, shop.charged = "59.90", "99.00"
    view = owner.approve(view)
    assert "the total is now" in model.results[1]
    assert "Use browser_pay" in model.results[2]

    view = owner.approve(view)
    assert "more than the approved total" in model.results[3]
    assert ([receipt["outcome"] for receipt in view["receipts"]], site.writes) == (
        ["failed"] * 2,
        [],
    )


def test_an_order_that_may_have_left_is_never_called_unpaid(owner, model, site):
    site.pages["/"] = html(
        """<h1>Checkout</h1><p>Total $49.90</p><button id=x>Place order</button><script>
        const post = (to, data) => fetch(to, {method: 'POST', body: JSON.stringify(data)});
        x.onclick = () => post('/order', {}).then(() => post('/points', {total: 499000}));
        </script>"""
    )
    model.script(call("browser_open", url=site.url), on("Place", "pay", total="49.90 USD"))
    (receipt,) = owner.approve(owner.run())["receipts"]
    assert (receipt["outcome"], site.writes) == ("unknown", [("POST", "/order", b"{}")])


def test_limits_refuse_a_payment_without_a_card_and_a_declined_card_is_closed(
    owner, model, site, servers
):
    shop, issuer = Shop(site), servers(Stripe())
    owner.api("POST", f"/wallet/{issuer.kind}", issuer.source)
    shop.answer = lambda: html(f"Card {shop.number} was declined.", 402)
    model.script(
        *shop.steps,
        call("browser_open", url=site.url),
        call("set_limits", max_total="40 USD"),
        shop.steps[1],
    )
    view = owner.approve(owner.run())

    assert (view["state"], len(site.writes)) == ("completed", 1)
    assert ("was declined" in model.results[1], "max_total" in model.results[4]) == (True, True)
    assert [(card.number, card.limit, card.state) for card in issuer.cards] == [
        (shop.number, 4990, "closed")
    ]
    assert shop.number.encode() not in owner.stored_bytes() + model.requests[-1].body


@pytest.mark.parametrize(("placed", "outcome"), [(True, "done"), (False, "unknown")])
def test_after_a_crash_the_order_is_looked_for_and_never_paid_again(
    owner, model, site, shop, placed, outcome
):
    arrived = threading.Event()

    def hang():
        shop.orders += ["49.90"] * placed
        arrived.set()
        return site.closing.wait() and HANG_UP

    shop.answer = hang
    model.script(*shop.steps)
    view = owner.run()
    owner.api("POST", f"/approvals/{view['cards'][0]['id']}/approve", {})
    assert arrived.wait(60)
    owner.crash_and_restart()

    (receipt,) = owner.rest(view["id"])["receipts"]
    assert (receipt["outcome"], len(site.writes), shop.number) == (outcome, 1, NUMBER)
    assert re.search("/orders (has a|shows no) new order", receipt["evidence"])
    assert NUMBER.encode() not in owner.stored_bytes()
