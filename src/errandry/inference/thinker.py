"""The host's side of a model call: it hands the agent a prompt, and carries its requests.

The agent names only a path. The address and the key are added here, where no model code runs.
"""

import asyncio
import contextlib
import functools
import logging
import re
import time
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from errandry.cell.launch import Sandbox
from errandry.cell.peer import Call, CellLost, Peer, Role
from errandry.cell.plan import Plan
from errandry.core.conversation import Failure, Inference, Model, Prompt, Reply, Said
from errandry.core.errors import Conflict, ErrandryError, InvalidInput
from errandry.core.http import HttpRequest, Url, header
from errandry.core.standing import Standing
from errandry.core.tenancy import NO_MODEL
from errandry.egress.client import retry_after
from errandry.egress.outbound import Key, Outbound
from errandry.inference import choose, roles
from errandry.inference.embedded import Embedded
from errandry.inference.providers import Rates, Route, route

if TYPE_CHECKING:
    from errandry.inference.lent import Lent

SILENCE_SECONDS, CALL_SECONDS, TRIAL_SECONDS = 300, 1800, 90
MAX_REPLY_BYTES = 64 << 20
_MAX_REQUESTS = 4
_PATHS = {
    "openai": ("/chat/completions",),
    "anthropic": ("/messages",),
    "ollama": ("/api/chat", "/api/show"),
}
_AGENT = Role("agent", "errandry.agent", frozenset({"infer", "say"}))
_BUG = b"Errandry itself failed. Whoever runs it can see why in errandry.log."
_PRICES = Role("prices", "errandry.inference.prices")
_WHERE_TO_MEND = re.compile(r"(: correct it in the environment)?,? (or run|with) `errandry setup`")
_decode_reply = msgspec.json.Decoder(Reply | Failure).decode
_url = functools.lru_cache(16)(Url.parse)

log = logging.getLogger(__name__)


