"""Whether this host could do an errand now. It is cheap enough for anyone to ask at any rate."""

import asyncio
import math
import time
from collections.abc import Mapping

from errandry.api.checkup import Check, examine
from errandry.api.health_shapes import Finding

_FRESH_SECONDS, _PATIENCE = 1, 20


class Readiness:
    def __init__(self, checks: Mapping[str, Check]) -> None:
        self._checks, self._turn = checks, asyncio.Lock()
        self._found: list[Finding] = []
        self._at = -math.inf

    async def faults(self) -> list[Finding]:
        async with self._turn:
            if time.monotonic() - self._at > _FRESH_SECONDS:
                self._found = [one for one in await examine(self._checks, _PATIENCE) if not one.ok]
                self._at = time.monotonic()
            return self._found
