"""Working one element as a person would, and saying what is in the way if that cannot be done."""

import contextlib
import itertools
from collections.abc import Awaitable, Callable
from pathlib import Path

from msgspec import Struct
from playwright.async_api import Error

from errandry.browser.files import safe_name
from errandry.browser.sight.element import Element
from errandry.browser.sight.eyes import Eyes
from errandry.browser.sight.secrets import MASK
from errandry.core.browsing.steps import MAX_FILE_BYTES, File
from errandry.core.errors import ToolError
from errandry.core.quoting import named

MAX_TEXT_CHARS = 100_000
PATIENCE_MS = 10_000
_FIRST_TRY_MS, _KEYED_CHARS, _OPTIONS_TOLD = 1200, 20, 30
_FIELD, _REACH = (Path(__file__).with_name(name).read_text() for name in ("field.js", "reach.js"))
_UPLOADS = Path("/tmp/uploads")
_MANY_LINES = ("textarea", "editable")
_WRITTEN = ("text", "search", "email", "url", "tel", "password", *_MANY_LINES)
_FORMATS = {
    "date": "2031-12-24", "time": "18:30", "datetime-local": "2031-12-24T18:30", "month": "2031-12",
    "week": "2031-W52", "color": "#3366cc", "number": "12.5", "range": "a number",
}  # fmt: skip
_TAKES = """(sight, field, text) => {
  const copy = Object.assign(field.cloneNode(), { value: text });
  return field.type === "range" ? +copy.value === +text : copy.value === text;
}"""


class Field(Struct, frozen=True):
    """`options` has each one's label, and whether it can be chosen. `held` has been scrubbed."""

    kind: str
    disabled: bool
    fixed: bool
    held: str
    secret: str
    suggests: bool
    link: str
    many: bool
    options: list[tuple[str, bool]]
    least: str
    most: str

    @property
    def holds_secret(self) -> bool:
        """Also one that a site has sent back. With a letter less, it would not be known again."""
        echoed = MASK in self.held and self.kind in (*_WRITTEN, "number")
        return echoed or bool(self.secret and self.held)

    def is_edited_by(self, key: str) -> bool:
        return self.kind in _MANY_LINES if key == "Enter" else key not in ("Tab", "Escape")


