"""How much of the disk a folder takes, while cells that may be hostile are at work in it."""

import contextlib
import os
import stat
from collections.abc import Collection
from pathlib import Path

LEAST_BYTES = 4096  # Names are scarce too, and this bounds the length of a walk.
DEEPEST = 100


def weigh(folder: Path, most: int, without: Collection[Path] = ()) -> int:
    """In bytes. It follows no link, and stops past `most`, which too deep a folder counts as."""
    left_out, total = set(map(str, without)), 0

    def add(parent: int | None, name: str, path: str, depth: int) -> None:
        nonlocal total
        if total > most or path in left_out:
            return
        # What has gone meanwhile takes no room.
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            found = os.stat(name, dir_fd=parent, follow_symlinks=False)
            total += max(found.st_blocks * 512, LEAST_BYTES)
            if not stat.S_ISDIR(found.st_mode):
                return
            if depth > DEEPEST:
                total += most
                return
            with contextlib.ExitStack() as stack:
                held = os.open(name, os.O_PATH | os.O_NOFOLLOW | os.O_DIRECTORY, dir_fd=parent)
                stack.callback(os.close, held)
                if ~found.st_mode & 0o500:  # A command has locked it.
                    os.chmod(f"/proc/self/fd/{held}", found.st_mode | 0o500)
                for entry in stack.enter_context(os.scandir(f"/proc/self/fd/{held}")):
                    add(held, entry.name, f"{path}/{entry.name}", depth + 1)

    try:
        add(None, str(folder), str(folder), 0)
    except PermissionError:  # A command keeps locking it.
        return most
    return total
