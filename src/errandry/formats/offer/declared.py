"""What a page declares about its own product in JSON-LD, microdata, RDFa or OpenGraph."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode

from errandry.formats.markup import unescaped
from errandry.formats.offer.money import code_of, readings, sign_in
from errandry.formats.offer.subject import likeness
from errandry.formats.text import visible

MAX_ITEMS = 200  # of scripts, products, or offers of one product
MAX_COPIES = 5  # of one product
MAX_VALUES = 50_000
MAX_PROPERTIES = 5_000
MAX_VALUE_CHARS = 300
SAME_NAME = 0.7

Source = Literal["json-ld", "microdata", "rdfa", "opengraph", "script", "text"]
Item = dict[str, object]

_STOCK = {
    "in stock": "instock onlineonly available availablefororder madetoorder true",
    "in stores only": "instoreonly",
    "limited stock": "limitedavailability",
    "pre-order": "preorder presale",
    "on back order": "backorder",
    "out of stock": "outofstock oos soldout unavailable notavailable false",
    "discontinued": "discontinued",
}
_STOCK_OF = {term: stock for stock, terms in _STOCK.items() for term in terms.split()}
NOT_IN_STOCK = ("on back order", "out of stock", "discontinued")
_OTHER_PRODUCTS = re.compile(r"itemlistelement|is\w+(?:to|for)|review|itemreviewed|addon")
_NOT_THE_PRICE = re.compile(r"list|strikethrough|msrp|srp|installment", re.IGNORECASE)


class Claim(NamedTuple):
    """One offer. `prices` has two readings if the notation is ambiguous."""

    source: Source
    name: str = ""
    brand: str = ""
    prices: tuple[Decimal, ...] = ()
    currency: str = ""
    stock: str = ""
    addressed: bool = False  # it is for the very variant that the page's address names


def claims_of(tree: LexborHTMLParser, title: str, url: str) -> list[Claim]:
    """The offers for the page's own product, the most trusted first."""
    sources: dict[Source, list[object]] = {
        "json-ld": list(_json_ld(tree)),
        "microdata": _scopes(tree, "itemprop", "itemtype"),
        "rdfa": _scopes(tree, "property", "typeof"),
    }
    claims = [
        claim
        for source, roots in sources.items()
        for product in _own(list(islice(_products(roots), MAX_ITEMS)), title)
        for claim in islice(_offers(source, product, url), MAX_ITEMS)
    ]
    claims += _open_graph(tree)
    return sorted(claims, key=lambda claim: not claim.addressed)


def meta(tree: LexborHTMLParser, *keys: str) -> str:
    for key in keys:
        if element := tree.css_first(f'meta[property="{key}" i], meta[name="{key}" i]'):
            return text_of(element.attributes.get("content"))
    return ""


def text_of(value: object) -> str:
    """Any value may be a list of values, or an object that wraps one."""
    value = next(iter(_each(value)), None)
    if isinstance(value, dict):
        value = value.get("@value") or value.get("name") or value.get("@id")
    if not isinstance(value, str | int) or len(text := str(value)) > 10 * MAX_VALUE_CHARS:
        return ""
    return visible(" ".join(unescaped(text).split()))[:MAX_VALUE_CHARS]


def stock_of(value: object) -> str:
    term = re.split(r"[/:#]", text_of(value).lower().rstrip("/"))[-1]
    return _STOCK_OF.get(re.sub(r"[^a-z]", "", term), "")


def _each(value: object) -> list[object]:
    return value[:MAX_ITEMS] if isinstance(value, list) else [value]


def _items(value: object) -> list[Item]:
    return [item for item in _each(value) if isinstance(item, dict)]


def _json_ld(tree: LexborHTMLParser) -> Iterator[object]:
    known: dict[str, Item] = {}

    def item(pairs: list[tuple[str, object]]) -> Item:
        """Objects with one @id are one object, so a reference leads to what it names."""
        fields = {key.lower(): value for key, value in pairs}
        key = fields.get("@id")
        if not isinstance(key, str):
            return fields
        first = known.setdefault(key, fields)
        if len(first) == 1 or len(fields) == 1:
            first.update(fields)
            return first
        return fields

    decoder = json.JSONDecoder(strict=False, parse_float=str, object_pairs_hook=item)
    for script in tree.css('script[type*="ld+json" i]')[:MAX_ITEMS]:
        text = re.sub(r",\s*+(?=[}\]])", "", script.text())  # a comma too many is a common slip
        start = re.search(r"\{|(?<!CDATA)\[\s*+\{", text)
        try:
            yield decoder.raw_decode(text, start.start() if start else 0)[0]
        except (ValueError, RecursionError):
            # A stray quote in a description spoils the whole, but not its one product's offers.
            places = [found.end() for found in re.finditer(r'"offers"\s*+:\s*+', text)]
            if len(places) == 1:
                with suppress(ValueError, RecursionError):
                    yield {"offers": decoder.raw_decode(text, places[0])[0]}


