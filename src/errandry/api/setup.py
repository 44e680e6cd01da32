"""The owner's arrangements: settings, allowed addresses, shared folders and secrets."""

import asyncio
import os
import re
import secrets
import zoneinfo
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from errandry.api import shapes as s
from errandry.api.faults import reason
from errandry.api.lending import check_apart, check_contents
from errandry.api.setting_words import stored_form
from errandry.core import arrangements as a
from errandry.core.errors import Conflict, InvalidInput, NotFound
from errandry.core.http import Url
from errandry.core.notices import rationing
from errandry.core.settings import Settings
from errandry.core.standing import changed
from errandry.core.tenancy import CAPPED, NO_EMBEDDED, Tenancy, refusal
from errandry.egress.client import HOP_HEADERS
from errandry.egress.outbound import Outbound
from errandry.engine.folders import NAME
from errandry.engine.zone import zone_of
from errandry.inference.providers import route
from errandry.ledger.ledger import Ledger
from errandry.vault.client import Vault

SHORTEST_SECRET = 8


class Setup:
    """`forbidden` are the folders that no share may overlap: Errandry's home and its code."""

    def __init__(
        self, ledger: Ledger, vault: Vault, outbound: Outbound, forbidden: list[Path]
    ) -> None:
        self._ledger, self._standing, self._vault = ledger, ledger.standing, vault
        self._outbound, self._forbidden = outbound, forbidden

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [
            ("GET", "/api/network", self.addresses),
            ("POST", "/api/network", self.allow),
            ("DELETE", "/api/network/{address}", self.disallow),
            ("GET", "/api/shares", self.shares),
            ("POST", "/api/shares", self.share),
            ("DELETE", "/api/shares/{name}", self.unshare),
            ("GET", "/api/secrets", self.secrets),
            ("PUT", "/api/secrets/{name}", self.store_secret),
            ("DELETE", "/api/secrets/{name}", self.remove_secret),
            ("PUT", "/api/vault/passphrase", self.protect),
            ("GET", "/api/settings", self.settings),
            ("PATCH", "/api/settings", self.change),
            ("PUT", "/api/settings/{key}", self.set),
            ("DELETE", "/api/settings/{key}", self.unset),
        ]

    @property
    def hosted(self) -> bool:
        return self._standing.tenancy is not None

    def can_allow(self) -> bool:
        """Whether there is any private address that `allow` would take."""
        return not (tenancy := self._standing.tenancy) or bool(tenancy.reachable)

    def settings(self) -> Settings:
        """Show the settings."""
        return self._standing.settings

    def set(self, key: str, body: s.NewValue) -> Settings:
        """Change one setting. Its value is given as text."""
        return self._change({key: body.value.strip()})

    def unset(self, key: str) -> Settings:
        """Put one setting back to its default."""
        return self._change({key: None})

    def change(self, body: dict[str, s.Text]) -> Settings:
        """Change several settings, all or none. An empty text puts one back to its default."""
        return self._change({key: text.strip() or None for key, text in body.items()})

    def addresses(self) -> list[str]:
        """List the private addresses that count as public sites."""
        return sorted(self._standing.addresses)

    def allow(self, body: s.NewAddress) -> list[str]:
        """Treat one private HOST:PORT as a public site."""
        url = _endpoint(body.address)
        if why := self._outbound.guard(url.endpoint).refusal(url):
            raise InvalidInput(why if self.hosted else f"{why} It can never be allowed.")
        self._ledger.arrange(a.AddressSet(url.endpoint, allowed=True))
        return self.addresses()

    def disallow(self, address: str) -> list[str]:
        """Refuse a private address again."""
        if (endpoint := _endpoint(address).endpoint) not in self._standing.addresses:
            raise NotFound(f"{endpoint} is not allowed now. `errandry network list` shows what is.")
        self._ledger.arrange(a.AddressSet(endpoint, allowed=False))
        return self.addresses()

    def shares(self) -> list[s.ShareView]:
        """List the shared folders."""
        return [s.ShareView(x.name, x.path, x.writable) for x in self._standing.shares.values()]

    async def share(self, body: s.NewShare) -> s.ShareView:
        """Share a folder, read-only or as an overlay whose changes are applied apart."""
        self._standing.refuse_if_hosted("no folder can be shared", "Attach files to an errand.")
        typed = "" if "\0" in body.path else os.path.expanduser(body.path)
        if not os.path.isabs(typed) or not os.path.isdir(typed):
            raise InvalidInput(f"{body.path!r} is not the full path of a folder.")
        path = Path(typed).resolve()
        name = body.name or re.sub(r"[^\w.-]+", "-", path.name).strip(".-")
        check_apart(path, self._forbidden)
        if not NAME.fullmatch(name):
            raise InvalidInput(f"{name!r} cannot name a share. Use letters, digits and dashes.")
        await asyncio.to_thread(check_contents, path)
        if (taken := self._standing.shares.get(name)) and taken.path != str(path):
            raise InvalidInput(f"{taken.path} is already shared as {name}. Give another name.")
        self._ledger.arrange(a.Shared(name, str(path), body.writable))
        return s.ShareView(name, str(path), body.writable)

    def unshare(self, name: str) -> list[s.ShareView]:
        """Stop sharing a folder."""
        if name not in self._standing.shares:
            raise NotFound(f"No folder is shared as {name!r}. `errandry share list` shows those.")
        self._ledger.arrange(a.Unshared(name))
        return self.shares()

    def secrets(self) -> list[s.SecretView]:
        """List the secrets. No operation gives a value back."""
        return [s.SecretView(x.name, x.endpoint, x.header) for x in self._standing.secrets.values()]

    async def store_secret(self, name: str, body: s.NewSecret) -> s.SecretView:
        """Put a secret in the vault. With a host, commands get a surrogate for it in $NAME."""
        if not re.fullmatch(r"[A-Z][A-Z0-9_]{0,63}", name):
            raise InvalidInput(f"{name!r} cannot name a secret. Write it like GITHUB_TOKEN.")
        value, header = checked_secret(body.value), body.header.lower()
        stored = a.SecretStored(name)
        if body.host:
            if len(value) < SHORTEST_SECRET:
                raise InvalidInput(
                    f"A secret for commands needs {SHORTEST_SECRET} characters or more."
                )
            if not re.fullmatch(r"[a-z0-9_-]+", header) or header in {"host", *HOP_HEADERS}:
                raise InvalidInput(f"{body.header!r} cannot carry a secret. Try Authorization.")
            url = Url.typed(body.host)
            surrogate = f"errandry-surrogate-{secrets.token_hex(12)}"
            stored = a.SecretStored(name, url.endpoint, header, surrogate)
        await self._vault.store(name, stored.endpoint, value)
        self._ledger.arrange(stored)
        return s.SecretView(name, stored.endpoint, stored.header)

    async def remove_secret(self, name: str) -> list[s.SecretView]:
        """Remove a secret from the vault."""
        if name not in self._standing.secrets:
            raise NotFound(f"There is no secret {name!r}. `errandry secrets list` shows those.")
        self._ledger.arrange(a.SecretRemoved(name))
        await self._vault.remove(name)
        return self.secrets()

    async def protect(self, body: s.NewValue) -> list[s.SecretView]:
        """Keep the vault's key under a passphrase, or with an empty one, in a private file."""
        self._standing.refuse_if_hosted(
            "its vault takes no passphrase, which nobody would be there to type",
            "Keep what the operator must not see in a home on your own machine.",
        )
        await self._vault.protect(body.value)
        return self.secrets()

    def _change(self, values: Mapping[str, str | None]) -> Settings:
        old = new = self._standing.settings
        events = []
        for key, typed in values.items():
            new, event = _with(new, key, typed)
            # A form sends all of its values, and a default may be above the quota.
            if self._standing.tenancy and typed and getattr(new, key) != getattr(old, key):
                _refuse_past(self._standing.tenancy, new, key)
            events.append(event)
        if values.keys() & set(rationing.SETTINGS):
            rationing.Ration.of(new, zone_of(new))
        if old.search == "searxng" != new.search:  # The next provider's key must not go there.
            events.append(a.SettingChanged("search_url"))
        if events:
            self._ledger.arrange(*events)
        return self._standing.settings


