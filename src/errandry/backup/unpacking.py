"""A tar file into a new folder. No entry is written through a link, or anywhere else."""

import contextlib
import os
import stat
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from errandry.backup.manifest import FOLDERS, NO_BACKUP
from errandry.backup.packing import MAX_DEPTH, OPAQUE
from errandry.backup.sealing import CUT_OFF
from errandry.cell.spawner import CELL_UID
from errandry.core.errors import InvalidInput

_PIECE = 1 << 18
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


class Unpacker:
    """Under root, what lies in the FOLDERS goes to the cells' user. Folders stay open to theirs."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.left_out: list[str] = []

    def unpack(self, content: IO[bytes]) -> Iterator[str]:
        """Each entry's name, once it has been written."""
        try:
            with tarfile.open(fileobj=content, mode="r|", bufsize=1 << 16) as tar:
                while entry := tar.next():
                    tar.members.clear()  # type: ignore[attr-defined]  # Or memory grows.
                    with self._above(entry.name) as (folder, name):
                        self._write(entry, cast(IO[bytes], tar.fileobj), folder, name)
                    yield entry.name
        except (tarfile.TarError, ValueError, OverflowError):
            raise InvalidInput(NO_BACKUP) from None
        except (FileExistsError, NotADirectoryError, FileNotFoundError) as error:
            raise _misplaced(str(error.filename)) from None

    @contextlib.contextmanager
    def _above(self, path: str) -> Iterator[tuple[int, str]]:
        *parents, last = parts = path.split("/")
        if {"", ".", ".."} & set(parts) or len(parents) > MAX_DEPTH:
            raise _misplaced(path)
        folder = os.open(self._root, _FOLDER)
        try:
            for name in parents:
                folder, outer = os.open(name, _FOLDER, dir_fd=folder), folder
                os.close(outer)
            yield folder, last
        finally:
            os.close(folder)

    def _write(self, entry: tarfile.TarInfo, data: IO[bytes], folder: int, name: str) -> None:
        if entry.isdir():
            os.mkdir(name, dir_fd=folder)
            os.chmod(name, entry.mode & 0o777 | 0o700, dir_fd=folder)
            if f"SCHILY.xattr.{OPAQUE}" in entry.pax_headers:
                with self._if_possible(entry):
                    os.setxattr(f"/proc/self/fd/{folder}/{name}", OPAQUE, b"y")
        elif entry.isreg():
            _fill(entry, data, os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, dir_fd=folder))
        elif "/" not in entry.name:  # The host follows what stands in the home itself.
            raise _misplaced(entry.name)
        elif entry.issym():
            os.symlink(entry.linkname, name, dir_fd=folder)
        elif entry.islnk() and entry.linkname.startswith(tuple(f"{x}/" for x in FOLDERS)):
            with self._above(entry.linkname) as (other, first):
                os.link(first, name, src_dir_fd=other, dst_dir_fd=folder, follow_symlinks=False)
        elif entry.ischr() and not (entry.devmajor or entry.devminor):
            with self._if_possible(entry):
                os.mknod(name, stat.S_IFCHR, 0, dir_fd=folder)
            return
        else:
            raise _misplaced(entry.name)
        if os.geteuid() == 0 and entry.name.partition("/")[0] in FOLDERS:
            os.chown(name, CELL_UID, CELL_UID, dir_fd=folder, follow_symlinks=False)

    @contextlib.contextmanager
    def _if_possible(self, entry: tarfile.TarInfo) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            what = f"the pending removal of {ascii(entry.name[:200])[1:-1]}"
            self.left_out += [f"{what}: {error.strerror}"] * (len(self.left_out) < 20)


def _fill(entry: tarfile.TarInfo, data: IO[bytes], descriptor: int) -> None:
    with open(descriptor, "wb") as file:
        data.seek(entry.offset_data)
        holes = cast(list[tuple[int, int]] | None, entry.sparse)
        for start, length in [(0, entry.size)] if holes is None else holes:
            file.seek(start)
            for at in range(0, length, _PIECE):
                if file.write(data.read(count := min(_PIECE, length - at))) < count:
                    raise InvalidInput(CUT_OFF)
        file.truncate(entry.size)
        os.fchmod(descriptor, entry.mode & 0o777)
        os.utime(descriptor, (entry.mtime, entry.mtime))


def _misplaced(name: str) -> InvalidInput:
    return InvalidInput(f"`errandry backup` did not make this file: it holds {name[:120]!a}.")
