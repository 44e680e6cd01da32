"""Keeping a conversation within the model's window.

When the window overflows, the oldest steps go until it is half empty. So the start of the request
changes seldom, and the provider's cache holds in between.
"""

from collections import deque
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from errandry.core.conversation import Answer, Message, Note, Said, Turn
from errandry.core.excerpt import excerpt

_BYTES_PER_TOKEN = 3  # Errs on the safe side: English runs at 4, code and CJK at about 3.
_IMAGE_TOKENS = 1500
_FRAMING_TOKENS = 12
_NO_RESULT = Answer("No result was recorded for this call.", failed=True)


class Step(Struct, frozen=True):
    """A turn and all that came before the next one. Only the first step has no turn."""

    turn: Turn | None
    answers: tuple[Answer, ...]
    words: tuple[Said | Note, ...]


def steps(messages: Sequence[Message]) -> Iterator[Step]:
    starts = [at for at, message in enumerate(messages) if not at or isinstance(message, Turn)]
    for start, end in zip(starts, [*starts[1:], len(messages)], strict=False):
        first, part = messages[start], messages[start:end]
        turn = first if isinstance(first, Turn) else None
        calls = len(turn.calls) if turn else 0
        answers = [m for m in part if isinstance(m, Answer)] + [_NO_RESULT] * calls
        words = tuple(m for m in part if isinstance(m, Said | Note))
        yield Step(turn, tuple(answers[:calls]), words)


def tokens(text: str) -> int:
    return (len(text) if text.isascii() else len(text.encode())) // _BYTES_PER_TOKEN


class Window:
    """The steps that fit into `room` tokens. The owner's words and the latest status stay."""

    def __init__(self, room: int, sees_images: bool) -> None:
        self.used = 0
        self.dropped = 0
        self._room = room
        self._image_tokens = _IMAGE_TOKENS if sees_images else _FRAMING_TOKENS
        self._steps: deque[Step] = deque()
        self._said: list[Said | Note] = []
        self._status: list[Note] = []

    def add(self, step: Step) -> None:
        size = self._size(step)
        if size > (most := self._room * 3 // 4):
            step = _shortened(step, most / size)
            size = self._size(step)
        self._steps.append(step)
        self.used += size
        if self.used > self._room:
            while self.used > self._room // 2 and len(self._steps) > 1:
                self._drop()

    def kept(self) -> list[Step]:
        if not self.dropped:
            return list(self._steps)
        gap = Note("Earlier steps were left out to save room. What they did stays done.")
        return [Step(None, (), (*self._status, gap, *self._said)), *self._steps]

    def _drop(self) -> None:
        step = self._steps.popleft()
        self.dropped += 1
        self.used -= self._size(step)
        for word in step.words:
            if isinstance(word, Said) or word.errand:
                self._said.append(word)
                self.used += self._weigh(word)
            elif word.status:
                self.used += self._weigh(word) - sum(map(self._weigh, self._status))
                self._status = [word]

    def _size(self, step: Step) -> int:
        size = sum(map(self._weigh, step.answers)) + sum(map(self._weigh, step.words))
        return size + self._weigh(step.turn) if step.turn else size

    def _weigh(self, message: Message) -> int:
        size = _FRAMING_TOKENS + tokens(message.text)
        if isinstance(message, Turn):
            size += tokens(message.thinking)
            return size + sum(_FRAMING_TOKENS + tokens(c.arguments) for c in message.calls)
        if isinstance(message, Said):
            return size
        size += tokens(message.source) + len(message.images) * self._image_tokens
        return size + tokens(message.quote) if isinstance(message, Note) else size


def _shortened(step: Step, share: float) -> Step:
    """A step that would fill the window alone, with its results and quotes cut to `share`."""
    question = " ".join(word.text for word in step.words if isinstance(word, Said))

    def cut(text: str) -> str:
        return excerpt(text, max(int(len(text) * share), 500), question)

    return Step(
        step.turn,
        tuple(replace(answer, text=cut(answer.text)) for answer in step.answers),
        tuple(replace(w, quote=cut(w.quote)) if isinstance(w, Note) else w for w in step.words),
    )
