"""Striking what is to be forgotten out of an event's body, a sentence at a time."""

import contextlib
import os
from dataclasses import dataclass, field

import msgspec

from errandry.core.events import FORGOTTEN
from errandry.engine.memory.clues import SENTENCE, Clue, Sought

# Code reads these fields, and nobody says anything in them.
_NOT_PROSE = frozenset((
    "base64", "currency", "effect", "id", "kind", "links_are", "media_type", "missed", "model",
    "op", "prefix", "salt", "signature", "task", "timing", "tool", "twin", "type", "whose",
))  # fmt: skip


@dataclass
class Struck:
    """A `body` without the sentences that are `gone`, and the `clues` that those had."""

    body: str
    gone: list[str] = field(default_factory=list)
    clues: set[Clue] = field(default_factory=set)


def strike(body: str, sought: Sought) -> Struck:
    struck = Struck(body)
    if sought.may_be_in(body):
        struck.body = _Striking(sought, struck).of_json(body, is_ours=True)
    return struck


def without_giveaways(fields: dict[str, object]) -> dict[str, object]:
    """Without a provider's signed copy of a turn, or what would confirm a guess at a call.

    A call that has lost its salt no longer fits its digest, so it can be neither run nor undone.
    """
    others = {"thinking": "", "salt": FORGOTTEN, "twin": os.urandom(16).hex()}
    return {key: others.get(key, value) for key, value in fields.items()}


@dataclass
class _Striking:
    """JSON that `is_ours` is an event's body. In any other, such as arguments, all is prose."""

    sought: Sought
    struck: Struck

    def of_json(self, text: str, is_ours: bool) -> str:
        before = len(self.struck.gone)
        value = self._of_value(msgspec.json.decode(text), is_ours)
        return msgspec.json.encode(value).decode() if len(self.struck.gone) > before else text

    def _of_value(self, value: object, is_ours: bool) -> object:
        if isinstance(value, list):
            return [self._of_value(one, is_ours) for one in value]
        if isinstance(value, dict) and is_ours:
            return self._of_fields(value)
        if isinstance(value, dict):
            return {key: self._of_value(one, is_ours) for key, one in value.items()}
        if not isinstance(value, str):
            return value
        text = value
        if text.lstrip().startswith("{"):  # A call's arguments should stay JSON.
            with contextlib.suppress(msgspec.DecodeError, RecursionError):
                text = self.of_json(text, is_ours=False)
        return self._of_text(text)

    def _of_fields(self, fields: dict[str, object]) -> dict[str, object]:
        before = len(self.struck.gone)
        spared = _NOT_PROSE | {"name"} if "arguments" in fields else _NOT_PROSE
        kept = {
            key: one if key in spared else self._of_value(one, is_ours=True)
            for key, one in fields.items()
        }
        return without_giveaways(kept) if len(self.struck.gone) > before else kept

    def _of_text(self, text: str) -> str:
        if not self.sought.may_be_in(text):
            return text
        sentences, pieces, end = list(SENTENCE.finditer(text)), [], 0
        for number, clues in sorted(self.sought.among([one[0] for one in sentences]).items()):
            if (sentence := sentences[number])[0] != FORGOTTEN:
                pieces += [text[end : sentence.start()], FORGOTTEN]
                end = sentence.end()
                self.struck.gone.append(sentence[0])
                self.struck.clues |= clues
        return "".join(pieces) + text[end:]
