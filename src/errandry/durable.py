"""Writing a file whole or not at all, and so that a power cut does not take it back.

It needs only the standard library, since it is part of what puts an interrupted update right.
"""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import IO

# A network drive that syncs no folder, or a folder that may be written to and not listed.
_CANNOT_SYNC = (errno.EINVAL, errno.ENOTSUP, errno.EBADF, errno.EACCES)


def sync(*paths: Path) -> None:
    """A file's content, or the names in a folder."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write(path: Path, data: bytes, mode: int = 0o600) -> None:
    """A file of Errandry's own, with one writer at a time. The next try removes a crash's draft."""
    draft = path.with_name(f".{path.name}.new")
    draft.unlink(missing_ok=True)  # A writer that was replaced may still have it open.
    with _drafting(draft, mode) as file:
        os.fchmod(file.fileno(), mode)
        file.write(data)
    _put(draft, path)


@contextlib.contextmanager
def replacing(path: Path, mode: int | None = None) -> Iterator[IO[bytes]]:
    """A file among other people's. Without a `mode`, it has that of the one that it replaces."""
    draft = _draft_in(path.parent)
    with _drafting(draft, 0o666 if mode is None else mode) as file:
        if mode is None and path.exists():
            os.fchmod(file.fileno(), stat.S_IMODE(path.stat().st_mode))
        yield file
    _put(draft, path)


@contextlib.contextmanager
def linkable(folder: Path, data: bytes, mode: int = 0o666) -> Iterator[Path]:
    """A whole draft to give a name with `os.link`, which never replaces a file."""
    with _drafting(draft := _draft_in(folder), mode) as file:
        file.write(data)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)
    _sync_names(folder)


def _draft_in(folder: Path) -> Path:
    return folder / f".errandry-{os.urandom(6).hex()}"


@contextlib.contextmanager
def _drafting(draft: Path, mode: int) -> Iterator[IO[bytes]]:
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    with _removed_on_failure(draft), open(descriptor, "wb") as file:
        yield file
        file.flush()
        os.fsync(descriptor)


def _put(draft: Path, path: Path) -> None:
    with _removed_on_failure(draft):
        draft.replace(path)
    _sync_names(path.parent)


@contextlib.contextmanager
def _removed_on_failure(draft: Path) -> Iterator[None]:
    try:
        yield
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def _sync_names(folder: Path) -> None:
    try:
        sync(folder)
    except OSError as error:
        if error.errno not in _CANNOT_SYNC:
            raise
