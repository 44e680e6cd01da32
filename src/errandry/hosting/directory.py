"""The owners of a cluster, and whose turn it is to host each.

An owner with anything left to do always has one unfinished workflow, named in their row. A shift
hands over to the next alarm in the transaction that ends it.
"""

import re
import time
from dataclasses import dataclass
from typing import Any, Literal

import msgspec
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from errandry.core.errors import Conflict, InvalidInput, NotFound
from errandry.core.ids import new_id
from errandry.core.tenancy import Quota
from errandry.home import Home
from errandry.hosting import queues, tables
from errandry.hosting.cluster import Cluster
from errandry.hosting.queues import Queues
from errandry.hosting.tables import owners, workers

NAME = re.compile(r"[a-z](?:[a-z0-9-]{0,38}[a-z0-9])?")
Status = Literal["adding", "active", "suspended", "erasing"]

_OWNERS = sa.select(owners, workers.c.address).outerjoin(workers)


@dataclass(frozen=True)
class Owner:
    """A name can be given again after an erasure, and a `key` never is.

    While a shift is under way, `worker` has it, and answers at `address`.
    """

    name: str
    key: str
    status: Status
    quota: Quota
    added_at: float
    shift: int
    worker: str | None
    workflow: str | None
    wake_at: float | None
    unended: bool  # Nobody has seen the last shift's process end.
    contested: bool  # The same of an earlier one, and no host has yet been told.
    restored: bool  # The database has gone back in time, and their ledger does not know it yet.
    failures: int
    trouble: str
    address: str | None = None

    @property
    def schema(self) -> str:
        return f"owner_{self.key}"

    def home(self, cluster: Cluster) -> Home:
        return Home(cluster.volume / "owners" / self.key)


