"""A worker's HTTP: finding a request's owner, and bringing the request to that owner's shift.

The front only decides who may wake a shift, and at whose cost. The shift's guard decides who is
let in. Another worker is trusted no more than any client, so it needs no secret.
"""

import asyncio
import contextlib
import functools
import logging
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeVar

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from errandry.api.endpoint import json_reply
from errandry.api.faults import Refused
from errandry.hosting.allowances import Allowances
from errandry.hosting.directory import NAME, Directory, Owner
from errandry.hosting.doors import Door, Doors
from errandry.hosting.metrics import Metrics
from errandry.hosting.porch import Porch, guarded
from errandry.hosting.relay import NOT_HERE, RELAYED, Relay
from errandry.hosting.roster import Membership
from errandry.hosting.shifts import Shifts
from errandry.hosting.tables import Unreachable
from errandry.loops import keep_going
from errandry.web.guard import SIGN_IN, bearer

WAIT_SECONDS = 30
_HUNG_UP = 499  # As nginx counts a request that got no answer.
_HOOK = re.compile(r"/hooks/[a-z0-9]{1,64}")
_BUSY = "Errandry cannot take this just now, and has done nothing. Try again in a moment."
_FAILING = "Your Errandry does not start, and has done nothing. Tell whoever runs this server."
_SUSPENDED = "Your Errandry is suspended. Ask whoever runs this server."

T = TypeVar("T")

log = logging.getLogger(__name__)


