"""A model's arguments for a tool that has a JSON schema, in their one spelling.

The schema is foreign, and a pattern in it could run for ever, so only its cell validates in full.
"""

import contextlib
from collections.abc import ValuesView
from typing import Any

import msgspec

from errandry.core.tool import Given

_MAX_DEPTH = 32
_PARSED: dict[str, Any] = {
    "integer": int,
    "number": int | float,
    "boolean": bool,
    "array": list,
    "object": dict,
}


class _Property(msgspec.Struct, rename="camel"):
    type: str | list[str] = ""
    any_of: list["_Property"] = []

    @property
    def kind(self) -> str:
        """Its one type besides null, or "" if it has none or several."""
        if isinstance(self.type, str) and self.type:
            return self.type
        kinds = set(self.type or [one.kind for one in self.any_of]) - {"null"}
        return kinds.pop() if len(kinds) == 1 else ""


class Shape(msgspec.Struct):
    properties: dict[str, _Property]
    required: list[str] = []


def fitted(given: dict[str, Any], schema: str) -> Given:
    """Raises ValueError. Models write null for what they mean to leave out, and "5" for 5."""
    shape = msgspec.json.decode(schema, type=Shape)
    if missing := [name for name in shape.required if name not in given]:
        raise ValueError(f"Object missing required field `{missing[0]}`")
    kept = {
        name: _as(value, shape.properties.get(name, _Property()).kind)
        for name, value in given.items()
        if value is not None or name in shape.required
    }
    _check_depth(kept)
    return Given(msgspec.json.encode(kept, order="sorted").decode())


def _check_depth(arguments: dict[str, object]) -> None:
    level: list[object] = [arguments]
    for _ in range(_MAX_DEPTH + 1):
        holders = (one.values() if isinstance(one, dict) else one for one in level)
        level = [x for held in holders if isinstance(held, list | ValuesView) for x in held]
    if level:
        raise ValueError(f"they are nested more than {_MAX_DEPTH} deep")


def _as(value: object, kind: str) -> object:
    if not (isinstance(value, str) and kind in _PARSED):
        return value
    with contextlib.suppress(msgspec.DecodeError):
        return msgspec.json.decode(value, type=_PARSED[kind])
    return [value] if kind == "array" else value
