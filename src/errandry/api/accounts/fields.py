"""The owner's words for an account, checked and put in one spelling.

No error here quotes an address or a URL, since a password may have been typed into it.
"""

import re
from urllib.parse import unquote, urlsplit

from errandry.core.errors import InvalidInput
from errandry.core.http import Url

MAX_NAME_CHARS = 100
MAX_LINE_CHARS = 1024
_PORTS = {"imaps": 993, "imap": 143, "smtps": 465, "smtp": 587}
_LOCAL_PART = re.compile(r"[\w!#$%&'*+/=?^`{|}~-]+(\.[\w!#$%&'*+/=?^`{|}~-]+)*")
_HOST_AND_PORT = re.compile(r"(\[[\w:.]+\]|[\w.-]+)(?::([0-9]{1,5}))?/?")
_NO_PASSWORD = "must not hold a password. Type it at the prompt, or use --password-stdin."


def address(text: str) -> str:
    local, _, domain = text.strip().rpartition("@")
    host = _host(domain) if re.fullmatch(r"[\w.-]+", domain) else ""
    if not host or len(local) > 64 or not _LOCAL_PART.fullmatch(local):
        raise InvalidInput("That is not a mail address. Write it like ines@example.org.")
    return f"{local}@{host}"


def usual_name(text: str) -> str:
    """An address or a host, made fit to be a name."""
    return name(re.sub(r"[^\w.@+-]+", "-", text).lstrip(".@+-")[:MAX_NAME_CHARS])


def name(text: str) -> str:
    """It will stand in labels, in routes, and in commands that the owner copies into a shell."""
    if len(text) > MAX_NAME_CHARS or not re.fullmatch(r"\w[\w.@+-]*", text):
        raise InvalidInput(
            f"{text[:MAX_NAME_CHARS]!r} cannot name an account. Give a --name of up to "
            f"{MAX_NAME_CHARS} letters, digits and . @ + - _, that begins with a letter or digit."
        )
    return text


def user(text: str) -> str:
    if ":" in text:
        raise InvalidInput(f"A user name has no colon, and {_NO_PASSWORD}")
    return line(text.strip(), "user name")


def line(text: str, what: str) -> str:
    if len(text) > MAX_LINE_CHARS or re.search(r"[\x00-\x1f\x7f-\x9f]", text):
        raise InvalidInput(f"A {what} is one line, of up to {MAX_LINE_CHARS} characters.")
    return text


def mail_server(text: str, kind: str) -> tuple[str, str]:
    """An IMAP or SMTP URL with its port spelled out, and the user name that stood in it."""
    scheme, _, rest = text.strip().partition("://")
    login, _, place = rest.rpartition("@")
    if ":" in login:
        raise InvalidInput(f"The {kind.upper()} URL {_NO_PASSWORD}")
    scheme, parts = scheme.lower(), _HOST_AND_PORT.fullmatch(place)
    if scheme in (kind, f"{kind}s") and parts and (host := _host(parts[1])):
        port = int(parts[2] or _PORTS[scheme])
        if 0 < port < 1 << 16:
            return f"{scheme}://{Url('https', host, port, '').endpoint}", user(unquote(login))
    raise InvalidInput(
        f"Write the {kind.upper()} server as {kind}s://HOST[:PORT] for TLS, "
        f"or as {kind}://HOST[:PORT] for STARTTLS."
    )


def dav_server(text: str) -> tuple[str, str]:
    """A DAV URL, and the user name that stood in it."""
    text, login = text.strip(), ""
    text = text if "://" in text else f"https://{text}"
    if found := re.fullmatch(r"(\w+://)([^/]*)@(.*)", text, re.DOTALL):
        text, login = found[1] + found[3], found[2]
    if ":" in login:
        raise InvalidInput(f"The server's URL {_NO_PASSWORD}")
    return str(_private(text, "The server's URL")), user(unquote(login))


def feed(text: str) -> Url:
    return _private(re.sub(r"(?i)^webcals?://", "https://", text.strip()), "A feed's URL")


def host_of(url: str) -> str:
    return urlsplit(url).hostname or ""


def within(host: str, domain: str) -> bool:
    return bool(domain) and (host == domain or host.endswith(f".{domain}"))


def _private(text: str, what: str) -> Url:
    """A URL at which nobody can listen in."""
    try:
        url = Url.parse(text)
    except InvalidInput:
        raise InvalidInput(
            f"{what} is not valid. Write it like https://HOST/PATH, with no password in it."
        ) from None
    if not url.is_confidential:
        raise InvalidInput("A server without TLS is accepted only on loopback. Use https://.")
    return url


def _host(text: str) -> str:
    try:
        return Url.parse(f"https://{text}").host
    except InvalidInput:
        return ""
