"""Which part of the model's output the owner may watch arrive: prose, but no calls or thoughts."""

import json
import re

from errandry.agent.written import OPENERS

_REPLY = re.compile(r'\{\s*"reply"\s*:\s*"')
_THOUGHTS = re.compile(r"\A\s*(?><think>.*?</think>\s*)*+", re.DOTALL)
# Whole characters of a JSON string. Half of an escape or of a surrogate pair has to wait.
_CHARACTERS = re.compile(
    r'(?>[^"\\]|\\["\\/bfnrt]|\\u(?![dD][89a-fA-F])[0-9a-fA-F]{4}'
    r"|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})*+"
)


class Speech:
    def __init__(self, by_schema: bool, unsaid: str = "") -> None:
        """Output that starts with `unsaid` is a signal to us, and is held back like a call."""
        self._openers = (*OPENERS, unsaid) if unsaid else OPENERS
        self._by_schema = by_schema
        self._held = ""
        self._said: list[str] = []
        self._release = self._undecided

    def hear(self, text: str) -> str:
        """What can be shown now that `text` has arrived."""
        self._held += text
        shown = self._release()
        self._said.append(shown)
        return shown

    def rest(self, final: str) -> str:
        """What is still to be shown, now that the reply is known to be `final`."""
        said = "".join(self._said).lstrip()
        return final[len(said) :] if final.startswith(said) else ""

    def _undecided(self) -> str:
        held = self._held = _THOUGHTS.sub("", self._held)
        if held.startswith("<think>"):
            self._held = "<think>" + held[7:][-8:]
            return ""
        if self._by_schema and (start := _REPLY.match(held)):
            self._held, self._release = held[start.end() :], self._quoted
        elif any(held.startswith(o) or o.startswith(held) for o in (*self._openers, "<think>")):
            return ""
        else:
            self._release = self._prose
        return self._release()

    def _prose(self) -> str:
        shown, self._held = self._held, ""
        return shown

    def _quoted(self) -> str:
        shown, self._held = _unquote(self._held)
        return shown


def reply_in(text: str) -> str | None:
    """The words in {"reply": "..."}, even if the JSON was cut off."""
    start = _REPLY.match(text)
    return _unquote(text[start.end() :])[0] if start else None


def _unquote(text: str) -> tuple[str, str]:
    whole = _CHARACTERS.match(text)
    end = whole.end() if whole else 0
    return json.loads(f'"{text[:end]}"', strict=False), text[end:]
