"""All that the host can ask of a browser. The public coroutines are the calls of its handle."""

import asyncio
import contextlib
import signal
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from functools import partial
from typing import NamedTuple, Self

from playwright.async_api import Browser, BrowserContext, async_playwright

from errandry.browser import chromium
from errandry.browser.checkout.card import CardForm
from errandry.browser.checkout.reading import checkout_of
from errandry.browser.downloads import Downloads
from errandry.browser.examining import Examining
from errandry.browser.quiet import Quiet
from errandry.browser.report import STUCK, Report
from errandry.browser.screen import Screen
from errandry.browser.sight.eyes import Eyes
from errandry.browser.signing import Signing
from errandry.browser.storage import Storage
from errandry.browser.tab import Blocked, Tab, address_in
from errandry.browser.tabs import Tabs
from errandry.browser.takeover import Takeover
from errandry.browser.verbs import Verbs
from errandry.cell.browser import CALL_SECONDS, Setup
from errandry.core.browsing.sights import Bookmark, Checkout, Control, Frame, Jar, Sight
from errandry.core.browsing.steps import Filling, Input, Step
from errandry.core.errors import ToolError
from errandry.core.http import HttpResponse, Url

_MOST_NOTES, _LOOKS = 12, 3


class _Sent(NamedTuple):
    """What went into the last sight. It is let go once the host is known to have had it."""

    shown: tuple[int, int]
    notes: int
    downloads: int
    confided: int


