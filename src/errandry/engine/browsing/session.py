"""One task's browser: working its controls, and putting its page up again in a new cell."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from errandry.cell.peer import CellLost
from errandry.core import events as e
from errandry.core.browsing.hiding import without
from errandry.core.browsing.sights import Control, Jar, Sight
from errandry.core.browsing.sites import site_of, source_of
from errandry.core.browsing.steps import SIGNING_IN, File, Filling, Input, Step
from errandry.core.errors import ToolError
from errandry.core.http import Url
from errandry.core.labels import private
from errandry.engine.browsing.cell import Browser
from errandry.engine.browsing.memos import Memo, Memos
from errandry.engine.browsing.valve import Valve

_MAX_STEPS, _MAX_TYPED = 200, 200
GATHER_SECONDS = 0.15  # for the other requests of one press to come in
LOOKING = ("open", "back", "read", "find", "look", "wait", "scroll", "tab", "close_tab")
NO_PAGE = "No page is open in the browser. Use browser_open."
_FILLING = ("type", "select", "upload")
_REPLAYED = (*_FILLING, "click", "double_click", "key", "dialog", "hover", "scroll")
_REBUILT = "[The browser had closed. The page was loaded and filled in again.]\n"
_PARTLY = "[The browser had closed. The page was loaded again, but not all of it as it was.]\n"


class Session:
    """`claimed` is the operation that stands for the requests which wait in its valve.

    The owner has `taken` it, or it is `wanted` by them. `downloads` are yet to be handed out.
    """

    def __init__(
        self,
        task_id: str,
        memo: Memo,
        memos: Memos,
        valve: Valve,
        upload: Callable[[Step], Awaitable[File]],
    ) -> None:
        self.task_id, self.memo, self.valve, self.upload = task_id, memo, valve, upload
        self._memos, self._kept = memos, Memo()
        self.running: Browser | None = None
        self.lock, self.used_at = asyncio.Lock(), time.monotonic()
        self.taken, self.wanted, self.downloads = False, asyncio.Event(), list[File]()
        self._signing_in = False
        self.claimed = self.url = self._news = ""
        self.picture = b""  # from just before the latest final press
        self._document, self._missed = -1, False  # whether a sight was never shown
        self._change(memo)

    @property
    def alive(self) -> bool:
        return self.running is not None and self.running.alive

    @property
    def browser(self) -> Browser:
        if self.running is None:
            raise CellLost("The browser has closed.")
        return self.running

    @contextlib.asynccontextmanager
    async def turn(self, owner: bool) -> AsyncIterator[None]:
        if owner:
            self.wanted.set()
        try:
            async with self.lock:
                yield
        finally:
            if owner:
                self.wanted.clear()

    async def adopt(self, browser: Browser) -> None:
        self.running, self._document, self.url = browser, -1, ""
        await browser.load(await self._memos.jar_of(self.memo), self.memo.bookmark)
        await self._hide_passwords(self.memo.signed_in)

    async def close(self) -> None:
        browser, self.running = self.running, None
        self.taken, self.valve.hands = False, "agent"
        self.valve.refuse()
        if browser:
            await browser.close()

    async def rebuild(self, short_of: Step | None = None) -> None:
        """Load the page and take the steps again. Nothing that they would send goes out."""
        if not self.memo.url:
            raise ToolError(NO_PAGE)
        self.valve.hands, self._news = "nobody", _REBUILT
        steps = (step for step in self.memo.steps if step != short_of)
        try:
            for step in (Step("open", text=self.memo.url), *steps):
                control = None if step.verb in LOOKING else await self.browser.examine(step)
                file = await self.upload(step) if step.verb == "upload" else None
                with self.pressing(step, control):
                    await self.browser.act(step, Filling(file=file))
                    sight = await self.browser.settle()
                self._document, self.url = sight.document, sight.url
        except ToolError:
            self._news = _PARTLY
            if not self.url:
                raise
        finally:
            self.valve.hands = "agent"
        await self.browser.load(Jar(), self.memo.bookmark)  # Old refs go to the page as it ends up.

    async def take(
        self, step: Step, control: Control | None = None, filling: Filling | None = None
    ) -> Sight | None:
        """Do a step. Gives None if it has made the page send something that now waits."""
        weighty = control and (control.commits or control.risk)
        if control and step.verb != "dialog":  # The page stands still behind a dialog.
            self.picture = await self.browser.picture() if weighty else b""
        if step.verb == "type" or (filling and filling.file):
            text = filling.file.name if filling and filling.file else step.text
            typed = (*(one for one in self.memo.typed if one != text), text)
            self._change(replace(self.memo, typed=typed[-_MAX_TYPED:]))
        page, news = (self._document, self.url), self._news * (step.verb != "open")
        with self.pressing(step, control):
            await self.browser.act(step, filling)
            self._signing_in = step.verb in SIGNING_IN
            sight = await self.settle()
        quiet = sight is not None and not (control and control.intent == "pay")
        if page == (self._document, self.url) and step.verb in (_REPLAYED if quiet else _FILLING):
            self._remember(step, control)
        await self.keep()
        return sight and replace(sight, text=news + sight.text)

    @contextlib.contextmanager
    def pressing(self, step: Step, control: Control | None) -> Iterator[None]:
        """What the page sends from now on may be this step's doing."""
        if step.verb in ("open", "back"):
            self.valve.scales.go_elsewhere()
        press = self.valve.scales.press(step, control, time.monotonic()) if control else None
        try:
            yield
        finally:
            if press:
                press.ended = time.monotonic()

    def hand_over(self) -> None:
        """Until the owner does something, a request can only be left over from the agent."""
        if not self.taken:
            self.taken, self.valve.hands = True, "nobody"
            self.valve.refuse()

    async def give(self, inputs: Sequence[Input]) -> None:
        self.used_at = time.monotonic()
        if any(one.kind not in ("move", "wheel") for one in inputs):
            self.valve.hands = "owner"
            self.valve.scales.drop_all()
        await self.browser.give(inputs)

    async def take_back(self, signed_in: bool = False) -> None:
        """From the owner. The model's next look at the page is a whole one."""
        try:
            await self.browser.act(Step("read"))
            await self._seen(await self.browser.settle())
            if signed_in:
                await self._owner_signed_in(self.url)
            await self.keep()
        finally:
            self.taken, self.valve.hands, self._missed = False, "agent", True

    async def settle(self, whole: bool = False) -> Sight | None:
        whole = whole or self._missed or bool(self._news)
        settling = asyncio.create_task(self.browser.settle(whole))
        settling.add_done_callback(lambda _: self.valve.stirred.set())
        try:
            while self.valve.parked or not settling.done():
                if not self.valve.parked:
                    self.valve.stirred.clear()
                    await self.valve.stirred.wait()
                    continue
                await asyncio.sleep(GATHER_SECONDS)
                if self.valve.parked:
                    if settling.done() and not settling.exception():
                        self.downloads += settling.result().downloads
                        self._missed = True
                    return None
            return await self._seen(settling.result())
        finally:
            if not settling.cancel() and not settling.cancelled():
                settling.exception()

    async def keep(self) -> None:
        memo = self.memo
        await self._memos.keep(self.task_id, memo, self._kept)
        self._kept = memo

    def forget_form(self, reloadable: bool) -> None:
        """It has been sent. A page that might send it again gives way to the site's first."""
        url = self.memo.url
        url = url if reloadable or not url else f"{Url.parse(url).origin}/"
        self._change(replace(self.memo, url=url, steps=()))

    async def forget_typing(self) -> None:
        self._change(replace(self.memo, steps=(), typed=()))
        await self.keep()

    async def hide(self, *secrets: str) -> None:
        self.valve.secrets.update(secrets)
        await self.browser.hide(secrets)

    async def sign_in(self, site: str, kept_cookies: bool = False) -> None:
        """From now on the site's pages are the owner's data. The label comes first."""
        if not site or site in self.memo.signed_in:
            return
        self._memos.ledger.record(self.task_id, e.Labelled(private(source_of(site))))
        await self._hide_passwords([site])
        if kept_cookies and (jar := await self._memos.logins.cookies(site)):
            await self.browser.load(jar)
        self._change(replace(self.memo, signed_in=self.memo.signed_in | {site}))

    async def _owner_signed_in(self, url: str) -> None:
        if site := site_of(url):
            self._memos.logins.keep_session(Url.parse(url).origin)
            await self.sign_in(site)

    async def _hide_passwords(self, sites: Iterable[str]) -> None:
        logins = self._memos.logins
        for login in (one for site in sites for one in logins.at(site) if one.password):
            self.valve.secrets.add(await logins.password(login.origin))
        await self.browser.hide(list(self.valve.secrets))

    def _remember(self, step: Step, control: Control | None) -> None:
        if step.ref and control is None:
            return
        place, flag = control.place if control else None, step.flag and step.verb != "type"
        again = replace(step, ref="", place=place, flag=flag)
        self._change(replace(self.memo, steps=(*self.memo.steps, again)[-_MAX_STEPS:]))

    async def _seen(self, sight: Sight) -> Sight:
        confided = {secret for _, secret in sight.confided}
        for origin, secret in sight.confided:
            if not any(other.startswith(secret) for other in confided - {secret}):  # half typed
                await self.hide(secret)
            await self._owner_signed_in(origin)
        if self._signing_in:  # One site may have signed the owner in to another.
            self._signing_in = False
            await self.sign_in(site_of(sight.url))
        self.downloads += sight.downloads
        memo = replace(self.memo, jar=sight.jar, bookmark=sight.bookmark)
        if (sight.document, sight.url) != (self._document, self.url):
            memo = replace(memo, url=sight.url if site_of(sight.url) else "", steps=())
        self._change(memo)
        self._document, self.url = sight.document, sight.url
        self._news, self._missed = "", False
        secrets = self.valve.secrets
        hits = tuple(replace(hit, quote=without(secrets, hit.quote)) for hit in sight.hits)
        return replace(sight, text=without(secrets, sight.text), hits=hits)

    def _change(self, memo: Memo) -> None:
        self.memo, scales = memo, self.valve.scales
        scales.typed, scales.signed_in = memo.typed, memo.signed_in
