"""The arguments of the browser's tools, and the step that each call is."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

from errandry.core.browsing.steps import KEYS, Step
from errandry.core.errors import InvalidInput
from errandry.core.http import Url
from errandry.core.places import place

MAX_TEXT_CHARS, MAX_WORDS_CHARS, MAX_WAIT_SECONDS = 20_000, 500, 1800


class Arguments(Struct, frozen=True, forbid_unknown_fields=True):
    def step(self) -> Step:
        raise NotImplementedError


class Open(Arguments, frozen=True):
    url: str
    new_tab: bool = False

    def step(self) -> Step:
        if re.match(r"(?i)\s*(file|javascript|data|about|chrome|view-source|blob):", self.url):
            raise InvalidInput("The browser opens only http and https addresses.")
        url, fragment = Url.typed(self.url.strip()), self.url.strip().partition("#")[2]
        return Step("open", text=f"{url}#{fragment}" if fragment else str(url), flag=self.new_tab)


class Back(Arguments, frozen=True):
    def step(self) -> Step:
        return Step("back")


class Screenshot(Arguments, frozen=True):
    def step(self) -> Step:
        return Step("look")


class Read(Arguments, frozen=True):
    ref: Annotated[str, Meta(description="Only this part, unfolded")] = ""

    def step(self) -> Step:
        return Step("read", _ref(self.ref, optional=True))


class Find(Arguments, frozen=True):
    text: str

    def step(self) -> Step:
        if not self.text.strip():
            raise InvalidInput("Give some words to find.")
        return Step("find", text=_within(self.text, MAX_WORDS_CHARS))


class Click(Arguments, frozen=True):
    ref: str
    double: bool = False

    def step(self) -> Step:
        return Step("double_click" if self.double else "click", _ref(self.ref))


class Hover(Arguments, frozen=True):
    ref: str

    def step(self) -> Step:
        return Step("hover", _ref(self.ref))


class Download(Arguments, frozen=True):
    ref: str

    def step(self) -> Step:
        return Step("download", _ref(self.ref))


class Type(Arguments, frozen=True):
    ref: str
    text: str
    enter: bool = False

    def step(self) -> Step:
        if re.search(r"ref:[^\s#\]]{1,40}#\d", self.text):
            raise InvalidInput("That is a reference to a code. Give it to browser_code.")
        return Step("type", _ref(self.ref), _within(self.text, MAX_TEXT_CHARS), self.enter)


class Select(Arguments, frozen=True):
    ref: str
    options: list[str]

    def step(self) -> Step:
        chosen = "\n".join(" ".join(option.split()) for option in self.options)
        return Step("select", _ref(self.ref), _within(chosen, MAX_TEXT_CHARS))


class Key(Arguments, frozen=True):
    key: Annotated[str, Meta(description="Enter, Tab, Escape, ArrowDown and the like")]
    ref: str = ""

    def step(self) -> Step:
        if not (key := next((x for x in KEYS if x.lower() == self.key.strip().lower()), "")):
            raise InvalidInput(f"The keys are: {', '.join(KEYS)}. For text, use browser_type.")
        return Step("key", _ref(self.ref, optional=True), key)


class Scroll(Arguments, frozen=True):
    to: Literal["down", "up", "top", "bottom", "ref"] = "down"
    ref: str = ""

    def step(self) -> Step:
        to_ref = self.to == "ref"
        return Step("scroll", _ref(self.ref, optional=not to_ref), "" if to_ref else self.to)


class Tab(Arguments, frozen=True):
    number: int
    close: bool = False

    def step(self) -> Step:
        return Step("close_tab" if self.close else "tab", text=str(self.number))


class Dialog(Arguments, frozen=True):
    accept: bool
    text: str = ""

    def step(self) -> Step:
        return Step("dialog", text=_within(self.text, MAX_TEXT_CHARS), flag=self.accept)


class Upload(Arguments, frozen=True):
    ref: str
    path: str

    def step(self) -> Step:
        if not (path := place(self.path)).startswith(("/work/", "/earlier/")):
            raise InvalidInput("Only a file in /work or /earlier can be uploaded. Copy it there.")
        return Step("upload", _ref(self.ref), path)


class Wait(Arguments, frozen=True):
    text: Annotated[str, Meta(description="Words to wait for; without them, any change")] = ""
    seconds: float = 60

    def step(self) -> Step:
        if not 0 < self.seconds <= MAX_WAIT_SECONDS:
            raise InvalidInput(
                f"Wait up to {MAX_WAIT_SECONDS} seconds. For longer, use watch_page."
            )
        return Step("wait", text=_within(self.text, MAX_WORDS_CHARS), seconds=self.seconds)


class SignIn(Arguments, frozen=True):
    ref: Annotated[str, Meta(description="A field of the form, if there are several")] = ""

    def step(self) -> Step:
        return Step("sign_in", _ref(self.ref, optional=True))


class Code(Arguments, frozen=True):
    code: Annotated[str, Meta(description="As the mail shows it: ref:ID#1")]
    ref: Annotated[str, Meta(description="Its field; none for a sign-in link")] = ""

    def step(self) -> Step:
        return Step("code", _ref(self.ref, optional=True), _within(self.code, MAX_WORDS_CHARS))


class Pay(Arguments, frozen=True):
    ref: Annotated[str, Meta(description="The button that places the order")]
    total: Annotated[str, Meta(description="As the page has it, like '118.40 USD'")]
    card: Annotated[str, Meta(description="Only if the owner has named one")] = ""

    def step(self) -> Step:
        return Step("pay", _ref(self.ref), _within(self.card, MAX_WORDS_CHARS))


class HandOver(Struct, frozen=True, forbid_unknown_fields=True):
    reason: Annotated[str, Meta(min_length=1, max_length=1000)]


def _ref(text: str, optional: bool = False) -> str:
    if optional and not text.strip():
        return ""
    if not (found := re.fullmatch(r"\W*(?:ref\W*)?e?([0-9]{1,9})\W*", text[:40], re.IGNORECASE)):
        raise InvalidInput(f"{text[:40]!r} is not a ref. Copy one like e12 from the page.")
    return f"e{found[1]}"


def _within(text: str, most: int) -> str:
    if len(text) > most:
        raise InvalidInput(f"The text may have at most {most:,} characters.")
    return text
