"""What an operator does to an owner. Each can be cut off at any point, and run again.

An owner who is `adding` has never had a shift, so whatever was made for them can be thrown away.
One who is `erasing` never gets another, and their row is the last of them to go.
"""

import contextlib
import datetime as dt
import os
import time
from collections.abc import Callable, Iterator, Mapping

import msgspec
import sqlalchemy as sa

from errandry import durable
from errandry.core.errors import Conflict, ErrandryError, InvalidInput
from errandry.core.tenancy import Quota
from errandry.engine.retention.clearing import clear
from errandry.hosting import halting, signin, tables
from errandry.hosting.directory import Directory, Owner
from errandry.ledger.postgres import Schema

_TURN = "hashtext('errandry admin'), hashtext(:name)"
_WORKFLOWS = sa.text("""
    SELECT workflow_uuid, status IN ('ENQUEUED', 'PENDING') AND EXISTS (
        SELECT FROM errandry.workers WHERE beat_at > now() - interval '1 minute'
    ) FROM dbos.workflow_status WHERE starts_with(workflow_uuid, :prefix)
""")
_WORKFLOW_SECONDS = 15


class Welcome(msgspec.Struct, frozen=True):
    """What an operator passes on to an owner."""

    name: str
    address: str
    link: str
    link_expires_at: dt.datetime
    token: str


def changed(quota: Quota, wanted: Mapping[str, object]) -> Quota:
    for name, value in wanted.items():
        try:
            quota = msgspec.convert(msgspec.structs.asdict(quota) | {name: value}, Quota)
        except msgspec.ValidationError as error:
            why = str(error).partition(" - at ")[0].replace("`int`", "a number")
            raise InvalidInput(f"`{name}` cannot be {str(value)[:40]}: {why}.") from None
    return quota


