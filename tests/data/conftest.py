import contextlib
import functools
from decimal import Decimal

import pytest

from errandry.core import events as e
from errandry.core.conversation import Turn
from errandry.core.limits import Budget
from errandry.ledger.ledger import Ledger
from errandry.ledger.store import Store
from tests.support.inproc import Clock


class Past(Ledger):
    """A ledger whose clock stands 400 days back, until `clock.ahead` is changed."""

    def __init__(self, path, ledgers):
        self.path, self.place, self.clock = path, ledgers.at(path), Clock()
        self.sql = functools.partial(ledgers.sql, path)
        self.clock.ahead = -400 * 86400
        super().__init__(Store(self.place), self.clock)

    def errand(self, task, *events, ending="completed", chat="c", **more):
        request = e.Request(f"Ask {task} about quinces")
        self.open(task, e.Opened(chat, Budget(9, Decimal(1)), body=request, **more))
        self.record(task, e.Replied("m", 1, body=e.Exchange(Turn("Ripe quinces"))), *events)
        if ending:
            self.record(task, e.Ended(ending, "Ripe quinces"))


@pytest.fixture
def past(tmp_path, ledgers):
    (tmp_path / "home").mkdir()
    ledger = Past(tmp_path / "home/ledger.db", ledgers)
    with contextlib.closing(ledger.store):
        yield ledger
