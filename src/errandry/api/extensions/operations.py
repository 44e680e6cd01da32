"""Adding, classing, switching and removing extensions. One is tried before it is switched on."""

import asyncio
import fnmatch
import os
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from errandry.api.extensions import shapes as s
from errandry.api.extensions.views import view_of
from errandry.api.lending import check_apart, check_contents
from errandry.core.errors import Conflict, InvalidInput, ToolError
from errandry.core.extensions.extension import PRESENT, Added, Classed, Extension, Switched, Terms
from errandry.core.extensions.server import Server
from errandry.core.extensions.terms import Listed, checked_name
from errandry.core.http import Url
from errandry.egress.guard import Guard
from errandry.engine.extensions import keeping
from errandry.engine.extensions.declaring import names_of
from errandry.engine.extensions.starting import Starter
from errandry.ledger.ledger import Ledger

_CELLS_OWN = [Path("/toolbox"), Path("/opt/errandry")]


class Extensions:
    """No server is lent a folder that overlaps `home`."""

    def __init__(self, ledger: Ledger, starter: Starter, home: Path) -> None:
        self._ledger, self._book = ledger, ledger.extensions
        self._starter, self._home = starter, home
        self._changing = asyncio.Lock()

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [
            ("POST", "/api/mcp", self.add_server),
            ("POST", "/api/connectors", self.add_connector),
            ("GET", "/api/extensions", self.all),
            ("GET", "/api/extensions/{name}", self.show),
            ("DELETE", "/api/extensions/{name}", self.remove),
            ("POST", "/api/extensions/{name}/enable", self.enable),
            ("POST", "/api/extensions/{name}/disable", self.disable),
            ("POST", "/api/extensions/{name}/classes", self.set_class),
        ]

    def all(self) -> list[s.ExtensionView]:
        """List the MCP servers and the written connectors, by name."""
        return [view_of(one) for one in sorted(self._book.all(*PRESENT), key=lambda one: one.id)]

    def show(self, name: str) -> s.ExtensionView:
        """Show an extension, with its terms and its tools."""
        return view_of(keeping.present(self._ledger, name))

    async def add_server(self, body: s.NewServer) -> s.ExtensionView:
        """Add an MCP server. It is installed and started first, and not added if that fails."""
        terms = Terms(server=_server_of(body))
        self._refuse_if_hosted(body.folders)
        async with self._changing:
            taken = self._book.find(checked_name(body.name))
            if taken and taken.status != "removed" and not body.replace:
                raise Conflict(
                    f"The {taken.title} exists already. Choose another name, or --replace."
                )
            return await self._add(Added(body.name, body.enabled, body=terms))

    async def add_connector(self, body: s.NewConnector) -> s.ExtensionView:
        """Add a written connector, in place of any of that name. This request is its approval."""
        added = Added(body.manifest.name, True, body=Terms(manifest=body.manifest.checked()))
        if body.dry_run:
            keeping.adding(self._ledger, added)
            return view_of(self._once(replace(added, on=False)))
        async with self._changing:
            return await self._add(added)

    async def enable(self, name: str, body: s.Enabling) -> s.ExtensionView:
        """Start an extension, list its tools anew, and switch it on."""
        self._refuse_if_hosted(body.folders)
        async with self._changing:
            extension = keeping.present(self._ledger, name)
            if server := extension.terms.server:
                hosts, folders = (*server.hosts, *body.hosts), (*server.folders, *body.folders)
                wider = replace(server, hosts=hosts, folders=folders).checked()
                if wider != server:
                    widened = Added(name, True, body=Terms(wider), widens=True)
                    return await self._add(widened, body.update)
            elif body != s.Enabling():
                raise InvalidInput("A connector changes only by being added anew.")
            tools = await self._tried(extension, body.update)
            if (now := keeping.present(self._ledger, name)).seal != extension.seal:
                raise Conflict(f"The {extension.title} was replaced meanwhile.")
            self._ledger.arrange(
                *keeping.describing(self._ledger, now, tools), Switched(name, "on")
            )
            return self.show(name)

    def disable(self, name: str) -> s.ExtensionView:
        """Switch an extension off. It keeps its classes and grants."""
        self._ledger.arrange(Switched(keeping.present(self._ledger, name).id, "off"))
        return self.show(name)

    def set_class(self, name: str, body: s.Classing) -> s.ExtensionView:
        """Say what tools of an MCP server do. It holds until the server changes one."""
        extension = keeping.present(self._ledger, name)
        if not extension.terms.server:
            raise InvalidInput("A connector's classes are in its manifest. Add it anew.")
        seals = dict.fromkeys(seal for one in body.tools for seal in _matching(extension, one))
        if body.seal and body.seal not in seals:
            raise Conflict("This is not the tool that you were shown. Look at it again.")
        self._ledger.arrange(Classed(name, (body.seal,) if body.seal else tuple(seals), body.to))
        return self.show(name)

    async def remove(self, name: str) -> s.ExtensionView:
        """Remove an extension, with its grants and what was installed for it."""
        async with self._changing:
            extension = keeping.present(self._ledger, name)
            self._ledger.arrange(
                Switched(name, "removed"), *keeping.revoking(self._ledger, extension)
            )
            await self._sweep()
        return view_of(replace(extension, status="removed"))

    async def _add(self, added: Added, afresh: bool = False) -> s.ExtensionView:
        keeping.adding(self._ledger, added)  # What would be refused anyway is not installed.
        try:
            tools = await self._tried(self._once(added), afresh) if added.on else ()
            events = keeping.adding(self._ledger, added)
            listed = keeping.describing(self._ledger, self._once(added), tools)
            self._ledger.arrange(*events, *(one for one in listed if one not in events))
        finally:
            await self._sweep()
        return self.show(added.id)

    def _once(self, added: Added) -> Extension:
        """The extension as it will be once it is added."""
        old, now = self._book.find(added.id), self._ledger.now()
        return old.after(now, added) if old else Extension.begin(now, added)

    async def _tried(self, extension: Extension, afresh: bool) -> Sequence[Listed]:
        for folder in extension.terms.server.folders if extension.terms.server else ():
            await asyncio.to_thread(self._check_folder, Path(folder))
        await self._starter.install(extension, afresh)
        try:
            session, tools = await self._starter.start(extension)
        except ToolError as error:
            raise InvalidInput(f"The {extension.title} did not start. {error}") from None
        session.close()
        return tools

    def _refuse_if_hosted(self, folders: Sequence[object]) -> None:
        if folders:
            advice = "Add the server without folders."
            self._ledger.standing.refuse_if_hosted("no folder can be lent to a server", advice)

    def _check_folder(self, path: Path) -> None:
        self._refuse_if_hosted([path])
        if not os.path.isdir(path):
            raise InvalidInput(f"{path} is not a folder.")
        if path.resolve() != path:
            raise InvalidInput(f"{path} leads through a link. Name it as {path.resolve()}.")
        check_apart(path, [self._home, *_CELLS_OWN])
        if path == Path("/tmp"):
            raise InvalidInput("A cell has a /tmp of its own. Give a folder inside it.")
        check_contents(path)

    async def _sweep(self) -> None:
        await asyncio.to_thread(self._starter.sweep, self._book.all(*PRESENT))


def _server_of(body: s.NewServer) -> Server:
    try:
        command = shlex.split(body.command) if isinstance(body.command, str) else body.command
    except ValueError:
        raise InvalidInput("The command has a quotation mark that is not closed.") from None
    server = Server(
        tuple(command), body.url.strip(), body.env, body.headers, tuple(body.hosts),
        tuple(body.secrets), tuple(body.folders), body.about, body.private, body.seconds,
        body.memory_mb,
    ).checked()  # fmt: skip
    at_home = server.url and Guard((), ()).refusal(Url.parse(server.url))
    return replace(server, private=True) if at_home and body.private is None else server


def _matching(extension: Extension, pattern: str) -> list[str]:
    named = names_of(extension.id, extension.tools)
    found = [
        tool.seal
        for called, tool in named.items()
        if pattern in (called, tool.name) or fnmatch.fnmatchcase(tool.name, pattern[:200])
    ]
    if not found:
        advice = f"`errandry mcp show {extension.id}` lists them."
        raise InvalidInput(f"The {extension.title} has no tool {pattern[:80]!r}. {advice}")
    return found
