"""Moving a single owner's home into a cluster. The home is only read, and then marked.

The order is: copy all, mark the old home, admit the owner. So wherever this is cut off, at most one
of the two can run. The mark names the new owner's key, and so says that the copy is whole.
"""

import asyncio
import contextlib
import io
import itertools
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from errandry import durable
from errandry.backup import manifest
from errandry.backup.packing import END, Packer
from errandry.backup.unpacking import Unpacker
from errandry.cell.launch import Sandbox
from errandry.core import arrangements as a
from errandry.core import channel as c
from errandry.core.device import SignedOut
from errandry.core.errors import Conflict, ErrandryError, InvalidInput
from errandry.core.extensions.extension import PRESENT
from errandry.core.tenancy import Quota
from errandry.engine.retention.clearing import clear
from errandry.home import Home
from errandry.hosting.admin import Admin
from errandry.hosting.cluster import Cluster
from errandry.hosting.directory import Owner
from errandry.inference.roles import SLOTS
from errandry.ledger import copies
from errandry.ledger.ledger import Ledger
from errandry.ledger.postgres import Schema
from errandry.ledger.store import Store
from errandry.ledger.transfer import copy_ledger
from errandry.vault.client import Vault

_AFTER_THE_VAULT = ("artifacts", "computer", "uploads", "policy.cedar")
_CELLS_FOLDERS = {  # and how deep they lie
    "computer/toolbox": 2,
    **{f"computer/{kind}": 3 for kind in ("tasks", "folders", "servers", "undo", "changes")},
}
_ALWAYS = (
    "Keys that the old daemon had from its environment are not copied. Webhooks, and programs that"
    " use the API, need the new address and token."
)


class Moved(NamedTuple):
    """`notes` say what does not carry over."""

    events: int
    files: int
    notes: list[str]


def move(
    admin: Admin, path: Path, name: str, quota: Quota, passphrase: Callable[[Home], str]
) -> Moved | None:
    """None if an earlier run had copied it all."""
    old = Home(path.resolve())
    _check(old, admin.cluster)
    with admin.turn(name), old.lock() as held:
        if not held:
            raise Conflict(f"An Errandry is using {old.path}. Stop it, then run this again.")
        if old.moved.exists():
            _finish(admin, old, name)
            return None
        phrase = passphrase(old)
        owner = admin.begin(name, quota)
        try:
            moved = _copy(old, owner, admin.cluster, phrase)
        except BaseException as error:
            with contextlib.suppress(ErrandryError, OSError):  # The next try does that too.
                admin.discard(owner)
            if isinstance(error, OSError | sqlite3.Error):
                advice = f"Check that {old.path} can be read, and that the volume has room."
                raise ErrandryError(f"Nothing was moved: {error}. {advice}") from None
            raise
        _mark(old, owner, admin.cluster)
        admin.admit(owner)
        return moved


def _check(old: Home, cluster: Cluster) -> None:
    if not old.ledger.is_file():
        raise InvalidInput(f"{old.path} is no home of Errandry's: it has no {old.ledger.name}.")
    if cluster.volume.is_relative_to(old.path) or old.path.is_relative_to(cluster.volume):
        raise InvalidInput(f"{old.path} overlaps the cluster's volume. Move it elsewhere first.")
    for name in (old.ledger.name, old.moved.name, "lock", "vault", *_AFTER_THE_VAULT):
        if (old.path / name).is_symlink():  # It could lead to what only the operator may read.
            raise InvalidInput(f"{old.path / name} is a link. Put what it leads to in its place.")


def _finish(admin: Admin, old: Home, name: str) -> None:
    owner, said = admin.directory.find(name), old.moved.read_text(errors="replace").splitlines()
    if not owner or owner.status == "erasing" or said[-1:] != [owner.key]:
        raise Conflict(
            f"{old.path} has been moved before, as {old.moved} says. If that owner is erased,"
            " delete the file and run this again."
        )
    if owner.status == "adding":
        admin.admit(owner)


def _mark(old: Home, owner: Owner, cluster: Cluster) -> None:
    words = (
        f"This home was moved to {cluster.origin_of(owner.name)}, and its work goes on there.\n"
        "If you delete this file, it runs again as it was then, and may repeat what has been\n"
        f"done since. Have that owner erased first. Their key is:\n{owner.key}\n"
    )
    os.sync()  # The copy first.
    durable.write(old.moved, words.encode(), 0o644)


