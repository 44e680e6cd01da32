"""A goal's fold, on random histories."""

import contextlib
import random

import msgspec
import pytest
from msgspec.structs import replace

from errandry.core.errors import Conflict, InvalidInput
from errandry.core.goals import events as g
from errandry.core.goals.goal import KEPT_PROGRESS, KEPT_STEPS, Goal, Wish
from errandry.core.labels import CLEAN, private


@pytest.mark.parametrize("seed", range(10))
def test_a_goal_stays_small_keeps_its_labels_and_folds_without_bodies(seed):
    pick = random.Random(seed).choice
    goal = Goal.begin(0, g.Set("g", "main", body=g.Aim("Run")))
    bare, labels, plans = Goal.begin(0, g.Set("g", "main")), CLEAN, 0
    for at in range(300):
        its = private(f"source {at % 50}")
        event = pick(
            [
                g.Planned("g", "t", its, g.Plan("Plan", "Why")),
                g.Progressed("g", pick(["owner", "claim"]), labels=its, body=g.Progress("Ran")),
                g.Served("g", "step", f"r{at}", its),
                g.StepEnded("g", f"r{at - 1}", "t", "completed", its, "Done"),
                g.Paused("g"),
                g.Resumed("g"),
            ]
        )
        with contextlib.suppress(Conflict):
            goal = goal.after(at, event)
            bare = bare.after(at, replace(event, body=None) if hasattr(event, "body") else event)
            labels |= getattr(event, "labels", CLEAN)
            plans += isinstance(event, g.Planned)

    assert (goal.labels, goal.version.number, goal.aim) == (labels, plans, g.Aim("Run"))
    assert (bare.labels, bare.status, bare.moved_at) == (labels, goal.status, goal.moved_at)
    assert (len(goal.entries), len(goal.steps)) == (KEPT_PROGRESS, KEPT_STEPS)
    assert msgspec.json.decode(msgspec.json.encode(goal), type=Goal) == goal
    with pytest.raises(Conflict, match="has ended"):
        goal.after(300, g.Ended("g", "dropped")).after(301, g.Resumed("g"))


@pytest.mark.parametrize(
    ("fields", "error"),
    [((" ",), "it is empty"), (("x" * 1001,), "1,000 characters"), (("Run", "", -1), "1 to 366")],
)
def test_a_wish_that_makes_no_sense_is_refused(fields, error):
    with pytest.raises(InvalidInput, match=error):
        Wish(*fields)
