"""A hosted owner's token and sign-in codes. They are files in the home, so they need no shift."""

import contextlib
import dataclasses
import functools
import secrets
import time
from pathlib import Path

from starlette.types import ASGIApp

from errandry import durable
from errandry.api.device_shapes import Invitation
from errandry.api.devices import MAX_OPEN_CODES, Codes, invitation
from errandry.core.errors import InvalidInput
from errandry.home import Home
from errandry.host import Host
from errandry.hosting.cluster import Cluster
from errandry.hosting.directory import Owner
from errandry.hosting.records import Records
from errandry.web.app import create_app

LINK_DAYS, MAX_LINK_DAYS = 7, 30


def token_of(cluster: Cluster, owner: Owner) -> str:
    """Empty if the home has none."""
    try:
        return (owner.home(cluster).path / "token").read_text().strip()
    except FileNotFoundError:
        return ""


def new_token(cluster: Cluster, owner: Owner) -> str:
    """The old token, every browser's cookie and every open code stop working."""
    home, token = owner.home(cluster), f"{owner.name}.{secrets.token_urlsafe(32)}"
    FiledCodes(home).clear()
    durable.write(home.path / "token", f"{token}\n".encode())
    return token


def invite(cluster: Cluster, owner: Owner, days: float = LINK_DAYS) -> Invitation:
    """Its link signs one browser in."""
    if not 0 < days <= MAX_LINK_DAYS:
        raise InvalidInput(f"A sign-in link can last up to {MAX_LINK_DAYS} days.")
    origin = cluster.origin_of(owner.name)
    return invitation(FiledCodes(owner.home(cluster)), time.time() + days * 86400, origin, origin)


def hosted_app(host: Host, home: Home, origin: str) -> ASGIApp:
    """Most shifts get no request, and never build their routes. A new token holds at once."""
    routes = host.operations.more_routes + Records(home, host.ledger.store.database).routes()
    operations = dataclasses.replace(host.operations, more_routes=routes)

    @functools.lru_cache(1)
    def app(token: str) -> ASGIApp:
        operations.devices.origin, operations.devices.codes = origin, FiledCodes(home)
        return create_app(operations, host.hub.channels, token)

    return lambda scope, receive, send: app(home.token())(scope, receive, send)


class FiledCodes(Codes):
    """A file for each code, named by its hash. Of all who try to remove it, only one can."""

    def __init__(self, home: Home) -> None:
        super().__init__()
        self._folder = home.path / "invitations"
        with contextlib.suppress(FileNotFoundError, ValueError):
            self.misses = list(map(float, (self._folder / "misses").read_text().split()))

    def keep(self, hashed: str, until: float) -> None:
        self._folder.mkdir(0o700, exist_ok=True)
        by_end = sorted(self._files(), key=_until, reverse=True)
        for old in by_end[MAX_OPEN_CODES - 1 :]:
            old.unlink(missing_ok=True)
        durable.write(self._folder / f"{hashed}.code", repr(until).encode())

    def take(self, hashed: str, now: float) -> bool:
        until = _until(path := self._folder / f"{hashed}.code")
        try:
            path.unlink()
        except FileNotFoundError:
            return False
        return now < until

    def miss(self, now: float) -> None:
        super().miss(now)
        with contextlib.suppress(OSError):  # On a full disk, they count for this shift alone.
            durable.write(self._folder / "misses", " ".join(map(repr, self.misses)).encode())

    def any_open(self, now: float) -> bool:
        return any(now < _until(path) for path in self._files())

    def clear(self) -> None:
        for path in self._files():
            path.unlink(missing_ok=True)

    def _files(self) -> list[Path]:
        return list(self._folder.glob("*.code"))


def _until(path: Path) -> float:
    try:
        return float(path.read_text())
    except (FileNotFoundError, ValueError):
        return 0
