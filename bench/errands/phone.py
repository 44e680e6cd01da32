"""A world whose owner has a phone, for errands that are judged by what they are told, and when."""

import datetime as dt

from bench.errands.world import World
from tests.support.routines import DAY, HOUR
from tests.support.telegram import Telegram


class Reachable(World):
    """It begins on a Monday at 09:00, so that a weekday means the same in every run."""

    async def build(self):
        today = self.now().replace(hour=0, minute=0, second=0, microsecond=0)
        self.monday = today + dt.timedelta(days=7 - today.weekday())
        self.clock.ahead += self.monday.timestamp() + 9 * HOUR - self.clock()
        self.set(daily_notices=0)
        self.phone = self.serve(Telegram())
        await self.phone.pair(self.host)

    async def told_after(self, seconds):
        """The messages that come in one jump of the clock, but for cards and the day's asides."""
        before = len(self.phone.sent)
        await self.later(seconds)
        notices = self.host.ledger.notices.all()
        asides = [one.words.text[:190] for one in notices if one.topic == "aside"]
        messages = []
        for part in self.phone.sent[before:]:
            if part["silent"] and messages:  # Only the first part of a long one makes a sound.
                messages[-1] = part | {"text": f"{messages[-1]['text']}\n{part['text']}"}
            else:
                messages.append(part)
        texts = (one["text"] for one in messages if "reply_markup" not in one)
        return [text for text in texts if not any(aside in text for aside in asides)]

    async def told_until(self, day, hour=0):
        """Days count from the first Monday. The clock stops for each schedule, so none is late."""
        end, told = self.monday.timestamp() + day * DAY + hour * HOUR, []
        while (now := self.clock()) < end:
            routines = self.host.ledger.routines.all("active")
            slots = (one.next_slot for one in routines if one.terms.kind == "schedule")
            stop = min([end, *(slot for slot in slots if slot and slot > now)])
            told += await self.told_after(stop - now + 1)
        return told
