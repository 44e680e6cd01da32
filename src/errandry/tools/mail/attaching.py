"""Reading the files to attach, from folders where a command may have planted links and pipes."""

import errno
import os
import stat
from collections.abc import Iterable
from mimetypes import MimeTypes

from errandry.core.errors import ToolError
from errandry.core.hits import Hit
from errandry.formats.text import decode
from errandry.screens.personal import MAX_CHARS, personal_in_file
from errandry.tools.mail.arguments import read_paths
from errandry.tools.mail.letter import File

MAX_ATTACHED_BYTES = 25 << 20


def personal_data(files: Iterable[tuple[str, bytes]]) -> tuple[Hit, ...]:
    """In the files that are text. No document is parsed in a cell that holds a password."""
    texts = ((name or "unnamed", decode(content[:MAX_CHARS]) or "") for name, content in files)
    return tuple(hit for name, text in texts for hit in personal_in_file(name, text))


def attached(paths: list[str]) -> tuple[File, ...]:
    files, room = [], MAX_ATTACHED_BYTES
    for root, inside in read_paths(paths):
        path = "/".join((root, *inside))
        try:
            content = _read("." if root == "/work" else root, inside, room + 1)
        except OSError as error:
            linked = error.errno in (errno.ELOOP, errno.ENOTDIR)
            why = "its path has a link in it. Name the file itself" if linked else error.strerror
            raise ToolError(f"Cannot attach {path}: {why}.") from None
        if (room := room - len(content)) < 0:
            raise ToolError(
                f"Cannot attach {path}: a mail takes at most {MAX_ATTACHED_BYTES >> 20} MB of "
                "attachments in all. Send a smaller file."
            )
        kind, packing = MimeTypes().guess_type(f"/{inside[-1]}")
        files.append(File(inside[-1], "" if packing else kind or "", content, path))
    return tuple(files)


def _read(root: str, inside: tuple[str, ...], limit: int) -> bytes:
    held = os.open(root, os.O_PATH | os.O_DIRECTORY)
    try:
        for folder in inside[:-1]:
            inner = os.open(folder, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=held)
            os.close(held)
            held = inner
        inner = os.open(inside[-1], os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=held)
        os.close(held)
        held = inner
        if not stat.S_ISREG(os.fstat(held).st_mode):
            raise OSError(errno.EINVAL, "it is not a regular file")
        with open(held, "rb", closefd=False) as file:
            return file.read(limit)
    finally:
        os.close(held)
