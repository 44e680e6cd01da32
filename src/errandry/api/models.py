"""Choosing the model for each role, together with its server and its key."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any

from errandry.api import model_shapes as m
from errandry.api import shapes as s
from errandry.api.setup import Setup, checked_secret
from errandry.core.errors import Conflict, InvalidInput, NotFound
from errandry.core.http import Url
from errandry.core.tenancy import NO_EMBEDDED
from errandry.egress.outbound import Key, Outbound
from errandry.inference import choose
from errandry.inference.local import files
from errandry.inference.providers import OWN_KEY, PROVIDERS, Route, route
from errandry.inference.roles import SLOTS
from errandry.inference.thinker import Thinker
from errandry.vault.client import Vault

MAX_NAME_CHARS = 200
_ON_TRIAL = "the key on trial"  # No secret of the owner's can have this name.
_OVERRIDES = ("ERRANDRY_MODEL", "ERRANDRY_MODEL_URL")


class Models:
    def __init__(
        self,
        setup: Setup,
        thinker: Thinker,
        vault: Vault,
        outbound: Outbound,
        env: Mapping[str, str],
    ) -> None:
        self._setup, self._thinker, self._vault = setup, thinker, vault
        self._outbound, self._env = outbound, env
        self._choosing = asyncio.Lock()

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [
            ("GET", "/api/models", self.show),
            ("PUT", "/api/models/{role}", self.choose),
            ("POST", "/api/models/{role}/test", self.test),
        ]

    def show(self) -> m.ModelsView:
        """Say which model is in use, and which providers have a key. No server is asked."""
        now = self._thinker.choice() or choose.Choice("")
        chosen = {
            role: self._view(*slot.of(self._setup.settings()), slot.own_key)
            for role, slot in SLOTS.items()
        }
        state, detail = self._thinker.embedded.state()
        return m.ModelsView(
            self._view(now.spec, now.url, OWN_KEY),
            self._thinker.is_chosen(),
            [name for name in _OVERRIDES if self.place_of(name) == "environment"],
            chosen["main"],
            chosen["fallback"],
            [self._provider(prefix) for prefix in PROVIDERS],
            m.EmbeddedView(state, detail, files.bytes_so_far() if state == "preparing" else 0),
            chosen["subtask"],
            chosen["summary"],
            now.lent,
            chosen["screen"],
        )

    async def ollama(self) -> m.OllamaView:
        """The chat models of the Ollama on this machine, or at OLLAMA_HOST."""
        if self._setup.hosted:
            return m.OllamaView("", [])
        url = choose.ollama_url(self._env)
        return m.OllamaView(url, await choose.ollama_models(url, self._outbound))

    async def choose(self, role: m.Role, body: m.NewModel) -> m.ModelsView:
        """Choose the model for a role, and put its key in the vault."""
        slot, (spec, url) = SLOTS[role], self._spelled_out(role, body)
        to = route(spec, url, self._setup.settings())
        typed = checked_secret(body.key) if body.key.strip() else ""
        elsewhere = self._env.get("ERRANDRY_MODEL_URL", "") if role == "main" and typed else ""
        if elsewhere and Url.parse(elsewhere).origin != Url.parse(to.url).origin:
            raise Conflict(
                f"This key would go to {Url.parse(elsewhere).endpoint}, as ERRANDRY_MODEL_URL is"
                " set. Start Errandry without that variable first."
            )
        async with self._choosing:
            key = self._key(role, to, bool(typed), body.keep_key)
            if body.check and key and typed and self.place_of(key.name) != "environment":
                await self._try_with(to, key, typed)
            elif body.check and to.url:
                await self._try(to, key)

            # The old key goes before the address changes, and the new one comes after.
            own_server = bool(to.url) and not to.hosted
            stale = typed or not key or key.name != slot.own_key
            if own_server and stale and self._is_stored(slot.own_key):
                await self._setup.remove_secret(slot.own_key)
            if typed:
                await self._vault.unlock()
            self._setup.change({slot.model: spec, slot.url: to.url if own_server else ""})
            if key and typed:
                await self._setup.store_secret(key.name, s.NewSecret(typed))
        if body.check and not to.url:
            self._thinker.embedded.begin()
        return self.show()

    async def test(self, role: m.Role) -> m.ModelsView:
        """Ask a role's model for one word. An error says why none came."""
        if (to := self._thinker.assigned(role)) is None:
            raise NotFound(f"No {role} model is chosen yet.")
        if not to.url:
            raise Conflict("The embedded model has no server or key to try. Give it an errand.")
        await self._try(to, self._thinker.key_for(to, role))
        return self.show()

    def _spelled_out(self, role: m.Role, body: m.NewModel) -> tuple[str, str]:
        if body.provider == "local":
            if self._setup.hosted:
                raise Conflict(NO_EMBEDDED)
            if body.name or body.url or body.key:
                raise InvalidInput("The embedded model takes no name, address or key.")
            return "local", ""
        if body.provider not in PROVIDERS:
            known = ", ".join([*PROVIDERS, "local"])
            raise InvalidInput(f"There is no provider {body.provider[:80]!r}. There are: {known}.")
        provider = self._provider(body.provider)
        name = body.name.strip() or provider.default_model
        if not name or len(name) > MAX_NAME_CHARS or not name.isprintable():
            raise InvalidInput(f"Give the model's name, in up to {MAX_NAME_CHARS} characters.")
        url, (old_spec, old_url) = body.url.strip() or provider.url, self._now(role)
        # A server that is set up as `openai:` stays so, as it may rely on that provider's key.
        as_before = provider.id == "other" and old_spec.startswith("openai:") and url == old_url
        return f"{'openai' if as_before else provider.id}:{name}", url

    def _now(self, role: m.Role) -> tuple[str, str]:
        return SLOTS[role].of(self._setup.settings())

    def _key(self, role: m.Role, to: Route, typed: bool, keep: bool) -> Key | None:
        """The key that this server is to get. One that was another server's stays behind."""
        own, held = SLOTS[role].own_key, self._thinker.key_for(to, role)
        if to.hosted or not to.url:
            return held
        if held and not (keep or self._stays(role, to)):
            # With no key of its own, the main model's server would be sent the provider's.
            lent = role == "main" and not typed and self._outbound.has_key(to.key_name)
            if name := own if self.place_of(own) == "environment" else lent and to.key_name:
                raise Conflict(
                    f"{name} would go to {Url.parse(to.url).endpoint}, which it was not given"
                    " for. Agree to keep the key, or remove it first."
                )
            held = self._thinker.shared_key(to, role)
        return Key(own, to.key_header, to.key_prefix, in_clear=True) if typed else held

    def _stays(self, role: m.Role, to: Route) -> bool:
        spec, url = self._now(role)
        same_server = bool(url) and Url.parse(url).origin == Url.parse(to.url).origin
        return same_server and (not to.key_name or spec.startswith(f"{to.model.provider}:"))

    async def _try(self, to: Route, key: Key | None) -> None:
        if to.hosted and not to.lent and not self._outbound.has_key(to.key_name):
            title = PROVIDERS[to.model.provider].title
            raise InvalidInput(f"{title} needs an API key. Make one in your account there.")
        await self._thinker.try_out(to, key)

    async def _try_with(self, to: Route, key: Key, value: str) -> None:
        """A wrong key must not take the place of one that works."""
        await self._vault.store(_ON_TRIAL, "", value)
        try:
            await self._thinker.try_out(to, key._replace(name=_ON_TRIAL))
        finally:
            await self._vault.remove(_ON_TRIAL)

    def _is_stored(self, name: str) -> bool:
        return any(secret.name == name for secret in self._setup.secrets())

    def place_of(self, name: str) -> m.KeyPlace:
        if self._env.get(name, "").strip():
            return "environment"
        return "vault" if self._outbound.has_key(name) else ""

    def _provider(self, prefix: str) -> m.ProviderView:
        one = PROVIDERS[prefix]
        url = choose.ollama_url(self._env) if prefix == "ollama" else one.url
        hosted, key = bool(one.key_name), self.place_of(one.key_name)
        return m.ProviderView(prefix, one.title, one.default_model, url, hosted, one.key_name, key)

    def _view(self, spec: str, url: str, own_key: str) -> m.ChoiceView:
        prefix, _, name = (part.strip() for part in spec.partition(":"))
        return m.ChoiceView(prefix.lower(), name, _without_login(url), self.place_of(own_key))


def _without_login(url: str) -> str:
    """One from the environment has not been checked, and what is wrong with it may be a key."""
    return "" if {"@", "?", "#"} & set(url) else url
