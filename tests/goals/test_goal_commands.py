"""Goals from the command line."""

import json
import re

from tests.support.web import call


def test_a_goal_is_set_shown_within_80_columns_and_ended(alone, model):
    alone.env["COLUMNS"] = "80"
    model.script(call("goal_plan", plan="Run \x1b[2Jdaily.\n\n" + "Then rest. " * 9))
    added = alone.cli("goal", "add", "Run 10 km", "--review", "every Sunday").stdout
    key = re.match(r"goal (\w+) \(active\)  Run 10 km\n", added)[1]
    assert "\n  The first plan.\n  Run \\x1b[2Jdaily.\n\n  Then rest." in added
    assert max(map(len, added.splitlines())) <= 80

    alone.cli("goal", "progress", key, "Ran 3 km")
    assert alone.cli("goal", "show", key).stdout.endswith(": Ran 3 km\n    your words\n")
    ended = json.loads(alone.cli("goal", "end", key, "--dropped", "--json").stdout)
    assert (ended["status"], ended["next_review"]) == ("dropped", None)
