"""What is owed to one channel, sent in order. Each message is recorded before the next one goes."""

import asyncio
import logging
from collections.abc import Awaitable
from typing import TypeVar

from errandry.channels import glances, letters
from errandry.channels.hub import Hub
from errandry.channels.line import (
    Line,
    Outgoing,
    Rejected,
    Screen,
    TwoWay,
    Unauthorised,
    Unreachable,
)
from errandry.channels.splitting import split
from errandry.channels.vitals import LONGEST_ASKED, LONGEST_PAUSE
from errandry.core.backoff import backoff
from errandry.core.errors import ErrandryError
from errandry.core.notices.digest import digest_of
from errandry.core.notices.notice import Delivered, Excused, Notice, NoticeEvent, Released
from errandry.core.notices.rationing import STALE_SECONDS
from errandry.engine.zone import zone_of
from errandry.ledger.ledger import Ledger

MOST_WAITING, MOST_STALE = 10, 3  # Any more become one digest.
FIRST_PAUSE = 2
_SEND_SECONDS = 120

T = TypeVar("T")
log = logging.getLogger(__name__)


class Outbox:
    """`waiting` holds ids in their order. What is to be done about each, the ledger says."""

    def __init__(self, ledger: Ledger, hub: Hub, channel: str) -> None:
        self._ledger, self._book, self._hub, self._channel = ledger, ledger.notices, hub, channel
        self.waiting: dict[str, None] = {}
        self.retry_at = self._not_before = 0.0
        self._failures = 0
        self._unsaved: list[NoticeEvent] = []

    def revive(self) -> None:
        """There is reason to think that it works again. A pause that its server asked for stays."""
        self.retry_at, self._failures = self._not_before, 0

    async def empty(self) -> None:
        """Send until nothing waits, or the channel fails."""
        try:
            self._save()
            while owed := self._owed():
                await self._take(owed[0])
        except ErrandryError as error:
            self._pause(error)
        except Exception as error:
            log.exception("Sending on the channel %s crashed", self._channel)
            self._pause(Unreachable(f"Errandry itself failed ({type(error).__name__})."))

    def _owed(self) -> list[Notice]:
        """What is still to be done, with any pile-up made into one digest."""
        owed = [one for one in map(self._book.get, self.waiting) if self._channel in one.work_on]
        pile = [one for one in owed if self._can_be_digested(one)]
        stale = sum(self._ledger.now() - one.made_at > STALE_SECONDS for one in pile)
        if len(pile) > MOST_WAITING or stale > MOST_STALE:
            owed = [self._digest(pile), *(one for one in owed if not self._can_be_digested(one))]
        self.waiting = dict.fromkeys(one.id for one in owed)
        return owed

    def _can_be_digested(self, notice: Notice) -> bool:
        return not (notice.is_decision or notice.topic == "reply" or notice.parts_on(self._channel))

    def _digest(self, pile: list[Notice]) -> Notice:
        notices = [each for one in pile for each in self._listed(one) or [one]]
        more = sum(one.contents.more for one in pile)
        digest = digest_of(notices, more, (self._channel, self._ledger.now()))
        excused = (Excused(one.id, self._channel) for one in pile)
        self._ledger.arrange(digest, Released(digest.id, (self._channel,)), *excused)
        return self._book.get(digest.id)

    async def _take(self, notice: Notice) -> None:
        line = await self._hub.line(self._channel)
        try:
            if notice.outcome:
                await self._close_card(line, notice)
            elif isinstance(line, Screen):
                await self._show(line, notice)
            else:
                await self._deliver(line, notice)
        except Rejected as error:
            self._hub.note(self._channel, error)
            self._ledger.arrange(Excused(notice.id, self._channel))
            if not notice.outcome:
                await self._apologise(line, notice)

    async def _deliver(self, line: Line, notice: Notice) -> None:
        two_way, chat = isinstance(line, TwoWay), self._hub.chat_of(self._channel)
        text, seal = self._text(notice, two_way)
        texts = split(text, line.measure, line.longest)
        if not texts:
            self._ledger.arrange(Excused(notice.id, self._channel))
            return
        # If the text has become shorter since a restart, its last part is still to come.
        for number in range(min(len(notice.parts_on(self._channel)), len(texts) - 1), len(texts)):
            if self._channel not in self._book.get(notice.id).owed:
                return
            more, key = number < len(texts) - 1, f"{notice.id}-{self._channel}-{number}"
            silent = notice.silent or number > 0
            ref = await _in_time(line.send(Outgoing(key, texts[number], seal * (not more), silent)))
            sealed = bool(seal) and two_way and not more
            self._unsaved = [Delivered(notice.id, self._channel, ref, chat, more, sealed)]
            if not more:
                self._unsaved += [Delivered(one, self._channel) for one in notice.contents.listed]
            self._save()
            self._went_well()

    async def _show(self, line: Screen, notice: Notice) -> None:
        if notice.card and not self._hub.card_message(notice.card):
            self._ledger.arrange(Excused(notice.id, self._channel))
            return
        glance = glances.glance_at(notice, self._listed(notice), line.longest, self._ledger.now())
        await _in_time(line.show(glance))
        told = notice.id, *notice.contents.listed
        self._unsaved = [Delivered(one, self._channel) for one in told]
        self._save()
        self._went_well()

    def _save(self) -> None:
        """While the disk is full, what has gone out is remembered here, and nothing more goes."""
        if self._unsaved:
            self._ledger.arrange(*self._unsaved)
            self._unsaved = []

    def _text(self, notice: Notice, two_way: bool) -> tuple[str, str]:
        """With any seal. It is the same on each try, so that the parts fit together."""
        zone = zone_of(self._ledger.standing.settings)
        if notice.card:
            card = self._hub.card_message(notice.card)
            return (letters.card_letter(notice, card[0]), card[1]) if card else ("", "")
        if notice.topic == "digest":
            return letters.digest_letter(notice, self._listed(notice), zone), ""
        began = next((part.at for part in notice.parts_on(self._channel)), self._ledger.now())
        return letters.letter(notice, began, zone, two_way), ""

    async def _close_card(self, line: Line, notice: Notice) -> None:
        if isinstance(line, TwoWay):
            await line.close_card(dict(notice.sent)[self._channel], notice.outcome)
        self._ledger.arrange(Excused(notice.id, self._channel))
        self._went_well()

    async def _apologise(self, line: Line, notice: Notice) -> None:
        key, text = f"{notice.id}-{self._channel}-refused", letters.in_place_of(notice)
        try:
            if isinstance(line, Screen):
                await _in_time(line.show(glances.in_place_of(notice)))
            else:
                await _in_time(line.send(Outgoing(key, text, "", notice.silent)))
        except Rejected as error:
            self._hub.note(self._channel, error)

    def _listed(self, notice: Notice) -> list[Notice]:
        return [self._book.get(key) for key in notice.contents.listed]

    def _went_well(self) -> None:
        self._failures = 0
        self._hub.note(self._channel, None)

    def _pause(self, error: ErrandryError) -> None:
        now, asked = self._ledger.now(), error.retry_after if isinstance(error, Unreachable) else 0
        pause = backoff(self._failures, FIRST_PAUSE, LONGEST_PAUSE["sending"])
        self._failures += 1
        self._not_before = now + min(asked, LONGEST_ASKED["sending"])
        pause = LONGEST_PAUSE["sending"] if isinstance(error, Unauthorised) else pause
        self.retry_at = max(self._not_before, now + pause)
        try:
            self._hub.note(self._channel, error)
        except ErrandryError as trouble:
            log.error("%s", trouble)


async def _in_time(sending: Awaitable[T]) -> T:
    try:
        async with asyncio.timeout(_SEND_SECONDS):
            return await sending
    except TimeoutError:
        raise Unreachable(f"Its server did not answer in {_SEND_SECONDS} seconds.") from None