def _copy(old: Home, owner: Owner, cluster: Cluster, passphrase: str) -> Moved:
    new, notes = owner.home(cluster), list[str]()
    (aside := new.path / ".moving").mkdir(0o700)
    links = list[str]()

    def wanted(name: str) -> bool:
        """A host follows any link that is not inside one of its cells' folders."""
        parts = name.split("/")
        depth = _CELLS_FOLDERS.get("/".join(parts[:2]))
        of_a_cell = depth and len(parts) > depth
        if not of_a_cell and (old.path / name).is_symlink():
            links.append(f"{name[:120]}: it is a link")
            return False
        return name != manifest.MADE_AGAIN

    packer = Packer(wanted)
    unpacker = Unpacker(new.path)

    def carry(*names: str) -> None:
        pieces = (piece for name in names for piece in packer.pack(old.path / name, name))
        for _ in unpacker.unpack(cast(IO[bytes], io.BufferedReader(_Stream(pieces)))):
            pass

    carry("vault")
    if packer.lost:
        raise ErrandryError(f"Nothing was moved: cannot read {packer.left_out[0]}.")
    if new.has_passphrase:
        asyncio.run(_unwrap(new, aside, passphrase))
        notes.append("The vault has no passphrase here. Whoever can read the volume can open it.")

    # Opening the copy migrates it, and the old home stays as its own release can read it.
    with copies.reading(old.ledger) as source:
        copies.fill(draft := aside / old.ledger.name, source)
    try:
        with contextlib.closing(Store(draft)) as store:
            notes += _part_from_the_machine(Ledger(store, time.time), owner, cluster)
        events = copy_ledger(draft, Schema(cluster.url, owner.schema)).events
    except ErrandryError as error:
        raise ErrandryError(str(error).replace(str(draft), str(old.ledger))) from None
    clear(aside)

    carry(*_AFTER_THE_VAULT)
    notes += [f"Left out {entry}." for entry in (*links[:20], *packer.left_out, *unpacker.left_out)]
    if more := packer.lost - len(packer.left_out) + len(links[20:]):
        notes.append(f"Left out {more:,} more.")
    return Moved(events, packer.files, [*notes, _ALWAYS])


async def _unwrap(home: Home, aside: Path, passphrase: str) -> None:
    """Nobody is there to type it when a shift begins."""
    with (
        contextlib.closing(Sandbox(aside / "cell-etc")) as sandbox,
        contextlib.closing(Vault(sandbox, home.vault, passphrase)) as vault,
    ):
        await vault.protect("")


def _part_from_the_machine(ledger: Ledger, owner: Owner, cluster: Cluster) -> Iterator[str]:
    """A path or a private address would mean something of the operator's here."""
    standing = ledger.standing
    if shares := sorted(standing.shares):
        ledger.arrange(*map(a.Unshared, shares))
        yield f"Shared folders stay behind, with whatever watches them: {', '.join(shares)}."
    if addresses := sorted(standing.addresses - cluster.reachable):
        ledger.arrange(*(a.AddressSet(one, False) for one in addresses))
        yield f"These private addresses are not in ERRANDRY_REACHABLE: {', '.join(addresses)}."
    servers = [one for one in ledger.extensions.all(*PRESENT) if one.terms.server]
    if lent := [one.id for one in servers if one.terms.server and one.terms.server.folders]:
        yield f"These MCP servers use folders of the old machine: {', '.join(lent)}."
    for spec, url in dict.fromkeys(slot.of(standing.settings) for slot in SLOTS.values()):
        if spec == "local" or spec.startswith(("ollama:", "other:")) or (spec and url):
            yield f"If the model {spec} ran on the old machine, the owner has to choose another."
    if standing.settings.app_url:
        ledger.arrange(a.SettingChanged("app_url"))
    if devices := ledger.devices.all("active"):
        pushed = (one for one in ledger.channels.all("active") if one.device)
        ledger.arrange(*(SignedOut(one.id) for one in devices), *(c.Removed(x.id) for x in pushed))
        yield "Every browser and phone is signed out, and gets no notices until it signs in here."
    if (count := len(ledger.routines.all("active", "paused"))) > owner.quota.routines:
        yield f"It has {count:,} schedules and watches, which is more than its quota."
    if standing.settings.paused:
        yield "It was paused, and stays so until its owner lets it go on."


class _Stream(io.RawIOBase):
    """A packer's pieces as the tar file that an unpacker reads."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._rest = itertools.chain(filter(None, pieces), [END]), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._pieces, b""))
        count = min(len(buffer), len(self._rest))
        buffer[:count], self._rest = self._rest[:count], self._rest[count:]
        return count
