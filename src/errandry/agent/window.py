"""Keeping a request within the model's window, whatever the host has sent.

The host sums up old steps before they overflow. But a server may turn out to take less, a fallback
may be smaller, and one step may be too long alone. Then the oldest steps go until the window is
half empty. So the start of the request changes seldom, and the provider's cache holds in between.
"""

from collections import deque

from errandry.core.context.cutting import shortened
from errandry.core.context.errand import Errand
from errandry.core.context.opening import Opening
from errandry.core.context.steps import Step, Words, total
from errandry.core.conversation import Note

_GAP = Note("Earlier steps were left out to save room. What they did stays done.")


class Window:
    """The steps that fit into `room` tokens, after an opening that stands for the others."""

    def __init__(self, room: int, sees_images: bool, restates: bool) -> None:
        self.used = 0
        self.dropped = 0
        self._room, self._sees, self._restates = room, sees_images, restates
        self._steps: deque[tuple[Step, Errand, int]] = deque()
        self._opening = Opening()
        self._shown: tuple[Words, ...] = ()
        self._errand = Errand()

    def add(self, step: Step) -> None:
        if self._restates:
            self._errand = self._errand.after(step)
        extra = self._errand.weight if step.turn and self._errand.request else 0
        size = extra + total(step.messages, self._sees)
        if self.used + size > self._room:
            # A step that is nearly as long as the window is cut, if that lets the others stay.
            self._make_room(min(size, self._room * 3 // 4))
            step = shortened(step, self._room - self.used - extra, self._sees)
            size = extra + total(step.messages, self._sees)
        self._steps.append((step, self._errand, size))
        self.used += size

    def kept(self) -> list[tuple[Step, Errand]]:
        """Each step with the errand as it stood then, which outlasts the steps that went."""
        opening = [(Step(None, (), self._shown), Errand())] * bool(self._shown)
        return opening + [(step, errand) for step, errand, _ in self._steps]

    def _make_room(self, wanted: int) -> None:
        if self.used + wanted <= self._room:
            return
        left = sum(size for *_, size in self._steps)
        while self._steps and left + wanted > self._room * 2 // 5:
            step, _, size = self._steps.popleft()
            self.dropped += 1
            left -= size
            for words in step.words:
                self._opening.keep(words)
        self._shown = (_GAP, *self._opening.within(self._room))
        self.used = left + total(self._shown, self._sees)
