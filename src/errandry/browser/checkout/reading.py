"""From a pay button to what its page says of the order."""

from msgspec.structs import replace

from errandry.browser.checkout.outline import outline_of
from errandry.browser.controls.fields import sheets_of
from errandry.browser.sight.element import Element
from errandry.browser.sight.eyes import Eyes
from errandry.core.browsing.sights import Checkout
from errandry.formats.checkout.order import order_in


async def checkout_of(eyes: Eyes, button: Element) -> Checkout:
    """The order is read from the tab's own document, and from the button's if that is another."""
    page = button.frame.page
    frames = dict.fromkeys([page.main_frame, button.frame])
    outlines = [await outline_of(eyes, frame) for frame in frames]
    origins = {sheet.origin for sheet in await sheets_of(eyes, page) if sheet.asks_for_card}
    order = order_in(outlines, button.place.name, page.url)
    return replace(order, card_origins=tuple(sorted(origins)))
