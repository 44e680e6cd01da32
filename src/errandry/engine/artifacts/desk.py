"""What a task may do to artifacts besides making them, as events that commit with its result."""

from collections.abc import Sequence
from dataclasses import dataclass

from errandry.core import events as e
from errandry.core.artifacts.artifact import Artifact, Ticked
from errandry.core.labels import joined
from errandry.engine.artifacts.gallery import Gallery
from errandry.ledger.ledger import Ledger, SideEvent


@dataclass
class TaskArtifacts:
    ledger: Ledger
    gallery: Gallery
    task: str
    events: list[e.TaskEvent]
    also: list[SideEvent]

    def find(self, words: str, limit: int) -> Sequence[Artifact]:
        found = self.gallery.find(words, limit)
        self.events.append(e.Labelled(joined(one.labels for one in found)))
        return found

    def get(self, artifact: str) -> Artifact:
        found = self.gallery.get(artifact)
        self.events.append(e.Labelled(found.labels))
        return found

    def tick(self, artifact: str, items: Sequence[str], done: bool) -> Artifact:
        found, labels = self.get(artifact), self.ledger.task(self.task).labels
        for item in items:
            self.also.append(event := Ticked(found.id, item, done, self.task, labels))
            found = found.after(self.ledger.now(), event)
        return found
