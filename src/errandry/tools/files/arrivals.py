"""The files that have come into a folder or changed there, each once it has come to rest."""

import base64
import hashlib
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from errandry.core.errors import InvalidInput
from errandry.core.routines.reading import MAX_ITEMS, Reading
from errandry.core.tool import Job
from errandry.tools.files.disk import explained, shown
from errandry.tools.files.spec import NewFiles

MAX_FILES, MAX_ENTRIES = 10_000, 200_000
QUIET_SECONDS = 15
_TEMPORARY = re.compile(
    r"^[.~#]|~$|\.(?:te?mp|part|partial|filepart|crdownload|download|opdownload|swp|lock|!qb)$"
    r"|^(?:thumbs\.db|desktop\.ini)$",
    re.IGNORECASE,
)
_BEGUN, _NAME_CHARS, _MARK_CHARS = ">", 8, 12


def new_files(args: NewFiles, job: Job) -> Reading:
    folder = Path(args.path)
    with explained("look in", folder):
        return arrivals(folder, args.patterns, job)


def arrivals(folder: Path, patterns: list[str], job: Job) -> Reading:
    """The cursor has a mark for each file: a hash of its path, then one of its size and time."""
    packed = job.cursor.removeprefix(_BEGUN)
    marks = (packed[at : at + _MARK_CHARS] for at in range(0, len(packed), _MARK_CHARS))
    before = {mark[:_NAME_CHARS]: mark for mark in marks}
    kept, items, again = list[str](), list[str](), list[float]()
    for path, status in _files(folder, patterns):
        name = _hash(os.fsencode(path))[:_NAME_CHARS]
        mark = (name + _hash(b"%d %d" % (status.st_size, status.st_mtime_ns)))[:_MARK_CHARS]
        if job.cursor and before.get(name) != mark:
            # A copy keeps its source's mtime, so only the ctime tells that it is being written.
            moving = abs(job.now - status.st_ctime) < QUIET_SECONDS
            if moving or len(items) == MAX_ITEMS:
                again.append(status.st_ctime + QUIET_SECONDS if moving else job.now)
                mark = before.get(name, "")
            else:
                how = "Changed" if name in before else "New"
                items.append(f"{how} file: {shown(path)} ({status.st_size:,} bytes)")
        kept.append(mark)
    cursor = _BEGUN + "".join(sorted(kept))
    return Reading(items=tuple(items), cursor=cursor, look_again=min(again, default=None))


def _files(top: Path, patterns: list[str]) -> list[tuple[str, os.stat_result]]:
    """Oldest first. An empty file is left for later: browsers make one to hold the name."""
    if top.resolve() != top:
        raise InvalidInput("it is a link. Name the folder that it leads to")
    found: list[tuple[str, os.stat_result]] = []
    for entry in _walk(top):
        if any(fnmatchcase(entry.name.casefold(), pattern) for pattern in patterns):
            try:
                status = entry.stat(follow_symlinks=False)
            except (FileNotFoundError, PermissionError):
                continue
            found += [(entry.path, status)] * (status.st_size > 0)
        if len(found) > MAX_FILES:
            raise InvalidInput(f"over {MAX_FILES:,} files fit. Give a subfolder or a pattern")
    return sorted(found, key=lambda file: (file[1].st_mtime_ns, file[0]))


def _walk(top: Path) -> Iterator[os.DirEntry[str]]:
    folders, left = [str(top)], MAX_ENTRIES
    while folders:
        folder = folders.pop()
        try:
            entries = os.scandir(folder)
        except (FileNotFoundError, PermissionError):
            if folder == str(top):
                raise
            continue
        with entries:
            for entry in entries:
                if (left := left - 1) < 0:
                    raise InvalidInput(f"it holds over {MAX_ENTRIES:,} things. Give a subfolder")
                if _TEMPORARY.search(entry.name):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                elif entry.is_file(follow_symlinks=False):
                    yield entry


def _hash(data: bytes) -> str:
    return base64.b64encode(hashlib.sha256(data).digest()).decode()
