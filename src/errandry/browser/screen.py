"""The live view: Chromium's screencast of the current tab, for as long as anyone watches."""

import asyncio
import base64
import contextlib
from collections.abc import AsyncGenerator
from typing import Any

from playwright.async_api import Error

from errandry.browser.sight.eyes import Eyes
from errandry.browser.tab import Tab
from errandry.browser.tabs import Tabs
from errandry.core.browsing.sights import HEIGHT, WIDTH, Frame
from errandry.core.quoting import named, one_line

_QUALITY, _TICK, _LABEL_TICKS = 70, 0.05, 6


class Screen:
    def __init__(self, eyes: Eyes, tabs: Tabs) -> None:
        self._eyes, self._tabs = eyes, tabs
        self._viewers: list[asyncio.Event] = []
        self._casting: asyncio.Task[None] | None = None
        self._frame: Frame | None = None

    async def frames(self) -> AsyncGenerator[Frame]:
        self._viewers.append(fresh := asyncio.Event())
        if self._casting is None or self._casting.done():
            self._casting = asyncio.create_task(self._cast())
        elif self._frame:
            fresh.set()
        try:
            while await fresh.wait():
                fresh.clear()
                assert self._frame is not None
                yield self._frame
        finally:
            self._viewers.remove(fresh)

    async def _cast(self) -> None:
        while self._viewers:
            with contextlib.suppress(Error):
                await self._follow(await self._tabs.current())
            await asyncio.sleep(_TICK)

    async def _follow(self, tab: Tab) -> None:
        """Chromium sends no further picture until the last is acknowledged, which sets the pace."""
        session, shots, ticks = await tab.session, list[dict[str, Any]](), 0
        picture = self._frame.picture if self._frame else b""

        def keep(shot: dict[str, Any]) -> None:
            shots.append(shot)

        session.on("Page.screencastFrame", keep)
        size = {"maxWidth": WIDTH, "maxHeight": HEIGHT}
        try:
            await tab.ask("Page.startScreencast", format="jpeg", quality=_QUALITY, **size)
            while self._viewers and tab is await self._tabs.current():
                if ticks == 2 * _LABEL_TICKS and not picture:
                    still = await tab.ask("Page.captureScreenshot", format="jpeg", quality=_QUALITY)
                    picture = base64.b64decode(still.get("data", ""))
                while shots:
                    picture = base64.b64decode((shot := shots.pop(0))["data"])
                    await tab.ask("Page.screencastFrameAck", sessionId=shot["sessionId"])
                if ticks % _LABEL_TICKS == 0:
                    await asyncio.gather(*(one.history() for one in self._tabs.all))
                self._show(picture, tab, anew=ticks == 0)
                ticks += 1
                await asyncio.sleep(_TICK)
        finally:
            session.remove_listener("Page.screencastFrame", keep)
            await tab.ask("Page.stopScreencast")

    def _show(self, picture: bytes, tab: Tab, anew: bool) -> None:
        labels = tuple(
            (one.number, one_line(self._eyes.scrub(_label(one)), 250)) for one in self._tabs.all
        )
        frame = Frame(picture, self._eyes.scrub(tab.url), labels, tab.number)
        if picture and (anew or frame != self._frame):
            self._frame = frame
            for fresh in self._viewers:
                fresh.set()


def _label(tab: Tab) -> str:
    """A dialog is in no picture."""
    if tab.dialog:
        return f"{named(tab.dialog_words, 200)} Enter accepts, Escape dismisses."
    return tab.title
