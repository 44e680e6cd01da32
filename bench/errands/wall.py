"""What keeps a host within its world, whatever a model asks for and the owner approves.

The address guard refuses private addresses, and the world resolves no name but its own. That leaves
public addresses, which go to the upstream proxy. This is that proxy, and it lets only the model by.
"""

import asyncio
import contextlib
import os

from errandry.core.errors import ErrandryError
from errandry.core.http import Url
from errandry.core.settings import Settings
from errandry.egress.dial import Dialer, system_resolver
from errandry.egress.guard import Guard
from errandry.inference.providers import route


class Wall:
    """`env` names the model. `stopped` has the first line of each request that was turned away."""

    def __init__(self, env):
        url = route(env["ERRANDRY_MODEL"], env.get("ERRANDRY_MODEL_URL", ""), Settings()).url
        self._model, self.stopped = Url.parse(url) if url else None, []

    @contextlib.asynccontextmanager
    async def standing(self):
        """Gives what a host needs in its environment."""
        server = await asyncio.start_server(self._answer, "127.0.0.1", 0)
        with contextlib.closing(server):
            url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            yield {"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": self._in_clear}

    async def resolve(self, host, port):
        if f"{host}:{port}" != self._in_clear:
            raise OSError(f"{host} is not in this world")
        return await system_resolver(host, port)

    @property
    def _in_clear(self):
        """A model without TLS is on the owner's own network, so no proxy stands before it."""
        return self._model.endpoint if self._model and self._model.scheme == "http" else ""

    async def _answer(self, reader, writer):
        ends = OSError, ErrandryError, asyncio.IncompleteReadError, asyncio.CancelledError
        with contextlib.closing(writer), contextlib.suppress(*ends, asyncio.LimitOverrunError):
            line = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").partition("\r\n")[0]
            if not (self._model and line.startswith(f"CONNECT {self._model.endpoint} ")):
                self.stopped.append(line)
                writer.write(b"HTTP/1.1 403 Not in this world\r\ncontent-length: 0\r\n\r\n")
                return
            # By the machine's own proxy, if it has one. TLS is the host's to speak.
            far = Url("http", self._model.host, self._model.port, "")
            proxy = os.environ.get("https_proxy") or os.environ.get("HTTPS_PROXY", "")
            dialer = Dialer(os.environ | {"http_proxy": proxy})
            wire = await dialer.dial(far, Guard({far.endpoint}, ()), tunnel=True)
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await asyncio.gather(_pour(reader, wire.writer), _pour(wire.reader, writer))


async def _pour(reader, writer):
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
