"""Bringing memories and past chats before a task, with their labels."""

import datetime as dt
import zoneinfo
from typing import NamedTuple

from errandry.core import events as e
from errandry.core import memory as m
from errandry.core.conversation import Note
from errandry.core.excerpt import excerpt
from errandry.core.labels import Labels, joined, private
from errandry.core.memory import Memory
from errandry.core.quoting import one_line
from errandry.engine.catalog import Catalog
from errandry.engine.zone import zone_of
from errandry.ledger.ledger import Ledger
from errandry.recall.recall import Hit, Recall

MAX_ATTACHED, _ATTACHED_CHARS, _RECALLED_CHARS = 6, 400, 1500
_REF = "memory/"
_PAST_CHAT = private("chats")
_OWN = "From your memory, in case it matters here:"
_FOREIGN = "From your memory, learned while reading text by someone else:"


class Passage(NamedTuple):
    """`stream` is where its text is from."""

    text: str
    labels: Labels
    stream: str


class Recalling:
    def __init__(self, ledger: Ledger, recall: Recall, catalog: Catalog) -> None:
        self._ledger, self._recall, self._catalog = ledger, recall, catalog

    async def supply(self, task_id: str) -> list[e.TaskEvent]:
        """The memories that bear on the words which a task is about to answer.

        Those of the chat's last turn come along, as "make it pasta" still has to mind an allergy.
        """
        words = self._ledger.transcript(task_id).unanswered()
        hits = await self._recall.bearing_on(words, MAX_ATTACHED)
        keys = dict.fromkeys([*(hit.id for hit in hits), *self._of_last_turn(task_id)])
        task = self._ledger.task(task_id)
        new = [
            one
            for one in map(self._ledger.memories.get, keys)
            if one.status in ("current", "proposed") and one.task != task.id
            if _REF + one.id not in task.supplied
        ][:MAX_ATTACHED]
        events: list[e.TaskEvent] = []
        for foreign in (False, True):
            if memories := [one for one in new if one.labels.untrusted == foreign]:
                passages = [self._memory(one, _ATTACHED_CHARS, words) for one in memories]
                text = "\n".join(one.text for one in passages)
                note = Note(_FOREIGN, text, "memory") if foreign else Note(f"{_OWN}\n{text}")
                refs = tuple(one.stream for one in passages)
                events.append(e.Supplied(joined(one.labels for one in passages), refs, note))
        unseen = joined(one.brings for one in new)
        return [*events, *([] if task.parent else self._catalog.cued_by(unseen))]

    async def search(self, task_id: str, query: str, limit: int) -> list[Passage]:
        hits = await self._recall.search(query, limit + 1)
        found = (self._passage(hit, query) for hit in hits if hit[:2] != ("chat", task_id))
        return list(filter(None, found))[:limit]

    def _of_last_turn(self, task_id: str) -> list[str]:
        turns = self._ledger.transcript(task_id).request.earlier[-1:]
        refs = (ref for turn in turns for ref in self._ledger.task(turn.task).supplied)
        return sorted(ref.removeprefix(_REF) for ref in refs if ref.startswith(_REF))

    def _passage(self, hit: Hit, query: str) -> Passage | None:
        if hit.kind == "chat":
            text = f"- {hit.text}\n  (a chat of {self._day(hit.at)}, task {hit.id})"
            return Passage(text, self._ledger.task(hit.id).labels | _PAST_CHAT, f"task/{hit.id}")
        memory = self._ledger.memories.get(hit.id)
        return self._memory(memory, _RECALLED_CHARS, query) if memory.status in m.KEPT else None

    def _memory(self, memory: Memory, most: int, query: str) -> Passage:
        facts = [f"memory {memory.id}", self._day(memory.made_at), memory.fact.source]
        if memory.superseded_at is not None:
            facts.append(f"OUT OF DATE: {memory.superseded_by} replaced it on")
            facts[-1] += f" {self._day(memory.superseded_at)}"
        facts += ["from text by someone else"] * memory.labels.untrusted
        text = excerpt(memory.fact.text, most, query[:2000])
        about = ", ".join(filter(None, facts))
        shown = f"- {one_line(text, 2 * most)}\n  ({about})"
        return Passage(shown, memory.brings, _REF + memory.id)

    def _day(self, at: float) -> str:
        zone = zoneinfo.ZoneInfo(zone_of(self._ledger.standing.settings))
        return f"{dt.datetime.fromtimestamp(at, zone):%Y-%m-%d}"
