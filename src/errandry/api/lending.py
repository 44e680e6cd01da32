"""Whether a folder of the owner's is safe to mount in a cell, as a share or for an MCP server."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from errandry.core.errors import InvalidInput

MAX_SHARED_FILES = 1_000_000
_SYSTEM = [Path(path) for path in ("/proc", "/sys", "/dev", "/run", "/etc")]


def check_apart(path: Path, forbidden: Iterable[Path]) -> None:
    for other in (*forbidden, *_SYSTEM):
        if path.is_relative_to(other) or other.is_relative_to(path):
            raise InvalidInput(f"{path} overlaps {other}. Give a folder that lies apart.")


def check_contents(root: Path) -> None:
    """A socket or a pipe would let a cell talk to a program outside, even on a read-only mount."""
    count = 0
    for folder, _, names in os.walk(root):
        if (count := count + len(names) + 1) > MAX_SHARED_FILES:
            raise InvalidInput(f"{root} holds over {MAX_SHARED_FILES:,} files. Share a part of it.")
        for path in (os.path.join(folder, name) for name in names):
            try:
                mode = os.lstat(path).st_mode
            except OSError:
                continue
            if stat.S_ISSOCK(mode) or stat.S_ISFIFO(mode):
                raise InvalidInput(f"{path!r} is a socket or a pipe. Share a folder without one.")
