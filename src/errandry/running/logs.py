"""Where a host's log records go: warnings and worse to the error log, and all to the debug log."""

import asyncio
import contextlib
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from errandry.core.errors import ErrandryError
from errandry.home import Home
from errandry.running.logfile import Line, LogFile, stamp
from errandry.running.wording import line_of

MOST_HELD, MOST_ALIKE, ALIKE_SECONDS = 200, 5, 60
_SECRET_NAMES = ("_KEY", "_PASSPHRASE", "_PASSWORD", "_TOKEN", "_SECRET", "MONITOR_URL")

log = logging.getLogger(__name__)


class Logs(logging.Handler):
    """`heard` is told of each warning or error, with the name of what has crashed, if anything."""

    def __init__(self, home: Home, env: Mapping[str, str]) -> None:
        super().__init__()
        self.heard: Callable[[str], None] = lambda _: None
        self._errors = LogFile.of(home, "error")
        wanted = env.get("ERRANDRY_DEBUG", "") not in ("", "0")
        self._debug = LogFile.of(home, "debug") if wanted else None
        values = (value.strip() for name, value in env.items() if name.endswith(_SECRET_NAMES))
        self._secrets = [value for value in values if len(value) > 5]
        self._thread = threading.get_ident()
        self._held: deque[Line] = deque()
        self._alike: dict[tuple[str, int, str], int] = {}
        self._since, self._left_out = time.monotonic(), 0

    @contextlib.contextmanager
    def attached(self, *libraries: str) -> Iterator[None]:
        """On the host's own event loop, whose stray exceptions are logged too.

        The root logger is left alone, since it belongs to a program that embeds Errandry.
        """
        asyncio.get_running_loop().set_exception_handler(_stray)
        ours = logging.getLogger("errandry")
        level = ours.level
        ours.setLevel(logging.DEBUG if self._debug else level)
        for name in ("errandry", *libraries):
            logging.getLogger(name).addHandler(self)
        try:
            yield
        finally:
            for name in ("errandry", *libraries):
                logging.getLogger(name).removeHandler(self)
            ours.setLevel(level)
            self.flush()

    def emit(self, record: logging.LogRecord) -> None:
        at_home = record.thread == self._thread
        if not at_home and not str(record.threadName).startswith("asyncio_"):
            return  # It is of another home in the same program.
        if self._debug:
            self._debug.add([line_of(record, self._secrets)])
        if record.levelno < logging.WARNING:
            return
        if self._is_one_too_many(record) or len(self._held) >= MOST_HELD:
            self._left_out += 1
        else:
            self._held.append(line_of(record, self._secrets))
            self.flush()
        if at_home:
            self.heard(getattr(record, "crashed", ""))

    def flush(self) -> None:
        """Lines that a full disk has refused wait in memory. The first tell most, so they stay."""
        with self.lock or contextlib.nullcontext():
            lines = list(self._held)
            if self._left_out:
                words = f"{self._left_out:,} lines were left out: repeats, or for want of room."
                lines.append({"at": stamp(time.time()), "level": "warning", "message": words})
            if lines and self._errors.add(lines):
                self._held.clear()
                self._left_out = 0

    def _is_one_too_many(self, record: logging.LogRecord) -> bool:
        if time.monotonic() - self._since > ALIKE_SECONDS:
            self._alike, self._since = {}, time.monotonic()
        key = record.pathname, record.lineno, getattr(record, "crashed", "")
        self._alike[key] = self._alike.get(key, 0) + 1
        return self._alike[key] > MOST_ALIKE


def _stray(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    what = context["message"].partition("(")[0]  # The rest is a callback's arguments.
    error = context.get("exception")
    if isinstance(error, ErrandryError):
        log.error("%s: %s", what, error)
    else:
        log.error("%s", what, exc_info=error)
