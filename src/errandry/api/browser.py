"""Watching a task's browser, taking it over, and the pictures of pages that stand on cards."""

import asyncio
import base64
import contextlib
from collections import deque
from collections.abc import AsyncIterator, Callable
from typing import Any

from starlette.responses import Response

from errandry.api import browser_shapes as s
from errandry.api.feed import Feed, Sent
from errandry.api.shapes import Message
from errandry.api.tasks import Tasks
from errandry.api.views import card_views
from errandry.core.browsing.sights import HEIGHT, WIDTH, Frame
from errandry.core.errors import ErrandryError, InvalidInput, NotFound
from errandry.core.task import task_of
from errandry.engine.browsing.takeover import Takeover
from errandry.ledger.ledger import Ledger

HANDED_BACK = "I have handed the browser back."
_FRAME_SECONDS, _LOOK_SECONDS = 0.08, 0.5


class BrowserOperations:
    def __init__(self, ledger: Ledger, takeover: Takeover, tasks: Tasks, feed: Feed) -> None:
        self._ledger, self._takeover, self._tasks, self._feed = ledger, takeover, tasks, feed

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [
            ("GET", "/api/tasks/{task}/browser", self.show),
            ("GET", "/api/tasks/{task}/browser/frames", self.watch),
            ("POST", "/api/tasks/{task}/browser/take", self.take),
            ("POST", "/api/tasks/{task}/browser/inputs", self.give),
            ("POST", "/api/tasks/{task}/browser/hand-back", self.hand_back),
            ("GET", "/api/approvals/{card}/pictures/{op}", self.picture),
        ]

    def show(self, task: str) -> s.BrowserView:
        """Say how a task's browser stands."""
        now = self._takeover.status(task)
        return s.BrowserView(task, now.used, now.live, now.taken, now.url)

    def watch(self, task: str) -> AsyncIterator[Sent]:
        """Stream the `browser` as it stands, and each `frame` while it runs. It starts nothing."""
        self.show(task)
        return self._stream(task)

    async def take(self, task: str) -> s.BrowserView:
        """Take mouse and keyboard. The task waits, and a browser that has closed is rebuilt."""
        await self._takeover.take(task)
        return self.show(task)

    async def give(self, task: str, body: s.Inputs) -> s.BrowserView:
        """Work a browser that you have taken over. The inputs go in order, and are not stored."""
        if sum(len(one.text) for one in body.inputs) > s.MAX_TYPED_CHARS:
            raise InvalidInput(f"Send at most {s.MAX_TYPED_CHARS:,} characters at a time.")
        if not all(0 <= one.x <= WIDTH and 0 <= one.y <= HEIGHT for one in body.inputs):
            raise InvalidInput(f"A point must lie within the frame's {WIDTH} by {HEIGHT} pixels.")
        await self._takeover.give(task, body.inputs)
        return self.show(task)

    async def hand_back(self, task: str, body: s.HandBack) -> s.BrowserView:
        """Hand the browser back. A task that waits for it goes on."""
        if await self._takeover.hand_back(task, body.signed_in):
            self._tasks.say(task, Message(HANDED_BACK))
        return self.show(task)

    def picture(self, card: str, op: str) -> Response:
        """Get the JPEG of the page that an item of an open card is about."""
        task = self._ledger.task(task_of(card))
        items = (item for view in card_views(task) if view.id == card for item in view.items)
        preview = self._ledger.transcript(task.id).previews.get(op)
        if not (preview and preview.picture and any(item.op == op for item in items)):
            raise NotFound(f"No open card {card[:80]!r} has a picture for {op[:80]!r}.")
        return Response(base64.b64decode(preview.picture.base64), media_type="image/jpeg")

    async def _stream(self, task: str) -> AsyncIterator[Sent]:
        """A viewer who is slow misses frames, and holds nothing up."""
        newest, drawn, told = deque[Frame](maxlen=1), asyncio.Event(), None

        async def gather() -> None:
            while True:
                with contextlib.suppress(ErrandryError):  # The next status says that it is gone.
                    if self._takeover.status(task).live:
                        async for frame in self._takeover.frames(task):
                            newest.append(frame)
                            drawn.set()
                await asyncio.sleep(_LOOK_SECONDS)

        async def last_as_long_as_the_host() -> None:
            async for _ in self._feed.positions():
                pass

        jobs = [asyncio.create_task(job()) for job in (gather, last_as_long_as_the_host)]
        try:
            while not any(job.done() for job in jobs):
                drawn.clear()
                if (now := self.show(task)) != told:
                    yield Sent("browser", told := now)
                # Each event also lets the endpoint see whether this device is still signed in.
                yield Sent("frame", _view(newest.pop())) if newest else Sent("heartbeat")
                await asyncio.sleep(_FRAME_SECONDS)
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(drawn.wait(), _LOOK_SECONDS)
        finally:
            for job in jobs:
                job.cancel()


def _view(frame: Frame) -> s.FrameView:
    tabs = [s.TabView(number, title, number == frame.tab) for number, title in frame.tabs]
    return s.FrameView(frame.picture, frame.url, tabs)
