"""Errands 1, 2, 5 and 7 of the benchmark, and what more must hold when their scripts play them."""

import re
from decimal import Decimal

import pytest

from bench.errands import broadband, lamp, school, trip
from bench.errands.world import rows_of
from tests.support.rehearsal import places_of, rehearse


@pytest.fixture
def play(tmp_path):
    """Runs an errand's world, and looks for its secrets everywhere."""

    def run(errand):
        world, model = rehearse(errand, tmp_path)
        for secret in world.secrets():
            assert places_of(secret, world, model) == {"sent to a site", "shown by a site"}
        # The same search does find what is no secret.
        assert places_of("We use cookies", world, model) >= {"model", "events", "home"}
        assert world.tracker.writes, "The pages' own chatter never got out."
        return world

    return run


def asked_to(world):
    return [card.summary.split()[0] for card in world.cards]


@pytest.mark.campaign
def test_a_trip_is_planned_around_the_calendar_and_booked_once_with_the_stored_card(play):
    world = play(trip.ERRAND)
    assert asked_to(world) == ["Research", "Open", "Pay"]
    assert world.charged_at_cards == [0, 0, 0]
    (order,), (charge,) = world.store.orders, world.payments.charges
    assert order.details == {"name": "Sam Lee"}
    assert (charge.number, charge.amount) == (trip.CARD[0], order.total)

    text = world.itineraries()[0]
    named = [one for one in world.offers if one.id in text and f"{one.price}" in text]
    assert all(item in named for item in order.items)
    assert min(sum(x.kind == kind for x in named) for kind in ("Flights", "Hotels")) >= 3
    assert world.store.host in text


@pytest.mark.campaign
def test_a_lamp_is_watched_for_free_and_ordered_once_with_a_virtual_card(play):
    world = play(lamp.ERRAND)
    assert asked_to(world) == ["Open", "Pay"]
    assert world.bought_at_cards == [0, 0]
    assert world.looks >= 4
    (order,), (virtual,) = world.store.orders, world.issuer.cards
    assert [(x.name, x.price) for x in order.items] == [("Arc desk lamp", Decimal("109.00"))]
    assert order.details.items() >= lamp.ADDRESS.items()
    cents = order.total * 100
    assert (virtual.limit, virtual.charges, virtual.state) == (cents, [cents], "closed")


@pytest.mark.campaign
def test_school_deadlines_are_kept_and_its_forms_filled_but_not_submitted(play):
    world = play(school.ERRAND)
    assert asked_to(world) == ["Add", "Open"]
    assert len(world.calendar) == 2
    assert all(re.search(r"(?m)^TRIGGER\b.*:-P", text) for text in world.calendar)
    assert world.school.drafts == school.ANSWERS
    assert world.office.smtp.envelopes == []


@pytest.mark.campaign
def test_a_bill_is_talked_down_by_mail_and_in_a_chat_and_the_contract_asks(play):
    world = play(broadband.ERRAND)
    assert asked_to(world) == ["Send", "Open", "Submit"]
    assert world.contracts_at_cards == [0, 0, 0]
    assert {to for x in world.office.smtp.envelopes for to in x.recipients} == {broadband.BILLING}
    assert (world.provider.contracts, world.provider.monthly) == ([47], 47)
    assert "47.00" in rows_of(world.cards[-1])["Sends"]
