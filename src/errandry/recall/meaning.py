"""The host's side of the models: keeping vectors for the index, and asking their cell.

The cell starts on the first call, and exits when it has been idle.
"""

import asyncio
from collections.abc import Callable, Sequence
from typing import TypeVar

import msgspec

from errandry.cell.launch import Sandbox
from errandry.cell.peer import CellLost, Peer, Role
from errandry.cell.plan import Mount
from errandry.kits.meaning import KIT
from errandry.kits.shelf import Fitting, Shelf
from errandry.recall.asks import Nearest, Rerank, Score, Vector
from errandry.recall.index import Index, Kind

IDLE_SECONDS = 120
READ_CHARS = 1500  # The models read no further.

_ROLE = Role("recall", "errandry.recall.worker")
_EMBEDDED_AT_ONCE, _SENT_AT_ONCE = 64, 2000

T = TypeVar("T")


class Meaning:
    def __init__(self, index: Index, sandbox: Sandbox, shelf: Shelf) -> None:
        self._index, self._sandbox, self._shelf = index, sandbox, shelf
        self._peer: Peer | None = None
        self._turn = asyncio.Lock()
        self._discards = index.discards

    @property
    def is_set_up(self) -> bool:
        return self._peer is not None

    def close(self) -> None:
        if self._peer:
            self._peer.close()

    async def drop_vectors(self) -> None:
        """Have the cell lose all that it holds, once its present work is done."""
        async with self._turn:
            self.close()

    async def prepare(self, wanted: Callable[[], bool]) -> None:
        """Set the models up, and give a vector to every entry, while that is `wanted`."""
        if self._peer is None:
            mount = Mount(await self._shelf.folder("meaning"), "/kits/meaning", common=True)
            fitting = Fitting((mount,), memory_mb=KIT.memory_mb)
            self._peer = fitting.peer(self._sandbox, _ROLE, idle_seconds=IDLE_SECONDS)
        while wanted():
            async with self._turn:  # Read before its turn, a text might be forgotten by now.
                if not (entries := self._index.unembedded(_EMBEDDED_AT_ONCE)):
                    return
                texts = [entry.text[:READ_CHARS] for entry in entries]
                vectors = await self._call("embed", texts, list[Vector], len(texts))
                self._index.keep_vectors(zip(entries, vectors, strict=True))

    async def nearest(self, query: str, kinds: Sequence[Kind], count: int) -> dict[int, float]:
        """The ids of entries, with their cosines."""
        async with self._turn:
            if self._discards != self._index.discards:  # Serial numbers have begun anew.
                self._discards = self._index.discards
                self.close()
            last = await self._call("hold", [], int)
            while page := self._index.vectors(last, _SENT_AT_ONCE):
                await self._call("hold", page, int)
                last = page[-1][0]
            ask = Nearest(query, tuple(kinds), count)
            cosines = dict((await self._call("nearest", ask, list[tuple[int, Score]]))[:count])
        return {key: cosines[serial] for serial, key in self._index.ids_of(cosines).items()}

    async def rerank(self, query: str, texts: list[str]) -> list[float]:
        async with self._turn:
            ask = Rerank(query, [text[:READ_CHARS] for text in texts])
            return await self._call("rerank", ask, list[Score], len(texts))

    async def _call(self, method: str, ask: object, shape: type[T], length: int = -1) -> T:
        """After any failure the next `prepare` begins afresh, in case the kit has gone."""
        if (peer := self._peer) is None:
            raise CellLost("The recall cell has just failed.")
        try:
            async with asyncio.timeout(KIT.seconds):
                reply = await peer.call(method, msgspec.msgpack.encode(ask))
            answer = msgspec.msgpack.decode(reply, type=shape)
            if isinstance(answer, list) and length not in (-1, len(answer)):
                raise msgspec.DecodeError
        except BaseException as error:
            peer.close()  # Work that was broken off may still be going on in there.
            if isinstance(error, Exception):
                self._peer = None
            if isinstance(error, TimeoutError | msgspec.DecodeError):
                raise CellLost("The recall cell gave no answer that can be used.") from None
            raise
        return answer
