"""Finding a domain's servers: where the domain itself says they are, or under the usual names.

No third party is asked, the address is sent to nobody, and nothing here logs in.
"""

import asyncio
import contextlib
from dataclasses import dataclass

import msgspec

from errandry.api.accounts import fields
from errandry.cell.launch import Sandbox
from errandry.cell.peer import Peer, Role
from errandry.core.accounts import Service
from errandry.core.errors import ErrandryError, InvalidInput
from errandry.core.http import HttpRequest, Url
from errandry.egress.client import TooLarge
from errandry.egress.outbound import Outbound
from errandry.egress.tunnel import Tunnel
from errandry.engine.gate import redirect_target

MAX_FILE_BYTES = 1 << 18
_MAX_REDIRECTS = 4
_SECONDS = 6
_READER_SECONDS = 30
_READER = Role("autoconfig", "errandry.api.accounts.autoconfig")


class Servers(msgspec.Struct, frozen=True):
    imap: str = ""
    smtp: str = ""
    dav: str = ""
    user: str = ""


@dataclass(frozen=True)
class _Answer:
    url: Url
    status: int
    body: bytes


class Discovery:
    def __init__(self, outbound: Outbound, sandbox: Sandbox) -> None:
        self._outbound, self._sandbox = outbound, sandbox

    async def find(self, service: Service, address: str) -> Servers:
        domain = address.rpartition("@")[2]
        if service == "mail":
            return await self._published(domain, address) or await self._guessed(domain)
        # RFC 6764. Only a server that asks for a login is taken, and not any web site that answers.
        name = "caldav" if service == "calendar" else "carddav"
        answer = await self._ask("PROPFIND", f"https://{domain}/.well-known/{name}")
        return Servers(dav=str(answer.url) if answer and answer.status == 401 else "")

    async def _published(self, domain: str, address: str) -> Servers | None:
        folders = (f"autoconfig.{domain}", f"{domain}/.well-known/autoconfig")
        files = (self._ask("GET", f"https://{folder}/mail/config-v1.1.xml") for folder in folders)
        for answer in await asyncio.gather(*files):
            if answer and answer.status == 200:
                with contextlib.suppress(InvalidInput):
                    found = _filled_in(await self._read(answer.body), address)
                    if found.imap or found.smtp:
                        return found
        return None

    async def _guessed(self, domain: str) -> Servers:
        imap = [f"imaps://{label}.{domain}:993" for label in ("imap", "mail")]
        smtp = [
            f"{scheme}://{label}.{domain}:{port}"
            for scheme, port in (("smtps", 465), ("smtp", 587))
            for label in ("smtp", "mail")
        ]
        return Servers(*await asyncio.gather(self._first(imap), self._first(smtp)))

    async def _ask(self, method: str, place: str) -> _Answer | None:
        """The answer at the end of the redirects, if they all stay on https."""
        with contextlib.suppress(ErrandryError, TimeoutError):
            async with asyncio.timeout(_SECONDS):
                url = first = Url.parse(place)
                for _ in range(_MAX_REDIRECTS + 1):
                    # The owner's domain may be on their own network. Where it points may not.
                    answer, onward = await self._once(method, url, url.origin == first.origin)
                    if onward is None or onward.scheme != "https":
                        return answer
                    url = onward
        return None

    async def _once(self, method: str, url: Url, own: bool) -> tuple[_Answer | None, Url | None]:
        request = HttpRequest(method, url, (("depth", "0"),))
        async with self._outbound.exchange(request, repeatable=True, provider=own) as reply:
            try:
                body = await reply.whole(MAX_FILE_BYTES)
            except TooLarge:
                return None, None
            return _Answer(url, reply.status, body), redirect_target(url, reply)

    async def _read(self, document: bytes) -> Servers:
        peer = Peer(self._sandbox, _READER)
        try:
            async with asyncio.timeout(_READER_SECONDS):
                return msgspec.json.decode(await peer.call("read", document), type=Servers)
        except (TimeoutError, msgspec.DecodeError):
            return Servers()
        finally:
            if cell := peer.close():
                await cell.wait()

    async def _first(self, servers: list[str]) -> str:
        return next(filter(None, await asyncio.gather(*map(self._answering, servers))), "")

    async def _answering(self, server: str) -> str:
        """Its certificate must fit too, which sees through wildcard DNS."""
        with contextlib.suppress(ErrandryError, TimeoutError):
            async with asyncio.timeout(_SECONDS):
                (await Tunnel(server).dial(self._outbound)).writer.transport.abort()
                return server
        return ""


def _filled_in(written: Servers, address: str) -> Servers:
    local, _, domain = address.rpartition("@")

    def fill(text: str) -> str:
        text = text.replace("%EMAILDOMAIN%", domain).replace("%EMAILLOCALPART%", local)
        return text.replace("%EMAILADDRESS%", address)

    return Servers(
        written.imap and fields.mail_server(fill(written.imap), "imap")[0],
        written.smtp and fields.mail_server(fill(written.smtp), "smtp")[0],
        user=fields.user(fill(written.user)),
    )
