"""Where a host is: behind the socket of a home, or at a URL with a token."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from errandry.core.errors import InvalidInput
from errandry.core.http import is_loopback
from errandry.home import Home

if TYPE_CHECKING:
    from ssl import SSLContext

_NO_TOKEN = "A `url` needs a `token`: the line in the file `token` in the home."


@dataclass(frozen=True)
class Remote:
    """`peer` is what to connect to. Not every resolver knows that *.localhost is this machine."""

    url: str
    host: str
    peer: str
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
        if home is not None:
            return Home(Path(home).expanduser().resolve())
        return remote_in(os.environ) or Home.find(os.environ)
    if url is None or home is not None:
        raise InvalidInput("Give either a `home`, or a `url` with its `token`.")
    return _remote(url, token, tls, "The `url`", _NO_TOKEN)


def remote_in(env: Mapping[str, str]) -> Remote | None:
    url = env.get("ERRANDRY_URL", "").strip()
    no_token = "ERRANDRY_URL needs ERRANDRY_TOKEN. Whoever runs that server gives you one."
    return _remote(url, env.get("ERRANDRY_TOKEN"), None, "ERRANDRY_URL", no_token) if url else None


def _remote(
    url: str, token: str | None, tls: "SSLContext | None", subject: str, no_token: str
) -> Remote:
    try:
        parts = urlsplit(url)
        host, port, secure = parts.hostname, parts.port, parts.scheme == "https"
        if not (host and host.encode("idna") and re.fullmatch(r"https?://[^\s?#@]+", url)):
            raise ValueError
    except ValueError:
        raise InvalidInput(f"{subject} must look like https://errandry.example.org.") from None
    peer = "127.0.0.1" if host.endswith(".localhost") else host
    if not secure and not is_loopback(host):
        raise InvalidInput(f"The token would go to {host} unencrypted. Use https, or a tunnel.")
    if not re.fullmatch("[!-~]+", token := (token or "").strip()):
        raise InvalidInput(no_token)
    if secure and tls is None:
        import ssl

        tls = ssl.create_default_context()
    port, prefix = port or (443 if secure else 80), parts.path.rstrip("/")
    authority = parts.netloc.encode("idna").decode()
    return Remote(url, host, peer, port, authority, prefix, tls if secure else None, token)
