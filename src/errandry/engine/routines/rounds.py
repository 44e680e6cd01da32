"""`advance` for routines: look at one as the ledger has it, and do the one thing that is due."""

import asyncio
import contextlib
import logging
from datetime import datetime
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from errandry.core.errors import Conflict
from errandry.core.labels import UNTRUSTED, Labels
from errandry.core.routines import events as r
from errandry.core.routines import slots
from errandry.core.routines.reading import Reading
from errandry.core.routines.routine import MAX_OPEN_RUNS, MAX_PENDING, Routine
from errandry.core.task import State
from errandry.core.timing import Timing
from errandry.engine.pausing import is_paused, refuse_if_paused
from errandry.engine.routines import catching_up, telling, watching
from errandry.engine.routines.checks import Checks, Outcome
from errandry.engine.routines.making import Routines
from errandry.engine.routines.rendering import needs_browser
from errandry.engine.routines.runs import Runs
from errandry.engine.stopping import unless_held
from errandry.engine.zone import zone_of
from errandry.ledger.ledger import Ledger, SideEvent

_CHECKS_AT_ONCE = 8
CLOCK_SLACK_SECONDS = 3600

log = logging.getLogger(__name__)


class Rounds:
    def __init__(self, ledger: Ledger, routines: Routines, checks: Checks, runs: Runs) -> None:
        self._ledger, self._routines, self._checks, self._runs = ledger, routines, checks, runs
        self._book, self._places = ledger.routines, asyncio.Semaphore(_CHECKS_AT_ONCE)
        self._browser = asyncio.Lock()

    async def advance(self, key: str) -> bool:
        """Returns False when nothing is due."""
        if is_paused(self._ledger):
            return False
        routine, now = self._book.get(key), self._ledger.now()
        timing = routine.terms.timing
        if routine.pending and not routine.can_run and not self._at_work(routine):
            said = f"has news, which waits until you have dealt with its {MAX_OPEN_RUNS} open runs."
            quote, task = routine.pending[0], routine.runs[0]
            self._ledger.arrange(
                telling.about(routine, "trouble", said, quote, cause=task, task=task)
            )
        if routine.due_at is None or routine.due_at > now:
            return False
        if routine.pending and routine.can_run:
            self._runs.start(routine)
        elif routine.terms.kind == "schedule" and routine.behind:
            zone = zone_of(self._ledger.standing.settings)
            self._ledger.arrange(*catching_up.at_last(routine, now, zone))
        elif routine.terms.kind == "schedule":
            await self._take_slot(routine, slots.due(routine, now))
        elif timing and _is_over(timing, routine.look.at, now):
            said = "has come to its end" + ", and last saw:" * bool(routine.reading)
            last = routine.reading.value[:200] if routine.reading else ""
            aside = telling.about(routine, "aside", said + "." * (not last), last, cause="end")
            self._ledger.arrange(*self._routines.ending(routine, "Its time is over."), aside)
        else:
            await self.check(key)
        return True

    async def check(self, key: str) -> Outcome | None:
        """Look now, and record what was found. None after a change to it, or a pause."""
        refuse_if_paused(self._ledger)
        in_line = needs_browser(self._book.get(key))
        # Those in line for the browser take no place, so plain checks do not wait behind them.
        async with self._browser if in_line else contextlib.nullcontext(), self._places:
            before = self._book.get(key)
            if needs_browser(before) and not in_line:
                return None
            try:
                outcome = await unless_held(self._ledger, "", self._checks.look(before))
            except Exception as error:
                log.exception("The check of %s crashed", key)
                outcome = Outcome(trouble=f"Errandry itself failed ({type(error).__name__}).")
        routine = self._book.get(key)
        if outcome is None or is_paused(self._ledger):
            return None
        if _basis(routine) != _basis(before) or routine.status == "ended":
            return None
        if outcome.no and routine.terms.kind == "schedule":
            outcome.trouble, outcome.reading = "", Reading()
        events, look = watching.settled(routine, outcome, self._ledger.now())
        if events:
            self._ledger.arrange(*events)
        self._book.jot(replace(self._book.get(key), look=look))
        return outcome

    def clock_went_back(self) -> None:
        """Checks start again from now. Slots cannot: the earlier clock may have been right."""
        now, zone = self._ledger.now(), zone_of(self._ledger.standing.settings)
        for routine in self._book.all("active"):
            if routine.terms.kind != "schedule" and (routine.look.at or 0) > now:
                self._book.jot(replace(routine, look=replace(routine.look, at=None, next_at=0)))
            elif routine.terms.kind == "schedule" and routine.through > now + CLOCK_SLACK_SECONDS:
                until = datetime.fromtimestamp(routine.through, ZoneInfo(zone))
                said = (
                    f"waits until after {until:%Y-%m-%d %H:%M}, where it had got to before the"
                    " clock went back. If the clock is right now, pause it and resume it."
                )
                self._ledger.arrange(telling.about(routine, "trouble", said, cause=routine.through))

    def act_now(self, routine: Routine) -> str:
        """Act as at a slot, without using one up or asking its condition. Returns any task."""
        refuse_if_paused(self._ledger)
        if routine.status == "ended":
            raise Conflict(f"The {routine.name} has ended.")
        if not routine.can_run:
            raise Conflict(f"The {routine.name} has {MAX_OPEN_RUNS} open runs. End one first.")
        return self._act(routine, (), "you asked for it now", "", self._ledger.now())

    def receive(
        self, routine: Routine, text: str, key: str = "", labels: Labels = UNTRUSTED
    ) -> None:
        """Take news that is handed in. A second piece with the same `key` is dropped."""
        if key and key in routine.keys:
            return
        if routine.status != "active" or len(routine.pending) >= MAX_PENDING:
            raise Conflict(f"The {routine.name} takes nothing now. Try again later.")
        events: list[SideEvent] = [r.Received(routine.id, key, labels, text)]
        if not routine.terms.errand:
            cause = key, self._ledger.now()
            events.append(
                telling.about(routine, "news", "has news:", text, cause=cause, labels=labels)
            )
        self._ledger.arrange(*events)

    async def _take_slot(self, routine: Routine, due: r.SlotsMissed | int | None) -> None:
        zone = zone_of(self._ledger.standing.settings)
        if due is None:
            timing = routine.terms.timing
            if slot := timing.next_after(routine.through) if timing else None:
                self._book.jot(replace(routine, next_slot=slot))  # Its zone's rules have changed.
            else:
                self._ledger.arrange(*self._routines.ending(routine, "Its last time has passed."))
            return
        if isinstance(due, r.SlotsMissed):
            since = telling.local(due.first, zone)
            said = f"was due from {since} on, while Errandry was off or paused, and missed that."
            cause = int(self._ledger.now() // 3600)
            self._ledger.arrange(due, telling.about(routine, "aside", said, cause=cause))
            return

        late = self._ledger.now() - due > slots.LATE_SECONDS
        remarks = [f"it was due on {telling.local(due, zone)}"] * late
        found: str | None = ""
        if not routine.can_run or self._at_work(routine):
            said = "has skipped its turn, since an earlier run is still open."
            aside = telling.about(routine, "aside", said, cause=routine.runs, task=routine.runs[0])
            self._ledger.arrange(r.SlotClaimed(routine.id, due, "busy"), aside)
            return
        if routine.terms.probe:
            outcome, before = await self.check(routine.id), routine
            routine = self._book.get(routine.id)
            if outcome is None or (routine.status, routine.through) != ("active", before.through):
                return
            if routine.failures and routine.terms.errand:
                said = "did not run, since its condition could not be checked."
                told = telling.about(
                    routine, "trouble", said, routine.trouble, cause=routine.look.good_at
                )
                self._ledger.arrange(r.SlotClaimed(routine.id, due, "unchecked"), told)
                return
            if routine.failures:
                remarks.append("its condition could not be checked")
            elif (found := _met(routine, outcome)) is None:
                self._ledger.arrange(r.SlotClaimed(routine.id, due, "not met"))
                return
        self._act(routine, (r.SlotClaimed(routine.id, due),), "; ".join(remarks), found or "", due)

    def _act(
        self, routine: Routine, claim: tuple[SideEvent, ...], remark: str, found: str, cause: float
    ) -> str:
        if routine.terms.errand:
            return self._runs.start(routine, *claim, remark=remark, found=found)
        self._ledger.arrange(*claim, telling.reminder(routine, remark, cause))
        return ""

    def _at_work(self, routine: Routine) -> bool:
        """Whether any of its runs is going on, and not just waiting for the owner."""
        states = (self._ledger.task(task).state for task in routine.runs)
        return any(one in (State.RUNNING, State.WAITING) for one in states)


def _is_over(timing: Timing, last_check: float | None, now: float) -> bool:
    """The last check is made up for, though not long after the end."""
    long_past = timing.end is not None and now > timing.end + slots.LATE_SECONDS
    return long_past or (last_check is not None and timing.next_after(last_check) is None)


def _basis(routine: Routine) -> object:
    return routine.terms.probe, routine.terms.condition, routine.look.at, routine.cursor


def _met(routine: Routine, outcome: Outcome) -> str | None:
    """What meets a schedule's condition, or None if it is not met."""
    reading = routine.reading or Reading()
    return reading.value if not outcome.no and routine.terms.condition.holds(reading) else None
