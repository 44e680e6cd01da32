"""An account's secret: its password, or OAuth tokens that are renewed as they run out."""

import asyncio
import shlex
from collections.abc import Awaitable, Callable

import msgspec

from errandry.core.accounts import Account, OAuth
from errandry.core.errors import ErrandryError
from errandry.egress import oauth
from errandry.egress.outbound import Outbound

_MARGIN_SECONDS = 60


class SignInNeeded(ErrandryError):
    """Nothing will work on this account until the owner connects it again."""

    def __init__(self, account: Account, why: str) -> None:
        kind = "feed" if account.feed else account.service
        super().__init__(
            f"The login of {account.key} no longer works. {why} The owner can renew it with"
            f" `errandry connect {kind} --name {shlex.quote(account.name)}`."
        )
        self.account, self.why = account.key, why


class Login:
    """`load` and `save` reach the place where the secret is kept."""

    def __init__(
        self,
        account: Account,
        outbound: Outbound,
        clock: Callable[[], float],
        load: Callable[[], Awaitable[str]],
        save: Callable[[str], Awaitable[None]],
    ) -> None:
        self._account, self._outbound, self._clock = account, outbound, clock
        self._load, self._save = load, save
        self._token, self._good_until = "", 0.0
        self._unsaved: oauth.Tokens | None = None
        self._renewing: asyncio.Task[None] | None = None

    @property
    def renewing(self) -> bool:
        return self._renewing is not None and not self._renewing.done()

    def start_with(self, tokens: oauth.Tokens) -> None:
        self._token = tokens.access_token
        self._good_until = self._clock() + tokens.expires_in - _MARGIN_SECONDS

    async def secret(self, refused: str = "") -> str:
        """The password, or an access token that is newer than the one which was `refused`."""
        if self._account.oauth is None:
            return await self._load()
        if self._unsaved or self._token == refused or self._clock() >= self._good_until:
            if self._renewing is None or self._renewing.done():
                self._renewing = asyncio.create_task(self._renew(self._account.oauth))
            # A provider may hand out each refresh token once, so a stop must not cut this short.
            await asyncio.shield(self._renewing)
        return self._token

    async def _renew(self, where: OAuth) -> None:
        held = self._unsaved or msgspec.json.decode(await self._load(), type=oauth.Tokens)
        try:
            new = await oauth.refresh(self._outbound, where, held)
        except oauth.Lapsed as error:
            raise SignInNeeded(self._account, str(error)) from None
        if self._unsaved or new.refresh_token != held.refresh_token:
            self._unsaved = new
            await self._save(msgspec.json.encode(new).decode())
            self._unsaved = None
        self.start_with(new)