def checked_secret(typed: str) -> str:
    if not (value := typed.strip()) or not value.isprintable():
        raise InvalidInput("A secret is one line of text, and is not empty.")
    return value


def _with(settings: Settings, key: str, value: str | None) -> tuple[Settings, a.SettingChanged]:
    if key not in Settings.__struct_fields__:
        known = ", ".join(Settings.__struct_fields__)
        raise NotFound(f"There is no setting {key[:80]!r}. The settings are: {known}.")
    refused = f"{key} cannot be {str(value)[:80]!r}"
    try:
        value = None if value is None else stored_form(key, value)
        new = changed(settings, key, value)
    except InvalidInput as error:
        raise InvalidInput(f"{refused}. {error}") from None
    except msgspec.ValidationError as error:
        raise InvalidInput(f"{refused}: {reason(str(error), 'it')}.") from None
    if value and key == "zone" and value not in zoneinfo.available_timezones():
        raise InvalidInput(f"{value!r} is not a time zone. Write it like Europe/Berlin.")
    if value and key.endswith("model"):
        route(value, "", new)
    if value and key.endswith("_url"):
        Url.parse(value)
    return new, a.SettingChanged(key, value)


def _refuse_past(tenancy: Tenancy, settings: Settings, key: str) -> None:
    value = getattr(settings, key)
    if key in CAPPED and value > (most := getattr(tenancy.quota, key)):
        raise Conflict(refusal(f"{key} is at most {most:,}", "Ask the operator for more."))
    if key == "app_url" and value != tenancy.origin:
        raise Conflict(refusal(f"its address is {tenancy.origin}", "Use that on every device."))
    if key.endswith("model") and value == "local":
        raise Conflict(NO_EMBEDDED)


def _endpoint(text: str) -> Url:
    if "://" not in text and not re.search(r"[^:]:\d+$", text.strip()):
        raise InvalidInput(f"{text!r} has no port. Write HOST:PORT, such as 192.168.1.20:8080.")
    return Url.parse(text if "://" in text else f"http://{text.strip()}")
