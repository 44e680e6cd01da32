"""Declaring a program's function as a tool. What is left unsaid is taken at its strictest."""

import functools
import inspect
import math
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Generic, Literal, ParamSpec, TypeVar, get_args

from errandry.core.errors import InvalidInput
from errandry.core.labels import Labels
from errandry.core.tool import Effect, InProgram, Result, Tool
from errandry.embedded._arguments import action_of, arguments_of, bare

P = ParamSpec("P")
R = TypeVar("R")
EffectName = Literal["read", "visit", "minor", "outward", "payment"]
Run = Callable[[str, Callable[..., object], float, Any], Awaitable[Result]]
Declaration = Callable[[Run], Tool[Any]]

_NAME = re.compile(r"(?!.*__)[A-Za-z][A-Za-z0-9_]{0,63}")  # An extension's tools have the `__`.


class _Declared(Generic[P, R]):
    """It wraps the function and does not mark it, so that one can be declared in two ways."""

    def __init__(self, function: Callable[P, R], as_tool: Declaration) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function, self._as_tool = function, as_tool

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self._function(*args, **kwargs)


def tool(
    *,
    effect: EffectName = "outward",
    destinations: str | Sequence[str] = (),
    private: bool = True,
    untrusted: bool = True,
    timeout: float = 60,
    name: str = "",
    description: str = "",
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Declare what a function does. Your own calls of it go on as before, past Errandry.

    `destinations` names the parameters that say where a call goes. `private` and `untrusted` label
    the result. The model is told the `name` and the `description`, by default the docstring.
    """
    if effect not in get_args(EffectName):
        raise InvalidInput(f"The effect must be one of: {', '.join(get_args(EffectName))}.")
    if not 0 < timeout < math.inf:
        raise InvalidInput("The `timeout` must be a number of seconds above 0.")
    places = (destinations,) if isinstance(destinations, str) else tuple(destinations)

    def declare(function: Callable[P, R]) -> Callable[P, R]:
        called = _name_of(function, name)
        args = arguments_of(called, function)
        if stray := set(places) - set(args.__struct_fields__):
            raise InvalidInput(
                f"`destinations` names parameters, and {called} has no {min(stray)}."
            )
        about = description or inspect.getdoc(bare(function)) or called.replace("_", " ")
        describe = functools.partial(action_of, called, places)
        labels = Labels(frozenset({f"tool:{called}"} if private else ()), bool(untrusted))

        def as_tool(run: Run) -> Tool[Any]:
            work = InProgram(functools.partial(run, called, function, timeout))
            return Tool(called, about, args, Effect(effect), describe, work, labels, loaded=True)

        return _Declared(function, as_tool)

    return declare


def declaration_of(function: Callable[..., object]) -> Declaration:
    inner = inspect.unwrap(function, stop=lambda one: isinstance(one, _Declared))
    if isinstance(inner, _Declared) and inner is not function:
        raise InvalidInput(f"Put @tool above the other decorators of {_name_of(function, '')}.")
    declared = function if isinstance(function, _Declared) else tool()(function)
    assert isinstance(declared, _Declared)
    return declared._as_tool


def _name_of(function: Callable[..., object], given: str) -> str:
    if not _NAME.fullmatch(name := given or getattr(function, "__name__", "")):
        raise InvalidInput(
            f"{name!r} cannot name a tool. Give a `name` of up to 64 letters, digits and single"
            " underscores, with a letter first."
        )
    return name
