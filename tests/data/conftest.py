import contextlib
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

    def __init__(self, path):
        self.path, self.clock = path, Clock()
        self.clock.ahead = -400 * 86400
        super().__init__(Store(path), self.clock)

    def errand(self, task, *events, ending="completed", chat="c", **more):
        request = e.Request(f"Ask {task} about quinces")
        self.open(task, e.Opened(chat, Budget(9, Decimal(1)), body=request, **more))
        self.record(task, e.Replied("m", 1, body=e.Exchange(Turn("Ripe quinces"))), *events)
        if ending:
            self.record(task, e.Ended(ending, "Ripe quinces"))


@pytest.fixture
def past(tmp_path):
    (tmp_path / "home").mkdir()
    ledger = Past(tmp_path / "home/ledger.db")
    with contextlib.closing(ledger.store):
        yield ledger
