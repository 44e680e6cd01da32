"""Errand 6: a goal that goes on for months, judged by the calendar server and the owner's phone."""

import dataclasses
import datetime as dt

from bench.errands.marathon import ERRAND, Marathon
from errandry.api.goals import shapes as s
from tests.support.rehearsal import rehearse


class Observed(Marathon):
    async def set_out(self):
        await super().set_out()
        (self.goal,) = self.operations.goals.all()
        assert (self.goal.status, self.goal.version) == ("active", 1)
        assert self.office.titles() == ["Dentist", "Long run", "Trip to Lisbon"]
        assert len(self.operations.tasks.all()) == 2  # Its own event has started no replanning.

    async def add_trip(self):
        await super().add_trip()
        reasons = [plan.reason for plan in self.operations.goals.show(self.goal.id).plans]
        assert reasons == ["The first plan.", "Trip to Oslo"]
        assert len(self.operations.tasks.all()) == 3
        moved, *others = self.first_runs
        assert self.runs() == [moved + dt.timedelta(days=5), *others]

    async def play(self):
        await super().play()
        goals, ledger = self.operations.goals, self.host.ledger
        notices = (one for one in reversed(ledger.notices.all()) if one.routine)
        topics = [one.topic for one in notices if one.topic != "aside"]
        assert topics == ["result", "reminder", "reminder"]
        assert {(x.text, x.evidence) for x in goals.show(self.goal.id).progress} == {
            ("Went running", "claim"),
            ("I ran 8 km", "owner"),
        }
        goals.end(self.goal.id, s.GoalEnd("achieved"))
        assert (ledger.routines.all("active"), ledger.standing.grants) == ([], {})


def test_a_half_marathon_is_replanned_around_travel_on_one_card_and_a_silence_is_told_once(
    tmp_path,
):
    world, model = rehearse(dataclasses.replace(ERRAND, world=Observed), tmp_path)
    assert len(world.cards) == 1
    assert [[len(told) for told in one] for one in world.silences] == [[0, 1, 0], [0, 1]]
    # A new chat learns that there is a goal, and nothing of it.
    hearing = next(one for one in model.requests if b"I ran 8 km today" in one.body)
    assert "goal_progress" in [tool["function"]["name"] for tool in hearing.json["tools"]]
    assert b"half marathon" not in hearing.body
