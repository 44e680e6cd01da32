"""The one way to look at the pages of a browser. It holds their refs and the known secrets."""

from collections.abc import Iterable
from typing import Self, TypeVar

from playwright.async_api import Frame, Page, Playwright

from errandry.browser.sight.element import Element
from errandry.core.browsing.sights import Bookmark
from errandry.core.browsing.steps import Place

T = TypeVar("T")


class Eyes:
    """All text that it gives is scrubbed. A page that is gone or does not answer is a ToolError."""

    @classmethod
    async def open(cls, playwright: Playwright) -> Self:
        """Call it before the first page is made."""
        raise NotImplementedError

    async def snapshot(self, page: Page, ref: str = "") -> str:
        """The page with its long parts folded, or the part that `ref` names, opened."""
        raise NotImplementedError

    async def changes(self, page: Page) -> str:
        """What differs from the last look: nothing, some lines, or the whole if that is most."""
        raise NotImplementedError

    async def find(self, page: Page, words: str) -> str:
        """The lines that hold the words, folded or not, with their neighbours. Or nothing."""
        raise NotImplementedError

    async def text(self, where: Page | Frame) -> str:
        """All that a person can read there, frames included, a block to a line."""
        raise NotImplementedError

    async def resolve(self, page: Page, ref: str = "", place: Place | None = None) -> Element:
        """The element of a live ref, or else the one at the place."""
        raise NotImplementedError

    async def focused(self, page: Page) -> Element | None:
        raise NotImplementedError

    async def element(self, frame: Frame, handle: int) -> Element:
        """The element that a script has named by `sight.handle`."""
        raise NotImplementedError

    async def frames(self, page: Page) -> list[tuple[Frame, str]]:
        """The frames that a person can see, each with its origin. The page's own is first."""
        raise NotImplementedError

    async def run(
        self,
        where: Element | Frame,
        script: str,
        into: type[T],
        argument: object = None,
        *,
        raw: bool = False,
    ) -> T:
        """Call `(sight, element, argument) => ...` out of the page's reach."""
        raise NotImplementedError

    async def mark_secret(self, element: Element) -> None:
        """What this field holds is never shown, whatever the page makes of the field."""
        raise NotImplementedError

    def hide(self, secrets: Iterable[str]) -> None:
        raise NotImplementedError

    def scrub(self, text: str) -> str:
        """Without known secrets, card numbers and invisible characters."""
        raise NotImplementedError

    async def screenshot(self, page: Page) -> bytes:
        """A JPEG of the viewport, with every secret painted over."""
        raise NotImplementedError

    async def html(self, page: Page) -> str:
        """The page's own document as it is now, less what is hidden. JSON-LD and meta stay."""
        raise NotImplementedError

    def bookmark(self) -> Bookmark:
        raise NotImplementedError

    def load(self, bookmark: Bookmark) -> None:
        """Its refs then mean whatever is at their places."""
        raise NotImplementedError
