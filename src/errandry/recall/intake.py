"""Turning the ledger's events into the entries of the index."""

import re
import time
from collections.abc import Callable, Iterator, Sequence

from errandry.core import events as e
from errandry.core.memory import KEPT, Memory
from errandry.core.pruning import PRUNED
from errandry.ledger import chain
from errandry.ledger.follower import BATCH_SECONDS, Follower
from errandry.ledger.index_file import Reached
from errandry.ledger.ledger import Ledger
from errandry.recall import concerns
from errandry.recall.index import Entry, Index
from errandry.recall.terms import terms

SEARCHED_CHARS, PASSAGE_CHARS = 20_000, 800
OWNER, AGENT = "Owner: ", "Errandry: "

# An entry's id is its event's position times this, plus its number among that event's passages.
_PASSAGES = 2 * SEARCHED_CHARS // PASSAGE_CHARS + 1
_SPOKEN = (e.Opened, e.OwnerSaid, e.Asked, e.Ended)
_ENVELOPES = tuple(f'{{"kind":"{kind.__struct_config__.tag}"' for kind in _SPOKEN)
_ENDS = (r"(?s).*(?:\n|[.!?]\s|[。！？])", r"(?s).*\s")


class Intake(Follower):
    """A daemon indexes ahead of need only while that is `wanted`, and `then` does what follows."""

    def __init__(
        self, ledger: Ledger, index: Index, wanted: Callable[[], bool], then: Callable[[], None]
    ) -> None:
        super().__init__(ledger, index)
        self._index, self._wanted, self._then = index, wanted, then

    def forget(self, memories: Sequence[str], tasks: Sequence[str]) -> None:
        with self._or_discarded():
            self._take_again(set(memories), set(tasks))
        self._index.scrub()

    def _take_again(self, memories: set[str], tasks: set[str]) -> None:
        reached = self._reached()
        gone = [entry for key in memories for entry in self._index.of("memory", key)]
        new = [entry for old in gone for entry in self._memory(old.id, old.key)]
        for task in tasks:
            gone += self._index.of("chat", task)
            for position, (_, at, event) in self._ledger.placed(task, reached.position):
                new += self._passages(position, task, at, event)
        self._index.save(gone, new, reached)

    async def _use_the_quiet(self) -> None:
        if self._wanted():
            await super()._use_the_quiet()
            self._then()

    def _take_some(self) -> int:
        first = position = self._reached().position
        gone: dict[int, Entry] = {}
        new: list[Entry] = []
        seen, end = set(), time.monotonic() + BATCH_SECONDS
        for position, row in self._rows(first):
            book, _, key = row.stream.partition("/")
            if book == "memory" and key not in seen:
                seen.add(key)
                old = self._index.of("memory", key)
                now = self._memory(old[0].id if old else position * _PASSAGES, key)
                if now != old:
                    gone |= {entry.id: entry for entry in old}
                    new += now
            elif book == "task" and row.envelope.startswith(_ENVELOPES):
                new += self._passages(position, key, row.at, chain.unseal(row))
            elif book == "task" and row.envelope == chain.PRUNED_ENVELOPE:
                gone |= {entry.id: entry for entry in self._index.of("chat", key)}
            if time.monotonic() > end:
                break
        if position != first:
            reached = Reached(position, self._ledger.store.hash_at(position))
            self._index.save(gone.values(), new, reached)
        return position

    def _rows(self, position: int) -> Iterator[tuple[int, chain.Row]]:
        while page := self._ledger.store.since(position):
            yield from page
            position = page[-1][0]

    def _memory(self, number: int, key: str) -> list[Entry]:
        """As it is now, whichever of its events has brought it up. Nothing if forgotten."""
        memory = self._ledger.memories.find(key)
        return [entry_of(memory, number)] if memory and memory.status in KEPT else []

    def _passages(self, position: int, task: str, at: float, event: e.Event) -> list[Entry]:
        speaker, words = _said(event)
        if words.strip() in ("", PRUNED):
            return []
        (listing,) = self._ledger.store.listings(id=task)
        # A run that has nothing to tell answers with one word.
        if listing.parent or (listing.routine and speaker == AGENT and len(terms(words[:99])) < 2):
            return []
        return [
            Entry(number, "chat", task, listing.chat, at, speaker + part, _spaced(terms(part)))
            for number, part in enumerate(_parts(words[:SEARCHED_CHARS]), position * _PASSAGES)
        ]


def entry_of(memory: Memory, number: int) -> Entry:
    fact = memory.fact
    found = terms("\n".join([fact.text, *fact.topics]))
    found += concerns.of_memory(fact.text, found, fact.topics)
    return Entry(
        number, "memory", memory.id, fact.source, memory.made_at, fact.text, _spaced(found),
        memory.status, memory.superseded_by, "\n".join(fact.topics),
    )  # fmt: skip


def _said(event: e.Event) -> tuple[str, str]:
    """Who spoke, and what. The request of a run repeats what its owner said long before."""
    match event:
        case e.Opened(routine="", body=body) | e.OwnerSaid(body=body):
            return OWNER, body.text if isinstance(body, e.Request) else body or ""
        case e.Asked(body=words) | e.Ended(state="completed", body=words):
            return AGENT, words or ""
    return "", ""


def _parts(text: str) -> Iterator[str]:
    """Each ends with a sentence, or at least with a word, if one ends in its second half."""
    while len(text := text.strip()) > PASSAGE_CHARS:
        ends = (re.compile(end).match(text, PASSAGE_CHARS // 2, PASSAGE_CHARS) for end in _ENDS)
        cut = next((found.end() for found in ends if found), PASSAGE_CHARS)
        yield text[:cut].rstrip()
        text = text[cut:]
    yield text


def _spaced(found: list[str]) -> str:
    return f" {' '.join(found)} "
