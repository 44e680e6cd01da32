"""Suggestions: what a look for them is told, and the notices that they are kept as."""

import re
from typing import Literal

from errandry.core.conversation import Note
from errandry.core.errors import ToolError
from errandry.core.goals.goal import Goal, served_goal
from errandry.core.labels import joined
from errandry.core.notices.notice import ActedOn, Notice, Queued, Words, notice_id
from errandry.core.routines import events as r
from errandry.core.task import Task
from errandry.engine.goals.lookouts import SUGGESTIONS, Lookouts, source_of
from errandry.engine.goals.outlook import outlook
from errandry.engine.routines.making import Routines
from errandry.engine.routines.runs import Brief
from errandry.engine.zone import zone_of
from errandry.ledger.ledger import Ledger, SideEvent

Fate = Literal["open", "accepted", "dismissed", "answered"]

DISMISSED = "dismissed"
_MAX_PER_RUN = 3
_RECALLED, _SEARCHED = 15, 200
_SUBJECTS = {"mail": "the mail", "calendar": "the calendar event", "goals": "the goal"}


class Suggesting:
    def __init__(self, ledger: Ledger, routines: Routines) -> None:
        self._ledger, self._lookouts = ledger, Lookouts(ledger, routines)

    def made(self, *statuses: str, limit: int = _SEARCHED) -> list[Notice]:
        """Newest first."""
        there = self._ledger.notices.all(*statuses, chat=SUGGESTIONS, limit=limit)
        return [notice for notice in there if notice.topic == "suggestion"]

    def fate(self, notice: Notice) -> Fate:
        """The task that accepts a suggestion has the suggestion's id."""
        if notice.status != "acted_on":
            return "open"
        if self._ledger.store.count(id=notice.id):
            return "accepted"
        events = (event for _, event in self._ledger.notices.history(notice.id))
        return "dismissed" if ActedOn(notice.id, DISMISSED) in events else "answered"

    def brief(self) -> Brief:
        dismissed = [one for one in self.made("acted_on") if self.fate(one) == "dismissed"]
        labels = joined(one.labels for one in dismissed[:_RECALLED])
        lines = ["- " + one.words.quote.partition("\n")[0] for one in dismissed[:_RECALLED]]
        said = "The owner has dismissed these suggestions. Make none like them:"
        notes = (Note(said, "\n".join(lines), "earlier suggestions"),) if lines else ()
        return Brief(notes, labels, self._lookouts.tools(), only=True)

    def hearing_of(self, goal: Goal) -> list[SideEvent]:
        """After a review. Only a goal that has moved, and could get a suggestion, is news."""
        lookout = next((one for one in self._lookouts.all() if source_of(one) == "goals"), None)
        if lookout is None or lookout.status != "active" or goal.status != "active":
            return []
        latest = max((one.at for one in (goal.version, *goal.entries) if one), default=0)
        key = f"{goal.id} {latest}"
        if not latest or key in lookout.keys or self._free_id(goal.key) is None:
            return []
        words = outlook(self._ledger, goal).in_words(zone_of(self._ledger.standing.settings))
        lines = "\n".join(filter(None, words.split("\n")))
        return [r.Received(lookout.id, key, goal.labels, f"About {goal.key}:\n{lines}")]

    def suggesting(self, task: Task, about: str, text: str, why: str) -> Queued:
        """Its id comes from what it is `about`, so that other words cannot bring it back."""
        routine = self._ledger.routines.find(task.routine)
        if routine is None or routine.serves != SUGGESTIONS:
            raise ToolError("Only a look for suggestions can make one. Say it in your reply.")
        if routine.status == "ended":
            raise ToolError("The owner has turned these suggestions off.")
        notes = self._ledger.transcript(task.id).request.notes
        if not any(_heads(about, note.quote) for note in notes if note.source == routine.name):
            raise ToolError("`about` must be the id of something that this run's check has found.")
        if (key := self._free_id(about)) is None:
            raise ToolError("The owner has had a suggestion about that, and gets no other.")
        if sum(one.task == task.id for one in self.made()) >= _MAX_PER_RUN:
            raise ToolError(f"One look makes {_MAX_PER_RUN} suggestions at most.")
        subject = f"{_SUBJECTS[source_of(routine)]} {served_goal(about) or about}"
        said = f"A suggestion about {subject} (`errandry suggestions accept {key}`):"
        words = Words(said, f"{' '.join(text.split())}\n{why}".strip())
        return Queued(key, SUGGESTIONS, "suggestion", task.id, routine.id, task.labels, words)

    def _free_id(self, about: str) -> str | None:
        """A goal lasts, so it can get another suggestion once the last one was accepted."""
        turn = 0
        while notice := self._ledger.notices.find(key := notice_id(SUGGESTIONS, about, turn)):
            if not served_goal(about) or self.fate(notice) != "accepted":
                return None
            turn += 1
        return key


def _heads(about: str, news: str) -> bool:
    """A piece of news has its id as its second word. One further in may be anyone's invention."""
    return any(re.match(rf"\w+ {re.escape(about)}\b", piece) for piece in news.split("\n\n"))
