"""What the agent has suggested. Nothing comes of it until the owner accepts."""

from collections.abc import Callable
from typing import Any

from errandry.api import goal_shapes as s
from errandry.api.shapes import NewTask, TaskView, moment
from errandry.api.tasks import Tasks
from errandry.core.errors import Conflict, NotFound
from errandry.core.notice import ActedOn, Notice
from errandry.core.routine import Routine
from errandry.engine.routines import Routines
from errandry.engine.suggestions import DISMISSED, Suggesting, source_of
from errandry.ledger.ledger import Ledger

MAX_LISTED = 500
_ACCEPTANCE = "Go ahead with this suggestion."


class Suggestions:
    def __init__(self, ledger: Ledger, routines: Routines, tasks: Tasks) -> None:
        self._ledger, self._tasks, self._suggesting = ledger, tasks, Suggesting(ledger, routines)

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [
            ("GET", "/api/suggestions", self.all),
            ("GET", "/api/suggestions/sources", self.sources),
            ("PUT", "/api/suggestions/sources", self.turn_on),
            ("DELETE", "/api/suggestions/sources", self.turn_off),
            ("POST", "/api/suggestions/{suggestion}/accept", self.accept),
            ("POST", "/api/suggestions/{suggestion}/dismiss", self.dismiss),
        ]

    def all(self, answered: bool = False) -> list[s.Suggestion]:
        """List the open suggestions, newest first, and if asked the `answered` ones too."""
        made = self._suggesting.made(MAX_LISTED)
        return [self._view(one) for one in made if answered or one.status != "acted_on"]

    def sources(self) -> list[s.Lookout]:
        """List where suggestions are looked for. It is nowhere until they are turned on."""
        found = (
            s.Lookout(source_of(one), one.id, one.terms.title, _trouble(one))
            for one in self._suggesting.lookouts()
        )
        return sorted(found, key=lambda one: one.title)

    def turn_on(self, body: s.Sources) -> list[s.Lookout]:
        """Look for suggestions in these sources, and in no others."""
        sources = body.sources or self._suggesting.available()
        self._ledger.arrange(*self._suggesting.switching(sources))
        return self.sources()

    def turn_off(self) -> list[s.Lookout]:
        """Stop looking for suggestions."""
        self._ledger.arrange(*self._suggesting.switching(()))
        return self.sources()

    async def accept(self, suggestion: str) -> TaskView:
        """Start a task for a suggestion. Its text is quoted to it, and is not the owner's words."""
        notice = self._open(suggestion)
        return await self._tasks.start(NewTask(_ACCEPTANCE, id=notice.id, about=notice.id))

    def dismiss(self, suggestion: str) -> s.Suggestion:
        """Dismiss a suggestion. No other is made about the same mail, event or goal."""
        notice = self._open(suggestion)
        self._ledger.arrange(ActedOn(notice.id, body=DISMISSED))
        return self._view(self._ledger.notices.get(notice.id))

    def _open(self, key: str) -> Notice:
        notice = self._ledger.notices.find(key.strip())
        if notice is None or notice.topic != "suggestion":
            raise NotFound(f"There is no suggestion {key[:80]!r}. See `errandry suggestions`.")
        if (fate := self._suggesting.fate(notice)) != "open":
            raise Conflict(f"Suggestion {notice.id} has been {fate}.")
        return notice

    def _view(self, notice: Notice) -> s.Suggestion:
        text, _, reason = notice.words.quote.partition("\n")
        source = source_of(self._ledger.routines.get(notice.routine))
        fate = self._suggesting.fate(notice)
        return s.Suggestion(notice.id, source, text, reason, fate, moment(notice.made_at))


def _trouble(lookout: Routine) -> str:
    if lookout.status == "paused":
        return f"It is paused. {lookout.why} Go on with `errandry suggestions on`."
    return lookout.trouble if lookout.failing else ""
