"""The price and stock of a page's main product."""

import gzip
import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errandry.core.errors import InvalidInput
from errandry.formats.document import read_document
from errandry.formats.offer.reading import Evidence, Offer
from errandry.formats.packing import MAX_UNPACKED_BYTES
from errandry.formats.page import read_page

BUY = "<button>Add to cart</button>"
NOW = datetime(2026, 3, 1, tzinfo=UTC)
TILES = "".join(
    f'<li><a href="/p/{n}"><img>Mug {n}</a><b class=price>${n}.00</b><p>Sold out</p>{BUY}</li>'
    for n in (3, 4, 5)
)


def read_offer(html, url=""):
    return read_page(html, url).offer


def shop(body, head="", lang="en"):
    return f"<html lang={lang}><title>Blue kettle | Shop</title>{head}<h1>Blue kettle</h1>{body}"


def json_ld(*items):
    return f'<script type="application/ld+json">{json.dumps(items)}</script>'


def product(offers, name="Blue kettle"):
    return {"@type": "Product", "name": name, "offers": offers}


def price(html, url=""):
    offer = read_offer(html, url)
    return f"{offer.price} {offer.currency}"


def test_an_offer_comes_with_its_evidence():
    assert read_offer(shop(f"<p>Now <b>£19.50</b> each</p>{BUY}")) == Offer(
        Decimal("19.50"),
        "GBP",
        "in stock",
        Evidence("text", "Now £19.50 each"),
        Evidence("text", "Add to cart"),
    )


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("$1,299.50", "1299.50 USD"),
        ("1.299,50&nbsp;€", "1299.50 EUR"),
        ("1.299 €", "1299 EUR"),
        ("1 299,- Kč", "1299 CZK"),
        ("CHF 1'299.–", "1299 CHF"),
        ("₹1,23,456", "123456 INR"),
        ("Rs.1,499.00", "1499.00 INR"),
        ("R$ 89,9", "89.90 BRL"),
        ("Rp1.250.000", "1250000 IDR"),
        ("KWD 12.500", "12.500 KWD"),
        ("12 990 руб.", "12990 RUB"),
        ("３,９８０円", "3980 JPY"),
        ("٢٥٠ ر.س", "250 SAR"),
        ("CAD $15", "15 CAD"),
        ("$15 AUD", "15 AUD"),
        ("19€99", "19.99 EUR"),
        ("19<sup>€99</sup>", "19.99 EUR"),
        ("19€<sup>99</sup>", "19.99 EUR"),
        ("<sup>$</sup>19<sup>99</sup>", "19.99 USD"),
        ("<div>19</div><div>99</div><div>zł</div>", "19.99 PLN"),
        ("<i>€</i><i>19</i><i>,</i><i>99</i>", "19.99 EUR"),
        ("<i>1</i><i>299</i><i>€</i>", "1299 EUR"),
        ("19<sup>€</sup><sup>99</sup>", "19.99 EUR"),
        ("19 <sup>€ 99</sup>", "19.99 EUR"),
        ("19€<i>,99</i>", "19.99 EUR"),
        ("19<sup><i>99</i></sup> lei", "19.99 RON"),
        ("19:90 kr", "19.90 None"),
        ("12,00 - 35,00 €", "12.00 EUR"),
        ("1,200～3,500円", "1200 JPY"),
        ("1,000円(税込1,100円)", "1100 JPY"),
        ("34,000 د.ت", "34.000 TND"),
        ("250.000 vnđ", "250000 VND"),
        ("25,50 KM", "25.50 BAM"),
        ("249", "249 None"),
    ],
)
def test_amounts_are_read_as_each_country_writes_them(written, expected):
    assert price(shop(f"<div class=price>{written}</div>")) == expected


@pytest.mark.parametrize(
    ("written", "lang", "url", "code"),
    [
        ("$20", "en", "https://shop.example.au/k", "AUD"),
        ("$20", "fr-CA", "", "CAD"),
        ("$20", "es", "", None),
        ("20 kr", "sv", "", "SEK"),
        ("20 kr", "en", "", None),
        ("¥20", "zh", "", "CNY"),
    ],
)
def test_a_shared_sign_goes_by_the_shops_country(written, lang, url, code):
    assert price(shop(f"<p class=price>{written}", lang=lang), url) == f"20 {code}"


