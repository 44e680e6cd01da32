"""Running our scripts in a frame's isolated world, where the page can neither see nor fool them.

Playwright's one public way into that world is a selector engine. Ours takes a question as its
selector, and gives either an element of the page or a loose one whose text is the answer.
"""

import asyncio
import base64
import functools
from importlib import resources
from typing import TypeVar

import msgspec
from playwright.async_api import Error, Frame, Locator, Playwright

from errandry.core.errors import ToolError

T = TypeVar("T")

SECONDS = 15.0
GONE = "That element is no longer on the page. Read the page again for fresh refs."

_NAME = "sight"
_FILES = ("seeing", "colours", "fields", "naming", "clicking", "walking", "copying", "sight")
# Playwright also hands an engine's source to the page's own world, so this is all there is of it.
_ENGINE = """({queryAll(root, body) {
    const bytes = Uint8Array.from(atob(body), (letter) => letter.charCodeAt(0));
    const question = JSON.parse(new TextDecoder().decode(bytes));
    const ready = () => globalThis.answer instanceof Function;
    if (question.library && !ready()) (0, eval)(question.library);
    const answer = ready() ? globalThis.answer(question) : question.script ? {bare: true} : [];
    if (Array.isArray(answer)) return answer;
    const note = new Document().createElement("note");
    note.textContent = JSON.stringify(answer);
    return [note];
}})"""


class _Answer(msgspec.Struct):
    result: str = "null"
    error: str = ""
    bare: bool = False
    gone: bool = False


async def register(playwright: Playwright) -> None:
    try:
        await playwright.selectors.register(_NAME, _ENGINE, content_script=True)
    except Error as error:
        if "already registered" not in error.message:
            raise


async def ask(
    frame: Frame,
    script: str,
    into: type[T],
    argument: object = None,
    *,
    document: str = "",
    handle: int = 0,
    seconds: float = SECONDS,
) -> T:
    question = {"script": script, "argument": argument, "document": document, "handle": handle}
    answer = await _put(frame, question, seconds)
    if answer.bare:
        answer = await _put(frame, question | {"library": _library()}, seconds)
    if answer.gone:
        raise ToolError(GONE)
    if answer.error:
        raise ToolError(f"The page could not be read: {answer.error.splitlines()[0][:200]}")
    return msgspec.json.decode(answer.result, type=into)


def locate(frame: Frame, document: str, handle: int, *, surface: bool = False) -> Locator:
    return frame.locator(_selector({"document": document, "handle": handle, "surface": surface}))


async def frame_in(frame: Frame, handle: int, seconds: float) -> Frame | None:
    """The frame that an element holds, if it has loaded a document."""
    try:
        async with asyncio.timeout(seconds):
            element = await frame.query_selector(_selector({"handle": handle}))
            if element is None:
                return None
            inner = await element.content_frame()
            await element.dispose()
    except (Error, TimeoutError):
        raise ToolError("A frame of the page does not answer.") from None
    return inner if inner and inner.url and not inner.url.startswith("chrome-error:") else None


async def _put(frame: Frame, question: dict[str, object], seconds: float) -> _Answer:
    try:
        text = await frame.text_content(_selector(question), timeout=seconds * 1000)
    except Error:  # Its message repeats the whole question.
        raise ToolError(
            "The page does not answer: it is loading, busy or closed. Wait, then read it again."
        ) from None
    return msgspec.json.decode(text or "{}", type=_Answer)


def _selector(question: dict[str, object]) -> str:
    return f"{_NAME}={base64.b64encode(msgspec.json.encode(question)).decode()}"


@functools.cache
def _library() -> str:
    folder = resources.files(__package__) / "scripts"
    source = "\n".join((folder / f"{name}.js").read_text("utf-8") for name in _FILES)
    return f'(() => {{"use strict";\n{source}\n}})()'
