"""Printing goals, in the look of schedules and watches."""

import shutil
import textwrap
from collections.abc import Sequence
from datetime import datetime

import click

from errandry.api.goals import shapes as s
from errandry.cli.routine_screen import day_and_time, print_fields
from errandry.cli.terminal import line, plain, wrapped
from errandry.core.goals.outlook import EVIDENCE

_REMARK_CHARS = 400
_EVIDENCE = EVIDENCE | {"owner": "your words"}


def print_goals(goals: Sequence[s.GoalSummary]) -> None:
    for at, one in enumerate(goals):
        click.echo("\n" * bool(at), nl=False)
        _heading(one)
        print_fields([*_state(one), ("Next review", _when(one.next_review))])
    if not goals:
        click.echo('No goals. Try `errandry goal add "Run 10 km by June"`.')


def print_facts(one: s.GoalView) -> None:
    whole = _heading(one)
    silence = f"after {one.speak_up_after_days} days without progress"
    silence += f", so on {_when(one.speaks_up_at)}" * bool(one.speaks_up_at)
    going = one.status in ("active", "stalled")
    print_fields(
        [
            ("Aim", one.aim * (not whole)),
            ("Constraints", one.constraints),
            ("Why", one.ended_why),
            *_state(one),
            ("Reviews", one.review * going),
            ("Next review", _when(one.next_review)),
            ("Open runs", ", ".join(one.reviewing)),
            ("Replans", "when the calendar changes" * one.follows_calendar),
            ("Speaks up", silence * (going and one.speak_up_after_days > 0)),
            ("Limits", ", ".join(one.limits.shown())),
            ("Grants", ", ".join(one.without_asking)),
            ("Has read", ", ".join(one.private)),
            ("Chat", one.chat * (one.chat != "main")),
        ]
    )


def print_goal(one: s.GoalView, versions: int | None = None) -> None:
    """With all the versions of its plan, or the latest so many."""
    print_facts(one)
    for plan in one.plans[-versions if versions else 0 :]:
        click.secho(f"\nPlan, version {plan.version}, {_when(plan.at)}", bold=True)
        _paragraphs(plan.reason, dim=True)
        _paragraphs(plan.text)
    if one.progress:
        click.secho("\nProgress", bold=True)
    for entry in one.progress:
        _paragraphs(f"{_when(entry.at)}: {entry.text}")
        evidence = (_EVIDENCE[entry.evidence], entry.ref, entry.quote and f"“{entry.quote}”")
        _paragraphs(line(", ".join(filter(None, evidence)), _REMARK_CHARS), 4, dim=True)
    if one.steps:
        click.secho("\nSteps", bold=True)
    for step in one.steps:
        when = _when(step.due_at) or f"task {step.task}" * bool(step.task)
        state = ", ".join(filter(None, (step.state, when)))
        _paragraphs(f"{line(step.errand, _REMARK_CHARS)} ({state})")
        _paragraphs(line(step.result, _REMARK_CHARS), 4, dim=True)


def _heading(one: s.GoalSummary) -> bool:
    """Returns whether the whole aim has fitted."""
    head = f"goal {one.id} ({one.status})  "
    aim = line(one.aim, max(20, shutil.get_terminal_size().columns - len(head)))
    click.secho(head, bold=True, nl=False, fg="red" if one.troubles else None)
    click.echo(aim)
    return aim == one.aim


def _state(one: s.GoalSummary) -> list[tuple[str, str]]:
    return [
        ("Trouble", "\n".join(one.troubles)),
        ("Plan", f"version {one.version}" if one.version else "none yet"),
        ("Progress", f"last on {_when(one.progress_at)}" if one.progress_at else "none yet"),
    ]


def _paragraphs(text: str, indent: int = 2, dim: bool = False) -> None:
    width = max(20, shutil.get_terminal_size().columns - indent)
    for paragraph in plain(text).splitlines():
        rows = wrapped(paragraph, width)
        click.secho(textwrap.indent("\n".join(rows), " " * indent), dim=dim)


def _when(at: datetime | None) -> str:
    return day_and_time(at) if at else ""
