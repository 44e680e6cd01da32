"""The host's end of a connector's link: one call's way to one account's servers, and no other."""

import asyncio
import base64
import socket
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

import msgspec

from errandry.core.accounts import Account
from errandry.core.errors import ErrandryError, ToolError
from errandry.core.http import HttpRequest, HttpResponse, Url
from errandry.egress.client import HOP_HEADERS, TooLarge
from errandry.egress.outbound import Outbound
from errandry.egress.swap import Swap
from errandry.egress.tunnel import Tunnel
from errandry.engine.gate import MAX_REDIRECTS, redirect_target
from errandry.engine.logins import Login, SignInNeeded

MAX_REPLY_BYTES = 64 << 20
_MAX_TUNNELS = 8
_SHORTEST_TELLING_SECRET = 6  # Masking "mail" in every message would give it away.
_READS, _WRITES = ("GET", "OPTIONS", "PROPFIND", "REPORT"), ("PUT", "DELETE")
_NOT_THE_CELLS = HOP_HEADERS | {"host", "authorization", "content-length"}


@dataclass(frozen=True)
class Rights:
    """What a call may do besides reading.

    Only one that may change something can `mark`, and a DAV write needs a mark before it. While an
    account is being connected, its DAV server may move to another host in the domain `roams`.
    """

    mark: Callable[[str, str], Awaitable[None]] | None = None
    marked: bool = False
    smtp: bool = False
    roams: str = ""


