"""Reading a card or an issuer's details as people type them. No error repeats what was typed."""

import datetime as dt
import re
import unicodedata

from errandry.api.wallet_shapes import NewCard
from errandry.core.browsing.hiding import passes_luhn
from errandry.core.browsing.steps import PaymentCard
from errandry.core.errors import InvalidInput
from errandry.core.http import Url
from errandry.core.wallet import Holding

_BRANDS = {
    "Visa": "4",
    "Mastercard": "5[1-5]|222[1-9]|22[3-9]|2[3-6]|27[01]|2720",
    "Amex": "3[47]",
    "Discover": "6011|64[4-9]|65",
    "JCB": "352[89]|35[3-8]",
    "Diners": "30[0-5]|3[689]",
    "UnionPay": "62",
}
_EXPIRY = re.compile(
    r"(0?[1-9]|1[0-2]) ?[/. -] ?(?:20)?([0-9]{2})|(0[1-9]|1[0-2])(?:20)?([0-9]{2})"
)
_LATEST_ZONE = dt.timezone(dt.timedelta(hours=-12))


def card_from(new: NewCard, now: float) -> tuple[Holding, PaymentCard]:
    number = _plain(new.number).replace(" ", "").replace("-", "")
    if not re.fullmatch("[1-9][0-9]{11,18}", number):
        raise InvalidInput("A card number has 12 to 19 digits. Spaces and dashes are fine.")
    if not passes_luhn(number):
        raise InvalidInput("The card number does not add up, so a digit is wrong. Type it again.")
    if not (found := _EXPIRY.fullmatch(_plain(new.expiry))):
        raise InvalidInput("Write the expiry as month and year, like 3/29 or 03/2029.")
    month, year = int(found[1] or found[3]), 2000 + int(found[2] or found[4])
    until = dt.datetime(year + month // 12, month % 12 + 1, 1, tzinfo=_LATEST_ZONE).timestamp()
    brand = next((name for name, start in _BRANDS.items() if re.match(start, number)), "Card")
    holding = Holding("card", brand, number[-4:], until)
    if holding.has_expired(now):
        raise InvalidInput("This card has expired. Check the date, or add the new card.")
    if not re.fullmatch("[0-9]{3,4}", code := _plain(new.code)):
        raise InvalidInput("The security code is the 3 or 4 digits on the card.")
    return holding, PaymentCard(number, month, year, code, line(new.holder), line(new.postcode))


def name_from(typed: str) -> str:
    """Names are shown and logged, so a number or a key in the wrong field must not become one."""
    name = typed.strip().lower()
    if not re.fullmatch("[a-z][a-z0-9_-]{0,23}", name) or sum(map(str.isdigit, name)) > 4:
        raise InvalidInput(
            "A source's name is like work-visa: a letter, then up to 23 letters, - and _, "
            "with at most 4 digits among them."
        )
    return name


def key_from(typed: str) -> str:
    if not re.fullmatch("[!-~]{8,}", key := typed.strip()):
        raise InvalidInput("An API key is one word of 8 characters or more. Copy it again.")
    return key


def api_from(typed: str, usual: str) -> str:
    """An API's address, which may be typed with its /v1."""
    url = confidential_url(typed.strip() or usual, "the issuer's API", usual)
    if "?" in url.target:
        raise InvalidInput(f"The address of the issuer's API has no query. It is like {usual}.")
    return str(url).rstrip("/").removesuffix("/v1")


def confidential_url(typed: str, what: str, example: str) -> Url:
    """A place that a secret may be sent to."""
    try:
        url = Url.parse(typed if has_scheme(typed) else f"https://{typed.strip()}")
    except InvalidInput:  # Its message quotes the URL, which may hold a password.
        advice = f"Write it like {example}, with no user name or password in it."
        raise InvalidInput(f"That is no web address for {what}. {advice}") from None
    if not url.is_confidential:
        raise InvalidInput(f"The address of {what} must be https, unless it is on this machine.")
    return url


def has_scheme(typed: str) -> bool:
    """A sign-in page often has another URL in its query."""
    return bool(re.match(r"\s*[A-Za-z][\w+-]*://", typed))


def line(typed: str) -> str:
    return "".join(filter(str.isprintable, " ".join(typed.split())))


def _plain(typed: str) -> str:
    """With the digits, spaces and dashes of any script as those of ASCII."""
    chars = (
        "-" if unicodedata.category(char) == "Pd" else str(unicodedata.decimal(char, char))
        for char in unicodedata.normalize("NFKC", typed)
    )
    return line("".join(chars))
