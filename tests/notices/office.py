"""A real ledger and courier, on a clock that stands still, with channels that live in memory."""

import asyncio
import contextlib
import itertools
from datetime import datetime

from errandry.channels.courier import Courier
from errandry.core.arrangements import SettingChanged
from errandry.core.channel import Added, Address
from errandry.core.notices.notice import Handling, Queued, Words
from errandry.ledger.ledger import Ledger
from errandry.ledger.store import Store

HOUR = 3600


def at(text):
    return datetime.fromisoformat(text).timestamp()


class Phone:
    """`faults` is what its next calls do: raise an error, wait for an event, or for None work."""

    def __init__(self, longest=4096):
        self.longest, self.sent, self.closed, self.faults, self.tries = longest, [], [], [], 0

    @property
    def texts(self):
        return [message.text for message in self.sent]

    def measure(self, text):
        return len(text.encode("utf-16-le")) // 2

    async def send(self, message):
        assert 0 < self.measure(message.text) <= self.longest
        await self._try()
        self.sent.append(message)
        return f"m{len(self.sent)}"

    async def close_card(self, ref, outcome):
        await self._try()
        self.closed.append((ref, outcome))

    listen = typing = download = acknowledge = repr

    async def _try(self):
        self.tries += 1
        fault = self.faults.pop(0) if self.faults else None
        if isinstance(fault, asyncio.Event):
            await fault.wait()
        elif fault:
            raise fault


class Office:
    """It also is the courier's hub."""

    def __init__(self, folder):
        self.now, self.phones, self.cards = at("2026-06-01T12:00Z"), {}, {}
        self.ledger = Ledger(Store(folder / "ledger.db"), lambda: self.now)
        self._numbers, self._running = itertools.count(1), contextlib.AsyncExitStack()
        self.set(zone="UTC")

    async def restart(self, daemon=False):
        await self.stop()
        self.courier = Courier(self.ledger, self, daemon)
        await self._running.enter_async_context(self.courier.running())

    async def stop(self):
        await self._running.aclose()

    async def later(self, seconds=0):
        self.now += seconds
        await self.courier.catch_up()

    def set(self, **settings):
        self.ledger.arrange(*(SettingChanged(key, str(value)) for key, value in settings.items()))

    def pair(self, name="phone", **options):
        self.phones[name] = Phone(**options)
        self.ledger.arrange(Added(name, body=Address("memory")))
        return self.phones[name]

    def queued(self, topic="news", quote="", routine="", **handling):
        number = next(self._numbers)
        if card := handling.get("card"):
            handling["need"] = card
        words = Words(f"{topic.capitalize()} {number}.", quote)
        return Queued(
            f"n{number}", "main", topic, "", routine, body=words, handling=Handling(**handling)
        )

    def tell(self, *arguments, **options):
        self.now += 0.001
        self.ledger.arrange(event := self.queued(*arguments, **options))
        return event.id

    async def tell_each(self, *topics):
        for topic in topics:
            self.tell(topic)
            await self.later()

    def status(self, key):
        return self.ledger.notices.get(key).status

    def active(self):
        return self.ledger.channels.all("active")[::-1]

    async def line(self, channel):
        return self.phones[channel]

    def note(self, channel, error):
        pass

    def card_message(self, card):
        return self.cards.get(card)

    def chat_of(self, channel):
        return f"chat-of-{channel}"
