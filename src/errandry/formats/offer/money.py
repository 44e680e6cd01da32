"""Amounts and currencies as shops write them, anywhere in the world."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from errandry.formats.markup import names

EDGE = "\x1f"  # stands where a tag parts two pieces of one line
CODES = names(
    "AED ARS AUD AZN BAM BDT BGN BHD BOB BRL BYN CAD CHF CLP CNY COP CRC CZK DKK DOP DZD EGP ETB "
    "EUR GBP GEL GHS GTQ HKD HRK HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KRW KWD KZT LBP "
    "LKR MAD MDL MKD MMK MNT MUR MXN MYR NGN NOK NPR NZD OMR PEN PHP PKR PLN PYG QAR RON RSD RUB "
    "SAR SEK SGD THB TND TRY TWD TZS UAH UGX USD UYU UZS VND XAF XOF ZAR"
)
IN_THOUSANDTHS = names("BHD IQD JOD KWD OMR TND")
WHOLE_UNITS = names("CLP COP HUF IDR ISK JPY KRW PYG VND")
_SIGNS_OF = {
    "AED": "د.إ Dhs", "ALL": "Lekë", "AMD": "֏ դր", "AUD": "A$ AU$", "AZN": "₼", "BAM": "KM",
    "BDT": "৳ Tk", "BGN": "лв", "BHD": "BD د.ب", "BRL": "R$", "CAD": "C$ CA$ CDN$",
    "CHF": "Fr. SFr.", "CNY": "元 RMB CN¥", "CRC": "₡", "CZK": "Kč KČ", "DKK": "Dkr",
    "DZD": "د.ج دج", "EGP": "E£ ج.م جنيه", "EUR": "€ Eur eur euro Euro EURO euros", "GBP": "£ ￡",
    "GEL": "₾", "GHS": "₵ GH₵", "HKD": "HK$", "HRK": "kn Kn", "HUF": "Ft", "IDR": "Rp",
    "ILS": '₪ ש"ח ש״ח NIS', "INR": "₹", "IQD": "د.ع", "IRR": "﷼", "JOD": "JD د.ا",
    "JPY": "円 JP¥", "KES": "KSh Ksh", "KRW": "₩ ￦ 원", "KWD": "KD د.ك", "KZT": "₸ тг тенге",
    "MAD": "DH Dh", "MKD": "ден", "MNT": "₮", "MXN": "MX$", "MYR": "RM", "NGN": "₦", "NZD": "NZ$",
    "OMR": "ر.ع", "PEN": "S/", "PHP": "₱", "PLN": "zł ZŁ Zł zl", "PYG": "₲", "QAR": "QR ر.ق",
    "RON": "lei Lei LEI", "RSD": "дин din", "RUB": "₽ руб Руб РУБ рублей рубля р. р Р RUR",
    "SAR": "ر.س SR ريال", "SGD": "S$", "THB": "฿ บาท", "TND": "DT د.ت", "TRY": "₺ TL",
    "TWD": "NT$", "UAH": "₴ грн Грн", "USD": "US$ U$S", "UZS": "сум so'm",
    "VND": "₫ đ Đ VNĐ vnđ", "ZAR": "R",
}  # fmt: skip
_SIGNS = {sign: code for code, signs in _SIGNS_OF.items() for sign in signs.split()}
# Signs that several currencies share, by country or language. "" holds where neither is known.
_DOLLARS = {
    "": "USD", "ar": "ARS", "au": "AUD", "br": "BRL", "ca": "CAD", "cl": "CLP", "co": "COP",
    "hk": "HKD", "mx": "MXN", "nz": "NZD", "sg": "SGD", "tw": "TWD", "us": "USD", "uy": "UYU",
    "es": "",
}  # fmt: skip
_CROWNS = {
    "se": "SEK", "sv": "SEK", "no": "NOK", "nb": "NOK", "nn": "NOK", "dk": "DKK", "da": "DKK",
    "is": "ISK",
}  # fmt: skip
_RUPEES = {"": "INR", "pk": "PKR", "lk": "LKR", "np": "NPR", "mu": "MUR"}
_YEN = {"": "JPY", "cn": "CNY", "zh": "CNY"}
_ROUBLES = {"": "RUB", "by": "BYN"}
_NO_CENTS = names(",- ,– .- .– /- /=")  # these mark a price without naming its currency
_SHARED = {
    "$": _DOLLARS, "＄": _DOLLARS, "kr": _CROWNS, "Kr": _CROWNS, ":-": _CROWNS, "Rs": _RUPEES,
    "₨": _RUPEES, "¥": _YEN, "￥": _YEN, "元": {"": "CNY", "tw": "TWD"},
    "руб": _ROUBLES, "р.": _ROUBLES, "р": _ROUBLES, "درهم": {"ae": "AED", "ma": "MAD"},
    "تومان": {}, **{mark: {} for mark in _NO_CENTS},
}  # fmt: skip
# These are also words, units or parts of model numbers, as in "10 Ft" and "205/55 R16".
DOUBTFUL = names(
    "R RM SR DT KD BD JD QR KM DH Ft TL Tk S/ PEN GEL TRY MAD PHP BAM BOB COP RON SAR NIS din kn "
    "р. р Р Đ ден .- .– /-"
)
_LETTER = "A-Za-zÀ-žА-я"


def _any_of(signs: set[str]) -> str:
    return "|".join(re.escape(sign) for sign in sorted(signs, key=lambda s: (-len(s), s)))


_ALL = {*CODES, *_SIGNS, *_SHARED}
_LEADING = _any_of(_ALL - _NO_CENTS - names(":- р. р Р đ Đ din ден KM 円 원 元"))
_DOLLAR_CODE = _any_of(set(_DOLLARS.values()) - {""})
_CODE_AFTER = re.compile(rf"[^\S\n]?({_DOLLAR_CODE})\b")
_BEFORE = re.compile(
    rf"(?:(?<![{_LETTER}])|(?=[$€£]))((?:{_DOLLAR_CODE}|US|CA|AU|NZ|HK)[^\S\n]?\$|{_LEADING})"
    r"\.?[^\S\n]?\Z"
)
_AFTER = re.compile(
    rf"(?:\s?[.,]\s?[-–—]{{1,2}})?(\s?)({_any_of(_ALL - {'R', 'S/', 'Rp', 'RM'})})(?![{_LETTER}])"
)
_NUMBER = re.compile(
    r"(?<![\d.,])(?:\d{1,3}(?:,\d\d){1,3},\d{3}|\d{1,3}(?:[ .,'’٬]\d{3}(?!\d)){1,4}|\d{1,12})"
    rf"(?:{EDGE}?[.,٫]{EDGE}?\d{{1,4}}|:\d\d(?=\s?kr))?(?!\d)"
    r"|(?<=[^\d.,]\.)\d[\d,]{0,14}(?:\.\d\d)?"
)
_CENTS_AFTER_SIGN = re.compile(r"(?:(?<=\d€)|,)(\d\d)(?![\d.,%])")
_UP_TO = re.compile(rf"[^\S\n]?[-–~〜～][^\S\n]?({_NUMBER.pattern})")
_MACHINE = re.compile(r"\d{1,12}(?:\.\d{1,20})?")


class Money(NamedTuple):
    """`sign` is the currency as it was written, or empty for a bare number."""

    amount: Decimal
    sign: str
    start: int
    end: int


def amounts_in(text: str, start: int = 0, end: int | None = None) -> Iterator[Money]:
    """Every number above zero, with the currency sign that belongs to it."""
    taken = start
    for number in _NUMBER.finditer(text, start, len(text) if end is None else end):
        first, last = number.span()
        if first < taken:
            continue
        written, sign = number[0], ""
        if before := _BEFORE.search(text, max(taken, first - 8), first):
            sign, first = before[1], before.start()
            if sign == "$" and (code := _CODE_AFTER.match(text, last)):
                sign, last = code[1], code.end()
        elif after := _AFTER.match(text, last):
            cents = _CENTS_AFTER_SIGN.match(text, after.end())
            if cents and not re.search(r"[.,]\d\d$", written):  # 19€99
                written, sign, last = _with_cents(written, cents[1]), after[2], cents.end()
            elif not _leads_the_next(text, after):
                sign, last = after[2], after.end()
        else:
            sign = _sign_of_range(text, number)
        taken = last
        if amount := _amount(written, sign):
            yield Money(amount, sign, first, last)


def _with_cents(whole: str, cents: str) -> str:
    return f"{whole}{'.' if ',' in whole else ','}{cents}"


def _sign_of_range(text: str, low: re.Match[str]) -> str:
    """In "12,00 - 35,00 €" one sign serves both ends. In "Size 12 - 35,00 €" it does not."""
    high = _UP_TO.match(text, low.end())
    sign = high and _AFTER.match(text, high.end())
    if not (high and sign) or re.search(r"\w ?\Z", text[max(0, low.start() - 2) : low.start()]):
        return ""
    cents = {re.search(r"[.,]\d\d$", end) is None for end in (low[0], high[1])}
    least, most = _amount(low[0], sign[2]), _amount(high[1], sign[2])
    return sign[2] if len(cents) == 1 and least < most < 20 * least else ""


def _leads_the_next(text: str, sign: re.Match[str]) -> bool:
    """Whether a sign between two numbers is the second one's, as after a size or a quantity."""
    gap = text[sign.end() : sign.end() + 1] in (" ", EDGE)
    following = _NUMBER.match(text, sign.end() + gap)
    if following is None or (gap and sign[1] not in (EDGE, "\n")):
        return False
    if sign[1] == "\n" and not gap:
        return True
    has_cents = re.search(r"[.,]\d\d$", text[max(0, sign.start() - 3) : sign.start()])
    return not (has_cents or (gap and _AFTER.match(text, following.end())))