class Thinker:
    def __init__(
        self,
        sandbox: Sandbox,
        outbound: Outbound,
        standing: Standing,
        env: Mapping[str, str],
        tell: Callable[[str], None],
        lent: "Lent | None" = None,
    ) -> None:
        """Only a hosted home has `lent`."""
        self._sandbox, self._outbound, self._standing = sandbox, outbound, standing
        self._env, self._tell, self._lent = env, tell, lent
        self.agent = Peer(sandbox, _AGENT, Plan(vital=True))
        self.embedded = Embedded(sandbox, env, tell)
        self._picked: choose.Choice | None = None
        self._resting: dict[Route, float] = {}
        self._rates: dict[Model, Rates | None] = {}

    def is_chosen(self) -> bool:
        return self._named() is not None

    def choice(self) -> choose.Choice | None:
        """The owner's or the operator's, or else the one that an errand has had to make."""
        return self._named() or self._picked

    async def primary(self) -> Route:
        """Raises InvalidInput if the owner's choice makes no sense."""
        if (choice := self.choice()) is None:
            if (choice := choose.by_key(self._outbound)) is None and self._lent:
                raise Conflict(NO_MODEL)
            choice = choice or await choose.on_this_machine(self._env, self._outbound)
            self._picked = choice
            self._tell(choice.why)
        return self._route(choice)

    def assigned(self, role: str) -> Route | None:
        """The model that is named for a role, or the main one if Errandry has picked that."""
        settings = self._standing.settings
        if role == "main":
            return self._route(choice) if (choice := self.choice()) else None
        to = roles.assigned(role, settings)
        if to and role in roles.HELPING and (main := self.assigned("main")):
            same = (str(main.model), main.url) == (str(to.model), to.url)
            return main if same and not main.lent else to
        return to

    async def routes(self, in_subtask: bool) -> list[Route]:
        """A task's own model, and then its fallback."""
        own = (in_subtask and self.assigned("subtask")) or await self.primary()
        return [own, *filter(None, [self.assigned("fallback")])]

    def willing(self, routes: list[Route]) -> list[Route]:
        """Without those that have asked to be left alone for now, unless all have."""
        return [one for one in routes if self._resting.get(one, 0) <= time.monotonic()] or routes

    def page_size(self, in_subtask: bool = False) -> int:
        """How many characters of one result to show: about a tenth of the model's window."""
        window = 8192
        with contextlib.suppress(ErrandryError):
            if to := (in_subtask and self.assigned("subtask")) or self.assigned("main"):
                # The embedded model gets the least: on a CPU each 100 characters take a second.
                window = 0 if to.model.provider == "local" else to.model.window
        return max(1500, min(16_000, window * 3 // 10))

    async def think(self, to: Route, prompt: Prompt, say: Callable[[str], None]) -> Reply | Failure:
        reply = await self._think(to, prompt, say)
        if self._lent and isinstance(reply, Failure):
            plain = replace(reply, message=_plain(reply.message))
            return self._lent.discreet(reply) if to.lent else plain
        return reply

    async def _think(
        self, to: Route, prompt: Prompt, say: Callable[[str], None]
    ) -> Reply | Failure:
        if to.hosted and not self._way_to(to).has_key(to.key_name):
            advice = "Run" if self._lent else f"Set {to.key_name}, or run"
            advice += f" `errandry secrets set {to.key_name}`."
            return Failure(f"There is no key for it. {advice}", passing=False)
        try:
            way = self._key_of(to) if to.url else await self.embedded.server()
            async with asyncio.timeout(CALL_SECONDS):
                reply = await self._converse(to, way, prompt, say)
        except TimeoutError:
            return Failure(f"It did not finish in {CALL_SECONDS} seconds.", passing=True)
        except (ErrandryError, msgspec.DecodeError) as error:
            return Failure(str(error), passing=isinstance(error, CellLost))
        if isinstance(reply, Failure):
            self._resting[to] = time.monotonic() + (reply.retry_after or 0)
        elif reply.cost is None and (rates := await self._rates_of(to)):
            reply = replace(reply, cost=rates.cost(reply.usage))
        return reply

    async def try_out(self, to: Route, key: Key | None) -> None:
        """Raise unless a server's model answers a few words, which hold nothing of the owner's."""
        if to.lent:  # No budget counts a trial.
            raise Conflict("This is the model that the operator lends. Give it an errand.")
        prompt = Prompt(to.model, "", (), (), [Said("Reply with the one word OK.")])
        try:
            async with asyncio.timeout(TRIAL_SECONDS):
                reply = await self._converse(to, key, prompt, lambda _: None)
        except TimeoutError:
            reply = Failure(f"It did not answer in {TRIAL_SECONDS} seconds.", passing=True)
        if isinstance(reply, Failure):
            raise (ErrandryError if reply.passing else InvalidInput)(_plain(reply.message))

    def key_for(self, to: Route, role: str) -> Key | None:
        """A provider's key goes to another server only if that is the main model's, and safely."""
        if not to.url:
            return None
        if to.hosted:
            return Key(to.key_name, to.key_header, to.key_prefix)
        if self._way_to(to).has_key(own := roles.SLOTS[role].own_key):
            return Key(own, to.key_header, to.key_prefix, in_clear=True)
        if role != "main":
            return self.shared_key(to, role)
        if self._way_to(to).has_key(to.key_name) and _url(to.url).is_confidential:
            return Key(to.key_name, to.key_header, to.key_prefix)
        return None

    def shared_key(self, to: Route, role: str) -> Key | None:
        """A helping model at the very address of the main one gets the same key."""
        main = self.assigned("main") if role in roles.HELPING else None
        if main and not main.lent and (main.url, main.model.dialect) == (to.url, to.model.dialect):
            return self.key_for(main, "main")
        return None

    def close(self) -> None:
        self.agent.close()
        self.embedded.close()

    def _named(self) -> choose.Choice | None:
        own = choose.named(self._env, self._standing.settings)
        return own or (self._lent.choice() if self._lent else None)

    def _route(self, choice: choose.Choice) -> Route:
        if choice.lent and self._lent and self._lent.route:
            return self._lent.route
        return route(choice.spec, choice.url, self._standing.settings)

    def _way_to(self, to: Route) -> Outbound:
        return self._lent.outbound if self._lent and to.lent else self._outbound

    def _key_of(self, to: Route) -> Key | None:
        """That of the first role which has this very model and server, and a key for them."""
        if to.hosted or to.lent:
            return self.key_for(to, "main")
        keys = (self.key_for(to, role) for role in roles.SLOTS if self.assigned(role) == to)
        return next(filter(None, keys), None)

    async def _converse(
        self, to: Route, way: Peer | Key | None, prompt: Prompt, say: Callable[[str], None]
    ) -> Reply | Failure:
        """`way` is the embedded model's server, or the key for another."""
        carrying: list[asyncio.Task[None]] = []
        try:
            async with self.agent.open("think", msgspec.msgpack.encode(prompt)) as call:
                if isinstance(way, Key):  # The vault works while the agent writes its request.
                    with contextlib.suppress(ErrandryError):  # Sending it then says what is wrong.
                        way = await self._way_to(to).fetched(way)
                async for method, payload in call:
                    if method == "say":
                        say(payload.decode(errors="replace"))
                        continue
                    head, _, body = payload.partition(b"\n")
                    path = head.decode(errors="replace")
                    if path not in _PATHS[to.model.dialect] or len(carrying) >= _MAX_REQUESTS:
                        raise CellLost("The agent asked for a request that it may not make.")
                    carrying.append(asyncio.create_task(self._carry(to, way, path, body, call)))
                reply: Reply | Failure = _decode_reply(call.result or b"")
                return reply
        finally:
            for task in carrying:
                task.cancel()

    async def _carry(
        self, to: Route, way: Peer | Key | None, path: str, body: bytes, agent: Call
    ) -> None:
        try:
            if isinstance(way, Peer):
                async with way.open("complete", body) as completion:
                    async for method, payload in completion:
                        agent.send(method, payload)
            else:
                await self._post(to, way, path, body, agent)
            agent.send("end")
        except ErrandryError as error:
            agent.send("broken", str(error).encode())
        except Exception:  # Or the agent would wait for the rest until the call's time is up.
            log.exception("Carrying a request to the model crashed")
            agent.send("broken", _BUG)

    async def _post(self, to: Route, key: Key | None, path: str, body: bytes, agent: Call) -> None:
        headers = (("content-type", "application/json"), ("user-agent", "Errandry"), *to.headers)
        async with self._way_to(to).exchange(
            HttpRequest("POST", _url(to.url + path), headers, body),
            repeatable=True,
            provider=True,
            key=key,
            patience=SILENCE_SECONDS,
        ) as reply:
            wait = retry_after(header(reply.headers, "retry-after"), time.time())
            head = Inference(reply.status, header(reply.headers, "content-type"), wait)
            agent.send_soon("head", msgspec.json.encode(head))
            size = 0
            async for chunk in reply.body:
                if (size := size + len(chunk)) > MAX_REPLY_BYTES:
                    raise ErrandryError(f"The reply is over {MAX_REPLY_BYTES >> 20} MB.")
                agent.send_soon("chunk", chunk)

    async def _rates_of(self, to: Route) -> Rates | None:
        settings = self._standing.settings
        own = settings.input_price is not None or settings.output_price is not None
        if own and not to.lent and to == self.assigned("main"):
            fresh = settings.input_price or Decimal(0)
            return Rates(fresh, settings.output_price or Decimal(0), fresh, fresh)
        if to.hosted and to.model not in self._rates:
            prices = Peer(self._sandbox, _PRICES, Plan(vital=True))
            with contextlib.closing(prices), contextlib.suppress(ErrandryError):
                found = await prices.call("price", msgspec.json.encode(to.model))
                self._rates[to.model] = msgspec.json.Decoder(Rates | None).decode(found)
        return self._rates.get(to.model) if to.hosted else None


def _plain(why: str) -> str:
    """Whoever tries a model out is where it is mended, and a hosted owner has no environment."""
    return _WHERE_TO_MEND.sub("", why).replace("ERRANDRY_MODEL_URL", "its address")
