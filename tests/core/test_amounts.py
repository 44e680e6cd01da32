"""An amount is found in any usual spelling, and not inside other numbers."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errandry.core.browsing.amounts import count_of
from errandry.core.errors import InvalidInput

COUNTS = [
    ("1234.5", "$1,234.50, 1.234,50 €, 1 234,50 zł, CHF 1'234.50, 1234€50 and 1234.50.", 6),
    ("1234.50", "1\u202f234,5\xa0€ USD1,234.50", 2),
    ("120.00", "$120, 120 €, 120,- and 120.00, EUR 120, 120 руб., Rs. 120", 7),
    ("12800", "¥12,800 合計12,800円 12.800 Ft", 3),
    ("123456", "₹1,23,456.00", 1),
    ("1.235", "KWD 1.235", 1),
    ("0.99", "$0.99 $10.99", 1),
    ("120", "Qty 2 120.00", 1),
    ("120", "Room 120, 120 items, $1,120.00, $120.50, $1200, $120,000, 120€50, 1\xa0120,00 €", 0),
    ("120", "120\xa0000 ₽, €120\xa0000, 120 Francs ago, ORDER 120", 0),
    ("12.10", "12.10.2026, 1.12.10, 12:10, 12.10%, 112.10, 12.105, version 12.1", 0),
    ("1234", "$1.234.00 $12.34", 0),
    ("5", "", 0),
]


def test_each_usual_spelling_counts_once_and_other_numbers_do_not():
    assert [(total, text, count_of(total, text)) for total, text, _ in COUNTS] == COUNTS


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(1, 10**9), st.integers(1, 10**9), st.sampled_from([",.", ".,", "\xa0,", "'."]))
def test_an_amount_is_found_only_where_it_stands(one, other, marks):
    amounts = [Decimal(cents).scaleb(-2) for cents in (one, other, one)]
    text = " | ".join(f"{amount:,} €" for amount in amounts).translate(str.maketrans(",.", marks))
    assert count_of(str(amounts[0]), text) == (3 if one == other else 2)


@pytest.mark.parametrize("total", ["", "1,50", "NaN", "-3", "1e9", "9" * 99])
def test_what_is_no_decimal_is_refused(total):
    with pytest.raises(InvalidInput, match="Write it as a decimal"):
        count_of(total, "1,50")
