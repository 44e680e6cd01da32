"""One goal: its plan, its steps and its progress."""

from typing import Annotated

from msgspec import Meta

from errandry.api.goals.operations import MAX_LAST
from errandry.core.goals.goal import ANY_GOAL
from errandry.web import plan_words
from errandry.web.page import App, Page

EVENTS = 20
_EVENTS_FOR_A_VERSION = 5  # A plan's Markdown takes far longer to draw than a line of progress.


def goal(app: App, goal: str, last: Annotated[int, Meta(ge=EVENTS, le=MAX_LAST)] = EVENTS) -> Page:
    operations = app.operations
    view = operations.goals.show(goal, last)
    key, steps = ANY_GOAL + view.id, {step.routine for step in view.steps}
    earlier = view.plans[-2::-1][: last // _EVENTS_FOR_A_VERSION]
    cut = view.has_older or len(earlier) < view.version - 1
    return Page(
        "plans/goal.html",
        goal=view,
        earlier=earlier,
        further=min(4 * last, MAX_LAST) if cut and last < MAX_LAST else None,
        serving=[one for one in operations.routines.serving(key) if one.id not in steps],
        grants=operations.grants.that(lambda grant: grant.within == key),
        say=plan_words,
    )


ROUTES = [("GET", "/plans/goals/{goal}", goal)]
