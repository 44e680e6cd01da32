"""Finding what a step would work, and holding its press to what the host was told of that."""

from msgspec.structs import replace

from errandry.browser.controls.reading import control_of, control_of_dialog, gravity
from errandry.browser.sight.element import Element
from errandry.browser.sight.eyes import Eyes
from errandry.browser.signing import Form, Signing
from errandry.browser.tab import Tab
from errandry.core.browsing.sights import Control, Intent
from errandry.core.browsing.steps import SIGNING_IN, Place, Step
from errandry.core.errors import ToolError
from errandry.core.http import Url

# With the focus on nothing, a page may take these for commands, and nothing says for which.
COMMANDS = ("Enter", "Delete", "Backspace")
_NO_ELEMENT = "document"


class Examining:
    """`pressed` is the control of the latest press. A dialog that follows is taken to be its."""

    def __init__(self, eyes: Eyes, signing: Signing) -> None:
        self.pressed: Control | None = None
        self._eyes, self._signing = eyes, signing
        self._told: tuple[Step, Control] | None = None

    async def examine(self, tab: Tab, step: Step) -> Control:
        if step.verb == "dialog":
            return self.dialog(tab, step.flag)
        control = await tab.unless_blocked(lambda: self._control(tab, step))
        self._told = step, control
        return control

    def begin(self, step: Step) -> None:
        """A payment has the gravest card there is, whatever its button turns into."""
        if self._told and (self._told[0] != step or step.verb == "pay"):
            self._told = None

    async def confirm(self, element: Element, press: Step) -> Control:
        """Typing, the pointer or a first click may have made another control of it."""
        now = await control_of(self._eyes, element, press)
        if self._told and now.commits and gravity(now) > gravity(self._told[1]):
            raise ToolError("It was not pressed, since it has come to mean more than it did.")
        self.pressed = now
        return now

    async def element(self, tab: Tab, step: Step) -> Element:
        if not names_element(step):
            raise ToolError("Name the element by its ref, such as e12.")
        return await self._eyes.resolve(tab.page, step.ref, step.place)

    async def keyed(self, tab: Tab, step: Step) -> Element | None:
        named = names_element(step)
        return await (self.element(tab, step) if named else self._eyes.focused(tab.page))

    async def form(self, tab: Tab, step: Step) -> Form:
        at = await self.element(tab, step) if names_element(step) else None
        return await self._signing.find(tab.page, step.verb, at)

    def dialog(self, tab: Tab, accept: bool) -> Control:
        if tab.dialog is None:
            raise ToolError("No dialog is open.")
        url, words = self._eyes.scrub(tab.url), tab.dialog_words
        own = control_of_dialog(url, _origin(url), tab.dialog.type, words, accept)
        press = self.pressed
        if press is None or press.url != url:
            return own
        place = replace(own.place, origin=press.place.origin)
        if not accept:
            return replace(own, place=place)
        return replace(press, place=place, intent=max(own, press, key=gravity).intent)

    async def _control(self, tab: Tab, step: Step) -> Control:
        if step.verb in SIGNING_IN:
            form = await self.form(tab, step)
            return replace(await control_of(self._eyes, *form.press), place=form.last.place)
        if element := await (self.keyed if step.verb == "key" else self.element)(tab, step):
            return await control_of(self._eyes, element, step)
        intent: Intent = "final" if step.text in COMMANDS else "look"
        url = self._eyes.scrub(tab.url)
        return Control(Place(_origin(url), _NO_ELEMENT, ""), url, url, intent)


def names_element(step: Step) -> bool:
    return bool(step.ref or (step.place and step.place.role != _NO_ELEMENT))


def _origin(url: str) -> str:
    return found.origin if (found := Url.linked(url, "")) else ""
