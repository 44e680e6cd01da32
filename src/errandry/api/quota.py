"""A hosted owner's quota: what they have used of it, and what a full home still answers."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from decimal import Decimal

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message, Receive

from errandry.api import usage_shapes as s
from errandry.api.endpoint import caller_of, problem
from errandry.api.shapes import moment
from errandry.core.errors import Full
from errandry.engine.budgets import Budgets
from errandry.engine.disk import Disk
from errandry.ledger.ledger import Ledger

Answer = Callable[[Request], Awaitable[Response]]

# These free room, stop work, or let the owner in to do so. Any other write needs room.
_OPEN_WHEN_FULL = re.compile(
    r"/api/(prune|prepare|notices/seen|devices/invitations|settings/\{key\}"
    r"|.*/(forget|cancel|deny|resolve|undo|pause|end|disable|dismiss|decline|sign-out|hand-back))"
)
_EVENT_BYTES = 4096


@dataclass(frozen=True)
class Rations:
    ledger: Ledger
    budgets: Budgets
    disk: Disk

    async def use(self) -> s.QuotaUse:
        found, (steps, spent, until) = await self.disk.measured(), self.budgets.of_the_quota()
        return s.QuotaUse(
            self.disk.confines.quota,
            steps,
            spent,
            moment(until),
            len(self.disk.confines.live()),
            self.ledger.routines.count("active", "paused"),
            _megabytes(found.bytes),
            [s.Place(name, _megabytes(size)) for name, size in found.places.items()],
        )

    def guarding(self, method: str, path: str, answer: Answer) -> Answer:
        async def freeing(request: Request) -> Response:
            response = await answer(request)
            if self.disk.is_full():
                self.disk.has_changed()
            return response

        async def needing_room(request: Request) -> Response:
            try:
                await self.disk.admit(_EVENT_BYTES)
            except Full as full:
                stranger = caller_of(request.scope).stranger
                return problem("It takes nothing now." if stranger else str(full), 507)
            return await answer(Request(request.scope, metered(request)))

        def metered(request: Request) -> Receive:
            async def receive() -> Message:
                message = await request.receive()
                if size := len(message.get("body", b"")):
                    await self.disk.admit(size)
                return message

            return receive

        if method == "GET":
            return answer
        return freeing if method == "DELETE" or _OPEN_WHEN_FULL.fullmatch(path) else needing_room


def _megabytes(size: int) -> Decimal:
    return round(Decimal(size) / (1 << 20), 1)
