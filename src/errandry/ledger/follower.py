"""Keeping an index up with the ledger, out of the way of the tasks that write it."""

import abc
import asyncio
import contextlib
import logging
import math
import time
from collections.abc import AsyncIterator, Iterator

from errandry.core.errors import ErrandryError
from errandry.ledger.database import StorageError
from errandry.ledger.index_file import Damaged, IndexFile, Reached
from errandry.ledger.ledger import Ledger
from errandry.loops import doze, keep_going

QUIET_SECONDS = 3
BATCH_SECONDS = 0.004
STRETCH = 200  # So many events cost a search little.
_PAUSE_SECONDS = 0.002

log = logging.getLogger(__name__)


class Follower(abc.ABC):
    def __init__(self, ledger: Ledger, file: IndexFile) -> None:
        self._ledger, self._file = ledger, file
        self._changed, self._written, self._hurried = (asyncio.Event() for _ in range(3))
        self._checked, self._stretch = False, 0

    @contextlib.asynccontextmanager
    async def following(self) -> AsyncIterator[None]:
        """Catch up whenever the ledger has been quiet for a moment."""
        self._changed.set()
        self._stretch = self._ledger.store.position() // STRETCH
        work = keep_going("an index", self._follow)
        try:
            with self._ledger.signalling(self._changed), self._ledger.signalling(self._written):
                yield
        finally:
            work.cancel()
            await asyncio.wait([work])

    def hurry(self) -> bool:
        """For a host that is never quiet: catch up once in each STRETCH. True while it does."""
        if self._written.is_set():
            self._written.clear()
            if (stretch := self._ledger.store.position() // STRETCH) != self._stretch:
                self._stretch = stretch
                self._hurried.set()
                self._changed.set()
        return self._hurried.is_set()

    async def catch_up(self, seconds: float) -> bool:
        """Whether all that the ledger holds now was taken in within that time."""
        deadline, wanted = time.monotonic() + seconds, self._ledger.store.position()
        while self._take_some() < wanted:
            if time.monotonic() > deadline:
                return False
            await asyncio.sleep(0)
        return True

    async def keep_up(self) -> None:
        """Take in what was pruned, so that its text leaves the file. No new index is begun."""
        if self._file.exists:
            with contextlib.suppress(Damaged):  # Then all of it is gone.
                await self.catch_up(math.inf)

    @abc.abstractmethod
    def _take_some(self) -> int:
        """Index events for about BATCH_SECONDS. Returns the position that it has got to."""

    async def _use_the_quiet(self) -> None:
        while not self._changed.is_set():
            if await self.catch_up(0):
                break
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _follow(self) -> None:
        while True:
            await self._changed.wait()
            self._changed.clear()
            await doze(self._hurried, QUIET_SECONDS)
            try:
                await self._use_the_quiet()
            except ErrandryError as error:
                log.warning("An index was not brought up to date: %s", error)
            finally:
                if not self._changed.is_set():
                    self._hurried.clear()

    @contextlib.contextmanager
    def _or_discarded(self) -> Iterator[None]:
        """An index that has missed an erasure would give out that text once it works again."""
        try:
            yield
        except StorageError:
            self._file.discard()
            raise

    def _reached(self) -> Reached:
        """An index of another ledger, as after a restore, is made anew."""
        reached = self._file.reached()
        if not self._checked and self._ledger.store.hash_at(reached.position) != reached.hash:
            self._file.discard()
            reached = self._file.reached()
        self._checked = True
        return reached
