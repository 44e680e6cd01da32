"""What the owner has asked for, as a weak model is reminded of it."""

from collections.abc import Sequence
from functools import reduce

from msgspec import Struct

from errandry.core.context.steps import Step, steps, tokens
from errandry.core.conversation import Message, Said

_BRIEF_CHARS = 500
_FRAMING_TOKENS = 60


class Errand(Struct, frozen=True):
    """`addition` is the latest that the owner said amid the work, such as an answer."""

    request: str = ""
    addition: str = ""

    @classmethod
    def of(cls, messages: Sequence[Message]) -> "Errand":
        return reduce(cls.after, steps(messages), cls())

    def after(self, step: Step) -> "Errand":
        said = [word.text for word in step.words if isinstance(word, Said)]
        if not said:
            return self
        amid_work = self.request and step.turn and step.turn.calls
        return Errand(self.request, said[-1]) if amid_work else Errand(said[-1])

    @property
    def brief(self) -> str:
        addition = self.addition and f"\n{self.addition}"[: _BRIEF_CHARS // 2]
        return self.request[: _BRIEF_CHARS - len(addition)] + addition

    @property
    def weight(self) -> int:
        """What each step takes besides, for a model that is told the brief again after a result."""
        return _FRAMING_TOKENS + tokens(self.brief)
