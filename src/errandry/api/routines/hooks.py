"""Signed webhooks: making one, and taking what is delivered to it."""

import asyncio
import contextlib
import logging
import math
import re
from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote_plus

from msgspec.structs import replace

from errandry.api.faults import Refused
from errandry.api.routines import hook_shapes as s
from errandry.api.routines.edits import typed_by_owner
from errandry.api.routines.signatures import TOLERANCE_SECONDS, delivery_key, new_secret
from errandry.core.errors import Conflict, ErrandryError, NotFound
from errandry.core.routines import events as r
from errandry.core.routines.routine import Routine, Terms
from errandry.engine.catalog import Catalog
from errandry.engine.routines.making import Routines
from errandry.engine.routines.rounds import Rounds
from errandry.ledger.ledger import Ledger, SideEvent
from errandry.vault.client import Vault

MAX_BODY_BYTES = 1 << 20
MAX_TEXT_CHARS, MAX_NOTICE_CHARS = 16_000, 2000
MAX_IN_A_MINUTE = 60
REMEMBERED_EVENTS = 5000  # A delivery makes three at most, with its run.
_BODY_SECONDS, _RETRY_SECONDS = 30, 60
_SELECTORS = re.compile("[\ufe00-\ufe0f]{2,}|[\U000e0100-\U000e01ef]")
UNSIGNED = (
    "There is no such webhook, or the signature is missing or wrong, or its time is over "
    f"{TOLERANCE_SECONDS // 60} minutes off. Sign as Standard Webhooks or GitHub does."
)

log = logging.getLogger(__name__)


@dataclass
class _Taken:
    """The keys of a hook's deliveries, further back than its fold has them, and the last times."""

    keys: deque[str] = field(default_factory=lambda: deque(maxlen=REMEMBERED_EVENTS))
    times: deque[float] = field(default_factory=lambda: deque(maxlen=MAX_IN_A_MINUTE))


