"""The visible fields of a live page and of its frames."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from playwright.async_api import Frame, Page

from errandry.browser.sight.element import Element
from errandry.browser.sight.eyes import Eyes
from errandry.core.errors import ToolError
from errandry.formats.controls.facts import Field
from errandry.formats.controls.fields import asks_for_card

_FIELDS = Path(__file__).with_name("fields.js").read_text()


class Sheet(NamedTuple):
    """The fields of one frame, in the order of its document."""

    frame: Frame
    origin: str
    fields: tuple[Field, ...]

    @property
    def asks_for_card(self) -> bool:
        return any(map(asks_for_card, self.fields))


async def fields_at(eyes: Eyes, element: Element, handles: Sequence[int]) -> tuple[Field, ...]:
    return await eyes.run(element, _FIELDS, tuple[Field, ...], list(handles)) if handles else ()


async def sheets_of(eyes: Eyes, page: Page) -> list[Sheet]:
    """One for each visible frame. A frame that has gone meanwhile, as adverts do, has no fields."""

    async def read(frame: Frame, origin: str) -> Sheet:
        try:
            return Sheet(frame, origin, await eyes.run(frame, _FIELDS, tuple[Field, ...]))
        except ToolError:
            return Sheet(frame, origin, ())

    return await asyncio.gather(*(read(*one) for one in await eyes.frames(page)))