class Directory:
    """Any thread may use it. All methods raise Unreachable while PostgreSQL is away."""

    def __init__(self, cluster: Cluster, user: str = "admin") -> None:
        self.cluster, self.engine = cluster, tables.connect(cluster, user)
        queues.prepare(self.engine, cluster.url)
        tables.prepare(self.engine)
        self.queues = Queues(self.engine)

    def close(self) -> None:
        self.engine.dispose()

    def find(self, name: str) -> Owner | None:
        found = self._where(owners.c.name == name) if NAME.fullmatch(name) else []
        return found[0] if found else None

    def get(self, name: str) -> Owner:
        if owner := self.find(name):
            return owner
        raise NotFound(f"There is no owner {name[:80]!r}. `errandry hosting owners` lists them.")

    def all(self) -> list[Owner]:
        return self._where(sa.true())

    def has_owners(self) -> bool:
        """Any but those who are being added or erased, and so may have no folder."""
        settled = sa.exists().where(owners.c.status.in_(("active", "suspended")))
        with tables.transaction(self.engine) as db:
            return bool(db.scalar(sa.select(settled)))

    def with_worker(self, worker: str) -> list[Owner]:
        return self._where(owners.c.worker == worker)

    def abandoned(self) -> list[Owner]:
        """Those whose worker was struck off in mid-shift, and who have had no shift since."""
        return self._where(
            owners.c.unended & owners.c.worker.is_(None) & (owners.c.status == "active")
        )

    def add(self, name: str, quota: Quota) -> Owner:
        """It is `adding`, and gets no shift, until its status is set."""
        if not NAME.fullmatch(name):
            raise InvalidInput(
                f"{name[:80]!r} cannot name an owner, since it becomes part of a host name. Use up"
                " to 40 small letters, digits and dashes, and begin with a letter."
            )
        key = f"{name.replace('-', '_')}_{new_id()}"
        row = {"name": name, "key": key, "status": "adding", "added_at": time.time()}
        adding = insert(owners).values(**row, quota=_encoded(quota)).on_conflict_do_nothing()
        with tables.transaction(self.engine) as db:
            if added := db.execute(adding.returning(owners)).first():
                return _owner(added)
        raise Conflict(f"There is an owner {name} already. Choose another name.")

    def change(
        self, owner: Owner, status: Status | None = None, quota: Quota | None = None
    ) -> None:
        """A shift under way ends. An active owner then gets one, which finds out what is due."""
        with tables.transaction(self.engine) as db:
            if (now := self._locked(db, owner.key)) is None:
                raise NotFound(f"{owner.name} has been erased.")
            if now.status == "erasing" and status != "erasing":
                raise Conflict(f"{owner.name} is being erased. Erase again to finish that.")
            values: dict[str, object] = {
                "status": status or now.status,
                "quota": _encoded(quota or now.quota),
            }
            if now.worker is None:
                active = values["status"] == "active"
                values |= self._alarm(db, owner.key, time.time() if active else None)
            db.execute(owners.update().where(owners.c.key == owner.key).values(values))
        self._drop_the_alarm(now)

    def remove(self, owner: Owner) -> None:
        with tables.transaction(self.engine) as db:
            db.execute(owners.delete().where(owners.c.key == owner.key))

    def begin_shift(self, key: str, worker: str, workflow: str, rung: bool) -> Owner | None:
        """None if this workflow has nothing to do: another has the owner, or has replaced it."""
        with tables.transaction(self.engine) as db:
            owner = self._locked(db, key)
            if owner and (owner.worker, owner.workflow) == (worker, workflow):
                return owner  # The answer to an earlier try was lost.
            if not owner or owner.status != "active" or owner.worker:
                return None
            if not rung and owner.workflow != workflow:
                return None
            beginning = owners.update().where(owners.c.key == key).returning(owners)
            begun = db.execute(
                beginning.values(
                    shift=owner.shift + 1,
                    worker=worker,
                    workflow=workflow,
                    unended=True,
                    contested=owner.contested or owner.unended,
                )
            ).one()
        if owner.workflow != workflow:
            self._drop_the_alarm(owner)
        return _owner(begun)

    def uncontest(self, owner: Owner) -> None:
        """This shift's host has taken in what was `contested` or `restored`."""
        with tables.transaction(self.engine) as db:
            told = owners.update().where(*_in_shift(owner))
            db.execute(told.values(contested=False, restored=False))

    def end_shift(self, owner: Owner, wake_at: float | None, trouble: str = "") -> None:
        """Only for one who has seen the shift's process end, even if struck off since."""
        with tables.transaction(self.engine) as db:
            now = self._locked(db, owner.key)
            if not now or (now.shift, now.workflow) != (owner.shift, owner.workflow):
                return
            if now.quota != owner.quota:  # What waits for tomorrow's may have room today.
                wake_at = time.time()
            alarm = self._alarm(db, owner.key, wake_at if now.status == "active" else None)
            ending = owners.update().where(owners.c.key == owner.key).values(alarm)
            failures = now.failures + 1 if trouble else 0
            db.execute(
                ending.values(worker=None, unended=False, failures=failures, trouble=trouble)
            )

    def replace(self, workflow: str) -> None:
        """Drop a workflow that DBOS will not go on with. An owner who needed it gets an alarm."""
        with tables.transaction(self.engine) as db:
            owner = self._locked(db, queues.key_in(workflow))
            if owner and owner.workflow == workflow:
                alarm = self._alarm(db, owner.key, time.time()) | {"worker": None}
                db.execute(owners.update().where(owners.c.key == owner.key).values(alarm))
        self.queues.drop(workflow)

    def _alarm(self, db: sa.Connection, key: str, at: float | None) -> dict[str, object]:
        return {"wake_at": at, "workflow": None if at is None else self.queues.alarm(db, key, at)}

    def _drop_the_alarm(self, before: Owner) -> None:
        """Only to be tidy: one that has been replaced finds that it has nothing to do."""
        is_far = (before.wake_at or 0) > time.time() + 5 * queues.LEAD_SECONDS
        if before.workflow and is_far and not before.unended:
            self.queues.drop(before.workflow)

    def _locked(self, db: sa.Connection, key: str) -> Owner | None:
        row = db.execute(sa.select(owners).where(owners.c.key == key).with_for_update()).first()
        return _owner(row) if row else None

    def _where(self, condition: sa.ColumnElement[bool]) -> list[Owner]:
        with tables.transaction(self.engine) as db:
            return list(map(_owner, db.execute(_OWNERS.where(condition).order_by(owners.c.name))))


def has_the_shift(db: sa.Connection, owner: Owner) -> bool:
    return db.execute(sa.select(owners.c.key).where(*_in_shift(owner))).first() is not None


def _in_shift(owner: Owner) -> list[sa.ColumnElement[bool]]:
    return [
        owners.c.key == owner.key,
        owners.c.shift == owner.shift,
        owners.c.worker == owner.worker,
    ]


def _encoded(quota: Quota) -> str:
    return msgspec.json.encode(quota).decode()


def _owner(row: sa.Row[Any]) -> Owner:
    fields = row._asdict()
    return Owner(quota=msgspec.json.decode(fields.pop("quota"), type=Quota), **fields)
