"""One element of a live page."""

from dataclasses import dataclass

from playwright.async_api import Frame, Locator

from errandry.core.browsing.steps import Place


@dataclass(frozen=True)
class Element:
    """`locator` finds this very element, and nothing once it is gone.

    `surface` is what a person would click to work it: itself, or the label of a checkbox or the
    like that is drawn by its label. `handle` is its number for scripts in its `document`.
    """

    frame: Frame
    locator: Locator
    surface: Locator
    handle: int
    place: Place
    ref: str
    document: str
