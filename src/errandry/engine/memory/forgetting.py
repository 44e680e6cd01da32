"""Erasing memories, and their copies in tasks and notices, and saying what was out of reach.

Each stage is on disk before the next begins: withdrawn, redacted, scrubbed. So a host that starts
after a crash finishes the work.
"""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass

from errandry.core import memory as m
from errandry.core.chat import MAIN
from errandry.core.errors import ErrandryError
from errandry.core.notices.notice import Queued, Words, notice_id
from errandry.core.quoting import one_line
from errandry.engine.memory.keeping import answered
from errandry.engine.memory.redaction import redaction_for
from errandry.engine.memory.remains import keys_of, remains
from errandry.engine.memory.tracing import Trace
from errandry.ledger.chain import Row
from errandry.ledger.database import StorageError
from errandry.ledger.ledger import Ledger, SideEvent

# It is given the memories and the tasks whose text has changed, and leaves no trace of the old.
Index = Callable[[Sequence[str], Sequence[str]], Awaitable[None]]
_BATCH, _EXAMPLES, _EXAMPLE_CHARS = 500, 8, 160
_UNFINISHED = "The forgetting is not finished. It goes on at the next start, or the next `forget`."

log = logging.getLogger(__name__)


@dataclass
class Erasure:
    """`examples` are some of the `sentences`. `left` says where it still is or may be."""

    memories: list[str]
    sentences: int
    examples: list[str]
    tasks: list[str]
    left: list[str]


class Forgetting:
    def __init__(self, ledger: Ledger, has_files: Callable[[str], bool], *indexes: Index) -> None:
        self._ledger, self._has_files, self._indexes = ledger, has_files, indexes
        self.turn = asyncio.Lock()  # Whoever erases holds it, so that no plan of theirs goes stale.
        self._awaited: set[str] = set()  # tasks that have withdrawn a memory, and go on
        self._sweeps: set[asyncio.Task[None]] = set()

    @property
    def busy(self) -> bool:
        return bool(self._sweeps)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._awaited = {one.withdrawn_by for one in self._ledger.memories.all("forgetting")}
        if self._awaited or self._ledger.unscrubbed():
            self._sweep()
        with self._ledger.observing(self._observe), self._ledger.listening(self._hear):
            yield
        await self.catch_up()

    async def catch_up(self) -> None:
        await asyncio.gather(*self._sweeps)

    async def foresee(self, memories: Sequence[str], words: str = "") -> Erasure:
        """What `forget` would do now."""
        async with self.turn:
            return (await self._plan(self._unforgotten(memories), words))[0]

    async def forget(self, memories: Sequence[str], words: str = "") -> Erasure:
        """Erase these memories, and every sentence that has these `words` in a row."""
        async with self.turn:
            wanted = self._unforgotten(memories)
            for at in range(0, len(wanted), _BATCH):
                self._ledger.arrange(*map(m.Withdrawn, wanted[at : at + _BATCH]))
                await asyncio.sleep(0)
            left: list[str] = []
            try:
                erasure = await self._erase([*dict.fromkeys([*wanted, *self._due()])], words)
                left = ["Out of reach:", *erasure.left]
                await self._scrub()
            except ErrandryError as error:
                raise ErrandryError("\n".join([f"{error} {_UNFINISHED}", *left])) from None
            return erasure

    async def erase(self, rows: Sequence[Row]) -> None:
        """Erase these bodies whole, such as a removed skill's. No copy in a task is sought."""
        async with self.turn:
            if rows:
                self._ledger.redact(dict.fromkeys(rows))
            await self._scrub()

    async def compact(self) -> None:
        """Write the ledger and the indexes anew, which frees their room and leaves no copies."""
        async with self.turn:
            for index in self._indexes:
                await index((), ())
            self._ledger.store.scrub()

    def _observe(self, event: SideEvent) -> None:
        if isinstance(event, m.Withdrawn) and event.task:
            self._awaited.add(event.task)

    def _hear(self, task: str) -> None:
        if task in self._awaited and self._ledger.task(task).ending:
            self._awaited.remove(task)
            self._sweep()

    def _sweep(self) -> None:
        self._sweeps.add(sweep := asyncio.create_task(self._finish()))
        sweep.add_done_callback(self._sweeps.discard)

    async def _finish(self) -> None:
        try:
            async with self.turn:
                if due := self._due():
                    await self._erase(due, tell=True)
                await self._scrub()
        except ErrandryError as error:
            log.error("%s %s", _UNFINISHED, error)
            key = notice_id("unerased", self._ledger.now() // 86400)
            with contextlib.suppress(StorageError):
                self._ledger.arrange(
                    Queued(key, MAIN, "trouble", body=Words(_UNFINISHED, str(error)))
                )

    def _unforgotten(self, memories: Sequence[str]) -> list[str]:
        return [key for key in memories if self._ledger.memories.get(key).status != "forgotten"]

    def _due(self) -> list[str]:
        """Those that are withdrawn, unless the task that asked for that may still speak of them."""
        waiting = self._ledger.memories.all("forgetting")
        return [
            one.id
            for one in waiting
            if not one.withdrawn_by or self._ledger.task(one.withdrawn_by).ending
        ]

    async def _plan(self, memories: list[str], words: str) -> tuple[Erasure, dict[Row, str | None]]:
        await (trace := Trace(self._ledger, memories, words)).follow()
        redaction = redaction_for(self._ledger, trace)
        distinct = list(dict.fromkeys(one_line(one, _EXAMPLE_CHARS) for one in redaction.gone))
        erasure = Erasure(
            memories,
            len(redaction.gone),
            distinct[:: len(distinct) // _EXAMPLES + 1],
            keys_of("task", (row.stream for row in redaction.bodies)),
            remains(self._ledger, trace.own, redaction, self._has_files),
        )
        return erasure, redaction.bodies

    async def _erase(self, memories: list[str], words: str = "", tell: bool = False) -> Erasure:
        erasure, bodies = await self._plan(memories, words)
        if bodies:
            asking = answered(self._ledger, *map(self._ledger.memories.get, memories))
            told = [_notice(erasure)] if tell else []
            self._ledger.redact(bodies, [*map(m.Erased, memories), *asking, *told])
        return erasure

    async def _scrub(self) -> None:
        if streams := self._ledger.unscrubbed():
            self._ledger.relist(streams)
            for index in self._indexes:
                await index(keys_of("memory", streams), keys_of("task", streams))
            self._ledger.scrub()


def _notice(erasure: Erasure) -> Queued:
    text = f"Erased: the memory {', '.join(erasure.memories[:10])}. This was out of reach:"
    words = Words(text, "\n".join(erasure.left))
    return Queued(notice_id("erased", erasure.memories), MAIN, "aside", body=words)
