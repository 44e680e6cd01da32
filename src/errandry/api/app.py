"""HTTP around the operations: the token, parsing, errors, and server-sent events."""

import asyncio
import hmac
import inspect
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Annotated, Any

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from errandry.api import shapes as s
from errandry.api.faults import fault_in
from errandry.api.feed import Sent
from errandry.api.openapi import document
from errandry.api.routes import Operations
from errandry.api.routines.hooks import Refused
from errandry.core.errors import Conflict, ErrandryError, InvalidInput, NotFound
from errandry.engine.zone import zone_of

MAX_JSON_BYTES = 2 << 20
_STATUS: dict[type, int] = {InvalidInput: 400, NotFound: 404, Conflict: 409}
_HEADERS = {"cache-control": "no-store", "x-content-type-options": "nosniff"}
_Position = Annotated[int, msgspec.Meta(ge=0, le=1 << 62)]

log = logging.getLogger(__name__)


def create_app(operations: Operations, token: str) -> ASGIApp:
    routes = operations.routes()

    def openapi() -> dict[str, Any]:
        return document(routes)

    def live() -> dict[str, str]:
        return {"status": "live"}

    async def ready() -> dict[str, str]:
        await operations.health.prepare()
        return {"status": "ready"}

    async def missing(scope: Scope, receive: Receive, send: Send) -> None:
        await _json(s.Problem("No such route. See /openapi.json."), 404)(scope, receive, send)

    others: list[tuple[str, str, Callable[..., Any]]] = [
        ("GET", "/health/live", live),
        ("GET", "/health/ready", ready),
        ("GET", "/openapi.json", openapi),
        ("GET", "/api/openapi.json", openapi),
    ]
    table = [
        Route(path, _endpoint(work), methods=[method]) for method, path, work in routes + others
    ]
    router = Router(table, redirect_slashes=False, default=missing)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        given = dict(scope["headers"]).get(b"authorization", b"")
        known = given[:7].lower() == b"bearer " and hmac.compare_digest(given[7:], token.encode())
        if scope["path"].startswith("/api") and not known:
            problem = "Send the token in the home's `token` file as `Authorization: Bearer TOKEN`."
            response = _json(s.Problem(problem), 401)
            response.headers["www-authenticate"] = "Bearer"
            await response(scope, receive, send)
        else:
            await router(scope, receive, with_zone(send) if known else send)

    def with_zone(send: Send) -> Send:
        """So that a client can show times in the owner's zone without asking for it."""

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                zone = zone_of(operations.setup.settings())
                message["headers"] = [*message["headers"], (b"errandry-zone", zone.encode())]
            await send(message)

        return sending

    return guarded


def _endpoint(function: Callable[..., Any]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            result = function(**await _arguments(function, request))
            if isinstance(result, AsyncIterator):
                events = (_event(sent) async for sent in result)
                return StreamingResponse(events, 200, _HEADERS, "text/event-stream")
            return _json(await result if inspect.isawaitable(result) else result)
        except Refused as error:
            response = _json(s.Problem(str(error)), error.status)
            if error.retry_after:
                response.headers["retry-after"] = str(error.retry_after)
            return response
        except ErrandryError as error:
            return _json(s.Problem(str(error)), _STATUS.get(type(error), 503))
        except ClientDisconnect:
            return Response(status_code=400)
        except asyncio.CancelledError:
            return _json(s.Problem("The host stopped before it was done."), 503)
        except OSError as error:
            return _json(s.Problem(f"The host could not do it: {error}."), 503)
        except Exception:
            log.exception("%s %s crashed", request.method, request.url.path)
            return _json(s.Problem("Errandry itself failed. See errandry.log in its home."), 500)

    return endpoint


async def _arguments(function: Callable[..., Any], request: Request) -> dict[str, Any]:
    given = {**request.query_params, **request.path_params}
    if "last-event-id" in request.headers:
        given["after"] = request.headers["last-event-id"]
    found: dict[str, Any] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        try:
            if name == "content":
                found[name] = request.stream()
            elif name == "headers":
                found[name] = request.headers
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


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, _HEADERS, "application/json")


def _event(sent: Sent) -> bytes:
    if sent.data is None:
        return b": %b\n\n" % sent.name.encode()
    number = b"" if sent.id is None else b"id: %d\n" % sent.id
    return b"%bevent: %b\ndata: %b\n\n" % (
        number,
        sent.name.encode(),
        msgspec.json.encode(sent.data),
    )
