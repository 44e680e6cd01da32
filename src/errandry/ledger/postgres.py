"""A ledger in a schema of PostgreSQL, with one writer at a time.

The writer's one connection holds an advisory lock, and the next writer ends that connection. So a
writer that was replaced cannot commit, however long it was paused and wherever.

Each commit leaves a new stamp. After a broken connection, the stamp says whether the last commit
arrived, and whether anyone else has written since.
"""

import contextlib
import hashlib
import re
import secrets
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NoReturn, Protocol, TypeVar

import sqlalchemy as sa

from errandry.core.errors import Conflict, InvalidInput, NotFound
from errandry.ledger import postgres_tables as tables
from errandry.ledger.database import StorageError
from errandry.ledger.postgres_link import Link, Unreachable, hang_up, is_broken

T = TypeVar("T")

_NAME = re.compile(r"(?!pg_)[a-z0-9_-]{1,63}")
_PAUSE_SECONDS, _RELEASE_SECONDS = 0.1, 1
_TRY_LOCK = sa.text("SELECT pg_try_advisory_lock(:key)")
_END_HOLDER = sa.text("""
SELECT pg_terminate_backend(pid) FROM pg_locks
WHERE locktype = 'advisory' AND objsubid = 1 AND pid != pg_backend_pid()
    AND (CAST(classid AS bigint) << 32 | CAST(objid AS bigint)) = :key
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
""")


class Tenure(Protocol):
    """One process's right to write an owner's ledger."""

    def holds(self, connection: sa.Connection) -> bool:
        """Whether no other has been given that right since."""

    def lost(self) -> NoReturn:
        """End the process: what it remembers of the ledger may be wrong."""


class Schema:
    """With a `tenure` it replaces any other writer, and waits `patience` seconds for the server.

    Without one it replaces nobody, and tries to connect only once at each use.
    """

    def __init__(
        self, url: str, name: str, tenure: Tenure | None = None, patience: float = 60
    ) -> None:
        if not _NAME.fullmatch(name):
            raise InvalidInput(f"{name[:80]!r} cannot name a schema. Use up to 63 of a-z 0-9 _ -.")
        self._link, self._name, self._tenure = Link(url, name), name, tenure
        self._patience = patience if tenure else 0
        self._key = int.from_bytes(hashlib.sha256(f"errandry {name}".encode()).digest()[:8]) >> 1
        self._db: sa.Connection | None = None
        self._is_open = False
        self._stamp: str | None = None
        self._in_doubt: str | None = None

    def __str__(self) -> str:
        return str(self._link)

    def open(self) -> None:
        self._is_open, self._stamp, self._in_doubt = True, None, None
        self._persist(lambda _: None)

    def close(self) -> None:
        self._is_open = False
        if self._db:  # The server would free the lock too, but maybe after the next has asked.
            with contextlib.suppress(sa.exc.DBAPIError):
                self._db.exec_driver_sql("SELECT pg_advisory_unlock_all()")
        self._hang_up()

    def fetch(self, query: sa.Executable, values: Mapping[str, str] | None = None) -> Sequence[Any]:
        return self._persist(lambda db: db.execute(query, values).all())

    def write(self, work: Callable[[sa.Connection], object]) -> None:
        stamp = secrets.token_hex(8)

        def attempt(db: sa.Connection) -> None:
            if self._stamp == stamp:  # It was committed, and only the answer was lost.
                return
            try:
                db.exec_driver_sql("BEGIN")
                work(db)
                self._in_doubt = stamp
                db.exec_driver_sql(f"UPDATE writer SET stamp = '{stamp}'; COMMIT")
            except Exception as error:
                if not is_broken(error):
                    db.exec_driver_sql("ROLLBACK")
                    self._in_doubt = None
                raise
            self._stamp, self._in_doubt = stamp, None

        self._persist(attempt)

    def scrub(self) -> None:
        if not self._persist(tables.scrub):
            raise StorageError(f"Another program, such as a backup, is reading {self}.")

    def size(self) -> int:
        return int(self.fetch(tables.SIZE)[0][0])

    @contextlib.contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self._link.explained(), self._connection() as db:
            if not tables.exist(db):
                raise NotFound(f"{self} has no ledger yet.")
            db.exec_driver_sql("SET default_transaction_read_only = on")
            yield db

    def drop(self) -> None:
        """Delete the schema, if it is there. Whoever holds it is cut off."""
        with self._link.explained(), self._connection() as db:
            self._lock(db, by_force=True)
            db.exec_driver_sql(f'DROP SCHEMA IF EXISTS "{self._name}" CASCADE')
            db.exec_driver_sql("SELECT pg_advisory_unlock_all()")

    def _persist(self, step: Callable[[sa.Connection], T]) -> T:
        """Do it on the writer's connection, and again on a new one if that breaks."""
        if not self._is_open:
            raise StorageError(f"{self} is closed. Run the command again.")
        deadline = None
        with self._link.explained():
            while True:
                try:
                    return step(self._db or self._take_over())
                except BaseException as error:
                    if is_broken(error) or not isinstance(error, Exception):
                        self._hang_up()
                    if is_broken(error) and deadline is None:
                        deadline = time.monotonic() + self._patience
                    elif is_broken(error) and deadline and time.monotonic() < deadline:
                        time.sleep(_PAUSE_SECONDS)
                    elif self._in_doubt and isinstance(error, Exception):
                        self._give_up("It cannot be told whether the last write arrived")
                    else:
                        raise

    def _take_over(self) -> sa.Connection:
        with contextlib.ExitStack() as undo:
            undo.callback(hang_up, db := self._link.connect())
            self._lock(db, by_force=self._tenure is not None)
            self._check_tenure(db)
            if self._stamp is None:
                self._stamp = tables.prepare(db, self._name)
            else:
                found = db.scalar(sa.text("SELECT stamp FROM writer")) if tables.exist(db) else "?"
                if found not in (self._stamp, self._in_doubt):
                    self._give_up("It was changed while the connection was down")
                self._stamp, self._in_doubt = found, None
            undo.pop_all()
        self._db = db
        return db

    def _lock(self, db: sa.Connection, by_force: bool) -> None:
        deadline = time.monotonic() + _RELEASE_SECONDS * (10 if by_force else 1)
        while True:
            self._check_tenure(db)
            if db.scalar(_TRY_LOCK, {"key": self._key}):
                return
            if time.monotonic() > deadline and by_force:
                raise Unreachable("the connection of its last writer does not end")
            if time.monotonic() > deadline:
                raise Conflict(f"{self} is in use. Suspend its owner, or wait until they are idle.")
            if by_force:
                db.execute(_END_HOLDER, {"key": self._key})
            time.sleep(0.01)

    def _check_tenure(self, db: sa.Connection) -> None:
        if self._tenure and not self._tenure.holds(db):
            hang_up(db)
            self._give_up("It has another writer")

    def _give_up(self, why: str) -> NoReturn:
        self._is_open, self._in_doubt = False, None
        self._hang_up()
        if self._tenure:
            self._tenure.lost()
        raise StorageError(f"Cannot go on with {self}. {why}. Run the command again.")

    def _hang_up(self) -> None:
        if self._db:
            hang_up(self._db)
        self._db = None

    @contextlib.contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        db = self._link.connect()
        try:
            yield db
        finally:
            hang_up(db)
