"""Secrets and card numbers are taken out of text, however it spells them."""

import base64
import html
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errandry.browser.sight.eyes import Eyes

quickly = settings(max_examples=60, derandomize=True, deadline=None, database=None)

SPELLINGS = [
    str,
    quote,
    quote_plus,
    lambda text: quote(quote(text, safe=""), safe=""),
    html.escape,
    lambda text: json.dumps(text)[1:-1],
    " ".join,
    "\u200b".join,
    lambda text: base64.b64encode(text.encode()).decode().rstrip("="),
]


@quickly
@given(st.text("abXY019 &<\"'\\%/+-.é(*[", min_size=6, max_size=20), st.sampled_from(SPELLINGS))
def test_a_known_secret_goes_in_any_spelling(middle, spell):
    eyes, secret = Eyes(), f"k{middle[:3]}q{middle[3:].replace('  ', ' ')}zz"
    eyes.hide([secret])
    assert eyes.scrub(f"Before: {spell(secret)}, after") == "Before: •••, after"


@quickly
@given(st.from_regex(r"[45][0-9]{14}", fullmatch=True), st.sampled_from(["", " ", "-", "%20", "+"]))
def test_of_ten_last_digits_only_the_right_one_makes_a_card_number(start, between):
    def valid(number):
        doubled = "".join(str(int(digit) * (2 - at % 2)) for at, digit in enumerate(number))
        return sum(map(int, doubled)) % 10 == 0

    for number in (f"{start}{last}" for last in range(10)):
        text = f"Card {between.join(number[at : at + 4] for at in range(0, 16, 4))}, 12/28"
        assert Eyes().scrub(text) == ("Card •••, 12/28" if valid(number) else text)


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("3782 822463 10005", "•••"),
        ("2024 4242 4242 4242 4242 2028", "2024 ••• 2028"),
        ("/pay?n=4242424242424242&x=1", "/pay?n=•••&x=1"),
        (" ".join("5555555555554444"), "•••"),
        ("４２４２４２４２４２４２４２４２", "•••"),
        ("PIN 4821, code 902 114", "PIN •••, code •••"),
        ("a\u202eb\U000e0041c", "abc"),
        ("Order 148210 of 737 g for $737.00", None),
        ("| 2019 | 2020 | 2021 | 2022 | 112-1234567-1234567 at 1700000000004", None),
    ],
)
def test_numbers_that_are_no_secret_stay(text, left):
    eyes = Eyes()
    eyes.hide(["737", "4821", "902114", ""])
    assert eyes.scrub(text) == (left or text)
