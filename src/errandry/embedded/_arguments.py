"""A function's parameters as a tool's arguments, and one call's arguments as its card."""

import copy
import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any, get_type_hints

import msgspec

from errandry.core.errors import InvalidInput
from errandry.core.quoting import one_line
from errandry.core.tool import Action

_BY_NAME = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


def bare(function: Callable[..., object]) -> Callable[..., object]:
    function = inspect.unwrap(function)
    return bare(function.func) if isinstance(function, functools.partial) else function


def arguments_of(name: str, function: Callable[..., object]) -> type[msgspec.Struct]:
    """What a `partial` has bound is the program's: the model neither sees nor sets it."""
    inner, outer = bare(function), inspect.unwrap(function)
    bound = outer.keywords if isinstance(outer, functools.partial) else {}
    try:
        if inspect.isgeneratorfunction(inner) or inspect.isasyncgenfunction(inner):
            raise TypeError("it must return its result, not yield it")
        parameters = inspect.signature(function).parameters.values()
        fields = [_field(one, _type_of(one, inner)) for one in parameters if one.name not in bound]
        kind = msgspec.defstruct(
            name, fields, kw_only=True, frozen=True, forbid_unknown_fields=True
        )
        schema = msgspec.json.schema(kind)
        _refuse_cycles(schema, schema["$defs"])
    except (TypeError, ValueError, NameError) as error:
        raise InvalidInput(f"{name} cannot be a tool: {error}.") from None
    return kind


def action_of(name: str, destinations: Sequence[str], args: msgspec.Struct) -> Action:
    given = msgspec.structs.asdict(args)
    content = tuple((key, _text(value)) for key, value in given.items() if value is not None)
    summary = one_line(", ".join(f"{key}={text[:200]}" for key, text in content), 100)
    places = {_text(place) for key in destinations for place in _each(given[key])}
    return Action(f"{name}({summary})", tuple(sorted(places)), content)


def _type_of(parameter: inspect.Parameter, function: Callable[..., object]) -> Any:
    if parameter.kind not in _BY_NAME:
        raise TypeError(f"`{parameter}` cannot be given by name")
    if parameter.annotation is parameter.empty:
        advice = "use `tool()(thing.method)`" if parameter.name == "self" else "give it one"
        raise TypeError(f"`{parameter.name}` has no type; {advice}")

    def alone() -> None:
        """Apart from the result's type, which may be imported only for a type checker."""

    alone.__annotations__ = {"it": parameter.annotation}
    return get_type_hints(alone, getattr(function, "__globals__", {}), include_extras=True)["it"]


def _field(parameter: inspect.Parameter, kind: Any) -> tuple[str, Any, Any]:
    if parameter.default is not parameter.empty:
        fresh = functools.partial(copy.deepcopy, parameter.default)
        return parameter.name, kind, msgspec.field(default_factory=fresh)
    try:  # A model's null counts as leaving it out.
        return parameter.name, kind, msgspec.convert(None, kind)
    except msgspec.ValidationError:
        return parameter.name, kind, msgspec.NODEFAULT


def _refuse_cycles(shape: object, named: dict[str, Any], path: tuple[str, ...] = ()) -> None:
    """Models are shown a schema without references, which a type that holds itself needs."""
    if isinstance(shape, dict) and isinstance(reference := shape.get("$ref"), str):
        if (name := reference.rpartition("/")[2]) in path:
            raise TypeError(f"the type {name} holds itself")
        _refuse_cycles(named[name], named, (*path, name))
    elif isinstance(shape, dict | list):
        for part in shape.values() if isinstance(shape, dict) else shape:
            _refuse_cycles(part, named, path)


def _each(value: object) -> Iterator[object]:
    if isinstance(value, list | tuple | set | frozenset):
        yield from value
    elif value is not None:
        yield value


def _text(value: object) -> str:
    plain = msgspec.to_builtins(value)
    return plain if isinstance(plain, str) else msgspec.json.encode(plain).decode()
