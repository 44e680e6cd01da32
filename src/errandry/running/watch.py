"""Telling the owner of the host's troubles: a crash, a part that keeps crashing, a full disk."""

import asyncio
import contextlib
import datetime as dt
import logging
import time
from collections import deque
from collections.abc import Callable
from zoneinfo import ZoneInfo

from errandry.core.errors import ErrandryError
from errandry.core.notices.notice import Queued, Topic, Words, notice_id
from errandry.engine.zone import zone_of
from errandry.home import Home
from errandry.ledger.ledger import Ledger
from errandry.loops import doze
from errandry.running import machine
from errandry.running.mark import Mark

CRASHES, CRASH_SECONDS = 3, 600
_NAP_SECONDS, _RETRY_SECONDS = 60, 1
_NEARLY_FULL_BYTES = 100 << 20
_DAY = 86400

log = logging.getLogger(__name__)


def prove_writable(ledger: Ledger) -> None:
    """Raise StorageError unless a write reaches the disk. It adds no event."""
    ledger.store.claim("", "", ledger.now(), 0)


class Watch:
    """Each trouble is told once a day at most. `mended` is called when writing works again."""

    def __init__(
        self, home: Home, ledger: Ledger, tell: Callable[[str], None], mended: Callable[[], None]
    ) -> None:
        self._home, self._ledger, self._tell, self._mended = home, ledger, tell, mended
        self._bell = asyncio.Event()
        self._crashes: dict[str, deque[float]] = {}
        self._owed: dict[str, Queued] = {}
        self._stuck: tuple[float, str] | None = None
        self._had_room = True

    def after_crash(self, left: Mark) -> None:
        who = "daemon" if left.port else "command that hosted this home"
        log.warning(
            "The last stop was not clean: the %s was process %d. %s",
            who, left.pid, left.ending(), extra={"crashed": "daemon" if left.port else ""},
        )  # fmt: skip
        if left.port:
            words = f"Errandry's last stop was not clean. {left.ending()} Open tasks go on."
            self._tell(words)
            self._owe("crash", words)
            with contextlib.suppress(ErrandryError):
                self._pay()

    def hear(self, crashed: str) -> None:
        """Something has been logged as wrong, and the disk may be why."""
        self._bell.set()
        if crashed:
            times = self._crashes.setdefault(crashed, deque(maxlen=CRASHES))
            times.append(time.monotonic())
            if len(times) == CRASHES and times[-1] - times[0] < CRASH_SECONDS:
                self._owe(crashed, f"Errandry's {crashed} keeps crashing. See `errandry logs`.")

    async def keep(self) -> None:
        while True:
            rung = self._bell.is_set()
            self._bell.clear()
            self._look(closely=rung or bool(self._stuck))
            await asyncio.sleep(_RETRY_SECONDS)
            await doze(self._bell, 0 if self._stuck else _NAP_SECONDS)

    def _look(self, closely: bool) -> None:
        free = machine.free_bytes(self._home)
        if self._had_room and free < _NEARLY_FULL_BYTES:
            words = f"Errandry's disk has only {free >> 20} MB left. It cannot work on a full one."
            log.warning("%s", words)
            self._owe("room", words)
        self._had_room = free >= _NEARLY_FULL_BYTES
        try:
            # SQLite may find room for a small write in its own files while the disk is still full.
            if free < machine.FULL_BYTES:
                raise ErrandryError("its disk was full")
            if closely:
                prove_writable(self._ledger)
            if self._stuck:
                self._recover(*self._stuck)
        except ErrandryError as error:
            if not self._stuck:
                why = str(error) if free < machine.FULL_BYTES else "its ledger refused every write"
                self._stuck = self._ledger.now(), why
                log.error("Errandry cannot save its work: %s", error)
                self._tell(f"Errandry cannot save its work: {error}. It goes on once it can.")
        with contextlib.suppress(ErrandryError):
            self._pay()

    def _recover(self, since: float, why: str) -> None:
        zone = ZoneInfo(zone_of(self._ledger.standing.settings))
        began = f"{dt.datetime.fromtimestamp(since, zone):%H:%M on %-d %B}"
        words = f"Errandry works again. From {began} it could not save, since {why}."
        self._stuck = None
        self._owed.pop("room", None)
        log.warning("%s", words)
        self._tell(words)
        self._owe("stuck", words, "recovery")
        self._mended()

    def _owe(self, cause: str, words: str, topic: Topic = "trouble") -> None:
        key = notice_id("host", cause, self._ledger.now() // _DAY)
        self._owed[cause] = Queued(key, "main", topic, body=Words(words))

    def _pay(self) -> None:
        if self._owed:
            self._ledger.arrange(*self._owed.values())
            self._owed.clear()
