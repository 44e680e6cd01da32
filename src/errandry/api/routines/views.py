"""A routine and its history, as the owner is shown them."""

from datetime import datetime
from decimal import Decimal
from typing import assert_never
from zoneinfo import ZoneInfo

from errandry.api.routines import shapes as s
from errandry.api.shapes import Field, GrantView
from errandry.core.events import FORGOTTEN
from errandry.core.routines import events as r
from errandry.core.routines.routine import Routine
from errandry.core.routines.sources import Source
from errandry.core.routines.words import facts, health, next_time

_SLOTS: dict[r.Outcome, s.Happened] = {
    "ran": "ran",
    "not met": "not_met",
    "unchecked": "unchecked",
    "busy": "busy",
}
_RUNS: dict[str, s.Happened] = {
    "completed": "run_completed",
    "failed": "run_failed",
    "cancelled": "run_cancelled",
}


def routine_view(routine: Routine, grants: list[GrantView], zone: str, now: float) -> s.RoutineView:
    terms, reading = routine.terms, routine.reading
    valued = reading if reading and reading.value else None

    def moment(at: float | None) -> datetime | None:
        return None if at is None else _moment(at, zone)

    return s.RoutineView(
        id=routine.id,
        kind=terms.kind,
        name=routine.name,
        title=terms.title,
        state=routine.status,
        why=routine.why,
        health=health(routine),
        trouble=routine.trouble,
        terms=[Field(*fact) for fact in facts(terms, routine.serves)],
        errand=terms.errand,
        renews=terms.renews,
        check=Source.of(terms.probe),
        zone=zone,
        next_at=moment(next_time(routine, now)),
        checked_at=moment(routine.look.at),
        good_at=moment(routine.look.good_at),
        acted_at=moment(routine.acted_at),
        value=valued.value if valued else None,
        number=_float(valued.number) if valued else None,
        unit=valued.unit if valued else "",
        evidence=reading.evidence if reading else "",
        holds=terms.condition.holds(valued) if valued and terms.condition.given else None,
        runs=list(routine.runs),
        waiting_news=len(routine.pending),
        chat=routine.chat,
        serves=routine.serves,
        made_at=_moment(routine.made_at, zone),
        made_by=routine.parent,
        limits=routine.limits.shown(),
        daily_steps=terms.daily_steps,
        daily_spend=terms.daily_spend,
        grants=grants,
        private_sources=sorted(routine.labels.private),
        untrusted=routine.labels.untrusted,
        condition=terms.condition,
    )


def entry(seq: int, at: float, event: r.RoutineEvent, zone: str) -> s.Entry:
    body = getattr(event, "body", None)
    shown = s.Entry(seq, _moment(at, zone), "made", body if isinstance(body, str) else "")
    match event:
        case r.Made():
            shown.task = event.parent
        case r.Changed():
            shown.kind = "changed"
        case r.Rewound():
            shown.kind, shown.text = "changed", "The home was restored from a backup."
        case r.CaughtUp():
            shown.kind, shown.text = "changed", "It has caught up after the restore."
        case r.Doubted():
            shown.kind, shown.text = "changed", "Its next run asks first, because of the restore."
        case r.Paused():
            shown.kind = "paused"
        case r.Resumed():
            shown.kind = "resumed"
        case r.Ended():
            shown.kind = "ended"
        case r.SlotClaimed():
            shown.kind, shown.slot, shown.count = (
                _SLOTS[event.outcome],
                _moment(event.slot, zone),
                1,
            )
        case r.SlotsMissed():
            shown.kind, shown.slot, shown.count = "missed", _moment(event.first, zone), event.count
        case r.Checked():
            shown.kind, shown.text = "checked", FORGOTTEN
            if found := event.body:
                reading, shown.news = found.reading, list(found.news)
                shown.text, shown.evidence = reading.value, reading.evidence
                shown.number, shown.unit = _float(reading.number), reading.unit
        case r.CheckFailed():
            shown.kind = "check_failed"
        case r.Received():
            shown.kind = "received"
        case r.RunStarted():
            shown.kind, shown.task = "run_started", event.task
        case r.RunEnded():
            shown.kind, shown.task = _RUNS[event.state], event.task
        case _:
            assert_never(event)
    return shown


def _moment(at: float, zone: str) -> datetime:
    return datetime.fromtimestamp(int(at), ZoneInfo(zone))


def _float(number: Decimal | None) -> float | None:
    return None if number is None else float(number)
