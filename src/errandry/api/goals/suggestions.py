"""What the agent has suggested. Nothing comes of it until the owner accepts."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from errandry.api.goals import suggestion_shapes as s
from errandry.api.shapes import NewTask, TaskView, moment
from errandry.api.tasks import Tasks
from errandry.core.errors import Conflict, NotFound
from errandry.core.notices.notice import UNSEEN, ActedOn, Notice
from errandry.core.routines.routine import Routine
from errandry.core.settings import SUGGESTION_SOURCES
from errandry.engine.goals.lookouts import Lookouts, source_of
from errandry.engine.goals.suggestions import DISMISSED, Fate, Suggesting
from errandry.engine.routines.making import Routines
from errandry.ledger.ledger import Ledger

MAX_LISTED = 500


class Suggestions:
    def __init__(self, ledger: Ledger, routines: Routines, tasks: Tasks) -> None:
        self._ledger, self._tasks = ledger, tasks
        self._lookouts, self._suggesting = Lookouts(ledger, routines), Suggesting(ledger, routines)

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [
            ("GET", "/api/suggestions", self.all),
            ("GET", "/api/suggestions/sources", self.sources),
            ("PUT", "/api/suggestions/sources", self.turn_on),
            ("DELETE", "/api/suggestions/sources", self.turn_off),
            ("POST", "/api/suggestions/{suggestion}/accept", self.accept),
            ("POST", "/api/suggestions/{suggestion}/dismiss", self.dismiss),
        ]

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        """Have the lookouts follow the accounts, from where a crash may have left them."""
        self._lookouts.align()
        with self._ledger.observing(self._lookouts.observe):
            yield

    def all(self, answered: bool = False) -> list[s.Suggestion]:
        """List the open suggestions, newest first, and if asked the `answered` ones too."""
        statuses = () if answered else (*UNSEEN, "seen")
        return [self._view(one) for one in self._suggesting.made(*statuses, limit=MAX_LISTED)]

    def sources(self) -> list[s.Lookout]:
        """List where suggestions are looked for. It is nowhere until they are turned on."""
        found = [
            s.Lookout(source_of(one), one.id, one.terms.title, _trouble(one))
            for one in self._lookouts.all()
        ]
        for source in set(self._lookouts.turned_on()) - {one.source for one in found}:
            waits = f"It begins once you connect an account: `errandry connect {source}`."
            found.append(s.Lookout(source, None, f"Suggestions from {source}", waits))
        return sorted(found, key=lambda one: one.title)

    def turn_on(self, body: s.Sources) -> list[s.Lookout]:
        """Look for suggestions in these sources and no others, in accounts to come as well."""
        self._lookouts.switch(body.sources or SUGGESTION_SOURCES)
        return self.sources()

    def turn_off(self) -> list[s.Lookout]:
        """Stop looking for suggestions. Those that are open stay so."""
        self._lookouts.switch(())
        return self.sources()

    async def accept(self, suggestion: str) -> TaskView:
        """Start a suggestion's one task. Its text is quoted to it, and is not the owner's words."""
        key = self._open(suggestion, unless="accepted").id
        return await self._tasks.start(
            NewTask(f"Go ahead with suggestion {key}.", id=key, about=key)
        )

    def dismiss(self, suggestion: str) -> s.Suggestion:
        """Dismiss a suggestion. No other is made about the same mail, event or goal."""
        key = self._open(suggestion, unless="dismissed").id
        self._ledger.arrange(ActedOn(key, DISMISSED))
        return self._view(self._ledger.notices.get(key))

    def _open(self, key: str, unless: Fate) -> Notice:
        """The same answer again does no harm."""
        notice = self._ledger.notices.find(key.strip())
        if notice is None or notice.topic != "suggestion":
            raise NotFound(f"There is no suggestion {key[:80]!r}. See `errandry suggestions`.")
        if (fate := self._suggesting.fate(notice)) not in ("open", unless):
            raise Conflict(f"Suggestion {notice.id} has been {fate} already.")
        return notice

    def _view(self, notice: Notice) -> s.Suggestion:
        text, _, reason = notice.words.quote.partition("\n")
        source = source_of(self._ledger.routines.get(notice.routine))
        fate = self._suggesting.fate(notice)
        task = notice.id if fate == "accepted" else None
        return s.Suggestion(notice.id, source, text, reason, fate, moment(notice.made_at), task)


def _trouble(lookout: Routine) -> str:
    if lookout.status == "paused":
        return f"It is paused. {lookout.why} Go on with `errandry suggestions on`."
    return lookout.trouble if lookout.failing else ""
