"""Amounts of money as statements write them."""

import re
from decimal import Decimal
from typing import NamedTuple

from errandry.core.statements import DecimalMark
from errandry.formats.offer.money import CODES
from errandry.formats.statement.words import direction

# A sign that several currencies share stands for itself.
_SIGNS = {
    "€": "EUR", "£": "GBP", "₹": "INR", "₽": "RUB", "руб": "RUB", "р": "RUB", "rur": "RUB",
    "₴": "UAH", "грн": "UAH", "₺": "TRY", "tl": "TRY", "₪": "ILS", "₩": "KRW", "원": "KRW",
    "円": "JPY", "元": "元", "฿": "THB", "₫": "VND", "đ": "VND", "₱": "PHP", "₦": "NGN",
    "zł": "PLN", "kč": "CZK", "ft": "HUF", "lei": "RON", "лв": "BGN", "kn": "HRK", "r$": "BRL",
    "us$": "USD", "a$": "AUD", "au$": "AUD", "c$": "CAD", "ca$": "CAD", "nz$": "NZD", "s$": "SGD",
    "hk$": "HKD", "nt$": "TWD", "mx$": "MXN", "rm": "MYR", "rp": "IDR", "r": "ZAR", "fr": "CHF",
    "euro": "EUR", "rmb": "CNY", "$": "$", "¥": "¥", "￥": "¥", "\\": "¥", "kr": "kr", "rs": "Rs",
}  # fmt: skip
_PLAIN = re.compile(r"-?\d{1,15}[.,]\d\d")
_IN_GROUPS = re.compile(r"-?[1-9]\d{0,2}(?:(?:,\d{3}){1,4}\.|(?:[. ]\d{3}){1,4},)\d\d")
_UNGROUPED = str.maketrans("", "", "., ")
_SCIENTIFIC = re.compile(r"-?\d(?:[.,]\d{1,15})?[eE][+-]0?\d")
_PARTS = re.compile(r"(\D{0,10}?)((?:(?<![^\W\d])[.,])?\d(?:[\d.,' ]{0,28}\d)?)(\D{0,12})")
_GROUPED = re.compile(r"\d{1,15}|[1-9]\d{0,2}([.,' ])(?:\d{2,3}\1){0,4}\d{3}")
_AFFIX = re.compile(r"[-+()]|[^-+()\s.]+")
_SAME = str.maketrans("−–—‐‑－△▲\xa0\u202f\u2009’`٫٬，．", "--------   ''.,,.", "\u200e\u200f")
_MARKS: dict[str, DecimalMark] = {".": "point", ",": "comma"}


class Figure(NamedTuple):
    """`value` has the sign that is written. In 1.234 it takes `mark` for the decimal one, and the
    figure is `doubtful`. `says` is 1 or -1 for a word such as CR or DR.
    """

    value: Decimal
    mark: DecimalMark | None = None
    doubtful: bool = False
    says: int = 0
    plus: bool = False
    currency: str = ""

    def under(self, decimal: DecimalMark | None) -> Decimal | None:
        if not self.doubtful or decimal == self.mark:
            return self.value
        return self.value.scaleb(3) if decimal else None


def figure(cell: str) -> Figure | None:
    if _PLAIN.fullmatch(cell):
        return Figure(Decimal(cell.replace(",", ".")), _MARKS[cell[-3]])
    if _IN_GROUPS.fullmatch(cell):
        return Figure(Decimal(f"{cell[:-3].translate(_UNGROUPED)}.{cell[-2:]}"), _MARKS[cell[-3]])
    if _SCIENTIFIC.fullmatch(cell):
        return Figure(Decimal(f"{Decimal(cell.replace(',', '.')).normalize():f}"))
    cell = cell if cell.isascii() else cell.translate(_SAME)
    found = _PARTS.fullmatch(cell.lstrip("'").removesuffix(",-").removesuffix(".-"))
    if not found:
        return None
    digits = found[2]
    cut = max(digits.rfind("."), digits.rfind(","))
    if cut < 0 or digits.count(digits[cut]) > 1:
        whole, cents = digits, ""
        mark = None if cut < 0 else _MARKS["," if digits[cut] == "." else "."]
    else:
        whole, cents, mark = digits[:cut] or "0", digits[cut + 1 :], _MARKS[digits[cut]]
    if not _GROUPED.fullmatch(whole) or (cents and not cents.isdecimal()):
        return None
    doubtful = len(cents) == 3 and len(whole) <= 3 and whole[0] != "0"
    value = Decimal(whole if whole.isdecimal() else re.sub(r"\D", "", whole))
    value = Decimal(f"{value}.{cents}") if cents else value

    affixes = _AFFIX.findall(f"{found[1]} {found[3]}")
    says, currency = 0, ""
    for affix in affixes:
        if affix in "-+()":
            continue
        if named := currency_of(affix):
            currency = named if len(named) >= len(currency) else currency
        elif not (says := direction(affix)):
            return None
    if affixes.count("-") > 1 or ("(" in affixes) != (")" in affixes):
        return None
    negative = "-" in affixes or "(" in affixes
    return Figure(-value if negative else value, mark, doubtful, says, "+" in affixes, currency)


def currency_of(word: str) -> str:
    return word.upper() if word.upper() in CODES else _SIGNS.get(word.lower(), "")


def currency_in(header: str) -> str:
    """The currency that a header such as "Amount (EUR)" names."""
    words = re.findall(r"\b[A-Z]{1,2}\$|[^\W\d_]{2,}|[^\w\s\\]", header)
    return next(filter(None, (currency_of(w) for w in words if len(w) != 3 or w.isupper())), "")


def blank(cell: str) -> bool:
    return len(cell) < 5 and cell.lower() in ("", "-", "--", "–", "—", "n/a", "null", "nan", "none")
