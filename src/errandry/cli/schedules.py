"""The commands for reminders and schedules."""

from datetime import datetime
from typing import Any

import click

from errandry.api import schedule_shapes as s
from errandry.cli import routine_options as o
from errandry.cli.options import Listing
from errandry.cli.routine_verbs import add_routine, add_verbs, edit_routine
from errandry.cli.session import Session, with_session
from errandry.cli.terminal import plain, print_json
from errandry.cli.unquoted import check_quoting
from errandry.cli.watches import trigger, watch
from errandry.core.errors import ErrandryError


@click.command()
@click.argument("when")
@click.argument("text", nargs=-1, required=True)
@o.times
@o.slots
@o.chat
@with_session()
def remind(session: Session, text: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Be sent TEXT at WHEN, such as "in 20 minutes" or "Fridays at 3pm". It needs no model.

    `errandry schedule` lists, edits and removes reminders.
    """

    def is_time(words: str) -> bool:
        request = s.PreviewRequest(words, options["zone"] or "", count=1)
        try:
            session.call("POST", "/api/schedules/preview", s.SchedulePreview, request)
        except ErrandryError:
            return False
        return True

    check_quoting(options["when"], text, is_time)
    add_routine(session, "schedule", options | {"title": " ".join(text)}, as_json)


@click.group(cls=Listing)
def schedule() -> None:
    """Run errands at set times, and manage reminders."""


@schedule.command()
@click.argument("when")
@click.argument("errand")
@o.times
@o.slots
@o.title
@o.runs
@o.chat
@with_session()
def add(session: Session, as_json: bool, **options: Any) -> None:
    """Have the agent do ERRAND at WHEN: cron, or words such as "weekdays at 9"."""
    add_routine(session, "schedule", options, as_json)


@schedule.command()
@click.argument("routine", metavar="ID")
@click.option("--when", help="Its new times.")
@click.option("--errand", metavar="TEXT", help="What to do from now on.")
@click.option("--title", "--text", help="What to call it, which for a reminder is its text.")
@o.times
@o.slots
@o.runs
@with_session()
def edit(session: Session, routine: str, as_json: bool, **options: Any) -> None:
    """Change one. --only-if '' takes its condition away."""
    edit_routine(session, "schedule", routine, options, as_json)


@schedule.command()
@click.argument("when")
@click.option("--tz", metavar="ZONE", default="", help="The time zone. By default, your own.")
@click.option(
    "--after", metavar="LOCAL_ISO", default="", help="The time to count from. By default, now."
)
@click.option(
    "--count",
    metavar="N",
    type=click.IntRange(1, s.MAX_PREVIEW),
    default=s.USUAL_PREVIEW,
    show_default=True,
    help="How many times to show.",
)
@with_session()
def preview(session: Session, when: str, tz: str, after: str, count: int, as_json: bool) -> None:
    """Show when WHEN would be due: cron, or words such as "weekdays at 9". Nothing is run."""
    request = s.PreviewRequest(when, tz, after, count)
    view = session.call("POST", "/api/schedules/preview", s.SchedulePreview, request)
    if as_json:
        print_json(view.slots)
        return
    click.echo(plain(f"Understood as: {view.meaning}"))
    for slot in view.slots:
        click.echo(f"{datetime.fromisoformat(slot):%a} {slot}")


add_verbs(schedule, "schedule")
COMMANDS = (remind, schedule, watch, trigger)
