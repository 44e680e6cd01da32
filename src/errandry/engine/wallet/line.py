"""Requests to an issuer's API, whose failures never repeat a key, a card number or a code."""

import asyncio
import re
from typing import TypeVar

import msgspec
from msgspec import Struct

from errandry.core.errors import ErrandryError
from errandry.core.http import Headers, HttpRequest, Url
from errandry.egress.client import Interrupted, TooLarge
from errandry.egress.dial import NotSent
from errandry.egress.outbound import Outbound

MAX_PAGES = 50
_SECONDS, _MAX_BYTES, _QUOTED_CHARS = 20, 4 << 20, 300
# Any word that could be a number, a code or a key, or a part of one, however it is written.
_TELLING = re.compile(r"\S*[\d*]\S*|\S{20,}")

T = TypeVar("T")


class IssuerTrouble(ErrandryError):
    """If it is `in_doubt`, the issuer may have acted. If it is `passing`, a repeat may work."""

    def __init__(self, message: str, *, in_doubt: bool = False, passing: bool = False) -> None:
        super().__init__(message)
        self.in_doubt, self.passing = in_doubt, passing or in_doubt


class _Complaint(Struct):
    """Privacy.com has its message at the top, and Stripe within `error`."""

    message: str = ""
    error: "_Complaint | None" = None


class Line:
    def __init__(self, outbound: Outbound, issuer: str, url: str, scheme: str, key: str) -> None:
        self._outbound, self._issuer, self._url = outbound, issuer, url
        self._scheme, self._key = scheme, key

    async def call(
        self, method: str, path: str, returns: type[T], headers: Headers = (), body: bytes = b""
    ) -> T:
        headers += (("authorization", f"{self._scheme} {self._key}"),)
        headers += (("accept", "application/json"), ("user-agent", "Errandry"))
        request = HttpRequest(method, Url.parse(self._url + path), headers, body)
        try:
            async with (
                asyncio.timeout(_SECONDS),
                self._outbound.exchange(
                    request, repeatable=method == "GET", provider=True, confidential=True
                ) as reply,
            ):
                content = await reply.whole(_MAX_BYTES)
        except NotSent as error:
            raise IssuerTrouble(str(error), passing=True) from None
        except (Interrupted, TooLarge, TimeoutError):
            raise IssuerTrouble(
                f"No whole reply came from {self._issuer}.", in_doubt=True
            ) from None
        if not 200 <= reply.status < 300:
            # Stripe answers 409 while the first request with that idempotency key is under way.
            in_doubt = reply.status >= 500 or reply.status == 409
            said = self._refusal(reply.status, content)
            raise IssuerTrouble(said, in_doubt=in_doubt, passing=reply.status == 429)
        try:
            return msgspec.json.decode(content, type=returns)
        except (ValueError, RecursionError):  # The decoder's message may quote the reply.
            said = f"{self._url} does not answer as the API of {self._issuer} does."
            raise IssuerTrouble(said, in_doubt=True) from None

    def _refusal(self, status: int, content: bytes) -> str:
        try:
            complaint = msgspec.json.decode(content, type=_Complaint)
        except (ValueError, RecursionError):
            complaint = _Complaint()
        text = (complaint.error or complaint).message.replace(self._key, "0")
        words = [_TELLING.sub("…", word[:40]) for word in text.split(maxsplit=99)[:99]]
        quote = "".join(filter(str.isprintable, " ".join(words)))[:_QUOTED_CHARS]
        said = f"{self._issuer} answered {status}" + (f": “{quote}”" if quote else ".")
        return said + " Check the API key and its rights." * (status in (401, 403))
