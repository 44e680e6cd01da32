"""The work of the goal tools."""

import msgspec

from errandry.core.desk import Desk
from errandry.core.errors import ToolError
from errandry.core.goals import events as g
from errandry.core.goals.outlook import EVIDENCE, day
from errandry.core.timing import Timing
from errandry.core.timing_words import in_words
from errandry.core.tool import Result
from errandry.tools.goals.spec import End, Plan, Progress, Set, Show, Step

_OUTCOMES: dict[str, g.Outcome] = {
    **dict.fromkeys(("achieved", "reached", "done", "completed"), "achieved"),
    **dict.fromkeys(("dropped", "drop", "abandoned", "cancelled"), "dropped"),
}


def set_goal(args: Set, desk: Desk) -> Result:
    review = msgspec.json.decode(desk.fingerprint, type=Timing)
    goal = desk.goals.set(args.wish, review)
    return Result(
        f"Goal {goal.id} is set. Its first review is making the plan now, and sends it to the"
        f" owner. After that it is reviewed {in_words(review)}. There is no more for you to do."
    )


def show(args: Show, desk: Desk) -> Result:
    found = [desk.goals.get(args.goal)] if args.goal.strip() else desk.goals.all()
    if len(found) == 1:
        return Result(found[0].in_words(desk.zone))
    return Result("\n".join(one.headline() for one in found) or "No goal is set.")


def plan(args: Plan, desk: Desk) -> Result:
    number = desk.goals.plan(args.goal, g.Plan(args.plan, args.reason))
    return Result(f"Recorded as version {number}.")


def progress(args: Progress, desk: Desk) -> Result:
    basis = desk.goals.progress(args.goal, args.progress, args.evidence)
    return Result(f"Recorded. Its evidence is {EVIDENCE[basis]}.")


def step(args: Step, desk: Desk) -> Result:
    timing: Timing | None = msgspec.json.decode(desk.fingerprint, type=Timing | None)
    slot = desk.goals.step(args.goal, args.errand, timing).next_slot
    when = f"on {day(slot, desk.zone)}" if timing and slot else "now"
    return Result(f"The step starts {when}. The next review is shown its result; do not wait.")


def end(args: End, desk: Desk) -> Result:
    if (outcome := _OUTCOMES.get(args.outcome.strip().lower())) is None:
        raise ToolError(f"`outcome` is achieved or dropped, not {args.outcome[:40]!r}.")
    desk.goals.end(args.goal, outcome, args.reason)
    return Result(f"The goal has ended as {outcome}, with its reviews, reminders and steps.")
