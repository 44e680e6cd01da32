"""Which workers are alive. Each keeps saying so, and strikes off those that have stopped."""

import datetime as dt
import time
from typing import NamedTuple

import sqlalchemy as sa

from errandry.hosting import tables
from errandry.hosting.tables import Unreachable, workers

_MARGIN_SECONDS = 1  # A worker is struck off only once its shifts' leases are over.


class Listed(NamedTuple):
    id: str
    address: str
    joined_at: dt.datetime
    beat_at: dt.datetime


def listed(engine: sa.Engine) -> list[Listed]:
    with tables.transaction(engine) as db:
        return [Listed(*row) for row in db.execute(sa.select(workers).order_by(workers.c.id))]


def is_silent(lease: float) -> sa.ColumnElement[bool]:
    return workers.c.beat_at < sa.func.now() - dt.timedelta(seconds=lease + _MARGIN_SECONDS)


class Membership:
    """One worker's row. Its shifts may live `until` that time on the monotonic clock."""

    def __init__(self, engine: sa.Engine, worker: str, address: str, lease: float) -> None:
        self.id, self._engine, self._lease = worker, engine, lease
        self._steady_since = time.monotonic()
        self.until = self._steady_since + lease
        with tables.transaction(engine) as db:
            db.execute(workers.insert().values(id=worker, address=address))

    @property
    def is_fresh(self) -> bool:
        return self.until - time.monotonic() > self._lease / 2

    def beat(self) -> bool:
        """False if the others have given this worker up. There is no way back from that."""
        began, beating = time.monotonic(), workers.update().where(workers.c.id == self.id)
        try:
            with tables.transaction(self._engine) as db:
                if not db.execute(beating.values(beat_at=sa.func.now())).rowcount:
                    return False
        except Unreachable:
            self._steady_since = time.monotonic()
            raise
        if not self.is_fresh:
            self._steady_since = time.monotonic()
        self.until = began + self._lease
        return True

    def strike_off_the_dead(self) -> list[str]:
        """Their owners are free at once. After an outage, all get time to be heard again."""
        if not self.is_fresh or time.monotonic() - self._steady_since < self._lease / 2:
            return []
        silent = is_silent(self._lease)
        with tables.transaction(self._engine) as db:
            return list(db.scalars(workers.delete().where(silent).returning(workers.c.id)))

    def leave(self) -> None:
        with tables.transaction(self._engine) as db:
            db.execute(workers.delete().where(workers.c.id == self.id))