def _scopes(tree: LexborHTMLParser, naming: str, typing: str) -> list[object]:
    """Microdata or RDFa in the shape of JSON-LD. What stands in no scope forms one loose offer."""
    loose: Item = {"@type": "Offer"}
    roots: list[object] = []
    scope_of: dict[int, Item] = {}

    def around(node: LexborNode | None) -> Item:
        path = []
        while node is not None and node.mem_id not in scope_of:
            path.append(node.mem_id)
            node = node.parent
        found = scope_of[node.mem_id] if node else loose
        scope_of.update(dict.fromkeys(path, found))
        return found

    for node in tree.css(f":is([{naming}], [{typing}])")[:MAX_PROPERTIES]:
        attributes, outer = node.attributes, around(node.parent)
        keys = [k for k in (attributes.get(naming) or "").split()[:5] if not k.startswith("og:")]
        value: object
        if typing in attributes:
            value = scope_of[node.mem_id] = {"@type": attributes[typing]}
            if not keys or outer is loose:
                roots.append(value)
                continue
        else:
            given = (attributes.get(key) for key in ("content", "href", "resource", "value"))
            value = next(filter(None, given), None) or _short_text(node)
        for key in keys:
            values = outer.setdefault(re.split(r"[/:#]", key.lower())[-1], [])
            if isinstance(values, list) and not key.startswith("product:"):
                values.append(value)
    return [*roots, loose] if len(_each(loose.get("price", []))) == 1 else roots


def _short_text(node: LexborNode) -> str:
    """Properties can nest, so only the start of each is read."""
    parts = islice(node.traverse(include_text=True), 40)
    texts = (("." * (part.tag == "sup")) + (part.text_content or "")[:1000] for part in parts)
    return re.sub(r"[.,]\.(?=\d)", ".", "".join(texts))


def _products(roots: list[object]) -> Iterator[Item]:
    todo, seen = roots[::-1], set()
    for _ in range(MAX_VALUES):
        if not todo:
            return
        item = todo.pop()
        if isinstance(item, list):
            todo += reversed(item[:MAX_ITEMS])
        elif isinstance(item, dict) and id(item) not in seen:
            seen.add(id(item))
            kind = " ".join(map(text_of, _each(item.get("@type")))).lower()
            if "offers" in item or re.search(r"(?:product(?:group|model)?|offer)\b", kind):
                yield item
            else:
                todo += [v for k, v in reversed(item.items()) if not _OTHER_PRODUCTS.fullmatch(k)]


def _own(products: list[Item], title: str) -> list[Item]:
    """Those named like the page. A page's only product needs no such name."""
    names = [text_of(product.get("name")) for product in products]
    fits = [likeness(name, title) + likeness(title, name) / 4 for name in names]
    best = max(fits, default=0)
    unnamed = [product for product, name in zip(products, names, strict=True) if not name]
    lone = unnamed if len(unnamed) == 1 else []
    if best >= SAME_NAME or len(set(filter(None, names))) == 1:
        own = [products[at] for at, fit in enumerate(fits) if names[at] and fit == best]
        return own[:MAX_COPIES] + lone
    return lone


def _offers(source: Source, product: Item, url: str) -> Iterator[Claim]:
    name, brand = text_of(product.get("name")), text_of(product.get("brand"))
    for variant in (product, *_items(product.get("hasvariant"))):
        for outer in _items(variant.get("offers") or variant.get("offer")) or [variant]:
            for offer in (outer, *_items(outer.get("offers"))):
                terms = [
                    part
                    for part in (offer, *_items(offer.get("pricespecification")), variant)
                    if not _NOT_THE_PRICE.search(text_of(part.get("pricetype")))
                ]
                price = _first(terms, "price") or _first(terms, "lowprice")
                code = code_of(_first([*terms, outer], "pricecurrency") or sign_in(price))
                stock = stock_of(_first(terms, "availability"))
                addressed = _same_variant(text_of(offer.get("url")), url)
                yield Claim(source, name, brand, readings(price, code), code, stock, addressed)


def _first(items: list[Item], key: str) -> str:
    return next(filter(None, (text_of(item.get(key)) for item in items)), "")


def _same_variant(offer: str, page: str) -> bool:
    try:
        wanted, given = (set(urlsplit(url).query.split("&")) for url in (offer, page))
    except ValueError:
        return False
    return wanted != {""} and wanted <= given


def _open_graph(tree: LexborHTMLParser) -> list[Claim]:
    def field(*keys: str) -> str:
        return meta(tree, *(f"{family}:{key}" for key in keys for family in ("product", "og")))

    code = code_of(field("price:currency", "sale_price:currency"))
    prices = readings(field("sale_price:amount"), code) or readings(field("price:amount"), code)
    stock = stock_of(field("availability"))
    if not (prices or stock or field("type").lower() in ("product", "og:product", "product.item")):
        return []
    return [Claim("opengraph", field("title"), field("brand"), prices, code, stock)]
