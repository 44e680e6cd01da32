"""Listening on one two-way channel: the long poll, who is heard, and the direct answers."""

import asyncio
import contextlib
import logging
import random
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from errandry.channels import pairing
from errandry.channels.commands import HELP
from errandry.channels.conversation import Conversation, mark_of
from errandry.channels.line import Heard, Line, Outgoing, TwoWay, Unauthorised, Unreachable
from errandry.channels.vitals import LONGEST_ASKED, LONGEST_PAUSE, Vitals
from errandry.core.backoff import backoff
from errandry.core.channel import Channel, Heeded, Paired
from errandry.core.errors import ErrandryError
from errandry.ledger.ledger import Ledger

REFUSED_PAUSE = 300
_LONGEST, _LONGEST_ASKED = LONGEST_PAUSE["listening"], LONGEST_ASKED["listening"]
MESSAGE_TRIES = 4
LOOK_SECONDS, ATTENTION_SECONDS = 60, 120
_BUG = "Errandry itself failed. Whoever runs it can see why in errandry.log."

log = logging.getLogger(__name__)


def pause_after(error: ErrandryError, failures: int) -> float:
    if isinstance(error, Unauthorised):
        return REFUSED_PAUSE
    asked = min(error.retry_after, _LONGEST_ASKED) if isinstance(error, Unreachable) else 0
    return max(asked, backoff(failures, 0.25, _LONGEST) * random.uniform(0.7, 1))


