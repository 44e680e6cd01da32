"""The HTTP server and its sockets. It leaves the process's signals and loggers as they are."""

import asyncio
import contextlib
import errno
import os
import socket
from collections.abc import AsyncIterator
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from errandry.core.errors import ErrandryError
from errandry.home import Home
from errandry.running.machine import listener_on


class _Config(uvicorn.Config):
    def configure_logging(self) -> None:
        """It would silence the uvicorn of a program that embeds Errandry."""


class _Protocol(H11Protocol):
    def __init__(self, *args: Any, **named: Any) -> None:
        super().__init__(*args, **named)
        self.access_log = False  # A query may hold the owner's words.


def listen(address: str, port: int, flag: str = "--port") -> socket.socket:
    try:
        listener = socket.create_server((address, port))
    except OSError as error:
        problem = os.strerror(error.errno or 0)
        if error.errno == errno.EADDRINUSE and (who := listener_on(port)):
            problem += f", by {who}"
        option = "--listen" if error.errno == errno.EADDRNOTAVAIL else flag
        raise ErrandryError(f"Cannot listen on port {port}: {problem}. Use {option}.") from None
    # Asyncio does not set this on such a socket, and each reply would then wait 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextlib.asynccontextmanager
async def answering(app: ASGIApp, home: Home, port: socket.socket | None) -> AsyncIterator[None]:
    """Serve `app` on the home's socket, and on `port`."""
    with socket.socket(socket.AF_UNIX) as local:
        with home.socket() as path:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)
            local.bind(path)
        async with answering_on(app, local, *filter(None, [port])):
            yield


@contextlib.asynccontextmanager
async def answering_on(app: ASGIApp, *sockets: socket.socket) -> AsyncIterator[None]:
    """Serve `app` without uvicorn's polling."""
    config = _Config(
        app, http=_Protocol, ws="none", lifespan="off", interface="asgi3", log_config=None,
        access_log=False, proxy_headers=False, server_header=False,
    )  # fmt: skip
    config.load()
    server = uvicorn.Server(config)
    server.lifespan = config.lifespan_class(config)
    await server.startup(list(sockets))
    try:
        yield
    finally:
        await _stop(server)


async def _stop(server: uvicorn.Server) -> None:
    for one in server.servers:
        one.close()
    if server.server_state.tasks:
        await asyncio.wait(server.server_state.tasks, timeout=1)
    for request in (unanswered := list(server.server_state.tasks)):
        request.cancel()
    await asyncio.gather(*unanswered, return_exceptions=True)
    for connection in list(server.server_state.connections):
        connection.shutdown()
