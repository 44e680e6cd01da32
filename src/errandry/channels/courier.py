"""When to sort notices and to empty each channel's outbox. With no channel, it reads no notice."""

import asyncio
import contextlib
import logging
import math
from collections.abc import AsyncIterator, Sequence

from errandry.channels.hub import Hub
from errandry.channels.outbox import Outbox
from errandry.channels.sorting import BATCH, Sorting
from errandry.core import channel as c
from errandry.core.arrangements import SettingChanged
from errandry.core.errors import ErrandryError
from errandry.core.notices import rationing
from errandry.core.notices.notice import Closed, Excused, Notice, Queued
from errandry.ledger.ledger import Ledger, SideEvent
from errandry.loops import NEXT_HOST_RETRY, doze, earliest, keep_going

BACKLOG_SECONDS = 7 * 86400  # What is older when a first channel is added stays in the inbox.
_LONGEST_NAP = 20  # The clock jumps when the machine has slept.
_EXIT_SECONDS = 15  # A command does not hang on a dead channel.

log = logging.getLogger(__name__)


class Courier:
    """A `daemon` delivers as notices come. Any other host does so only in `catch_up`."""

    def __init__(self, ledger: Ledger, hub: Hub, daemon: bool) -> None:
        self._ledger, self._book, self._hub, self._daemon = ledger, ledger.notices, hub, daemon
        self._sorting = Sorting(ledger)
        self._outboxes: dict[str, Outbox] = {}
        self._emptying: dict[str, asyncio.Task[None]] = {}
        self._bell, self._turn = asyncio.Event(), asyncio.Lock()
        self._has_channels, self._failed = True, False
        self._checked = -math.inf  # Every notice that was due by then has been taken up.

    @property
    def busy(self) -> bool:
        return bool(self._emptying) or self._turn.locked() or self._bell.is_set()

    def wake_at(self) -> float | None:
        """When there is next something to sort or to send."""
        now, channels = self._ledger.now(), self._hub.active()
        if not channels:
            return None
        if self.busy:
            return now
        if self._failed:
            return now + NEXT_HOST_RETRY
        boxes = ((one, self._outboxes.get(one.id)) for one in channels)
        retries = (
            max(box.retry_at, one.retry_at("sending")) for one, box in boxes if box and box.waiting
        )
        return earliest(self._book.next_due(self._checked), *retries)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        clock = [keep_going("notices", self._keep_time)] if self._daemon else []
        try:
            with self._ledger.observing(self._observe):
                yield
        finally:
            work = [*clock, *self._emptying.values()]
            for one in work:
                one.cancel()
            await asyncio.gather(*work, return_exceptions=True)

    async def catch_up(self) -> None:
        """Return once all that can be sent now has been tried."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(None if self._daemon else _EXIT_SECONDS):
                await self._round()
                while self._emptying:
                    await asyncio.wait(self._emptying.values())
                    await self._round()

    def _observe(self, event: SideEvent) -> None:
        match event:
            case SettingChanged() if event.key in rationing.SETTINGS:
                self._sorting.reconsider()
            case c.Added() | c.Paired() | c.Heeded() | c.Recovered() if event.id in self._outboxes:
                self._outboxes[event.id].revive()
            case Queued() if event.handling.channel in self._outboxes:
                self._outboxes[event.handling.channel].revive()
            case Closed() if self._outboxes:  # Another channel's outbox may hide it from a round.
                self._hand_on(self._book.get(event.id))
            case c.Added() | c.Paired() | c.Removed():
                pass
            case Queued() | Closed() if self._has_channels:
                pass
            case _:
                return
        self._has_channels = True
        self._bell.set()

    async def _keep_time(self) -> None:
        while True:
            self._bell.clear()
            began, nap = self._ledger.now(), float(_LONGEST_NAP)
            try:
                await self._round()
                now, self._checked, self._failed = self._ledger.now(), began, False
                retries = [one.retry_at for one in self._outboxes.values() if one.retry_at > began]
                times = filter(None, [self._book.next_due(began), *retries])
                nap = min([nap, *(at - now for at in times)])
            except Exception as error:
                self._failed, plain = True, isinstance(error, ErrandryError)
                log.error("Notices cannot go out for now: %s", error, exc_info=not plain)
            await doze(self._bell, nap if self._has_channels else None)

    async def _round(self) -> None:
        async with self._turn:
            channels = self._hub.active()
            self._has_channels = bool(channels)
            self._drop_the_removed()
            for one in channels:
                if one.retry_at("sending") and one.id not in self._outboxes:
                    self._outbox(one.id).retry_at = one.retry_at("sending")
            while channels and (due := self._due(channels)):
                await self._sort(due, channels)
            for key in (one.id for one in channels if one.id not in self._emptying):
                box = self._outboxes.get(key)
                if box and box.waiting and box.retry_at <= self._ledger.now():
                    self._empty(key, box)

    def _due(self, channels: Sequence[c.Channel]) -> list[Notice]:
        """One batch of what is due, and in no outbox yet."""
        known = {key for box in self._outboxes.values() for key in box.waiting}
        since = min(one.made_at for one in channels) - BACKLOG_SECONDS
        ids = self._book.due(self._ledger.now(), len(known) + BATCH, after=since)
        return [self._book.get(key) for key in ids if key not in known]

    async def _sort(self, due: Sequence[Notice], channels: Sequence[c.Channel]) -> None:
        """It gives way after each commit, since a backlog can be long."""
        for notice in sorted(due, key=lambda one: one.topic != "digest"):
            self._hand_on(notice)
        if new := [one for one in due if one.sort_at is not None and one.status != "held"]:
            self._sorting.sort(new, channels, among_many=len(due) >= BATCH)
        elif held := [one for one in due if one.status == "held"]:
            for _ in self._sorting.digest(held, channels):
                await asyncio.sleep(0)
        await asyncio.sleep(0)

    def _hand_on(self, notice: Notice) -> None:
        for key in notice.work_on:
            if self._is_removed(key):
                self._ledger.arrange(Excused(notice.id, key))
                continue
            self._outbox(key).waiting[notice.id] = None

    def _outbox(self, key: str) -> Outbox:
        if key not in self._outboxes:
            self._outboxes[key] = Outbox(self._ledger, self._hub, key)
        return self._outboxes[key]

    def _drop_the_removed(self) -> None:
        for key in list(filter(self._is_removed, self._outboxes)):
            if key in self._emptying:
                self._emptying[key].cancel()
            self._ledger.arrange(*(Excused(one, key) for one in self._outboxes.pop(key).waiting))

    def _is_removed(self, channel: str) -> bool:
        return self._ledger.channels.get(channel).status == "removed"

    def _empty(self, key: str, box: Outbox) -> None:
        def done(_: object) -> None:
            del self._emptying[key]
            self._bell.set()

        self._emptying[key] = asyncio.create_task(box.empty())
        self._emptying[key].add_done_callback(done)
