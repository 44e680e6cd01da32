"""Taking in what a cell has written. The cell is dead by now, and may have been subverted."""

import filecmp
import hashlib
import os
import stat
from pathlib import Path

from errandry import durable
from errandry.core.artifacts import drafts as d
from errandry.core.errors import ToolError
from errandry.core.places import folders_of, place
from errandry.engine.artifacts.gallery import open_to_cells

_DEEPEST = 3


def take_in(folder: Path, before: Path | None = None) -> None:
    """Refuse all but plain files, and put them on disk for good.

    One that is the same in the folder `before` is stored once.
    """
    files = _files_in(folder)
    open_to_cells(folder)
    for path in files:
        twin = before / path.relative_to(folder) if before else None
        if twin and twin.is_file() and filecmp.cmp(twin, path, shallow=False):
            path.unlink()
            os.link(twin, path)
    durable.sync(*{*files, *(path.parent for path in files)})


def measure(draft: d.Draft, folder: Path, may_feed: set[str]) -> tuple[int, str]:
    """The size and hash of the draft's file. Raises unless the draft fits what was written.

    Each of its feeds must lie in a folder that it `may_feed` from.
    """
    path = folder / draft.file
    if "/" in draft.file or not draft.file.isprintable() or not path.is_file():
        raise ToolError("The artifact's file was not written.")
    size = path.stat().st_size
    sound = (
        0 < len(draft.title.strip()) <= d.MAX_TITLE_CHARS
        and len(draft.summary) <= d.MAX_SUMMARY_CHARS
        and len(draft.items) <= d.MAX_ITEMS * (draft.kind == "checklist")
        and all(0 <= x.at < size and x.key.isalnum() and len(x.key) <= 16 for x in draft.items)
        and all(len(x.text) <= d.MAX_ITEM_CHARS >= len(x.section) for x in draft.items)
        and len(draft.data) + len(draft.feeds) <= d.MAX_FILES
        and all(len(name) <= d.MAX_ITEM_CHARS for name in draft.data)
        and all(feed == place(feed) and set(folders_of([feed])) & may_feed for feed in draft.feeds)
    )
    if not sound:
        raise ToolError("The artifact's maker gave a malformed result.")
    with path.open("rb") as file:
        return size, hashlib.file_digest(file, "sha256").hexdigest()


def _files_in(top: Path) -> list[Path]:
    files, folders, count, size = list[Path](), [(top, 0)], 0, 0
    while folders:
        folder, depth = folders.pop()
        folder.chmod(0o755)
        for path in folder.iterdir():
            status, count = path.lstat(), count + 1
            if stat.S_ISDIR(status.st_mode) and depth < _DEEPEST:
                folders.append((path, depth + 1))
            elif stat.S_ISREG(status.st_mode):
                files.append(path)
                size += status.st_size
            else:
                raise ToolError("An artifact can hold only plain files.")
            if count > d.MAX_FILES or size > d.MAX_BYTES:
                limits = f"{d.MAX_FILES:,} files and {d.MAX_BYTES >> 20} MB"
                raise ToolError(f"An artifact can hold at most {limits}. Split it.")
    return files
