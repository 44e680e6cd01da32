"""A real browser cell, worked without a host: by plain calls, and behind a door of one's own."""

import asyncio
import contextlib
import re

from errandry.cell.launch import Sandbox
from errandry.core.browsing.steps import Step
from errandry.core.settings import Settings
from errandry.core.standing import Standing
from errandry.egress.client import Client, Incoming
from errandry.egress.dial import Dialer, Refused
from errandry.egress.outbound import Outbound
from errandry.engine.browsing.cell import Browsers
from errandry.engine.runners import Runners
from errandry.kits.shelf import Shelf
from errandry.vault.client import Vault


class Web:
    """Sites that exist only behind the proxy, so that nothing is ever dialled.

    `pages` maps a URL without its query to HTML, to (status, headers, body), or to a coroutine
    function from the request to either. A body may be an asynchronous iterator.
    """

    def __init__(self):
        self.pages, self.requests = {}, []

    @property
    def writes(self):
        return [(str(one.url), one.body.decode()) for one in self.requests if one.method != "GET"]

    def asked(self, start):
        return [one for one in self.requests if str(one.url).startswith(start)]

    @contextlib.asynccontextmanager
    async def door(self, request, gone):
        self.requests.append(request)
        if (page := self.pages.get(str(request.url).partition("?")[0])) is None:
            raise Refused("There is no such page.")
        page = await page(request) if callable(page) else page
        html = {"content-type": "text/html; charset=utf-8"}
        status, headers, body = (200, html, page.encode()) if isinstance(page, str) else page

        async def whole():
            yield body

        yield Incoming(status, tuple(headers.items()), whole() if type(body) is bytes else body)


class Rig:
    """What a host needs to make browsers. Its event loop turns only within `run`."""

    def __init__(self, folder, zone="UTC"):
        self._runner, self._stack = asyncio.Runner(), contextlib.ExitStack()
        self.run, self.standing, self._started = self._runner.run, Standing(), []
        self.standing.settings = Settings(zone=zone)
        sandbox = self.sandbox = self._closing(Sandbox(folder / "etc"))
        vault = self._closing(Vault(sandbox, folder / "vault"))
        self.outbound = Outbound(self._closing(Client(Dialer({}))), vault, self.standing, {})
        shelf = self._closing(Shelf(sandbox, {}, print))
        runners = Runners(sandbox, vault, self.outbound, self.standing, shelf)
        self.browsers = Browsers(sandbox, shelf, runners, vault, self.standing)

    def start(self, door):
        self._started.append(self.run(self.browsers.start(door)))
        return Driven(self._started[-1], self.run)

    def close(self):
        async def end():
            for browser in self._started:
                await browser.close()
            self._stack.close()

        self.run(end())
        self._runner.close()

    def _closing(self, thing):
        return self._stack.enter_context(contextlib.closing(thing))


class Driven:
    """`seen` is all that a model would have been told, and `sight` the latest."""

    def __init__(self, cell, run):
        self.cell, self.run, self.seen, self.sight = cell, run, "", None

    def ref(self, words):
        """That of the latest line with these words."""
        lines = [line for line in self.seen.splitlines() if words in line and "[e" in line]
        assert lines, f"{words!r} is not in:\n{self.seen[-3000:]}"
        return re.search(r"\[(e\d+)\]", lines[-1])[1]

    def step(self, verb, on="", text="", **more):
        ref = on if re.fullmatch(r"(e\d+)?", on) else self.ref(on)
        return Step(verb, ref, text, **more)

    def act(self, *step, filling=None, **more):
        self.run(self.cell.act(self.step(*step, **more), filling))

    def examine(self, *step, **more):
        return self.run(self.cell.examine(self.step(*step, **more)))

    def settle(self, whole=False):
        self.sight = self.run(self.cell.settle(whole))
        self.seen += f"{self.sight.text}\n"
        return self.sight.text

    def do(self, *step, **more):
        self.act(*step, **more)
        return self.settle()

    def open(self, url, **more):
        self.seen = ""
        return self.do("open", "", url, **more)

    def until(self, holds):
        async def wait():
            async with asyncio.timeout(60):
                while not holds():  # noqa: ASYNC110
                    await asyncio.sleep(0.01)

        self.run(wait())
