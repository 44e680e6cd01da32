"""The mark that a host leaves in its home while it runs. One that is left over tells of a crash."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

import errandry
from errandry.home import Home


class Mark(msgspec.Struct, frozen=True):
    """Only a daemon has a `port`. `boot` changes whenever the machine starts."""

    pid: int
    port: int
    since: float
    version: str
    boot: str
    home: str

    def __str__(self) -> str:
        began = time.strftime("%Y-%m-%d %H:%M", time.localtime(self.since))
        who = f"the daemon at http://127.0.0.1:{self.port}" if self.port else "a command or program"
        return f"{who}, process {self.pid}, since {began}"

    def ending(self) -> str:
        """How the run of a mark that was left over must have ended."""
        if self.boot != _boot():
            return "The machine lost power, or was restarted without stopping it."
        return "It was killed or it crashed, perhaps for want of memory."


def holder(home: Home) -> Mark | None:
    """Who has the home's lock, or else who had it last and did not stop cleanly."""
    try:
        mark = msgspec.json.decode(_place(home).read_bytes(), type=Mark)
    except (OSError, ValueError):
        return None
    return mark if mark.home == ascii(str(home.path)) else None  # It may have come with a copy.


@contextlib.contextmanager
def marked(home: Home, port: int) -> Iterator[Mark | None]:
    """Gives the mark that was left over, if any. The caller holds the home's lock."""
    left, place = holder(home), _place(home)
    version, path = errandry.__version__, ascii(str(home.path))
    _leave(Mark(os.getpid(), port, time.time(), version, _boot(), path), place)
    try:
        yield left
        left = None  # Until a host has come up, the owner has not been told of it.
    finally:
        _leave(left, place)


def _leave(mark: Mark | None, place: Path) -> None:
    with contextlib.suppress(OSError):  # A full disk must not keep the owner from looking.
        if mark is None:
            place.unlink()
            return
        place.touch(0o600)
        with place.open("wb", buffering=0) as file:
            file.write(msgspec.json.encode(mark))
            if mark.port:  # A power cut is to leave it behind.
                os.fsync(file.fileno())


def _place(home: Home) -> Path:
    return home.path / "running.json"


def _boot() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return ""
