"""URLs and HTTP messages as plain values, with one spelling for each address."""

import ipaddress
import re
from urllib.parse import quote, unquote_to_bytes, urljoin, urlsplit

from msgspec import Struct

from errandry.core.errors import InvalidInput

MAX_URL_CHARS = 8192
_DEFAULT_PORTS = {"http": 80, "https": 443}
_SEMICOLON = "\udc3b"  # No text holds this.
_HOST_NAME = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
_NUMERIC_LABEL = re.compile(r"\d+|0x[0-9a-f]*")

Headers = tuple[tuple[str, str], ...]


class Url(Struct, frozen=True):
    """An http(s) URL in ASCII, so that the card, the sentinel and the wire see the same thing."""

    scheme: str
    host: str
    port: int
    target: str

    @classmethod
    def parse(cls, text: str) -> "Url":
        text = text.strip()
        try:
            if len(text) > MAX_URL_CHARS:
                raise ValueError(f"it is longer than {MAX_URL_CHARS} characters")
            if re.search(r"[\x00-\x1f\x7f]", text):
                raise ValueError("it holds a control character")
            parts = urlsplit(text)
            if parts.scheme not in _DEFAULT_PORTS:
                raise ValueError("it must begin with http:// or https://")
            if parts.username is not None:
                raise ValueError("it must not hold a user name or password")
            if parts.port == 0:
                raise ValueError("0 is not a port")
            target = _plain_path(parts.path) + (f"?{parts.query}" if parts.query else "")
            url = cls(
                parts.scheme,
                _plain_host(parts.hostname or ""),
                parts.port or _DEFAULT_PORTS[parts.scheme],
                quote(target, safe="%/?:@!$&'()*+,;=[]~|^{}"),
            )
            if len(str(url)) > MAX_URL_CHARS:  # Or it could not be read again from its own text.
                raise ValueError(f"it is longer than {MAX_URL_CHARS} characters once it is escaped")
            return url
        except ValueError as error:
            raise InvalidInput(f"Cannot use the URL {text[:200]!r}: {error}.") from None

    @classmethod
    def typed(cls, text: str) -> "Url":
        """As a person types it, where a bare host means https."""
        text = text.strip()
        # In "example.org:8080" the colon starts a port, and in "mailto:a" it ends a scheme.
        has_scheme = re.match(r"[a-zA-Z][a-zA-Z0-9+.-]*:(?!\d+(?:[/?#]|$)|$)", text)
        return cls.parse(text if has_scheme else f"https://{text.removeprefix('//')}")

    @classmethod
    def linked(cls, href: str, base: str) -> "Url | None":
        """Where a link or a redirect leads, or None if that cannot be fetched."""
        try:
            # urljoin takes ";" for the start of parameters, and would make "a" of "a;".
            joined = urljoin(base.replace(";", _SEMICOLON), href.replace(";", _SEMICOLON))
            return cls.parse(joined.replace(_SEMICOLON, ";"))
        except (InvalidInput, ValueError):
            return None

    @property
    def endpoint(self) -> str:
        """HOST:PORT, with the port always spelled out."""
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def authority(self) -> str:
        return self.endpoint.removesuffix(f":{_DEFAULT_PORTS[self.scheme]}")

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.authority}"

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def is_confidential(self) -> bool:
        """Whether nobody on the way can listen in, so that a secret may go there."""
        return self.scheme == "https" or is_loopback(self.host)

    def __str__(self) -> str:
        return self.origin + self.target


def is_loopback(host: str) -> bool:
    """A NAT64 or 6to4 address is not, whatever it wraps: its packets leave the machine."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rpartition(".")[2] == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def _plain_path(path: str) -> str:
    """As a server will read it, so that /%61dmin and /x/../admin cannot slip past a rule."""
    path = re.sub("%(?![0-9A-Fa-f]{2})", "%25", path)
    path = re.sub("%..", lambda found: quote(unquote_to_bytes(found[0]), safe=""), path)
    kept: list[str] = []
    for segment in (segments := path.split("/")[1:]):
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    return "/" + "/".join(kept + [""] * (segments[-1:] in (["."], [".."])))


def _plain_host(host: str) -> str:
    if ":" in host:
        if "%" in host:
            raise ValueError("an IPv6 zone is not accepted")
        return str(ipaddress.IPv6Address(host))
    if not host.isascii():
        import idna

        host = idna.encode(host, uts46=True).decode()
    host = host.lower().removesuffix(".")
    if len(host) > 253 or not _HOST_NAME.fullmatch(host):
        raise ValueError("its host is not a valid name")
    if _NUMERIC_LABEL.fullmatch(host.rpartition(".")[2]):
        # Resolvers read 0x7f.1 and 2130706433 as addresses. Only the dotted form gets through.
        return str(ipaddress.IPv4Address(host))
    return host


def header(headers: Headers, name: str) -> str:
    """The first value of a header, or an empty string. Names are kept in lower case."""
    return next((value for key, value in headers if key == name), "")


class HttpRequest(Struct, frozen=True):
    method: str
    url: Url
    headers: Headers = ()
    body: bytes = b""


class HttpResponse(Struct, frozen=True):
    """A whole reply. `url` is where it came from, after any redirects."""

    url: Url
    status: int
    headers: Headers = ()
    body: bytes = b""
