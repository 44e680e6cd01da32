"""What the front knows of each owner, fetched off the event loop and once for all who wait."""

import asyncio
import hmac
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

from starlette.requests import Request

from errandry.hosting.directory import Directory, Owner
from errandry.hosting.signin import FiledCodes, token_of
from errandry.web.guard import Cookie, bearer

KEPT_SECONDS = 5
_RING_SECONDS = 0.5
_THREADS = 2  # No crowd at the front can take the connections that heartbeats need.

T = TypeVar("T")


@dataclass(frozen=True)
class Door:
    owner: Owner
    token: str = field(repr=False)
    cookie: str = field(repr=False)

    def knows(self, request: Request) -> bool:
        """Only a browser that was once signed in has the cookie's name. The shift checks more."""
        if not self.token:
            return False
        if given := bearer(request):
            return hmac.compare_digest(given, self.token.encode())
        return self.cookie in request.cookies


class Doors:
    """All that waits raises Unreachable while PostgreSQL is away, and OSError for the volume."""

    def __init__(self, directory: Directory, ring: Callable[[Owner], None]) -> None:
        self._directory, self._cluster, self._ring = directory, directory.cluster, ring
        self._threads = ThreadPoolExecutor(_THREADS, "front")
        self._looks: dict[str, tuple[float, asyncio.Future[Door | None]]] = {}
        self._seen: dict[str, tuple[float, Door]] = {}
        self._rung: dict[str, float] = {}

    def last_seen(self, name: str) -> Door | None:
        return self._seen[name][1] if name in self._seen else None

    async def look(self, name: str, since: float) -> Door | None:
        """As it was at `since` on the monotonic clock, or later."""
        while True:
            began, look = self._looks.get(name) or self._begin_look(name)
            door = await asyncio.shield(look)
            if began >= since:
                return door

    async def expects_someone(self, door: Door) -> bool:
        home = door.owner.home(self._cluster)
        return await self._aside(lambda: FiledCodes(home).any_open(time.time()))

    async def ring(self, owner: Owner) -> None:
        if time.monotonic() - self._rung.get(owner.key, 0) > _RING_SECONDS:
            self._rung[owner.key] = time.monotonic()
            await self._aside(lambda: self._ring(owner))

    def tidy(self) -> None:
        oldest = time.monotonic() - KEPT_SECONDS
        self._seen = {name: seen for name, seen in self._seen.items() if seen[0] > oldest}
        self._rung = {key: at for key, at in self._rung.items() if at > oldest}

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _begin_look(self, name: str) -> tuple[float, asyncio.Future[Door | None]]:
        began = time.monotonic()

        def ended(look: asyncio.Future[Door | None]) -> None:
            del self._looks[name]
            self._seen.pop(name, None)
            if not look.cancelled() and not look.exception() and (door := look.result()):
                self._seen[name] = began, door

        look = self._aside(lambda: self._fetch(name))
        look.add_done_callback(ended)
        self._looks[name] = began, look
        return began, look

    def _fetch(self, name: str) -> Door | None:
        if (owner := self._directory.find(name)) is None:
            return None
        token = token_of(self._cluster, owner)
        if not token and owner.status == "active":  # A 401 would blame the owner's token.
            raise FileNotFoundError(f"{name} has no token. Is the volume mounted?")
        return Door(owner, token, Cookie(token, self._cluster.origin_of(name)).name)

    def _aside(self, work: Callable[[], T]) -> asyncio.Future[T]:
        return asyncio.get_running_loop().run_in_executor(self._threads, work)