class Hands:
    def __init__(self, eyes: Eyes) -> None:
        self._eyes, self._uploads = eyes, itertools.count()

    async def field(self, element: Element) -> Field:
        return await self._eyes.run(element, _FIELD, Field)

    async def usable(self, element: Element) -> Field:
        if (field := await self.field(element)).disabled:
            raise ToolError(f"{_called(element)} is disabled. Something else has to come first.")
        return field

    async def approach(self, element: Element) -> None:
        """Some things move or change under the pointer."""
        with contextlib.suppress(Error):
            await element.surface.hover(force=True, timeout=_FIRST_TRY_MS)

    async def click(self, element: Element, alt: bool = False) -> None:
        await self._point(
            element,
            lambda ms, force: element.surface.click(
                modifiers=["Alt"] if alt else [], timeout=ms, force=force, no_wait_after=True
            ),
        )

    async def click_again(self, element: Element) -> None:
        """Playwright's own double click would hit whatever the first had put in its place."""
        await self.hover(element)
        await element.frame.page.mouse.down(click_count=2)
        await element.frame.page.mouse.up(click_count=2)

    async def hover(self, element: Element) -> None:
        await self._point(element, lambda ms, force: element.surface.hover(timeout=ms, force=force))

    async def write(self, element: Element, field: Field, text: str) -> None:
        """The text takes the place of all that the field held."""
        if len(text) > MAX_TEXT_CHARS:
            raise ToolError(f"A field takes at most {MAX_TEXT_CHARS:,} characters.")
        if field.kind not in (*_WRITTEN, *_FORMATS):
            instead = "Use browser_select" if field.kind == "select" else "Click it, or use keys"
            raise ToolError(f"{_called(element)} takes no text. {instead}.")
        if field.fixed:
            raise ToolError(f"{_called(element)} is read-only. A click may open a way to set it.")
        if field.kind not in _MANY_LINES:
            text = " ".join(text.splitlines())  # A line break would send the form.
        if field.kind in _FORMATS:
            await self._set(element, field, text.strip().lower() if field.kind == "color" else text)
            return
        # Suggestions and input masks listen for keys, but each key costs a round of its own.
        keyed = text if len(text) <= _KEYED_CHARS else text[-1:]
        keyed *= keyed.isprintable()
        await self._empty(element, field)
        if start := text.removesuffix(keyed):
            await element.locator.fill(start, timeout=PATIENCE_MS)
        # A full field may pass the focus on to a button, which the space bar would press.
        first, *others = keyed.split(" ")
        await element.locator.press_sequentially(first, timeout=PATIENCE_MS)
        for word in others:
            await element.frame.page.keyboard.insert_text(" ")
            await element.frame.page.keyboard.type(word)

    async def select(self, element: Element, field: Field, wanted: list[str]) -> None:
        if field.kind != "select":
            raise ToolError(f"{_called(element)} is no plain list. Click it, and then the option.")
        if len(wanted) != 1 and not field.many:
            raise ToolError(f"{_called(element)} takes exactly one option.")
        chosen = [_option(field.options, words) for words in wanted]
        await element.locator.select_option(index=chosen, force=True, timeout=PATIENCE_MS)

    async def upload(self, element: Element, field: Field, file: File) -> None:
        if len(file.data) > MAX_FILE_BYTES:
            raise ToolError(f"An upload may have at most {MAX_FILE_BYTES >> 20} MB.")
        path = _UPLOADS / str(next(self._uploads)) / safe_name(file.name)
        path.parent.mkdir(parents=True)
        path.write_bytes(file.data)
        if field.kind == "file":
            await element.locator.set_input_files(path, timeout=PATIENCE_MS)
            return
        page = element.frame.page
        async with page.expect_file_chooser(timeout=PATIENCE_MS / 2) as asked:
            await self.click(element)
        await (await asked.value).set_files(path, timeout=PATIENCE_MS)

    async def _empty(self, element: Element, field: Field) -> None:
        if field.held:
            await element.locator.fill("", timeout=PATIENCE_MS)
            if field.holds_secret and (await self.field(element)).holds_secret:
                raise ToolError(f"{_called(element)} holds a secret, which cannot be added to.")

    async def _set(self, element: Element, field: Field, text: str) -> None:
        if not await self._eyes.run(element, _TAKES, bool, text):
            steps = f" from {field.least} to {field.most}, on one of its steps"
            like = _FORMATS[field.kind] + steps * (field.kind == "range")
            raise ToolError(f"{_called(element)} does not take that. Write it like this: {like}.")
        text = f"{float(text):.15g}" if field.kind == "range" else text
        await element.locator.fill(text, timeout=PATIENCE_MS)

    async def _point(self, element: Element, move: Callable[[int, bool], Awaitable[None]]) -> None:
        """Playwright's log of its attempts is all that tells whether the button has gone down."""
        force = False
        for ms in (_FIRST_TRY_MS, PATIENCE_MS):
            try:
                return await move(ms, force)
            except Error as error:
                log = error.message
            _, performed, since = log.rpartition("- performing ")
            if performed and "retrying" not in since:
                return None
            cover = ""
            with contextlib.suppress(Error):
                cover = await self._eyes.run(element, _REACH, str)
            if "intercepts pointer events" in log:
                what = named(cover, 120) if cover.strip() else "something else"
                raise ToolError(f"{_called(element)} is covered by {what}. Deal with that first.")
            if "not visible" in log or "outside of the viewport" in log:
                break
            force = "not stable" in log and not cover  # It never stops moving.
        raise ToolError(f"{_called(element)} cannot be reached now. Read the page again.")


def _called(element: Element) -> str:
    name = named(element.place.name, 60) if element.place.name else f"[{element.ref}]"
    return f"The {element.place.role or 'element'} {name}"


def _option(options: list[tuple[str, bool]], words: str) -> int:
    plain = " ".join(words.split())
    labels = {n: " ".join(label.split()) for n, (label, usable) in enumerate(options) if usable}
    same = [n for n, label in labels.items() if label == plain]
    alike = [n for n, label in labels.items() if label.casefold() == plain.casefold()]
    within = [n for n, label in labels.items() if plain.casefold() in label.casefold()]
    if found := same or alike or within * (len(within) == 1):
        return found[0]
    near = within or list(labels)
    told = ", ".join(named(labels[n], 60) for n in near[:_OPTIONS_TOLD])
    more = f", and {len(near) - _OPTIONS_TOLD} more" * (len(near) > _OPTIONS_TOLD)
    raise ToolError(f"There is no option {named(words, 60)} to choose. There are: {told}{more}.")
