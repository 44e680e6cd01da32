"""Moving a checkout to another version, and back again if that does not come off.

The new version is installed and tried beside the old one, which is still running. Only then is a
journal written, the service stopped and the checkout moved. While the journal stands, whoever gets
the lock next puts things right: this process, a guard that waits for its death, or scripts/run.
"""

import contextlib
import dataclasses
import fcntl
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from errandry.cli.upkeep import files
from errandry.cli.upkeep.checkout import Checkout, Version
from errandry.cli.upkeep.copies import Copies, Unfit
from errandry.cli.upkeep.systemd import Service
from errandry.core.errors import Conflict, ErrandryError

FOLDER = ".tools/update"

_PACKAGE = Path(__file__).parents[2]
_RESCUE = (
    "__init__.py",
    "durable.py",
    "core/__init__.py",
    "core/errors.py",
    "running/__init__.py",
    "running/places.py",
    "cli/__init__.py",
    "cli/upkeep/*.py",
)
_LOSS = (
    "The copy of the ledger from before the update is gone or lacks newer work, which it would"
    " lose or do again. To go back all the same, use that version to restore a backup from before"
    " the update."
)


@dataclass(frozen=True)
class Move:
    """`restart` says that the service was on. `begun` says that the checkout may have changed."""

    old: Version
    new: Version
    home: str
    restart: bool = False
    begun: bool = False

    @classmethod
    def read(cls, path: Path) -> "Move":
        found = json.loads(path.read_text())
        return cls(**found | {"old": Version(**found["old"]), "new": Version(**found["new"])})

    def write(self, path: Path) -> None:
        files.write(path, json.dumps(dataclasses.asdict(self)))


