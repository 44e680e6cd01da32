"""Taking skills from the owner's disk. The host only copies bytes: a cell reads each SKILL.md."""

import asyncio
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from errandry.api.parsing import ask_cell
from errandry.cell.launch import Sandbox
from errandry.cell.peer import Role
from errandry.core.errors import InvalidInput
from errandry.core.skills.bundle import (
    MANUAL,
    MAX_MANUAL_CHARS,
    Bundle,
    File,
    Manual,
    bundled,
    check_size,
)

NOT_THE_SKILLS = frozenset({"__pycache__", "node_modules", "venv"})
_MAX_MANUAL_BYTES = 4 * MAX_MANUAL_CHARS
_MAX_ENTRIES = 5000
_AT_ONCE = 100
_READER = Role("reader", "errandry.api.skills.reading_cell")


class _Order(msgspec.Struct):
    manuals: Sequence[tuple[bytes, str]]


class _Beside(NamedTuple):
    files: list[File]
    left_out: list[str]


def manual_in(folder: Path) -> Path | None:
    try:
        found = (path for path in folder.iterdir() if path.name.lower() == MANUAL.lower())
        return min(filter(Path.is_file, found), default=None)
    except OSError:
        return None


async def bundle_of_text(sandbox: Sandbox, text: str, files: Sequence[File] = ()) -> Bundle:
    (manual,) = await _parsed(sandbox, [(text.encode(), "")])
    if isinstance(manual, str):
        raise InvalidInput(manual)
    return bundled(manual, (File.of(one.path, one.content, one.executable) for one in files))


def to_send(folder: Path) -> tuple[str, list[File], list[str]]:
    """For a host on another machine: the SKILL.md's text, the other files, and what is left out."""
    if (manual := manual_in(folder)) is None or manual.is_symlink():
        raise InvalidInput(f"There is no file {MANUAL} in {folder}. Name the folder that has one.")
    try:
        with manual.open("rb") as file:
            return file.read(_MAX_MANUAL_BYTES + 8).decode("utf-8-sig"), *_beside(manual)
    except OSError as error:
        raise InvalidInput(f"Cannot read {error.filename!r}: {error.strerror}.") from None
    except UnicodeError:
        raise InvalidInput(f"{manual} is not UTF-8. Save it as that.") from None


async def read_manuals(sandbox: Sandbox, paths: Sequence[Path]) -> list[Manual | str]:
    """For each SKILL.md, what it says or why it cannot be read."""
    found: dict[Path, Manual | str] = {}
    for start in range(0, len(paths), _AT_ONCE):
        raw: dict[Path, tuple[bytes, str]] = {}
        for path in paths[start : start + _AT_ONCE]:
            try:
                if not path.resolve().is_relative_to(path.parent.resolve()):
                    found[path] = f"{MANUAL} is a link out of its folder. Put a copy in its place."
                    continue
                with path.open("rb") as file:  # One that is cut short here is refused as too long.
                    data = file.read(_MAX_MANUAL_BYTES + 8)
                raw[path] = data, os.fsencode(path.parent.name).decode(errors="ignore")
            except OSError as error:
                found[path] = f"Cannot read {MANUAL}: {error.strerror}."
        found |= zip(raw, await _parsed(sandbox, list(raw.values())), strict=True)
    return [found[path] for path in paths]


async def bundle_at(path: Path, manual: Manual | str) -> Bundle:
    """The SKILL.md at `path`, as it was read, with the files of its folder."""
    if isinstance(manual, str):
        raise InvalidInput(manual)
    try:
        files, left_out = await asyncio.to_thread(_beside, path)
    except OSError as error:
        raise InvalidInput(f"Cannot read {error.filename!r}: {error.strerror}.") from None
    if left_out:
        names = ", ".join(sorted(left_out)[:10]) + " and more" * (len(left_out) > 10)
        remark = f"Hidden files, links and installed packages were left out: {names}."
        manual = replace(manual, remarks=(*manual.remarks, remark))
    return bundled(manual, files)


async def _parsed(sandbox: Sandbox, manuals: Sequence[tuple[bytes, str]]) -> list[Manual | str]:
    advice = "Simplify the front matter."
    answer = await ask_cell(sandbox, _READER, "manuals", _Order(manuals), advice)
    return msgspec.json.decode(answer, type=list[Manual | str])


def _beside(manual: Path) -> _Beside:
    """A link could lead to any file of the owner's, and a hidden file is where keys are kept."""
    found, folders, size, entries = _Beside([], []), [manual.parent], 0, 0
    while folders:
        for path in folders.pop().iterdir():
            if (entries := entries + 1) > _MAX_ENTRIES:
                advice = "Name the skill's own folder."
                raise InvalidInput(f"It holds over {_MAX_ENTRIES:,} files and folders. {advice}")
            if path == manual:
                continue
            name = str(path.relative_to(manual.parent))
            unwanted = path.name.startswith(".") or path.name in NOT_THE_SKILLS
            if unwanted or path.is_symlink() or not (path.is_dir() or path.is_file()):
                found.left_out.append(ascii(name)[1:-1] if not name.isprintable() else name)
            elif path.is_dir():
                folders.append(path)
            else:
                facts = path.stat()
                check_size(len(found.files) + 1, size := size + facts.st_size)
                found.files.append(File.of(name, path.read_bytes(), bool(facts.st_mode & 0o100)))
    return found
