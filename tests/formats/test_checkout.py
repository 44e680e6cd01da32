"""An order read from a page's boxes, and a card laid out over a page's fields."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errandry.core.browsing.sights import Checkout
from errandry.core.browsing.steps import PaymentCard
from errandry.core.errors import ToolError
from errandry.formats.checkout.entries import entries_for
from errandry.formats.checkout.lines import Box, Outline
from errandry.formats.checkout.order import order_in
from errandry.formats.controls.facts import Field

URL = "https://shop.example.com/checkout"
CARD = PaymentCard("4242424242424242", 3, 2031, "737", "Ada Byron", "N1 9GU")


def box(part):
    """A list is a block, and bars part the cells of a row."""
    if isinstance(part, Box):
        return part
    if isinstance(part, list):
        return Box(boxes=tuple(map(box, part)))
    return row(*part.split("|")) if "|" in part else Box(part)


def row(*cells):
    return Box(boxes=tuple(map(box, cells)), row=True)


def of_kind(kind, *parts):
    return Box(boxes=tuple(map(box, parts)), kind=kind)


def read(*parts, button="Place order", **more):
    return order_in([Outline(box(list(parts)), **more)], button, URL)


TOTALS = [
    (["Subtotal|$40.00", "Total savings|$9.00", "Total tax|$3.20", "Order total|$48.20"], "48.20"),
    (["Item total: $40", "Total before tax: $45", "Total (incl. $3 tax): $48"], "48"),
    (["Total (excl. VAT)|£40.00", "Total incl. 20% VAT|£48.00"], "48.00"),
    (["Subtotal $40.00, shipping $5.00, total $45.00"], "45.00"),
    (["Total", "$1,234.56", "or 4 payments of $308.64", "Total per month $102.88"], "1234.56"),
    (["Colgate Total toothpaste|$4.00", "Total for 3 nights|$9.00", "Total|$9.00"], "9.00"),
    ([row("Subtotal", "$40.00", "Shipping", "$5.00", "Total", "$45.00")], "45.00"),
    ([row(["Subtotal", "Total"], ["$40.00", "$45.00"])], "45.00"),
    ([row(["Subtotal", "Post", "Tax", "Total"], ["$40.00", "Free", "$5.00", "$45.00"])], "45.00"),
    ([row(["Lamp", "Bulb", "Tax", "Fee", "Total"], ["$30", "$10", "$0.00", "$5", "$45"])], "45"),
    (["Totaal artikelen (2)|€ 35,-", "Nog te betalen|€ 39,-"], "39"),
    (["Previous balance|$130.00", "Total amount due by Jan 15|$142.18"], "142.18"),
    ([row(["Lamp|$40.00"], ["Total|$45.00"])], "45.00"),
    (["Total|2|120,00 €"], "120.00"),
    (["Total (2 items)|USD|$45.00"], "45.00"),
    (["Total (3 nights, with taxes)|$45.00"], "45.00"),
    (["$45.00 total"], "45.00"),
    (["Total (EUR)|120,00"], "120.00"),
    (["Zwischensumme|1.200,00 €", "Gesamtsumme inkl. MwSt.|1.234,56 €"], "1234.56"),
    (["Sous-total|40 €", "Total HT|40 €", "Total TTC|1\u202f048,00\xa0€"], "1048.00"),
    (["Subtotal|40 €", "Importe total (IVA incluido)|48,40 €"], "48.40"),
    (["Totale parziale|40 €", "Totale ordine|48,80 €"], "48.80"),
    (["Frete|R$ 9,90", "Valor total|R$ 1.049,90", "10 parcelas de R$ 104,99"], "1049.90"),
    (["Subtotaal|€ 40,00", "Totaal te betalen|€ 45,-"], "45"),
    (["Suma częściowa|40,00 zł", "Razem do zapłaty|52,99 zł"], "52.99"),
    (["Всего товаров|1 000 ₽", "Итого к оплате|1 290 ₽"], "1290"),
    (["商品总额|¥90.00", "运费|¥8.00", "应付总额：¥98.00"], "98.00"),
    (["小計|3,000円", "商品合計|3,000円", "ご請求額（税込）|3,500円"], "3500"),
    (["Total|$45.00", "Amount due|$50.00"], ""),
    (["Total|$45.00", "Total|45,00 €"], ""),
    (["Total|$60.00|$45.00"], ""),
    (["Total|$45.00", "Total plus handling|$49.00"], ""),
    (["Total|$45/month"], ""),
    (["Subtotal|$45.00", "Total 3 items"], ""),
    ([], ""),
]


def test_the_total_is_the_final_sum_or_nothing():
    assert [(parts, read(*parts).total) for parts, _ in TOTALS] == TOTALS


def test_the_button_may_give_the_total_but_must_not_contradict_it():
    assert read("Lamp|$40", button="Pay $45.00").total == "45.00"
    assert read("Total|$45", button="Pay $45.00").total == "45"
    assert read("Total|$45", button="Pay $54.00").total == ""
    assert read("Total|$45", whole=False).total == ""


def test_a_shared_sign_stands_for_each_of_its_currencies():
    dollars = read("Total $5").currencies
    assert dollars[0] == "USD"
    assert {"CAD", "AUD", "MXN"} < set(dollars)
    assert read("Total (CAD) $5").currencies == ("CAD",)
    assert read("Total $5", button="Pay AU$5").currencies == ("AUD",)
    assert read("合計 ¥500").currencies == ("JPY", "CNY")
    assert read("Total 5.00").currencies == ()


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(1, 10**8), st.sampled_from([",.", ".,", " ,"]), st.sampled_from(["€{}", "{} €"]))
def test_a_total_is_read_in_any_spelling(cents, marks, shape):
    amount = Decimal(cents).scaleb(-2)
    written = shape.format(f"{amount:,}".translate(str.maketrans(",.", marks)))
    order = read(f"Total|{written}")
    assert (order.total, order.total_text, order.currencies) == (str(amount), written, ("EUR",))


def page(clock, stock):
    lamp = row(["Desk lamp", "Brass", f"Only {stock} left"], "×2", "$80.00")
    return read(
        of_kind("edge", "Free shipping over $200", "Returns"),
        [
            f"Your cart is reserved for {clock}",
            [
                lamp,
                f"Bulb - deal ends in {clock}|$4.00",
                row("Shade", of_kind("control", "Edit"), "$9"),
            ],
            ["Subtotal|$93.00", "Discount|-$3.00", "Shipping", "Free", "Total|$90.00"],
        ],
        ["Customers also bought", "Floor lamp|$150.00"],
        [of_kind("heading", "Returns"), "Send it back within 30 days."],
        title="Checkout – Lumen",
        links=(
            ("Home", "https://shop.example.com/"),
            ("Your orders", "https://elsewhere.example.org/orders"),
            ("Cancel orders", "https://shop.example.com/cancel"),
            ("My orders (2)", "https://account.example.com/orders"),
        ),
    )


def test_an_order_reads_the_same_while_its_clocks_run():
    order = page("09:59", 3)
    assert order == page("09:12", 2)
    assert order == Checkout(
        merchant="Lumen",
        items=("Desk lamp Brass ×2 $80.00", "Bulb $4.00", "Shade $9"),
        total="90.00",
        total_text="$90.00",
        currencies=order.currencies,
        shipping="Shipping Free",
        returns="Returns: Send it back within 30 days.",
        orders="https://account.example.com/orders",
    )


def test_shipping_that_costs_nothing_and_a_net_sum_are_no_items():
    sums = ["Versandkosten", "0,00 €*", "Gesamtsumme", "119,00 €*", "Gesamtnettosumme", "100,00 €*"]
    order = read("Lampe|119,00 €*", row(*sums))
    assert (order.items, order.shipping) == (("Lampe 119,00 €*",), "Versandkosten 0,00 €*")


def test_a_booking_has_its_plain_lines_for_items():
    terms = "Free cancellation until 3 May."
    order = read("Sold by Aero", ["Return flight to Oslo, 09:40", "1 adult", "Total €210"], terms)
    assert (order.merchant, order.returns) == ("Aero", terms)
    assert order.items == ("Return flight to Oslo, 09:40", "1 adult")


def test_a_lone_fare_keeps_its_flight_and_a_gift_card_is_an_item_unless_it_pays():
    trip = read("Book in 09:59", "NH12 to Tokyo", "Fare|£500", "Gift card|-£50", "Total|£450")
    assert trip.items == ("NH12 to Tokyo", "Fare £500")
    assert read("Pen|$1", "Gift card|$50", "Total|$51").items == ("Pen $1", "Gift card $50")


def test_a_change_to_any_item_of_a_long_order_shows():
    orders = [read(*["Pen|$1"] * 40, f"{last}|$1", "Total $41") for last in ("Ink", "Nib")]
    assert len(orders[0].items) == 30
    assert orders[0].items != orders[1].items


def select(label, *options, **more):
    return Field(label, type="select", options=options, **more)


NUMBER = Field("Card number")
MONTHS = [*["Jan", "Feb", "Mär", "Apr", "Mai", "Jun", "Jul", "Aug", "Sep", "Okt", "Nov", "Dez"]]
LAYOUTS = [
    ([Field("Name on card"), NUMBER, Field("Expiry"), Field("CVC"), Field("ZIP")],
     ["Ada Byron", CARD.number, "03/31", "737", "N1 9GU"]),
    ([Field("Cardholder", "A. B."), NUMBER, Field(placeholder="MM/YYYY"), Field("Postcode", "X")],
     [None, CARD.number, "03/2031", None]),
    ([Field("Postcode"), Field("Gift card number"), NUMBER, Field("Expires", type="month")],
     [None, None, CARD.number, "2031-03"]),
    ([select("Month", "3", key="birth_month"), NUMBER,
      select("Month", "02", "03"), select("Year", "30", "31")],
     [None, CARD.number, "03", "31"]),
    ([Field("Kartennummer"), select("Gültig bis", "Monat", *MONTHS), select("", "2030", "2031")],
     [CARD.number, "Mär", "2031"]),
    ([NUMBER, Field("Expiry", key="expMonth"), Field("Expiry", key="expYear", limit=2)],
     [CARD.number, "03", "31"]),
    ([Field("カード番号", limit=4), *(Field(key=key, limit=4) for key in "abc"),
      Field("セキュリティコード", limit=4)],
     ["4242", "4242", "4242", "4242", "737"]),
    ([Field("Policy holder"), NUMBER, Field("Expiry"), select("Month", "3"), select("Year", "31")],
     [None, CARD.number, "03/31", None, None]),
    ([Field("Security code"), Field("Card number", locked=True)], [None, None]),
]  # fmt: skip


def test_each_part_of_a_card_goes_to_its_field_and_to_no_other():
    for fields, expected in LAYOUTS:
        written = {one.field: one.spellings[0] for one in entries_for(CARD, [fields])}
        assert [written.get(field) for field in fields] == expected


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ([NUMBER, Field(autocomplete="cc-number")], "more than one card"),
        ([NUMBER, select("Month", "3"), select("Year", "2029")], "does not offer the year"),
    ],
)
def test_a_form_that_cannot_take_the_card_is_refused(fields, why):
    with pytest.raises(ToolError, match=why):
        entries_for(CARD, [fields])
