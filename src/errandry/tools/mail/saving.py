"""Saving attachments in the task's folder, without overwriting anything."""

import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from errandry import durable
from errandry.core.accounts import Link
from errandry.core.errors import ToolError
from errandry.core.tool import Job, Result
from errandry.formats.mail.message import Attachment, Mail, secrets_of
from errandry.tools.mail.arguments import Save
from errandry.tools.mail.imap import connected
from errandry.tools.mail.listing import whole_message
from errandry.tools.mail.unpacking import unpacked

MAX_FILES = 200


def save(args: Save, job: Job, link: Link) -> Result:
    with connected(link) as box:
        one = whole_message(box, args.id, job)
        secrets = secrets_of(one.fetched.data) if one.mail.masked else []
        files = list(unpacked(_chosen(one.mail, args.names), one.mail.subject, secrets))
    if len(files) > MAX_FILES:
        raise ToolError(f"At most {MAX_FILES} files are saved at once. Say which in `names`.")
    lines = ["Saved:"]
    for file in files:
        try:
            name = _write(file.name, file.content)
        except OSError as error:
            raise ToolError(f"Cannot save {file.name} in /work: {error.strerror}.") from None
        note = ", with one-time codes and sign-in links withheld" * file.masked
        lines.append(f"/work/{name} ({len(file.content):,} bytes{note})")
    return Result("\n".join(lines))


def _chosen(mail: Mail, names: list[str]) -> Sequence[Attachment]:
    by_name = {attachment.name.casefold(): attachment for attachment in mail.attachments}
    if not by_name:
        raise ToolError("This mail has no attachments.")
    if unknown := [name for name in names if name.casefold() not in by_name]:
        there = ", ".join(attachment.name for attachment in mail.attachments[:MAX_FILES])
        raise ToolError(f"This mail has no attachment {unknown[0][:100]!r}. It has: {there}")
    return [by_name[name] for name in dict.fromkeys(map(str.casefold, names))] or mail.attachments


def _write(name: str, data: bytes) -> str:
    """A file appears whole or not at all. One that an earlier try left is not saved again."""
    stem, suffix = os.path.splitext(name)
    with durable.linkable(Path(), data) as draft:
        numbers = count(2)
        while not _holds(name, data):
            with suppress(FileExistsError):
                os.link(draft, name)
                break
            name = f"{stem}-{next(numbers)}{suffix}"
    return name


def _holds(name: str, data: bytes) -> bool:
    try:
        with open(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            return os.path.isfile(file.fileno()) and file.read(len(data) + 1) == data
    except OSError:
        return False
