"""A ledger and its recall, with no host around them."""

import asyncio
import contextlib
import sqlite3
import time
from datetime import UTC, datetime
from decimal import Decimal

from errandry.core import events as e
from errandry.core import memory as m
from errandry.core.limits import Budget
from errandry.ledger.ledger import Ledger
from errandry.ledger.store import Store
from errandry.recall.recall import Recall
from tests.support.ledgers import Ledgers


class Mind:
    """Each use opens the index afresh, as a command with no daemon does."""

    def __init__(self, folder, ledgers):
        folder.mkdir(exist_ok=True)
        self.ledger, self.index = (
            Ledger(Store(ledgers.at(folder / "ledger.db")), time.time),
            folder / "recall.db",
        )

    def remember(self, source="", topics=(), on=None, **texts):
        date = on and datetime.fromisoformat(on).replace(tzinfo=UTC).timestamp()
        facts = {key: m.Fact(text, source, topics) for key, text in texts.items()}
        self.ledger.arrange(*(m.Remembered(key, date, body=fact) for key, fact in facts.items()))

    def chat(self, task, request, *events, **fields):
        opened = e.Opened("main", Budget(99, Decimal(1)), body=e.Request(request), **fields)
        self.ledger.open(task, opened, *events)

    def using(self, work):
        async def run():
            recall = Recall(self.ledger, self.index, None, None, daemon=False)
            async with recall.running():
                return await work(recall)

        return asyncio.run(run())

    def hits(self, query, limit=10, among="all"):
        return self.using(lambda recall: recall.search(query, limit, among))

    def search(self, query, limit=10, among="all"):
        return [hit.id for hit in self.hits(query, limit, among)]

    def bearing_on(self, words, limit=10):
        return [hit.id for hit in self.using(lambda recall: recall.bearing_on(words, limit))]

    def other_program(self):
        return contextlib.closing(sqlite3.connect(self.index))

    def stored(self):
        return b"".join(path.read_bytes() for path in self.index.parent.glob("recall.db*"))


@contextlib.contextmanager
def mind_in(folder, ledgers=None):
    mind = Mind(folder, ledgers or Ledgers())
    with contextlib.closing(mind.ledger.store):
        yield mind
