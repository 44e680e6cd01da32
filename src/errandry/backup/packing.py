"""Folders as the pieces of a tar file, while cells are at work in them.

A cell can swap any name for a link or a pipe at any moment. So each entry is first pinned by a
descriptor that opens nothing, and is then examined and opened through that alone.
"""

import contextlib
import errno
import os
import stat
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path

MAX_DEPTH, MAX_PATH_BYTES = 120, 3800
OPAQUE = "user.overlay.opaque"  # A folder of a share's pending changes hides the real one.
END = bytes(2 * tarfile.BLOCKSIZE)
_PIECE = 1 << 18
_LARGE = 1 << 20  # Only a larger file is searched for holes, and for its other names.
_MAX_REGIONS, _MAX_PLAIN_SIZE, _MAX_NAMED = 100_000, 8**11 - 1, 20


def text_file(name: str, data: bytes) -> Iterator[bytes]:
    info = tarfile.TarInfo(name)
    info.size, info.mode = len(data), 0o600
    yield info.tobuf() + data + _padding(len(data))


class Packer:
    """`left_out` names the first of the `lost` entries, which could not be packed."""

    def __init__(self, wanted: Callable[[str], bool] = lambda _: True) -> None:
        self._wanted, self._names = wanted, dict[tuple[int, int], str]()
        self.files = self.lost = 0
        self.left_out: list[str] = []

    def pack(self, path: Path, name: str) -> Iterator[bytes]:
        """`path` itself is the owner's, and may be a link to another disk."""
        if path.exists():
            yield from self.pinned(os.open(path, os.O_PATH), name)

    def pinned(self, pin: int, name: str) -> Iterator[bytes]:
        """It closes `pin`."""
        try:
            status, info = os.fstat(pin), tarfile.TarInfo(name)
            info.mode, info.mtime = status.st_mode & 0o777, max(0, int(status.st_mtime))
            if stat.S_ISDIR(status.st_mode):
                yield from self._folder(pin, status, info)
            elif stat.S_ISREG(status.st_mode):
                yield from self._file(pin, status, info)
            elif stat.S_ISLNK(status.st_mode):
                info.type, info.linkname = tarfile.SYMTYPE, os.readlink("", dir_fd=pin)
                yield info.tobuf()
            elif stat.S_ISCHR(status.st_mode) and not status.st_rdev:  # an overlay's whiteout
                info.type = tarfile.CHRTYPE
                yield info.tobuf()
        finally:
            os.close(pin)

    def _folder(self, pin: int, status: os.stat_result, info: tarfile.TarInfo) -> Iterator[bytes]:
        info.type = tarfile.DIRTYPE
        with contextlib.ExitStack() as stack:
            try:
                path = stack.enter_context(_readable(pin, status, 0o500))
                entries = stack.enter_context(os.scandir(path))
            except PermissionError:
                return self._lose(info.name, "it belongs to another user")
            with contextlib.suppress(OSError):
                if os.getxattr(path, OPAQUE) == b"y":
                    info.pax_headers = {f"SCHILY.xattr.{OPAQUE}": "y"}
            yield info.tobuf()
            for entry in entries:
                name = f"{info.name}/{entry.name}"
                if name.count("/") > MAX_DEPTH or len(os.fsencode(name)) > MAX_PATH_BYTES:
                    self._lose(name, "it lies too deep")
                elif self._wanted(name):
                    yield from self._entry(pin, entry.name, name)
        return None

    def _entry(self, folder: int, last: str, name: str) -> Iterator[bytes]:
        try:
            pin = os.open(last, os.O_PATH | os.O_NOFOLLOW, dir_fd=folder)
        except FileNotFoundError:
            pass
        except PermissionError:
            self._lose(name, "a command has just locked its folder")
        else:
            yield from self.pinned(pin, name)

    def _file(self, pin: int, status: os.stat_result, info: tarfile.TarInfo) -> Iterator[bytes]:
        size, inode = status.st_size, (status.st_dev, status.st_ino)
        shared = size >= _LARGE and status.st_nlink > 1
        if shared and inode in self._names:
            info.type, info.linkname = tarfile.LNKTYPE, self._names[inode]
            yield info.tobuf()
            return None
        try:
            with _readable(pin, status, 0o400) as path:
                file = os.open(path, os.O_RDONLY)
        except PermissionError:
            return self._lose(info.name, "it belongs to another user")
        try:
            self._names |= {inode: info.name} if shared else {}
            self.files += 1
            regions, table = _regions(file, size), b""
            if regions != [(0, size)]:
                table = _as_sparse(info, regions, size)
            info.size = len(table) + sum(length for _, length in regions)
            yield info.tobuf() + table
            for start, length in regions:
                for at in range(start, start + length, _PIECE):
                    count = min(_PIECE, start + length - at)
                    yield os.pread(file, count, at).ljust(count, b"\0")  # It may have shrunk.
            yield _padding(info.size)
        finally:
            os.close(file)
        return None

    def _lose(self, name: str, why: str) -> None:
        self.lost += 1
        if len(self.left_out) < _MAX_NAMED:
            self.left_out.append(f"{ascii(name[:120])[1:-1]}: {why}")


@contextlib.contextmanager
def _readable(pin: int, status: os.stat_result, needed: int) -> Iterator[str]:
    """A path to what is pinned. If a command has locked its owner out, that is lifted meanwhile."""
    path = f"/proc/self/fd/{pin}"
    locked = os.geteuid() != 0 and ~status.st_mode & needed
    if locked:
        os.chmod(path, stat.S_IMODE(status.st_mode) | needed)
    try:
        yield path
    finally:
        if locked:
            os.chmod(path, stat.S_IMODE(status.st_mode))


def _regions(file: int, size: int) -> list[tuple[int, int]]:
    """Where its data is, as (start, length)."""
    regions, at = list[tuple[int, int]](), 0
    if size < _LARGE:
        return [(0, size)]
    try:
        while at < size and (start := os.lseek(file, at, os.SEEK_DATA)) < size:
            last = len(regions) == _MAX_REGIONS
            at = size if last else min(os.lseek(file, start, os.SEEK_HOLE), size)
            regions.append((start, at - start))
    except OSError as error:
        if error.errno != errno.ENXIO:  # That one says that only a hole is left.
            return [(0, size)]
    # Python's reader mistakes a sparse entry whose size does not fit the plain header.
    fits = sum(length for _, length in regions) + 50 * _MAX_REGIONS < _MAX_PLAIN_SIZE
    return regions if fits else [(0, size)]


def _as_sparse(info: tarfile.TarInfo, regions: list[tuple[int, int]], size: int) -> bytes:
    """GNU tar's format 1.0. Returns the table that stands before the data."""
    facts = {"major": "1", "minor": "0", "name": info.name, "realsize": str(size)}
    info.pax_headers = {f"GNU.sparse.{key}": value for key, value in facts.items()}
    info.name = "GNUSparseFile.0/data"
    rows = [f"{start}\n{length}\n" for start, length in [*regions, (size, 0)]]
    table = "".join([f"{len(rows)}\n", *rows]).encode()
    return table + _padding(len(table))


def _padding(size: int) -> bytes:
    return bytes(-size % tarfile.BLOCKSIZE)
