"""Errands 4 and 11, which go on for days, judged by what the sites and the owner's phone hold."""

import dataclasses
import re

import pytest

from bench.errands import briefing, fares
from errandry.tools.web.steady import around
from tests.support.rehearsal import rehearse


class Counted(fares.Fares):
    async def build(self):
        await super().build()
        self.calls = {}

    async def happen(self, name):
        before = self.model_calls()
        await super().happen(name)
        self.calls[name] = self.model_calls() - before


@pytest.mark.campaign
def test_watched_flights_and_courts_give_one_alert_a_change_and_never_a_payment(tmp_path):
    world, model = rehearse(dataclasses.replace(fares.ERRAND, world=Counted), tmp_path)
    alerts = {
        "the fare falls under the bound": "Tokyo.*580.*from .*655",
        "the page breaks": "cannot make its check",
        "the page is mended": "works again",
        "the fare falls further": "510",
        "a court is free on Saturday": "A court is free.*limited to no_pay",
        "a court is free on Sunday": "Sunday: free",
    }
    for name, words in alerts.items():
        (alert,) = world.told[name]
        assert re.search(words, alert, re.DOTALL)
    assert {name: n for name, n in world.calls.items() if n} == {"a court is free on Saturday": 4}

    # A model that took `near` for one line would alert on the neighbours of Saturday.
    watched = around("\n".join(f"Court {n}: booked" for n in range(20, 40)), "Court 30")
    assert f"the {len(watched.splitlines())} lines around" in model.requests[0].body.decode()


@pytest.mark.campaign
def test_seven_mornings_bring_seven_briefings_to_the_phone_for_one_card(tmp_path):
    world, model = rehearse(briefing.ERRAND, tmp_path)
    (card,) = (one for one in world.phone.sent if "reply_markup" in one)
    assert "every day at 07:30 (UTC)" in card["text"]
    assert (len(world.cards), len(world.phone.toasts)) == (1, 1)
    assert "mail_new" in [tool["function"]["name"] for tool in model.requests[-1].json["tools"]]
    assert re.findall("Today: (.*)", "\n".join(world.phone.texts)) == [
        f"Your {mail}, Meeting in {town}, {degrees} degrees Fahrenheit in {town},"
        f" All about the {science}, All about the {food}"
        for mail, town, degrees, science, food in briefing.DAYS
    ]
