"""The HTTP API: every operation on its route, with health and the OpenAPI document."""

import functools
from collections.abc import Callable
from typing import Any

from starlette.responses import Response
from starlette.routing import BaseRoute, Match, Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from errandry.api.endpoint import endpoint, json_reply, problem
from errandry.api.openapi import document
from errandry.api.routes import Operations


class _Route(BaseRoute):
    """It compiles its pattern only once a path could fit. Most hosts are asked for few routes."""

    def __init__(self, method: str, path: str, answer: Callable[..., Any]) -> None:
        self.path, self.methods = path, {method}
        self._start, self._answer = path.partition("{")[0], answer

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        """A wrong method is no match, since Starlette would answer that in plain text."""
        match, found = self._match(scope)
        return (match, found) if match is Match.FULL else (Match.NONE, {})

    def has_path(self, scope: Scope) -> bool:
        return self._match(scope)[0] is not Match.NONE

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._compiled.handle(scope, receive, send)

    def _match(self, scope: Scope) -> tuple[Match, Scope]:
        could_fit = scope["path"].startswith(self._start)
        return self._compiled.matches(scope) if could_fit else (Match.NONE, {})

    @functools.cached_property
    def _compiled(self) -> Route:
        return Route(self.path, self._answer, methods=self.methods)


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
        reply = problem("No such route. See /openapi.json.", 404)
        if methods := sorted({m for one in table if one.has_path(scope) for m in one.methods}):
            reply = problem(f"This route takes only {' or '.join(methods)}.", 405)
            reply.headers["allow"] = ", ".join(methods)
        await reply(scope, receive, send)

    others: list[tuple[str, str, Callable[..., Any]]] = [
        ("GET", "/health/live", live),
        ("GET", "/health/ready", ready),
        ("GET", "/openapi.json", openapi),
        ("GET", "/api/openapi.json", openapi),
    ]
    table: list[_Route] = []
    for method, path, work in routes + others:
        answer = rations.guarding(method, path, endpoint(work)) if rations else endpoint(work)
        table.append(_Route(method, path, answer))
    return Router(table, redirect_slashes=False, default=missing)
