"""The quiet routines that look for suggestions, kept in step with the setting and the accounts."""

from collections.abc import Collection
from decimal import Decimal
from typing import Literal

import msgspec

from errandry.core import arrangements as a
from errandry.core import events as e
from errandry.core.limits import Limits
from errandry.core.routines.events import Probe, Terms
from errandry.core.routines.routine import Routine
from errandry.core.settings import SUGGESTION_SOURCES
from errandry.core.timing import Calendar, Timing
from errandry.engine.routines.making import Routines
from errandry.engine.zone import zone_of
from errandry.ledger.ledger import Ledger, SideEvent

Source = Literal["mail", "calendar", "goals"]

SUGGESTIONS = "suggestions"  # the setting, what the routines serve, and their chat
_LOOK_HOURS = (7, 12, 17)
DAILY_STEPS, _DAILY_SPEND = 20, Decimal("0.25")

_PROBES: dict[Source, str] = {"mail": "mail_arrivals", "calendar": "calendar_changes"}
_READERS: dict[Source, tuple[str, ...]] = {
    "mail": ("mail_read", "mail_search"),
    "calendar": ("calendar_read", "calendar_agenda", "calendar_free"),
    "goals": ("goal_show",),
}
_ERRAND = (
    "See whether what is shown above calls for something that you could do for the owner, and that"
    " they would be glad of. If so, call suggest with the id that it is about. Most things call for"
    " nothing. You can only read and suggest, and your reply is sent to no one."
)


class Lookouts:
    """One for each account of a source that is turned on, and one for all the goals."""

    def __init__(self, ledger: Ledger, routines: Routines) -> None:
        self._ledger, self._routines = ledger, routines

    def all(self) -> list[Routine]:
        there = self._ledger.routines.all("active", "paused", chat=SUGGESTIONS)
        return [routine for routine in there if routine.serves == SUGGESTIONS]

    def turned_on(self) -> list[Source]:
        named = self._ledger.standing.settings.suggestions
        return [source for source in SUGGESTION_SOURCES if source in named]

    def tools(self) -> tuple[str, ...]:
        """All that a look can call."""
        on = {source_of(lookout) for lookout in self.all()}
        readers = (
            tool for source in SUGGESTION_SOURCES if source in on for tool in _READERS[source]
        )
        return ("suggest", *readers, "read_result")

    def switch(self, sources: Collection[Source]) -> None:
        """Look at these and at no others, and wake the lookouts that are paused."""
        named = ",".join(source for source in SUGGESTION_SOURCES if source in sources)
        self._ledger.arrange(a.SettingChanged(SUGGESTIONS, named or None))
        for lookout in self.all():
            if lookout.status == "paused":
                self._ledger.arrange(*self._routines.resuming(lookout))

    def observe(self, event: SideEvent) -> None:
        switched = isinstance(event, a.SettingChanged) and event.key == SUGGESTIONS
        if switched or isinstance(event, a.Connected | a.Disconnected):
            self.align()

    def align(self) -> None:
        """Make those that are missing, and end the rest. One that stays keeps its cursor."""
        wanted = {one.probe: one for source in self.turned_on() for one in self._terms(source)}
        for lookout in self.all():
            if wanted.pop(lookout.terms.probe, None) is None:
                self._end(lookout)
        for terms in wanted.values():
            _, made = self._routines.making(
                terms, SUGGESTIONS, serves=SUGGESTIONS, limits=Limits(read_only=True)
            )
            self._ledger.arrange(*made)

    def _end(self, lookout: Routine) -> None:
        """A look that waits for tomorrow's budget must not go on to read then."""
        for task in lookout.runs:
            if not self._ledger.task(task).stopping:
                self._ledger.record(task, e.StopRequested())
        why = "You turned it off."
        if source_of(lookout) in self.turned_on():
            why = "Its account is no longer connected."
        self._ledger.arrange(*self._routines.ending(lookout, why))

    def _terms(self, source: Source) -> list[Terms]:
        def terms(title: str, timing: Timing | None, probe: Probe | None) -> Terms:
            return self._routines.checked(
                Terms(
                    "trigger", f"Suggestions from {title}", timing, _ERRAND, probe,
                    daily_steps=DAILY_STEPS, daily_spend=_DAILY_SPEND, quiet=True,
                )
            )  # fmt: skip

        if source == "goals":
            return [terms("goals", None, None)]
        standing, minutes = self._ledger.standing, tuple(hour * 60 for hour in _LOOK_HOURS)
        looks = Timing(Calendar(minutes), zone_of(standing.settings))
        return [
            terms(one.key, looks, Probe(_PROBES[source], _naming(one.name)))
            for one in standing.accounts.values()
            if one.service == source and (source != "mail" or one.imap)
        ]


def source_of(lookout: Routine) -> Source:
    probe = lookout.terms.probe
    return next((one for one, name in _PROBES.items() if probe and probe.name == name), "goals")


def _naming(account: str) -> str:
    return msgspec.json.encode({"account": account}).decode()
