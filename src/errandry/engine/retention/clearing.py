"""Removing tasks' folders and undo data, whatever cells have left in them."""

import contextlib
import itertools
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from errandry import durable
from errandry.core.places import inside

_KINDS = ("tasks", "handed", "undo")


class Clearing:
    """A task has a bin from before its bodies are erased until all else of it has gone too."""

    def __init__(self, computer: Path) -> None:
        self._computer, self._bins = computer, computer / "pruning"

    def begin(self, task: str) -> None:
        inside(self._bins, task).mkdir(parents=True, exist_ok=True)
        durable.sync(self._bins, self._computer)

    def take(self, name: str, folder: Path) -> None:
        """Put a folder that is no task's into a bin of that name, where no new cell finds it."""
        self.begin(name)
        if not folder.is_symlink():
            folder.chmod(0o700)
        folder.rename(self._bins / name / "taken")

    def begun(self) -> list[str]:
        return os.listdir(self._bins) if self._bins.is_dir() else []

    def finish(self, task: str, ops: int | None) -> None:
        """Remove all that the task and its so many `ops` have left. With None, only its bin."""
        left = []
        if ops is not None:
            undo = (self._computer / "undo" / f"{task}.{n}" for n in range(1, ops + 1))
            left = [self._computer / "tasks" / task, self._computer / "handed" / task, *undo]
        clear(inside(self._bins, task), *left)

    def empty_folders(self) -> list[Path]:
        """Each is named for a task, or for one of its operations."""
        found = []
        for kind in (one for one in _KINDS if (self._computer / one).is_dir()):
            with os.scandir(self._computer / kind) as entries:
                for entry in entries:
                    with contextlib.suppress(OSError), os.scandir(entry) as inside:
                        found += [Path(entry)] * (next(inside, None) is None)
        return found


def clear(bin_: Path, *others: Path) -> None:
    """Remove a folder that is the host's own, with all in it, and `others` by way of it."""
    names = (bin_ / str(number) for number in itertools.count())
    free = (name for name in names if not os.path.lexists(name))
    waiting = [*bin_.iterdir(), *others]
    while waiting:
        waiting += _remove(waiting.pop(), free)
    bin_.rmdir()


def _remove(folder: Path, free: Iterator[Path]) -> list[Path]:
    """Its own folders are moved to `free` names and returned, so no depth is too much."""
    if not os.path.lexists(folder):
        return []
    if not stat.S_ISDIR(folder.lstat().st_mode):
        folder.unlink()
        return []
    moved = []
    folder.chmod(0o700)
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                os.chmod(entry, 0o700)
                moved.append(Path(entry).rename(next(free)))
            else:
                os.unlink(entry)
    folder.rmdir()
    return moved
