"""A ledger in a SQLite file, which is where a home keeps it unless it is hosted."""

import contextlib
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from errandry.ledger import copies, schema, vocabulary
from errandry.ledger.database import REFUSED, Database, StorageError, refusal


def database_at(place: Path | Database) -> Database:
    return File(place) if isinstance(place, Path) else place


class File:
    def __init__(self, path: Path) -> None:
        self._path = path

    def __str__(self) -> str:
        return str(self._path)

    def open(self) -> None:
        with self._explained("use"):
            self._db = _engine(self._connect).connect()
        try:
            self.write(self._prepare)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    def fetch(self, query: sa.Executable, values: Mapping[str, str] | None = None) -> Sequence[Any]:
        with self._explained("use"), self._db.begin():
            return self._db.execute(query, values).all()

    def write(self, work: Callable[[sa.Connection], object]) -> None:
        with self._explained("use"), self._db.begin():
            work(self._db)

    def scrub(self) -> None:
        """Even `secure_delete` leaves stray copies of rows that have moved."""
        copies.drop(self._path)
        self.write(lambda db: db.exec_driver_sql("VACUUM"))
        if self.fetch(sa.text("PRAGMA wal_checkpoint(TRUNCATE)"))[0].busy:
            raise StorageError(f"Another program, such as a backup, is reading {self}.")

    def size(self) -> int:
        files = self._path, Path(f"{self._path}-wal")
        return sum(file.stat().st_size for file in files if file.exists())

    @contextlib.contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """However damaged the file is."""
        with self._explained("read"), _engine(self._connect_to_read).connect() as db:
            yield db

    def copy_to(self, copy: Path) -> None:
        with self._explained("read"), contextlib.closing(self._connect_to_read()) as live:
            copies.fill(copy, live)

    def _prepare(self, db: sa.Connection) -> None:
        db.exec_driver_sql("BEGIN IMMEDIATE")  # sqlite3 begins none for CREATE TABLE
        if not sa.inspect(db).has_table(schema.revision.name):
            schema.create(db)
            return
        if (found := db.scalar(sa.select(schema.revision))) is not None:
            marked = db.exec_driver_sql("PRAGMA user_version").scalar()
            schema.refuse_newer(db, found, marked)
            if marked != vocabulary.mark():
                db.exec_driver_sql(f"PRAGMA user_version={vocabulary.mark()}")
        copies.prune(self._path)
        if found != schema.REVISIONS[-1]:
            if found:
                copies.keep(self._path, found)
            schema.migrate(db)

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self._path, timeout=10)
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON"):
            connection.execute(f"PRAGMA {pragma}")
        return connection

    def _connect_to_read(self) -> sqlite3.Connection:
        link = sqlite3.connect(f"{self._path.absolute().as_uri()}?mode=ro", uri=True, timeout=60)
        link.text_factory = lambda raw: raw.decode(errors="replace")
        return link

    @contextlib.contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except REFUSED as error:
            raise refusal(error) from None
        except (sa.exc.DBAPIError, sqlite3.Error) as error:
            advice = "Check that the disk has room and that the file is whole."
            cause = getattr(error, "orig", error)
            raise StorageError(f"Cannot {verb} {self}: {cause}. {advice}") from None


def _engine(connect: Callable[[], sqlite3.Connection]) -> sa.Engine:
    return sa.create_engine(
        "sqlite://", creator=connect, poolclass=sa.NullPool, hide_parameters=True
    )
