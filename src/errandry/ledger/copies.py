"""Whole copies of the ledger. They hold what is forgotten later, so few are kept, and not long."""

import contextlib
import secrets
import sqlite3
import time
from pathlib import Path

from errandry import durable
from errandry.core.errors import ErrandryError

FOLDER = "copies"
KEPT, KEPT_SECONDS = 2, 30 * 86400
_DRAFT_SECONDS = 86400


def reading(ledger: Path) -> contextlib.closing[sqlite3.Connection]:
    """A connection beside the host's. In WAL mode, neither waits for the other."""
    link = sqlite3.connect(f"{ledger.absolute().as_uri()}?mode=rw", timeout=10, uri=True)
    link.execute("PRAGMA query_only=ON")
    return contextlib.closing(link)


def draft_beside(ledger: Path) -> Path:
    (folder := ledger.with_name(FOLDER)).mkdir(0o700, exist_ok=True)
    (draft := folder / f"{secrets.token_hex(4)}.draft").touch(0o600)
    return draft


def fill(draft: Path, source: sqlite3.Connection) -> None:
    """With what `source` sees: if it is in a transaction, the ledger as it was when that began."""
    with contextlib.closing(sqlite3.connect(draft)) as copy:
        copy.execute("PRAGMA journal_mode=OFF")
        source.backup(copy)


def keep(ledger: Path, revision: str) -> None:
    """Raises if there can be no copy, so that no migration runs without one."""
    try:
        draft = draft_beside(ledger)
        try:
            with reading(ledger) as source:
                fill(draft, source)
            draft.replace(draft.with_name(f"ledger-{revision}.db"))
        finally:
            draft.unlink(missing_ok=True)
        durable.sync(draft.parent)
    except (OSError, sqlite3.Error) as error:
        raise ErrandryError(
            f"This release must upgrade {ledger}, and cannot copy it first: {error}."
            f" Make room for {ledger.stat().st_size // 10**6 + 1:,} MB. Nothing was changed."
        ) from None
    prune(ledger)


def prune(ledger: Path, seconds: float = KEPT_SECONDS) -> None:
    """Keep none for longer than that. An update leaves its copy here too."""
    folder, now = ledger.with_name(FOLDER), time.time()
    for copy in sorted(folder.glob("ledger-*.db"))[:-KEPT]:
        copy.unlink(missing_ok=True)
    for copy in folder.glob("*"):
        with contextlib.suppress(FileNotFoundError):  # A backup has just removed its own draft.
            age = max(now - copy.stat().st_mtime, 0)
            if age >= (_DRAFT_SECONDS if ".draft" in copy.name else seconds):
                copy.unlink()


def drop(ledger: Path) -> None:
    for copy in ledger.with_name(FOLDER).glob("*"):
        copy.unlink(missing_ok=True)
