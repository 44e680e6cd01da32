"""Copying a folder in which cells may be at work, without following a link or opening a pipe."""

import contextlib
import errno
import os
import stat
from collections.abc import Callable
from pathlib import Path

MAX_DEPTH, MAX_PATH_BYTES = 64, 3000
_AS_IT_IS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
_CHUNK = 1 << 20


class Copier:
    """`leave_out` is told of what is not copied, and why. A fault of the target is an error."""

    def __init__(self, leave_out: Callable[[Path, str], None]) -> None:
        self._leave_out, self.files = leave_out, 0

    def copy(self, source: Path, target: Path) -> None:
        """No cell can change the path to `source` itself. An empty folder gets no copy."""
        if os.path.lexists(source):
            self._take(None, str(source), target, 0)

    def _take(self, within: int | None, name: str, target: Path, depth: int) -> None:
        try:
            found = _open(within, name)
        except OSError as error:
            return self._leave_out(target, error.strerror or "It cannot be read.")
        try:
            mode = os.fstat(found).st_mode
            if depth > MAX_DEPTH or len(os.fsencode(target)) > MAX_PATH_BYTES:
                self._leave_out(target, "It lies too deep.")
            elif stat.S_ISDIR(mode):
                with os.scandir(found) as entries:
                    for entry in entries:
                        self._take(found, entry.name, target / entry.name, depth + 1)
            elif stat.S_ISREG(mode):  # It may have been swapped since it was looked at.
                self._write(found, target, 0o600 | mode & 0o100)
        finally:
            os.close(found)
        return None

    def _write(self, source: int, target: Path, mode: int) -> None:
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            copy = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        except OSError as error:
            if error.errno not in (errno.EEXIST, errno.EINVAL, errno.EILSEQ, errno.ENAMETOOLONG):
                raise
            return self._leave_out(target, "This file system does not take its name.")
        with open(copy, "wb") as file:
            was = os.fstat(source)
            at = _data_from(source, 0)
            while at is not None and at < was.st_size and (chunk := os.pread(source, _CHUNK, at)):
                file.seek(at)
                file.write(chunk)
                at = _data_from(source, at + len(chunk))
            file.truncate(was.st_size)
        with contextlib.suppress(OSError, OverflowError):
            os.utime(target, ns=(was.st_atime_ns, was.st_mtime_ns))
        self.files += 1
        return None


def _open(within: int | None, name: str) -> int:
    mode = os.lstat(name, dir_fd=within).st_mode
    if stat.S_ISLNK(mode):
        raise OSError(0, f"It is a link to {os.readlink(name, dir_fd=within)}")
    if not (stat.S_ISDIR(mode) or stat.S_ISREG(mode)):
        raise OSError(0, "It is neither a file nor a folder.")
    return os.open(name, _AS_IT_IS, dir_fd=within)


def _data_from(file: int, at: int) -> int | None:
    """A hole stays a hole, or a file that takes no room could fill the owner's disk."""
    try:
        return os.lseek(file, at, os.SEEK_DATA)
    except OSError as error:
        if error.errno != errno.ENXIO:
            raise
        return None
