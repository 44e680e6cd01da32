"""Copies of the ledger: one that is kept from before an update, and one to try a version on."""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from errandry.cli.upkeep import files
from errandry.core.errors import ErrandryError

# Forgetting empties that folder, so the kept copy may be gone at any time.
KEPT, TRIAL = "copies/before-update.db", "update-trial"
CHECKS = ("sandbox", "ledger", "vault", "policy")

_LAST_EVENT = "SELECT position, hash FROM events ORDER BY position DESC LIMIT 1"
_TRIAL_SECONDS = 1800


class Unfit(ErrandryError):
    """A version does not work with this home."""


@dataclass(frozen=True)
class Copies:
    """The ledger is handled as a plain SQLite file, since it may be of any version."""

    home: Path
    env: Mapping[str, str]

    @property
    def ledger(self) -> Path:
        return self.home / "ledger.db"

    @property
    def kept(self) -> Path:
        return self.home / KEPT

    def keep(self) -> None:
        with self._working():
            draft = self._scratch() / self.kept.name
            if self.ledger.exists():
                _copy(self.ledger, draft)
                self.kept.parent.mkdir(0o700, exist_ok=True)
                draft.replace(self.kept)
            else:
                files.remove(self.kept)
        self.tidy()

    def kept_is_whole(self) -> bool:
        """Whether the kept copy has every event. Only then can it neither lose nor repeat work."""
        with contextlib.suppress(ErrandryError), self._working():
            return _last_event(self.kept) == _last_event(self.ledger)
        return False

    def bring_back(self) -> None:
        """The caller holds the home's lock."""
        if not self.kept_is_whole():
            raise Unfit("Work was recorded after the copy of the ledger was made.")
        with self._working():
            _copy(self.kept, self.ledger)

    def tidy(self, kept_too: bool = False) -> None:
        with self._working():
            for name in (TRIAL, *[KEPT] * kept_too):
                files.remove(self.home / name)

    def trial(self, command: Path, ledger: Path, checks: Collection[str] = CHECKS) -> None:
        """Raise Unfit unless this version opens a copy of the home, and finds it in order."""
        try:
            with self._working():
                copy = self._scratch() / "home"
                copy.mkdir()
                if ledger.exists():
                    _copy(ledger, copy / self.ledger.name)
                if (vault := self.home / "vault").exists():
                    shutil.copytree(vault, copy / vault.name, copy_function=_with_owner)
                if (policy := self.home / "policy.cedar").exists():
                    shutil.copy(policy, copy)
            self._shut_in(command, "pause")
            self._shut_in(command, "approvals")  # which folds the tasks that wait on a card
            found = self._shut_in(command, "doctor")
        finally:
            self.tidy()
        for check in found if isinstance(found, list) else ():
            locked = "ERRANDRY_PASSPHRASE" in check["detail"] and not self._passphrase()
            if check["name"] in checks and not check["ok"] and not locked:
                raise Unfit(f"Its check of the {check['name']} fails: {check['detail']}")

    def _shut_in(self, command: Path, verb: str) -> object:
        """A pause does not hold notices back, so there is no network either, and no writing."""
        scratch, path = str(self.home / TRIAL), self.env.get("PATH", "")
        if not (bwrap := shutil.which("bwrap", path=path)):
            raise ErrandryError("A version is tried under bubblewrap. Run scripts/install first.")
        argv = [bwrap, "--unshare-net", "--die-with-parent", "--new-session", "--ro-bind", "/", "/"]
        argv += ["--bind", "/proc", "/proc", "--dev", "/dev", "--bind", scratch, scratch]
        env = {"PATH": path, "HOME": scratch, "TMPDIR": scratch, "LANG": "C.UTF-8"}
        env |= {"ERRANDRY_HOME": f"{scratch}/home", "ERRANDRY_PASSPHRASE": self._passphrase()}
        user, group = files.other_owner(self.home) or (None, None)
        try:
            done = subprocess.run(
                [*argv, command, verb, "--json"], env=env, cwd="/", stdin=subprocess.DEVNULL,
                capture_output=True, timeout=_TRIAL_SECONDS, user=user, group=group,
                extra_groups=[] if user else None,
            )  # fmt: skip
        except subprocess.TimeoutExpired:
            raise Unfit(f"Its `errandry {verb}` hangs on a copy of the home.") from None
        with contextlib.suppress(ValueError):
            if done.returncode == 0 or verb == "doctor":  # which also fails for lack of a network
                return json.loads(done.stdout)
        said = done.stderr.decode(errors="replace").strip()[-1000:]
        raise Unfit(f"Its `errandry {verb}` fails on a copy of the home: {said}")

    def _passphrase(self) -> str:
        return self.env.get("ERRANDRY_PASSPHRASE", "")

    def _scratch(self) -> Path:
        files.remove(folder := self.home / TRIAL)
        folder.mkdir(0o700, parents=True)
        return folder

    @contextlib.contextmanager
    def _working(self) -> Iterator[None]:
        try:
            with files.as_owner_of(self.home):
                yield
        except (sqlite3.Error, OSError) as error:
            advice = "See that its disk has room for two copies of the ledger."
            raise ErrandryError(f"Cannot copy within {self.home}: {error}. {advice}") from None


def _open(path: Path, mode: str = "rw") -> contextlib.AbstractContextManager[sqlite3.Connection]:
    return contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode={mode}", 30, uri=True))


def _copy(source: Path, target: Path) -> None:
    """One transaction on each side, so a daemon may be writing, and a kill leaves no half."""
    with _open(source) as reading, _open(target, "rwc") as writing:
        reading.backup(writing)


def _with_owner(source: str, target: str) -> None:
    """Under root, the vault's files belong to the user that cells run as."""
    shutil.copy(source, target)
    if os.geteuid() == 0:
        os.chown(target, os.stat(source).st_uid, os.stat(source).st_gid)


def _last_event(path: Path) -> object:
    with _open(path) as database:
        return database.execute(_LAST_EVENT).fetchone()
