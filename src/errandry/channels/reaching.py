"""One request to a channel's server. Whatever keeps it from an answer becomes a line's error."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator

from errandry.channels.line import Unauthorised, Unreachable
from errandry.core.errors import ErrandryError
from errandry.core.http import Headers, HttpRequest, header
from errandry.egress.client import Incoming, Interrupted, TooLarge, retry_after
from errandry.egress.dial import NotSent, Refused
from errandry.egress.outbound import Outbound

REPLY_SECONDS = 30


@contextlib.asynccontextmanager
async def reach(
    outbound: Outbound,
    request: HttpRequest,
    *,
    seconds: float | None = REPLY_SECONDS,
    repeatable: bool = False,
    provider: bool = True,
    confidential: bool = True,
    if_refused: type[ErrandryError] = Unauthorised,
) -> AsyncIterator[Incoming]:
    """`seconds` is for the whole exchange. With None, it may last while bytes keep coming."""
    exchange = outbound.exchange(
        request,
        repeatable=repeatable,
        provider=provider,
        confidential=confidential,
        patience=seconds or REPLY_SECONDS,
    )
    try:
        async with asyncio.timeout(seconds), exchange as reply:
            yield reply
    except TimeoutError:
        raise Unreachable(f"{request.url.authority} did not answer in time.") from None
    except Refused as error:
        raise if_refused(str(error)) from None
    except (NotSent, Interrupted, TooLarge) as error:
        raise Unreachable(str(error)) from None


async def short_body(reply: Incoming) -> bytes:
    """Nothing, if it is too long to be the server's word on a message."""
    try:
        return await reply.whole(1 << 16)
    except TooLarge:
        return b""


def asked_to_wait(headers: Headers) -> float:
    return retry_after(header(headers, "retry-after"), time.time()) or 0
