"""Recall as the rest of the host uses it: search, what bears on a message, and forgetting."""

import asyncio
import contextlib
import heapq
import logging
import math
import re
import time
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from errandry.cell.launch import Sandbox
from errandry.core.errors import ErrandryError
from errandry.core.memory import KEPT
from errandry.core.notices.notice import Queued, Words, notice_id
from errandry.kits.shelf import RETRY_SECONDS, Shelf
from errandry.ledger.database import StorageError
from errandry.ledger.index_file import Damaged
from errandry.ledger.ledger import Ledger
from errandry.recall import ranking
from errandry.recall.bearing import bearing
from errandry.recall.index import KINDS, Entry, Index, Kind
from errandry.recall.intake import Intake
from errandry.recall.meaning import Meaning
from errandry.recall.stand_in import MOST_MEMORIES, stand_in
from errandry.recall.words import ByWords

QUERY_CHARS = 2000
PATIENCE_SECONDS = 20  # How long a daemon's search waits for the models and their vectors.
# How long a task waits for the index: when a stand-in can hold all memories, and when it cannot.
BRIEF_WAIT_SECONDS, LONG_WAIT_SECONDS = 0.1, 60

Among = Literal["all", "memories", "chats"]

_KINDS: dict[Among, Sequence[Kind]] = {"all": KINDS, "memories": ["memory"], "chats": ["chat"]}
_SETTING_UP = "The models are still being set up."
_CHAT = "recall"  # of its notices

log = logging.getLogger(__name__)


class Hit(NamedTuple):
    """`id` is a memory's or a task's. A chat's `text` is a passage, and says who spoke."""

    kind: Kind
    id: str
    text: str
    at: float
    score: float