@pytest.mark.parametrize(
    "body",
    [
        "<del>$30</del> <span>$20</span>",
        "<style>.a{text-decoration:line-through}</style><p class=a>$15<p>$20",
        "<p class=oldPrice>$30<p>$20",
        "<p>Was $30, now $20",
        "<p class=old-price><i>Usually</i><b class=price>$30</b><p>Today <i class=price>$20</i>",
        "<p>UVP: $30<p>$20",
        "<p class=price>$30 $20",
        "<p>List price: $20",
        "<p>Save $5<p>$20",
        "<p>$5 off<p>$20",
        "<p>Free shipping on orders over $50<p>$20",
        "<p><i>Free shipping</i> <b>$20</b>",
        "<p class=price>$2/month<p>$20",
        "<p>4 payments of $5<p>$20",
        "<p>10x de $2<p>$20",
        "<p class=price>$8 / kg<p class=price>$20",
        "<p class=price>$16 excl. VAT<p class=price>$20 incl. VAT",
        "<p class=price>$20 - $45",
        "<p class=price hidden>$9<p class=price>$20",
        "<table><tr><td>Shipping<td>$4<tr><td>Price<td>$20</table>",
        f"<ul>{TILES}</ul><p>$20",
        "<div class=related-items><p class=price>$9</div><p>$20",
        "<p>Size <i>42</i><i>$20</i>",
        "<div><p>You save<p class=price>$10</div><p class=price>$20",
        "<div><p class=price>$9<p>per month</div><p class=price>$20",
        "<p class=price>$20 ($8 / item)",
        "<p class=price>$18 for members<p class=price>$20",
        "<p class=price><i>$30</i><i>$20</i><i>$10</i>",
        "<p><b>$20</b><i>Shipping calculated at checkout</i>",
        "<table class=price><tr><td>1+<td>$20<tr><td>10+<td>$18</table>",
        "<p>$20<h2>You may also like</h2><div><p>Mug<p class=price>$7</div>",
        "<p><i>42</i><i>$</i><i>20</i>",
        "<h2>With a cord of 10 Ft and an R16 plug</h2><p>$20",
        "<p>150 KM<p>$20",
        "<p>Price: $30<p>Our price: $20",
        "<p class=price>$30 RRP<p>$20",
        "<p><s>$30</s> With discount: $20",
        "<p>- $5<p>$20",
        "<p>Get $2 when you join<p>$20",
        "<p class=price>$16.53<p class=price>$20",
        "<p class=price-excluding-tax>$17<p class=price>$20",
        "<p><input type=checkbox>Filter <b class=price>$5</b><p class=price>$20",
        "<p class=price>Regular price $20<p><label>Gift box <i class=price>$5</i></label>",
        "<p>$20<p>Total price: <i class=price>$45</i>",
        "<div><a href=/m><img></a><a href=/m>Red glass teapot</a><b class=price>$9</b></div><p>$20",
    ],
)
def test_other_amounts_are_not_taken_for_the_price(body):
    assert price(shop(body + "<div>" + BUY)) == "20 USD"


@pytest.mark.parametrize(
    "body",
    [
        "<div class=has-accessories><p>$20</div>",
        f"<div class=bestseller><p>$20</p>{BUY}</div>",
        "<div><p>$20 <a href=/a>Info</a><p>$5/month <a href=/b>Info</a><p>+$4 <a href=/c>Info</a>",
        "<div><a href=/reviews><img>Read 12 reviews</a><p class=price>$20</div>",
        f"<select>{'<option>A country to send it to' * 500}</select><p>$20",
        "<div><div>$</div><div>20</div></div>",
        "<p><i>38</i><i>40</i><p>$20",
        "<p>Log in to see trade prices<p>$20",
    ],
)
def test_the_products_own_price_is_found_in_odd_surroundings(body):
    assert price(shop(body + "<div>" + BUY)) == "20 USD"


def test_a_linked_tile_is_not_the_title_though_it_repeats_it():
    tile = "<div><a href=/other><p>Blue kettle, large</p></a><p>$35</div>"
    page = f"<title>Blue kettle, large</title><h2>Blue kettle</h2><p>$20</p>{BUY}"
    assert price(f"{page}<p>{'Boils. ' * 99}{tile}") == "20 USD"


@pytest.mark.parametrize(
    "hint",
    [
        '<meta name=description content="A blue kettle for $20">',
        '<script>x = {"name": "Blue kettle", "price": 2000}</script>',
    ],
)
def test_a_mention_in_the_pages_data_tells_two_amounts_apart(hint):
    assert price(shop(f"<p>Red $25<p>Blue $20</p>{BUY}", hint)) == "20 USD"


