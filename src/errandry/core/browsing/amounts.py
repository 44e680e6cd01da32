"""Finding a known amount in a page's text, however the page spells it."""

import re
from decimal import Decimal

from errandry.core.errors import InvalidInput

_GROUPING = ("", ",", ".", "'", "’", " ", "\xa0", "\u202f", "\u2009")
_SIGN = (
    r"[$¢-¥₠-⃀฿﷼＄￠￡￥￦円元원]"
    r"|(?<![^\W\d])(?:[A-Z]{3}|(?i:euros?|kr|zł|kč|ft|fr|rs|rp|lei|руб|грн|р))(?![^\W\d])"
)
_SIGN_BEFORE = re.compile(rf"(?:{_SIGN})\.?[^\S\n]?\Z")
_SIGN_AFTER = re.compile(rf"[.,:][-–—](?!\d)|[^\S\n]?(?:{_SIGN})(?!\d)")
# A plain space may part two numbers, as in "Qty 2 120.00". A space that cannot break does not.
_ALONE = r"(?<!\d)(?<!\d[.,'’:/\xa0\u202f\u2009])"
_ENDED = r"(?!\d|[.,'’:/]\d|[\xa0\u202f\u2009]\d{3}|[^\S\n]?%)"


def count_of(total: str, text: str) -> int:
    """How often a decimal such as "1234.5" stands in the text: $1,234.50, 1.234,50 € or 1234€50.

    A number without cents could be a day or a quantity, so it counts only beside a currency.
    """
    if not re.fullmatch(r"[0-9]{1,15}(?:\.[0-9]{1,4})?", total):
        raise InvalidInput(f"{total[:40]!r} is no amount. Write it as a decimal, such as 119.90.")
    whole, _, cents = f"{Decimal(total):f}".partition(".")
    cents = cents.rstrip("0")
    count = 0
    for found in re.finditer(_spellings(whole, cents), text):
        start, end = found.span()
        signed = _SIGN_BEFORE.search(text, max(0, start - 8), start) or _SIGN_AFTER.match(text, end)
        has_cents = re.search(r"[.,€]\d\d$", found[0]) is not None
        count += bool(signed or has_cents)
    return count


def _spellings(whole: str, cents: str) -> str:
    """There are few of them and each is short, so the search takes linear time."""
    in_threes = f"{int(whole):,}"
    in_lakhs = re.sub(r"(?<=\d)(?=(?:\d\d)*\d{3}$)", ",", whole)
    endings = {cents.ljust(2, "0"), cents} - {""}
    spellings = set()
    for number in {in_lakhs, *(in_threes.replace(",", mark) for mark in _GROUPING)}:
        marks = [mark for mark in ".,€" if mark not in number]
        spellings |= {f"{number}{mark}{ending}" for mark in marks for ending in endings}
        if not cents:
            spellings.add(number)
    longest_first = sorted(spellings, key=lambda spelling: (-len(spelling), spelling))
    return f"{_ALONE}(?:{'|'.join(map(re.escape, longest_first))}){_ENDED}"
