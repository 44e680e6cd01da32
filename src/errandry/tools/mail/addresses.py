"""The addresses that mail may be sent to, in the one form that the card and the server both get."""

import re
from collections.abc import Iterable

from errandry.core.errors import InvalidInput

MAX_RECIPIENTS = 100
MAX_ADDRESS_BYTES = 254
_ATOM = r'[^\x00- "(),.:;<>@\[\\\]\x7f-\xa0]++'  # A range over all of Unicode compiles slowly.
_LOCAL = re.compile(rf"{_ATOM}(?>\.{_ATOM})*+")
_DOMAIN = re.compile(r"[a-z0-9][a-z0-9-]{0,62}+(?>\.[a-z0-9][a-z0-9-]{0,62}+)*+")
_ENTRY = re.compile(r'(?>"[^"]*+"|[^,;])++')
_NAMED = re.compile(r'(?:"[^"]*+" *+|[^<>@"]*+)<([^<>]*+)>')


def read_address(text: str) -> str:
    """The bare address. Its domain is in ASCII, where a look-alike letter shows for what it is."""
    named = _NAMED.fullmatch(text.strip(" "))
    local, _, domain = (named[1] if named else text).strip(" ").rpartition("@")
    address = f"{local}@{_in_ascii(domain)}"
    # Mail programs decode "=?" even inside an address, and would then show another one.
    sound = text.isprintable() and _LOCAL.fullmatch(local) and "=?" not in local
    if not sound or address.endswith("@") or len(address.encode()) > MAX_ADDRESS_BYTES:
        raise InvalidInput(
            f"{text.strip(' ')[:100]!r} is not a mail address. Write it like sam@example.org; "
            "contacts_search finds one by name."
        )
    return address


def read_recipients(*fields: Iterable[str]) -> list[tuple[str, ...]]:
    """The addresses of each field. One that is given twice stays where it came first."""
    seen: set[str] = set()
    found = []
    for field in fields:
        fresh = []
        for entry in (entry for text in field for entry in _ENTRY.findall(text) if entry.strip()):
            address = read_address(entry)
            if address.lower() not in seen:
                seen.add(address.lower())
                fresh.append(address)
            if len(seen) > MAX_RECIPIENTS:
                raise InvalidInput(f"A mail goes to at most {MAX_RECIPIENTS} people.")
        found.append(tuple(fresh))
    return found


def _in_ascii(domain: str) -> str:
    if not domain.isascii():
        import idna

        try:
            domain = idna.encode(domain[:MAX_ADDRESS_BYTES], uts46=True).decode()
        except UnicodeError:
            return ""
    return domain.lower() if _DOMAIN.fullmatch(domain.lower()) else ""
