"""A tunnel from a cell to one mail server. TLS ends in the host, so no cell can do without it."""

import asyncio
import contextlib
import re
import socket
from typing import cast
from urllib.parse import urlsplit

from errandry.core.http import Url, is_loopback
from errandry.egress.dial import NotSent, Refused, Wire
from errandry.egress.outbound import Outbound

_MAX_PRELUDE_BYTES = 1 << 16
_GREETINGS = {"imap": b"* OK Ready\r\n", "smtp": b"220 Ready\r\n"}
_SMTP_REPLY = rb"\d{3}( .*)?\r?\n"


class Tunnel:
    """`server` is a URL whose scheme is imap, imaps, smtp or smtps."""

    def __init__(self, server: str) -> None:
        parts = urlsplit(server)
        self._scheme, self._url = parts.scheme, Url.parse(f"https://{parts.netloc}")
        self._local = is_loopback(self._url.host)

    async def dial(self, outbound: Outbound) -> Wire:
        prelude = self._ask_for_tls if self._scheme in _GREETINGS else None
        return await outbound.dial(self._url, self._local, prelude)

    async def relay(self, wire: Wire, listener: socket.socket) -> None:
        """Join the cell's next connection to the server."""

        async def pour(source: Wire, sink: Wire) -> None:
            with contextlib.suppress(OSError):
                while data := await source.reader.read(1 << 16):
                    sink.writer.write(data)
                    await sink.writer.drain()
            sink.writer.close()

        with contextlib.ExitStack() as stack:
            stack.callback(wire.writer.transport.abort)
            listener.setblocking(False)
            sock, _ = await asyncio.get_running_loop().sock_accept(listener)
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            cell = Wire(*await asyncio.open_connection(sock=sock))
            stack.callback(cell.writer.close)
            if self._scheme in _GREETINGS:  # The real one was read in the prelude.
                cell.writer.write(_GREETINGS[self._scheme])
            await asyncio.gather(pour(cell, wire), pour(wire, cell))

    async def _ask_for_tls(self, wire: Wire) -> bool:
        """STARTTLS, by RFC 9051 and RFC 3207. Only a server on loopback may decline."""
        imap = self._scheme == "imap"
        greeting = await self._reply(wire, b"", rb"\* .*\n" if imap else _SMTP_REPLY)
        if not greeting.upper().startswith(b"* OK" if imap else b"220"):
            words = re.sub(r"[^ -~]+", " ", greeting[:200].decode("latin-1")).strip()
            raise NotSent(f"{self._url.endpoint} is not taking {self._scheme.upper()}: {words}")
        if imap:
            agreed = (await self._reply(wire, b"tls STARTTLS", rb"tls .*\n"))[4:6].upper() == b"OK"
        else:
            await self._reply(wire, b"EHLO [127.0.0.1]", _SMTP_REPLY)
            agreed = (await self._reply(wire, b"STARTTLS", _SMTP_REPLY)).startswith(b"220")
        if agreed:
            # Whatever else came in the clear would later pass for the server's own words.
            cast(asyncio.Transport, wire.writer.transport).pause_reading()
        elif not self._local:
            raise Refused(f"{self._url.endpoint} offers no TLS, so it was not given the login.")
        return agreed

    async def _reply(self, wire: Wire, command: bytes, last_line: bytes) -> bytes:
        """Send a command, and return the last line of its reply."""
        wire.writer.write(command and command + b"\r\n")
        heard = b""
        while not (found := re.search(b"(?m)^" + last_line, heard)):
            heard += (more := await wire.reader.read(_MAX_PRELUDE_BYTES))
            if not more or len(heard) >= _MAX_PRELUDE_BYTES:
                raise NotSent(
                    f"{self._url.endpoint} does not speak {self._scheme.upper()}. If that port"
                    f" starts with TLS, write {self._scheme}s://."
                )
        if command and found.end() < len(heard):
            raise Refused(f"{self._url.endpoint} said more than it was asked before TLS began.")
        return found[0]
