"""When a conversation must be summed up, and which of its steps."""

from typing import NamedTuple

from errandry.core.context.errand import Errand
from errandry.core.context.fit import Fit
from errandry.core.context.room import room_in
from errandry.core.context.steps import IMAGE_TOKENS, total
from errandry.core.conversation import Message, Prompt
from errandry.core.transcript import Transcript

_WORTH_READING = 200_000  # tokens


class Part(NamedTuple):
    """Messages up to the turn of the event `until`."""

    until: int
    messages: list[Message]
    size: int


class Backlog(NamedTuple):
    """The parts to sum up, oldest first, for a model that leaves its conversation this `room`."""

    parts: list[Part]
    window: int
    room: int

    @property
    def stale(self) -> list[Part]:
        """The start of one so long that reading it all would cost as much as the task has."""
        excess = sum(part.size for part in self.parts) - max(_WORTH_READING, 2 * self.window)
        return [part for part in self.parts if (excess := excess - part.size) >= 0]


def backlog_of(transcript: Transcript, prompt: Prompt, begun: bool) -> Backlog | None:
    """None while all fits. Once summing up has `begun`, it goes on to the latest steps."""
    fit = Fit.recall(prompt) or Fit.declared(prompt.model)
    room, history, sees = room_in(prompt, fit), transcript.history, "images" not in fit.lacks
    extra = Errand.of(prompt.messages).weight if "tools" in fit.lacks else 0
    load = transcript.weight + history.turns * extra + history.images * IMAGE_TOKENS * sees
    if load <= room * 9 // 10 and not begun:
        return None

    parts = [Part(until, some, extra + total(some, sees)) for until, some in history.parts()]
    kept = parts.pop().size if parts else 0
    while parts and (kept := kept + parts[-1].size) <= room // 6:
        parts.pop()
    # If the bulk is in the latest step, a summary would free too little. That step is cut instead.
    if not parts or (not begun and sum(part.size for part in parts) < room // 8):
        return None
    return Backlog(parts, fit.window, room)
