"""Running work in a cell, and running it again with each kit that it turns out to need."""

import asyncio
import contextlib
import fcntl
import hashlib
import importlib
import logging
import os
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from errandry.cell.launch import Sandbox
from errandry.cell.peer import CellLost, Peer, Role
from errandry.cell.plan import Mount, Plan
from errandry.core.errors import ErrandryError, KitNeeded
from errandry.kits import hub
from errandry.kits.installing import in_background, install, is_installed
from errandry.kits.kit import Kit, Source

AT_ONCE = 2  # cells for each kit, since one can take gigabytes
RETRY_SECONDS = 60
_CONVERTER = Role("converter", "errandry.kits.converter", memory_mb=None)

T = TypeVar("T")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fitting:
    """What kits add to a cell: their folders, and limits that may be above its own."""

    mounts: tuple[Mount, ...] = ()
    seconds: float = 0
    memory_mb: int = 0

    def peer(
        self,
        sandbox: Sandbox,
        role: Role,
        plan: Plan | None = None,
        idle_seconds: float | None = None,
    ) -> Peer:
        plan, memory = plan or Plan(), role.memory_mb and max(role.memory_mb, self.memory_mb)
        fitted = replace(plan, mounts=plan.mounts + self.mounts)
        return Peer(sandbox, replace(role, memory_mb=memory), fitted, idle_seconds=idle_seconds)


BARE = Fitting()


class Shelf:
    """Kits' files are kept in the cache, which all homes of one user share."""

    def __init__(
        self, sandbox: Sandbox, env: Mapping[str, str], tell: Callable[[str], None]
    ) -> None:
        self._sandbox, self._env, self._tell = sandbox, env, tell
        self._setups: dict[str, asyncio.Task[Path]] = {}
        self._failed_at: dict[str, float] = {}
        self._turns = defaultdict[str, asyncio.Semaphore](lambda: asyncio.Semaphore(AT_ONCE))

    async def run(self, work: Callable[[Fitting], Awaitable[T]]) -> T:
        fitting = BARE
        with contextlib.ExitStack() as excuses:
            turn: contextlib.AbstractAsyncContextManager[None] = contextlib.nullcontext()
            while True:
                try:
                    async with turn:
                        return await work(fitting)
                except KitNeeded as needed:
                    name = str(needed)
                kit, target = _declared(name), f"/kits/{name}"
                if any(mount.target == target for mount in fitting.mounts):
                    raise CellLost(f"The cell asked again for the kit {name}.")
                try:
                    folder = await self.folder(name)
                except ErrandryError as error:  # The work may be able to do without.
                    folder = Path(excuses.enter_context(tempfile.TemporaryDirectory()))
                    (folder / "unavailable").write_text(str(error))
                    for path in (folder, folder / "unavailable"):
                        self._sandbox.own(path, common=True)
                turn = self._turns[name]
                mounts = (*fitting.mounts, Mount(folder, target, common=True))
                limits = max(fitting.seconds, kit.seconds), max(fitting.memory_mb, kit.memory_mb)
                fitting = Fitting(mounts, *limits)

    async def folder(self, name: str) -> Path:
        """One task's stop does not break off a setup that others are waiting for."""
        rested = time.monotonic() - self._failed_at.get(name, time.monotonic()) > RETRY_SECONDS
        setup = self._setups.get(name)
        gone = setup and setup.done() and not setup.exception() and not setup.result().is_dir()
        if setup is None or rested or gone:
            self._failed_at.pop(name, None)
            setup = self._setups[name] = asyncio.create_task(self._set_up(name, _declared(name)))
        return await asyncio.shield(setup)

    def close(self) -> None:
        for setup in self._setups.values():
            setup.cancel()

    async def _set_up(self, name: str, kit: Kit) -> Path:
        try:
            if not is_installed(kit.modules):
                words = f"Setting up {kit.purpose}. This happens once."
                await install(kit.extra, self._env, lambda: self._tell(words))
            if not is_installed(kit.modules):
                raise ErrandryError(
                    f"Errandry's `{kit.extra}` extra is not installed. Run `scripts/install --extra"
                    f' {kit.extra}`, or install Errandry again as ".[{kit.extra}]".'
                )
            return await self._stock(name, kit)
        except (ErrandryError, OSError) as error:
            self._failed_at[name] = time.monotonic()
            why = str(error)
            if self._sandbox.confines:
                log.error("The kit %s cannot be set up: %s", name, error)
                why = "This home is hosted: ask its operator for it."
            raise ErrandryError(f"Setting up {kit.purpose} has failed. {why}") from None

    async def _stock(self, name: str, kit: Kit) -> Path:
        """The folder comes into being whole, or not at all."""
        sources = kit.sources(self._env)
        version = hashlib.sha256(repr((sources, kit.convert)).encode()).hexdigest()[:10]
        folder = hub.cache_home().resolve() / "kits" / f"{name}-{version}"
        downloads = folder.with_name(f"{folder.name}.part")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with (folder.parent / f"{name}.lock").open("w") as lock:
            await in_background(lambda: fcntl.flock(lock, fcntl.LOCK_EX))
            if not folder.is_dir():
                downloads.mkdir(exist_ok=True)
                await in_background(lambda: self._download(sources, downloads, bool(kit.convert)))
                if kit.convert:
                    await self._convert(kit.convert, downloads)
                for path in (downloads, *downloads.rglob("*")):
                    path.chmod(0o755 if path.is_dir() else 0o644)
                downloads.replace(folder)
        return folder

    def _download(self, sources: tuple[Source, ...], folder: Path, converted: bool) -> None:
        for source in sources:
            hub.fetch(source, folder / source.name, self._tell, converted_share=converted)

    async def _convert(self, function: str, downloads: Path) -> None:
        """What the conversion writes takes the place of the downloads."""
        out = downloads.with_suffix(".out")
        shutil.rmtree(out, ignore_errors=True)
        for path in (downloads, *downloads.rglob("*")):
            self._sandbox.own(path, common=True)
        self._sandbox.own(out, common=True)
        mounts = Mount(downloads, "/source", common=True), Mount(out, "/out", True, common=True)
        converter = Peer(self._sandbox, _CONVERTER, Plan(mounts))
        try:
            await converter.call("convert", function.encode())
        finally:
            if cell := converter.close():
                await cell.wait()
        if any(map(os.path.islink, out.rglob("*"))):
            raise ErrandryError("The converter has written a link in place of a file.")
        shutil.rmtree(downloads)
        out.replace(downloads)


def _declared(name: str) -> Kit:
    """The name comes from a cell."""
    there = name.isalpha() and Path(__file__).with_name(f"{name}.py").exists()
    module = importlib.import_module(f"{__package__}.{name}") if there else None
    if not isinstance(kit := getattr(module, "KIT", None), Kit):
        raise CellLost(f"The cell asked for {name!r}, which is no kit.")
    return kit
