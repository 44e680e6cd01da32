"""Where a host is: behind the socket of a home, or at a URL with a token."""

import ipaddress
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from errandry.core.errors import InvalidInput
from errandry.home import Home

if TYPE_CHECKING:
    from ssl import SSLContext


@dataclass(frozen=True)
class Remote:
    url: str
    host: str
    port: int
    authority: str
    prefix: str
    tls: "SSLContext | None"
    secret: str = field(repr=False)

    def token(self) -> str:
        return self.secret


Address = Home | Remote


def address_of(
    url: str | None,
    token: str | None,
    home: str | os.PathLike[str] | None,
    tls: "SSLContext | None",
) -> Address:
    if url is None and token is None and tls is None:
        return Home.find(os.environ) if home is None else Home(Path(home).expanduser().resolve())
    if url is None or home is not None:
        raise InvalidInput("Give either a `home`, or a `url` with its `token`.")
    try:
        parts = urlsplit(url)
        host, port, secure = parts.hostname, parts.port, parts.scheme == "https"
        if not (host and host.encode("idna") and re.fullmatch(r"https?://[^\s?#@]+", url)):
            raise ValueError
    except ValueError:
        raise InvalidInput("The `url` must look like https://errandry.example.org.") from None
    if not secure and not _is_loopback(host):
        raise InvalidInput(f"The token would go to {host} unencrypted. Use https, or a tunnel.")
    if not re.fullmatch("[!-~]+", token := (token or "").strip()):
        raise InvalidInput("A `url` needs a `token`: the line in the file `token` in the home.")
    if secure and tls is None:
        import ssl

        tls = ssl.create_default_context()
    port, prefix = port or (443 if secure else 80), parts.path.rstrip("/")
    authority = parts.netloc.encode("idna").decode()
    return Remote(url, host, port, authority, prefix, tls if secure else None, token)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
