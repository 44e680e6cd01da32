"""Making a backup beside a running host, which it neither asks nor holds up.

The ledger and the vault are taken at one instant, as a power cut would leave them. Whatever that
ledger names was on disk before, so the folders are read afterwards.
"""

import contextlib
import os
import sqlite3
import time
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from errandry import __version__, durable
from errandry.backup import manifest as m
from errandry.backup import sealing
from errandry.backup.packing import END, Packer, text_file
from errandry.core import arrangements as a
from errandry.core import events as e
from errandry.core.artifacts.artifact import Removed
from errandry.core.errors import Conflict, ErrandryError, InvalidInput
from errandry.core.labels import CLEAN
from errandry.home import Home
from errandry.ledger import chain, copies

_TRIES = 3
_ROWS = f"SELECT {', '.join(chain.Row._fields)} FROM events WHERE position > ?"
_BEGAN = "SELECT position FROM events WHERE stream = ? AND seq = 1"
_STREAMS = {"artifacts": "artifact", "computer/tasks": "task", "computer/handed": "task"}


@dataclass
class Made:
    """`left_out` names the first of the `lost` entries."""

    file: str
    events: int = 0
    files: int = 0
    bytes: int = 0
    lost: int = 0
    left_out: list[str] = field(default_factory=list)


def check_place(home: Home, place: Path, overwrite: bool) -> None:
    if not home.ledger.exists():
        raise InvalidInput(f"There is nothing to back up in {home.path}. Check ERRANDRY_HOME.")
    if not place.parent.is_dir():
        raise InvalidInput(f"There is no folder {place.parent}. Make it, or name another path.")
    if place.resolve().is_relative_to(home.path):
        raise InvalidInput(f"{place} lies in the home itself. Name a path outside it.")
    if place.exists() and not place.is_file():
        raise InvalidInput(f"{place} is no plain file. Name a file, such as errandry.age.")
    if os.path.lexists(place) and not overwrite:
        raise InvalidInput(f"{place} exists. Name another path, or add --force.")


def back_up(home: Home, place: Path, overwrite: bool, passphrase: str, to: Sequence[str]) -> Made:
    """To the age keys `to`, or without any, under the passphrase."""
    keys, tries = [sealing.recipient(key) for key in to], 0
    while True:
        made, tries = Made(str(place)), tries + 1
        try:
            with (
                durable.replacing(place, 0o600) as file,
                contextlib.closing(pieces_of(home, made)) as pieces,
            ):
                sealing.seal(pieces, file, passphrase, keys)
                made.bytes = file.tell()
                check_place(home, place, overwrite)  # Not by a hard link: many drives have none.
            return made
        except Conflict:
            if tries == _TRIES:
                raise
        except (OSError, sqlite3.Error) as error:
            raise ErrandryError(
                f"No backup was made: {error}. It needs room for itself in {place.parent}, and"
                f" for a copy of the ledger in {home.path}."
            ) from None


def pieces_of(home: Home, made: Made) -> Generator[bytes, None, None]:
    with copies.reading(home.ledger) as live, contextlib.ExitStack() as stack:
        draft = copies.draft_beside(home.ledger)
        try:
            copy = stack.enter_context(draft.open("rb"))
            at, position, vault = _instant(home, live)
            copies.fill(draft, live)
            live.rollback()
        finally:
            draft.unlink(missing_ok=True)  # So no copy stays behind, however this ends.
        if not os.fstat(copy.fileno()).st_size:  # Forgetting deletes every copy, even an empty one.
            raise Conflict("Memories were being forgotten meanwhile. Try again.")

        def holds(stream: str) -> bool:
            first = live.execute(_BEGAN, (stream,)).fetchall()
            return bool(first) and first[0][0] <= position

        def wanted(name: str) -> bool:
            folder, _, key = name.rpartition("/")
            if folder in _STREAMS:
                return key.isalnum() and holds(f"{_STREAMS[folder]}/{key}")
            return name != m.MADE_AGAIN

        packer = Packer(wanted)
        first = m.Manifest(m.FORMAT, __version__, at, position)
        yield from text_file(m.FIRST, msgspec.json.encode(first))
        yield from packer.pinned(os.dup(copy.fileno()), m.LEDGER)
        stack.close()
        yield vault
        for name in ("artifacts", "computer", *m.FILES):
            yield from packer.pack(home.path / name, name)

        later = m.LaterLabels()
        for row in map(chain.Row._make, live.execute(_ROWS, (position,))):
            event, key = chain.unseal(row), row.stream.partition("/")[2]
            if isinstance(event, Removed) and holds(row.stream):
                raise Conflict("Artifacts were removed while they were being read. Try again.")
            if isinstance(event, a.FolderLabelled):
                later.folders[key] = later.folders.get(key, CLEAN) | event.labels
            elif isinstance(event, e.TaskEvent) and hasattr(event, "labels") and holds(row.stream):
                later.tasks[key] = later.tasks.get(key, CLEAN) | event.labels
        yield from text_file(m.LAST, msgspec.json.encode(later))
        yield END
        made.events, made.files = position, packer.files
        made.lost, made.left_out = packer.lost, packer.left_out


def _instant(home: Home, live: sqlite3.Connection) -> tuple[float, int, bytes]:
    """Begin to read the ledger at a moment when the vault does not change, and pack that."""

    def vault() -> bytes:
        packer = Packer()
        packed = b"".join(packer.pack(home.vault, "vault"))
        if packer.lost:
            raise ErrandryError(f"No backup was made: cannot read {packer.left_out[0]}.")
        return packed

    for _ in range(20):
        before, at = vault(), time.time()
        live.execute("BEGIN")
        position = live.execute("SELECT coalesce(max(position), 0) FROM events").fetchall()[0][0]
        if vault() == before:
            return at, position, before
        live.rollback()
    raise Conflict("The vault keeps changing. Try again in a moment.")
