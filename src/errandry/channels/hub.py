"""The owner's channels while a host runs: their lines, their listeners and the typing sign."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

from errandry.api.cards import Cards
from errandry.api.tasks import Tasks
from errandry.api.views import card_views
from errandry.channels.card_text import card_text, seal_of
from errandry.channels.conversation import Conversation
from errandry.channels.line import Line, Means, TwoWay
from errandry.channels.listener import Listener
from errandry.channels.operations import Channels
from errandry.channels.subscriptions import Subscriptions
from errandry.channels.switchboard import Switchboard
from errandry.channels.vitals import Vitals
from errandry.core.channel import Added, Channel, CodeIssued, Removed
from errandry.core.errors import ErrandryError, NotFound
from errandry.core.task import State, task_of
from errandry.engine.zone import zone_of
from errandry.ledger.ledger import Ledger, SideEvent
from errandry.loops import earliest

_TYPING_SECONDS = 4.5  # Telegram shows the sign for five.
_GREETING_SECONDS = 5


class Hub:
    """A `brief` daemon is closed whenever it has nothing to do."""

    def __init__(
        self,
        ledger: Ledger,
        means: Means,
        tasks: Tasks,
        cards: Cards,
        daemon: bool,
        brief: bool = False,
    ) -> None:
        self._ledger, self._daemon, self._brief = ledger, daemon, brief
        self._switchboard, self._vitals = Switchboard(ledger, means), Vitals(ledger, brief)
        self._conversation = Conversation(ledger, tasks, cards)
        self.channels = Channels(ledger, self._switchboard, self._vitals, self._listen)
        self.subscriptions = Subscriptions(ledger, self._switchboard, self._vitals, self.channels)
        self._listeners: dict[str, asyncio.Task[None]] = {}
        self._running: dict[asyncio.Task[None], Listener] = {}
        self._at_work: dict[str, set[str]] = {}
        self._jobs: set[asyncio.Task[None]] = set()

    @property
    def busy(self) -> bool:
        return any(listener.busy for listener in self._running.values())

    @property
    def hearing(self) -> bool:
        """Whether a message is being dealt with."""
        return any(listener.hearing for listener in self._running.values())

    def wake_at(self) -> float | None:
        return earliest(*(listener.wake_at() for listener in self._running.values()))

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [*self.channels.routes(), *self.subscriptions.routes()]

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        for channel in self._ledger.channels.all("pairing", "active") if self._daemon else ():
            if channel.two_way:
                self._listen(channel.id, channel.retry_at("listening"))
        try:
            with self._ledger.observing(self._observe), self._ledger.listening(self._notice_work):
                async with self.subscriptions.running():
                    yield
                # A command that has just paired a channel ends before the owner is greeted there.
                paired = {one.id for one in self.active()} if not self._daemon else set()
                if greeting := [job for key, job in self._listeners.items() if key in paired]:
                    await asyncio.wait(greeting, timeout=_GREETING_SECONDS)
        finally:
            for job in self._jobs:
                job.cancel()
            await asyncio.gather(*self._jobs, return_exceptions=True)

    def active(self) -> list[Channel]:
        """Those that are paired, oldest first. One that is failing recovers by being tried."""
        return self._ledger.channels.all("active")[::-1]

    async def line(self, channel_id: str) -> Line:
        return await self._switchboard.of(channel_id)

    def note(self, channel_id: str, error: ErrandryError | None) -> None:
        """Take the outcome of a send."""
        self._vitals.note(channel_id, "sending", error)

    def card_message(self, card_id: str) -> tuple[str, str] | None:
        """The card's whole text and its seal, or None if it is closed."""
        try:
            task = self._ledger.task(task_of(card_id))
        except NotFound:
            return None
        card = next((view for view in card_views(task) if view.id == card_id), None)
        if card is None or task.stopping:
            return None
        return card_text(card, zone_of(self._ledger.standing.settings)), seal_of(card)

    def chat_of(self, channel_id: str) -> str:
        return self._ledger.channels.get(channel_id).chat

    async def health(self) -> str:
        """A check for `errandry doctor`. It raises what is wrong, and sends nothing."""
        views = self.channels.all()
        for view in views:
            name = f"The {view.kind} channel {view.id}"
            if view.status == "failing":
                raise ErrandryError(f"{name} is failing: {view.error}")
            if view.status == "unpaired":
                raise ErrandryError(f"{name} is not paired. Run `errandry channel pair {view.id}`.")
            await self.line(view.id)
        listed = ", ".join(f"{view.kind} {view.id} ({view.status})" for view in views)
        return f"Added: {listed or 'none'}."

    def _observe(self, event: SideEvent) -> None:
        if isinstance(event, Added | CodeIssued | Removed):
            if stale := self._listeners.pop(event.id, None):
                stale.cancel()
            if self._daemon and self._ledger.channels.get(event.id).two_way:
                self._listen(event.id)

    def _listen(self, key: str, not_before: float = 0) -> None:
        if key not in self._listeners or self._listeners[key].done():
            parts = self._ledger, self.line, self._conversation, self._vitals, self._daemon
            listener = Listener(key, *parts, self._brief)
            job = self._listeners[key] = self._spawn(listener.run(not_before))
            self._running[job] = listener
            job.add_done_callback(self._running.pop)

    def _notice_work(self, task_id: str) -> None:
        if not self._listeners:
            return
        task = self._ledger.task(task_id)
        if task.channel not in self._listeners:
            return
        if task.state is not State.RUNNING:
            self._at_work.get(task.channel, set()).discard(task_id)
        elif task.channel in self._at_work:
            self._at_work[task.channel].add(task_id)
        else:
            self._at_work[task.channel] = {task_id}
            self._spawn(self._show_typing(task.channel))

    async def _show_typing(self, key: str) -> None:
        try:
            while self._at_work[key] and self._ledger.channels.get(key).status == "active":
                with contextlib.suppress(ErrandryError):
                    if isinstance(line := await self.line(key), TwoWay):
                        await line.typing()
                await asyncio.sleep(_TYPING_SECONDS)
        finally:
            del self._at_work[key]

    def _spawn(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        job = asyncio.create_task(work)
        self._jobs.add(job)
        job.add_done_callback(self._jobs.discard)
        return job
