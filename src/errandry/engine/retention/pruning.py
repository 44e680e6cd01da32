"""Erasing the words and the files of old tasks and notices, a few at a time.

A task gets a bin, then loses its bodies in one transaction, then its copies in the indexes and its
folders, and last the bin. So a host that finds a bin finishes that work, or finds it not begun.
"""

import asyncio
import contextlib
import logging
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path

from errandry.core.chat import MAIN
from errandry.core.errors import ErrandryError
from errandry.core.notices.notice import Queued, Words, notice_id
from errandry.core.task import OPEN, task_of
from errandry.engine.retention.clearing import Clearing
from errandry.engine.retention.needs import Needs
from errandry.ledger import copies
from errandry.ledger.aging import Old, old_notices, old_tasks
from errandry.ledger.database import StorageError
from errandry.ledger.ledger import Ledger
from errandry.loops import keep_going

DAY = 86400
_FIRST_ROUND_SECONDS = 600
_TASKS_AT_ONCE, _NOTICES_AT_ONCE = 4, 25  # The timeline takes all those tasks anew in one go.
_PAUSE_SECONDS = 0.001
_UNFINISHED = "Pruning has stopped short. It goes on tomorrow, or with `errandry prune`."

log = logging.getLogger(__name__)


@dataclass
class Round:
    """`size` is the bytes of the bodies. `kept` counts the old tasks that stay, by the reason."""

    tasks: int = 0
    notices: int = 0
    size: int = 0
    kept: Counter[str] = field(default_factory=Counter)


class Retention:
    """`turn` is forgetting's. Each of `indexes` lets go of its copies of what is pruned."""

    def __init__(
        self,
        ledger: Ledger,
        file: Path,
        computer: Path,
        turn: asyncio.Lock,
        *indexes: Callable[[], Awaitable[None]],
    ) -> None:
        self._ledger, self._file, self._turn, self._indexes = ledger, file, turn, indexes
        self._clearing = Clearing(computer)

    @contextlib.asynccontextmanager
    async def running(self, daemon: bool) -> AsyncIterator[None]:
        """Any host finishes what a crash has left. Only a `daemon` begins anything by itself."""
        left = self._clearing.begun()
        resuming = [asyncio.create_task(self._telling(self._resume))] if left else []
        daily = [keep_going("retention", self._every_day)] if daemon else []
        try:
            yield
        finally:
            for work in daily:
                work.cancel()
            await asyncio.gather(*resuming, *daily, return_exceptions=True)

    async def daily(self) -> None:
        """A pause holds this too, and so does the one that a restored home starts in."""
        settings = self._ledger.standing.settings
        if settings.keep_days and not settings.paused:
            await self._telling(lambda: self.prune(settings.keep_days))
        else:
            await self._telling(self._tidy)

    async def prune(self, days: int, dry_run: bool = False) -> Round:
        until, done = self._ledger.now() - days * DAY, Round()
        needs, database = Needs(self._ledger, until), self._ledger.store.database
        if not dry_run:
            await self._resume()
        async for batch in _batches(old_tasks(database, until), _TASKS_AT_ONCE):
            async with self._turn:
                await self._prune_tasks(batch, needs, done, dry_run)
        async for batch in _batches(old_notices(database, until), _NOTICES_AT_ONCE):
            async with self._turn:
                going = [x for x in batch if not needs.of_notice(self._ledger.notices.get(x.id))]
                if going and not dry_run:
                    copies.prune(self._file, 0)
                    self._ledger.prune_notices(one.id for one in going)
            done.notices += len(going)
            done.size += sum(one.size for one in going)
            await asyncio.sleep(_PAUSE_SECONDS)
        if not dry_run:
            await self._tidy()
        return done

    async def _prune_tasks(
        self, batch: list[Old], needs: Needs, done: Round, dry_run: bool
    ) -> None:
        for one in batch:
            if self._ledger.task(one.id).pruned:  # Another round was quicker.
                continue
            if why := needs.of_task(one.id):
                done.kept[why] += 1
            else:
                if not dry_run:
                    copies.prune(self._file, 0)
                    self._clearing.begin(one.id)
                    self._ledger.prune(one.id)
                done.tasks, done.size = done.tasks + 1, done.size + one.size
            await asyncio.sleep(_PAUSE_SECONDS)
        if not dry_run:
            await self._finish()

    async def _resume(self) -> None:
        async with self._turn:
            await self._finish()

    async def _finish(self) -> None:
        ledger, begun = self._ledger, self._clearing.begun()
        for index in self._indexes if begun else ():
            await index()
        for key in begun:
            task = ledger.task(key) if ledger.store.count(id=key) else None
            ops = task.op_count if task and task.pruned else None
            await asyncio.to_thread(self._clearing.finish, key, ops)

    async def _tidy(self) -> None:
        """Whatever mounts an empty folder makes it again."""
        copies.prune(self._file)
        until = self._ledger.now() - DAY
        for folder in await asyncio.to_thread(self._clearing.empty_folders):
            for row in self._ledger.store.listings(id=task_of(folder.name)):
                if row.changed_at < until and not (row.state in OPEN or row.busy or row.in_doubt):
                    with contextlib.suppress(OSError):  # It is empty no longer.
                        folder.rmdir()
            await asyncio.sleep(0)

    async def _every_day(self) -> None:
        await asyncio.sleep(_FIRST_ROUND_SECONDS)
        while True:
            await self.daily()
            await asyncio.sleep(DAY)

    async def _telling(self, work: Callable[[], Awaitable[object]]) -> None:
        try:
            await work()
        except Exception as error:  # Tomorrow's round must come, whatever has ended this one.
            expected = isinstance(error, ErrandryError | OSError)
            log.error("%s %s", _UNFINISHED, error, exc_info=not expected)
            key = notice_id("unpruned", self._ledger.now() // DAY)
            with contextlib.suppress(StorageError):
                words = Words(_UNFINISHED, str(error))
                self._ledger.arrange(Queued(key, MAIN, "trouble", body=words))


async def _batches(found: AsyncIterator[Old], size: int) -> AsyncIterator[list[Old]]:
    batch = []
    async for one in found:
        batch.append(one)
        if len(batch) == size:
            yield batch
            batch = []
    if batch:
        yield batch