class Front:
    """It waits for a shift for `patience` seconds."""

    def __init__(
        self,
        directory: Directory,
        shifts: Shifts,
        member: Membership,
        ring: Callable[[Owner], None],
        metrics: Metrics,
        patience: float = WAIT_SECONDS,
    ) -> None:
        self._shifts, self._member, self._metrics = shifts, member, metrics
        self._doors, self._allowances = Doors(directory, ring), Allowances(time.monotonic)
        self._porch, self._patience = Porch(), patience
        domain = re.escape(directory.cluster.origin.partition("{owner}")[2].partition(":")[0])
        self._host = re.compile(rf"({NAME.pattern}){domain}\.?(:\d+)?")

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async def tidy() -> None:
            while True:
                await asyncio.sleep(1)
                self._doors.tidy()
                self._allowances.tidy()

        with contextlib.closing(self._doors):
            tidying = keep_going("tidying the front", tidy)
            try:
                yield
            finally:
                tidying.cancel()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, began, answered = Request(scope), time.monotonic(), False

        def count(status: int) -> None:
            if RELAYED not in request.headers:  # The worker that it first came to counts it.
                self._metrics.count_request(status, time.monotonic() - began)

        async def sending(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                count(message["status"])
            await send(message)

        try:
            own = await self._answer(request, Relay(scope, receive, sending), began)
        except Refused as refused:
            own = self._porch.refusal(request, refused)
        if own:
            await guarded(own)(scope, receive, sending)
        elif not answered:
            count(_HUNG_UP)

    async def _answer(self, request: Request, relay: Relay, began: float) -> Response | None:
        """None if the request was passed on."""
        if file := self._porch.file(request):
            return file
        found = self._host.fullmatch(request.headers.get("host", "").lower())
        by_host, by_token = (found[1] if found else ""), _named_in(bearer(request))
        name = by_host or by_token
        has_key = by_token == name if bearer(request) else "cookie" in request.headers
        may_knock = not by_token and _is_for_strangers(request)
        if name and (has_key or may_knock):
            door = self._doors.last_seen(name)
            if not (door and door.knows(request) and self._is_here(door.owner)):
                door = await self._surely(lambda: self._doors.look(name, began), began)
            if door and (
                door.knows(request) or (may_knock and await self._lets_knock(door, request, began))
            ):
                await self._bring(request, relay, door, began)
                return None
        return self._health(request) or self._porch.for_stranger(request, bool(by_host))

    async def _lets_knock(self, door: Door, request: Request, began: float) -> bool:
        """Only a shift can check a webhook's signature, or sign a browser in."""
        if door.owner.status != "active":
            return False
        if request.scope["path"] != SIGN_IN:
            return True
        return await self._surely(lambda: self._doors.expects_someone(door), began)

    async def _bring(self, request: Request, relay: Relay, door: Door, began: float) -> None:
        first, stranger, relayed = door, not door.knows(request), RELAYED in request.headers
        owner, name = door.owner, door.owner.name
        if relayed and not self._is_here(owner):
            raise Refused(NOT_HERE, _BUSY)
        with self._allowances.taking(owner.key, owner.quota.requests_per_minute, stranger):
            while not await self._try(relay, door, relayed):
                owner, waited = door.owner, time.monotonic() - began
                if relayed:
                    raise Refused(NOT_HERE, _BUSY)
                if owner.status != "active":
                    raise Refused(503, _BUSY, 60) if stranger else Refused(403, _SUSPENDED)
                # The owner's request is worth one more try. A stranger's waits for the alarm's.
                if owner.failures > (0 if stranger else first.owner.failures):
                    raise Refused(503, _BUSY if stranger else _FAILING, 60)
                if waited > self._patience:
                    raise Refused(503, _BUSY, 5)
                if owner.worker is None:
                    await self._surely(functools.partial(self._doors.ring, owner), began)
                await asyncio.sleep(min(0.02 + waited / 20, 0.5))
                look = functools.partial(self._doors.look, name, time.monotonic())
                now = await self._surely(look, began)
                if not now or (now.owner.key, now.token) != (owner.key, first.token):
                    raise Refused(503, _BUSY, 1)
                door = now

    async def _try(self, relay: Relay, door: Door, relayed: bool) -> bool:
        owner = door.owner
        if owner.status != "active":
            return False
        with self._shifts.visit(owner) as visit:
            if visit:
                relay.on_stream = functools.partial(setattr, visit, "is_stream", True)
                return await relay.to_shift(visit.path, lambda: self._stands(door, None))
        if relayed or not owner.address or owner.worker == self._member.id:
            return False
        return await relay.to_worker(owner.address, lambda: self._stands(door, owner.worker))

    async def _stands(self, door: Door, worker: str | None) -> bool:
        """Whether the token is still the same, and that other `worker` still has the owner."""
        try:
            now = await self._doors.look(door.owner.name, time.monotonic())
        except (Unreachable, OSError):
            return True
        return now is not None and now.token == door.token and worker in (None, now.owner.worker)

    async def _surely(self, step: Callable[[], Awaitable[T]], began: float) -> T:
        """PostgreSQL may be restarting."""
        try:
            async with asyncio.timeout(max(began + self._patience - time.monotonic(), 1)):
                while True:
                    with contextlib.suppress(Unreachable):
                        return await step()
                    await asyncio.sleep(0.5)
        except OSError as error:
            if not isinstance(error, TimeoutError):
                log.warning("The front cannot read an owner's home: %s", error)
            raise Refused(503, _BUSY, 5) from None

    def _is_here(self, owner: Owner) -> bool:
        with self._shifts.visit(owner) as visit:
            return visit is not None

    def _health(self, request: Request) -> Response | None:
        path = request.scope["path"]
        if path == "/health/live":
            return json_reply({"status": "live"})
        if path != "/health/ready":
            return None
        if self._member.is_fresh and not self._shifts.closing:
            return json_reply({"status": "ready"})
        why = "This worker is stopping." if self._shifts.closing else "PostgreSQL is away."
        return json_reply({"status": "not ready", "error": why}, 503)


def _named_in(token: bytes) -> str:
    name, dot, _ = token.decode("latin-1").partition(".")
    return name if dot and NAME.fullmatch(name) else ""


def _is_for_strangers(request: Request) -> bool:
    path = request.scope["path"]
    return request.method == "POST" and (path == SIGN_IN or bool(_HOOK.fullmatch(path)))
