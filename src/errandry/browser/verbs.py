"""What each verb does to the browser. None of them waits for what it has started."""

import asyncio
import contextlib
import re
from collections.abc import Awaitable, Callable
from pathlib import Path

from playwright.async_api import Error, Frame

from errandry.browser.controls.reading import POINTING
from errandry.browser.examining import COMMANDS, Examining, names_element
from errandry.browser.hands import PATIENCE_MS, Hands
from errandry.browser.quiet import PAUSE
from errandry.browser.sight.element import Element
from errandry.browser.sight.eyes import Eyes
from errandry.browser.signing import Signing
from errandry.browser.tab import Blocked, Tab, address_in
from errandry.browser.tabs import Tabs
from errandry.core.browsing.steps import KEYS, SIGNING_IN, Filling, Step
from errandry.core.errors import ToolError
from errandry.core.http import Url

_SCROLL = Path(__file__).with_name("scroll.js").read_text()
_SUGGESTING_SECONDS, _DOWNLOAD_SECONDS = 0.45, 5


class Verbs:
    """After an act, `frame` is where it was done, and `pause` how long the page may take to stir.

    `picture` is from just before the last press, since a tab that waits for a document gives none.
    """

    def __init__(
        self,
        eyes: Eyes,
        tabs: Tabs,
        examining: Examining,
        signing: Signing,
        note: Callable[[str], None],
    ) -> None:
        self.frame: Frame | None = None
        self.pause, self.picture = PAUSE, b""
        self._eyes, self._tabs, self._signing, self._note = eyes, tabs, signing, note
        self._hands, self._begun, self._touched = Hands(eyes), False, False
        self._examining = examining

    async def act(self, step: Step, filling: Filling) -> None:
        tab = await self._tabs.current()
        self.frame, self.pause, self._begun, self._touched = None, PAUSE, False, False
        self._examining.begin(step)
        tab.traffic.begin_step()
        match step.verb:
            case "read" | "find" | "look" | "wait":
                self.pause = 0
            case "open":
                await self._open(tab, step.text, step.flag)
            case "code" if _is_link(step, filling):
                await self._open_secret(tab, filling)
            case "back":
                await self.back(tab)
            case "tab":
                self.pause = 0
                await self.switch(tab, step.text or str(tab.number))
            case "close_tab":
                await self._tabs.close(self._tabs.numbered(step.text) if step.text else tab)
            case "dialog":
                self._examining.dialog(tab, step.flag)
                await tab.answer_dialog(step.flag, step.text)
            case _:
                await self._in_page(tab, step, filling)

    async def back(self, tab: Tab) -> None:
        if tab.loading:
            await tab.ask("Page.stopLoading")
        elif tab.obstacle:
            raise ToolError(tab.obstacle)
        elif not any(url.startswith("http") for url in (await tab.history())[-2:-1]):
            raise ToolError("There is no earlier page in this tab.")
        else:
            tab.go(lambda page: page.go_back(wait_until="commit", timeout=0))

    async def switch(self, tab: Tab, number: str) -> None:
        other = self._tabs.numbered(number)
        if tab.dialog and other is not tab:
            raise ToolError(tab.obstacle)
        self._tabs.show(other)
        await other.ask("Page.bringToFront")

    async def _open(self, tab: Tab, text: str, new: bool) -> None:
        url = address_in(text)
        if not new and tab.beyond_help:
            await self._tabs.close(tab)
        await tab.answer_dialog(False)
        tab = await self._tabs.new() if new or tab not in self._tabs.all else tab
        self._examining.pressed, self.picture = None, b""
        tab.open(url)

    async def _open_secret(self, tab: Tab, filling: Filling) -> None:
        link = filling.secret
        self._eyes.hide([link, *re.findall(r"[\w.~%-]{16,}", link.split("/", 3)[-1])])
        if (origin := Url.parse(link).origin) not in filling.origins:
            raise ToolError(f"That link leads to {origin}, which it is not meant for.")
        await self._open(tab, link, new=False)

    async def _in_page(self, tab: Tab, step: Step, filling: Filling) -> None:
        """Once the page may have been touched, no failure may say that nothing was done."""
        try:
            await tab.unless_blocked(lambda: self._work(tab, step, filling))
        except (ToolError, Error) as error:
            if not (self._begun if isinstance(error, Blocked | Error) else self._touched):
                raise
            if not tab.obstacle and not tab.page.is_closed():
                why = error if isinstance(error, ToolError) else "See what became of it."
                self._note(f"The page did not take all of that step. {why}")

    async def _work(self, tab: Tab, step: Step, filling: Filling) -> None:
        self.picture = b""
        if step.verb in SIGNING_IN:
            return await self._sign(tab, step, filling)
        if step.verb == "scroll":
            return await self._scroll(tab, step)
        if step.verb == "key":
            return await self._key(tab, step)
        hands, element = self._hands, await self._examining.element(tab, step)
        self.frame = element.frame
        if step.verb == "hover":
            return await self._touch(hands.hover(element))
        field = await hands.usable(element)
        match step.verb:
            case "type":
                self.pause = _SUGGESTING_SECONDS if field.suggests and not step.flag else PAUSE
                await self._touch(hands.write(element, field, step.text))
                if step.flag:
                    await self._before_press(tab, element, step)
                    await element.locator.press("Enter", no_wait_after=True, timeout=PATIENCE_MS)
            case "select":
                await self._before_press(tab, element, step)
                await self._touch(hands.select(element, field, step.text.splitlines()))
            case "upload" if filling.file:
                await self._before_press(tab, element, step)
                await self._touch(hands.upload(element, field, filling.file))
            case "upload":
                raise ToolError("Name a file to upload.")
            case _ if field.kind == "file":
                raise ToolError("This asks for a file. Use browser_upload.")
            case _:
                saving = step.verb == "download"
                alt = saving and not re.match(r"\s*(#|javascript:|$)", field.link)
                await self._before_press(tab, element, step)
                tab.expect(_DOWNLOAD_SECONDS * saving)
                await self._touch(hands.click(element, alt))
                if step.verb == "double_click":
                    await self._examining.confirm(element, step)
                    await hands.click_again(element)
        return None

    async def _touch(self, work: Awaitable[None]) -> None:
        self._begun = True
        await work
        self._touched = True

    async def _before_press(self, tab: Tab, element: Element, step: Step) -> None:
        if step.verb in POINTING:
            await self._hands.approach(element)
        control = await self._examining.confirm(element, step)
        if not (control.intent == "look" and control.link):
            with contextlib.suppress(ToolError):
                self.picture = await self._eyes.screenshot(tab.page)

    async def _key(self, tab: Tab, step: Step) -> None:
        if step.text not in KEYS:
            raise ToolError(f"There is no key {step.text[:20]!r}. Use one of: {', '.join(KEYS)}.")
        if (element := await self._examining.keyed(tab, step)) is None:
            return await self._touch(tab.page.keyboard.press(step.text))
        self.frame, field = element.frame, await self._hands.usable(element)
        if field.holds_secret and field.is_edited_by(step.text):
            raise ToolError("This field holds a secret, which cannot be edited.")
        if step.text in ("Enter", "Space"):
            await self._before_press(tab, element, step)
        await element.locator.focus(timeout=PATIENCE_MS)
        # A key goes to whatever has the focus, and that must be what was examined.
        focused = await self._eyes.focused(tab.page)
        own = focused and (focused.frame, focused.handle) == (element.frame, element.handle)
        if not own and (focused or step.text in COMMANDS):
            raise ToolError("This element takes no keys. Click it, or name one that does.")
        return await self._touch(tab.page.keyboard.press(step.text))

    async def _scroll(self, tab: Tab, step: Step) -> None:
        named = names_element(step)
        if step.text not in ("up", "down", "top", "bottom", ""):
            raise ToolError("Scroll up, down, to the top or bottom, or to a ref.")
        where = await self._examining.element(tab, step) if named else tab.page.main_frame
        self.frame = where.frame if isinstance(where, Element) else None
        if not await self._eyes.run(where, _SCROLL, bool, step.text or "down" * (not named)):
            self._note("It scrolls no further that way.")

    async def _sign(self, tab: Tab, step: Step, filling: Filling) -> None:
        form = await self._examining.form(tab, step)
        self._signing.check(form, filling)
        self.frame = form.last.frame
        await self._before_press(tab, *form.press)
        await self._touch(self._signing.fill(form, filling))
        if step.verb == "code":  # Many a page sends a code by itself once it is whole.
            await asyncio.sleep(3 * PAUSE)
            if tab.traffic.has_carried(filling.secret) or not await self._signing.waits(form):
                return
        with contextlib.suppress(ToolError):
            if form.button and not (await self._hands.field(form.button)).disabled:
                await self._hands.click(form.button)
                return
        await form.last.locator.press("Enter", no_wait_after=True, timeout=PATIENCE_MS)


def _is_link(step: Step, filling: Filling) -> bool:
    return not names_element(step) and filling.secret.lower().startswith(("http:", "https:"))
