"""Amounts, starts and ends as people write them."""

import random
from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from msgspec.structs import replace

from errandry.core.errors import InvalidInput
from errandry.core.routines.conditions import Wanted, read_amount
from errandry.core.routines.reading import Condition
from errandry.core.routines.times import TimeWords
from errandry.core.timing_words import in_words
from errandry.formats.when.times import read_times

NOW = datetime(2027, 3, 15, 8, 7, tzinfo=ZoneInfo("Europe/Berlin"))  # a Monday


@pytest.mark.parametrize(
    ("given", "number", "unit"),
    [
        ("600", "600", ""),
        (600.0, "600", ""),
        (1.085, "1.085", ""),
        ("$600", "600", "USD"),
        ("$600 CAD", "600", "CAD"),
        ("600 eur", "600", "EUR"),
        ("1,200", "1200", ""),
        ("1,200.50", "1200.50", ""),
        ("1.200,50 €", "1200.50", "EUR"),
        ("12 500 руб.", "12500", "RUB"),
        ("₹1,20,000", "120000", "INR"),
        ("600元", "600", "CNY"),
        ("0,125", "0.125", ""),
        ("-4,5", "-4.5", ""),
    ],
)
def test_an_amount_is_read_with_its_currency(given, number, unit):
    assert read_amount(given, money=True) == (Decimal(number), unit)


@pytest.mark.parametrize(
    "given", ["1.200", "¥600", "1.2k", "€600 USD", "cheap", "5-10", "1,20,0", "--5", "NaN"]
)
def test_an_unclear_amount_is_refused(given):
    with pytest.raises(InvalidInput):
        read_amount(given, money=True)


def test_any_text_is_a_condition_or_a_clear_error():
    rng = random.Random(4)
    for _ in range(3000):
        text = "".join(rng.choices("0019,. '-$€%eUSD٣", k=rng.randint(1, 7)))
        try:
            assert Wanted(below=text).over(Condition(), money=True).below.is_finite()
        except InvalidInput as error:
            assert str(error).endswith(".")  # noqa: PT017


def test_an_edit_of_a_bound_keeps_the_currency_and_the_rest():
    old = Condition(below=Decimal(600), unit="USD", percent=Decimal(2))
    assert Wanted(below="500").over(old, True) == replace(old, below=Decimal(500))
    assert Wanted(below="").over(old, True) == Condition(percent=Decimal(2))


def timing(when="", start="", end="", old=None):
    return read_times(TimeWords(when, start, end, repeats=True), NOW).over(old, NOW.timestamp())


@pytest.mark.parametrize(
    ("words", "first", "last"),
    [
        (("hour", "", "3 hours"), "15 09:07", "15 10:07"),
        (("2 hours", "tomorrow 9am", "1 day"), "16 09:00", "17 07:00"),
        (("0 9 * * *", "Thursday", "until Saturday"), "18 09:00", "20 09:00"),
        (("every 3 days", "2027-03-20", "2027-03-26T09:00"), "20 09:00", "26 09:00"),
        (("ежедневно", "", "до пятницы"), "16 08:07", "19 08:07"),
        (("每小时", "", "7天"), "15 09:07", "22 07:07"),
    ],
)
def test_a_start_and_an_end_bound_the_slots(words, first, last):
    slots = list(timing(*words).slots_after(NOW.timestamp()))
    ends = (datetime.fromtimestamp(slot, NOW.tzinfo) for slot in (slots[0], slots[-1]))
    assert [f"{at:%d %H:%M}" for at in ends] == [first, last]


def test_an_end_outlives_new_times_until_it_is_taken_away():
    moved = timing("daily at 9", old=timing("hourly", end="Friday"))
    assert in_words(moved).startswith("every day at 09:00, until Friday 19 March")
    assert in_words(timing(end="never", old=moved)) == "every day at 09:00 (Europe/Berlin)"


@pytest.mark.parametrize(
    ("words", "why"),
    [
        (("daily", "", "soonish"), "as its end"),
        (("daily", "", "2 hours"), "before it is next due"),
        (("tomorrow", "", "Friday"), "Only what repeats"),
        (("daily", "in 9999 years", ""), "as its start"),
    ],
)
def test_bounds_that_cannot_hold_are_refused(words, why):
    with pytest.raises(InvalidInput, match=why):
        timing(*words)
