"""A request of the browser's, read off the wire: what it is for, and the fields that it carries."""

import hashlib
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from urllib.parse import parse_qsl, unquote

import msgspec

from errandry.core.browsing.sights import Risk
from errandry.core.browsing.sites import site_of
from errandry.core.http import HttpRequest, header

HIDDEN, TOKEN = "(hidden)", "(a token)"
MAX_FIELDS, MAX_VALUE_CHARS, MAX_READ_BYTES = 200, 4000, 1 << 20
_DEEPEST, _SHORTEST_TYPED = 16, 3

Fields = tuple[tuple[str, str], ...]

# What a site makes anew each time that it shows a form, and the owner has no say in.
_TOKENS = re.compile(
    r"csrf|xsrf|authenticity|verificationtoken|nonce|viewstate|eventvalidation|captcha|turnstile"
    r"|idempotency|formbuildid|formtoken|formkey|sesskey|(^|\.)(token|timestamp|ts|requestid)$"
)
_SECRETS = re.compile(r"passw|pwd|(^|\.)(pass|pin)$|cvv|cvc|securitycode|cardnum|ccnum")
_RISKS: dict[Risk, re.Pattern[str]] = {
    "password": re.compile(r"(new|confirm|repeat)(pass(?!enger|port)|pwd)|password(confirm|new|2)"),
    "recovery": re.compile(r"(recovery|backup|new)(email|phone)|securityanswer"),
    "identity": re.compile(r"(^|\.)ssn$|socialsecurity|passport|nationalid|taxid|driverslicen"),
    "payment": re.compile(r"(^|\.)iban$|routingnumber|sortcode|cardnum|ccnum"),
}
_VERBS = re.compile(r"(^|\.)(action|type|event|op|cmd|method|operationname)$")
_TOTALS = re.compile(r"^[^\d]*?(^|\.)((grand|order)?total(amount|price)?|amount)$")
_PART = re.compile(rb'; ?name="([^"]*)"(?:; ?filename="([^"]*)")?')


@dataclass(frozen=True)
class Write:
    """`navigates` is "page" or "frame" if the reply is to be shown. Nobody reads a `beacon`'s."""

    request: HttpRequest
    fields: Fields
    navigates: str
    beacon: bool

    @classmethod
    def of(cls, request: HttpRequest) -> "Write":
        query = parse_qsl(request.url.target.partition("?")[2], keep_blank_values=True)
        beacon = header(request.headers, "sec-fetch-mode") == "no-cors"
        return cls(request, (*query, *_carried(request)), navigates(request), beacon)

    @property
    def site(self) -> str:
        return site_of(self.request.url)

    @property
    def from_elsewhere(self) -> bool:
        """A page of another site has made it."""
        origin = header(self.request.headers, "origin")
        return bool(origin) and site_of(origin) != self.site

    @property
    def shape(self) -> int:
        """The same for two requests that differ only in their data."""
        names = (f"{name}={value}" if _is(_VERBS, name) else name for name, value in self.fields)
        url, kinds = self.request.url, {re.sub(r"\d+", "", name[:200]) for name in names}
        return hash((self.request.method, url.origin, url.path, frozenset(kinds)))

    @property
    def only_asks(self) -> bool:
        """It is a GraphQL query, which is sent by POST and changes nothing."""
        asked = [value for name, value in self.fields if re.fullmatch(r"(\d+\.)?query", name)]
        return bool(asked) and all(
            re.match(r"\s*(query\b[^{]*)?\{", one) and not re.search(r"\bmutation\b", one)
            for one in asked
        )

    @property
    def risk(self) -> Risk:
        given = [name for name, value in self.fields if value]
        return next((risk for risk in _RISKS if any(_is(_RISKS[risk], x) for x in given)), "")

    def carries(self, typed: Collection[str]) -> list[str]:
        values = "\n".join(" ".join(value.split()) for _, value in self.fields)
        long_enough = (text for text in typed if len(text) >= _SHORTEST_TYPED)
        return [
            text
            for text in long_enough
            if " ".join(text.split()) in values or (is_card(text) and _digits(text) in values)
        ]

    def asks_more_than(self, total: Decimal) -> bool:
        """Whether it names a total, and a higher one, be that in whole units or in cents."""
        named = [
            Decimal(value) if "." in value else Decimal(value) / 100
            for name, value in self.fields
            if _is(_TOTALS, name) and re.fullmatch(r"\d{1,12}(\.\d{1,4})?", value, re.ASCII)
        ]
        return bool(named) and min(named) > total

    def address(self, secrets: Iterable[str]) -> str:
        url = self.request.url
        clean = without(secrets, path := unquote(url.path))
        return url.origin + (url.path if clean == path else "/")

    def shown(self, secrets: Collection[str]) -> Fields:
        """For a card. Two requests that the owner would take for the same have the same."""

        def value(name: str, text: str) -> str:
            if _is(_TOKENS, name):
                return TOKEN
            return HIDDEN if text and (_is(_SECRETS, name) or is_card(text)) else text

        fields = [(name, value(name, without(secrets, text))) for name, text in self.fields]
        shown = [(without(secrets, name)[:200], _cut(text)) for name, text in fields[:MAX_FIELDS]]
        if rest := fields[MAX_FIELDS:]:
            shown.append(("Not shown", f"{len(rest):,} more fields, {_hashed(repr(rest))}"))
        return tuple(shown)


