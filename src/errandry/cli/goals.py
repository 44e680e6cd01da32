"""Commands for goals."""

from datetime import datetime

import click

from errandry.api import goal_shapes as s
from errandry.cli.arrange import Listing
from errandry.cli.follow import follow, until_rest
from errandry.cli.session import Session, path, with_session
from errandry.cli.terminal import line, plain, print_json, print_table
from errandry.core.goal import USUAL_REVIEW
from errandry.core.limits import Limits
from errandry.core.outlook import EVIDENCE

_LINE_WIDTH = 500


@click.group(cls=Listing)
def goal() -> None:
    """Aims that take weeks: planned, reviewed and replanned."""


@goal.command()
@click.argument("aim")
@click.option("--constraints", metavar="TEXT", default="", help="What every plan must keep to.")
@click.option("--review", metavar="WHEN", default=USUAL_REVIEW, show_default=True)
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
    new = s.NewGoal(
        aim, constraints, review, days, follow_calendar, edit_calendar, account,
        limits=Limits(read_only, no_pay),
    )  # fmt: skip
    view = session.call("POST", "/api/goals", s.GoalView, new)
    for task in view.reviewing:
        until_rest(session, task, 0, quiet=as_json)
    _show(session.call("GET", path("/api/goals/{}", view.id), s.GoalView), as_json)


@goal.command("list")
@click.option("--all", "ended", is_flag=True, help="Those that have ended too.")
@with_session()
def list_goals(session: Session, ended: bool, as_json: bool) -> None:
    """List the goals, and what keeps any from going on."""
    found = session.call("GET", "/api/goals" + "?ended=true" * ended, list[s.GoalSummary])
    if as_json:
        print_json(found)
        return
    rows = ((x.id, x.status, _when(x.progress_at), _when(x.next_review), x.aim) for x in found)
    empty = 'No goals. Try `errandry goal add "Run 10 km by June"`.'
    print_table(("Goal", "Status", "Progress", "Next review", "Aim"), rows, empty)
    for one in found:
        for trouble in one.troubles:
            click.secho(f"{one.id}: {line(trouble, _LINE_WIDTH)}", bold=True)


@goal.command()
@click.argument("key", metavar="GOAL")
@with_session()
def show(session: Session, key: str, as_json: bool) -> None:
    """Show a goal, with each version of its plan, its progress and its steps."""
    _show(session.call("GET", path("/api/goals/{}", key), s.GoalView), as_json)


@goal.command()
@click.argument("key", metavar="GOAL")
@click.argument("text")
@with_session()
def progress(session: Session, key: str, text: str, as_json: bool) -> None:
    """Record what you have done."""
    target = path("/api/goals/{}/progress", key)
    _confirm(session.call("POST", target, s.GoalView, s.NewProgress(text)), as_json)


@goal.command()
@click.argument("key", metavar="GOAL")
@with_session(works=True)
def review(session: Session, key: str, as_json: bool) -> None:
    """Review a goal now. Output and exit codes are those of run."""
    view = session.call("POST", path("/api/goals/{}/review", key), s.GoalView)
    follow(session, view.reviewing[-1], 0, as_json)


@goal.command()
@click.argument("key", metavar="GOAL")
@with_session()
def pause(session: Session, key: str, as_json: bool) -> None:
    """Pause a goal, with its reviews, reminders and steps."""
    _confirm(session.call("POST", path("/api/goals/{}/pause", key), s.GoalView), as_json)


@goal.command()
@click.argument("key", metavar="GOAL")
@click.option("--review", metavar="WHEN", default="", help="New times for its reviews.")
@with_session()
def resume(session: Session, key: str, review: str, as_json: bool) -> None:
    """Set going a goal that is paused or stalled."""
    target = path("/api/goals/{}/resume", key)
    _confirm(session.call("POST", target, s.GoalView, s.Resumption(review)), as_json)


@goal.command()
@click.argument("key", metavar="GOAL")
@click.option("--achieved/--dropped", default=None, help="How it ended.")
@click.option("--reason", metavar="TEXT", default="")
@with_session()
def end(session: Session, key: str, achieved: bool | None, reason: str, as_json: bool) -> None:
    """End a goal for good, with all that serves it."""
    if achieved is None:
        raise click.UsageError("Give --achieved or --dropped.")
    body = s.GoalEnd("achieved" if achieved else "dropped", reason)
    _confirm(session.call("POST", path("/api/goals/{}/end", key), s.GoalView, body), as_json)


def _confirm(view: s.GoalView, as_json: bool) -> None:
    return print_json(view) if as_json else _print_facts(view)


def _show(view: s.GoalView, as_json: bool) -> None:
    if as_json:
        print_json(view)
        return
    _print_facts(view)
    for plan in view.plans:
        heading = f"Plan {plan.version}, {_when(plan.at)}: {line(plan.reason, _LINE_WIDTH)}"
        click.secho(f"\n{heading}", bold=True)
        click.echo("\n".join(f"  {row}" for row in plain(plan.text).splitlines()))
    if view.progress:
        click.secho("\nProgress", bold=True)
    for one in view.progress:
        basis = "your words" if one.evidence == "owner" else EVIDENCE[one.evidence]
        evidence = ", ".join(filter(None, (basis, one.ref, one.quote and f"“{one.quote}”")))
        click.echo(f"  {_when(one.at)} [{line(evidence, 200)}] {line(one.text, _LINE_WIDTH)}")
    if view.steps:
        click.secho("\nSteps", bold=True)
    for step in view.steps:
        when = _when(step.due_at) if step.due_at else step.task
        click.echo(f"  {f'{step.state} {when}'.strip()}: {line(step.errand)}")
        if step.result:
            click.echo(f"    {line(step.result, _LINE_WIDTH)}")


def _print_facts(view: s.GoalView) -> None:
    click.secho(f"Goal {view.id} ({view.status}): {line(view.aim, 1000)}", bold=True)
    facts = {
        "Trouble": " ".join(view.troubles),
        "Ended": view.ended_why,
        "Constraints": view.constraints,
        "Next review": f"{_when(view.next_review)}; {view.review}" * bool(view.next_review),
        "Replans": "when the calendar changes" * view.follows_calendar,
        "Speaks up": f"{_when(view.speaks_up_at)}, if no progress" * bool(view.speaks_up_at),
        "Without asking": ", ".join(view.without_asking),
        "Limits": ", ".join(view.limits.shown()),
    }
    for label, text in facts.items():
        if text:
            click.echo(f"  {label}: {line(text, 4000)}")


def _when(at: datetime | None) -> str:
    return f"{at.astimezone():%b %d %H:%M}" if at else "-"


COMMANDS = (goal,)
