"""The starter grants: the registries that an unconfigured pip and npm use in a cell."""

import asyncio
import contextlib
import os
import re
import subprocess
from collections.abc import Callable, Mapping
from typing import Any

from errandry.api import shapes as s
from errandry.api.grants import Grants
from errandry.core.errors import ErrandryError, InvalidInput, NotFound
from errandry.core.grants import ANY_SOURCE, REQUEST_TOOL, Lasts
from errandry.core.http import HttpRequest, Url
from errandry.core.standing import Standing
from errandry.core.tool import Effect
from errandry.egress.outbound import Outbound

_URL = r"https?://[^\s\"'<>#)]+"
_PAGE_BYTES, _PAGE_SECONDS, _TOOL_SECONDS = 1 << 16, 10, 20


class Registries:
    def __init__(
        self, grants: Grants, outbound: Outbound, standing: Standing, env: Mapping[str, str]
    ) -> None:
        self._grants, self._outbound, self._standing, self._env = grants, outbound, standing, env

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [("POST", "/api/grants/registries", self.grant)]

    async def grant(self) -> list[s.GrantView]:
        """Let commands always read the registries of pip and npm, whatever the task has read."""
        self._standing.refuse_if_hosted(
            "it does not ask the machine's pip and npm for their registries",
            "When a command asks to read one, allow that always on its card.",
        )
        if not (sites := await self._origins()):
            raise NotFound("Neither pip nor npm was found, so there is nothing to allow.")
        held = {one.destination: one for one in self.granted()}
        new = (s.NewGrant(REQUEST_TOOL, site, Lasts.ALWAYS, sources=[ANY_SOURCE]) for site in sites)
        return [held.get(one.destination) or self._grants.add(one) for one in new]

    def granted(self) -> list[s.GrantView]:
        """The grants that are as wide as these, but not a card's wider ones."""
        wide = (REQUEST_TOOL, Effect.VISIT, Lasts.ALWAYS, [ANY_SOURCE])
        its = self._grants.that(lambda one: one.scope.tool == REQUEST_TOOL and not one.scope.also)
        return [x for x in its if (x.tool, x.effect, x.lasts, x.sources) == wide]

    async def _origins(self) -> list[str]:
        """The tools are asked, as a distribution may have pointed them at a mirror."""
        pip, npm = await asyncio.gather(
            self._printed("python3", "-m", "pip", "download", "--help"),
            self._printed("npm", "--userconfig", os.devnull, "config", "get", "registry"),
        )
        urls = re.findall(_URL, npm)[:1]
        if index := re.search(rf"--index-url <url>.*?({_URL})", pip, re.DOTALL):
            urls += [index[1], *await self._file_hosts(index[1])]
        origins = []
        for url in urls:
            with contextlib.suppress(InvalidInput):
                origins.append(Url.parse(url).origin)
        return list(dict.fromkeys(origins))

    async def _file_hosts(self, index: str) -> list[str]:
        """An index may keep its files on another host, which any project's page links to."""
        page = b""
        with contextlib.suppress(ErrandryError, TimeoutError):
            request = HttpRequest("GET", Url.parse(f"{index.rstrip('/')}/pip/"))
            async with (
                asyncio.timeout(_PAGE_SECONDS),
                self._outbound.exchange(request, repeatable=True, provider=True) as reply,
            ):
                async for chunk in reply.body:
                    if reply.status != 200 or len(page := page + chunk) >= _PAGE_BYTES:
                        break
        return re.findall(rf'href="({_URL})', page.decode(errors="replace"))[:1]

    async def _printed(self, *argv: str) -> str:
        bare = {"PATH": self._env.get("PATH", ""), "PIP_CONFIG_FILE": os.devnull, "COLUMNS": "400"}

        def run() -> bytes:
            return subprocess.run(
                argv, input=b"", capture_output=True, env=bare, cwd="/", timeout=_TOOL_SECONDS
            ).stdout

        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            return (await asyncio.to_thread(run)).decode(errors="replace")
        return ""
