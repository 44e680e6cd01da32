"""The file tools, and the folder that each call needs mounted."""

import posixpath
import re
from typing import Annotated

from msgspec import Meta, Struct

from errandry.core.errors import InvalidInput
from errandry.core.labels import UNTRUSTED
from errandry.core.places import folders_of, place
from errandry.core.tool import Action, Effect, InCell, Tool

MAX_PATTERN_CHARS = 200


class Read(Struct, frozen=True, forbid_unknown_fields=True):
    path: str
    # A result says when these would help, so they take no more of the prompt than their names.
    when: str = ""
    source: bool = False
    pages: str | int = ""
    find: str = ""
    start: str = ""


class Write(Struct, frozen=True, forbid_unknown_fields=True):
    path: str
    content: str


class Edit(Struct, frozen=True, forbid_unknown_fields=True):
    path: str
    old: Annotated[str, Meta(description="Exact text that occurs once")]
    new: str


class NewFiles(Struct, frozen=True, forbid_unknown_fields=True):
    folder: str
    pattern: str = "*"

    @property
    def path(self) -> str:
        return posixpath.normpath("/" + self.folder.strip().lstrip("/"))

    @property
    def patterns(self) -> list[str]:
        return [one.strip().casefold() for one in self.pattern.split(",") if one.strip()] or ["*"]


def _action(verb: str, path: str, *content: tuple[str, str]) -> Action:
    return Action(f"{verb} {place(path)}", content=content, folders=folders_of([path]))


def _new_files(args: NewFiles) -> Action:
    if not (folders := _action("Watch", args.path).folders):
        raise InvalidInput(
            f"{args.folder[:200]!r} is not a shared folder. Give one such as /shared/scans. "
            "The owner shares one with `errandry share`, unless the home is hosted."
        )
    if len(args.pattern) > MAX_PATTERN_CHARS or "/" in args.pattern:
        raise InvalidInput(
            f"A pattern is for a file's name, such as *.pdf, in up to {MAX_PATTERN_CHARS} "
            "characters. Subfolders are searched anyway."
        )
    for pattern in args.patterns:
        if not re.search(r"[*?\[]|.\.", pattern):
            word = pattern.strip(".{}")
            raise InvalidInput(
                f"A pattern has to fit a file's whole name, which {pattern!r} hardly will. "
                f"Write *.{word} for that ending, or *{word}* for names that contain it."
            )
    like = f" like {', '.join(args.patterns)}" * (args.patterns != ["*"])
    return Action(f"new files{like} in {args.path}", folders=folders)


TOOLS = (
    Tool(
        name="read_file",
        description="Read any document, image or recording, or list a folder.",
        args=Read,
        effect=Effect.READ,
        describe=lambda args: _action("Read", args.path),
        work=InCell("errandry.tools.files.worker:read_file"),
        reads_attachments=True,
        timeout=180,  # for a statement of a million rows
        loaded=True,
    ),
    Tool(
        name="write_file",
        description="Create or overwrite a text file.",
        args=Write,
        effect=Effect.OWN,
        describe=lambda args: _action("Write", args.path, ("Content", args.content)),
        work=InCell("errandry.tools.files.worker:write_file"),
        loaded=True,
    ),
    Tool(
        name="edit_file",
        description="Replace old text with new text in a file.",
        args=Edit,
        effect=Effect.OWN,
        describe=lambda args: _action("Edit", args.path, ("Old", args.old), ("New", args.new)),
        work=InCell("errandry.tools.files.worker:edit_file"),
        loaded=True,
    ),
)
PROBES = (
    Tool(
        name="new_files",
        description="List the files that have come into a folder, or changed there.",
        args=NewFiles,
        effect=Effect.READ,
        describe=_new_files,
        work=InCell("errandry.tools.files.arrivals:new_files"),
        labels=UNTRUSTED,
    ),
)
