"""The visible text of a live document, with as much of its layout as an order needs."""

from pathlib import Path

from playwright.async_api import Frame

from errandry.browser.sight.eyes import Eyes
from errandry.formats.checkout.lines import Outline

_OUTLINE = Path(__file__).with_name("outline.js").read_text()


async def outline_of(eyes: Eyes, frame: Frame) -> Outline:
    return await eyes.run(frame, _OUTLINE, Outline)
