"""Waiting with IDLE (RFC 2177) until mail has come into the inbox."""

import re
import select
import socket
import time

from errandry.core.accounts import Link
from errandry.core.errors import ToolError
from errandry.core.routines.reading import Reading
from errandry.core.tool import Job
from errandry.tools.mail.arguments import Arrivals
from errandry.tools.mail.folders import INBOX
from errandry.tools.mail.imap import connected

WAIT_SECONDS = 25 * 60
_ROUND_SECONDS = 5 * 60  # Routers forget a silent connection long before the server's 29 minutes.
_LINE_BYTES = 65_536
_TAG = b"idle"


def wait(args: Arrivals, job: Job, link: Link) -> Reading:
    """The cursor is how far the inbox is numbered, so what came between two waits shows at once."""
    end = time.monotonic() + WAIT_SECONDS
    with connected(link) as box:
        if not box.can("IDLE"):
            raise ToolError("The IMAP server has no IDLE.")
        while True:
            inbox = box.open(INBOX)
            cursor, left = f"{inbox.tag}.{inbox.next_uid}", end - time.monotonic()
            if cursor != job.cursor or left <= 0:
                return Reading(cursor=cursor)
            idle(box.client.socket(), min(left, _ROUND_SECONDS))


def idle(server: socket.socket, seconds: float) -> None:
    """The library's own polls the socket, and so misses news that came with the go-ahead."""
    end, come = time.monotonic() + seconds, False
    server.sendall(_TAG + b" IDLE\r\n")
    while not (line := _line(server)).startswith(b"+"):
        if line.startswith(_TAG):
            raise ToolError("The IMAP server refused IDLE.")
        come |= _tells_of_mail(line)
    while not come and (left := end - time.monotonic()) > 0:
        if select.select([server], [], [], left)[0]:
            if (line := _line(server)).startswith(_TAG):
                raise ConnectionError
            come = _tells_of_mail(line)
    server.sendall(b"DONE\r\n")
    while not _line(server).startswith(_TAG):
        pass


def _tells_of_mail(line: bytes) -> bool:
    return re.match(rb"\* [0-9]+ EXISTS", line, re.IGNORECASE) is not None


def _line(server: socket.socket) -> bytes:
    """Byte by byte, so that nothing is taken that the library will want."""
    line = bytearray()
    while not line.endswith(b"\n"):
        if not (byte := server.recv(1)) or len(line) > _LINE_BYTES:
            raise ConnectionError
        line += byte
    return bytes(line)
