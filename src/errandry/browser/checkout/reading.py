"""From a pay button to what its page says of the order."""

from pathlib import Path

from msgspec.structs import replace
from playwright.async_api import Frame

from errandry.browser.controls.fields import sheets_of
from errandry.browser.sight.element import Element
from errandry.browser.sight.eyes import Eyes
from errandry.core.browsing.sights import Checkout
from errandry.formats.checkout.lines import Outline
from errandry.formats.checkout.order import order_in

_OUTLINE = Path(__file__).with_name("outline.js").read_text()


async def outline_of(eyes: Eyes, frame: Frame) -> Outline:
    """The visible text of a live document, with as much of its layout as an order needs."""
    return await eyes.run(frame, _OUTLINE, Outline)


async def checkout_of(eyes: Eyes, button: Element) -> Checkout:
    """The order is read from the tab's own document, and from the button's if that is another."""
    page = button.frame.page
    frames = dict.fromkeys([page.main_frame, button.frame])
    outlines = [await outline_of(eyes, frame) for frame in frames]
    origins = {sheet.origin for sheet in await sheets_of(eyes, page) if sheet.asks_for_card}
    order = order_in(outlines, button.place.name, page.url)
    return replace(order, card_origins=tuple(sorted(origins)))
