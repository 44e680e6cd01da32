"""What the model is told after a step: a head, and then the page or what has changed in it."""

import asyncio
import time
from collections.abc import Callable

from errandry.browser.sight.eyes import Eyes
from errandry.browser.tab import Blocked, Tab
from errandry.browser.tabs import Tabs
from errandry.cell.browser import MAX_WAIT_SECONDS
from errandry.core.browsing.steps import Step
from errandry.core.errors import ToolError
from errandry.core.hits import Hit
from errandry.core.quoting import named, one_line

STUCK = "The page does not answer, as a script of its own keeps it busy. Wait, or open it again."
_USUAL_WAIT_SECONDS, _FASTEST, _SLOWEST, _IDLE_SHARE = 30, 0.2, 5, 20


class Report:
    """The telling of one step. What it has once seen it keeps, so it can be asked for again."""

    def __init__(self, eyes: Eyes, tabs: Tabs, step: Step) -> None:
        self.step, self.picture = step, b""
        self.hits: tuple[Hit, ...] = ()
        self._eyes, self._tabs, self.changes = eyes, tabs, ""
        self._seconds = min(
            step.seconds if step.seconds > 0 else _USUAL_WAIT_SECONDS, MAX_WAIT_SECONDS
        )
        self._deadline = time.monotonic() + self._seconds
        self._waiting, self._verdict = step.verb == "wait", ""

    async def wait(self, shown: tuple[int, int], other_news: Callable[[], bool]) -> None:
        """`shown` is the tab and the document of the last sight."""
        while self._waiting:
            began, tab = time.monotonic(), await self._tabs.current()
            if tab.dialog or tab.crashed or other_news() or await self._has_come(tab, shown):
                break
            if (left := self._deadline - (now := time.monotonic())) <= 0:
                what = f"{named(self.step.text, 80)} did not" if self.step.text else "Nothing new"
                came = "appear" if self.step.text else "came"
                self._verdict = f"{what} {came} in {self._seconds:g} seconds."
                break
            await asyncio.sleep(min(left, _SLOWEST, max(_FASTEST, (now - began) * _IDLE_SHARE)))
        self._waiting = False

    async def head(self, tab: Tab) -> list[str]:
        await asyncio.gather(*(one.history() for one in self._tabs.all))
        lines = [self._line(tab)]
        lines += [f"Also open: {self._line(one)}" for one in self._tabs.all if one is not tab]
        lines += [f"The site answered with the error {tab.status}."] * (tab.status >= 400)
        lines += ["Part of the page is still waiting for its site."] * tab.traffic.gave_up
        return [*lines, *filter(None, [tab.failure, self._verdict])]

    async def body(self, tab: Tab, whole: bool) -> str:
        """Blocked: the page cannot be read just now."""
        if tab.stuck and not tab.obstacle:
            raise Blocked(STUCK)
        if tab.page.url.startswith("chrome-error:") and not tab.obstacle:
            return ""
        return await tab.unless_blocked(lambda: self._body(tab, whole))

    async def _body(self, tab: Tab, whole: bool) -> str:
        eyes, page, step = self._eyes, tab.page, self.step
        self.hits = await eyes.hidden_orders(page)
        if step.verb == "find":
            found = (
                await eyes.find(page, step.text) or f"{named(step.text, 80)} is not on the page."
            )
            return f"{await eyes.snapshot(page)}\n\nFound:\n{found}" if whole else found
        if step.verb == "look":
            self.picture = await eyes.screenshot(page)
        if step.verb == "read" and step.ref:
            return await eyes.snapshot(page, step.ref)
        if whole or step.verb == "read":
            return await eyes.snapshot(page) or "The page is empty."
        changes = "\n".join(filter(None, [self.changes, await eyes.changes(page)]))
        return changes or ("" if self._verdict or self.picture else "Nothing has changed.")

    async def _has_come(self, tab: Tab, shown: tuple[int, int]) -> bool:
        try:
            if words := _plain(self.step.text):
                return words in _plain(await tab.unless_blocked(lambda: self._eyes.text(tab.page)))
            if (tab.number, tab.documents) != shown:
                return True
            self.changes = await tab.unless_blocked(lambda: self._eyes.changes(tab.page))
        except ToolError:
            return False
        return bool(self.changes)

    def _line(self, tab: Tab) -> str:
        title, url = (self._eyes.scrub(text) for text in (tab.title, tab.url))
        number = f"tab {tab.number} " if len(self._tabs.all) > 1 else "page "
        return f"{number}{named(title, 120) + ' ' if title else ''}{one_line(url, 300)}"


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
