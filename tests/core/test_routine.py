"""What counts as news, and that a routine's slots are each dealt with once."""

import random
from decimal import Decimal

import msgspec
import pytest

from errandry.core.errors import Conflict
from errandry.core.routines import events as r
from errandry.core.routines import slots
from errandry.core.routines.reading import Condition, Reading, news
from errandry.core.routines.routine import Routine, Terms
from errandry.core.timing import Every, Timing

UNDER_30 = Condition(below=Decimal(30))


def alerts(condition, readings):
    routine, told = Routine.begin(0, r.Made("w", "c", body=Terms("watch", "t"))), []
    for reading in readings:
        found = news(condition, routine.reading, routine.baseline, reading)
        routine = routine.after(0, r.Checked("w", body=r.Found(reading, tuple(found))))
        told += found
    return told


@pytest.mark.parametrize(
    ("condition", "values", "told"),
    [
        (UNDER_30, ["25", "34", "25"], ["25", "25, from 34"]),
        (UNDER_30, ["29", "22"], ["29", "22, from 29"]),
        (UNDER_30, ["34", "30", "31"], []),
        (UNDER_30, ["29", "28.5", "28", "27.5", "29", "27"], ["29", "27.5, from 29"]),
        (Condition(above=Decimal(-5)), ["-9", "-4", "-4.5", "0"], ["-4, from -9", "0, from -4"]),
        (Condition(), ["7", "7", "7.0", "8"], ["8, from 7"]),
        (Condition(percent=Decimal(10)), ["100", "95", "105", "110"], ["110, from 100"]),
        (Condition(), ["5", "soon", "5"], ["soon, from 5", "5, from soon"]),
        (Condition(), ["a\nb", "B \n\na", "a\nc"], ["+ c\n- B"]),
        (Condition(), ["", "full", ""], ["full, from nothing", "nothing, from full"]),
        (Condition(equals="Open"), ["shut", "open", "open"], ["open, from shut"]),
        (Condition(lacks="sold out"), ["Sold  out", "Buy", "Buy now"], ["Buy, from Sold  out"]),
        (
            Condition(contains="sat"),
            ["Mon 9\nTue 9", "Mon 9\nSat 9", "Sat 9\nWed 9", "Sat 9\nSat 11", "Sat 11\nThu 9"],
            ["+ Sat 9", "+ Sat 11"],
        ),
    ],
)  # fmt: skip
def test_only_a_new_fact_is_news(condition, values, told):
    assert alerts(condition, map(Reading.of_text, values)) == told


def test_a_price_must_move_by_a_percent_and_is_not_compared_across_currencies():
    prices = [("100", "USD"), ("99.50", "USD"), ("99", "USD"), ("99", "EUR")]
    readings = [Reading(f"{amount} {unit}", Decimal(amount), unit) for amount, unit in prices]
    assert alerts(Condition(), readings) == ["99 USD, from 100 USD", "99 EUR, from 99 USD"]
    assert Condition(below=Decimal(9), unit="USD").misfit(readings[-1])
    assert UNDER_30.misfit(Reading("Call us"))


@pytest.mark.parametrize("seed", range(20))
def test_every_slot_is_claimed_or_missed_once_however_the_clock_jumps(seed):
    draw = random.Random(seed)
    gap, rule = draw.choice([60, 3600]), draw.choice(["once", "skip"])
    terms = Terms("schedule", "t", Timing(Every(gap, 7), "UTC"), missed=rule)
    now = latest = 10**9
    routine, dealt_with = Routine.begin(now, r.Made("s", "c", body=terms)), []
    for _ in range(40):
        now += draw.choice([0.004, 59, gap, -3 * gap, 7 * gap, 150_000])
        latest = max(latest, now)
        while routine.due_at <= now:
            due = slots.due(routine, now)
            event = r.SlotClaimed("s", due) if isinstance(due, int) else due
            if isinstance(due, int):
                assert now - due <= (min(gap, slots.LATE_SECONDS) if rule == "skip" else gap)
                dealt_with.append(due)
            else:
                dealt_with += (span := range(due.first, due.last + 1, gap))
                assert len(span) == due.count
            stored = msgspec.json.encode(routine.after(now, event))
            routine = msgspec.json.decode(stored, type=Routine)
            with pytest.raises(Conflict):
                routine.after(now, event)
    assert dealt_with == list(range(terms.timing.next_after(10**9), int(latest) + 1, gap))
