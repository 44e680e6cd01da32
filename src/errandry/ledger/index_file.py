"""An index in a file beside the ledger, which can be deleted at any time.

It is apart so that writing it needs no sync to disk, and never holds up the ledger.
"""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from errandry.ledger.database import StorageError

_REACHED = """
CREATE TABLE reached (position INTEGER NOT NULL, hash TEXT NOT NULL);
INSERT INTO reached VALUES (0, '');
"""
_PRAGMAS = ("journal_mode=WAL", "synchronous=NORMAL", "secure_delete=ON")
_LOCK_SECONDS = 0.2  # All of the host stands still while it waits for another program's lock.
_UNREADABLE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_MISSHAPEN = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT)


class Damaged(StorageError):
    """The index was found damaged, and has been discarded."""


class Reached(NamedTuple):
    """The last event that the index has taken in."""

    position: int
    hash: str


class IndexFile:
    """It is opened when it is first needed, and made anew if damaged or of another version.

    `searched` names the full-text tables among its `tables`. With no `path` it is kept in memory.
    """

    def __init__(
        self, path: Path | None, version: int, tables: str, searched: tuple[str, ...]
    ) -> None:
        self._path, self._version, self._tables, self._searched = path, version, tables, searched
        self._connection: sqlite3.Connection | None = None
        self.discards = 0

    @property
    def exists(self) -> bool:
        return self._path is None or self._path.exists()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def discard(self) -> None:
        self.close()
        self.discards += 1
        if self._path:
            delete_indexes(self._path)

    def reached(self) -> Reached:
        return Reached(*self._row("SELECT position, hash FROM reached"))

    def scrub(self) -> None:
        """Leave no trace in the files of text that has been replaced."""
        with self._db() as db:
            for table in self._searched:
                db.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")
            db.commit()
            db.execute("VACUUM")  # Even `secure_delete` leaves copies of rows that have moved.
            if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise StorageError(f"Another program is reading {self._path}.")

    def _reach(self, db: sqlite3.Connection, reached: Reached) -> None:
        db.execute("UPDATE reached SET position = ?, hash = ?", reached)

    def _row(self, query: str, *values: object) -> Any:
        """One that every sound index has."""
        with self._db() as db:
            row = db.execute(query, values).fetchone()
        if row is None:
            raise self._give_up()
        return row

    @contextlib.contextmanager
    def _db(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._connection or self._open() as db:
                yield db
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            if _is_damage(error, opened=self._connection is not None):
                raise self._give_up() from None
            raise StorageError(
                f"Cannot use {self._path}: {error}. Check that it can be written, that no other"
                " program has it open, that the disk has room, and that SQLite is 3.34 or later."
            ) from None

    def _give_up(self) -> Damaged:
        """SQLite's own words are left out, since they may quote what the index held."""
        self.discard()
        return Damaged(f"{self._path} is damaged. It is made anew from the ledger, so try again.")

    def _open(self) -> sqlite3.Connection:
        if self._version_found() != self._version:
            self.discard()
        with contextlib.ExitStack() as unless_opened:
            db = unless_opened.enter_context(contextlib.closing(self._connect()))
            for pragma in _PRAGMAS:
                db.execute(f"PRAGMA {pragma}")
            if not db.execute("PRAGMA user_version").fetchone()[0]:
                version = f"PRAGMA user_version = {self._version};"
                db.executescript(f"BEGIN; {self._tables} {_REACHED} {version} COMMIT;")
            unless_opened.pop_all()
        self._connection = db
        return db

    def _version_found(self) -> int:
        with contextlib.closing(self._connect()) as db:
            try:
                return int(db.execute("PRAGMA user_version").fetchone()[0])
            except sqlite3.DatabaseError as error:
                if _is_damage(error, opened=False):
                    return 0
                raise

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._path or ":memory:", timeout=_LOCK_SECONDS)


def delete_indexes(*paths: Path) -> None:
    """Whoever has one open keeps the old files to itself, and so its locks."""
    try:
        for name in (f"{path}{suffix}" for path in paths for suffix in ("-wal", "-shm", "")):
            Path(name).unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(f"Cannot delete {error.filename}: {error.strerror}.") from None


def _is_damage(error: Exception, opened: bool) -> bool:
    """A table that is amiss counts only once the file has opened. Till then SQLite may be old."""
    if (code := getattr(error, "sqlite_errorcode", None)) is None:  # Text that is not UTF-8.
        return isinstance(error, sqlite3.OperationalError | UnicodeDecodeError)
    return code & 0xFF in _UNREADABLE or (opened and code & 0xFF in _MISSHAPEN)
