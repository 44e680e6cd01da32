"""The folder of an export: a draft beside it, which gets its name once it is whole and on disk."""

import contextlib
import ctypes
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from errandry.core.errors import ErrandryError, InvalidInput


def free_folder(wanted: Path) -> Path:
    folder = Path(os.path.realpath(wanted))
    is_empty = folder.is_dir() and not any(folder.iterdir())
    if os.path.lexists(wanted) and (not is_empty or folder.is_mount() or folder == Path.cwd()):
        raise InvalidInput(f"{wanted} exists, and an export replaces nothing. Name a new folder.")
    return folder


@contextlib.contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    try:
        draft = Path(tempfile.mkdtemp(prefix="unfinished-export-", dir=folder.parent))
    except OSError as error:
        raise InvalidInput(f"Cannot write in {folder.parent}: {error.strerror}.") from None
    try:
        yield draft
        _sync(draft)
        draft.rename(folder)  # It takes the place of an empty folder, and of nothing else.
    except OSError as error:
        raise ErrandryError(f"Nothing was exported to {folder}: {error.strerror}.") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _sync(folder: Path) -> None:
    """One call for all its files. The owner may well delete the home next."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    finally:
        os.close(descriptor)