def navigates(request: HttpRequest) -> str:
    """Over plain HTTP, Chromium sends no Sec-Fetch headers, and marks a navigation otherwise."""
    if place := header(request.headers, "sec-fetch-dest"):
        return {"document": "page", "iframe": "frame", "frame": "frame"}.get(place, "")
    return "page" if header(request.headers, "upgrade-insecure-requests") else ""


def is_card(text: str) -> bool:
    if not re.fullmatch(r"[2-6](?:[ -]?[0-9]){12,18}", text):
        return False
    digits = map(int, reversed(_digits(text)))
    return sum(sum(divmod(digit << (n % 2), 10)) for n, digit in enumerate(digits)) % 10 == 0


def without(secrets: Iterable[str], text: str) -> str:
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    return text


def _carried(request: HttpRequest) -> Iterator[tuple[str, str]]:
    body, kind = request.body, header(request.headers, "content-type")
    if boundary := re.match(r'multipart/form-data;.*boundary="?([^";]+)', kind):
        for part in body.split(b"--" + boundary[1].encode("latin-1"), 20 * MAX_FIELDS):
            head, _, content = part.partition(b"\r\n\r\n")
            if (named := _PART.search(head[:2000])) and named[2]:
                yield _text(named[1]), f"{_text(named[2])} ({_sized(content[:-2])})"
            elif named:
                yield _text(named[1]), _readable(content.removesuffix(b"\r\n"))
            elif part.strip(b"-\r\n"):
                yield "Part", _readable(part)
    elif len(body) > MAX_READ_BYTES:
        yield "Body", _sized(body)
    elif (value := _json(body)) is not None:
        yield from _flat("", value, _DEEPEST)
    elif kind.startswith("application/x-www-form-urlencoded"):
        yield from parse_qsl(_text(body), keep_blank_values=True, errors="backslashreplace")
    elif body:
        yield "Body", _readable(body)


def _json(body: bytes) -> object:
    """Socket.IO puts the digits of its packet type first."""
    try:
        value = msgspec.json.decode(body.lstrip(b"0123456789"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict | list) else None


def _flat(name: str, value: object, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list) and value and depth:
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flat(f"{name[:200]}.{key}" if name else str(key), inner, depth - 1)
    else:
        text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
        yield name or "Body", text


def _is(kind: re.Pattern[str], name: str) -> bool:
    """`user[new_password]` and `user.newPassword` are one name."""
    plain = re.sub(r"[^a-z0-9.]", "", name[-200:].lower().replace("[", "."))
    return kind.search(plain) is not None


def _readable(data: bytes) -> str:
    return _sized(data) if len(data) > MAX_READ_BYTES or b"\0" in data else _text(data)


def _text(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


def _digits(text: str) -> str:
    return re.sub(r"[ -]", "", text)


def _cut(text: str) -> str:
    if len(text) <= MAX_VALUE_CHARS:
        return text
    return f"{text[:MAX_VALUE_CHARS]}… ({len(text):,} characters, {_hashed(text)})"


def _sized(data: bytes) -> str:
    return f"{len(data):,} bytes, SHA-256 {hashlib.sha256(data).hexdigest()[:16]}"


def _hashed(text: str) -> str:
    return f"SHA-256 {hashlib.sha256(text.encode(errors='replace')).hexdigest()[:16]}"
