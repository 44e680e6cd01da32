"""Reading without blocking, and writing all or nothing."""

import errno
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from errandry import durable
from errandry.core.errors import InvalidInput, ToolError

MAX_FILE_BYTES = 20 * 1024 * 1024
MAX_LISTED = 10_000
_ADVICE = {
    errno.EROFS: "Write a copy in the task's folder instead.",
    errno.EACCES: "Look at its permissions with shell.",
    errno.ENOTDIR: "A part of the path is a file.",
    errno.ENOSPC: "Delete files that are no longer needed.",
}


@contextmanager
def explained(verb: str, path: Path) -> Iterator[None]:
    """Turn a refusal by the system or by a format into a message for the model."""
    try:
        yield
    except InvalidInput as error:
        raise ToolError(f"Cannot {verb} {shown(path)}: {error}.") from None
    except OSError as error:
        missing = error.errno == errno.ENOENT
        advice = _what_is_there(path) if missing else _ADVICE.get(error.errno or 0, "")
        raise ToolError(
            f"Cannot {verb} {shown(path)}: {error.strerror}. {advice}".strip()
        ) from None


def shown(name: Path | str) -> str:
    """A name on one line, even if it holds line ends or bytes that are not UTF-8."""
    return str(name) if str(name).isprintable() else repr(str(name))


def read(
    path: Path, most: int = MAX_FILE_BYTES, unless: Callable[[bytes], bool] = lambda _: False
) -> tuple[bytes, int]:
    """The start of a regular file, and its whole size. `unless` may settle for its first bytes."""
    status = path.stat()
    _require_regular(status)
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        head = file.peek()
        data = head if unless(head) else file.read(min(most, status.st_size or most))
    return data, status.st_size


def write(path: Path, data: bytes) -> None:
    path = Path(os.path.realpath(path))
    _require_lasting(path)
    if os.path.lexists(path):
        _require_regular(path.stat())
    path.parent.mkdir(parents=True, exist_ok=True)
    with durable.replacing(path) as file:
        file.write(data)


def listing(folder: Path) -> str:
    entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    lines = [_described(entry) for entry in entries[:MAX_LISTED]]
    if len(entries) > MAX_LISTED:
        lines.append(f"[{len(entries) - MAX_LISTED:,} more are not shown.]")
    return "\n".join(
        [f"The folder {shown(folder)} " + ("holds:" if lines else "is empty."), *lines]
    )


def _described(entry: os.DirEntry[str]) -> str:
    name = shown(entry.name)
    if entry.is_symlink():
        return f"{name} -> {shown(os.readlink(entry))}"
    if entry.is_dir():
        return f"{name}/"
    return f"{name} ({entry.stat().st_size:,} bytes)" if entry.is_file() else f"{name} (special)"


def _require_regular(status: os.stat_result) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise InvalidInput("it is a folder. Name a file in it")
    if not stat.S_ISREG(status.st_mode):
        raise InvalidInput("it is a pipe, socket or device. Name a regular file")


def _require_lasting(path: Path) -> None:
    if path.is_relative_to(Path.cwd()):
        return
    mount = Path(*path.parts[:3])
    if str(mount.parent) not in ("/folders", "/shared") or not mount.is_dir():
        raise InvalidInput(
            f"only files in {Path.cwd()}, /folders/NAME and /shared/NAME can be written and kept. "
            f"Use a plain name such as {path.name or 'notes.txt'!r}"
        )


def _what_is_there(path: Path) -> str:
    from difflib import get_close_matches

    folder = next((parent for parent in path.parents[:-1] if os.path.isdir(parent)), Path.cwd())
    try:
        names = sorted(os.listdir(folder))[:MAX_LISTED]
    except OSError:
        return ""
    near = get_close_matches(path.name, names, 10, 0)
    return f"{shown(folder)} " + (f"holds: {', '.join(map(shown, near))}" if near else "is empty.")
