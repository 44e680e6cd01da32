"""The product in the JSON that a page hands to its scripts, known by its name."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice

from selectolax.lexbor import LexborHTMLParser

from errandry.formats.offer.declared import Claim, Item, stock_of, text_of
from errandry.formats.offer.money import CODES, code_of, readings, sign_in
from errandry.formats.offer.subject import likeness

MAX_SCRIPT_CHARS = 5_000_000
MAX_LITERAL_CHARS = 20_000
MAX_OBJECTS = 100
MAX_VALUES = 200_000
MAX_PRODUCTS = 1_000
_OPENING = re.compile(r'(?:^|[=(,:])\s*+(\[?\{\s*+")|JSON\.parse\((")')
_CURRENCY = re.compile(r"""[cC]urrency(?:_?[cC]ode)?\\?["']?\s?[:=]\s?\\?["']([A-Z]{3})\b""")
_FLAT_OBJECT = re.compile(r"\{([^{}]{10,2000}+)\}")
_FIELD = re.compile(r"""(\w{2,20})["']?\s*+:\s*+(?:"([^"]*+)"|'([^']*+)'|([\d.]++))""")
_NAME = ("name", "title", "productname", "producttitle", "displayname", "itemname")
_PRICE = (
    "saleprice", "finalprice", "currentprice", "specialprice", "sellingprice", "offerprice",
    "price", "prices", "pricing", "productprice",
)  # fmt: skip
_INSIDE_PRICE = (*_PRICE, "current", "sale", "final", "value", "amount", "formatted", "gross")
_STOCK = ("instock", "isinstock", "available", "isavailable", "availability", "stockstatus")


def scripts_of(tree: LexborHTMLParser) -> list[str]:
    scripts, room = [], MAX_SCRIPT_CHARS
    for node in tree.css('script:not([type*="ld+json" i])'):
        if "rice" in (text := node.text()[:room]) or "urrency" in text:
            scripts.append(text.strip())
            room -= len(text)
    return scripts


def currency_in(scripts: list[str]) -> str:
    """The currency that the scripts name, if they name just one."""
    codes = {code for script in scripts for code in _CURRENCY.findall(script)} & CODES
    return codes.pop() if len(codes) == 1 else ""


def claim_in(scripts: list[str], title: str) -> Claim | None:
    best, most = None, 1.2
    items = chain(_priced(list(_objects(scripts))), _literals(scripts))
    for item in islice(items, MAX_PRODUCTS):
        name = text_of(_pick(item, _NAME))
        if (fit := likeness(name, title)) >= 0.85:
            claim = _claim(name, item)
            fit += likeness(title, name) - 0.1 * (len(claim.prices) > 1)
            if claim.prices and fit > most:
                best, most = claim, fit
    return best


def _literals(scripts: list[str]) -> Iterator[Item]:
    """Objects in JavaScript's own notation, as they are handed to analytics."""
    for script in scripts:
        for body in _FLAT_OBJECT.findall(script) if len(script) <= MAX_LITERAL_CHARS else ():
            if "rice" in body:
                item = _plain({key: "".join(value) for key, *value in _FIELD.findall(body)})
                if _pick(item, _PRICE) and _pick(item, _NAME):
                    yield item


def _objects(scripts: list[str]) -> Iterator[object]:
    decoder = json.JSONDecoder(strict=False, parse_float=str)
    # Data comes in the long scripts, and each try can cost a script's length.
    tries = MAX_OBJECTS
    for script in sorted(scripts, key=len, reverse=True):
        at, failures = 0, 0
        while tries and failures < 5 and (opening := _OPENING.search(script, at)):
            tries -= 1
            try:
                value, at = decoder.raw_decode(script, opening.start(1 if opening[1] else 2))
                yield decoder.decode(value) if isinstance(value, str) else value
            except (ValueError, RecursionError):
                at, failures = max(at, opening.end()), failures + 1


def _priced(todo: list[object]) -> Iterator[Item]:
    todo.reverse()
    for _ in range(MAX_VALUES):
        if not todo:
            return
        value = todo.pop()
        if isinstance(value, dict):
            item = _plain(value)
            if _pick(item, _PRICE) and _pick(item, _NAME):
                yield item
            value = list(value.values())
        if isinstance(value, list):
            todo += [inner for inner in reversed(value) if isinstance(inner, dict | list)]


def _plain(item: Item) -> Item:
    return {key.lower().replace("_", ""): value for key, value in item.items()}


def _pick(item: Item, keys: tuple[str, ...]) -> object:
    return next((item[key] for key in keys if item.get(key) not in (None, "", "0.0")), None)


def _claim(name: str, item: Item) -> Claim:
    price: object = item
    code = ""
    for keys in (_PRICE, _INSIDE_PRICE, _INSIDE_PRICE, _INSIDE_PRICE):
        if isinstance(price, dict):
            fields = _plain(price)
            code = code_of(text_of(_pick(fields, ("currency", "currencycode")))) or code
            price = _pick(fields, keys)
    written = "" if isinstance(price, dict) else text_of(price)
    prices = readings(written, code)
    if prices and written.isdigit() and not code:  # then it is as often cents as not
        prices += (prices[0] / 100,)
    stock = stock_of(_pick(item, _STOCK))
    return Claim("script", name, "", prices, code or code_of(sign_in(written)), stock)
