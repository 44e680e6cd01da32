"""Sending a request that has been permitted: past the address guard, with its secrets put in."""

import contextlib
from collections.abc import AsyncIterator, Callable, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from errandry.core.arrangements import SecretStored
from errandry.core.errors import ErrandryError
from errandry.core.http import HttpRequest, Url, header
from errandry.core.standing import Standing
from errandry.egress.client import Client, Incoming, opens_socket
from errandry.egress.dial import NotSent, Prelude, Refused, Wire
from errandry.egress.guard import Guard
from errandry.egress.swap import Swap, carries
from errandry.vault.client import Vault

# Local servers take any word as their key, and stripping "none" from replies would mangle them.
_SHORTEST_REAL_KEY = 12
_WITHHELD = b"[Errandry withheld this reply: it is compressed, so a secret could hide in it.]"


class Key(NamedTuple):
    """An owner's key, which no cell handles. It needs TLS or loopback unless `in_clear`.

    It has its `value` only if that was fetched ahead, for the one call that it is to serve.
    """

    name: str
    header: str
    prefix: str = ""
    in_clear: bool = False
    value: str = ""


class Outbound:
    def __init__(
        self, client: Client, vault: Vault, standing: Standing, env: Mapping[str, str]
    ) -> None:
        self._client, self._vault, self._standing, self._env = client, vault, standing, env
        self.own_ports: frozenset[int] = frozenset()
        self.listens_at: Callable[[str], bool] | None = None

    def guard(self, *also: str) -> Guard:
        allowed, tenancy = frozenset({*self._standing.addresses, *also}), self._standing.tenancy
        opened = tenancy.reachable if tenancy else None
        return Guard(allowed, self.own_ports, self.listens_at, opened)

    def has_key(self, name: str) -> bool:
        stored = self._standing.secrets.get(name)
        return bool(self._env.get(name, "").strip() or (stored and not stored.endpoint))

    async def fetched(self, key: Key) -> Key:
        value = key.value or self._env.get(key.name, "").strip()
        return key._replace(value=value or await self._vault.release(key.name))

    def secrets_in(self, request: HttpRequest) -> list[SecretStored]:
        """The secrets whose surrogates stand in their own header, on the way to their own host."""
        mine = self._bound_to(request.url)
        return [
            secret for secret in mine if carries(request.headers, secret.header, secret.surrogate)
        ]

    def misplaced_in(self, request: HttpRequest) -> list[SecretStored]:
        """The secrets whose surrogates stand in another header, or go to another host."""
        placed, said = self.secrets_in(request), repr(request.headers)
        stored = (secret for secret in self._standing.secrets.values() if secret.surrogate)
        return [secret for secret in stored if secret.surrogate in said and secret not in placed]

    @contextlib.asynccontextmanager
    async def exchange(
        self,
        request: HttpRequest,
        *,
        repeatable: bool,
        swap_in: bool = False,
        provider: bool = False,
        key: Key | None = None,
        patience: float = 120,
        confidential: bool = False,
    ) -> AsyncIterator[Incoming]:
        """A `provider` is at an address that the owner set, which may be on their own network.

        A `confidential` request, like one that is given a secret here, needs TLS or loopback.
        """
        if opens_socket(request) and (bound := self._bound_to(request.url)):
            raise Refused(
                f"No WebSocket is opened to {request.url.endpoint}: the secret {bound[0].name} is"
                " bound to it, and could come back in a message."
            )
        swap, headers = Swap(), request.headers
        used = self.secrets_in(request) if swap_in else []
        try:
            # A host may echo a secret that it got earlier, so every reply from it is stripped.
            for secret in self._bound_to(request.url):
                value = await self._vault.release(secret.name, secret.endpoint)
                swap.hide(value, secret.surrogate)
                if secret in used:
                    headers = swap.reveal(headers, secret.header, secret.surrogate, value)
            if key:
                value = (await self.fetched(key)).value
                headers += ((key.header, key.prefix + value),)
                if len(value) >= _SHORTEST_REAL_KEY:
                    swap.hide(value, f"[{key.name}]")
        except ErrandryError as error:
            raise NotSent(str(error)) from None
        if swap:
            whole = (pair for pair in headers if pair[0] not in ("accept-encoding", "range"))
            headers = (*whole, ("accept-encoding", "identity"))

        confidential |= bool(used or (key and not key.in_clear))
        async with self._client.exchange(
            replace(request, headers=headers),
            self.guard(request.url.endpoint) if provider else self.guard(),
            repeatable=repeatable,
            patience=patience,
            loopback_only=request.url.scheme == "http" and confidential,
        ) as reply:
            if not swap:
                yield reply
            elif header(reply.headers, "content-encoding") not in ("", "identity"):
                yield Incoming(reply.status, (("content-type", "text/plain"),), _only(_WITHHELD))
            else:
                clean = swap.scrub_headers(reply.headers)
                yield Incoming(reply.status, clean, swap.scrub_stream(reply.body))

    async def probe(self, provider_url: str) -> None:
        """Raise NotSent unless a connection can be made. Nothing is sent."""
        (await self.dial(Url.parse(provider_url))).writer.close()

    async def dial(
        self, provider: Url, loopback_only: bool = False, prelude: Prelude | None = None
    ) -> Wire:
        guard = self.guard(provider.endpoint)
        return await self._client.dialer.dial(provider, guard, loopback_only, prelude)

    def _bound_to(self, url: Url) -> list[SecretStored]:
        return [s for s in self._standing.secrets.values() if s.endpoint == url.endpoint]


async def _only(data: bytes) -> AsyncIterator[bytes]:
    yield data
