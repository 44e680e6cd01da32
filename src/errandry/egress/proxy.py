"""The HTTP proxy that a cell talks to. It opens TLS, so that each request is judged whole."""

import asyncio
import contextlib
import socket
import ssl
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager

import h11

from errandry.cell.kernel import file_in_memory
from errandry.core.errors import ErrandryError
from errandry.core.http import HttpRequest
from errandry.egress.caller import Caller
from errandry.egress.client import Incoming
from errandry.vault.client import Vault

MAX_CONNECTIONS = 64
_CERTIFICATES, _CERTIFICATE_SECONDS = 64, 86400

# Given a request, and a way to ask whether its sender has hung up, gives the reply or raises.
Door = Callable[[HttpRequest, Callable[[], bool]], AbstractAsyncContextManager[Incoming]]
# The same for a WebSocket message, whose method is SEND. It is written inside the context.
Messages = Callable[[HttpRequest, Callable[[], bool]], AbstractAsyncContextManager[None]]


class Proxy:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._contexts: dict[str, tuple[float, ssl.SSLContext]] = {}

    @contextlib.asynccontextmanager
    async def serving(
        self,
        listener: socket.socket,
        door: Door,
        messages: Messages | None = None,
        connections: int = MAX_CONNECTIONS,
    ) -> AsyncIterator[None]:
        """Serve one cell's listener. On the way out, requests still under way are cancelled.

        Only a browser is given `messages`, and with it WebSockets. The door stays open for as long
        as a socket lasts.
        """
        loop, sessions = asyncio.get_running_loop(), set[asyncio.Task[None]]()
        held: dict[object, int] = {}

        def accept() -> None:
            with contextlib.suppress(OSError):
                sock = listener.accept()[0]
                if len(sessions) >= connections:
                    sock.close()
                    return
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                caller = Caller(sock, held, browser=messages is not None)
                sessions.add(session := loop.create_task(self._session(caller, door, messages)))
                session.add_done_callback(sessions.discard)

        listener.setblocking(False)
        loop.add_reader(listener, accept)
        try:
            yield
        finally:
            loop.remove_reader(listener)
            for session in sessions:
                session.cancel()
            if sessions:
                await asyncio.wait(sessions)

    async def _session(self, caller: Caller, door: Door, messages: Messages | None) -> None:
        await caller.open()
        try:
            while request := await caller.next_request():
                if request.method == "CONNECT":
                    await caller.enter_tunnel(request.url, self._context)
                    continue
                async with door(request, caller.gone) as reply:
                    if messages and reply.switched:
                        from errandry.egress.websocket import WebSocket

                        ends = caller.switch(reply), reply.switched
                        await WebSocket(request, *ends, messages, caller.hold).carry()
                    else:
                        await caller.relay(reply)
        except ErrandryError as error:
            caller.refuse(error)
        except (OSError, h11.ProtocolError):
            pass
        finally:
            caller.close()

    async def _context(self, host: str) -> ssl.SSLContext:
        made, context = self._contexts.pop(host, (0.0, None))
        if context is None or time.time() - made > _CERTIFICATE_SECONDS:
            made, context = time.time(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            chain = await self._vault.certify(host)
            with open(file_in_memory("chain"), "wb", buffering=0) as file:  # noqa: ASYNC230
                file.write(chain)
                context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")
        self._contexts[host] = made, context
        if len(self._contexts) > _CERTIFICATES:
            del self._contexts[next(iter(self._contexts))]
        return context
