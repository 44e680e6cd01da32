"""Paths as cells see them, and the folders that must be mounted for them."""

import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

from errandry.core.errors import InvalidInput

MAX_PATH_CHARS = 4096
ON_REQUEST = ("shared", "folders", "artifacts", "skills")
_IN_TEXT = re.compile(rf"(?<![\w./-])/(?:{'|'.join(ON_REQUEST)})/\w(?:[\w.-]*\w)?")


def place(path: str) -> str:
    """Whole, and normalised by its spelling alone, for the mounts and for the work alike."""
    if "\0" in path or len(path) > MAX_PATH_CHARS:
        raise InvalidInput(f"A path has at most {MAX_PATH_CHARS} characters, and no NUL.")
    return "/" + posixpath.normpath(posixpath.join("/work", path)).lstrip("/")


def inside(folder: Path, *names: str) -> Path:
    """For names that a ledger gives. A home that was moved in may have had it edited."""
    if any(name.startswith("/") or ".." in name.split("/") for name in names):
        raise InvalidInput(f"{'/'.join(names)[:80]!r} leads out of its folder, so it is not used.")
    return folder.joinpath(*names)


def folders_of(paths: Iterable[str]) -> tuple[str, ...]:
    split = (place(path).split("/")[1:3] for path in paths)
    return tuple(sorted({f"/{x[0]}/{x[1]}" for x in split if x[1:] and x[0] in ON_REQUEST}))


def folders_named_in(command: str) -> list[str]:
    return _IN_TEXT.findall(command)
