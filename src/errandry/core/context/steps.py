"""A conversation as steps, and an estimate of the tokens that they take."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from errandry.core.conversation import Answer, Message, Note, Said, Turn

_BYTES_PER_TOKEN = 3  # Errs on the safe side: English runs at 4, code and CJK at about 3.
_COSTLY = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ+/"
IMAGE_TOKENS = 1500
FRAMING_TOKENS = 12
_NO_RESULT = Answer("No result was recorded for this call.", failed=True)

Words = Said | Note


class Step(Struct, frozen=True):
    """A turn and all that came before the next one. Only the first step has no turn."""

    turn: Turn | None
    answers: tuple[Answer, ...]
    words: tuple[Words, ...]

    @property
    def messages(self) -> tuple[Message, ...]:
        return (self.turn, *self.answers, *self.words) if self.turn else self.words


def steps(messages: Sequence[Message]) -> Iterator[Step]:
    starts = [at for at, message in enumerate(messages) if not at or isinstance(message, Turn)]
    for start, end in zip(starts, [*starts[1:], len(messages)], strict=False):
        first, part = messages[start], messages[start:end]
        turn = first if isinstance(first, Turn) else None
        calls = len(turn.calls) if turn else 0
        answers = [m for m in part if isinstance(m, Answer)] + [_NO_RESULT] * calls
        words = tuple(m for m in part if isinstance(m, Said | Note))
        yield Step(turn, tuple(answers[:calls]), words)


def is_errand(message: Message) -> bool:
    """Whether these are the owner's words, or stand in for them."""
    return isinstance(message, Said) or (isinstance(message, Note) and message.errand)


def tokens(text: str) -> int:
    """Many tokenizers spend a whole token on each digit, and nearly so on most of base64."""
    data = text.encode()
    others = len(data.translate(None, _COSTLY))
    return len(data) - others + others // _BYTES_PER_TOKEN


def weight(message: Message, sees_images: bool = False) -> int:
    size = FRAMING_TOKENS + tokens(message.text)
    if isinstance(message, Said):
        return size
    if isinstance(message, Turn):
        calls = (FRAMING_TOKENS + tokens(c.name) + tokens(c.arguments) for c in message.calls)
        return size + tokens(message.thinking) + sum(calls)
    size += FRAMING_TOKENS + tokens(message.source) if message.source else 0
    size += len(message.images) * (IMAGE_TOKENS if sees_images else 3 * FRAMING_TOKENS)
    return size + tokens(message.quote) if isinstance(message, Note) else size


def total(messages: Sequence[Message], sees_images: bool = False) -> int:
    return sum(weight(message, sees_images) for message in messages)
