"""What a task may do with memories, as events that commit with its result."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from errandry.core import events as e
from errandry.core import memory as m
from errandry.core.errors import ToolError
from errandry.core.ids import new_id
from errandry.core.labels import CLEAN, Labels, joined
from errandry.core.memory import Fact, Memory, Wish
from errandry.core.notices.notice import Queued, Words, notice_id
from errandry.engine.memory.keeping import Memories, answered, checked
from errandry.ledger.ledger import Ledger, SideEvent


@dataclass
class TaskMemories:
    ledger: Ledger
    memories: Memories
    task: str
    events: list[e.TaskEvent]
    also: list[SideEvent]

    def remember(self, fact: Fact, replaces: str, profile: bool) -> Memory:
        task, fact = self.ledger.task(self.task), checked(fact)
        old = self.memories.get(replaces) if replaces else None
        if old and old.status == "superseded":
            raise ToolError("A later memory has replaced that one. Find it with recall.")
        profile |= old is not None and old.status == "profile"
        for same in () if old or profile else self.memories.saying(fact.text):
            if same.status in m.IN_FORCE and _may_know_of(task.labels, same):
                return replace(same, wish=Wish())

        # The profile carries no label, and a stranger's words must not unseat the owner's.
        own_words = task.labels == CLEAN and not (task.unattended or task.parent)
        unseats = old is not None and task.labels.untrusted and not old.labels.untrusted
        waits = (profile and not own_words) or unseats
        wish = Wish(profile, replaces) if waits else Wish()
        made = m.Remembered(new_id(), None, task.id, task.chat, task.labels, wish, fact)
        self.also.append(made)
        if waits:
            self.also.append(_asking(made, fact))
        elif profile:
            self.memories.check_room(fact.text, replaces)
            self.also.append(m.Placed(made.id, profile=True))
        if old and not waits:
            self.also += [m.Superseded(old.id, made.id), *answered(self.ledger, old)]
        return Memory.begin(self.ledger.now(), made)

    async def recall(self, query: str, limit: int) -> Sequence[str]:
        found = await self.memories.recalling.search(self.task, query, limit)
        refs = tuple(dict.fromkeys(m.RECALLED + one.stream for one in found))
        self.events.append(e.Supplied(joined(one.labels for one in found), refs))
        return [one.text for one in found]

    def forget(self, text: str) -> None:
        self.events.append(e.Labelled(m.PRIVATE))  # It learns whether there is such a memory.
        if not (found := self.memories.saying(text)):
            raise ToolError(
                "No memory has just this text. Find it with recall, and copy it whole. If recall"
                " cuts it short, tell the owner to run `errandry memory forget` with its id."
            )
        self.also += [m.Withdrawn(one.id, self.ledger.task(self.task).root) for one in found]


def _may_know_of(labels: Labels, memory: Memory) -> bool:
    """Whether a task that has just said the same may be given this one in place of a new one.

    A stranger could have it try guesses, so it then gets only one that might be its own.
    """
    might_be_own = labels == memory.labels and bool(memory.task or not labels.untrusted)
    return might_be_own or labels.covers(memory.brings)


def _asking(made: m.Remembered, fact: Fact) -> Queued:
    what = "go into your profile" if made.wish.profile else f"replace {made.wish.replaces}"
    text = f"A new memory is to {what}. If it is right, run `errandry memory accept {made.id}`."
    words = Words(text, fact.text)
    return Queued(
        notice_id("memory", made.id), made.chat, "aside", made.task, "", made.labels, words
    )