class Recall:
    """`shortfall` says why the last search went by words alone, if the owner had chosen meaning."""

    def __init__(
        self, ledger: Ledger, path: Path, sandbox: Sandbox, shelf: Shelf, daemon: bool
    ) -> None:
        self._ledger, self._daemon, self._index = ledger, daemon, Index(path)
        self._intake = Intake(ledger, self._index, self._is_in_use, self._prepare)
        self._meaning = Meaning(self._index, sandbox, shelf)
        self._preparing: asyncio.Task[None] | None = None
        self._failure, self._failed_at = "", -math.inf
        self.shortfall = ""

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        with contextlib.closing(self._index), contextlib.closing(self._meaning):
            try:
                async with self._intake.following() if self._daemon else contextlib.nullcontext():
                    yield
            finally:
                if self._preparing and self._preparing.cancel():
                    await asyncio.wait([self._preparing])

    async def search(self, query: str, limit: int, among: Among = "all") -> list[Hit]:
        """The best first. Only the first QUERY_CHARS of the query count."""
        query = query[:QUERY_CHARS].encode(errors="replace").decode()
        try:
            return await self._search(query, limit, _KINDS[among])
        except Damaged:  # That shows only when it is read. The index is now made anew.
            return await self._search(query, limit, _KINDS[among])

    async def bearing_on(self, words: str, limit: int) -> list[Hit]:
        """The memories in force that match strongly, but for the profile. It uses no model.

        Every task comes by here, so no fault of the index may stop it, nor a long history hold it.
        """
        if not self._has_memories():
            return []
        few = self._ledger.memories.count(*KEPT) <= MOST_MEMORIES
        try:
            if await self._intake.catch_up(BRIEF_WAIT_SECONDS if few else LONG_WAIT_SECONDS):
                return _strongest(self._index, words, limit)
        except Exception as error:  # A damaged file can give back values of any type.
            log.warning("Memories were matched without the index: %s", error)
        async with stand_in(self._ledger) as index:
            return _strongest(index, words, limit)

    async def forget(self, memories: Sequence[str], tasks: Sequence[str]) -> None:
        """Index these anew, so that what was erased from the ledger is gone here too."""
        try:
            with contextlib.suppress(Damaged):  # Then all of it is gone.
                self._intake.forget(memories, tasks)
        finally:
            await self._meaning.drop_vectors()

    async def keep_up(self) -> None:
        await self._intake.keep_up()

    def hurry(self) -> bool:
        """For a host that would close. True until the next search is sure to have little to do."""
        return self._intake.hurry() or bool(self._preparing and not self._preparing.done())

    async def health(self) -> str:
        if self._is_in_use():
            with contextlib.suppress(Damaged):
                await self._intake.catch_up(0)  # It raises if the index cannot be used.
        if not self._by_meaning:
            return "By words."
        if self._failure:
            raise ErrandryError(f"Searches go by words alone. {self._failure}")
        return f"By words and meaning. {self._backlog()}".strip()

    @property
    def _by_meaning(self) -> bool:
        return self._ledger.standing.settings.recall == "meaning"

    def _has_memories(self) -> bool:
        return any(self._ledger.memories.all(one, limit=1) for one in ("current", "proposed"))

    def _is_in_use(self) -> bool:
        return self._by_meaning or self._has_memories()

    async def _search(self, query: str, limit: int, kinds: Sequence[Kind]) -> list[Hit]:
        await self._intake.catch_up(math.inf)
        scores, shortfall = None, ""
        if self._by_meaning and _is_latin(query):
            scores, shortfall = await self._with_models(query, kinds, limit)
            await self._intake.catch_up(math.inf)  # Something may have been forgotten meanwhile.
        if scores is None:
            words = ByWords(self._index, query, kinds, self._ledger.now())
            scores = ranking.by_words(words, limit)
        else:
            still = self._index.entries(entry.id for entry in scores)
            scores = {entry: scores[entry] for entry in still if entry in scores}
        self.shortfall = shortfall and f"This search went by words alone. {shortfall}"
        return [_hit(*one) for one in ranking.in_order(self._index, scores, limit)]

    async def _with_models(
        self, query: str, kinds: Sequence[Kind], limit: int
    ) -> tuple[dict[Entry, float] | None, str]:
        """The scores, or why there are none. With no daemon, nothing else would do the work."""
        self._prepare()
        if self._preparing:
            patience = PATIENCE_SECONDS if self._daemon else None
            if not (await asyncio.wait([self._preparing], timeout=patience))[0]:
                return None, self._backlog() if self._meaning.is_set_up else _SETTING_UP
        if not self._failure:
            try:
                now = self._ledger.now()
                found = ranking.by_meaning(self._index, self._meaning, query, kinds, limit, now)
                return await found, ""
            except StorageError:
                raise
            except ErrandryError as error:
                self._fail(error)
        return None, self._failure

    def _prepare(self) -> None:
        idle = self._preparing is None or self._preparing.done()
        if self._by_meaning and idle and time.monotonic() - self._failed_at > RETRY_SECONDS:
            self._preparing = asyncio.create_task(self._embed())

    async def _embed(self) -> None:
        try:
            await self._meaning.prepare(lambda: self._by_meaning)
            self._failure = ""
        except Damaged:
            pass  # It is made anew, and then this begins again.
        except ErrandryError as error:
            self._fail(error)

    def _fail(self, error: ErrandryError) -> None:
        """The owner gets one notice a day."""
        self._failure, self._failed_at = " ".join(str(error).split()), time.monotonic()
        said = "Search by meaning does not work, so recall goes by words alone. To stay with those,"
        words = Words(f"{said} run `errandry config set recall words`.", self._failure)
        key = notice_id("recall", self._ledger.now() // 86400)
        with contextlib.suppress(StorageError):
            self._ledger.arrange(Queued(key, _CHAT, "trouble", body=words))

    def _backlog(self) -> str:
        waiting = self._index.count_unembedded()
        return f"The models have yet to read {waiting:,} entries." * bool(waiting)


def _strongest(index: Index, words: str, limit: int) -> list[Hit]:
    found = bearing(index, words).items()
    best = heapq.nlargest(limit, found, key=lambda one: (one[1], one[0].at, one[0].id))
    return [_hit(*one) for one in best]


def _hit(entry: Entry, score: float) -> Hit:
    return Hit(entry.kind, entry.key, entry.text, entry.at, round(score, 4))


def _is_latin(query: str) -> bool:
    """The models know English, and would only add noise to a query in another script."""
    letters = re.findall(r"[^\W\d_]", query)
    return 2 * sum(letter < "\u0250" for letter in letters) > len(letters)
