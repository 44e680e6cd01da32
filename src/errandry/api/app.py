"""The HTTP API: every operation on its route, with health and the OpenAPI document."""

import functools
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from starlette.responses import Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from errandry.api.endpoint import endpoint, json_reply, problem
from errandry.api.openapi import document
from errandry.api.routes import Operations


def create_api(operations: Operations) -> ASGIApp:
    """It trusts its caller, so it is served only behind the guard."""
    routes, rations = operations.routes(), operations.usage.rations

    def openapi() -> dict[str, Any]:
        return document(routes)

    def live() -> dict[str, str]:
        return {"status": "live"}

    async def ready(stranger: bool) -> Response:
        if not (faults := await operations.health.readiness.faults()):
            return json_reply({"status": "ready"})
        names = [one.name for one in faults]
        # A detail may name a path, a model's address or a line of the owner's policy.
        discreet = stranger or operations.setup.hosted
        why = ["`errandry doctor` says why."] if discreet else [one.detail for one in faults]
        error = " ".join([f"Not ready: {', '.join(names)}.", *why])
        return json_reply({"status": "not ready", "failing": names, "error": error}, 503)

    async def missing(scope: Scope, receive: Receive, send: Send) -> None:
        await problem("No such route. See /openapi.json.", 404)(scope, receive, send)

    others: list[tuple[str, str, Callable[..., Any]]] = [
        ("GET", "/health/live", live),
        ("GET", "/health/ready", ready),
        ("GET", "/openapi.json", openapi),
        ("GET", "/api/openapi.json", openapi),
    ]
    areas = defaultdict[str, list[tuple[str, str, Callable[..., Any]]]](list)
    for method, path, work in routes + others:
        areas[_area(path)].append((method, path, work))

    @functools.cache
    def router(area: str) -> ASGIApp:
        """Each route compiles a pattern, and most hosts are asked for few of them."""
        table = []
        for method, path, work in areas[area]:
            answer = rations.guarding(method, path, endpoint(work)) if rations else endpoint(work)
            table.append(Route(path, answer, methods=[method]))
        return Router(table, redirect_slashes=False, default=missing)

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        area = _area(scope["path"])
        await (router(area) if area in areas else missing)(scope, receive, send)

    return serve


def _area(path: str) -> str:
    """The first word of a path, which is never a parameter."""
    return path.removeprefix("/api").removeprefix("/").partition("/")[0]
