"""One operation over HTTP: its arguments from the request, and its result or error as a reply."""

import asyncio
import inspect
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Scope

from errandry.api import shapes as s
from errandry.api.faults import Refused, fault_in
from errandry.api.feed import Sent
from errandry.core.errors import Conflict, ErrandryError, Full, InvalidInput, NotFound
from errandry.ledger.database import StorageError

MAX_JSON_BYTES = 2 << 20
MAX_PROBLEM_CHARS = 4000
_STATUS: dict[type, int] = {InvalidInput: 400, NotFound: 404, Conflict: 409, Full: 507}
_TELL_THE_OPERATOR = (
    "The host could not do it. This home is hosted: if that lasts, tell its operator."
)
_Position = Annotated[int, msgspec.Meta(ge=0, le=1 << 62)]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Caller:
    """Whom the guard has let in. Only a `device` can be signed out while its stream is open.

    A `stranger` has no token, on a route that needs none.
    """

    device: str = ""
    still_welcome: Callable[[], bool] = lambda: True
    stranger: bool = False


def caller_of(scope: Scope) -> Caller:
    caller: Caller = scope["caller"]
    return caller


def json_reply(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def problem(message: str, status: int) -> Response:
    """A message may quote a value of any length. Its start and its end have the cause and fix."""
    if len(message) > MAX_PROBLEM_CHARS:
        half = MAX_PROBLEM_CHARS // 2
        message = f"{message[: half - 1]}…{message[-half:]}"
    return json_reply(s.Problem(message), status)


def endpoint(
    function: Callable[..., Any],
    reply: Callable[[Request, object], Response] = lambda _, value: json_reply(value),
    refuse: Callable[[Request, str, int], Response] = lambda _, why, status: problem(why, status),
) -> Callable[[Request], Awaitable[Response]]:
    name = getattr(function, "__qualname__", "a route")  # A path may hold the owner's words.

    def failed(request: Request, why: str, status: int) -> Response:
        """What is wrong with the machine may name its paths and addresses."""
        return refuse(request, _TELL_THE_OPERATOR if request.scope.get("hosted") else why, status)

    async def answer(request: Request) -> Response:
        try:
            result = function(**await _arguments(function, request))
            if isinstance(result, AsyncIterator):
                events = _events(result, caller_of(request.scope))
                unbuffered = {"x-accel-buffering": "no"}
                return StreamingResponse(events, 200, unbuffered, "text/event-stream")
            result = await result if inspect.isawaitable(result) else result
            return result if isinstance(result, Response) else reply(request, result)
        except Refused as error:
            response = refuse(request, str(error), error.status)
            if error.retry_after:
                response.headers["retry-after"] = str(error.retry_after)
            return response
        except StorageError as error:
            log.error("%s", error)
            return failed(request, str(error), 503)
        except ErrandryError as error:
            return refuse(request, str(error), _STATUS.get(type(error), 503))
        except ClientDisconnect:
            return Response(status_code=400)
        except asyncio.CancelledError:
            return problem("The host stopped before it was done.", 503)
        except OSError as error:
            log.error("The request for %s failed: %s", name, error)
            return failed(request, f"The host could not do it: {error}.", 503)
        except Exception:
            log.exception("The request for %s crashed", name)
            return failed(request, "Errandry itself failed. See errandry.log in its home.", 500)

    return answer


async def _arguments(function: Callable[..., Any], request: Request) -> dict[str, Any]:
    given = {**request.query_params, **request.path_params}
    if "last-event-id" in request.headers:
        given["after"] = request.headers["last-event-id"]
    found: dict[str, Any] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        try:
            if name == "content":
                found[name] = request.stream()
            elif name == "hangup":
                found[name] = request.receive
            elif name == "headers":
                found[name] = request.headers
            elif name == "caller":
                found[name] = caller_of(request.scope).device
            elif name == "stranger":
                found[name] = caller_of(request.scope).stranger
            elif name == "body":
                found[name] = msgspec.json.decode(await _body(request), type=parameter.annotation)
            elif name in given:
                kind = _Position if name == "after" else parameter.annotation
                found[name] = msgspec.convert(given[name], kind, strict=False)
            elif parameter.default is parameter.empty:
                raise ValueError("it is missing")
        except (ValueError, RecursionError) as error:
            raise InvalidInput(fault_in(name, error)) from None
    return found


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_JSON_BYTES:
            raise ValueError(f"it is over {MAX_JSON_BYTES >> 20} MB; upload long text as a file")
    return bytes(body) or b"{}"


async def _events(stream: AsyncIterator[Sent], caller: Caller) -> AsyncIterator[bytes]:
    async for sent in stream:
        if not caller.still_welcome():
            return
        yield _event(sent)


def _event(sent: Sent) -> bytes:
    if sent.data is None:
        return b": %b\n\n" % sent.name.encode()
    number = b"" if sent.id is None else b"id: %d\n" % sent.id
    return b"%bevent: %b\ndata: %b\n\n" % (
        number,
        sent.name.encode(),
        msgspec.json.encode(sent.data),
    )
