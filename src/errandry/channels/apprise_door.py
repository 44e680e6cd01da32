"""The way out of Apprise's cell. It also keeps what went wrong, of which Apprise tells little."""

import contextlib
import re
from collections.abc import AsyncIterator, Callable

from errandry.channels.line import Rejected, Unauthorised, Unreachable
from errandry.channels.reaching import REPLY_SECONDS, asked_to_wait
from errandry.core.errors import ErrandryError, InvalidInput
from errandry.core.http import Headers, HttpRequest, Url
from errandry.egress.client import Incoming
from errandry.egress.dial import Refused
from errandry.egress.outbound import Outbound

MAX_REQUESTS = 50

_AUTHORITY = re.compile(r"\w+://(?:[^/?]*@)?(?P<host>\[[^]]*]|[^:/?]*)(?::(?P<port>\d+))?")


class Door:
    """For one message. Only the host named in `url` may be private, or be reached without TLS."""

    def __init__(self, url: str, outbound: Outbound) -> None:
        self._outbound = outbound
        self._host, self._port = _named_in(url)
        self.requests = 0
        self.trouble: ErrandryError | None = None

    @contextlib.asynccontextmanager
    async def admit(self, request: HttpRequest, _: Callable[[], bool]) -> AsyncIterator[Incoming]:
        self.requests += 1
        if self.requests > MAX_REQUESTS:
            advice = "Name fewer recipients in the Apprise URL."
            self.trouble = Unauthorised(f"A message may take {MAX_REQUESTS} requests. {advice}")
            raise self.trouble
        named = self._is_named(request.url)
        earlier, self.trouble = self.trouble, Unreachable("The service did not answer in time.")
        try:
            async with self._outbound.exchange(
                request,
                repeatable=False,
                provider=named,
                confidential=not named,
                patience=REPLY_SECONDS,
            ) as reply:
                self.trouble = trouble_with(reply.status, reply.headers) or earlier
                # With nowhere to go, Apprise cannot follow a redirect. That would hand the tokens
                # to another host, or turn the POST into a GET and call the message sent.
                headers = tuple(pair for pair in reply.headers if pair[0] != "location")
                yield Incoming(reply.status, headers, reply.body)
        except ErrandryError as error:
            why = _without_host(str(error), request.url)
            self.trouble = Unauthorised(why) if isinstance(error, Refused) else Unreachable(why)
            raise

    def _is_named(self, url: Url) -> bool:
        """Where the owner gave no port, it is the service's usual one, which is asked first."""
        if url.host != self._host:
            return False
        self._port = self._port or url.port
        return url.port == self._port


def trouble_with(status: int, headers: Headers) -> ErrandryError | None:
    said = f"The service answered {status}."
    if status < 300:
        return None
    if status < 400:
        return Unauthorised(f"{said} Redirects are not followed, so give its final address.")
    if status in (401, 403, 404, 405, 410):
        return Unauthorised(f"{said} Check the Apprise URL, and add the channel anew.")
    if status in (408, 429) or status >= 500:
        return Unreachable(said, asked_to_wait(headers))
    return Rejected(said)


def _named_in(url: str) -> tuple[str, int]:
    """The host and port, each if it is there. Many URLs have a token in the host's place."""
    if found := _AUTHORITY.match(url):
        with contextlib.suppress(InvalidInput, ValueError):
            return Url.parse(f"http://{found['host']}").host, int(found["port"] or 0)
    return "", 0


def _without_host(words: str, url: Url) -> str:
    """In a mistaken URL, a token may stand where the host should."""
    words = words.replace(f" {url.endpoint}`", " HOST:PORT`")
    names = "|".join(map(re.escape, (url.endpoint, url.authority, url.host)))
    words = re.sub(rf"(?<!\w)(?:{names})(?!\w)", "the service's host", words)
    return words[:1].upper() + words[1:]
