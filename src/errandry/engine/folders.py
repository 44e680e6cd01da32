"""The agent's computer: which folders a call mounts, and the labels that come with them."""

import contextlib
import itertools
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from errandry import durable
from errandry.cell.launch import Sandbox
from errandry.cell.plan import Mount, Plan
from errandry.core import arrangements as a
from errandry.core import events as e
from errandry.core.errors import ErrandryError, InvalidInput, NotFound, ToolError
from errandry.core.labels import CLEAN, Labels, joined, private
from errandry.core.operation import Operation, Phase
from errandry.core.places import ON_REQUEST, inside
from errandry.core.standing import Standing
from errandry.core.task import Task
from errandry.core.tenancy import refusal
from errandry.core.tool import Effect, InAccount, InCell, InShell, Publishing
from errandry.engine.artifacts.gallery import Gallery
from errandry.engine.catalog import StoredCall, digest
from errandry.engine.skills.library import Library
from errandry.engine.skills.unpacking import Unpacked
from errandry.ledger.ledger import Ledger

NAME = re.compile(r"\w[\w.-]{0,63}")
_NAMED = "named/"
_MAX_MOUNTS = 16
_NAMES_TRIED = 1000


def named_folders(standing: Standing) -> dict[str, Labels]:
    """A folder's name is a task's writing too, so it has the folder's labels."""
    folders = standing.folders.items()
    return {
        f"/folders/{key[len(_NAMED) :]}": labels
        for key, labels in folders
        if key.startswith(_NAMED)
    }


@dataclass
class Mounted:
    """`reads` and `writes` name the folders that outlive the task, for their labels."""

    mounts: list[Mount] = field(default_factory=list)
    reads: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)
    labels: Labels = CLEAN
    foreign: bool = False

    def add(self, mount: Mount, key: str = "") -> None:
        self.mounts.append(mount)
        if key:
            self.reads.append(key)
            self.writes += [key] * mount.writable

    def plan(self, proxy: bool = False) -> Plan:
        cwd = self.mounts[0].target if self.mounts else "/tmp"
        return Plan(tuple(self.mounts), cwd, proxy, foreign=self.foreign)


