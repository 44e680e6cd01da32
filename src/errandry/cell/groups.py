"""A control group for each cell, where the daemon has been delegated a part of the cgroup v2 tree.

A group that shares out memory may hold no process itself, so the daemon moves to the leaf `host`.
"""

import asyncio
import contextlib
import errno
import itertools
import os
import re
import time
from collections.abc import Mapping
from pathlib import Path

from errandry.core.errors import ErrandryError

_CONTROLLERS = ("memory", "pids", "cpu")
_HOST_WEIGHT, _CELL_WEIGHT = 1000, 100  # However many cells are busy, the owner gets an answer.
_BUBBLEWRAPS = 4
_FIRST_PAUSE, _LONGEST_PAUSE = 0.01, 60
_NOT_DELEGATED = "no cgroup is delegated to it. `errandry service install` sees to that"


class NoGroups(ErrandryError):
    """Why cells go without control groups."""


class Group:
    def __init__(self, folder: Path, controllers: tuple[str, ...], tmp_mb: int) -> None:
        self._folder, self._controllers, self._tmp_mb = folder, controllers, tmp_mb
        self.door = str(folder / "cgroup.procs")
        self.memory_mb = 0

    def limit(self, memory_mb: int | None, processes: int) -> None:
        values = {"pids.max": processes + _BUBBLEWRAPS, "cpu.weight": _CELL_WEIGHT}
        if memory_mb and "memory" in self._controllers:
            self.memory_mb = memory_mb + self._tmp_mb  # Its /tmp is memory too.
            values |= {"memory.max": self.memory_mb << 20, "memory.oom.group": 1}
            with contextlib.suppress(OSError):  # A kernel that does not count swap lacks it.
                _write(self._folder / "memory.swap.max", 0)
        for name, value in values.items():
            if name.partition(".")[0] in self._controllers:
                _write(self._folder / name, value)

    def ran_out_of_memory(self) -> bool:
        try:
            return bool(re.search(r"(?m)^oom_kill [1-9]", _read(self._folder / "memory.events")))
        except OSError:
            return False

    def remove(self, pause: float = _FIRST_PAUSE) -> None:
        """The kernel refuses until the last process has quite gone."""
        try:
            self._folder.rmdir()
        except OSError:
            if pause < _LONGEST_PAUSE:
                asyncio.get_running_loop().call_later(pause, self.remove, 2 * pause)


class Groups:
    """Takes over `folder`, and moves this process into it. Raises NoGroups if it cannot."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._numbers = folder, itertools.count(1)
        try:
            offered = _read(folder / "cgroup.controllers").split()
            self.controllers = tuple(name for name in _CONTROLLERS if name in offered)
            if not self.controllers:
                raise NoGroups(f"{folder} has none of the controllers memory, pids and cpu")
            if _members(folder) - {str(os.getpid())}:
                raise NoGroups(f"other programs run in {folder}")
            (folder / "host").mkdir(exist_ok=True)
            _write(folder / "host/cgroup.procs", os.getpid())
            _write(folder / "cgroup.subtree_control", " ".join(f"+{c}" for c in self.controllers))
            if "cpu" in self.controllers:
                _write(folder / "host/cpu.weight", _HOST_WEIGHT)
        except OSError as error:
            raise NoGroups(f"{error.filename or folder} cannot be used: {error.strerror}") from None
        self.sweep()

    def new(self, tmp_mb: int) -> Group:
        while True:
            with contextlib.suppress(FileExistsError):
                (folder := self.folder / f"cell-{next(self._numbers)}").mkdir()
                return Group(folder, self.controllers, tmp_mb)

    def sweep(self, seconds: float = 0) -> None:
        """Remove all cells' groups, and wait that long for those whose processes are dying."""
        deadline = time.monotonic() + seconds
        for folder in self.folder.glob("cell-*"):
            while _is_busy_or_else_removed(folder) and time.monotonic() < deadline:
                time.sleep(_FIRST_PAUSE)


def delegated(
    env: Mapping[str, str], tree: Path = Path("/sys/fs/cgroup"), proc: Path = Path("/proc/self")
) -> Path:
    """The group that is this daemon's to divide. To be allowed to write to one is not enough."""
    wish = env.get("ERRANDRY_CGROUP", "")
    if wish.startswith("/"):
        return Path(wish)
    if wish not in ("", "own"):
        other = "is not `own`, `off` or a full path"
        raise NoGroups(f"ERRANDRY_CGROUP {'is off' if wish == 'off' else other}")
    found = None
    with contextlib.suppress(OSError):
        found = re.search(r"(?m)^0::/(.*)$", _read(proc / "cgroup"))
    if not found or not (tree / "cgroup.controllers").exists():
        raise NoGroups(f"this machine has no cgroup v2 at {tree}")
    if not wish and not _is_marked(tree / found[1]):
        raise NoGroups(_NOT_DELEGATED)
    return tree / found[1]


def _members(folder: Path) -> set[str]:
    """Also of the groups below it, except for cells, which die with their daemon."""
    below = (one for one in folder.iterdir() if one.is_dir() and not one.match("cell-*"))
    lists = [folder / "cgroup.procs", *(x for one in below for x in one.rglob("cgroup.procs"))]
    return {pid for one in lists for pid in _read(one).split()}


def _is_busy_or_else_removed(folder: Path) -> bool:
    try:
        folder.rmdir()
    except OSError as error:
        return error.errno == errno.EBUSY
    return False


def _is_marked(folder: Path) -> bool:
    """As systemd marks the group of a unit with Delegate=yes."""
    for name in ("user.delegate", "trusted.delegate"):
        with contextlib.suppress(OSError):
            return os.getxattr(folder, name) == b"1"
    return False


def _read(path: Path) -> str:
    return path.read_bytes().decode(errors="replace")


def _write(path: Path, value: object) -> None:
    with path.open("wb", buffering=0) as file:
        file.write(str(value).encode())