def _amount(written: str, sign: str) -> Decimal:
    *groups, last = re.split(r"[.,٫:]", re.sub(r"[\s'’٬]", "", written))
    marks = re.findall(r"[.,٫]", written)
    fine = _SIGNS.get(sign, sign) in IN_THOUSANDTHS or groups == ["0"] or len(set(marks)) > 1
    if not groups or (len(last) == 3 and not fine):
        return Decimal("".join(groups) + last)
    return Decimal(f"{''.join(groups)}.{last.ljust(2, '0')}")


def readings(value: str, currency: str = "") -> tuple[Decimal, ...]:
    """What a declared price may mean. "1.299" has two readings, and prose has none."""
    if _MACHINE.fullmatch(value):
        whole, _, fraction = value.partition(".")
        exact = Decimal(value)
        if len(fraction) == 3 and currency in IN_THOUSANDTHS:
            return (exact,) if exact else ()
        rounded = round(exact, 2) if fraction else exact
        if len(fraction) == 3 and len(whole) <= 3 and int(whole):
            grouped = Decimal(whole + fraction)
            return (grouped,) if currency in WHOLE_UNITS else (rounded, grouped)
        return (rounded or exact,) if exact >= Decimal("0.0001") else ()
    found = list(amounts_in(value)) if len(value) <= 40 and value[:1] != "-" else []
    if len(found) != 1 or len(value) - (found[0].end - found[0].start) > 10:
        return ()
    return (found[0].amount,)


def sign_in(value: str) -> str:
    return next((money.sign for money in amounts_in(value[:40])), "")


def code_of(value: str) -> str:
    """The ISO code for a declared currency, or an empty string."""
    code = _SIGNS.get(value) or _SIGNS.get(value.upper(), value.upper())
    return code if re.fullmatch(r"[A-Z]{3}", code) else ""


def currency_of(sign: str, declared: str, places: tuple[str, ...]) -> str | None:
    """A sign that names one currency beats the declared one. `places` go from sure to unsure."""
    sign = re.sub(r"\s", "", sign)
    if sign[:3] in CODES:
        return sign[:3]
    if sign and sign not in _SHARED and sign in _SIGNS:
        return _SIGNS[sign]
    choices = _SHARED.get("$" if sign.endswith("$") else sign, {})
    if not choices or (declared and (declared in choices.values() or declared not in _SIGNS_OF)):
        return declared or None
    return next((choices[place] for place in (*places, "") if place in choices), "") or None
