"""The owner's logins to sites: a password for one origin, and the cookies of its whole site."""

import contextlib

import msgspec

from errandry.core import arrangements as a
from errandry.core.browsing.sights import Jar
from errandry.core.browsing.sites import site_of
from errandry.core.errors import ErrandryError
from errandry.ledger.ledger import Ledger
from errandry.vault.client import Vault

# The vault spells "login ORIGIN" in hex for its file's name, which may have 255 bytes.
MAX_ORIGIN_CHARS = 115


class Logins:
    def __init__(self, ledger: Ledger, vault: Vault) -> None:
        self._ledger, self._vault = ledger, vault

    def at(self, site: str) -> list[a.LoginKept]:
        return [one for one in self._ledger.standing.logins.values() if site_of(one.origin) == site]

    async def keep(self, origin: str, user: str = "", password: str = "") -> None:
        """Without a password, only the cookies of a sign-in by the owner are kept."""
        if password:
            await self._vault.store(f"login {origin}", origin, password)
        self._ledger.arrange(a.LoginKept(origin, bool(password), user))

    def keep_session(self, origin: str) -> None:
        """The owner has signed in by hand, so the site's cookies are to be kept."""
        if len(origin) <= MAX_ORIGIN_CHARS and not self.at(site_of(origin)):
            self._ledger.arrange(a.LoginKept(origin, body=""))

    async def drop(self, origin: str) -> None:
        self._ledger.arrange(a.LoginDropped(origin))
        await self._vault.remove(f"login {origin}")

    async def password(self, origin: str) -> str:
        return await self._vault.release(f"login {origin}", origin)

    async def cookies(self, site: str) -> Jar | None:
        if self.at(site):
            with contextlib.suppress(ErrandryError):
                return msgspec.json.decode(await self._vault.release(f"jar {site}", site), type=Jar)
        return None

    async def keep_cookies(self, site: str, jar: Jar) -> None:
        if self.at(site):
            await self._vault.store(f"jar {site}", site, msgspec.json.encode(jar).decode())

    async def drop_cookies(self, site: str) -> None:
        await self._vault.remove(f"jar {site}")
