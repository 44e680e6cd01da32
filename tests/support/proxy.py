"""A reverse proxy on loopback that ends TLS, and passes on all else as it is."""

import contextlib
import select
import socket
import socketserver

from tests.support import serving


class TlsProxy:
    def __init__(self, context, port):
        self.behind, proxy = port, self

        class Relay(socketserver.BaseRequestHandler):
            def handle(self):
                with (
                    contextlib.suppress(OSError),
                    context.wrap_socket(self.request, server_side=True) as outer,
                    socket.create_connection(("127.0.0.1", proxy.behind)) as inner,
                ):
                    while True:
                        ready = select.select([outer, inner], [], [])[0][0]
                        if not (data := ready.recv(1 << 16)):
                            return
                        (inner if ready is outer else outer).sendall(data)

        self._server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay)
        self._server.daemon_threads = True
        self.port = self._server.server_address[1]
        serving.start(self._server)

    def close(self):
        serving.stop(self._server)
