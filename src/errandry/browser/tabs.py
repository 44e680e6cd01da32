"""The tabs of a browser, and which of them each request, dialog and pop-up belongs to."""

import asyncio
import contextlib
import itertools
from collections.abc import AsyncIterator, Callable

from playwright.async_api import BrowserContext, Dialog, Download, Error, Page, Request, Response

from errandry.browser.tab import Tab
from errandry.core.errors import ToolError

MAX_TABS = 8
_CLOSING_SECONDS = 5


class Tabs:
    """A tab keeps its number for life. `note` takes what the model should hear of."""

    def __init__(
        self,
        context: BrowserContext,
        scrub: Callable[[str], str],
        note: Callable[[str], None],
        download: Callable[[Download], None],
    ) -> None:
        self.all: list[Tab] = []
        # A pop-up has no page until its request is answered.
        self.unborn: dict[Request, Response | None] = {}
        self._context, self._note, self._download = context, note, download
        self._scrub = scrub
        self._numbers, self._opening = itertools.count(1), asyncio.Lock()
        self._recent: list[Tab] = []
        self._known: dict[Page, Tab] = {}
        context.on("request", self._requested)
        context.on("response", self._answered)
        context.on("requestfinished", self._finished)
        context.on("requestfailed", self._failed)
        context.on("dialog", self._dialog)

    async def current(self) -> Tab:
        async with self._opening:
            return self._recent[-1] if self._recent else await self.new()

    async def new(self) -> Tab:
        if len(self.all) >= MAX_TABS:
            raise ToolError(f"{MAX_TABS} tabs are open, which is the most. Close one first.")
        return self._adopt(await self._context.new_page())

    def numbered(self, text: str) -> Tab:
        for tab in self.all:
            if str(tab.number) == text.strip():
                return tab
        there = ", ".join(str(tab.number) for tab in self.all)
        raise ToolError(f"There is no tab {text[:20]!r}. The open ones are: {there}.")

    def show(self, tab: Tab) -> None:
        self._recent = [*(one for one in self._recent if one is not tab), tab]

    async def close(self, tab: Tab) -> None:
        self._drop(tab.page)
        await _close(tab.page)

    @contextlib.asynccontextmanager
    async def aside(self) -> AsyncIterator[Tab]:
        """A tab that the model never sees. It gets no pop-ups, dialogs or downloads."""
        page = await self._context.new_page()
        tab = self._known[page] = Tab(0, page, self._scrub)
        page.on("popup", _close)
        page.on("download", _cancel)
        try:
            yield tab
        finally:
            await self.close(tab)

    def _adopt(self, page: Page) -> Tab:
        tab = self._known[page] = Tab(next(self._numbers), page, self._scrub)
        self.all.append(tab)
        self.show(tab)

        def downloading(download: Download) -> None:
            tab.expect(0)
            self._download(download)

        page.on("download", downloading)
        page.on("popup", lambda popup: self._popped_up(tab, popup))
        page.on("close", self._drop)
        page.on("filechooser", lambda _: None)  # With a listener, Chromium opens no window for it.
        return tab

    def _popped_up(self, opener: Tab, page: Page) -> None:
        opener.expect(0)
        first = [
            one for one in self.unborn if one.url.partition("#")[0] == page.url.partition("#")[0]
        ]
        answered = first or [one for one, answer in self.unborn.items() if answer]
        response = self.unborn.pop(answered[0]) if answered else None
        if len(self.all) >= MAX_TABS:
            self._note(f"A pop-up was closed, since {MAX_TABS} tabs are open. Close some.")
            self._closing = asyncio.create_task(_close(page))
        elif not page.is_closed():
            self._adopt(page).shows(response)

    def _drop(self, page: Page) -> None:
        tab = self._known.pop(page, None)
        self.all = [one for one in self.all if one is not tab]
        self._recent = [one for one in self._recent if one is not tab]

    def _of(self, request: Request) -> Tab | None:
        try:
            return self._known.get(request.frame.page)
        except Error:
            return None

    def _requested(self, request: Request) -> None:
        if tab := self._of(request):
            tab.requested(request)
        elif request.is_navigation_request():
            if request.redirected_from:
                self.unborn.pop(request.redirected_from, None)
            self.unborn[request] = None

    def _answered(self, response: Response) -> None:
        if response.request in self.unborn:
            self.unborn[response.request] = response
        elif tab := self._of(response.request):
            tab.answered(response)

    def _finished(self, request: Request) -> None:
        if tab := self._of(request):
            self.unborn.pop(request, None)
            tab.traffic.ended(request)
        elif request in self.unborn:  # If no tab comes of it, it was a closed one's.
            asyncio.get_running_loop().call_later(_CLOSING_SECONDS, self.unborn.pop, request, None)

    def _failed(self, request: Request) -> None:
        if request in self.unborn:
            answer = self.unborn.pop(request)
            for one in self._recent[-1:]:
                one.expect(_CLOSING_SECONDS if answer and answer.status == 200 else 0)
        elif tab := self._of(request):
            tab.failed(request)

    async def _dialog(self, dialog: Dialog) -> None:
        """One that nobody could answer would stop every tab that shares its process."""
        tab = self._known.get(dialog.page) if dialog.page else None
        if tab and [tab] == self._recent[-1:] and dialog.type != "beforeunload":
            tab.opened_dialog(dialog)
            return
        with contextlib.suppress(Error):
            await (dialog.accept() if dialog.type == "beforeunload" else dialog.dismiss())


async def _close(page: Page) -> None:
    with contextlib.suppress(Error, TimeoutError):
        async with asyncio.timeout(_CLOSING_SECONDS):
            await page.close()


async def _cancel(download: Download) -> None:
    with contextlib.suppress(Error):
        await download.cancel()
