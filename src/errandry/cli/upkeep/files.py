"""Writing and removing files with care, as the user whose they are."""

import contextlib
import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from errandry import durable
from errandry.core.errors import Conflict

_LOCK_SECONDS = 3


def write(path: Path, text: str, mode: int = 0o644) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    durable.write(path, text.encode(), mode)


def remove(path: Path) -> None:
    """A link is removed, and never followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    path.chmod(0o700)
    for parent, folders, _ in os.walk(path):
        for folder in (Path(parent, name) for name in folders):
            if not folder.is_symlink():
                folder.chmod(0o700)  # Overlays and commands leave folders that nobody may enter.
    shutil.rmtree(path)


@contextlib.contextmanager
def opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def other_owner(folder: Path) -> tuple[int, int] | None:
    """For root, the first other user on the way to it, who can make the rest lead anywhere."""
    for step in () if os.geteuid() else (*reversed(folder.parents), folder):
        if step.exists() and (found := step.stat()).st_uid:
            return found.st_uid, found.st_gid
    return None


@contextlib.contextmanager
def as_owner_of(folder: Path) -> Iterator[None]:
    """Root must not follow a link that the service's user has planted, nor leave files there."""
    if not (owner := other_owner(folder)):
        yield
        return
    group, groups = os.getegid(), os.getgroups()
    os.setgroups([])
    os.setegid(owner[1])
    os.seteuid(owner[0])
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(group)
        os.setgroups(groups)


@contextlib.contextmanager
def alone_in(home: Path) -> Iterator[None]:
    """Hold the home's lock, so that no host runs. A short command is waited for."""
    with contextlib.ExitStack() as stack:
        with as_owner_of(home):
            lock = stack.enter_context((home / "lock").open("a")) if home.exists() else None
        deadline = time.monotonic() + _LOCK_SECONDS
        while lock and not took(lock.fileno()):
            if time.monotonic() > deadline:
                raise Conflict(f"An Errandry is using {home}. Stop it, then run this again.")
            time.sleep(0.05)
        yield


def took(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
