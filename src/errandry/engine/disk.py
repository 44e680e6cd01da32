"""Holding a hosted home to its room on the disk.

A walk over the home is too dear for each start, so its sum is kept in a file. It is made again
while cells write and after they have, before anything is refused, and when it has grown old.
"""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator
from pathlib import Path

import msgspec

from errandry.cell.confines import Confines
from errandry.core.errors import Conflict, ErrandryError, Full, NotFound
from errandry.core.ids import new_id
from errandry.core.tenancy import refusal
from errandry.engine.budgets import wake_postponed
from errandry.engine.retention.clearing import Clearing
from errandry.engine.weighing import weigh
from errandry.ledger.ledger import Ledger
from errandry.loops import keep_going

_FRESH_SECONDS, _WATCH_SECONDS = 600, 1
_REST_FOR_EACH_SECOND = 4
_LISTED = 20
_STOPPED = b"\n[Killed: this home has used up its room on the disk.]"


class Sum(msgspec.Struct, frozen=True):
    """`places` are the largest of those that the owner may clear."""

    at: float = 0
    bytes: int = 0
    places: dict[str, int] = {}


class Disk:
    def __init__(self, home: Path, file: Path, ledger: Ledger, confines: Confines) -> None:
        self._home, self._file, self._ledger, self.confines = home, file, ledger, confines
        self._most, self._added = confines.quota.disk_mb << 20, 0
        self._stale, self._turn = asyncio.Event(), asyncio.Lock()
        confines.on_write = self.has_changed
        self.refusal = refusal(
            f"it has {confines.quota.disk_mb:,} MB on the disk, and those are used up",
            "`errandry usage` and the app's budgets show what you can clear.",
        )
        try:
            self.sum = msgspec.json.decode(file.read_bytes(), type=Sum)
        except (OSError, msgspec.DecodeError):
            self.sum = Sum()

    @contextlib.asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        watch = keep_going("the disk's quota", self._watch)
        try:
            yield
        finally:
            unfinished = self._turn.locked()
            watch.cancel()
            if unfinished or self._stale.is_set() or self._added > self._most // 100:
                with contextlib.suppress(ErrandryError, OSError):  # Or the next start does it.
                    await self._measure()

    def has_changed(self) -> None:
        self._stale.set()

    def is_full(self) -> bool:
        """As far as is known, which is at once. An old sum is made again meanwhile."""
        if self._is_old():
            self._stale.set()
        return self.sum.bytes >= self._most

    async def admit(self, size: int) -> None:
        """Raises Full unless so many more bytes fit."""
        if self._is_old() or self.sum.bytes + self._added + size >= self._most:
            await self.measured()
            if self.sum.bytes + size >= self._most:
                raise Full(self.refusal)
        self._added += size

    async def metered(self, content: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        try:
            async for chunk in content:
                await self.admit(len(chunk))
                yield chunk
        finally:
            self.has_changed()

    async def measured(self) -> Sum:
        if self._added or self._is_old() or self._stale.is_set() or self._turn.locked():
            await self._measure()
        return self.sum

    async def clear(self, place: str) -> None:
        """Delete one of the `places`, with all that is in it."""
        if (path := (await asyncio.to_thread(self._places)).get(place)) is None:
            raise NotFound(f"There is no {place[:80]!r} to clear. `errandry usage` lists what is.")
        if self.confines.is_mounted(path):
            raise Conflict(f"Something that is running uses {place}. Wait for it, or stop it.")
        self.confines.refuse_outside(path.parent if path.parent != self._home else path)
        clearing, bin_ = Clearing(self._home / "computer"), f"cleared-{new_id()}"
        clearing.take(bin_, path)
        await asyncio.to_thread(clearing.finish, bin_, None)
        await self._measure()

    def _is_old(self) -> bool:
        return not 0 <= self._ledger.now() - self.sum.at < _FRESH_SECONDS

    async def _watch(self) -> None:
        clock = asyncio.get_running_loop().time
        while await self._stale.wait():
            began = clock()
            await self._measure()
            await asyncio.sleep(max(_WATCH_SECONDS, _REST_FOR_EACH_SECOND * (clock() - began)))

    async def _measure(self) -> None:
        async with self._turn:
            before, self._added = self.sum.bytes, 0
            if not self.confines.writers():
                self._stale.clear()
            files, places = await asyncio.to_thread(self._weigh)
            self.sum = Sum(self._ledger.now(), files + self._ledger.store.database.size(), places)
            with contextlib.suppress(OSError):  # The next start then measures for itself.
                self._file.write_bytes(msgspec.json.encode(self.sum))
        if self.sum.bytes > max(before, self._most):
            for cell in self.confines.writers():
                cell.output.add(_STOPPED)
                cell.close()
        elif self.sum.bytes < self._most <= before:
            wake_postponed(self._ledger)

    def _weigh(self) -> tuple[int, dict[str, int]]:
        """Without a ledger's files, which the database counts."""
        places, most = self._places(), self._most
        sizes = {name: weigh(path, most) for name, path in places.items()}
        rest = weigh(self._home, most, {*places.values(), *self._home.glob("ledger.db*")})
        largest = sorted(sizes.items(), key=lambda pair: (-pair[1], pair[0]))[:_LISTED]
        return rest + sum(sizes.values()), dict(largest)

    def _places(self) -> dict[str, Path]:
        computer = self._home / "computer"
        inner = (path for kind in ("tasks", "folders") for path in (computer / kind).glob("*"))
        named = {f"{path.parent.name}/{path.name}": path for path in inner}
        single = (computer / "toolbox", self._home / "uploads")
        return named | {path.name: path for path in single if os.path.lexists(path)}