class HostLink:
    def __init__(
        self, account: Account, login: Login, outbound: Outbound, rights: Rights, seconds: float
    ) -> None:
        self._account, self._login, self._outbound = account, login, outbound
        self._rights, self._seconds, self._marked = rights, seconds, rights.marked
        self._secret, self._renewed = "", False
        self._tunnels: list[asyncio.Task[None]] = []

    async def answer(
        self, method: str, payload: bytes, listener: socket.socket | None
    ) -> tuple[str, bytes]:
        """The reply to one of the cell's requests. A lapsed login ends the call instead."""
        read = msgspec.msgpack.decode
        try:
            match method:
                case "mark":
                    await self._mark(*read(payload, type=tuple[str, str]))
                case "refused":
                    await self._refused(read(payload, type=str))
                case "secret" if self._account.service == "mail":
                    return "ok", (await self._current()).encode()
                case "tunnel" if listener:
                    await self._tunnel(read(payload, type=Literal["imap", "smtp"]), listener)
                    return "ok", b"%d" % listener.getsockname()[1]
                case "http" if self._account.dav:
                    response = await self._dav(read(payload, type=HttpRequest))
                    return "ok", msgspec.msgpack.encode(response)
                case "feed" if self._account.feed:
                    return "ok", await self._feed()
                case _:
                    raise ToolError(f"{self._account.key} offers no {method}.")
        except SignInNeeded:
            raise
        except ErrandryError as error:
            return "never" if isinstance(error, ToolError) else "not now", str(error).encode()
        return "ok", b""

    def reaches(self, url: Url) -> bool:
        roams = self._rights.roams
        nearby = bool(roams) and url.scheme == "https" and f".{url.host}".endswith(f".{roams}")
        return nearby or url.origin == Url.parse(self._account.dav).origin

    async def close(self) -> None:
        for relay in self._tunnels:
            relay.cancel()
        await asyncio.gather(*self._tunnels, return_exceptions=True)

    def scrubbed(self, text: str) -> str:
        """A cell's words, without the secret if a server has echoed that."""
        swap = Swap()
        if len(self._secret) >= _SHORTEST_TELLING_SECRET:
            swap.hide(self._secret, "[secret]")
        return swap.scrub(text.encode()).decode()

    async def _mark(self, name: str, text: str) -> None:
        if self._rights.mark is None:
            raise ToolError("This call may only read.")
        await self._rights.mark(name, text)
        self._marked = True

    async def _current(self) -> str:
        if self._account.login != "none" and not self._secret:
            self._secret = await self._login.secret()
        return self._secret

    async def _refused(self, why: str) -> None:
        if self._account.oauth is None or self._renewed:
            words = " ".join(self.scrubbed(why).split())
            raise SignInNeeded(self._account, words[:300].rstrip(".") + ".")
        self._secret, self._renewed = await self._login.secret(refused=self._secret), True

    async def _tunnel(self, kind: str, listener: socket.socket) -> None:
        server = self._account.smtp if kind == "smtp" else self._account.imap
        if not server:
            raise ToolError(f"{self._account.key} was connected without an {kind.upper()} server.")
        if kind == "smtp" and not self._rights.smtp:
            raise ToolError("Only a send that has been permitted may reach the SMTP server.")
        if sum(not relay.done() for relay in self._tunnels) >= _MAX_TUNNELS:
            raise ErrandryError(f"One call may hold {_MAX_TUNNELS} connections.")
        tunnel = Tunnel(server)
        try:
            async with asyncio.timeout(self._seconds):
                wire = await tunnel.dial(self._outbound)
        except TimeoutError:
            raise ErrandryError(f"The {kind.upper()} server did not answer in time.") from None
        self._tunnels.append(asyncio.create_task(tunnel.relay(wire, listener)))

    async def _dav(self, asked: HttpRequest) -> HttpResponse:
        url, writes = Url.parse(str(asked.url)), asked.method not in _READS
        if not self.reaches(url):
            raise ToolError(f"{url.origin} is not the server of {self._account.key}.")
        if writes and not (asked.method in _WRITES and self._rights.mark and self._marked):
            raise ToolError(f"This call may not {asked.method[:20]}.")
        headers = tuple(pair for pair in asked.headers if pair[0].lower() not in _NOT_THE_CELLS)
        while True:
            request = HttpRequest(asked.method, url, headers + await self._signed(), asked.body)
            response = await self._fetch(request, provider=True)
            if response.status != 401:
                return response
            offers = [v.lower() for name, v in response.headers if name == "www-authenticate"]
            if offers and all(offer.startswith("digest") for offer in offers):
                raise ToolError(f"{url.authority} takes only Digest logins. Set it to Basic.")
            await self._refused(f"{url.authority} answered 401 Unauthorized.")

    async def _signed(self) -> tuple[tuple[str, str], ...]:
        secret = await self._current()
        if self._account.oauth:
            return (("authorization", f"Bearer {secret}"),)
        pair = base64.b64encode(f"{self._account.user}:{secret}".encode()).decode()
        return (("authorization", f"Basic {pair}"),) if self._account.user else ()

    async def _feed(self) -> bytes:
        url = first = Url.parse(await self._login.secret())
        for _ in range(MAX_REDIRECTS):
            request = HttpRequest("GET", url, (("user-agent", "Errandry"),))
            response = await self._fetch(request, provider=url.origin == first.origin)
            if response.status == 200:
                return response.body
            if (target := redirect_target(url, response)) is None:
                break
            url = target
        said = f"{url.authority} answered {response.status} for the feed."
        if response.status in (401, 410):
            raise SignInNeeded(self._account, said)
        passing = response.status in (408, 429) or response.status >= 500
        raise ErrandryError(said) if passing else ToolError(said)

    async def _fetch(self, request: HttpRequest, provider: bool) -> HttpResponse:
        async with self._outbound.exchange(
            request,
            repeatable=request.method in _READS,
            provider=provider,
            patience=self._seconds,
            confidential=True,
        ) as reply:
            try:
                body = await reply.whole(MAX_REPLY_BYTES)
            except TooLarge:
                problem = f"{request.url.authority} sent over {MAX_REPLY_BYTES >> 20} MB."
                raise (ToolError if request.method in _READS else ErrandryError)(problem) from None
        return HttpResponse(request.url, reply.status, reply.headers, body)
