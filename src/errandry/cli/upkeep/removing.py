"""Finding what is Errandry's on this machine. Anything else in the same folders is left."""

import contextlib
import glob
from collections.abc import Iterable
from pathlib import Path

from errandry.cli.upkeep import copies, files
from errandry.home import Home

_ALSO_IN_HOME = (
    "token", "lock", "host.sock", "running.json", "audit.log", "debug.log", "cell-etc", "copies",
    copies.TRIAL,
)  # fmt: skip
_IN_CACHE = ("models", "kits")
# SQLite's companions, and logs that were rotated.
_BESIDE = {".db": ("-wal", "-shm", "-journal"), ".log": (".[0-9]", ".[0-9][0-9]")}


def in_checkout(root: Path) -> list[Path]:
    """The installer's stamp tells its environment from one that the owner made."""
    return _there(root, [".tools", *[".venv"] * (root / ".venv/installed").exists()])


def in_cache(folder: Path) -> list[Path]:
    return _there(folder, _IN_CACHE)


def in_home(home: Home) -> list[Path]:
    """Nothing, if it has no ledger: ERRANDRY_HOME then names some other folder."""
    if not home.ledger.exists():
        return []
    named = (getattr(home, name) for name, what in vars(Home).items() if isinstance(what, property))
    names = {path.relative_to(home.path).parts[0] for path in named if isinstance(path, Path)}
    patterns = (
        glob.escape(name) + end
        for name in (*names, *_ALSO_IN_HOME)
        for end in ("", *_BESIDE.get(Path(name).suffix, ()))
    )
    found = {path for pattern in patterns for path in home.path.glob(pattern)}
    # The ledger goes last, so that a removal which was cut off can be run again.
    return sorted(found, key=lambda path: (path == home.ledger, path))


def remove(paths: Iterable[Path]) -> None:
    """A folder that is left empty goes too."""
    for path in paths:
        with files.as_owner_of(path.parent):
            files.remove(path)
            with contextlib.suppress(OSError):
                path.parent.rmdir()


def _there(folder: Path, names: Iterable[str]) -> list[Path]:
    return [folder / name for name in names if (folder / name).exists()]