class Updater:
    """Made by `updater`, which holds the lock."""

    def __init__(
        self, root: Path, lock: int, env: Mapping[str, str], tell: Callable[[str], None]
    ) -> None:
        self._folder, self._tell = root / FOLDER, tell
        self._journal, self._last = self._folder / "journal", self._folder / "last"
        self._stage = self._folder / "stage"
        service = Service.running_from(root, env)
        self._env = {**(service.variables() if service else {}), **env}
        # The service cannot wait for its own stop. It is about to start anyway.
        self._service = None if env.get("ERRANDRY_SERVICE") else service
        self._checkout = Checkout(root, env, (lock,))

    def update(self, home: Path, ref: str | None) -> Move:
        checkout, copies = self._checkout, Copies(home, self._env)
        checkout.refuse_local_work(old := checkout.version(), old)
        checkout.fetch()
        if (new := checkout.wanted(ref)) == old:
            return Move(old, new, str(home))
        with self._guarded(move := self._plan(old, new, home)):
            try:
                copies.trial(self._staged(new), copies.ledger)
            except ErrandryError as error:
                raise ErrandryError(f"{new} was not taken, and nothing changed. {error}") from None
            self._switch(move, copies.keep, lambda: move.write(self._last))
        return move

    def roll_back(self) -> Move:
        now = self._checkout.version()
        if not self._last.exists() or (last := Move.read(self._last)).new.commit != now.commit:
            raise Conflict("No update led to this version. Name one with `errandry update --to`.")
        copies, back = Copies(Path(last.home), self._env), self._checkout.way_back(last.old)
        with self._guarded(move := self._plan(now, back, copies.home)):
            command = self._staged(last.old)
            prepare: Callable[[], None] = copies.tidy
            try:
                copies.trial(command, copies.ledger, ["ledger"])
            except Unfit as error:
                if not copies.kept_is_whole():
                    raise Conflict(
                        f"{last.old} cannot use the home now. {error}\n{_LOSS}"
                    ) from None
                copies.trial(command, copies.kept, ["ledger"])
                prepare = copies.bring_back
            self._switch(move, prepare, self._last.unlink)
        copies.tidy(kept_too=True)
        return move

    def mend(self) -> None:
        """End a move that was cut off: at the old version, unless that would cost any work."""
        if not self._journal.exists():
            return
        move = Move.read(self._journal)
        copies, at = Copies(Path(move.home), self._env), move.old
        if (now := self._checkout.version()).commit not in (move.old.commit, move.new.commit):
            at = now  # The owner has since moved it with git.
        elif move.begun:
            if self._service and move.restart:
                self._service.stop()
            with files.alone_in(copies.home):
                self._checkout.settle(move.new)
                if copies.kept_is_whole():
                    copies.bring_back()
                else:
                    try:
                        copies.trial(self._staged(move.old), copies.ledger, ["ledger"])
                    except Unfit as error:
                        self._tell(f"{move.old} cannot use the home any more. {error}\n{_LOSS}")
                        at = move.new
                        move.write(self._last)
                self._checkout.move_to(at)
        copies.tidy()
        files.remove(self._stage)
        self._tell(f"Errandry is back at {at}." if at == move.old else f"Errandry stays at {at}.")
        try:
            if self._service and move.restart:
                self._service.start()
        finally:
            self._journal.unlink()

    def _plan(self, old: Version, new: Version, home: Path) -> Move:
        self._checkout.refuse_local_work(old, new)
        if not (restart := bool(self._service and self._service.is_on())):
            with files.alone_in(home):
                pass
        return Move(old, new, str(home), restart)

    def _staged(self, version: Version) -> Path:
        self._tell(f"Installing {version} on the side, to try it on a copy of the home.")
        return self._checkout.staged(version, self._stage)

    def _switch(self, move: Move, prepare: Callable[[], None], note: Callable[[], None]) -> None:
        service = self._service if move.restart else None
        self._checkout.refuse_local_work(move.old, move.new)
        move.write(self._journal)
        try:
            if service:
                self._tell("Stopping the service.")
                service.stop()
            with files.alone_in(Path(move.home)):
                prepare()
                dataclasses.replace(move, begun=True).write(self._journal)
                self._checkout.move_to(move.new)
            if service:
                self._tell("Starting the service.")
                service.start()
        except BaseException as error:
            self._tell(f"{str(error) or 'Interrupted.'}\nGoing back.")
            try:
                self.mend()
            except ErrandryError as second:
                advice = "Put that right, then run `scripts/run update`."
                raise ErrandryError(f"Going back failed too. {second}\n{advice}") from None
            if isinstance(error, ErrandryError):
                raise ErrandryError(f"The move to {move.new} failed.") from None
            raise
        note()
        self._journal.unlink()

    @contextlib.contextmanager
    def _guarded(self, move: Move) -> Iterator[None]:
        """Leave a copy of this code, and a process of it that gets the lock if this one dies."""
        files.remove(rescue := self._folder / "rescue")
        for source in (path for pattern in _RESCUE for path in _PACKAGE.glob(pattern)):
            files.write(rescue / "errandry" / source.relative_to(_PACKAGE), source.read_text())
        files.write(rescue / "__main__.py", f"from {__name__} import rescue\n\nrescue()\n")
        with (self._folder / "rescue.log").open("w") as log:
            guard = subprocess.Popen(
                [os.path.realpath(sys.executable), "-I", "-S", "-B", rescue, move.home],
                env=self._checkout.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                cwd="/", start_new_session=True,
            )  # fmt: skip
        try:
            yield
        finally:
            guard.kill()
            guard.wait()
            shutil.rmtree(self._stage, ignore_errors=True)
            Copies(Path(move.home), self._env).tidy()


@contextlib.contextmanager
def updater(root: Path, env: Mapping[str, str], tell: Callable[[str], None]) -> Iterator[Updater]:
    if not os.access(root, os.W_OK):
        raise ErrandryError(f"You may not change {root}. Run this as its owner, or with sudo.")
    if (service := Service.running_from(root, env)) and service.system:
        os.umask(0o022)  # The service's user has to read what is installed.
    (root / FOLDER).mkdir(parents=True, exist_ok=True)
    with files.opened(root / FOLDER) as lock:
        if not files.took(lock):
            raise Conflict("Another update is under way. Wait for it to end.")
        made = Updater(root, lock, env, tell)
        made.mend()
        yield made


def rescue() -> None:
    """The main of the copy in FOLDER/rescue. It waits for an update that is under way."""
    folder = Path(sys.argv[0]).resolve().parent
    with files.opened(folder) as lock:
        if os.environ.get("ERRANDRY_SERVICE") and not files.took(lock):
            return  # The update is alive, and it is what starts the service.
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "journal").exists():
            for home in sys.argv[1:]:  # Forgetting does not reach the copy that a trial has left.
                Copies(Path(home), os.environ).tidy()
            return
        try:
            Updater(folder.parents[1], lock, os.environ, lambda s: print(s, file=sys.stderr)).mend()
        except (ErrandryError, OSError) as error:
            advice = "Run `scripts/run update` as the owner of the checkout."
            sys.exit(f"errandry: an update was cut off, and is not put right. {error}\n{advice}")
