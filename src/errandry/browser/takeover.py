"""The owner's mouse and keys, and the secrets that they type with them."""

import asyncio
import contextlib

from playwright.async_api import Error

from errandry.browser.sight.element import Element
from errandry.browser.sight.eyes import Eyes
from errandry.browser.tab import Tab
from errandry.browser.tabs import Tabs
from errandry.browser.verbs import Verbs
from errandry.core.browsing.sights import HEIGHT, WIDTH
from errandry.core.browsing.steps import Input
from errandry.core.errors import ToolError

_INPUT_SECONDS = 10
_FOCUSED = "(sight, one) => document.hasFocus() && one.getRootNode().activeElement === one"
_KIND = "(sight, field) => sight.secret(field)"
_HELD = """(sight, field) => {
  const boxes = sight.all("input[maxlength='1']", field.form ?? document);
  const digits = boxes.includes(field) ? boxes : [field];
  return digits.map((one) => one.value ?? "").join("");
}"""


class Takeover:
    """`confided` has what the host has yet to get. A secret is known once its field is left."""

    def __init__(self, eyes: Eyes, tabs: Tabs, verbs: Verbs) -> None:
        self.confided: list[tuple[str, str]] = []
        self._eyes, self._tabs, self._verbs = eyes, tabs, verbs
        self._typing: tuple[str, str, str] | None = None  # its kind, its origin and its text
        self._answer = ""
        self._focus: Element | None = None

    async def give(self, one: Input) -> None:
        """An input that the page cannot take just now is lost, as it would be in any browser."""
        tab = await self._tabs.current()
        if one.kind in ("down", "back", "reload", "tab") or one.text in ("Enter", "Tab"):
            self.finish()
        with contextlib.suppress(ToolError, Error, TimeoutError):
            async with asyncio.timeout(_INPUT_SECONDS):
                await self._give(tab, one)

    def finish(self) -> None:
        if self._typing and self._typing[2]:
            kind, origin, text = self._typing
            self._eyes.hide([text])
            self.confided += [(origin, text)] * (kind not in ("card", "cvc"))
        self._typing = None

    async def _give(self, tab: Tab, one: Input) -> None:
        if tab.dialog:
            await self._to_dialog(tab, one)
        elif one.kind == "tab":
            await self._verbs.switch(tab, one.text)
        elif one.kind == "back":
            await self._verbs.back(tab)
        elif one.kind == "reload":
            tab.go(lambda page: page.reload(wait_until="commit", timeout=0))
        elif one.kind == "up" and tab.loading:  # Or the button would stay down in the next page.
            await tab.page.mouse.up()
        else:
            await tab.unless_blocked(lambda: self._to_page(tab, one))

    async def _to_dialog(self, tab: Tab, one: Input) -> None:
        if one.kind == "key" and one.text in ("Enter", "Escape"):
            answer, self._answer = self._answer, ""
            await tab.answer_dialog(one.text == "Enter", answer)
        elif one.kind == "text" or (one.kind == "key" and len(one.text) == 1):
            self._answer += one.text

    async def _to_page(self, tab: Tab, one: Input) -> None:
        mouse = tab.page.mouse
        if one.kind in ("key", "text"):
            return await self._type(tab, one)
        await mouse.move(min(max(0, one.x), WIDTH - 1), min(max(0, one.y), HEIGHT - 1))
        if one.kind == "wheel":
            await mouse.wheel(0, one.by)
        elif one.kind != "move":
            await (mouse.down() if one.kind == "down" else mouse.up())
        return None

    async def _type(self, tab: Tab, one: Input) -> None:
        keyboard, (field, kind) = tab.page.keyboard, await self._secret_field(tab)
        if field and one.text not in ("Enter", "Tab"):
            # Known first, as a page may send a code and be gone with its last digit.
            letters = one.text if one.kind == "text" or len(one.text) == 1 else ""
            self._typing = kind, field.place.origin, await self._held(field) + letters
        if one.kind == "text" or (len(one.text) == 1 and not one.text.isascii()):
            await keyboard.insert_text(one.text)
        else:
            await keyboard.press(one.text)
        if field and self._typing and (held := await self._held(field)):
            self._typing = kind, field.place.origin, held

    async def _secret_field(self, tab: Tab) -> tuple[Element | None, str]:
        field = self._focus = await self._still_focused(tab) or await self._eyes.focused(tab.page)
        if field and (kind := await self._eyes.run(field, _KIND, str)):
            await self._eyes.mark_secret(field)
            return field, self._typing[0] if self._typing and kind == "marked" else kind
        self.finish()
        return None, ""

    async def _still_focused(self, tab: Tab) -> Element | None:
        """Finding the focus anew reads the whole page, which is too slow for each key."""
        with contextlib.suppress(ToolError):
            if (last := self._focus) and last.frame in tab.page.frames:
                return last if await self._eyes.run(last, _FOCUSED, bool) else None
        return None

    async def _held(self, field: Element) -> str:
        return await self._eyes.run(field, _HELD, str, raw=True)
