"""Telling systemd how the daemon is doing, by the protocol of sd_notify(3)."""

import asyncio
import contextlib
import os
import socket
from collections.abc import Mapping

_QUEUE_SECONDS = 2  # At boot systemd's queue can be full, and READY must not be lost.


class Systemd:
    """Without NOTIFY_SOCKET it does nothing."""

    def __init__(self, env: Mapping[str, str]) -> None:
        address, limit = env.get("NOTIFY_SOCKET", ""), env.get("WATCHDOG_USEC", "")
        self.listens = address.startswith(("/", "@"))
        self._address = f"\0{address[1:]}" if address.startswith("@") else address
        ours = env.get("WATCHDOG_PID", "") in ("", str(os.getpid()))
        self._patience = int(limit) / 1e6 if ours and limit.isdecimal() else 0

    def say(self, *words: str) -> None:
        if self.listens:
            with (
                contextlib.suppress(OSError),
                socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock,
            ):
                sock.settimeout(_QUEUE_SECONDS)
                sock.connect(self._address)
                sock.send("\n".join(words).encode())

    async def feed_the_watchdog(self) -> None:
        """It shows only that the event loop turns. A restart would not mend a full disk."""
        while self.listens and self._patience:
            self.say("WATCHDOG=1")
            await asyncio.sleep(self._patience / 3)
