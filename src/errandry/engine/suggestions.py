"""Suggestions: the quiet routines that look for them, and the notices that they are kept as."""

import re
from collections.abc import Collection
from decimal import Decimal
from typing import Literal

import msgspec

from errandry.core import routine_events as r
from errandry.core.conversation import Note
from errandry.core.errors import InvalidInput, ToolError
from errandry.core.goal import Goal
from errandry.core.labels import CLEAN
from errandry.core.limits import Limits
from errandry.core.notice import ActedOn, Notice, Queued, Words, notice_id
from errandry.core.routine import Routine, Terms
from errandry.core.task import Task
from errandry.core.timing import Calendar, Timing
from errandry.engine.goal_outlook import outlook
from errandry.engine.routines import Routines
from errandry.engine.runs import Brief
from errandry.engine.zone import zone_of
from errandry.ledger.ledger import Ledger, SideEvent

Source = Literal["mail", "calendar", "goals"]
Fate = Literal["open", "accepted", "dismissed"]

SUGGESTIONS = "suggestions"  # what their routines serve, and their chat
DISMISSED = "dismissed"
LOOK_HOURS = (7, 12, 17)
DAILY_STEPS, DAILY_SPEND = 20, Decimal("0.25")
MAX_PER_RUN = 3
_RECALLED, _SEARCHED = 15, 200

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


class Suggesting:
    def __init__(self, ledger: Ledger, routines: Routines) -> None:
        self._ledger, self._routines = ledger, routines

    def lookouts(self) -> list[Routine]:
        """One routine for each account, and one for the goals, while they are turned on."""
        there = self._ledger.routines.all("active", "paused", chat=SUGGESTIONS)
        return [routine for routine in there if routine.serves == SUGGESTIONS]

    def available(self) -> list[Source]:
        return [source for source in _READERS if self._terms(source)]

    def switching(self, sources: Collection[Source]) -> list[SideEvent]:
        """Look at these and at no others. A lookout that stays keeps its place in its account."""
        if missing := next((one for one in sources if one not in self.available()), None):
            raise InvalidInput(f"No {missing} is connected. See `errandry connect {missing}`.")
        wanted = {terms.probe: terms for source in sources for terms in self._terms(source)}
        events: list[SideEvent] = []
        for routine in self.lookouts():
            if wanted.pop(routine.terms.probe, None) is None:
                events += self._routines.ending(routine, "You turned it off.")
            elif routine.status == "paused":
                events += self._routines.resuming(routine)
        for terms in wanted.values():
            limits = Limits(read_only=True)
            events += self._routines.making(terms, SUGGESTIONS, serves=SUGGESTIONS, limits=limits)[
                1
            ]
        return events

    def made(self, limit: int | None = None) -> list[Notice]:
        """Newest first."""
        there = self._ledger.notices.all(chat=SUGGESTIONS, limit=limit)
        return [notice for notice in there if notice.topic == "suggestion"]

    def fate(self, notice: Notice) -> Fate:
        """One whose answer has been forgotten counts as dismissed, and so stays away."""
        if notice.status != "acted_on":
            return "open"
        events = (event for _, event in self._ledger.notices.history(notice.id))
        how = next(event.body for event in events if isinstance(event, ActedOn))
        return "dismissed" if how in (DISMISSED, None) else "accepted"

    def brief(self) -> Brief:
        dismissed = [one for one in self.made(_SEARCHED) if self.fate(one) == "dismissed"]
        labels, lines = CLEAN, []
        for notice in dismissed[:_RECALLED]:
            labels |= notice.labels
            lines.append(f"- {notice.words.quote.splitlines()[0] if notice.words.quote else ''}")
        said = "The owner has dismissed these suggestions. Make none like them:"
        notes = (Note(said, "\n".join(lines), "earlier suggestions"),) if lines else ()
        on = {source_of(routine) for routine in self.lookouts()}
        readers = (tool for source in _READERS if source in on for tool in _READERS[source])
        return Brief(notes, labels, ("suggest", *readers, "read_result"), only=True)

    def hearing_of(self, goal: Goal) -> list[SideEvent]:
        """After a review. Only a goal that has moved, and could get a suggestion, is news."""
        lookout = next((one for one in self.lookouts() if source_of(one) == "goals"), None)
        if lookout is None or lookout.status != "active" or goal.status != "active":
            return []
        latest = max((one.at for one in (goal.version, *goal.entries) if one), default=0)
        key = f"{goal.id} {latest}"
        if not latest or key in lookout.keys or self._free_id(goal.key) is None:
            return []
        words = outlook(self._ledger, goal).in_words(zone_of(self._ledger.standing.settings))
        return [r.Received(lookout.id, key, goal.labels, f"[{goal.key}] {words}")]

    def suggesting(self, task: Task, about: str, text: str, why: str) -> Queued:
        """Its id comes from what it is `about`, so that other words cannot bring it back."""
        routine = self._ledger.routines.find(task.routine)
        if routine is None or routine.serves != SUGGESTIONS:
            raise ToolError("Only a look for suggestions can make one. Say it in your reply.")
        if routine.status == "ended":
            raise ToolError("The owner has turned these suggestions off.")
        notes = self._ledger.transcript(task.id).request.notes
        news = "\n".join(note.quote for note in notes if note.source == routine.name)
        if not re.search(rf"(?<![\w.]){re.escape(about)}(?!\w)", news):
            raise ToolError("`about` must be the id of something that this run's check has found.")
        if (key := self._free_id(about)) is None:
            raise ToolError("The owner has had a suggestion about that, and gets no other.")
        if sum(one.task == task.id for one in self.made(_SEARCHED)) >= MAX_PER_RUN:
            raise ToolError(f"One look makes {MAX_PER_RUN} suggestions at most.")
        said = f"A suggestion from your {source_of(routine)} (`errandry suggestions accept {key}`):"
        words = Words(said, f"{' '.join(text.split())}\n{why}".strip())
        return Queued(key, SUGGESTIONS, "suggestion", task.id, routine.id, task.labels, words)

    def _free_id(self, about: str) -> str | None:
        """A goal lasts, so it can get another suggestion once the last one was accepted."""
        turn = 0
        while notice := self._ledger.notices.find(key := notice_id(SUGGESTIONS, about, turn)):
            if not about.startswith("goal/") or self.fate(notice) != "accepted":
                return None
            turn += 1
        return key

    def _terms(self, source: Source) -> list[Terms]:
        def terms(title: str, timing: Timing | None, probe: r.Probe | None) -> Terms:
            return self._routines.checked(
                Terms(
                    "trigger", f"Suggestions from {title}", timing, _ERRAND, probe,
                    daily_steps=DAILY_STEPS, daily_spend=DAILY_SPEND, quiet=True,
                )
            )  # fmt: skip

        if source == "goals":
            return [terms("goals", None, None)]
        standing = self._ledger.standing
        looks = Timing(
            Calendar(tuple(hour * 60 for hour in LOOK_HOURS)), zone_of(standing.settings)
        )
        return [
            terms(one.key, looks, r.Probe(_PROBES[source], _naming(one.name)))
            for one in standing.accounts.values()
            if one.service == source and (source != "mail" or one.imap)
        ]


def source_of(lookout: Routine) -> Source:
    probe = lookout.terms.probe
    return next((one for one, name in _PROBES.items() if probe and probe.name == name), "goals")


def _naming(account: str) -> str:
    return msgspec.json.encode({"account": account}).decode()
