"""The owner at a task's browser: watching it, working it while the agent waits, handing it back."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from errandry.core import events as e
from errandry.core.browsing.sights import Frame
from errandry.core.browsing.steps import Input
from errandry.core.errors import Conflict, ToolError
from errandry.core.operation import Operation, Phase
from errandry.engine.browsing.holding import is_browsing
from errandry.engine.browsing.session import Session
from errandry.engine.browsing.sessions import Sessions
from errandry.engine.catalog import Catalog
from errandry.ledger.ledger import Ledger

_QUESTION = (
    "You took the browser over. I will go on when you hand it back or, if it has closed since,"
    " when you say so."
)
_WITHDRAWN = "Not done: the owner has taken the browser over."


class Status(NamedTuple):
    used: bool
    live: bool
    taken: bool
    url: str


@dataclass
class Takeover:
    ledger: Ledger
    catalog: Catalog
    sessions: Sessions

    def status(self, task_id: str) -> Status:
        used, session = self.ledger.task(task_id).browsed, self._live(task_id)
        if session is None:
            return Status(used, False, False, "")
        return Status(used, True, session.taken, session.url)

    async def frames(self, task_id: str) -> AsyncIterator[Frame]:
        if session := self._live(task_id):
            async for frame in session.browser.frames():
                yield frame

    async def take(self, task_id: str) -> None:
        """Once the page is there, the agent is stopped and its waiting calls are withdrawn."""
        self._unstarted(task_id)
        try:
            async with self.sessions.using(task_id, owner=True) as session:
                withdrawn = [op.given_up(_WITHDRAWN) for op in self._unstarted(task_id)]
                if not (task := self.ledger.task(task_id)).ending:
                    asked = [] if task.asking else [e.Asked(_QUESTION)]
                    self.ledger.record(task_id, *withdrawn, *asked)
                session.hand_over()
        except ToolError as error:
            raise Conflict(f"The page cannot be shown again. {error}") from None

    async def give(self, task_id: str, inputs: Sequence[Input]) -> None:
        if not (session := self._live(task_id)) or not session.taken:
            raise Conflict("Take the browser over first.")
        await session.give(inputs)

    async def hand_back(self, task_id: str, signed_in: bool) -> bool:
        """Returns whether the task waits to be told."""
        if self.status(task_id).taken:
            async with self.sessions.using(task_id, page=False, owner=True) as session:
                await session.take_back(signed_in)
        return self.ledger.task(task_id).asking

    def _unstarted(self, task_id: str) -> list[Operation]:
        """The calls that a takeover would withdraw. Raises Conflict if it cannot begin now."""
        task = self.ledger.task(task_id)
        if not task.browsed:
            raise Conflict(f"Task {task_id} has not used the browser.")
        if task.parent and not task.ending:
            raise Conflict("A subtask's browser can be taken over only once the subtask has ended.")
        ours = [op for op in task.ops.values() if is_browsing(self.catalog, op)]
        if any(op.lasting and op.phase in (Phase.STARTED, Phase.UNKNOWN) for op in ours):
            raise Conflict("The browser is sending something. Try again in a moment.")
        return [op for op in ours if op.unstarted]

    def _live(self, task_id: str) -> Session | None:
        session = self.sessions.open.get(task_id)
        return session if session and session.alive else None
