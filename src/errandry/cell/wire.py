"""The socket protocol between the host and a cell, and the cell's end of it.

A frame is (call number, method, payload). The host opens a call by naming a method that the cell
serves. Until the cell ends it with a result or an error, both may send further frames under that
number. So a cell can speak only about work that the host has given it.
"""

import contextlib
import os
import queue
import socket
import struct
import sys
import threading
from collections.abc import Callable, Mapping

from errandry.core.errors import ErrandryError, InvalidInput, KitNeeded, ToolError

HEAD = struct.Struct("!I16sI")
MAX_PAYLOAD = 96 << 20
CHANNEL_FD = 3


class Abandoned(Exception):
    """The host no longer wants the result of this call."""


def frame(call: int, method: str, payload: bytes) -> bytes:
    return HEAD.pack(call, method.encode(), len(payload)) + payload


def read_head(data: bytes) -> tuple[int, str, int]:
    call, method, size = HEAD.unpack(data)
    return call, method.rstrip(b"\0").decode("ascii", "replace"), size


class Line:
    """One open call, as its handler sees it."""

    def __init__(self, number: int, write: Callable[[bytes], None]) -> None:
        self._number, self._write = number, write
        self._inbox: queue.SimpleQueue[tuple[str, bytes]] = queue.SimpleQueue()
        self.abandoned = False

    def send(self, method: str, payload: bytes = b"") -> None:
        self._write(frame(self._number, method, payload))

    def receive(self) -> tuple[str, bytes]:
        method, payload = self._inbox.get()
        if method == "abandon":
            raise Abandoned
        return method, payload

    def deliver(self, method: str, payload: bytes) -> None:
        self.abandoned |= method == "abandon"
        self._inbox.put((method, payload))


Handler = Callable[[bytes, Line], bytes]


def serve(handlers: Mapping[str, Handler], channel: socket.socket | None = None) -> None:
    """Answer the host's calls, each in a thread, until the host hangs up.

    A thread stays for the next call, since starting one takes longer than most answers.
    """
    sock = channel or socket.socket(fileno=CHANNEL_FD)
    os.set_inheritable(sock.fileno(), False)
    lock = threading.Lock()
    lines: dict[int, Line] = {}
    calls, idle = queue.SimpleQueue[tuple[int, Handler, bytes]](), threading.Semaphore(0)

    def write(data: bytes) -> None:
        with lock:
            sock.sendall(data)

    def answer(number: int, handler: Handler, payload: bytes) -> None:
        with contextlib.suppress(Abandoned, ConnectionError):
            lines[number].send(*_outcome(handler, payload, lines[number]))
        del lines[number]

    def keep_answering() -> None:
        while True:
            answer(*calls.get())
            idle.release()

    newest = 0
    with sock.makefile("rb") as incoming, contextlib.suppress(ConnectionError):
        while len(head := incoming.read(HEAD.size)) == HEAD.size:
            number, method, size = read_head(head)
            if len(payload := incoming.read(size)) < size:
                break  # The host is gone, and half an order is none.
            if line := lines.get(number):
                line.deliver(method, payload)
            elif number > newest:
                newest = number
                if method not in handlers:
                    write(frame(number, "crash", f"No method {method!r} here.".encode()))
                    continue
                lines[number] = Line(number, write)
                calls.put((number, handlers[method], payload))
                if not idle.acquire(blocking=False):
                    threading.Thread(target=keep_answering, daemon=True).start()


def _outcome(handler: Handler, payload: bytes, line: Line) -> tuple[str, bytes]:
    try:
        return "return", handler(payload, line)
    except KitNeeded as error:
        return "kit", str(error).encode()
    except ErrandryError as error:
        nothing_happened = isinstance(error, ToolError | InvalidInput)
        return "error" if nothing_happened else "crash", str(error).encode(errors="replace")
    except Abandoned:
        raise
    except Exception as error:
        sys.excepthook(type(error), error, error.__traceback__)
        return "crash", f"{type(error).__name__}: {error}".encode(errors="replace")
