"""Starting an extension's cell, and installing the packages that a server needs for that."""

import asyncio
import shlex
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from errandry.cell.launch import Sandbox
from errandry.cell.peer import CellLost, Peer, Role
from errandry.cell.plan import Mount, Plan
from errandry.core.errors import ErrandryError, ToolError
from errandry.core.extensions.extension import Extension
from errandry.core.extensions.launchers import Launch, launch_of
from errandry.core.extensions.server import Server, filled, filled_word
from errandry.core.extensions.terms import ANY_HOST, Listed
from errandry.core.places import inside
from errandry.core.standing import Standing
from errandry.core.tenancy import refusal
from errandry.core.tool import Effect
from errandry.engine.catalog import digest
from errandry.engine.extensions.arguments import Shape
from errandry.engine.extensions.gate import ExtensionGate, Leave
from errandry.engine.extensions.orders import Listing, Start
from errandry.engine.extensions.session import Session
from errandry.engine.folders import Folders
from errandry.engine.runners import Runners
from errandry.sentinel.decide import Case

_START_SECONDS, _INSTALL_SECONDS, _INSTALL_REQUESTS = 60, 600, 10_000
_QUOTED_CHARS = 1500


class WillNotStart(ToolError):
    """The cause `may_pass` if it can lie outside, as in the network or a busy machine."""

    def __init__(self, why: str, may_pass: bool) -> None:
        super().__init__(why)
        self.may_pass = may_pass


class Starter:
    """`root` holds a toolbox of its own for each server that was installed."""

    def __init__(
        self,
        root: Path,
        standing: Standing,
        sandbox: Sandbox,
        folders: Folders,
        runners: Runners,
        gate: Callable[[Leave], ExtensionGate],
    ) -> None:
        self._root, self._standing, self._sandbox = root, standing, sandbox
        self._folders, self._runners, self.gate = folders, runners, gate

    async def start(self, extension: Extension) -> tuple[Session, tuple[Listed, ...]]:
        """A cell that knows nothing of any task, and the tools that a server lists in it."""
        bounds, order = extension.bounds, await self._order(extension)
        module = f"{__package__}.{extension.kind}_cell"
        tenancy, memory = self._standing.tenancy, bounds.memory_mb
        memory = min(memory, tenancy.quota.command_memory_mb) if tenancy else memory
        role = Role("extension", module, memory_mb=memory)
        peer = Peer(self._sandbox, role, self._plan(extension))
        session = Session(peer, self._runners.proxy)
        case, methods = _taskless(extension), extension.methods_of(None)
        gate = self.gate(Leave(case, bounds.hosts, methods, bounds.secrets, order.url))
        try:
            listing = await session.ask("start", order, Listing, gate, _START_SECONDS)
            for tool in listing.tools:
                msgspec.json.decode(tool.schema, type=Shape)
        except TimeoutError:
            why = f"It did not answer within {_START_SECONDS} seconds. {gate.trouble}"
            raise WillNotStart(why.strip(), may_pass=True) from None
        except (ToolError, CellLost, msgspec.DecodeError) as error:
            session.close()
            why = f"{str(error)[-_QUOTED_CHARS:]}\n{gate.trouble}".strip()
            raise WillNotStart(why, may_pass=gate.online) from None
        return session, listing.tools

    async def install(self, extension: Extension, afresh: bool) -> None:
        """It can GET from any public site, and has no secret and nothing of any task."""
        server, place = extension.terms.server, self._toolbox(extension)
        if not server or not place or (place.exists() and not afresh):
            return
        draft = place.with_suffix(".new")
        await asyncio.to_thread(shutil.rmtree, draft, ignore_errors=True)
        plan = Plan((Mount(self._sandbox.own(draft), "/toolbox", writable=True),), proxy=True)
        env = [f"{name}={value}" for name, value in filled(server.env, {}).items()]
        command = shlex.join(["env", *env, *_launch(server).install])
        gate = self.gate(Leave(_taskless(extension), [ANY_HOST], requests=_INSTALL_REQUESTS))
        ran = await self._runners.in_shell(
            command,
            plan,
            gate.admit,
            timeout=lambda _: asyncio.timeout(_INSTALL_SECONDS),
            surrogates=False,
        )
        await asyncio.to_thread(shutil.rmtree, draft if ran.code != 0 else place, True)
        if ran.code != 0:
            why = f"{ran.output[-_QUOTED_CHARS:]}\n{gate.trouble}".strip()
            raise ErrandryError(
                f"Cannot install the {extension.title}: {why or 'it took too long.'}"
            )
        draft.rename(place)

    def sweep(self, kept: Sequence[Extension]) -> None:
        """Delete what was installed for any other."""
        for place in {*self._root.glob("*")} - {*map(self._toolbox, kept)}:
            shutil.rmtree(place, ignore_errors=True)

    def _toolbox(self, extension: Extension) -> Path | None:
        install = _launch(extension.terms.server).install
        return inside(self._root, f"{extension.id}-{digest(*install)[:12]}") if install else None

    def _plan(self, extension: Extension) -> Plan:
        """Nothing in it can be written but /tmp, so nothing is left for a later task to find."""
        server, own = extension.terms.server, self._toolbox(extension)
        if server and server.url:
            return Plan(proxy=True)
        lent = [Path(folder) for folder in server.folders] if server else []
        if lent and self._standing.tenancy:  # Nor may the owner learn whether they are there.
            why = refusal("no folder can be lent to a server", "Add it anew without folders.")
            raise WillNotStart(why, may_pass=False)
        if gone := [path for path in (*lent, own) if path and not _is_folder(path)]:
            raise WillNotStart(f"The folder {gone[0]} is gone.", may_pass=False)
        toolbox = [Mount(own, "/toolbox")] if own else self._folders.to_look_at(()).mounts
        mounts = (*toolbox, *(Mount(path, str(path)) for path in lent))
        return Plan(mounts, proxy=True, foreign=bool(lent))

    async def _order(self, extension: Extension) -> Start:
        surrogates = {name: self._surrogate(name, extension) for name in extension.bounds.secrets}
        env, bounds = surrogates | await self._runners.environment("/tmp"), extension.bounds
        if not isinstance(bounds, Server):
            return Start(env, code=bounds.code)
        argv, install = _launch(bounds)
        argv = tuple(filled_word(word, surrogates) for word in argv)
        headers = filled(bounds.headers, surrogates)
        return Start(env | filled(bounds.env, surrogates), argv, bool(install), bounds.url, headers)

    def _surrogate(self, name: str, extension: Extension) -> str:
        secret = self._standing.secrets.get(name)
        if not (secret and secret.surrogate):
            advice = f"The owner can run `errandry secrets set {name} --host HOST`."
            raise ToolError(f"The {extension.title} needs the secret {name}. {advice}")
        return secret.surrogate


def _taskless(extension: Extension) -> Case:
    return Case(extension.id, Effect.VISIT, account=extension.key)


def _launch(server: Server | None) -> Launch:
    return launch_of(server.command) if server and server.command else Launch(())


def _is_folder(path: Path) -> bool:
    return path.is_dir() and path.resolve() == path
