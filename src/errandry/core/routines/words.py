"""A routine in plain words, the same on a card, for the model and in the API."""

from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

from errandry.core.routines.routine import Routine, Terms
from errandry.core.routines.slots import LATE_SECONDS
from errandry.core.routines.sources import Source
from errandry.core.timing_words import in_words

Health = Literal["ok", "unchecked", "retrying", "failing"]

_MISSED = {
    "once": "it is made up for once, as soon as Errandry runs again",
    "skip": f"it is skipped, once it is {LATE_SECONDS // 60} minutes late",
}
_VALUED = ("price", "stock", "text", "json", "command")


def facts(terms: Terms, serves: str = "") -> tuple[tuple[str, str], ...]:
    """All that it does, and when, as (label, text)."""
    when, source = in_words(terms.timing) if terms.timing else "", Source.of(terms.probe)
    looks_at = str(source or terms.probe.name) if terms.probe else ""
    condition = terms.condition
    if terms.kind == "schedule":
        met = f"{looks_at} {condition}" if condition.given else f"{looks_at} can be read"
        if source and source.command and not condition.given:
            met = f"`{source.command}` exits with 0"
        said = {
            "When": when,
            "Errand" if terms.errand else "Reminder": terms.errand or terms.title,
            "Only if": met * bool(looks_at),
            "If missed": _MISSED[terms.missed],
        }
    else:
        valued = source is not None and source.what in _VALUED
        said = {
            "Looks at": looks_at or ("what it is handed" if serves else "calls of its webhook"),
            "Checks": when,
            "News is": f"when it {condition}" if valued else f"each one that {condition}",
            "On news": terms.errand or "sends a notice, with no model call",
        }
        if not (valued or condition.given):
            del said["News is"]
    return tuple((label, text) for label, text in said.items() if text)


def health(routine: Routine) -> Health:
    if routine.failing or routine.failed_runs or (routine.pending and not routine.can_run):
        return "failing"
    if routine.failures:
        return "retrying"
    checks = routine.terms.probe and routine.terms.kind != "schedule"
    return "unchecked" if checks and routine.reading is None else "ok"


def next_time(routine: Routine, now: float) -> float | None:
    """Of its next slot or check. A slot that is overdue keeps its own time."""
    if routine.status != "active":
        return None
    if routine.terms.kind == "schedule":
        return routine.next_slot
    return (routine.look.next_at or now) if routine.terms.probe else None


def local(instant: float, zone: str) -> str:
    at = datetime.fromtimestamp(instant, ZoneInfo(zone))
    return f"{at:%A} {at.day} {at:%B %Y at %H:%M} ({zone})"
