"""Opening a connection: resolve, check the address, connect to that very address, then TLS."""

import asyncio
import base64
import socket
import ssl
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote, urlsplit

from errandry.core.errors import ErrandryError
from errandry.core.http import Headers, Url, is_loopback
from errandry.egress.guard import Guard, address_of, is_public

CONNECT_SECONDS = 30
_EACH_ADDRESS_SECONDS = 8

Resolver = Callable[[str, int], Awaitable[list[str]]]


class NotSent(ErrandryError):
    """No byte of the request left this machine."""


class Refused(NotSent):
    """Errandry would not send it."""


@dataclass
class Wire:
    """An open connection. `relay` is set if an HTTP proxy is at the other end: its headers."""

    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    relay: Headers | None = None


Prelude = Callable[[Wire], Awaitable[bool]]


async def system_resolver(host: str, port: int) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


class Dialer:
    """`env` gives the upstream proxy (HTTPS_PROXY, HTTP_PROXY, NO_PROXY) and SSL_CERT_FILE."""

    def __init__(self, env: Mapping[str, str], resolve: Resolver = system_resolver) -> None:
        self._env = {**{k.lower(): v for k, v in env.items()}, **env}
        self._resolve = resolve

    async def dial(
        self,
        url: Url,
        guard: Guard,
        loopback_only: bool = False,
        prelude: Prelude | None = None,
        tunnel: bool = False,
    ) -> Wire:
        """A `prelude` speaks before TLS begins, and says whether it is to begin.

        With `tunnel`, an upstream proxy is asked for a tunnel even where there is no TLS.
        """
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                wire = await self._dial(url, guard, loopback_only, tunnel)
                if url.scheme == "https":
                    await _secure(wire, self._tls, url.host, prelude)
                return wire
        except ssl.SSLCertVerificationError as error:
            problem = f"its certificate is not trusted ({error.verify_message})"
        except TimeoutError:
            problem = "it did not answer in time"
        except ConnectionRefusedError:
            problem = "the connection was refused, so it may not be running"
        except (OSError, asyncio.IncompleteReadError, asyncio.LimitOverrunError) as error:
            problem = getattr(error, "strerror", None) or str(error) or "the connection broke"
        raise NotSent(f"Cannot reach {url.authority}: {problem}.")

    async def _dial(self, url: Url, guard: Guard, loopback_only: bool, tunnel: bool) -> Wire:
        if refusal := guard.refusal(url):
            raise Refused(refusal)
        proxy, hosted = self._proxy_for(url), guard.opened is not None
        try:
            found = [url.host] if address_of(url.host) else await self._resolve(url.host, url.port)
        except OSError:
            # Behind a proxy, often only the proxy can resolve. Without TLS to prove who answers,
            # that would let any name lead inward.
            if not proxy or hosted or (url.scheme == "http" and url.endpoint not in guard.allowed):
                raise
            found = []

        refusals = {address: guard.refusal(url, address) for address in found}
        passed = [address for address in found if not refusals[address]]
        if found and not passed:
            raise Refused(refusals[found[0]])
        if not (passed and all(map(is_loopback, passed))):
            if loopback_only:
                raise Refused(f"A secret goes to {url.authority} only over https.")
            if url.scheme == "http" and is_loopback(url.host):  # It was trusted for its name.
                raise Refused(f"{url.host} does not lead to this machine. Use 127.0.0.1, or https.")

        if proxy and all(is_public(address) for text in passed if (address := address_of(text))):
            if hosted:
                return await self._through_the_operators(proxy, url, passed[0])
            return await self._through(proxy, url, passed, tunnel)
        return await _direct(passed, url.port)

    async def _through_the_operators(self, proxy: str, url: Url, address: str) -> Wire:
        """It is never given a name, which the owner could point inward once it was checked."""
        try:
            return await self._through(proxy, Url(url.scheme, address, url.port, ""), [], True)
        except OSError:  # Its text would say where the proxy is.
            raise NotSent(f"Cannot reach {url.authority}: the operator's proxy failed.") from None

    def _proxy_for(self, url: Url) -> str:
        proxy = self._env.get(f"{url.scheme}_proxy", "")
        if not proxy:
            return ""
        for entry in self._env.get("no_proxy", "").lower().replace(",", " ").split():
            name = entry.lstrip("*.")
            if entry == "*" or name in (url.host, url.endpoint) or url.host.endswith(f".{name}"):
                return ""
        return proxy if "://" in proxy else f"http://{proxy}"

    async def _through(self, proxy: str, url: Url, checked: list[str], tunnel: bool) -> Wire:
        try:
            parts = urlsplit(proxy)
            port = parts.port or (443 if parts.scheme == "https" else 80)
        except ValueError:
            parts = None
        if not parts or parts.scheme not in ("http", "https") or not parts.hostname:
            raise NotSent(f"{url.scheme.upper()}_PROXY must be an http:// or https:// URL.")
        login: Headers = ()
        if parts.username:
            pair = f"{unquote(parts.username)}:{unquote(parts.password or '')}".encode()
            login = (("proxy-authorization", f"Basic {base64.b64encode(pair).decode()}"),)

        # Many proxies take only names. A name is safe in a tunnel, as TLS then proves who answers.
        for host in dict.fromkeys([*checked[:1], url.host]):
            wire = await _direct([parts.hostname], port)
            if parts.scheme == "https":
                await _secure(wire, self._tls, parts.hostname)
            if url.scheme == "http" and not tunnel:
                return Wire(wire.reader, wire.writer, relay=login)
            endpoint = Url("https", host, url.port, "").endpoint
            lines = [f"CONNECT {endpoint} HTTP/1.1", f"host: {endpoint}", *map(": ".join, login)]
            wire.writer.write("\r\n".join([*lines, "", ""]).encode())
            status = (await wire.reader.readuntil(b"\r\n\r\n"))[9:12].decode(errors="replace")
            if status.startswith("2"):
                return wire
            wire.writer.close()
        raise NotSent(f"The upstream proxy answered {status} for {url.authority}.")

    @property
    def _tls(self) -> ssl.SSLContext:
        return trusting(self._env.get("SSL_CERT_FILE", ""))


@lru_cache(maxsize=1)
def trusting(extra: str) -> ssl.SSLContext:
    """The system's authorities, which take long to read, and those in the file `extra`."""
    context = ssl.create_default_context()
    if extra:
        context.load_verify_locations(extra)
    return context


async def _direct(addresses: list[str], port: int) -> Wire:
    for address in addresses[:-1]:
        try:
            async with asyncio.timeout(_EACH_ADDRESS_SECONDS):
                return Wire(*await asyncio.open_connection(address, port))
        except OSError:
            continue
    return Wire(*await asyncio.open_connection(addresses[-1], port))


async def _secure(
    wire: Wire, context: ssl.SSLContext, host: str, prelude: Prelude | None = None
) -> None:
    try:
        if prelude is None or await prelude(wire):
            await wire.writer.start_tls(context, server_hostname=host)
    except BaseException:
        wire.writer.close()
        raise
