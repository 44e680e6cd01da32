"""Which addresses may be reached. A name is judged before it is resolved, and its address after."""

import ipaddress
from collections.abc import Callable, Collection
from dataclasses import dataclass

from errandry.core.http import Url
from errandry.core.tenancy import refusal

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

_LOCAL_SUFFIXES = (".localhost", ".local", ".internal", ".lan", ".home.arpa")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")
# Not public, though some versions of Python say so. The last is Azure's platform address.
_ALSO_PRIVATE = [ipaddress.ip_network(n) for n in ("192.0.0.0/24", "168.63.129.16/32")]


def address_of(host: str) -> Address | None:
    """The address that `host` spells, with an IPv4 address taken out of any IPv6 wrapping."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    if isinstance(address, ipaddress.IPv6Address):
        if address in _NAT64:
            return ipaddress.IPv4Address(address.packed[-4:])
        return address.ipv4_mapped or address.sixtofour or address
    return address


def is_public(address: Address) -> bool:
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    listed = any(address in network for network in _ALSO_PRIVATE)
    return address.is_global and not address.is_multicast and not listed


@dataclass(frozen=True)
class Guard:
    """`allowed` holds the HOST:PORT pairs that the owner treats as public sites.

    `listens_at` says at which addresses beyond loopback `own_ports` are Errandry's. In a hosted
    home those addresses are private as a whole, and only what the operator has `opened` can be
    allowed.
    """

    allowed: Collection[str]
    own_ports: Collection[int]
    listens_at: Callable[[str], bool] | None = None
    opened: Collection[str] | None = None

    def refusal(self, url: Url, resolved: str = "") -> str:
        """Why `url` may not be reached, at the address `resolved` if that is known yet."""
        local_name = url.host == "localhost" or url.host.endswith(".localhost")
        address = address_of(resolved or ("127.0.0.1" if local_name else url.host))
        if address is None:
            public = "." in url.host and not url.host.endswith(_LOCAL_SUFFIXES)
        elif url.port in self.own_ports and self._is_own(address):
            return f"{url.endpoint} is Errandry's own port."
        else:
            public = is_public(address) and (self.opened is None or not self._is_own(address))

        names = {url.endpoint}
        if address:
            names.add(Url(url.scheme, str(address), url.port, "").endpoint)
        if str(address) in ("127.0.0.1", "::1"):
            names.add(f"localhost:{url.port}")
        if not public and self.opened is not None and names.isdisjoint(self.opened):
            what = f"{url.endpoint}, a private or local address, cannot be reached"
            return refusal(what, "Use a public one, or ask the operator to open this one.")
        if public or any(name in self.allowed for name in names):
            return ""
        advice = f"The owner can allow it with `errandry network allow {url.endpoint}`."
        return f"{url.endpoint} is a private or local address. {advice}"

    def _is_own(self, address: Address) -> bool:
        elsewhere = self.listens_at is not None and self.listens_at(str(address))
        return address.is_loopback or address.is_unspecified or elsewhere
