"""Hosting a home in a thread of the program, which talks to it as any other client does."""

import asyncio
import concurrent.futures
import contextlib
import contextvars
import logging
import os
import threading
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from errandry.client import AsyncClient, Client
from errandry.core.errors import Conflict
from errandry.embedded._calls import Calls, spare_loop
from errandry.embedded._declaring import Declaration, declaration_of
from errandry.home import Home

log = logging.getLogger(__name__)


class Errandry:
    """The daemon, without a port, for the length of a `with` or an `async with`.

    `tools` are typed functions. One that `tool` has not declared asks before every call.
    `env` stands in for the environment, and `home` for ERRANDRY_HOME.
    """

    def __init__(
        self,
        tools: Iterable[Callable[..., object]] = (),
        *,
        home: str | os.PathLike[str] | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self._tools = [declaration_of(function) for function in tools]
        self._env = dict(os.environ if env is None else env)
        if home is not None:
            self._env["ERRANDRY_HOME"] = os.fspath(home)
        self._hosting: _Hosting | None = None

    def __enter__(self) -> Client:
        hosting = self._begin(None)
        try:
            home = hosting.started.result()
        except BaseException:
            hosting.stop(hurry=True).result()
            raise
        self._hosting = hosting
        return Client(home=home)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._end(kind).result()

    async def __aenter__(self) -> AsyncClient:
        hosting = self._begin(asyncio.get_running_loop())
        try:
            home = await asyncio.wrap_future(hosting.started)
        except BaseException:
            await asyncio.wrap_future(hosting.stop(hurry=True))
            raise
        self._hosting = hosting
        return AsyncClient(home=home)

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        await asyncio.wrap_future(self._end(kind))

    def _begin(self, loop: asyncio.AbstractEventLoop | None) -> "_Hosting":
        hosting = _Hosting(self._env, self._tools, loop)
        hosting.begin()
        return hosting

    def _end(self, kind: type[BaseException] | None) -> concurrent.futures.Future[None]:
        hosting, self._hosting = self._hosting, None
        assert hosting
        return hosting.stop(hurry=kind is not None and not issubclass(kind, Exception))


class _Hosting:
    """One time in the home. `started` has any error of the start, and the end any later one."""

    def __init__(
        self,
        env: Mapping[str, str],
        tools: list[Declaration],
        loop: asyncio.AbstractEventLoop | None,
    ) -> None:
        self._env, self._tools, self._loop = env, tools, loop
        self.started = concurrent.futures.Future[Path]()
        self._hurry = concurrent.futures.Future[bool]()
        self._ended = concurrent.futures.Future[None]()
        for future in (self.started, self._hurry, self._ended):
            future.set_running_or_notify_cancel()  # so that a waiter who gives up cancels none

    def begin(self) -> None:
        context = contextvars.copy_context()
        threading.Thread(
            target=context.run, args=(self._run,), name="errandry", daemon=True
        ).start()

    def stop(self, hurry: bool) -> concurrent.futures.Future[None]:
        self._hurry.set_result(hurry)
        return self._ended

    def _run(self) -> None:
        try:
            home = Home.find(self._env)
            with contextlib.ExitStack() as stack:
                if not stack.enter_context(home.lock()):
                    raise Conflict(
                        f"A daemon or another program holds {home.path}. Stop it, give this program"
                        " a `home` of its own, or talk to it with errandry.client."
                    )
                calls = Calls(self._loop or stack.enter_context(spare_loop()))
                asyncio.run(self._serve(home, calls))
        except BaseException as error:
            (self._ended if self.started.done() else self.started).set_exception(error)
        if not self._ended.done():
            self._ended.set_result(None)

    async def _serve(self, home: Home, calls: Calls) -> None:
        from errandry.server import serving

        tools = [declare(calls.run) for declare in self._tools]
        phrase = self._env.get("ERRANDRY_PASSPHRASE", "")
        async with serving(
            home, self._env, log.info, phrase, daemon=True, more_tools=tools
        ) as host:
            self.started.set_result(home.path)
            hurry = await asyncio.wrap_future(self._hurry)
            await host.driver.finish(grace=0 if hurry else None)
            if not hurry:
                await host.courier.catch_up()
