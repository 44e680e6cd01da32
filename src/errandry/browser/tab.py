"""One tab, and what is known of it without asking its page, which may be unable to answer."""

import asyncio
import contextlib
import re
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from playwright.async_api import CDPSession, Dialog, Error, Frame, Page, Request, Response

from errandry.browser.traffic import Traffic
from errandry.core.errors import ToolError
from errandry.core.http import Url
from errandry.core.quoting import named, one_line

_ASKING_SECONDS = 5

T = TypeVar("T")


class Blocked(ToolError):
    """Chromium runs no script in a tab that has a dialog open, or is waiting for a document."""


class Tab:
    """`documents` counts those it has shown. It is `stuck` while its page gives no answer."""

    def __init__(self, number: int, page: Page, scrub: Callable[[str], str]) -> None:
        self._scrub = scrub
        self.number, self.page, self.traffic = number, page, Traffic()
        self.documents, self.status, self.reloadable = 0, 200, True
        self.restless = -1  # the document that has been found never to keep still
        self.dialog: Dialog | None = None
        self.pending: Request | None = None
        self.crashed = self.stuck = False
        self.failure, self.title, self.expects_until = "", "", 0.0
        self.session = asyncio.ensure_future(self._attach())
        self._failed_url = ""
        self._answer: Response | None = None
        self._going: asyncio.Task[None] | None = None
        self._stirred = asyncio.Event()
        page.on("framenavigated", self._navigated)
        page.on("crash", self._crash)
        page.on("close", self._crash)

    @property
    def url(self) -> str:
        return self._failed_url if self.page.url.startswith("chrome-error:") else self.page.url

    @property
    def loading(self) -> bool:
        return self.pending is not None or (self._going is not None and not self._going.done())

    @property
    def beyond_help(self) -> bool:
        """Its process would hold up the next page too."""
        held_up = self.loading and (self.pending is None or self._answer is not None)
        return self.crashed or self.stuck or held_up

    @property
    def dialog_words(self) -> str:
        """Scrubbed before they are cut, or the start of a secret could be left."""
        words = self.dialog.message.encode(errors="replace").decode() if self.dialog else ""
        return one_line(self._scrub(words), 500)

    @property
    def obstacle(self) -> str:
        """Why the page cannot be read or worked just now, and what to do about that."""
        if self.crashed:
            return "This tab has crashed. Open its address again."
        if self.dialog:
            words = named(self.dialog_words, 500)
            return f"A dialog ({self.dialog.type}) is open: {words}. Answer it with browser_dialog."
        if self.loading:
            return "The site has not answered yet. Wait for it, go back, or open another page."
        return ""

    async def unless_blocked(self, work: Callable[[], Awaitable[T]]) -> T:
        """Gives up, with Blocked, as soon as it is plain that the page will not answer."""
        if self.obstacle:
            raise Blocked(self.obstacle)
        working, blocked = asyncio.ensure_future(work()), asyncio.create_task(self._blocked())
        try:
            await asyncio.wait([working, blocked], return_when=asyncio.FIRST_COMPLETED)
            if not working.done():
                raise Blocked(blocked.result())
            return working.result()
        finally:
            working.cancel()
            blocked.cancel()

    def open(self, url: str) -> None:
        self.go(lambda page: page.goto(url, wait_until="commit", timeout=0))

    def go(self, navigate: Callable[[Page], Awaitable[object]]) -> None:
        """It is not waited for. What becomes of it shows in the tab's requests."""

        async def going() -> None:
            with contextlib.suppress(Error):
                await navigate(self.page)

        self._going = asyncio.create_task(going())
        self._stirred.set()

    async def ask(self, method: str, **params: object) -> dict[str, Any]:
        """Something that Chromium answers for the page. Empty if it does not."""
        with contextlib.suppress(Error, TimeoutError):
            async with asyncio.timeout(_ASKING_SECONDS):
                return await (await asyncio.shield(self.session)).send(method, params)
        return {}

    async def history(self) -> list[str]:
        """The URLs up to the present one. It also brings `title` up to date."""
        found = await self.ask("Page.getNavigationHistory")
        entries = found.get("entries", [])[: found.get("currentIndex", 0) + 1]
        self.title = entries[-1]["title"].encode(errors="replace").decode() if entries else ""
        return [entry["url"] for entry in entries]

    async def answer_dialog(self, accept: bool, text: str = "") -> None:
        dialog, self.dialog = self.dialog, None
        with contextlib.suppress(Error):
            if dialog:
                await (dialog.accept(text or dialog.default_value) if accept else dialog.dismiss())

    def opened_dialog(self, dialog: Dialog) -> None:
        self.dialog = dialog
        self._stirred.set()

    def expect(self, seconds: float) -> None:
        """A pop-up or a download has been announced, or with 0, has come."""
        self.expects_until = time.monotonic() + seconds

    def requested(self, request: Request) -> None:
        self.traffic.started(request)
        if request.is_navigation_request() and request.frame is self.page.main_frame:
            self.pending, self._answer, self.failure = request, None, ""
            self._stirred.set()

    def answered(self, response: Response) -> None:
        if response.request is self.pending:
            self._answer = response
        self.traffic.answered(response)

    def failed(self, request: Request) -> None:
        self.traffic.ended(request)
        if request is not self.pending:
            return
        if request.failure != "net::ERR_ABORTED":
            why = re.sub("^net::ERR_", "", request.failure or "").replace("_", " ").lower()
            self.failure, self._failed_url = (
                f"The page did not load: {one_line(why, 80)}.",
                request.url,
            )
            self.reloadable = request.method == "GET"
        elif self._answer and self._answer.status == 200:
            self.expect(_ASKING_SECONDS)  # Only a download ends like this.
        self.pending = self._answer = None

    def shows(self, response: Response | None) -> None:
        """Another document has taken the last one's place."""
        self.documents += 1
        self.status = response.status if response else 200
        if response:
            self.reloadable = response.request.method == "GET"
        self.pending = self._answer = self.dialog = None
        self.stuck = False
        self.traffic.begin_document()

    def _navigated(self, frame: Frame) -> None:
        if frame is self.page.main_frame and (self._answer or not frame.url.startswith("http")):
            self.shows(self._answer)

    def _crash(self, _: Page) -> None:
        self.crashed = True
        self._stirred.set()

    async def _blocked(self) -> str:
        while not self.obstacle:
            self._stirred.clear()
            await self._stirred.wait()
        return self.obstacle

    async def _attach(self) -> CDPSession:
        session = await self.page.context.new_cdp_session(self.page)
        session.on("Page.windowOpen", lambda _: self.expect(_ASKING_SECONDS))
        self._enabling = asyncio.create_task(_quietly(session.send("Page.enable")))
        return session


def address_in(text: str) -> str:
    """The URL in its one spelling, and its fragment, which only the page gets."""
    return str(Url.parse(text)) + "".join(text.strip().partition("#")[1:])


async def _quietly(work: Awaitable[object]) -> None:
    with contextlib.suppress(Error):
        await work
