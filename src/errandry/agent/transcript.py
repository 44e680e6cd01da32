"""The conversation as one model is shown it, written out a step at a time."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from errandry.agent import schema, steering
from errandry.agent.dialects import DIALECTS
from errandry.agent.exchange import Presenter, Request
from errandry.agent.instructions import system_prompt
from errandry.agent.window import Window
from errandry.core.context.fit import Fit
from errandry.core.context.room import LEAST_ROOM
from errandry.core.context.steps import steps, tokens
from errandry.core.conversation import Message, Prompt, Turn

_REMEMBERED = 4
_WORTH_REMEMBERING = 16  # messages


class Transcript:
    """What it holds depends only on the messages, never on how many `extend` calls brought them."""

    def __init__(self, prompt: Prompt, fit: Fit) -> None:
        self.model, self.fit = prompt.model, fit
        self._setting, self._folded = _setting(prompt, fit), prompt.folded
        self._dialect = DIALECTS[prompt.model.dialect]
        self._by_schema = "tools" in fit.lacks
        guide = schema.guide(prompt) if self._by_schema else ""
        self._system = system_prompt(prompt.profile, guide, prompt.rules)
        self._tools = () if self._by_schema else prompt.tools
        self._fixed = tokens(self._system) + tokens(msgspec.json.encode(self._tools).decode())
        room = max(fit.window - fit.output - self._fixed, LEAST_ROOM)
        self._window = Window(room, "images" not in fit.lacks, self._by_schema)
        self._messages: list[Message] = []
        self._start_over()

    @property
    def size(self) -> int:
        """An estimate of the request's tokens."""
        return self._fixed + self._window.used

    @property
    def has_images(self) -> bool:
        return any(getattr(message, "images", ()) for message in self._messages)

    def leads_to(self, prompt: Prompt, fit: Fit) -> bool:
        known = len(self._messages)
        return (
            self._setting == _setting(prompt, fit)
            and all(isinstance(message, Turn) for message in prompt.messages[known : known + 1])
            and prompt.messages[:known] == self._messages
        )

    def extend(self, messages: list[Message]) -> None:
        fresh, dropped = messages[len(self._messages) :], self._window.dropped
        self._messages += fresh
        for step in steps(fresh):
            self._window.add(step)
        if self._window.dropped != dropped:
            self._start_over()
        for step, errand in self._window.kept()[len(self._written) :]:
            exchange = self._presenter.present(step)
            if self._by_schema:
                exchange = schema.as_text(exchange, steering.restated(errand, self.model))
            written = msgspec.json.encode(self._dialect.messages(exchange, self.model))
            self._written.append(written[1:-1])

    def request(self, grammar: object) -> Request:
        return Request(self.model, self.fit, self._system, self._tools, self._written, grammar)

    def _start_over(self) -> None:
        opening = (self._system, self._tools, self._window.dropped, self._folded)
        self.prefix = self.fit.stamp(self.model, opening)
        valid_id = self._dialect.valid_id(self.model)
        self._presenter = Presenter(self.model, self.fit, self.prefix, valid_id)
        self._written: list[bytes] = []


def _setting(prompt: Prompt, fit: Fit) -> object:
    return prompt.model, prompt.rules, prompt.profile, prompt.tools, prompt.folded, fit


class Transcripts:
    """The last few transcripts, so that step 500 of a task costs little more than step 5."""

    def __init__(self) -> None:
        self._recent: deque[Transcript] = deque(maxlen=_REMEMBERED)
        self._lock = threading.Lock()

    @contextmanager
    def of(self, prompt: Prompt, fit: Fit) -> Iterator[Transcript]:
        with self._lock:
            known = next((t for t in self._recent if t.leads_to(prompt, fit)), None)
            if known:
                self._recent.remove(known)
        transcript = known or Transcript(prompt, fit)
        transcript.extend(prompt.messages)
        yield transcript
        if len(prompt.messages) >= _WORTH_REMEMBERING:
            with self._lock:
                self._recent.appendleft(transcript)
