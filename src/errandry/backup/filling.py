"""Restoring a backup. All is unpacked, checked and reconciled aside; the ledger moves in last."""

import contextlib
import os
import shutil
import sqlite3
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import msgspec

from errandry.backup import manifest as m
from errandry.backup import sealing
from errandry.backup.unpacking import Unpacker
from errandry.core import arrangements as a
from errandry.core import events as e
from errandry.core.errors import Conflict, ErrandryError, InvalidInput
from errandry.core.extensions.extension import PRESENT
from errandry.engine.restoring import Account, Restoring
from errandry.home import Home
from errandry.ledger.audit import verify
from errandry.ledger.ledger import Ledger
from errandry.ledger.store import Store

_PARTS = (*m.FOLDERS, *m.FILES, m.LEDGER)
_HARMLESS = {"lock", "token", "lost+found", "errandry.log", "debug.log", "running.json"}
_FAULTS_NAMED = 3


def check_empty(home: Home) -> None:
    there = {path.name for path in home.path.iterdir() if path != home.restoring} - _HARMLESS
    if m.LEDGER not in there and (home.restoring / m.LEDGER).exists():
        there -= set(_PARTS)  # An earlier restore was cut short as it moved them in.
    if there:
        raise InvalidInput(
            f"{home.path} is not empty: it has {m.LEDGER if m.LEDGER in there else min(there)}."
            " Move it away, or set ERRANDRY_HOME to a new folder."
        )


def restore(
    home: Home,
    header: bytes,
    rest: IO[bytes],
    passphrase: str,
    keys: Sequence[Any],
    despite_damage: bool = False,
) -> Account:
    with _aside(home) as aside:
        unpacker = Unpacker(aside)
        with sealing.unsealed(header, rest, passphrase, keys) as content:
            names = unpacker.unpack(content)
            if next(names, "") != m.FIRST:
                raise InvalidInput(m.NO_BACKUP)
            first = m.read_manifest((aside / m.FIRST).read_bytes())
            for _ in names:
                pass
        if not ((aside / m.LEDGER).is_file() and (aside / m.LAST).is_file()):
            raise InvalidInput(m.NO_BACKUP)

        with contextlib.closing(Store(aside / m.LEDGER)) as store, _checked(aside, despite_damage):
            ledger = Ledger(store, time.time)
            _check_apart(home, ledger)
            _label(ledger, msgspec.json.decode((aside / m.LAST).read_bytes(), type=m.LaterLabels))
            account = Restoring(ledger, first.made_at).reconcile(unpacker.left_out)
        with contextlib.closing(sqlite3.connect(aside / m.LEDGER)) as link:
            link.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return account


@contextlib.contextmanager
def _aside(home: Home) -> Iterator[Path]:
    aside = home.restoring
    with home.lock() as held:
        check_empty(home)
        if not held:
            raise ErrandryError(f"Another Errandry is using {home.path}. Stop it first.")
        _clear(home)
        aside.mkdir(0o700)
        try:
            yield aside
            os.sync()
            for name in _PARTS:
                if (aside / name).exists():
                    (aside / name).rename(home.path / name)
        except BaseException as error:
            _clear(home)
            if isinstance(error, OSError):
                advice = f"Check that {home.path} has room, and that the file can be read."
                raise ErrandryError(f"Nothing was restored: {error}. {advice}") from None
            raise
        shutil.rmtree(aside)
        os.sync()


@contextlib.contextmanager
def _checked(aside: Path, despite_damage: bool) -> Iterator[None]:
    if not (faults := " ".join(verify(aside / m.LEDGER).faults[:_FAULTS_NAMED])):
        yield
    elif not despite_damage:
        advice = "Use another backup, or add --despite-damage."
        raise ErrandryError(f"The ledger in this backup is damaged: {faults} {advice}")
    else:
        try:
            yield
        except (msgspec.DecodeError, Conflict):
            advice = "Use another backup. `age -d FILE | tar x` takes the files out of this one."
            raise ErrandryError(f"The ledger is too damaged to run: {faults} {advice}") from None


def _clear(home: Home) -> None:
    for path in (*(home.path / name for name in _PARTS), home.restoring):
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def _check_apart(home: Home, ledger: Ledger) -> None:
    """Cells would see the vault."""
    servers = (one.terms.server for one in ledger.extensions.all(*PRESENT))
    lent = [folder for server in servers if server for folder in server.folders]
    for folder in map(Path, (*lent, *(share.path for share in ledger.standing.shares.values()))):
        if home.path.is_relative_to(folder) or folder.is_relative_to(home.path):
            raise InvalidInput(
                f"{home.path} overlaps {folder}, which this backup shares with the agent."
                " Set ERRANDRY_HOME to a folder that lies apart."
            )


def _label(ledger: Ledger, later: m.LaterLabels) -> None:
    ledger.arrange(*(a.FolderLabelled(*pair) for pair in later.folders.items()))
    for task, labels in later.tasks.items():
        if not ledger.task(task).labels.covers(labels):
            ledger.record(task, e.Labelled(labels))