class Admin:
    """`env` is a host's, for the one case in which erasing needs a host."""

    def __init__(
        self,
        directory: Directory,
        env: Mapping[str, str] | None = None,
        tell: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.directory, self.cluster = directory, directory.cluster
        self._env, self._tell = env or {}, tell

    def add(self, name: str, quota: Quota) -> Owner:
        with self.turn(name):
            return self.admit(self.begin(name, quota))

    def begin(self, name: str, quota: Quota) -> Owner:
        """In a turn: an owner with a token and an empty home, who gets no shift until admitted."""
        self._check_volume()
        if (left := self.directory.find(name)) and left.status == "adding":
            self.discard(left)
        elif left and left.status == "erasing":
            raise _unfinished(left)
        owner = self.directory.add(name, quota)
        folder = owner.home(self.cluster).path
        folder.mkdir(0o700)
        signin.new_token(self.cluster, owner)
        durable.sync(folder, folder.parent, self.cluster.volume)
        return owner

    def admit(self, owner: Owner) -> Owner:
        self.directory.change(owner, "active")
        return self.directory.get(owner.name)

    def token(self, owner: Owner) -> str:
        return signin.token_of(self.cluster, owner)

    def invite(self, name: str, new_token: bool, days: float) -> Welcome:
        with self.turn(name):
            self._check_volume(owner := self._settled(name))
            if new_token or not self.token(owner):
                signin.new_token(self.cluster, owner)
            sent = signin.invite(self.cluster, owner, days)
            origin = self.cluster.origin_of(name)
            return Welcome(name, origin, sent.link, sent.expires_at, self.token(owner))

    def set_quota(self, name: str, wanted: Mapping[str, object]) -> Quota:
        with self.turn(name):
            owner = self._settled(name)
            if (quota := changed(owner.quota, wanted)) != owner.quota:
                self.directory.change(owner, quota=quota)
            return quota

    def suspend(self, name: str) -> list[str]:
        """Returns once nothing of theirs runs, with the virtual cards that stay open."""
        with self.turn(name):
            self.directory.change(owner := self._settled(name), "suspended")
            return halting.halt(self.directory, owner, self._tell)

    def resume(self, name: str) -> None:
        with self.turn(name):
            self.admit(self._settled(name))

    def erase(self, owner: Owner, leave_cards: bool = False) -> list[str]:
        """Returns the virtual cards that were left open."""
        with self.turn(owner.name):
            if (now := self.directory.get(owner.name)).key != owner.key:
                raise Conflict(f"Another owner has meanwhile been named {owner.name}.")
            cards, settled = list[str](), now.status in ("active", "suspended")
            self._check_volume(now if settled else None)
            if settled:
                self.directory.change(now, "suspended")
                if halting.halt(self.directory, now, self._tell):
                    cards = halting.close_cards(self.directory, now, self._env, self._tell)
            if cards and not leave_cards:
                raise ErrandryError(
                    f"{now.name} is suspended, and not erased, since only their vault can close"
                    f" these virtual cards: {'; '.join(cards)}. Try again later, or have them"
                    " closed at the issuer and add --leave-cards-open."
                )
            self.discard(now)
            return cards

    def discard(self, owner: Owner) -> None:
        """In a turn, for an owner who has no shift."""
        if owner.status != "adding":
            self.directory.change(owner, "erasing")
        if (folder := owner.home(self.cluster).path).exists():
            clear(folder)
        Schema(self.cluster.url, owner.schema).drop()
        # A workflow that a worker has, or is about to take, would record its end afterwards.
        deadline = time.monotonic() + _WORKFLOW_SECONDS
        while True:
            with tables.transaction(self.directory.engine) as db:
                workflows = db.execute(_WORKFLOWS, {"prefix": f"{owner.key}."}).all()
            if not any(live for _, live in workflows) or time.monotonic() > deadline:
                break
            time.sleep(0.05)
        self.directory.queues.drop(*(workflow for workflow, _ in workflows))
        self.directory.remove(owner)

    @contextlib.contextmanager
    def turn(self, name: str) -> Iterator[None]:
        """One admin at a time has each name. The server frees it, however that admin ends."""
        # What was typed may be no text to PostgreSQL. It is refused later, as no owner's name.
        lock = {"name": name.encode("unicode_escape").decode()}
        with tables.explained():
            db = self.directory.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        with db:
            with tables.explained():
                if not db.scalar(sa.text(f"SELECT pg_try_advisory_lock({_TURN})"), lock):
                    self._tell(f"Waiting for another command that is at work on {name}.")
                    db.execute(sa.text(f"SELECT pg_advisory_lock({_TURN})"), lock)
            try:
                yield
            finally:
                with contextlib.suppress(sa.exc.DBAPIError):
                    db.execute(sa.text("SELECT pg_advisory_unlock_all()"))

    def _settled(self, name: str) -> Owner:
        if (owner := self.directory.get(name)).status in ("adding", "erasing"):
            raise _unfinished(owner)
        return owner

    def _check_volume(self, owner: Owner | None = None) -> None:
        """On the wrong volume, an erasure would leave all files, and a new home be out of reach."""
        homes = self.cluster.volume / "owners"
        needed = owner.home(self.cluster).path if owner else homes
        if homes.is_dir() and homes.stat().st_uid != os.geteuid():
            raise ErrandryError(f"{homes} belongs to another user. Run this as the workers' user.")
        # Asked twice, since another admin may just have added the first owner.
        if not needed.is_dir() and self.directory.all() and not needed.is_dir():
            raise ErrandryError(
                f"{needed} is missing. Check ERRANDRY_VOLUME, and that it is mounted. If the files"
                " are lost for good, make that folder to go on."
            )
        homes.mkdir(0o700, exist_ok=True)


def _unfinished(owner: Owner) -> Conflict:
    command = "`hosting add` or `hosting move`" if owner.status == "adding" else "`hosting erase`"
    return Conflict(f"A {command} of {owner.name} was cut short. Run it again first.")
