"""Putting a payment card into a page and its frames, and taking it out again."""

import asyncio
import contextlib
from pathlib import Path

from errandry.browser.controls.fields import Sheet, sheets_of
from errandry.browser.sight.element import Element
from errandry.browser.sight.eyes import Eyes
from errandry.core.browsing.steps import Filling, PaymentCard
from errandry.core.errors import ToolError
from errandry.formats.checkout.entries import Entry, entries_for
from errandry.formats.controls.fields import asks_for_card, card_part

_WRITE = Path(__file__).with_name("write.js").read_text()
_HAND_OVER = "Nothing was paid. Hand the browser over to the owner."


class CardForm:
    """The fields that hold a card now."""

    def __init__(self, eyes: Eyes) -> None:
        self._eyes = eyes
        self._filled: list[Element] = []

    async def fill(self, button: Element, filling: Filling) -> None:
        """It presses nothing. If it fails, no field keeps a part of the card."""
        if filling.card is None:
            raise ToolError("There is no card to fill in. Add one in the app.")
        self._eyes.hide([filling.card.number])
        await self.clear()
        try:
            await self._fill(button, filling.card, filling.origins)
        except ToolError:
            await self.clear()
            raise

    async def clear(self) -> None:
        await asyncio.gather(*map(self._empty, self._filled))
        self._filled = []

    async def _empty(self, field: Element) -> None:
        with contextlib.suppress(ToolError):  # Its document has gone, and the card with it.
            await self._eyes.run(field, _WRITE, bool, {"text": "", "index": 0})

    async def _fill(self, button: Element, card: PaymentCard, origins: tuple[str, ...]) -> None:
        done: set[str] = set()
        # Some forms show their other fields only once they have the number.
        for _ in range(2):
            sheets = await sheets_of(self._eyes, button.frame.page)
            allowed = [sheet for sheet in sheets if sheet.origin in origins]
            entries = entries_for(card, [sheet.fields for sheet in allowed])
            _refuse_strangers([one for one in sheets if one.origin not in origins], entries)
            if not (entries or done):
                raise ToolError(
                    "The page shows no field for a card's number. "
                    "Choose payment by a new card there, then try again."
                )
            for entry in entries:
                if entry.part not in done:
                    await self._enter(allowed[entry.sheet], entry, origins)
            done |= {entry.part for entry in entries}

    async def _enter(self, sheet: Sheet, entry: Entry, origins: tuple[str, ...]) -> None:
        field = await self._eyes.element(sheet.frame, entry.field.handle)
        if field.place.origin not in origins:
            raise ToolError(f"The card's frame has moved to {field.place.origin}. {_HAND_OVER}")
        await self._eyes.mark_secret(field)
        self._filled.append(field)
        for text in entry.spellings:
            for slowly in (False, True):
                written = {"text": text, "index": entry.option, "slowly": slowly}
                if await self._eyes.run(field, _WRITE, bool, written):
                    return
        raise ToolError(f"The page did not take the card's {entry.part}. {_HAND_OVER}")


def _refuse_strangers(strangers: list[Sheet], entries: list[Entry]) -> None:
    """A frame that was not approved gets nothing, so the card must be whole without it."""
    parts = {entry.part for entry in entries}
    if parts & {"expiry", "month"}:
        parts |= {"expiry", "month", "year"}
    for sheet in strangers:
        if any(asks_for_card(one) and card_part(one) not in parts for one in sheet.fields):
            raise ToolError(
                f"The card is asked for by {sheet.origin}, which the owner has not approved. "
                "Nothing was paid. Ask to pay again."
            )
