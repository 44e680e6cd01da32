"""A ledger's file, opened only to be read: from any thread or process, and however damaged.

Keep each query short. A forgetting cannot finish while one is under way.
"""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from errandry.ledger.store import StorageError


@contextlib.contextmanager
def opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        link = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, timeout=60)
        with contextlib.closing(link):
            link.text_factory = lambda raw: raw.decode(errors="replace")
            yield link
    except sqlite3.Error as error:
        advice = "Check that the disk has room and that the file is whole."
        raise StorageError(f"Cannot read {path}: {error}. {advice}") from None
