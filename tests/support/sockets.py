"""WebSockets for a Site, on the port where it serves its pages."""

import contextlib
import time

from wsproto import ConnectionType, WSConnection, events
from wsproto.connection import ConnectionState
from wsproto.extensions import PerMessageDeflate

from tests.support.web import Request


class Socket:
    """The site's end of one. To iterate over it gives each message, until it closes."""

    def __init__(self, request, connection):
        self.request, self.heard, self.pongs = request, [], []
        self.closed = None  # The code and the reason, once it has ended.
        self._connection, self._frames = connection, WSConnection(ConnectionType.SERVER)
        headers = [(name.encode(), value.encode()) for name, value in request.headers.items()]
        self._frames.initiate_upgrade_connection(headers, request.path)
        offered = next(self._frames.events()).subprotocols
        self._write(events.AcceptConnection(next(iter(offered), None), [PerMessageDeflate()]))

    def send(self, data):
        self._write(events.Message(data))

    def ping(self, payload=b""):
        self._write(events.Ping(payload))

    def close(self, code=1000, reason=""):
        self._write(events.CloseConnection(code, reason))

    def __iter__(self):
        pieces = []
        while self.closed is None:
            data = b""
            with contextlib.suppress(OSError):
                data = self._connection.recv(1 << 16)
            self._frames.receive_data(data or None)
            for event in self._frames.events():
                if isinstance(event, events.Pong):
                    self.pongs.append(bytes(event.payload))
                elif isinstance(event, events.CloseConnection):
                    self.closed = (event.code, event.reason or "")
                    if self._frames.state is ConnectionState.REMOTE_CLOSING:
                        self._write(event.response())
                elif isinstance(event, events.Message):
                    pieces.append(event.data)
                    if event.message_finished:
                        join = "".join if isinstance(event.data, str) else b"".join
                        self.heard.append(join(pieces))
                        pieces.clear()
                        yield self.heard[-1]

    def _write(self, event):
        self._connection.sendall(self._frames.send(event))


def echo(socket):
    for message in socket:
        socket.send(message)


def serve_sockets(site, talks):
    """`talks` maps a path to a function of a Socket. `site.sockets` has all that were opened."""

    class Handler(site._server.RequestHandlerClass):
        def do_GET(self):  # noqa: N802
            talk = talks.get(self.path.partition("?")[0])
            if not talk or self.headers.get("upgrade", "").lower() != "websocket":
                super().do_GET()
                return
            headers = {name.lower(): value for name, value in self.headers.items()}
            request = Request("GET", self.path, headers, b"", time.perf_counter())
            site.requests.append(request)
            self.close_connection = True
            site.sockets.append(socket := Socket(request, self.connection))
            talk(socket)

    site.sockets, site._server.RequestHandlerClass = [], Handler
    return site
