"""Running a socketserver in a thread that sleeps until someone connects."""

import contextlib
import socket
import threading


def start(server):
    threading.Thread(target=server.serve_forever, args=(None,), daemon=True).start()


def stop(server):
    with contextlib.suppress(OSError):
        server.socket.shutdown(socket.SHUT_RDWR)  # This wakes the thread.
    server.shutdown()
    server.server_close()
