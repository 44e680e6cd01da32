"""A condition as people write it. A number with two readings is refused."""

import re
from contextlib import suppress
from decimal import Decimal

from msgspec import Struct
from msgspec.structs import asdict

from errandry.core.errors import InvalidInput
from errandry.core.routines.reading import Condition

_SIGNS_OF = {
    "USD": "$ us$ dollar dollars долларов 美元",
    "EUR": "€ euro euros евро 欧元",
    "GBP": "£ pounds 英镑",
    "RUB": "₽ р руб рублей",
    "CNY": "元 块 rmb yuan",
    "JPY": "円 日元 yen",
    "INR": "₹",
    "KRW": "₩ won",
    "UAH": "₴ грн",
    "PLN": "zł",
    "BRL": "r$",
    "CAD": "c$ ca$",
    "AUD": "a$ au$",
    "": "%",
}
_SIGNS = {sign: code for code, signs in _SIGNS_OF.items() for sign in signs.split()}
_AMOUNT = re.compile(r"(-?)([^\d\s.,-]{0,7}) ?(-?)(\d(?:[\d ,.']{0,27}\d)?) ?([^\d\s.,]{0,8})\.?")
_LAYOUTS = (  # the whole part, with its mark between thousands, and then the fraction
    r"([1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d+))?",
    r"(\d+|[1-9]\d{0,2}(?:[ ']\d{3})+)(?:[.,](\d+))?",
    r"([1-9]\d{0,2}(?:\.\d{3})+)(?:,(\d+))?",
)
_TWO_WAYS = re.compile(r"[1-9]\d{0,2}\.\d{3}")


class Wanted(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A bound is a number, or text such as "$1,200". In an edit, what is left out stays."""

    below: str | float | None = None
    above: str | float | None = None
    equals: str | None = None
    contains: str | None = None
    lacks: str | None = None
    percent: str | float | None = None

    def over(self, old: Condition, money: bool) -> Condition:
        """The old condition with these changes, where "" clears. Prices are `money`."""
        fields, units = asdict(old), set()
        for name, given in asdict(self).items():
            if given is None:
                continue
            if name in ("equals", "contains", "lacks"):
                fields[name] = given.strip()
            elif given == "":
                fields[name] = None
            else:
                fields[name], unit = read_amount(given, money and name != "percent")
                if unit and name == "percent":
                    raise InvalidInput(f"`percent` cannot be {given!r}. Write it like 5 or 5%.")
                units |= {unit} - {""}
        if len(units) > 1:
            raise InvalidInput(
                f"The bounds are in {' and '.join(sorted(units))}. Use one currency."
            )
        bounded = fields["below"] is not None or fields["above"] is not None
        fields["unit"] = next(iter(units), old.unit) * bounded
        try:
            return Condition(**fields)
        except ValueError as error:
            raise InvalidInput(f"The condition makes no sense: {error}.") from None


def read_amount(given: str | float, money: bool) -> tuple[Decimal, str]:
    """The number, and the code of its currency if it names one."""
    if not isinstance(given, str):
        return Decimal(repr(given).removesuffix(".0")), ""
    advice = "Write it like 600, $600, 1,200.50 or 600 EUR."
    found = _AMOUNT.fullmatch(" ".join(given.split()))
    layouts = (re.fullmatch(layout, found[4]) for layout in _LAYOUTS) if found else ()
    parts = next(filter(None, layouts), None)
    if not found or not parts or (found[1] and found[3]):
        raise InvalidInput(f"Cannot read {given[:80]!r} as a number. {advice}")
    signs = [sign for sign in (found[2], found[5]) if sign]
    if money and "%" in signs:
        raise InvalidInput(
            f"{given!r} is not a price. For a move by so much, give it as `percent`."
        )
    codes = {_code(sign) for sign in signs if sign != "$" or len(signs) == 1}
    if len(codes) > 1:
        raise InvalidInput(f"{given!r} names two currencies. {advice}")
    unit, whole = next(iter(codes), ""), re.sub(r"\D", "", parts[1])
    if (money or unit) and _TWO_WAYS.fullmatch(found[4]):
        large, small = found[4].replace(".", ""), f"{found[4]}0"
        raise InvalidInput(f"{given!r} has two readings. Write {large}, or {small}.")
    return Decimal(f"{found[1]}{found[3]}{whole}.{parts[2] or ''}"), unit


def read_dollars(typed: str) -> Decimal:
    """Raises InvalidInput, with only the advice."""
    with suppress(InvalidInput):
        bare = re.fullmatch(r"\$?([0-9]*\.?[0-9]+(?:[eE]-?[0-9]{1,2})?)\.?", typed.strip())
        amount, unit = (Decimal(bare[1]), "") if bare else read_amount(typed, money=True)
        if amount >= 0 and unit in ("", "USD"):
            return amount
    raise InvalidInput("Give an amount of US dollars that is not negative, like 5 or 5.50.")


def _code(sign: str) -> str:
    if sign.lower() in _SIGNS:
        return _SIGNS[sign.lower()]
    if re.fullmatch("[A-Za-z]{3}", sign):
        return sign.upper()
    raise InvalidInput(f"Cannot tell which currency {sign!r} is. Give its code, as in 600 JPY.")
