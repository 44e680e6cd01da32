"""The OpenAPI document, drawn from the same signatures that serve the routes."""

import inspect
import re
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any, get_origin

import msgspec
from starlette.responses import Response

import errandry
from errandry.api import shapes as s


def document(routes: Sequence[tuple[str, str, Callable[..., Any]]]) -> dict[str, Any]:
    wanted: list[tuple[dict[str, Any], object]] = []

    def schema(kind: object) -> dict[str, Any]:
        """An empty schema, filled in below once all the types are known."""
        wanted.append(({}, kind))
        return wanted[-1][0]

    def json_of(kind: object) -> dict[str, Any]:
        return {"application/json": {"schema": schema(kind)}}

    paths: dict[str, dict[str, Any]] = {}
    for method, path, function in routes:
        signature = inspect.signature(function)
        streams = get_origin(signature.return_annotation) is AsyncIterator
        events = {"text/event-stream": {"schema": schema(s.Happening)}}
        if signature.return_annotation is Response:
            content: dict[str, Any] = {"*/*": {}}
        else:
            content = events if streams else json_of(signature.return_annotation)
        operation: dict[str, Any] = {
            "operationId": _name_of(method, path),
            "summary": inspect.getdoc(function),
            "parameters": [],
            "responses": {
                "200": {"description": "Done.", "content": content},
                "default": {"description": "What is wrong.", "content": json_of(s.Problem)},
            },
        }
        for name, parameter in signature.parameters.items():
            if name == "body":
                operation["requestBody"] = {"content": json_of(parameter.annotation)}
            elif name == "content":
                operation["requestBody"] = {"content": {"application/octet-stream": {}}}
            elif name not in ("headers", "caller", "hangup"):
                place = "path" if f"{{{name}}}" in path else "query"
                required = parameter.default is parameter.empty
                described = {"name": name, "in": place, "required": required}
                operation["parameters"].append(
                    {**described, "schema": schema(parameter.annotation)}
                )
        if not path.startswith("/api/"):
            operation["security"] = []
        paths.setdefault(path, {})[method.lower()] = operation

    schemas, components = msgspec.json.schema_components(
        [kind for _, kind in wanted], ref_template="#/components/schemas/{name}"
    )
    for (empty, _), filled in zip(wanted, schemas, strict=True):
        empty.update(filled)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Errandry", "version": errandry.__version__},
        "paths": paths,
        "security": [{"token": []}],
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _name_of(method: str, path: str) -> str:
    """Generated clients name their methods so, so it must not depend on any name in our code."""
    words = re.findall(r"\w+", path.removeprefix("/api").replace("{", "by_"))
    return "_".join([method.lower(), *words])
