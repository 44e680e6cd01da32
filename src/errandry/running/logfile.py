"""The home's three logs: files of JSON lines, private, and rotated to bound their size."""

import contextlib
import datetime as dt
import itertools
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from errandry.home import Home

Line = Mapping[str, object]
_POLL_SECONDS = 0.2


def stamp(at: float) -> str:
    moment = dt.datetime.fromtimestamp(at, dt.UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


@dataclass(frozen=True)
class LogFile:
    """Beside `path` lie up to `older` full files, as NAME.1, NAME.2 and so on."""

    path: Path
    most_bytes: int = 5 << 20
    older: int = 2

    @classmethod
    def of(cls, home: Home, kind: str) -> "LogFile":
        if kind == "audit":
            return cls(home.path / "audit.log", older=19)
        return cls(home.log if kind == "error" else home.path / "debug.log")

    def add(self, lines: Sequence[Line]) -> bool:
        """Append all of them or none, and say which. It never raises for the disk's sake."""
        data = b"".join(msgspec.json.encode(line) + b"\n" for line in lines)
        try:
            if self.path.exists() and self.path.stat().st_size + len(data) > self.most_bytes:
                self._rotate()
            # Opened each time, so that the owner may delete it to make room.
            with open(self.path, "a+b", 0, opener=_privately) as file:
                size = file.tell()
                if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
                    data = b"\n" + data  # A power cut has torn the last line.
                if file.write(data) == len(data):
                    return True
                file.truncate(size)
        except OSError:
            pass
        return False

    def newest_first(self) -> Iterator[Line]:
        """A line that is no JSON, as older versions wrote them, comes as a bare message."""
        for path in self._files():
            with contextlib.suppress(OSError):
                yield from map(_parsed, _backwards(path))

    def from_now_on(self) -> Iterator[Line]:
        """Each line as it is added, across rotations, without end."""
        start = self.path.stat() if self.path.exists() else None

        def lines() -> Iterator[Line]:
            skip = start
            while True:
                with contextlib.suppress(FileNotFoundError), self.path.open("rb") as file:
                    this, rest, is_current = os.fstat(file.fileno()), b"", True
                    file.seek(skip.st_size if skip and os.path.samestat(skip, this) else 0)
                    skip = None
                    while is_current:
                        time.sleep(_POLL_SECONDS)
                        is_current = self.path.exists() and os.path.samestat(self.path.stat(), this)
                        *rows, rest = (rest + file.read()).split(b"\n")
                        yield from map(_parsed, filter(None, rows))
                time.sleep(_POLL_SECONDS)

        return lines()

    def _files(self) -> list[Path]:
        return [self.path, *(Path(f"{self.path}.{n + 1}") for n in range(self.older))]

    def _rotate(self) -> None:
        for newer, older in reversed(list(itertools.pairwise(self._files()))):
            with contextlib.suppress(FileNotFoundError):
                newer.replace(older)


def _parsed(row: bytes) -> Line:
    try:
        return msgspec.json.decode(row, type=dict[str, object])
    except (ValueError, RecursionError):
        return {"message": row.decode(errors="replace")}


def _privately(path: str, flags: int) -> int:
    fd = os.open(path, flags, 0o600)
    with contextlib.suppress(OSError):
        os.fchmod(fd, 0o600)
    return fd


def _backwards(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        end, rest = file.seek(0, os.SEEK_END), b""
        while end:
            start = file.seek(max(0, end - (1 << 14)))
            rest, *rows = (file.read(end - start) + rest).split(b"\n")
            yield from filter(None, reversed(rows))
            end = start
        if rest:
            yield rest
