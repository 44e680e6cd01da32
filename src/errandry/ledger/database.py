"""What a ledger asks of the place that keeps it: a SQLite file, or a schema in PostgreSQL."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

import sqlalchemy as sa

from errandry.core.errors import Conflict, ErrandryError, InvalidInput


class StorageError(ErrandryError):
    """The ledger cannot be read or written."""


class Database(Protocol):
    """Its `str` names it to a person. All but `reading` are for the thread that opened it."""

    def open(self) -> None:
        """Make the tables, or bring them to the newest revision."""

    def close(self) -> None: ...

    def fetch(self, query: sa.Executable, values: Mapping[str, str] | None = None) -> Sequence[Any]:
        """All the rows of one query."""

    def write(self, work: Callable[[sa.Connection], object]) -> None:
        """One transaction. `work` may be run again, and an error means that nothing was written."""

    def scrub(self) -> None:
        """Write the tables anew, so that they keep no copy of what was erased."""

    def size(self) -> int:
        """Its bytes on disk."""

    def reading(self) -> AbstractContextManager[sa.Connection]:
        """A connection beside the writer's, from any thread or process. It needs no `open`.

        Keep each query short. A forgetting cannot finish while one is under way.
        """


def refusal(error: Exception) -> ErrandryError:
    """The error for one of REFUSED, which are the same in either database."""
    if isinstance(error, UnicodeEncodeError):
        return InvalidInput("That text is not valid Unicode. Give it as UTF-8.")
    return Conflict("Another writer got there first.")


REFUSED = (sa.exc.IntegrityError, UnicodeEncodeError)