class Folders:
    def __init__(self, root: Path, sandbox: Sandbox, ledger: Ledger, gallery: Gallery) -> None:
        self._root, self._sandbox, self._ledger, self.gallery = root, sandbox, ledger, gallery
        self._in_use: dict[str, tuple[str, list[str]]] = {}  # operation -> its task and its reads
        self.skills = Unpacked(root / "skills", Library(ledger))
        self.skills.clear()

    def of_task(self, task_id: str) -> Path:
        return inside(self._root, "tasks", task_id)

    def has_files(self, task_id: str) -> bool:
        try:
            return any(self.of_task(task_id).iterdir())
        except OSError:  # There is none, or a command has made it unreadable.
            return False

    def begin(self, task_id: str, attachments: dict[str, Path]) -> None:
        """Make a task's folder, and move the owner's files in before any cell has been there."""
        folder = self._sandbox.own(self.of_task(task_id))
        for name, path in attachments.items():
            self._sandbox.own(path.replace(folder / name))

    def attach(self, task_id: str, name: str, file: Path) -> str:
        """Add a file to a folder where cells may be at work. Returns the name that it got.

        A new link neither follows nor replaces what is there, whatever a cell has made of it.
        """
        folder, wanted = self._sandbox.own(self.of_task(task_id)), Path(name)
        others = (f"{wanted.stem}-{n}{wanted.suffix}" for n in range(2, _NAMES_TRIED))
        self._sandbox.own(file)
        for free in itertools.chain([name], others):
            try:
                os.link(file, folder / free)
            except FileExistsError:
                continue
            except OSError as error:
                raise ErrandryError(f"Cannot attach {name!r}: {error.strerror}.") from None
            return free
        raise InvalidInput(f"The task has too many files named like {name!r}. Rename it.")

    def hand_over(self, task_id: str, place: str, data: bytes) -> str:
        """Keep a file that a script gave for a call. No cell can write where it is kept."""
        path = inside(self._sandbox.own(inside(self._root, "handed", task_id)), place)
        if not path.exists():  # The place has the hash of the data in it.
            self._sandbox.own(path.parent)
            with durable.replacing(path) as file:  # Its call may wait through a power cut.
                file.write(data)
            durable.sync(*path.parents[1:3])
        self._sandbox.own(path)
        return f"/handed/{place}"

    def drop_handed(self, task_id: str) -> None:
        shutil.rmtree(inside(self._root, "handed", task_id), ignore_errors=True)

    def mounted(
        self, task: Task, op: Operation, call: StoredCall, looking: bool = False
    ) -> Mounted:
        """All that a call's cell will see. A preview or a lookup is only `looking`."""
        got, own, work = Mounted(), self._sandbox.own, call.tool.work
        self._add_accounts(got, op, call)
        if not isinstance(work, InCell | InShell) or not _uses_files(call):
            return got
        if call.tool.effect is Effect.INSTALL:
            # Nothing of the task's is mounted, so nothing of it can reach the toolbox.
            got.add(Mount(own(self._root / "toolbox"), "/toolbox", writable=True))
            return got

        writes = work.saves if isinstance(work, InAccount) else call.tool.effect is not Effect.READ
        writable = writes and not looking and not isinstance(work, Publishing)
        got.add(Mount(own(self.of_task(task.id)), "/work", writable))
        got.add(Mount(own(self._root / "toolbox"), "/toolbox"))
        if op.by == "script":
            got.add(Mount(own(self._root / "handed" / task.id), "/handed"))
        for earlier in task.earlier:
            got.add(Mount(own(self.of_task(earlier)), f"/earlier/{earlier}"))
        for kind, name in _named(call.action.folders):
            path = f"/{kind}/{name}"
            if kind == "shared":
                self._add_share(got, task, name, call, writable)
            elif kind == "artifacts":
                self._add_artifact(got, name)
            elif kind == "skills":
                self._add_skill(got, name)
            elif writable or f"{_NAMED}{name}" in self._ledger.standing.folders:
                got.add(Mount(own(self._root / kind / name), path, writable), f"{_NAMED}{name}")
        if isinstance(work, InCell) and work.layers:
            got.add(Mount(own(self._root / "undo" / op.original), "/undo", writable))
        got.labels = self.labels_of(got)
        return got

    def labels_of(self, mounted: Mounted) -> Labels:
        """As they stand now: another task may have written to a folder since it was mounted."""
        known = self._ledger.standing.folders
        return mounted.labels | joined(known.get(key, CLEAN) for key in mounted.reads)

    def own_files(self, task: Task) -> Plan:
        """Those of a task and of the turns before it, read-only. They bring no new labels."""
        own = self._sandbox.own
        earlier = (Mount(own(self.of_task(one)), f"/earlier/{one}") for one in task.earlier)
        return Plan((Mount(own(self.of_task(task.id)), "/work"), *earlier), "/work")

    def deliver(self, task_id: str, name: str, data: bytes) -> str:
        """Put a download in a task's folder. Returns its path there."""
        name = re.sub(r"[^\w .,()+-]+", "_", name)[-60:].lstrip(". -") or "download"
        self._sandbox.own(self.of_task(task_id))
        with tempfile.NamedTemporaryFile(dir=self._root) as file:
            file.write(data)
            file.flush()
            return f"/work/{self.attach(task_id, name, Path(file.name))}"

    def to_look_at(self, paths: Iterable[str]) -> Mounted:
        """What a check's cell sees: the toolbox and these folders, all read-only."""
        got, standing = Mounted(), self._ledger.standing
        got.add(Mount(self._sandbox.own(self._root / "toolbox"), "/toolbox"))
        for kind, name in _named(paths):
            if kind == "shared":
                real = self._shared(got, name)
                got.add(Mount(real, f"/shared/{name}"), _key_of(real))
            elif kind == "artifacts":
                self._add_artifact(got, name)
            elif kind == "skills":
                self._add_skill(got, name)
            elif f"{_NAMED}{name}" in standing.folders:
                got.add(Mount(self._root / kind / name, f"/{kind}/{name}"), f"{_NAMED}{name}")
        return got

    def occupy(self, task_id: str, op: str, mounted: Mounted) -> None:
        self._in_use[op] = task_id, mounted.reads

    def vacate(self, op: str) -> None:
        self._in_use.pop(op, None)

    def spread(self, task_id: str) -> None:
        """Pass a task's labels to the folders that it has open, and on to all who read those now.

        This follows every record, before any cell can act on what the record let it have.
        """
        task = self._ledger.task(task_id)
        for key in [key for op in task.in_phase(Phase.STARTED) for key in op.writes]:
            known = self._ledger.standing.folders.get(key)
            if known is not None and known.covers(task.labels):
                continue
            self._ledger.arrange(a.FolderLabelled(key, task.labels))
            for reader, reads in list(self._in_use.values()):
                if key in reads and not self._ledger.task(reader).labels.covers(task.labels):
                    self._ledger.record(reader, e.Labelled(task.labels))

    def _add_accounts(self, got: Mounted, op: Operation, call: StoredCall) -> None:
        """A draft or an event that the owner has not seen on a card labels its account."""
        keys = [f"account/{account.key}" for account in call.accounts]
        if op.lasting and call.action.content and not op.approved and op.by != "owner":
            got.writes += keys * (op.effect is not Effect.OUTWARD)
        if isinstance(call.tool.work, InAccount) and call.tool.work.reveals:
            got.reads += keys
            got.labels = self.labels_of(got)

    def _add_artifact(self, got: Mounted, key: str) -> None:
        """One that is not there is not mounted: a command may only have named a URL's path."""
        with contextlib.suppress(NotFound):
            artifact = self.gallery.get(key)
            got.labels |= artifact.labels
            got.add(Mount(self.gallery.current(artifact), f"/artifacts/{key}"))

    def _add_skill(self, got: Mounted, name: str) -> None:
        """As with an artifact. A draft is not there yet."""
        if skill := Library(self._ledger).usable(name):
            got.labels |= skill.labels
            got.add(Mount(self.skills.folder(skill), f"/skills/{name}"))

    def _shared(self, got: Mounted, name: str) -> Path:
        """The real folder behind a share, whose label `got` takes on."""
        shares = self._ledger.standing.shares
        if self._ledger.standing.tenancy:
            raise ToolError(refusal("no folder is shared", "The owner attaches files instead."))
        if name not in shares:
            known = ", ".join(f"/shared/{other}" for other in shares) or "none"
            raise ToolError(f"The owner has not shared a folder named {name}. Shared: {known}.")
        real = Path(shares[name].path)
        if not real.is_dir() or real.resolve() != real:
            advice = "The owner must share it again."
            raise ToolError(f"The folder behind /shared/{name} is gone. {advice}")
        got.labels |= private(f"share:{name}")
        got.foreign = True
        return real

    def _add_share(
        self, got: Mounted, task: Task, name: str, call: StoredCall, writable: bool
    ) -> None:
        shares, own = self._ledger.standing.shares, self._sandbox.own
        real, target = self._shared(got, name), f"/shared/{name}"
        layers = isinstance(call.tool.work, InCell) and call.tool.work.layers
        real_key = _key_of(real)
        if not shares[name].writable:
            if layers:
                raise ToolError(f"{target} is shared read-only, so it has no changes.")
            got.add(Mount(real, target), real_key)
            return

        # Pending changes belong to the chat, so that a later turn can go on with them.
        key = f"changes/{task.chat}/{digest(name, str(real))[:16]}"
        if any(key in reads for _, reads in self._in_use.values()):
            raise ToolError(f"A running command is using {target}. Wait for it, or stop it.")
        changes = own(self._root / key)
        upper, _ = own(changes / "upper"), own(changes / "work")
        if layers:
            got.add(Mount(real, target, writable and call.tool.effect.lasting), real_key)
            got.add(Mount(upper, f"/changes/{name}", writable), key)
        else:
            got.add(Mount(real, target, writable, changes), key)
            got.reads.append(real_key)


def _named(paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    wanted = sorted(set(paths))
    if len(wanted) > _MAX_MOUNTS:
        raise ToolError(f"One call can use at most {_MAX_MOUNTS} folders.")
    for path in wanted:
        kind, _, name = path.removeprefix("/").partition("/")
        if kind not in ON_REQUEST or not NAME.fullmatch(name):
            raise ToolError(f"Cannot mount {path!r}. Name /folders/NAME or /shared/NAME.")
        yield kind, name


def _key_of(shared: Path) -> str:
    return f"share/{digest(str(shared))[:16]}"


def _uses_files(call: StoredCall) -> bool:
    """A connector's cell holds a password, so it sees no folder that it does not need."""
    work = call.tool.work
    if not isinstance(work, InAccount):
        return True
    return work.saves or bool(work.attaches and getattr(call.args, work.attaches))
