"""The owner at a task's browser: watching it, working it while the agent waits, handing it back."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from time import monotonic
from typing import NamedTuple

from errandry.core import events as e
from errandry.core.browsing.sights import Frame
from errandry.core.browsing.steps import Input
from errandry.core.errors import Conflict, ToolError
from errandry.core.operation import Phase
from errandry.core.task import State
from errandry.core.tool import FromPage, InBrowser
from errandry.engine.browsing.session import Session
from errandry.engine.browsing.sessions import Sessions
from errandry.engine.catalog import Catalog
from errandry.ledger.ledger import Ledger

_QUESTION = "You have the browser. Hand it back when you are done, and I will go on."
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
        return Status(used, True, session.valve.hands == "owner", session.url)

    async def frames(self, task_id: str) -> AsyncIterator[Frame]:
        if session := self._live(task_id):
            async for frame in session.browser.frames():
                yield frame

    async def take(self, task_id: str) -> None:
        """The agent is stopped first, and what it was about to send is withdrawn."""
        self._stop_the_agent(task_id)
        try:
            async with self.sessions.using(task_id, owner=True) as session:
                session.valve.refuse()
                session.valve.hands = "owner"
        except ToolError as error:
            raise Conflict(f"The page cannot be shown again. {error}") from None

    async def give(self, task_id: str, inputs: Sequence[Input]) -> None:
        if not (session := self._live(task_id)) or session.valve.hands != "owner":
            raise Conflict("Take the browser over first.")
        session.used_at = monotonic()
        await session.browser.give(inputs)

    async def hand_back(self, task_id: str, signed_in: bool) -> bool:
        """Returns whether the task waits to be told."""
        if self.status(task_id).taken:
            async with self.sessions.using(task_id, page=False, owner=True) as session:
                await session.take_back(signed_in)
        return self.ledger.task(task_id).asking

    def _stop_the_agent(self, task_id: str) -> None:
        task = self.ledger.task(task_id)
        if not task.browsed:
            raise Conflict(f"Task {task_id} has not used the browser.")
        if task.parent and not task.ending:
            raise Conflict("A subtask's browser can be taken over only once the subtask has ended.")
        works = ((op, self.catalog.tools.get(op.tool)) for op in task.ops.values())
        ours = [op for op, tool in works if tool and isinstance(tool.work, InBrowser | FromPage)]
        if any(op.lasting and op.phase in (Phase.STARTED, Phase.UNKNOWN) for op in ours):
            raise Conflict("The browser is sending something. Try again in a moment.")
        if task.state not in (State.COMPLETED, State.FAILED, State.CANCELLED):
            withdrawn = [op.given_up(_WITHDRAWN) for op in ours if op.unstarted]
            self.ledger.record(task_id, *withdrawn, *[e.Asked(_QUESTION)] * (not task.asking))

    def _live(self, task_id: str) -> Session | None:
        session = self.sessions.open.get(task_id)
        return session if session and session.running and session.running.alive else None
