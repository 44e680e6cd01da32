"""Requests to a Matrix homeserver, and what each kind of failure means for a channel."""

import contextlib
from collections.abc import AsyncIterator, Mapping
from typing import TypeVar
from urllib.parse import quote, urlencode

import msgspec
from msgspec import Struct

from errandry.channels.line import Rejected, Unauthorised, Unreachable
from errandry.channels.reaching import REPLY_SECONDS, asked_to_wait, reach, short_body
from errandry.core.http import Headers, HttpRequest, Url, header
from errandry.egress.client import Incoming
from errandry.egress.outbound import Outbound

MAX_REPLY_BYTES = 16 << 20
MAX_MEDIA_REDIRECTS = 3

T = TypeVar("T")
_SHUT_OUT = ("M_UNKNOWN_TOKEN", "M_MISSING_TOKEN", "M_USER_DEACTIVATED", "M_USER_LOCKED")
# These are about the account, so no other message would fare better.
_BARRED = ("M_USER_SUSPENDED", "M_CONSENT_NOT_GIVEN", "M_RESOURCE_LIMIT_EXCEEDED")


class Declined(Rejected):
    def __init__(self, why: str, status: int, code: str) -> None:
        super().__init__(why)
        self.status, self.code = status, code


class Nothing(Struct):
    """A reply whose fields are of no interest."""


class _Failure(Struct):
    errcode: str = ""
    error: str = ""
    retry_after_ms: float | None = None


def path(*segments: str) -> str:
    return "/".join(quote(segment, safe="") for segment in segments)


class Homeserver:
    """It keeps its `token`, or the `password` of a login, out of what it quotes of a failure."""

    def __init__(self, outbound: Outbound, base: str, token: str = "", password: str = "") -> None:
        self._outbound, self._base, self._token = outbound, base, token
        self._secret = token or password
        self.name = Url.parse(base).authority

    async def call(
        self,
        method: str,
        target: str,
        returns: type[T],
        body: object = None,
        query: Mapping[str, object] | None = None,
        seconds: float = REPLY_SECONDS,
    ) -> T:
        """`target` is a path under /_matrix/client. A query's mappings are sent as JSON."""
        pairs = {
            name: msgspec.json.encode(value) if isinstance(value, Mapping) else value
            for name, value in (query or {}).items()
        }
        url = self._url(f"{target}?{urlencode(pairs)}" if pairs else target)
        content = b"" if body is None else msgspec.json.encode(body)
        request = HttpRequest(method, url, self._headers, content)
        try:
            async with self._exchange(request, seconds) as reply:
                await self._check(reply)
                return msgspec.json.decode(await reply.whole(MAX_REPLY_BYTES), type=returns)
        except (ValueError, msgspec.DecodeError, RecursionError):
            raise Unreachable(f"{self.name} did not answer as a Matrix server does.") from None

    async def media(self, ref: str) -> AsyncIterator[bytes]:
        """A server may send its files through another site, which is not shown the token."""
        request = HttpRequest("GET", self._url(f"v1/media/download/{ref}"), self._headers)
        home = request.url.origin
        for _ in range(MAX_MEDIA_REDIRECTS + 1):
            async with self._exchange(request, None) as reply:
                location = header(reply.headers, "location") if 300 < reply.status < 400 else ""
                if not (location and (url := Url.linked(location, str(request.url)))):
                    await self._check(reply)
                    async for chunk in reply.body:
                        yield chunk
                    return
            request = HttpRequest("GET", url, self._headers if url.origin == home else ())
        raise Rejected(f"The file is behind more than {MAX_MEDIA_REDIRECTS} redirects.")

    @property
    def _headers(self) -> Headers:
        login = (("authorization", f"Bearer {self._token}"),) if self._token else ()
        return (*login, ("content-type", "application/json"), ("user-agent", "Errandry"))

    def _url(self, target: str) -> Url:
        return Url.parse(f"{self._base}/_matrix/client/{target}")

    def _exchange(
        self, request: HttpRequest, seconds: float | None
    ) -> contextlib.AbstractAsyncContextManager[Incoming]:
        at_home = request.url.origin == Url.parse(self._base).origin
        return reach(
            self._outbound,
            request,
            seconds=seconds,
            repeatable=request.method != "POST",
            provider=at_home,
            if_refused=Unauthorised if at_home else Rejected,
        )

    async def _check(self, reply: Incoming) -> None:
        if reply.status == 200:
            return
        try:
            failure = msgspec.json.decode(await short_body(reply), type=_Failure)
        except (ValueError, msgspec.DecodeError):
            failure = _Failure()
        words = failure.error.replace(self._secret, "[secret]") if self._secret else failure.error
        words = "".join(filter(str.isprintable, words))[:200].rstrip(".")
        said = f"{self.name} answered {reply.status}{f' ({words})' if words else ''}."
        if reply.status == 429 or failure.errcode == "M_LIMIT_EXCEEDED":
            wait = asked_to_wait(reply.headers) or (failure.retry_after_ms or 0) / 1000
            raise Unreachable(f"{self.name} asks Errandry to slow down.", max(wait, 0))
        if failure.errcode in _SHUT_OUT:
            advice = "Sign in again with `errandry channel add matrix`."
            raise Unauthorised(f"{self.name} no longer takes Errandry's access token. {advice}")
        if failure.errcode in _BARRED:
            raise Unauthorised(said)
        # An answer without an error code is a proxy's, in front of a server that is down.
        if reply.status >= 500 or not (failure.errcode or reply.status == 413):
            raise Unreachable(said)
        raise Declined(said, reply.status, failure.errcode)