class Listener:
    """Without a `daemon`, it listens only for the code, and leaves errands for a daemon to hear.

    In a `brief` host it first fetches what has piled up, and only then waits for more.
    """

    def __init__(
        self,
        channel_id: str,
        ledger: Ledger,
        line: Callable[[str], Awaitable[Line]],
        conversation: Conversation,
        vitals: Vitals,
        daemon: bool,
        brief: bool,
    ) -> None:
        self._id, self._ledger, self._open_line = channel_id, ledger, line
        self._conversation, self._vitals, self._daemon = conversation, vitals, daemon
        self._owed: dict[str, str] = {}
        self._tries: dict[str, int] = {}
        self._behind, self.hearing = brief, False
        self._expects_until = self._asked_at = 0.0

    @property
    def busy(self) -> bool:
        """Whether something may have piled up, or the owner is likely to write in a moment."""
        return self._behind or self.hearing or self._ledger.now() < self._expects_until

    def wake_at(self) -> float:
        now = self._ledger.now()
        if self._behind or self.hearing:
            return now
        if retry_at := self._channel.retry_at("listening"):
            return max(retry_at, self._asked_at + LOOK_SECONDS)
        return now + LOOK_SECONDS

    async def run(self, not_before: float = 0) -> None:
        failures, channel = 0, self._channel
        if (pause := not_before - self._ledger.now()) > 0:
            self._behind = False
            await asyncio.sleep(pause)
        if channel.code and pairing.is_open(channel, self._ledger.now()):
            self._expects_until = channel.code.until
        while self._wanted():
            try:
                await self._poll()
                failures = 0
                continue
            except ErrandryError as error:
                problem = error
            except Exception:
                log.exception("Listening on channel %s crashed", self._id)
                problem = ErrandryError(_BUG)
            failures, self._behind, self.hearing = failures + 1, False, False
            with contextlib.suppress(ErrandryError):  # The ledger may be what has failed.
                self._vitals.note(self._id, "listening", problem)
            await asyncio.sleep(pause_after(problem, failures))

    @property
    def _channel(self) -> Channel:
        return self._ledger.channels.get(self._id)

    def _wanted(self) -> bool:
        channel = self._channel
        heard = self._daemon and channel.status == "active"
        return heard or pairing.is_open(channel, self._ledger.now())

    async def _line(self) -> TwoWay:
        line = await self._open_line(self._id)
        assert isinstance(line, TwoWay)
        return line

    async def _poll(self) -> None:
        before, clock = self._channel.cursor, asyncio.get_running_loop().time
        began, self._asked_at, wait = clock(), self._ledger.now(), not self._behind
        batch, cursor = await (await self._line()).listen(before, wait)
        self.hearing = True
        self._vitals.note(self._id, "listening", None)
        for count, heard in enumerate(batch, start=1):
            channel = self._channel
            if channel.status == "pairing":
                if pairing.proves_owner(self._ledger, self._id, heard):
                    await self._pair(channel, batch[:count])
            elif not self._daemon:
                return
            elif heard.private and _is_from(heard, channel.address.owner, channel.address.place):
                await self._hear(channel, heard)
        if cursor != before:
            self._ledger.channels.jot(replace(self._channel, cursor=cursor))
        self._behind, self.hearing = self._behind and bool(batch), False
        # A server that does not hold the poll is not asked without a pause. And a brief host has
        # most likely closed by then.
        if not batch and (cursor == before or not wait):
            await asyncio.sleep(began + 1 - clock())

    async def _pair(self, channel: Channel, so_far: list[Heard]) -> None:
        """What the owner wrote before the code is no errand, even if it is heard again."""
        code, self._expects_until = so_far[-1], self._ledger.now() + ATTENTION_SECONDS
        theirs = (one for one in so_far if _is_from(one, code.sender, code.place))
        self._ledger.arrange(
            Paired(self._id, replace(channel.address, place=code.place, owner=code.sender)),
            *(Heeded(self._id, mark_of(channel, one)) for one in theirs),
        )
        asleep = "\n\nI hear you only while `errandry up` is running." * (not self._daemon)
        with contextlib.suppress(Unreachable):
            words = f"Paired. From now on I hear only you, and only here.\n\n{HELP}{asleep}"
            await self._answer(code, mark_of(channel, code), words)

    async def _hear(self, channel: Channel, heard: Heard) -> None:
        """Unreachable leaves the cursor where it is, so that this is tried again, a few times."""
        if heard.seen:
            self._conversation.see(channel, heard)
            return
        if 0 < heard.at < channel.deaf_until:
            return
        mark = mark_of(channel, heard)
        if mark in channel.heeded and mark not in self._owed:
            return
        self._expects_until = self._ledger.now() + ATTENTION_SECONDS
        self._tries[mark] = self._tries.get(mark, 0) + 1
        last_try = self._tries[mark] >= MESSAGE_TRIES
        if mark not in self._owed:
            self._owed[mark] = await self._take(channel, heard, last_try)
            self._ledger.arrange(Heeded(self._id, mark))
        with contextlib.suppress(*[Unreachable] * last_try):
            await self._answer(heard, mark, self._owed[mark])
        del self._owed[mark], self._tries[mark]

    async def _take(self, channel: Channel, heard: Heard, last_try: bool) -> str:
        try:
            return await self._conversation.take(channel, await self._line(), heard)
        except (ErrandryError, OSError) as error:
            if isinstance(error, Unreachable) and not last_try:
                raise
            return f"Nothing was done. {str(error)[:600]}"
        except Exception:
            log.exception("A message on channel %s crashed its handling", self._id)
            return _BUG

    async def _answer(self, heard: Heard, mark: str, words: str) -> None:
        if not words:
            return
        line = await self._line()
        try:
            if heard.choice:
                await line.acknowledge(heard, words)
                return
            while line.measure(words) > line.longest:
                words = f"{words[: len(words) * 9 // 10]}…"
            await line.send(Outgoing(f"answer-{mark}", words))
        except ErrandryError as error:
            self._vitals.note(self._id, "sending", error)
            if isinstance(error, Unreachable) and error.retry_after <= _LONGEST:
                raise
        else:
            self._vitals.note(self._id, "sending", None)


def _is_from(heard: Heard, sender: str, place: str) -> bool:
    return (heard.sender, heard.place) == (sender, place)
