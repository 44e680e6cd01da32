"""Making an export: from a copy of the ledger, in a draft folder that gets its name once whole.

It runs in the owner's command and not in the host, which it neither needs nor holds up.
"""

import contextlib
import ctypes
import os
import shutil
import tempfile
import time
from pathlib import Path

from errandry.api.data.contents import Contents
from errandry.api.data.shapes import Exported
from errandry.core.errors import ErrandryError, InvalidInput, NotFound
from errandry.home import Home
from errandry.ledger import transfer
from errandry.ledger.database import Database
from errandry.ledger.ledger import Ledger
from errandry.ledger.sqlite import File
from errandry.ledger.store import Store


def export(home: Home, wanted: Path, database: Database | None = None) -> Exported:
    folder = _free(home, wanted)
    if not (database or home.ledger.exists()):
        raise NotFound(f"{home.path} has no ledger yet. Is ERRANDRY_HOME the one that you meant?")
    try:
        draft = Path(tempfile.mkdtemp(prefix="unfinished-export-", dir=folder.parent))
    except OSError as error:
        raise InvalidInput(f"Cannot write in {folder.parent}: {error.strerror}.") from None
    try:
        made = fill(home, database, draft, Exported(str(folder)))
        _sync(draft)
        draft.rename(folder)  # It takes the place of an empty folder, and of nothing else.
    except OSError as error:
        raise ErrandryError(f"Nothing was exported to {folder}: {error.strerror}.") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return made


def _free(home: Home, wanted: Path) -> Path:
    folder = Path(os.path.realpath(wanted))
    if folder.is_relative_to(home.path):
        raise InvalidInput(f"{wanted} is in Errandry's home. Name a folder outside it.")
    is_empty = folder.is_dir() and not any(folder.iterdir())
    if os.path.lexists(wanted) and (not is_empty or folder.is_mount() or folder == Path.cwd()):
        raise InvalidInput(f"{wanted} exists, and an export replaces nothing. Name a new folder.")
    return folder


def fill(home: Home, database: Database | None, draft: Path, made: Exported) -> Exported:
    with tempfile.TemporaryDirectory(dir=draft) as scratch:
        copy = Path(scratch, home.ledger.name)
        if database:
            transfer.snapshot(database, copy)
        else:
            File(home.ledger).copy_to(copy)
        with contextlib.closing(Store(copy)) as store:
            Contents(home, Ledger(store, time.time), draft, made).write()
    return made


def _sync(folder: Path) -> None:
    """One call for all its files. The owner may well delete the home next."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    finally:
        os.close(descriptor)
