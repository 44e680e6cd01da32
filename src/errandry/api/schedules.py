"""Showing the owner when a schedule would be due."""

from collections.abc import Callable
from datetime import datetime
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

import msgspec

from errandry.api import schedule_shapes as s
from errandry.api.parsing import ask_cell, chosen_zone
from errandry.cell.launch import Sandbox
from errandry.cell.peer import Role
from errandry.core.errors import InvalidInput
from errandry.core.routines.times import Times, TimeWords
from errandry.core.timing import YEARS, instant_of
from errandry.core.timing_words import in_words
from errandry.ledger.ledger import Ledger

_READER = Role("reader", "errandry.api.schedules_cell")


class Schedules:
    def __init__(self, ledger: Ledger, sandbox: Sandbox) -> None:
        self._ledger, self._sandbox = ledger, sandbox

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [("POST", "/api/schedules/preview", self.preview)]

    async def preview(self, body: s.PreviewRequest) -> s.SchedulePreview:
        """Say when a schedule would be due. Nothing is stored, and nothing is run."""
        if not 1 <= body.count <= s.MAX_PREVIEW:
            raise InvalidInput(f"Ask for a count from 1 to {s.MAX_PREVIEW:,}.")
        zone = ZoneInfo(chosen_zone(body.tz, self._ledger.standing.settings))
        after = _instant(body.after, zone) if body.after else self._ledger.now()
        timing = (await times_of(self._sandbox, TimeWords(body.when), zone.key, after)).timing
        if timing is None:
            raise InvalidInput(
                "Say when: it is empty. Write it like weekdays at 9, or 0 9 * * 1-5."
            )
        slots = islice(timing.slots_after(after), body.count)
        shown = [datetime.fromtimestamp(slot, zone).isoformat() for slot in slots]
        return s.SchedulePreview(in_words(timing), shown)


async def times_of(sandbox: Sandbox, words: TimeWords, zone: str, now: float) -> Times:
    order = s.TimingOrder(words, zone, now)
    answer = await ask_cell(sandbox, _READER, "times", order, "Try again.")
    return msgspec.json.decode(answer, type=Times)


def _instant(text: str, zone: ZoneInfo) -> float:
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise InvalidInput(
            f"Cannot count from {text[:80]!r}. Write a time like 2027-03-14T09:00."
        ) from None
    if moment.year not in YEARS:
        raise InvalidInput(f"Count from a time in the years {YEARS[0]} to {YEARS[-1]}.")
    return moment.timestamp() if moment.tzinfo else instant_of(moment, zone)
