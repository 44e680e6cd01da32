"""The one sum that an order will cost."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from errandry.formats.checkout import words
from errandry.formats.checkout.lines import Line, prices_in
from errandry.formats.controls.phrases import folded
from errandry.formats.markup import names
from errandry.formats.offer.money import CODES, EDGE, Money, amounts_in, currency_of

_ASIDE = re.compile(r"[(（][^()（）]*[)）]")
_LEAVES_OUT = re.compile(r"\b(?:ex[ck]l|before|ht\b)|税抜", re.IGNORECASE)
_MOST_ON_A_LINE = 6
# Countries whose currencies share their sign with others. "" stands for the likeliest.
_PLACES = (
    "",
    *sorted(names("ae ar au by ca cl cn co dk hk is lk ma mu mx no np nz pk se sg tw uy")),
)


class Total(NamedTuple):
    """It stands on the line `at`. It is `sure` if its label says nothing but that it is a total."""

    amount: Decimal
    text: str
    currencies: tuple[str, ...]
    at: int
    sure: bool = True


def totals_in(lines: Sequence[Line]) -> list[Total]:
    return [total for at, line in enumerate(lines) for total in _on_line(line.text, at)]


def total_of(lines: Sequence[Line], button: str) -> Total | None:
    """None if the page gives no total, or two that differ."""
    found = totals_in(lines)
    sure = [one for one in found if one.sure]
    if not words.RATE.within(folded(button)):
        text = _ASIDE.sub(" ", button) if prices_in(_ASIDE.sub(" ", button)) else button
        sure += [_total(text, money, "", len(lines)) for money in prices_in(text)]
    if not sure or any(one.amount != sure[0].amount for one in sure):
        return None
    # A later and greater sum under a label that we do not know may be the true one.
    if any(one.at > sure[0].at and one.amount > sure[0].amount for one in found):
        return None
    named = [one for one in sure if one.currencies]
    if not named:
        return sure[0]
    best = min(named, key=lambda one: len(one.currencies))
    shared = tuple(code for code in best.currencies if all(code in one.currencies for one in named))
    return best._replace(currencies=shared, at=sure[0].at) if shared else None


def _on_line(whole: str, at: int) -> list[Total]:
    if not words.TOTAL.within(folded(whole)):
        return []
    bare = _ASIDE.sub(" ", whole).strip()
    text = bare if prices_in(bare) or not prices_in(whole) else whole
    prices = prices_in(text) or [
        money for money in amounts_in(text) if re.fullmatch(r".*[.,]\d\d", text[money.start :])
    ]
    # A whole summary may be one line: "Subtotal $40, shipping $5, total $45".
    starts = [0, *(price.end for price in prices)]
    return [
        total
        for index in range(min(len(prices), _MOST_ON_A_LINE))
        for total in _labelled(whole, text, starts[index], prices[index:], at)
    ]


def _labelled(whole: str, text: str, start: int, prices: list[Money], at: int) -> list[Total]:
    first = prices[0]
    before, after = text[start : first.start], text[first.end :]
    label = folded(before if start or len(prices) > 1 or re.search(r"[^\W\d]", before) else after)
    asides = " ".join(one for one in _ASIDE.findall(whole) if _LEAVES_OUT.search(one))
    if not words.TOTAL.within(label) or _is_partial(label) or words.PARTIAL.within(folded(asides)):
        return []
    if re.search(r"[-−]$", before) or words.RATE.within(label, folded(after.split(",")[0][:16])):
        return []
    sure = not re.search(r"[^\W\d]", _rest_of(label))
    # Two amounts side by side under one label: nothing says which of them holds.
    twins = [one for one in prices[1:2] if not text[first.end : one.start].strip()]
    code = next((one for one in re.findall(r"\b[A-Z]{3}\b", whole) if one in CODES), "")
    return [_total(text, one, code, at)._replace(sure=sure) for one in (first, *twins)]


def _rest_of(label: str) -> str:
    rest = words.BESIDE_TOTAL.pattern.sub(" ", words.TOTAL.pattern.sub(" ", label))
    return " ".join(word for word in re.findall(r"\w+", rest) if word.upper() not in CODES)


def _is_partial(label: str) -> bool:
    rest = _rest_of(label)
    unspaced = words.PARTIAL.within(re.sub("[a-zа-я]", "", label))
    compound = re.search(r"sub.?tota|(?:items?|products?|merchandise|line) total|sous.total", label)
    return bool(unspaced or compound or words.PARTIAL.within(rest) or words.SHIPPING.within(rest))


def _total(text: str, money: Money, code: str, at: int) -> Total:
    meant = (currency_of(money.sign, "", (place,)) for place in _PLACES)
    currencies = tuple(dict.fromkeys(filter(None, meant)))
    if code and (code in currencies or not currencies):
        currencies = (code,)
    return Total(money.amount, text[money.start : money.end].replace(EDGE, " "), currencies, at)
