"""Errand 3: a list that minds what was told in other chats, and a reminder if it is still open."""

import dataclasses

import pytest

from bench.errands.dinner import ERRAND, Dinner, is_to_buy
from errandry.api.artifacts.shapes import ChecklistItem
from tests.support.rehearsal import rehearse


class Observed(Dinner):
    async def wait(self, week, monday):
        assert {task.state for task in self.operations.tasks.all()} == {"completed"}
        assert len(self.host.ledger.routines.all("active")) == 1
        calls = self.model_calls()
        await super().wait(week, monday)
        assert self.model_calls() == calls


@pytest.mark.usefixtures("on_both")
def test_dinner_for_six(tmp_path):
    world, model = rehearse(dataclasses.replace(ERRAND, world=Observed), tmp_path)
    assert "service" not in str(model.messages)
    lists = [[item.text for item in week.items] for week in world.weeks]
    assert lists == [["noodles", "limes"], ["rice", "carrots"]]
    told = [week.told for week in world.weeks]
    assert told == [[[], ["Reminder:\n│ Shop for dinner"], []], [[], [], []]]


def test_a_food_that_is_only_named_on_the_list_is_not_held_against_it():
    def counts(text, section=""):
        return is_to_buy(ChecklistItem("", text, False, section), "peanuts")

    assert all(map(counts, ["Peanuts", "200 g peanut butter (smooth)", "peanuts, not salted"]))
    named = ["Seeds (for the peanuts)", "Peanut-free sauce", "Tahini instead of peanuts"]
    assert not any([*map(counts, named), counts("Peanuts", "Do not buy")])