class Webhooks:
    def __init__(
        self, ledger: Ledger, vault: Vault, catalog: Catalog, routines: Routines, rounds: Rounds
    ) -> None:
        self._ledger, self._vault, self._catalog = ledger, vault, catalog
        self._routines, self._rounds = routines, rounds
        self._taken: dict[str, _Taken] = {}
        self._removals: set[asyncio.Task[None]] = set()

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [
            ("POST", "/api/hooks", self.add),
            ("POST", "/api/hooks/{hook}/secret", self.renew),
            ("POST", "/hooks/{hook}", self.receive),
        ]

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Meanwhile, a hook's secret is removed when its trigger ends."""
        try:
            with self._ledger.observing(self._observe):
                yield
        finally:
            await asyncio.gather(*self._removals)

    async def add(self, body: s.NewHook) -> s.Hook:
        """Set up a trigger that a signed request sets off."""
        errand = (body.errand or "").strip()
        title = (body.title or "").strip() or errand.partition("\n")[0][:200] or "Webhook"
        budget = {"daily_steps": body.daily_steps, "daily_spend": body.daily_spend}
        given = {name: value for name, value in budget.items() if value is not None}
        terms = typed_by_owner(replace(Terms("trigger", title, errand=errand), **given))
        needs = self._catalog.bound(body.allow.needs(terms))
        made, events = self._routines.making(terms, body.chat, needs, limits=body.limits)
        hook = await self._with_new_secret(made.id)
        self._ledger.arrange(*events)
        return hook

    async def renew(self, hook: str) -> s.Hook:
        """Give a webhook a new secret. The old one stops working at once."""
        if self._open(hook) is None:
            raise NotFound(f"There is no webhook {hook[:80]!r}, or it has ended.")
        return await self._with_new_secret(hook)

    async def receive(
        self, hook: str, headers: Mapping[str, str], content: AsyncIterator[bytes]
    ) -> s.Delivery:
        """Deliver to a webhook. It takes a signature in place of the token."""
        body, now = await _whole(content), self._ledger.now()
        secret = await self._secret(hook) if self._open(hook) else new_secret()
        key, routine = delivery_key(secret, headers, body, now), self._open(hook)
        if key is None or routine is None:
            raise Refused(401, UNSIGNED)
        taken = self._taken_by(hook)
        if key in taken.keys:
            return s.Delivery("repeat")
        if headers.get("x-github-event") == "ping":
            return s.Delivery("ping")
        if len(taken.times) == MAX_IN_A_MINUTE and 0 <= (age := now - taken.times[0]) < 60:
            problem = f"A webhook takes {MAX_IN_A_MINUTE} deliveries in a minute."
            raise Refused(429, problem, math.ceil(60 - age))
        most = MAX_TEXT_CHARS if routine.terms.errand else MAX_NOTICE_CHARS
        try:
            self._rounds.receive(routine, _text(headers, body, most), key)
        except Conflict as error:
            status = 429 if routine.status == "active" else 503
            raise Refused(status, str(error), _RETRY_SECONDS) from None
        taken.keys.append(key)
        taken.times.append(now)
        return s.Delivery("taken")

    def _open(self, hook: str) -> Routine | None:
        routine = self._ledger.routines.find(hook)
        return routine if routine and _is_hook(routine) and routine.status != "ended" else None

    async def _with_new_secret(self, hook: str) -> s.Hook:
        secret = new_secret()
        await self._vault.store(_secret_name(hook), "", secret)
        return s.Hook(hook, f"/hooks/{hook}", secret)

    async def _secret(self, hook: str) -> str:
        try:
            return await self._vault.release(_secret_name(hook))
        except ErrandryError as error:  # Its words are not for a stranger.
            log.error("Cannot check a delivery to the webhook %s: %s", hook, error)
            raise Refused(503, "It cannot be taken now.", _RETRY_SECONDS) from None

    def _taken_by(self, hook: str) -> _Taken:
        if hook not in self._taken:
            history = self._ledger.routines.history(hook, REMEMBERED_EVENTS)
            taken = _Taken()
            for at, event in history:
                if isinstance(event, r.Received):
                    taken.keys.append(event.key)
                    taken.times.append(at)
            self._taken[hook] = taken
        return self._taken[hook]

    def _observe(self, event: SideEvent) -> None:
        if isinstance(event, r.Ended) and _is_hook(self._ledger.routines.get(event.id)):
            self._taken.pop(event.id, None)
            removal = asyncio.create_task(self._remove_secret(event.id))
            self._removals.add(removal)
            removal.add_done_callback(self._removals.discard)

    async def _remove_secret(self, hook: str) -> None:
        try:
            await self._vault.remove(_secret_name(hook))
        except ErrandryError as error:
            log.error("The secret of the ended webhook %s stays in the vault: %s", hook, error)


def _is_hook(routine: Routine) -> bool:
    terms = routine.terms
    return terms.kind == "trigger" and not (terms.probe or terms.timing or routine.serves)


def _secret_name(hook: str) -> str:
    return f"hook:{hook}"


async def _whole(content: AsyncIterator[bytes]) -> bytes:
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in content:
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise Refused(413, f"A delivery may have {MAX_BODY_BYTES >> 20} MB.")
    except TimeoutError:
        raise Refused(408, f"A delivery must arrive in {_BODY_SECONDS} seconds.") from None
    return bytes(body)


def _text(headers: Mapping[str, str], body: bytes, most: int) -> str:
    """Without the characters that a model would read and a person would not see."""
    text, event = body.decode(errors="replace"), headers.get("x-github-event", "")
    if text.startswith("payload=") and "urlencoded" in headers.get("content-type", ""):
        text = unquote_plus(text.removeprefix("payload="))
    cut = f"\n[Cut here: it has {len(text):,} characters.]" * (len(text) > most)
    seen = (c for c in _SELECTORS.sub("", text[:most]) if c.isprintable() or c.isspace())
    text = "".join(seen).strip() + cut or "(an empty delivery)"
    return f"GitHub event: {event}\n{text}" if re.fullmatch("[a-z_]{1,40}", event) else text
