"""Copies of a whole page with the secrets taken out: a picture of it, and its HTML."""

import asyncio
import base64
import contextlib
import html
import io

from msgspec import Struct
from playwright.async_api import Error, Frame, Page

from errandry.browser.sight import world
from errandry.browser.sight.secrets import Secrets
from errandry.browser.sight.tree import FRAME_SECONDS, MOST_FRAMES
from errandry.core.errors import ToolError
from errandry.formats.text import visible

Box = tuple[float, float, float, float]

PAINT = (60, 60, 60)
_TRIES = 3


class _Piece(Struct):
    text: str
    boxes: list[Box]
    secret: bool = False


class _Inset(Struct):
    handle: int
    box: Box
    left: float | None
    top: float | None
    scale: float | None


class _Exposed(Struct):
    pieces: list[_Piece]
    fields: list[_Piece]
    frames: list[_Inset]


async def picture(page: Page, secrets: Secrets) -> bytes:
    """The masks are painted outside the page, which can neither see them nor lift them."""
    from PIL import Image, ImageDraw  # Most cells take no picture.

    after = await _masks(page.main_frame, secrets, 0)
    for _ in range(_TRIES):
        before, taken = after, await _capture(page)
        after = await _masks(page.main_frame, secrets, 0)
        if before == after:
            break
    else:  # A secret is on the move, so all that it may have passed over goes.
        lefts, tops, rights, bottoms = zip(*before, *after, strict=True)
        after = [(min(lefts), min(tops), max(rights), max(bottoms))]
    if not after:
        return taken
    image = Image.open(io.BytesIO(taken), formats=["JPEG"]).convert("RGB")
    scale = image.width / page.viewport_size["width"] if page.viewport_size else 1
    for left, top, right, bottom in after:
        sides = (left - 2, top - 2, right + 2, bottom + 2)
        ImageDraw.Draw(image).rectangle([side * scale for side in sides], fill=PAINT)
    image.save(saved := io.BytesIO(), "JPEG", quality=75)
    return saved.getvalue()


async def markup(page: Page, secrets: Secrets) -> str:
    parts = await world.ask(page.main_frame, "(sight) => sight.markup()", list[tuple[str, str]])

    def of(kind: str) -> list[str]:
        return [text for its, text in parts if its == kind]

    scrubbed = {
        "raw": iter(secrets.scrub_all(of("raw"), "\0")),
        "text": map(html.escape, secrets.scrub_all(secrets.scrub_all(of("text")), "")),
        "value": map(html.escape, secrets.scrub_all(of("value"), "\0")),
        # A bar code may pass for a card's number, and JSON must stay JSON without it.
        "data": (one.replace("<", "\\u003c") for one in secrets.scrub_all(of("data"), "\0", "0")),
    }
    return "<!doctype html>" + "".join(next(scrubbed[kind]) for kind, _ in parts)


async def _capture(page: Page) -> bytes:
    """Playwright's own screenshot would wait for fonts, and put a style into the page."""
    try:
        async with asyncio.timeout(world.SECONDS):
            session = await page.context.new_cdp_session(page)
            shot = await session.send("Page.captureScreenshot", {"format": "jpeg", "quality": 75})
            await session.detach()
    except (Error, TimeoutError):
        raise ToolError("The page could not be pictured. Wait, then try again.") from None
    return base64.b64decode(shot["data"])


async def _masks(frame: Frame, secrets: Secrets, depth: int) -> list[Box]:
    seconds = FRAME_SECONDS if depth else world.SECONDS
    exposed = await world.ask(frame, "(sight) => sight.exposed()", _Exposed, seconds=seconds)
    boxes = []
    for pieces in (exposed.pieces, exposed.fields):
        texts = [visible(piece.text) for piece in pieces]
        apart, joined = secrets.scrub_all(texts), secrets.scrub_all(texts, "")
        for piece, text, *scrubbed in zip(pieces, texts, apart, joined, strict=True):
            if piece.secret or scrubbed != [text, text]:
                boxes += piece.boxes
    insets = exposed.frames[:MOST_FRAMES]
    inner = await asyncio.gather(*(_inset(frame, one, secrets, depth + 1) for one in insets))
    unread = [inset.box for inset in exposed.frames[MOST_FRAMES:]]
    return [*boxes, *unread, *(box for found in inner for box in found)]


async def _inset(outer: Frame, inset: _Inset, secrets: Secrets, depth: int) -> list[Box]:
    """A frame that cannot be read is covered whole."""
    x, y, scale = inset.left, inset.top, inset.scale
    if depth > 4 or x is None or y is None or scale is None:
        return [inset.box]
    with contextlib.suppress(ToolError):
        frame = await world.frame_in(outer, inset.handle, FRAME_SECONDS)
        least_x, least_y, most_x, most_y = inset.box
        boxes = [
            (
                max(least_x, x + left * scale),
                max(least_y, y + top * scale),
                min(most_x, x + right * scale),
                min(most_y, y + bottom * scale),
            )
            for left, top, right, bottom in (await _masks(frame, secrets, depth) if frame else [])
        ]
        return [box for box in boxes if box[0] < box[2] and box[1] < box[3]]
    return [inset.box]
