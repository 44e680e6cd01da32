"""The value at a path in a JSON document, with its numbers exact."""

import json
import re
from decimal import Decimal

from errandry.core.errors import InvalidInput
from errandry.core.routines.reading import Reading
from errandry.formats.text import visible
from errandry.tools.web.path import Each, Path

_KEYS_SHOWN = 30
# A lone comma is left alone: "1,234" is a thousand in one country and one in the next.
_AMOUNT = re.compile(
    r"[$€£¥₹₽]? ?([-+]?(?:[0-9]{1,30}|[0-9]{1,3}(?:,[0-9]{3}){1,9}(?=\.))(?:\.[0-9]{1,30})?)"
    r" ?(?:[%$€£¥₹₽]|[A-Z]{3})?"
)


def pick(text: str, path: Path) -> Reading:
    """Raises InvalidInput, with the reason as a clause, if there is no such value."""
    try:
        found = _found(_document(text), path)
        if path.function:
            return _reduced(found, path.function)
        if len(found) == 1 and not isinstance(found[0], list | dict):
            return Reading(_shown(found[0]), _number(found[0]))
        return Reading(_lines(found[0] if len(found) == 1 else found))
    except RecursionError:
        raise InvalidInput("it is nested too deeply") from None


def _document(text: str) -> object:
    try:
        return json.loads(
            text, parse_float=Decimal, parse_int=Decimal, parse_constant=lambda _: None
        )
    except (ValueError, ArithmeticError):
        raise InvalidInput(f"it is not JSON, and begins {text.strip()[:60]!r}") from None


def _found(document: object, path: Path) -> list[object]:
    """Members that lack the rest of the path are passed over, unless all do."""
    nodes, where = [document], "$"
    for step in path.steps:
        before, nodes = nodes, [one for node in nodes for one in _step(node, step)]
        if before and not nodes:
            none_there = isinstance(step, Each) and isinstance(before[0], list | dict)
            if not (none_there and (step == Each() or path.function == "count")):
                raise InvalidInput(f"{where} has no {_named(step)}: {_holds(before[0], step)}")
        where += f".{step}" if isinstance(step, str) else f"[{'='.join(filter(None, step)) or '*'}]"
    values = [node for node in nodes if node is not None]
    if nodes and not values:
        raise InvalidInput(f"{where} is null")
    if path.function and not any(isinstance(step, Each) for step in path.steps):
        if not isinstance(values[0], list | dict):
            raise InvalidInput(f"{path.function}() needs a list at {where}: {_holds(values[0])}")
        return [member for member in _members(values[0]) if member is not None]
    return values


def _step(node: object, step: str | Each) -> list[object]:
    if isinstance(step, Each):
        wanted = step.wanted.casefold()
        return [one for one in _members(node) if not step.field or wanted in _at(one, step.field)]
    if isinstance(node, dict):
        return [node[step]] if step in node else []
    if isinstance(node, list) and re.fullmatch(r"-?[0-9]{1,9}", step):
        return [node[int(step)]] if -len(node) <= int(step) < len(node) else []
    return []


def _members(node: object) -> list[object]:
    return list(node.values()) if isinstance(node, dict) else node if isinstance(node, list) else []


def _at(node: object, field: str) -> list[str]:
    nodes = [node]
    for key in field.split("."):
        nodes = [one for each in nodes for one in _step(each, key)]
    return [_shown(one).casefold() for one in nodes]


def _reduced(values: list[object], function: str) -> Reading:
    if function == "count":
        return Reading(str(len(values)), Decimal(len(values)))
    numbers = [(number, value) for value in values if (number := _number(value)) is not None]
    if not values:
        raise InvalidInput("the list is empty")
    # Words such as "sold out" are no amount, but passing over "1.234,50" could give a wrong least.
    odd = [one for one in values if _number(one) is None and re.search(r"\d", _shown(one))]
    if odd or not numbers:
        raise InvalidInput(f"{function}() needs numbers, and met {_shown((odd or values)[0])[:80]}")
    number, value = (min if function == "min" else max)(numbers, key=lambda pair: pair[0])
    return Reading(_shown(value), number)


def _number(value: object) -> Decimal | None:
    if isinstance(value, Decimal):
        return value if abs(value.adjusted()) < 30 else None
    found = _AMOUNT.fullmatch(value.strip()) if isinstance(value, str) else None
    return Decimal(found[1].replace(",", "")) if found else None


def _lines(whole: object) -> str:
    """One for each member, so that a change shows as the lines that came and went."""
    if isinstance(whole, dict):
        return "\n".join(_pairs(whole)) or "{}"
    return "\n".join(map(_shown, _members(whole))) or "[]"


def _pairs(node: dict[str, object]) -> list[str]:
    return [f"{visible(key)}: {_shown(node[key])}" for key in sorted(node)]


def _shown(value: object) -> str:
    match value:
        case str():
            return visible(value).strip()
        case Decimal():
            return str(value) if _number(value) is None else f"{value:f}"
        case dict():
            return f"{{{', '.join(_pairs(value))}}}"
        case list():
            return f"[{', '.join(map(_shown, value))}]"
        case _:
            return json.dumps(value)


def _named(step: str | Each) -> str:
    if isinstance(step, str):
        return repr(step)
    return f"member whose {step.field} is {step.wanted!r}" if step.field else "members"


def _holds(node: object, step: str | Each = "") -> str:
    if isinstance(step, Each) and step.field and (members := _members(node)):
        there = [text for member in members for text in _at(member, step.field)]
        return f"there are {_some(there)}" if there else f"of the first, {_holds(members[0])}"
    if isinstance(node, dict):
        return f"its keys are {_some(list(node))}" if node else "it is empty"
    if isinstance(node, list):
        return f"it is a list of {len(node):,}"
    return f"it is {_shown(node)[:80]}"


def _some(names: list[str]) -> str:
    shown = [visible(name)[:40] for name in dict.fromkeys(names)]
    return ", ".join(shown[:_KEYS_SHOWN]) + ", …" * (len(shown) > _KEYS_SHOWN)
