"""A tool's argument type as a model meets it: its JSON schema, and its lists."""

import contextlib
from collections.abc import Iterable
from typing import Any

import msgspec
import msgspec.inspect


def schema_of(kind: type[msgspec.Struct], without: Iterable[str]) -> str:
    schema = msgspec.json.schema(kind)
    lean = _lean(schema, schema["$defs"])
    for hidden in without:
        del lean["properties"][hidden]
    return msgspec.json.encode(lean).decode()


def lists_of(kind: type[msgspec.Struct]) -> frozenset[str]:
    shape = msgspec.inspect.type_info(kind)
    assert isinstance(shape, msgspec.inspect.StructType)
    bare = {field.encode_name: getattr(field.type, "type", field.type) for field in shape.fields}
    return frozenset(key for key in bare if isinstance(bare[key], msgspec.inspect.CollectionType))


def as_list(value: object) -> object:
    if not isinstance(value, str):
        return value
    with contextlib.suppress(msgspec.DecodeError):
        return msgspec.json.decode(value, type=list[str])
    return [value] if value.strip() else []


def _lean(shape: dict[str, Any], named: dict[str, Any]) -> dict[str, Any]:
    """A schema that every provider takes: no references, and nothing that only costs space."""
    shape = {**named.get(shape.get("$ref", "").rpartition("/")[2], {}), **shape}
    dropped = ("$ref", "$defs", "title", "default", "additionalProperties")
    lean = {key: value for key, value in shape.items() if key not in dropped}
    if "properties" in lean:
        lean["properties"] = {key: _lean(one, named) for key, one in lean["properties"].items()}
    if "anyOf" in lean:
        lean["anyOf"] = [_lean(one, named) for one in lean["anyOf"]]
    if "prefixItems" in lean:  # a tuple, which not every provider knows
        kinds = [_lean(one, named) for one in lean.pop("prefixItems")]
        lean["items"] = kinds[0] if kinds.count(kinds[0]) == len(kinds) else {"anyOf": kinds}
    elif "items" in lean:
        lean["items"] = _lean(lean["items"], named)
    return {"type": "string", **lean} if "enum" in lean else lean
