"""Cards, names and addresses as people type them."""

import datetime as dt
import random

import pytest

from errandry.api import wallet_fields as fields
from errandry.api.wallet_shapes import NewCard
from errandry.core.errors import InvalidInput

NOW = dt.datetime(2027, 1, 1, 6, tzinfo=dt.UTC).timestamp()
BRANDS = {
    "4242424242424242": "Visa",
    "5555555555554444": "Mastercard",
    "2223003122003222": "Mastercard",
    "378282246310005": "Amex",
    "6011111111111117": "Discover",
    "3566002020360505": "JCB",
    "36227206271667": "Diners",
    "6205500000000000004": "UnionPay",
    "500000000009": "Card",
}


def read(number="4242424242424242", expiry="3/29", code="123"):
    return fields.card_from(NewCard(number, expiry, code), NOW)


def test_a_number_is_read_however_it_is_spaced_and_any_one_wrong_digit_is_caught():
    chance = random.Random(8)
    for number, brand in BRANDS.items():
        for zero in "0\uff10\u0660":
            gaps = ["", "", " ", "-", "\u00a0", "\u2013", "\t", "\u200b"]
            typed = "".join(chr(ord(zero) + int(d)) + chance.choice(gaps) for d in number)
            holding, card = read(typed)
            assert (card.number, holding.brand, holding.last_four) == (number, brand, number[-4:])
        for place in range(1, len(number)):
            digit = (int(number[place]) + chance.randint(1, 9)) % 10
            with pytest.raises(InvalidInput, match="a digit is wrong"):
                read(f"{number[:place]}{digit}{number[place + 1 :]}")


def test_an_expiry_is_a_month_and_lasts_to_its_end_anywhere():
    for typed in ("3/29", "03/2029", " 03 / 29 ", "3-29", "03.2029", "0329", "032029", "3 29"):
        assert (read(expiry=typed)[1].month, read(expiry=typed)[1].year) == (3, 2029)
    assert read(expiry="12/26")[0].has_expired(NOW + 6 * 3600)


def test_bad_input_is_explained_and_never_repeated():
    secret = "4000056655665556"
    cases = [
        ("12 to 19 digits", read, {"number": x}) for x in ("", secret * 2, f"{secret}x", "0" * 16)
    ]
    cases += [("like 3/29", read, {"expiry": x}) for x in ("13/29", "0/29", "3/1999", "", secret)]
    cases += [("has expired", read, {"expiry": "11/26"})]
    cases += [("3 or 4 digits", read, {"code": x}) for x in ("12", "12345", "abc", secret)]
    cases += [("like work-visa", fields.name_from, {"typed": x}) for x in (f"v{secret}", "a/b")]
    cases += [("one word", fields.key_from, {"typed": x}) for x in ("", f"{secret}\r\nx: y")]
    cases += [
        (why, fields.api_from, {"typed": typed, "usual": "https://api.example"})
        for typed, why in {
            f"https://me:{secret}@api.example": "no user name",
            f"https://api.example/?key={secret}": "no query",
            "http://api.example": "must be https",
            "http://localhost.example": "must be https",
        }.items()
    ]
    for why, reader, given in cases:
        with pytest.raises(InvalidInput, match=why) as refused:
            reader(**given)
        assert secret[:6] not in str(refused.value)