class Broker:
    def __init__(self, browser: Browser, context: BrowserContext, eyes: Eyes) -> None:
        self.version, self.scrub = browser.version, eyes.scrub
        self._browser, self._context, self._eyes = browser, context, eyes
        self._notes: list[str] = []
        self._downloads = Downloads(self._note, eyes.scrub)
        tabs = self._tabs = Tabs(context, eyes.scrub, self._note, self._downloads.take)
        self._signing, self._card = Signing(eyes), CardForm(eyes)
        self._examining = Examining(eyes, self._signing)
        self._verbs = Verbs(eyes, tabs, self._examining, self._signing, self._note)
        self._storage, self._screen = Storage(context, eyes, tabs), Screen(eyes, tabs)
        self._takeover, self._giving = Takeover(eyes, tabs, self._verbs), asyncio.Lock()
        self._report = Report(eyes, tabs, Step("read"))
        self._received, self._shown, self._looked = 0, (0, 0), False
        self._sent: _Sent | None = None
        self._card_left, self._earlier = False, set[object]()

    @classmethod
    async def launch(cls, setup: Setup, lost: Callable[[], None]) -> Self:
        # Playwright's driver is this process's only child.
        asyncio.get_running_loop().add_signal_handler(signal.SIGCHLD, lost)
        playwright = await async_playwright().start()
        eyes = await Eyes.open(playwright)
        browser, context = await chromium.launch(playwright, setup)
        browser.on("disconnected", lambda _: lost())
        return cls(browser, context, eyes)

    async def is_alive(self) -> bool:
        with contextlib.suppress(Exception):  # A driver that has died raises no kind of its own.
            async with asyncio.timeout(CALL_SECONDS / 4):
                return await self._context.cookies("http://localhost") is not None
        return False

    async def load(self, jar: Jar, bookmark: Bookmark | None) -> None:
        await self._storage.load(jar)
        if bookmark:
            self._eyes.load(bookmark)

    async def hide(self, secrets: list[str]) -> None:
        self._eyes.hide(secrets)

    async def examine(self, step: Step) -> Control:
        return await self._examining.examine(await self._tabs.current(), step)

    async def act(self, step: Step, filling: Filling | None) -> None:
        self._takeover.finish()
        tab = await self._tabs.current()
        if step.verb == "read" and step.ref:  # A stale ref is an error of the step's.
            await tab.unless_blocked(lambda: self._eyes.snapshot(tab.page, step.ref))
        if step.verb == "find" and not step.text.strip():
            raise ToolError("Say which words to find.")
        self._earlier = self._under_way()
        await self._verbs.act(step, filling or Filling())
        self._report = Report(self._eyes, self._tabs, step)

    async def settle(self, whole: bool, received: int) -> Sight:
        """`received` counts the sights that the host has had. A missed one is made good."""
        self._acknowledge(received)
        self._takeover.finish()
        report, whole = self._report, whole or self._looked
        await report.wait(self._shown, lambda: bool(self._downloads.ready or self._notes))
        self._looked |= bool(report.changes)
        try:
            async with asyncio.timeout(CALL_SECONDS):
                tab, body, seen = await self._look(report, whole)
        except TimeoutError:
            tab, body, seen = await self._tabs.current(), STUCK, False
        head, jar = await report.head(tab), await self._storage.jar()
        going = ["A download is still under way."] * bool(self._downloads.under_way)
        downloads, confided = tuple(self._downloads.ready), tuple(self._takeover.confided)
        shown = (tab.number, tab.documents) if seen else (0, 0) if whole else self._shown
        self._sent = _Sent(shown, len(self._notes), len(downloads), len(confided))
        return Sight(
            "\n".join(filter(None, [*map(self.scrub, [*head, *self._notes, *going]), body])),
            self.scrub(tab.url),
            self.scrub(tab.title)[:300],
            tab.number << 24 | tab.documents,
            tab.reloadable,
            report.picture,
            downloads,
            jar,
            self._eyes.bookmark(),
            confided,
            report.hits,
        )

    async def picture(self) -> bytes:
        """Empty if none can be had."""
        self._takeover.finish()
        tab = await self._tabs.current()
        with contextlib.suppress(ToolError):
            if not tab.traffic.navigating:
                return await tab.unless_blocked(lambda: self._eyes.screenshot(tab.page))
        return self._verbs.picture

    async def checkout(self, step: Step) -> Checkout:
        async def read() -> Checkout:
            return await checkout_of(self._eyes, await self._examining.element(tab, step))

        tab = await self._tabs.current()
        return await tab.unless_blocked(read)

    async def fill_card(self, step: Step, filling: Filling) -> None:
        async def fill() -> None:
            self._card_left = False
            await self._card.fill(await self._examining.element(tab, step), filling)

        tab = await self._tabs.current()
        await tab.unless_blocked(fill)

    async def clear_card(self) -> None:
        self._card_left = True
        await self._sweep(await self._tabs.current())

    async def peek(self, url: str) -> str:
        async with self._aside(url) as tab:
            return await self._eyes.text(tab.page)

    async def render(self, url: str) -> HttpResponse:
        async with self._aside(url) as tab:
            html = (await self._eyes.html(tab.page)).encode(errors="replace")
            kind = ("content-type", "text/html; charset=utf-8")
            return HttpResponse(Url.parse(self.scrub(tab.url)), tab.status, (kind,), html)

    def frames(self) -> AsyncGenerator[Frame]:
        return self._screen.frames()

    async def give(self, inputs: list[Input]) -> None:
        async with self._giving:
            for one in inputs:
                await self._takeover.give(one)

    def _note(self, text: str) -> None:
        if len(self._notes) < _MOST_NOTES:
            self._notes.append(text)

    def _under_way(self) -> set[object]:
        return {*self._tabs.unborn, *self._downloads.under_way}

    def _acknowledge(self, received: int) -> None:
        if (sent := self._sent) and received > self._received:
            del self._notes[: sent.notes], self._downloads.ready[: sent.downloads]
            del self._takeover.confided[: sent.confided]
            self._shown, self._looked = sent.shown, False
        self._received, self._sent = received, None

    async def _look(self, report: Report, whole: bool) -> tuple[Tab, str, bool]:
        """The tab, its text, and whether that is of the page. A page may leave while it is read."""
        for _ in range(_LOOKS):
            tab = await self._quiet()
            shown, hopeless = (tab.number, tab.documents), bool(tab.obstacle or tab.stuck)
            await self._sweep(tab)
            self._looked |= not hopeless
            try:
                body = await report.body(tab, whole or shown != self._shown)
                await tab.unless_blocked(partial(self._storage.read_from, tab))
                if shown == (tab.number, tab.documents):
                    return tab, body, True
            except ToolError as error:
                body = self.scrub(str(error))
                if hopeless:
                    break
            whole = True
        return tab, body, False

    async def _quiet(self) -> Tab:
        quiet = None
        while True:
            tab = await self._tabs.current()
            if quiet is None or quiet.tab is not tab:
                quiet = Quiet(self._eyes, tab, self._verbs.pause, self._verbs.frame)
            awaited = bool(self._under_way() - self._earlier)
            if await quiet.reached(awaited) and tab is await self._tabs.current():
                return tab

    async def _sweep(self, tab: Tab) -> None:
        """What a blocked tab keeps is emptied the next time."""
        with contextlib.suppress(Blocked):
            if await tab.unless_blocked(self._signing.sweep):
                self._note("What was filled in was still in its field, and has been taken out.")
            if self._card_left:
                await tab.unless_blocked(self._card.clear)
                self._card_left = False

    @contextlib.asynccontextmanager
    async def _aside(self, url: str) -> AsyncIterator[Tab]:
        address = address_in(url)
        async with self._tabs.aside() as tab:
            tab.open(address)
            await Quiet(self._eyes, tab, 0.3).wait()
            if tab.failure or tab.stuck or tab.obstacle or not tab.documents:
                raise ToolError(tab.failure or f"{Url.parse(url).authority} gave no page to read.")
            yield tab
