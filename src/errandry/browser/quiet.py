"""Waiting until a tab has stopped loading and changing, and no longer than that is worth."""

import asyncio
import time
from pathlib import Path

from playwright.async_api import Frame

from errandry.browser.sight.eyes import Eyes
from errandry.browser.tab import Blocked, Tab
from errandry.core.errors import ToolError

PAUSE = 0.1
LOADING_SECONDS = 30
_BUSY_SECONDS, _RESTLESS_SECONDS, _KNOWN_RESTLESS_SECONDS = 12, 2, 0.4
_STUCK_SECONDS, _TICK = 10, 0.025
_STILLNESS = Path(__file__).with_suffix(".js").read_text()


class Quiet:
    """One wait. `pause` is how long nothing must happen; `frame` is watched as well."""

    def __init__(
        self, eyes: Eyes, tab: Tab, pause: float = PAUSE, frame: Frame | None = None
    ) -> None:
        self._eyes, self.tab, self._pause, self._frame = eyes, tab, pause, frame
        self._began = self._loaded = self._calm = self._answered = time.monotonic()

    async def wait(self) -> None:
        while not await self.reached():
            pass

    async def reached(self, awaited: bool = False) -> bool:
        """Looks once, and sleeps a little if the answer is no. `awaited`: more is on its way."""
        left = await self._left(awaited)
        await asyncio.sleep(left and max(left, _TICK))
        return not left

    async def _left(self, awaited: bool) -> float:
        tab, now = self.tab, time.monotonic()
        if tab.crashed or tab.dialog or now - self._began > LOADING_SECONDS:
            return 0
        if tab.loading or awaited or now < tab.expects_until:
            self._loaded = self._calm = self._answered = now
            return _TICK
        if tab.traffic.busy(self._began) and now - self._loaded < _BUSY_SECONDS:
            self._calm = self._answered = now
            return _TICK
        if (left := self._calm + self._pause - now) > 0:
            return min(left, PAUSE)
        try:
            still = await tab.unless_blocked(self._stillness)
        except Blocked:
            return _TICK
        except (ToolError, TimeoutError):  # Between two documents, or caught in a script.
            tab.stuck = time.monotonic() - self._answered >= _STUCK_SECONDS
            return 0 if tab.stuck else _TICK
        tab.stuck, self._answered = False, time.monotonic()
        restless = tab.restless == tab.documents
        if now - self._calm > (_KNOWN_RESTLESS_SECONDS if restless else _RESTLESS_SECONDS):
            tab.restless = tab.documents
            return 0
        if tab.loading or tab.traffic.busy(self._began) or self._answered < tab.expects_until:
            return _TICK
        return max(0, min(self._pause, PAUSE) - min(still, self._answered - tab.traffic.stirred))

    async def _stillness(self) -> float:
        page, frame = self.tab.page, self._frame
        inner = [frame] if frame in page.frames and frame and frame.parent_frame else []
        async with asyncio.timeout(_STUCK_SECONDS):
            found = [
                await self._eyes.run(one, _STILLNESS, float, PAUSE * 1000)
                for one in (page.main_frame, *inner)
            ]
        return min(found) / 1000
