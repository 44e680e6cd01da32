"""A call's editable arguments as text for the owner, and the arguments that their texts make."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import msgspec

from errandry.core import events as e
from errandry.core.errors import InvalidInput
from errandry.core.tool import Action, Editable
from errandry.core.transcript import names
from errandry.engine.catalog import StoredCall

_MAX_PART_CHARS = 200_000

_ENTRY = re.compile(r'(?>"[^"]*+"|[^,;\n])++')
_BREAK = re.compile(r"\r\n?")


@dataclass(frozen=True)
class Change:
    field: Editable
    before: str
    after: str


def draft_of(call: StoredCall, shown: Action) -> tuple[e.DraftPart, ...]:
    """`shown` is the call as its card has it."""
    parts, content = [], dict(shown.content)
    for field in call.tool.editable:
        value = getattr(call.args, field.name)
        if value is msgspec.UNSET or (value == "" and field.shown):
            text = content.get(field.shown, "")
        elif field.listed:
            text = ", ".join(value)
        else:
            text = "" if value == field.blank else value
        if len(text) <= _MAX_PART_CHARS:
            long = field.long or "\n" in text or "\r" in text
            parts.append(e.DraftPart(field.name, field.label, text, long))
    return tuple(parts)


def changes_in(call: StoredCall, item: e.CardItem, values: Mapping[str, str]) -> list[Change]:
    """The parts that differ by more than what a form does to a text that it only passes on."""
    parts = {part.name: part for part in item.draft}
    if stray := [name for name in values if name not in parts]:
        raise InvalidInput(f"{stray[0][:40]!r} cannot be edited. These can: {', '.join(parts)}.")
    changes = []
    for field in (field for field in call.tool.editable if field.name in values):
        part = parts[field.name]
        before, after = (_as_in_a_form(text, part.long) for text in (part.text, values[field.name]))
        if _entries(before) != _entries(after) if field.listed else before != after:
            crlf = 0 < part.text.count("\r\n") == part.text.count("\n")
            changes.append(Change(field, part.text, after.replace("\n", "\r\n") if crlf else after))
    return changes


def arguments_with(call: StoredCall, changes: list[Change]) -> str:
    given = msgspec.json.decode(call.arguments, type=dict[str, object])
    for change in changes:
        if change.after:
            given.pop(change.field.replaces, None)
    for change in changes:
        field, text = change.field, change.after
        given[field.name] = _entries(text) if field.listed else text or field.blank
    return msgspec.json.encode(given).decode()


def typed_in(changes: list[Change], item: e.CardItem, now: Action) -> tuple[str, ...]:
    """The destinations that the owner has added. One that was left or moved is not their word."""
    lists = [change for change in changes if change.field.listed]
    known = {to.address for to in item.destinations}
    return tuple(
        address
        for address in now.destinations
        if address not in known
        and any(names(change.after, address) for change in lists)
        and not any(names(change.before, address) for change in lists)
    )


def _as_in_a_form(text: str, long: bool) -> str:
    text = _BREAK.sub("\n", text).replace("\0", "\ufffd")
    return text if long else text.strip()


def _entries(text: str) -> list[str]:
    return [entry.strip() for entry in _ENTRY.findall(text) if entry.strip()]
