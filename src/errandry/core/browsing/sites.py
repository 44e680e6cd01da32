"""A site: all the hosts under one registered name, such as https://example.co.uk."""

import functools
import ipaddress
from collections.abc import Callable

from errandry.core.errors import InvalidInput
from errandry.core.http import Url


def domain_of(host: str) -> str:
    """The name that someone has registered. An address, or a name with none, is its own."""
    try:
        return str(ipaddress.ip_address(host))
    except ValueError:
        return _registered()(host) or host


def site_of(url: Url | str) -> str:
    """The scheme and the port count too. What is not on the web, such as a blank tab, has ""."""
    try:
        url = Url.parse(url) if isinstance(url, str) else url
    except InvalidInput:
        return ""
    return Url(url.scheme, domain_of(url.host), url.port, "").origin


def source_of(site: str) -> str:
    """The private source that a page is once the owner is signed in there."""
    return f"site:{site.partition('://')[2]}"


@functools.cache
def _registered() -> Callable[[str], str | None]:
    from publicsuffixlist import PublicSuffixList  # The list takes 2 MB, so only browsing loads it.

    registered: Callable[[str], str | None] = PublicSuffixList().privatesuffix
    return registered
