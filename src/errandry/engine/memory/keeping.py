"""The rules for making and changing memories, for the owner and for tasks alike."""

import re

from errandry.core import memory as m
from errandry.core.errors import Conflict, InvalidInput, NotFound
from errandry.core.memory import Fact, Memory, Wish
from errandry.core.notices.notice import ActedOn, notice_id
from errandry.core.quoting import HIDDEN, one_line
from errandry.engine.memory.recalling import Recalling
from errandry.ledger.ledger import Ledger, SideEvent

_MAX_TOPICS, _MAX_TOPIC_CHARS, _MAX_SOURCE_CHARS = 20, 60, 200


def checked(fact: Fact) -> Fact:
    """The fact as it is kept. Raises InvalidInput."""
    text = fact.text.replace("\r\n", "\n").strip()
    topics = tuple(dict.fromkeys(filter(None, (" ".join(one.split()) for one in fact.topics))))
    if not HIDDEN.sub("", text).strip():
        raise InvalidInput("The memory is empty. Say what is to be remembered.")
    if len(text) > m.MAX_CHARS:
        raise InvalidInput(f"A memory holds up to {m.MAX_CHARS:,} characters. Split this one.")
    if len(topics) > _MAX_TOPICS or any(len(one) > _MAX_TOPIC_CHARS for one in topics):
        raise InvalidInput(f"Give at most {_MAX_TOPICS} topics, of {_MAX_TOPIC_CHARS} characters.")
    return Fact(text, one_line(fact.source, _MAX_SOURCE_CHARS), topics)


def answered(ledger: Ledger, *memories: Memory | None) -> list[ActedOn]:
    """The end of the notices in which these have asked the owner for something."""
    asking = (notice_id("memory", one.id) for one in memories if one and one.wish != Wish())
    return [ActedOn(key) for key in asking if ledger.notices.find(key)]


class Memories:
    def __init__(self, ledger: Ledger, recalling: Recalling) -> None:
        self._book, self.recalling = ledger.memories, recalling
        self._profile: str | None = None

    def get(self, key: str) -> Memory:
        found = self._book.find(key)
        if found is None or found.status not in m.KEPT:
            raise NotFound(f"There is no memory {key[:80]!r}.")
        return found

    def saying(self, text: str) -> list[Memory]:
        """Those with just this text, once it is on one line, as a task is shown it."""
        wanted = one_line(text, m.MAX_CHARS)
        near = self._book.all(*m.KEPT, containing=max(re.split(r"\W", wanted), key=len)[:500])
        return [one for one in near if one_line(one.fact.text, m.MAX_CHARS) == wanted]

    def profile(self) -> str:
        """What every prompt holds. It is not private."""
        if self._profile is None:
            pinned = reversed(self._book.all("profile"))
            self._profile = "\n".join(f"{one.fact.text} (memory {one.id})" for one in pinned)
        return self._profile

    def check_room(self, text: str, *instead_of: str) -> None:
        others = (one for one in self._book.all("profile") if one.id not in instead_of)
        if len(text) + sum(len(one.fact.text) for one in others) > m.MAX_PROFILE_CHARS:
            raise Conflict(
                f"The profile holds up to {m.MAX_PROFILE_CHARS:,} characters, since every request"
                " carries it. Take something out of it, or keep this as a plain memory."
            )

    def observe(self, event: SideEvent) -> None:
        if isinstance(event, m.MemoryEvent):
            self._profile = None
