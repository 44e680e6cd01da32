"""Commands for goals."""

import click

from errandry.api.goals import shapes as s
from errandry.cli.follow import follow, until_rest
from errandry.cli.goal_screen import print_facts, print_goal, print_goals
from errandry.cli.options import Listing
from errandry.cli.session import Session, path, with_session
from errandry.cli.terminal import print_json
from errandry.core.goals.goal import USUAL_REVIEW
from errandry.core.limits import Limits

# Other listings name a goal as goal/ID.
_GOAL = click.argument("key", metavar="GOAL", type=lambda typed: typed.removeprefix("goal/"))


@click.group(cls=Listing)
def goal() -> None:
    """Aims that take weeks: planned, reviewed and replanned."""


@goal.command()
@click.argument("aim")
@click.option("--constraints", metavar="TEXT", default="", help="What every plan must keep to.")
@click.option(
    "--review", metavar="WHEN", default=USUAL_REVIEW, show_default=True,
    help='When it is reviewed, such as "every Sunday at 18:00".',
)  # fmt: skip
@click.option(
    "--speak-up-after", "days", metavar="DAYS", type=int, default=0,
    help="Remind you after so many days without progress.",
)  # fmt: skip
@click.option("--follow-calendar", is_flag=True, help="Replan when the calendar changes.")
@click.option("--edit-calendar", is_flag=True, help="Add, change and delete events unasked.")
@click.option("--account", default="", help="Which calendar account, if there are several.")
@click.option("--read-only", is_flag=True, help="Send and change nothing outside.")
@click.option("--no-pay", is_flag=True, help="Pay for nothing.")
@with_session(works=True)
def add(
    session: Session,
    aim: str,
    constraints: str,
    review: str,
    days: int,
    follow_calendar: bool,
    edit_calendar: bool,
    account: str,
    read_only: bool,
    no_pay: bool,
    as_json: bool,
) -> None:
    """Set a goal, wait for its first review, and show the plan."""
    if account and not (follow_calendar or edit_calendar):
        raise click.UsageError("--account is only for --follow-calendar and --edit-calendar.")
    new = s.NewGoal(
        aim, constraints, review, days, follow_calendar, edit_calendar, account,
        limits=Limits(read_only, no_pay),
    )  # fmt: skip
    _show_once_reviewed(session, session.call("POST", "/api/goals", s.GoalView, new), as_json)


@goal.command("list")
@click.option("--all", "ended", is_flag=True, help="Those that have ended too.")
@with_session()
def list_goals(session: Session, ended: bool, as_json: bool) -> None:
    """List the goals, and what keeps any from going on."""
    found = session.call("GET", "/api/goals" + "?ended=true" * ended, list[s.GoalSummary])
    return print_json(found) if as_json else print_goals(found)


@goal.command()
@_GOAL
@with_session()
def show(session: Session, key: str, as_json: bool) -> None:
    """Show a goal, with all its plans, its progress and its steps."""
    view = session.call("GET", path("/api/goals/{}", key), s.GoalView)
    return print_json(view) if as_json else print_goal(view)


@goal.command()
@_GOAL
@click.option("--aim", metavar="TEXT", help="What to reach, and by when.")
@click.option("--constraints", metavar="TEXT", help="What every plan must keep to.")
@click.option("--review", metavar="WHEN", default="", help="New times for its reviews.")
@click.option("--speak-up-after", "days", metavar="DAYS", type=int, help="With 0, never.")
@with_session(works=True)
def edit(
    session: Session,
    key: str,
    aim: str | None,
    constraints: str | None,
    review: str,
    days: int | None,
    as_json: bool,
) -> None:
    """Change a goal. A new aim or new constraints are reviewed at once."""
    body = s.GoalEdit(aim, constraints, review, days)
    view = session.call("PATCH", path("/api/goals/{}", key), s.GoalView, body)
    _show_once_reviewed(session, view, as_json)


@goal.command()
@_GOAL
@click.argument("text")
@with_session()
def progress(session: Session, key: str, text: str, as_json: bool) -> None:
    """Record what you have done."""
    target = path("/api/goals/{}/progress", key)
    _confirm(session.call("POST", target, s.GoalView, s.NewProgress(text)), as_json)


@goal.command()
@_GOAL
@with_session(works=True)
def review(session: Session, key: str, as_json: bool) -> None:
    """Review a goal now. Output and exit codes are those of run."""
    view = session.call("POST", path("/api/goals/{}/review", key), s.GoalView)
    follow(session, view.reviewing[-1], 0, as_json)


@goal.command()
@_GOAL
@with_session()
def pause(session: Session, key: str, as_json: bool) -> None:
    """Pause a goal, with its reviews, reminders and steps."""
    _confirm(session.call("POST", path("/api/goals/{}/pause", key), s.GoalView), as_json)


@goal.command()
@_GOAL
@click.option("--review", metavar="WHEN", default="", help="New times for its reviews.")
@with_session()
def resume(session: Session, key: str, review: str, as_json: bool) -> None:
    """Set going a goal that is paused or stalled."""
    target = path("/api/goals/{}/resume", key)
    _confirm(session.call("POST", target, s.GoalView, s.Resumption(review)), as_json)


@goal.command()
@_GOAL
@click.option("--achieved/--dropped", default=None, help="How it ended.")
@click.option("--reason", metavar="TEXT", default="", help="Why, for the record.")
@with_session()
def end(session: Session, key: str, achieved: bool | None, reason: str, as_json: bool) -> None:
    """End a goal for good, with all that serves it."""
    if achieved is None:
        raise click.UsageError("Give --achieved or --dropped.")
    body = s.GoalEnd("achieved" if achieved else "dropped", reason)
    _confirm(session.call("POST", path("/api/goals/{}/end", key), s.GoalView, body), as_json)


def _confirm(view: s.GoalView, as_json: bool) -> None:
    return print_json(view) if as_json else print_facts(view)


def _show_once_reviewed(session: Session, view: s.GoalView, as_json: bool) -> None:
    for task in view.reviewing:
        until_rest(session, task, 0, quiet=as_json)
    view = session.call("GET", path("/api/goals/{}", view.id), s.GoalView)
    return print_json(view) if as_json else print_goal(view, versions=1)


COMMANDS = (goal,)
