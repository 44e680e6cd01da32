"""A request of the browser's, read off the wire: what it is for, and the fields that it carries."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from urllib.parse import parse_qsl, unquote

from errandry.core.browsing.fields import Fields, fields_of, hashed
from errandry.core.browsing.hiding import HIDDEN, digits_of, is_card, without
from errandry.core.browsing.sights import Risk
from errandry.core.browsing.sites import site_of
from errandry.core.http import HttpRequest, header

TOKEN = "(a token)"
MAX_FIELDS, MAX_VALUE_CHARS = 200, 4000
_SHORTEST_TYPED = 3

# What a site makes anew each time that it shows a form, and the owner has no say in.
_TOKENS = re.compile(
    r"csrf|xsrf|authenticity|verificationtoken|(?<!an)nonce|viewstate|eventvalidation|captcha"
    r"|turnstile|idempotency|formbuildid|formtoken|formkey|sesskey"
    r"|(^|\.)(token|timestamp|ts|requestid)$"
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
_GRAPHQL = re.compile(r"(\d+\.)?(query$|operationName$|variables\b|extensions\b)")


@dataclass(frozen=True)
class Write:
    """`navigates` is "page" or "frame" if the reply is to be shown. Nobody reads a `beacon`'s."""

    request: HttpRequest
    query: Fields
    body: Fields
    navigates: str
    beacon: bool

    @classmethod
    def of(cls, request: HttpRequest) -> "Write":
        query = parse_qsl(request.url.target.partition("?")[2], keep_blank_values=True)
        beacon = header(request.headers, "sec-fetch-mode") == "no-cors"
        return cls(request, tuple(query), fields_of(request), navigates(request), beacon)

    @property
    def fields(self) -> Fields:
        return self.query + self.body

    @cached_property
    def site(self) -> str:
        return site_of(self.request.url)

    @property
    def from_elsewhere(self) -> bool:
        """A page of another site has made it."""
        origin = header(self.request.headers, "origin")
        return bool(origin) and site_of(origin) != self.site

    @cached_property
    def shape(self) -> int:
        """The same for two requests that differ only in their data."""
        names = (f"{name}={value}" if _is(_VERBS, name) else name for name, value in self.fields)
        url, kinds = self.request.url, {re.sub(r"\d+", "", name[:200]) for name in names}
        return hash((self.request.method, url.origin, url.path, frozenset(kinds)))

    @cached_property
    def whole(self) -> int:
        """The same for two requests that do not differ at all."""
        return hash((self.request.method, self.request.url, self.request.body))

    @cached_property
    def timeless(self) -> int:
        """The same for two that differ only in long numbers, as the ticks of a heartbeat do."""
        request = self.request
        if len(request.body) > MAX_VALUE_CHARS:
            return self.whole
        data = str(request.url).encode() + b" " + request.body
        return hash((request.method, re.sub(rb"\d{8,}", b"", data)))

    def only_asks(self, typed: Collection[str]) -> bool:
        """It is GraphQL queries, which go by POST and change nothing, and no form's "query"."""
        parts = [(_GRAPHQL.match(name), value) for name, value in self.body]
        asked = {part[1]: value for part, value in parts if part and part[2] == "query"}
        if self.navigates or not asked or not all(part and part[1] in asked for part, _ in parts):
            return False
        texts = {text.strip() for text in asked.values()}
        return all(map(_is_query, texts)) and texts.isdisjoint(map(str.strip, typed))

    @cached_property
    def risk(self) -> Risk:
        given = [name for name, value in self.fields if value]
        return next((risk for risk in _RISKS if any(_is(_RISKS[risk], x) for x in given)), "")

    def carries(self, typed: Collection[str]) -> list[str]:
        long_enough = (text for text in typed if len(text) >= _SHORTEST_TYPED)
        return [
            text
            for text in long_enough
            if " ".join(text.split()) in self._values
            or (is_card(text) and digits_of(text) in self._values)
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
            if _is(_TOKENS, name) and " " not in text:
                return TOKEN
            return HIDDEN if text and (_is(_SECRETS, name) or is_card(text)) else text

        fields = [(name, value(name, without(secrets, text))) for name, text in self.fields]
        shown = [(without(secrets, name)[:200], _cut(text)) for name, text in fields[:MAX_FIELDS]]
        if rest := fields[MAX_FIELDS:]:
            shown.append(("Not shown", f"{len(rest):,} more fields, {hashed(repr(rest).encode())}"))
        return tuple(shown)

    @cached_property
    def _values(self) -> str:
        return "\n".join(" ".join(value.split()) for _, value in self.fields)


def navigates(request: HttpRequest) -> str:
    """Over plain HTTP, Chromium sends no Sec-Fetch headers, and marks a navigation otherwise."""
    if place := header(request.headers, "sec-fetch-dest"):
        return {"document": "page", "iframe": "frame", "frame": "frame"}.get(place, "")
    return "page" if header(request.headers, "upgrade-insecure-requests") else ""


def _is_query(text: str) -> bool:
    return bool(re.match(r"\s*(query\b[^{]*)?\{", text)) and not re.search(r"\bmutation\b", text)


def _is(kind: re.Pattern[str], name: str) -> bool:
    """`user[new_password]` and `user.newPassword` are one name."""
    plain = re.sub(r"[^a-z0-9.]", "", name[-200:].lower().replace("[", "."))
    return kind.search(plain) is not None


def _cut(text: str) -> str:
    if len(text) <= MAX_VALUE_CHARS:
        return text
    digest = hashed(text.encode(errors="replace"))
    return f"{text[:MAX_VALUE_CHARS]}… ({len(text):,} characters, {digest})"
