"""Telling systemd how the daemon is doing, by the protocol of sd_notify(3)."""

import asyncio
import contextlib
import os
import re
import socket
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path

_QUEUE_SECONDS = 2  # At boot systemd's queue can be full, and READY must not be lost.
_BUSY_BYTES = 1 << 20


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

    @contextlib.contextmanager
    def excusing_long_writes(self) -> Iterator[None]:
        """Put off a start's, a stop's and the watchdog's limit while this thread writes much.

        Migrating or compacting a large ledger holds the event loop up. If it were killed for that,
        each new start would begin it again.
        """
        thread, done = threading.get_native_id(), threading.Event()

        def watch(before: int) -> None:
            while not done.wait(self._patience / 10):
                if (now := _written_by(thread)) - before > _BUSY_BYTES:
                    self.say(f"EXTEND_TIMEOUT_USEC={self._patience * 1e6:.0f}")
                before = now

        if self.listens and self._patience:
            threading.Thread(target=watch, args=[_written_by(thread)], daemon=True).start()
        try:
            yield
        finally:
            done.set()


def _written_by(thread: int) -> int:
    with contextlib.suppress(OSError):  # A kernel may be built without these counts.
        if found := re.search(r"wchar: (\d+)", Path(f"/proc/self/task/{thread}/io").read_text()):
            return int(found[1])
    return 0