@pytest.mark.parametrize(
    "html",
    [
        "",
        shop("<p>Ask us for a quote."),
        shop(f"<p>Free delivery over $50</p>{BUY}"),
        shop(f"<ul>{TILES}</ul>"),
        shop(f"<ul>{TILES}</ul>", json_ld(product({"price": 3}, "Mug 3"))),
        shop(f"<p>Envoi offert dès 50 €</p>{BUY}"),
        shop("", json_ld(product({"price": 3}, "Red mug"), product({"price": 4}, "Teapot"))),
        shop("", json_ld(product({"price": "0.00"}))),
        shop("", json_ld(product({"price": "1.299"}))),
        shop(f"<p>{'The firm grew all year. ' * 5}It sold the first one for $20 at a fair."),
        shop("", '<script>x = {"name": "Blue kettle", "price": 1999}</script>'),
        shop("<p>Price on request<p>Spare lid <b class=price>$4</b>"),
        shop("<p>Sold out<h3>Consider this instead</h3><p class=price>$9"),
        shop("<p class=price>₹ 5.5 Lakh"),
        shop(f"<p>Steel $25<p>Price <b>$40</b></p>{BUY}"),
    ],
)
def test_no_price_is_guessed(html):
    assert read_offer(html).price is None


OFFER = {"price": "20.00", "priceCurrency": "EUR"}
KETTLE = {"title": "Blue kettle", "price": {"current": {"value": 20.0, "currency": "EUR"}}}
STATE = {"page": [{"title": "Mug", "price": "3.50"}, KETTLE]}


@pytest.mark.parametrize(
    ("markup", "source"),
    [
        (json_ld(product({"price": 3}, "Mug"), product(OFFER)), "json-ld"),
        (json_ld(product({"@id": "#o"}), {"@id": "#o", **OFFER}), "json-ld"),
        (json_ld(product({"lowPrice": 20.0, "priceCurrency": "EUR"})), "json-ld"),
        (json_ld(product(OFFER)).replace('"EUR"', '"EUR",'), "json-ld"),
        (json_ld(product(OFFER)).replace("Blue kettle", 'A 5" kettle'), "json-ld"),
        (
            json_ld(product(OFFER)).replace(">[", ">//<![CDATA[\n").replace("]<", "//]]><"),
            "json-ld",
        ),
        (json_ld({"@type": "ProductGroup", "hasVariant": [product(OFFER)]}), "json-ld"),
        (
            json_ld(
                product({"priceSpecification": [{"price": 30, "priceType": "ListPrice"}, OFFER]})
            ),
            "json-ld",
        ),
        (
            "<div itemtype=//schema.org/Product><div itemprop=isRelatedTo itemtype=Product>"
            "<meta itemprop=price content=3></div><div itemprop=offers itemtype=Offer>"
            "<meta itemprop=price content=20,00><meta itemprop=priceCurrency content=EUR>",
            "microdata",
        ),
        (
            "<div typeof=schema:Product><div property=schema:offers typeof=schema:Offer>"
            "<meta property=schema:price content=20.00><meta property=priceCurrency content=EUR>",
            "rdfa",
        ),
        (
            "<meta property=product:price:amount content=20.00>"
            "<meta property=product:price:currency content=EUR>",
            "opengraph",
        ),
        (f"<script>window.state = {json.dumps(STATE)};</script>", "script"),
        ("<script>log({name: 'Blue kettle', price: '20.00', currency: 'EUR'})</script>", "script"),
        (f"<script>s = JSON.parse({json.dumps(json.dumps(STATE))})</script>", "script"),
    ],
)
def test_a_price_that_is_not_shown_is_read_from_the_pages_data(markup, source):
    assert read_offer(shop(markup)).price_evidence == Evidence(source, "price: 20.00 EUR")


