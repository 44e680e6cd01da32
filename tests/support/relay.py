"""A relay to the tests' PostgreSQL that breaks a connection at a chosen statement."""

import contextlib
import select
import socket
import tempfile
import threading
from urllib.parse import unquote

_SOCKET = ".s.PGSQL.5432"


class Relay:
    def __init__(self, url):
        start, _, folder = url.partition("?host=")
        self._folder, self._server = tempfile.TemporaryDirectory(dir="/tmp"), unquote(folder)
        self.url, self.cuts, self._cut = f"{start}?host={self._folder.name}", 0, None
        self._door = socket.create_server(f"{self._folder.name}/{_SOCKET}", family=socket.AF_UNIX)
        self._shut = False
        threading.Thread(target=self._serve, daemon=True).start()

    def cut(self, at, delivered, for_good=False):
        """The next message with these bytes in it gets no answer, though it may be carried out."""
        self._cut = at, delivered, for_good

    def close(self):
        self._door.shutdown(socket.SHUT_RDWR)
        self._door.close()
        self._folder.cleanup()

    def _serve(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._door.accept()
                threading.Thread(target=self._pass, args=[client], daemon=True).start()

    def _pass(self, client):
        with client, socket.socket(socket.AF_UNIX) as server, contextlib.suppress(OSError):
            server.connect(f"{self._server}/{_SOCKET}")
            while not self._shut:
                source = select.select([client, server], [], [])[0][0]
                if not (data := source.recv(1 << 16)):
                    return
                if source is client and self._cut and self._cut[0] in data:
                    (_, delivered, self._shut), self._cut = self._cut, None
                    self.cuts += 1
                    if delivered:
                        server.sendall(data)
                        # Part of a pipeline gets no answer, but the end of its stream does.
                        server.shutdown(socket.SHUT_WR)
                        server.recv(1)
                    return
                (server if source is client else client).sendall(data)
