"""How a goal stands, with the routines that serve it, and the same in words for a model."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

from errandry.core.goals.events import Basis
from errandry.core.goals.goal import Entry, Goal, Step
from errandry.core.quoting import one_line

Status = Literal["active", "stalled", "paused", "achieved", "dropped"]
StepState = Literal["to come", "paused", "running", "completed", "failed", "cancelled"]

EVIDENCE: dict[Basis, str] = {
    "owner": "the owner's words",
    "receipt": "a receipt",
    "result": "a result",
    "claim": "only the model's claim",
}
_TOLD_PROGRESS, _TOLD_STEPS, _LINE_CHARS, _RESULT_CHARS = 10, 5, 300, 1000


@dataclass(frozen=True)
class StepOutlook:
    step: Step
    errand: str
    state: StepState
    due_at: float | None
    task: str

    @property
    def open(self) -> bool:
        return self.state in ("to come", "paused", "running")


@dataclass(frozen=True)
class Outlook:
    """`troubles` say what keeps an active goal from going on by itself, and what to do."""

    goal: Goal
    review: str
    next_review: float | None
    reviewing: tuple[str, ...]
    follows_calendar: bool
    speaks_up_at: float | None
    steps: tuple[StepOutlook, ...]
    troubles: tuple[str, ...]

    @property
    def status(self) -> Status:
        return "stalled" if self.troubles else self.goal.status

    def headline(self) -> str:
        return f"Goal {self.goal.id} ({self.status}): {one_line(self.goal.aim.text, _LINE_CHARS)}"

    def in_words(self, zone: str) -> str:
        """The whole aim and plan, and of the rest the latest, cut short."""
        goal, version = self.goal, self.goal.version
        lines = [f"Goal {goal.id} ({self.status}), set on {day(goal.made_at, zone)}"]
        lines.append(f"Aim: {goal.aim.text}")
        lines += [f"Constraints: {goal.aim.constraints}"] * bool(goal.aim.constraints)
        lines += [f"It ended: {goal.why}"] * bool(goal.why)
        lines += [f"Trouble: {trouble}" for trouble in self.troubles]
        if self.next_review:
            lines.append(f"Reviews: {self.review}. The next is on {day(self.next_review, zone)}.")
        if self.speaks_up_at:
            when = day(self.speaks_up_at, zone)
            lines.append(f"With no progress by {when}, Errandry itself reminds the owner.")
        elif goal.silent_days and goal.status == "active":
            lines.append("The owner has been reminded of the lack of progress. Do not repeat that.")
        if version:
            made = f"{day(version.at, zone)} ({one_line(version.plan.reason, _LINE_CHARS)})"
            lines += [f"Plan, version {version.number} of {made}:", version.plan.text]
        else:
            lines.append("There is no plan yet.")
        lines.append("Latest progress:" if goal.entries else "No progress is recorded.")
        lines += [_entry(entry, zone) for entry in goal.entries[-_TOLD_PROGRESS:]]
        steps = [one for one in self.steps if not one.open][-_TOLD_STEPS:]
        steps += [one for one in self.steps if one.open]
        return "\n".join([*lines, *["Steps:"] * bool(steps), *(_step(x, zone) for x in steps)])


def day(instant: float, zone: str) -> str:
    at = datetime.fromtimestamp(instant, ZoneInfo(zone))
    return f"{at:%a %Y-%m-%d %H:%M}"


def _entry(entry: Entry, zone: str) -> str:
    text = one_line(entry.progress.text, _LINE_CHARS)
    return f"- {day(entry.at, zone)}: {text} (evidence: {EVIDENCE[entry.basis]})"


def _step(one: StepOutlook, zone: str) -> str:
    when = f", on {day(one.due_at, zone)}" if one.due_at else ""
    result = f" Result: {one_line(one.step.result, _RESULT_CHARS)}" * bool(one.step.result)
    return f"- {one_line(one.errand, _LINE_CHARS)} ({one.state}{when}){result}"
