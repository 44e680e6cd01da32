"""What the owner sees of a task's browser, and what they send to it."""

from typing import Annotated

from msgspec import Meta, Struct

from errandry.core.browsing.steps import Input

MAX_INPUTS, MAX_TYPED_CHARS = 200, 10_000


class BrowserView(Struct):
    """It is `used` once the task has opened a page, `live` while it runs, and `taken` by you."""

    task: str
    used: bool
    live: bool
    taken: bool
    url: str


class TabView(Struct):
    number: int
    title: str
    shown: bool


class FrameView(Struct):
    """`picture` is a JPEG of 1280 by 800 pixels."""

    picture: bytes
    url: str
    tabs: list[TabView]


class Inputs(Struct, forbid_unknown_fields=True):
    inputs: Annotated[list[Input], Meta(max_length=MAX_INPUTS)]


class HandBack(Struct, forbid_unknown_fields=True):
    """If you have `signed_in`, the site's cookies are kept for later tasks."""

    signed_in: bool = False