@pytest.mark.parametrize(
    ("declared", "body", "expected"),
    [
        ("30", "<del>€30</del> €20", "20 EUR"),
        ("30", f"<p class=price>£20</p>{BUY}", "20 GBP"),
        ("30", "<p class=price>€20 for members<p class=price>€30", "30 EUR"),
        ("30", "<p>A case costs €5.", "30 EUR"),
        ("30", f"<p class=price>€1</p>{BUY}", "30 EUR"),
        ("1999", f"<p class=price>€19.99</p>{BUY}", "19.99 EUR"),
        ("30", f"<p>€20 €30 -33%</p>{BUY}", "20 EUR"),
        ("16", f"<p class=price>€20 incl. VAT<p class=price>€16 excl. VAT</p>{BUY}", "20 EUR"),
        ("1.299", "<p>1.299 €", "1299 EUR"),
        ("30", f"<p class=price><i>€30</i> <i>€20</i></p>{BUY}", "20 EUR"),
        ("30", f"<p>€20 Save €10 <i>€30</i></p>{BUY}", "20 EUR"),
        ("24", f"<p class=price><i>€24</i> <i>€20</i></p>{BUY}", "24 EUR"),
        ("25", f"<p><label>€20</label><label>€25</label></p>{BUY}", "25 EUR"),
        ("1", f"<p class=price>€249</p>{BUY}", "249 EUR"),
        ("2000", "<meta property=og:price:amount content=20.00>", "20.00 EUR"),
    ],
)
def test_a_declared_price_holds_unless_the_page_clearly_shows_another(declared, body, expected):
    assert price(shop(body, json_ld(product({**OFFER, "price": declared})))) == expected


def test_the_address_picks_the_variant():
    offers = [
        {"url": "/k?variant=1", "price": 20, "availability": "InStock"},
        {"url": "/k?variant=2", "price": 25, "availability": "OutOfStock"},
    ]
    html = shop("<p class=price>$20", json_ld(product(offers)))
    found = [read_offer(html, f"https://example.org/k{query}") for query in ("", "?variant=2")]
    assert [(offer.price, offer.in_stock) for offer in found] == [(20, True), (25, False)]


@pytest.mark.parametrize(
    ("body", "declared", "in_stock"),
    [
        ("", "", None),
        ("<input type=submit value='In den Warenkorb'>", "", True),
        ("<p>В наличии", "", True),
        ("<p>Нет в наличии", "", False),
        ("<p>Nicht lieferbar", "", False),
        ("<p>在庫切れ", "", False),
        ("<p>Not sold<p>120 sold", "", None),
        ("<button disabled>Add to cart</button>", "", None),
        (f"<p class=stock>Out of stock</p>{BUY}", "", False),
        (f"<p hidden>Sold out</p>{BUY}", "", True),
        (f"<select><option>XL - sold out</select>{BUY}", "", True),
        (f"<ul>{TILES}</ul>", "", None),
        (BUY, "https://schema.org/OutOfStock", False),
        ("<button disabled>Sold out</button>", "InStock", False),
        ("", "PreOrder", True),
        ("", "BackOrder", False),
    ],
)
def test_stock_is_true_false_or_unknown(body, declared, in_stock):
    head = json_ld(product({"availability": declared})) if declared else ""
    assert read_offer(shop(f"<p class=price>$20</p>{body}", head)).in_stock is in_stock


def test_the_model_is_told_the_price_at_the_head_of_the_page():
    assert read_page(shop(f"<p><s>£30</s> £20</p>{BUY}")).text.split("\n\n")[0].splitlines() == [
        "Title: Blue kettle | Shop",
        "Picked out of the page (trust the text below where they differ):",
        "  Price: 20 GBP",
        "  Availability: in stock",
    ]


def test_a_gzipped_page_is_read_up_to_a_limit():
    packed = gzip.compress(shop("<p class=price>£20").encode())
    assert read_document(packed, "kettle.html.gz", NOW).offer.price == 20
    with pytest.raises(InvalidInput, match="ends too early"):
        read_document(packed[:-12], "kettle.html.gz", NOW)
    with pytest.raises(InvalidInput, match="unpacks to more than"):
        read_document(gzip.compress(bytes(MAX_UNPACKED_BYTES + 1), 1), "a.html.gz", NOW)


SCRAPS = st.sampled_from(
    [
        *("<p class=price>", "<sup>", "</sup>", "<del>", "<h1>", "<i hidden>", "<td>", "<br>", BUY),
        *("<b itemprop=price>", "<p itemtype=Product>", "<p itemprop=@type>", "<script>x={", '"'),
        *("19", "999", "0", ".", ",", " ", "$", "€", "kr", "٣", "²", "was ", "Sold out", "-", ":"),
    ]
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(SCRAPS, max_size=25))
def test_any_page_gives_a_plain_positive_price_with_evidence_or_none(scraps):
    offer = read_offer(shop("".join(scraps)))
    assert (offer.price is None) == (offer.price_evidence is None)
    assert offer.price is None or (offer.price > 0 and "E" not in str(offer.price))
