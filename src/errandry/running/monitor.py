"""Pinging an outside monitor while the daemon is ready, so that its silence raises the alarm."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable, Sized

from errandry.core.arrangements import SecretRemoved, SecretStored
from errandry.core.errors import ErrandryError, InvalidInput, NotFound
from errandry.core.http import HttpRequest, Url
from errandry.egress.outbound import Outbound
from errandry.ledger.ledger import Ledger
from errandry.vault.client import Vault

SECRET = "MONITOR_URL"
# Within the minute that Uptime Kuma expects unless told otherwise.
PING_SECONDS, _PATIENCE = 50, 9
_REPLY_BYTES = 1 << 16
# Healthchecks.io answers these with the status 200.
_NOT_COUNTED = {
    b"OK (not found)": "knows no such check",
    b"OK (rate limited)": "gets too many pings for this check",
}

log = logging.getLogger(__name__)


class Monitor:
    """Whoever has the URL can hide an outage, so it is kept in the vault and shown nowhere."""

    def __init__(self, ledger: Ledger, vault: Vault, outbound: Outbound) -> None:
        self._ledger, self._vault, self._outbound = ledger, vault, outbound
        self._known: tuple[SecretStored, Url] | None = None
        self.pinged_at: float | None = None
        self.trouble = ""

    @property
    def is_set(self) -> bool:
        return SECRET in self._ledger.standing.secrets and not self._ledger.standing.tenancy

    async def url(self) -> Url:
        """It is remembered, or the vault's process could never rest."""
        if (stored := self._ledger.standing.secrets.get(SECRET)) is None:
            raise NotFound("No monitor is set. Set one with `errandry monitor set`.")
        if not self._known or self._known[0] is not stored:
            self._known = stored, _parsed(await self._vault.release(SECRET))
        return self._known[1]

    async def set(self, typed: str) -> None:
        """It is kept only if a first ping is taken."""
        await self._ping(url := _parsed(typed))
        await self._vault.store(SECRET, "", str(url))
        self._ledger.arrange(SecretStored(SECRET))
        self.trouble = ""

    async def remove(self) -> None:
        if self.is_set:
            self._ledger.arrange(SecretRemoved(SECRET))
            await self._vault.remove(SECRET)
        self.pinged_at, self.trouble = None, ""

    async def keep(self, faults: Callable[[], Awaitable[Sized]]) -> None:
        clock = asyncio.get_running_loop().time
        while True:
            began = clock()
            await self.beat(faults)
            await asyncio.sleep(began + PING_SECONDS - clock())

    async def beat(self, faults: Callable[[], Awaitable[Sized]]) -> None:
        if not self.is_set:
            return
        before, trouble = self.trouble, ""
        try:
            if await faults():
                raise ErrandryError("The monitor is not pinged, since Errandry is not ready.")
            await self._ping(await self.url())
        except ErrandryError as error:
            trouble = str(error)
        self.trouble = trouble
        if trouble != before:
            log.warning("%s", trouble or "The monitor is pinged again.")

    async def check(self, daemon: bool) -> str:
        """For `doctor`. It sends no ping, which would say that a daemon is well."""
        url = await self.url()
        if self.trouble:
            raise ErrandryError(self.trouble)
        await self._outbound.probe(url.origin)
        if not daemon:
            raise ErrandryError(f"No daemon runs to ping {url.authority}. Use `errandry up`.")
        return f"{url.authority} is pinged every {PING_SECONDS} seconds."

    async def _ping(self, url: Url) -> None:
        request, body = HttpRequest("GET", url, (("user-agent", "Errandry"),)), b""
        who = f"The monitor at {url.authority}"
        try:
            async with (
                asyncio.timeout(_PATIENCE),
                self._outbound.exchange(request, repeatable=True, provider=True) as reply,
            ):
                async for chunk in reply.body:
                    if len(body := body + chunk) > _REPLY_BYTES:
                        break
        except TimeoutError:
            raise ErrandryError(f"{who} did not answer in {_PATIENCE} seconds.") from None
        except ErrandryError as error:
            raise ErrandryError(f"{who} was not reached. {error}") from None
        why = _NOT_COUNTED.get(body.strip())
        if why or not 200 <= reply.status < 300:
            advice = "Copy its ping or push URL again, and see that it is not paused."
            raise ErrandryError(f"{who} {why or f'answered {reply.status}'}. {advice}")
        self.pinged_at = self._ledger.now()


def _parsed(typed: str) -> Url:
    with contextlib.suppress(InvalidInput):  # Its message would quote the secret.
        return Url.parse(typed)
    raise InvalidInput(
        "A monitor's URL begins with https:// or http://, and holds no user name or password."
    )
