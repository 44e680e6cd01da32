"""Routines and goals in the app's words, which name no id and no command."""

from typing import NamedTuple

from errandry.api.goals.shapes import GoalSummary
from errandry.api.routines.shapes import Entry, RoutineView
from errandry.core.plurals import counted

_PICTURES = {"reminder": "bell", "schedule": "clock", "watch": "eye", "trigger": "spark"}
_LABELS = {"News is": "Tells you", "On news": "Then", "Errand": "Does"}
_LIMITS = {"read_only": "It only reads", "no_pay": "It pays for nothing"}
_HAPPENED = {
    "made": "Set up",
    "changed": "Edited",
    "paused": "Paused",
    "resumed": "Resumed",
    "ended": "Ended",
    "ran": "Came due",
    "not_met": "Skipped, since its condition was not met",
    "unchecked": "Skipped, since its condition could not be checked",
    "busy": "Skipped, since an earlier run was still open",
    "check_failed": "The check failed",
    "received": "Something arrived",
    "run_started": "A run started",
    "run_completed": "A run finished",
    "run_failed": "A run failed",
    "run_cancelled": "A run was stopped",
}


class Sign(NamedTuple):
    """What a badge shows."""

    words: str
    tone: str = ""


def noun(routine: RoutineView) -> str:
    return "reminder" if routine.kind == "schedule" and not routine.errand else routine.kind


def title(routine: RoutineView) -> str:
    """A reminder's text may have several lines."""
    return routine.title.partition("\n")[0]


def picture(routine: RoutineView) -> str:
    return _PICTURES[noun(routine)]


def checks(routine: RoutineView) -> bool:
    """Whether it goes and looks, unlike a schedule or a webhook."""
    return any(term.label == "Checks" for term in routine.terms)


def is_webhook(routine: RoutineView) -> bool:
    return routine.kind == "trigger" and not (checks(routine) or routine.serves)


def terms(routine: RoutineView, zone: str) -> dict[str, str]:
    """Without a reminder's text, which is its title."""
    said = {_LABELS.get(term.label, term.label): term.text for term in routine.terms}
    said.pop("Reminder", None)
    if routine.renews:  # Its page links to the dashboard instead.
        said.pop("Does", None)
    for label in said.keys() & {"When", "Checks"}:
        said[label] = timing(said[label], zone)
    if not routine.errand:
        said.pop("Then", None)
    elif "Tells you" in said:
        said = {"Acts" if label == "Tells you" else label: text for label, text in said.items()}
    return said


def timing(words: str, zone: str) -> str:
    """The owner's own zone goes without saying."""
    return words.removesuffix(f" ({zone})").replace(" of elapsed time", "")


def gist(routine: RoutineView, zone: str) -> str:
    """Its timing and its condition, on one line."""
    said = terms(routine, zone)
    if "When" in said:
        return said["When"] + (f", if {said['Only if']}" if "Only if" in said else "")
    if "Checks" not in said:
        return "when its webhook is called" if is_webhook(routine) else "when it is handed news"
    news = [f"{label.lower()} {said[label]}" for label in ("Tells you", "Acts") if label in said]
    return ", ".join([f"checks {said['Checks']}", *news])


def sign(routine: RoutineView, held: bool) -> Sign:
    """All is `held` while Errandry is paused."""
    if routine.state != "active":
        return Sign(routine.state.title())
    if routine.health == "failing":
        return Sign("Failing", "bad")
    if routine.health == "retrying":
        return Sign("Check failed" if held else "Retrying", "bad")
    if held:
        return Sign("On hold")
    if routine.health == "unchecked":
        return Sign("Not checked yet")
    return Sign("Running" if routine.runs else "Active", "good")


def trouble(routine: RoutineView) -> str:
    if routine.state == "ended" or routine.health in ("ok", "unchecked"):
        return ""
    if routine.trouble:
        return routine.trouble
    if routine.waiting_news and routine.runs:
        return f"News waits until you have dealt with {counted(len(routine.runs), 'open run')}."
    return "Its last run failed."


def goal_sign(goal: GoalSummary, held: bool) -> Sign:
    if goal.status == "active" and held:
        return Sign("On hold")
    tones = {"active": "good", "achieved": "good", "stalled": "warn"}
    return Sign(goal.status.title(), tones.get(goal.status, ""))


def happened(entry: Entry) -> str:
    if entry.kind == "missed":
        return f"Missed {counted(entry.count, 'time')}"
    if entry.kind == "checked":
        return "Found news" if entry.news else "Checked"
    return _HAPPENED[entry.kind]


def limit(shown: str) -> str:
    return _LIMITS.get(shown) or f"It pays {shown.removeprefix('max_total ')} at most, in all"
