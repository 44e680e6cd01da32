"""Taking in what pages hand over as files."""

import asyncio
import contextlib
from collections.abc import Callable

from playwright.async_api import Download, Error

from errandry.browser import files
from errandry.browser.chromium import DOWNLOADS
from errandry.core.browsing.steps import MAX_FILE_BYTES, File
from errandry.core.quoting import named

MAX_WAITING = 8
_MOST_SECONDS, _TICK = 600, 0.1
_A_PROGRAM = "it is a program, an installer or a script"
_TOO_LARGE = f"it is over {MAX_FILE_BYTES >> 20} MB"


class _Refused(Exception):
    pass


class Downloads:
    """`ready` has those that the host has yet to get."""

    def __init__(self, note: Callable[[str], None], scrub: Callable[[str], str]) -> None:
        self.ready: list[File] = []
        self.under_way: set[asyncio.Task[None]] = set()
        self._note, self._scrub = note, scrub

    def take(self, download: Download) -> None:
        crowded = len(self.ready) + len(self.under_way) >= MAX_WAITING
        self.under_way.add(task := asyncio.create_task(self._take(download, crowded)))
        task.add_done_callback(self.under_way.discard)

    async def _take(self, download: Download, crowded: bool) -> None:
        name = files.safe_name(self._scrub(download.suggested_filename))
        try:
            if files.is_named_as_program(name):
                raise _Refused(_A_PROGRAM)
            if crowded:
                raise _Refused(f"only {MAX_WAITING} are taken at a time")
            data = await self._whole(download)
            if files.is_program(data):
                raise _Refused(_A_PROGRAM)
            if sum(len(one.data) for one in self.ready) > MAX_FILE_BYTES:
                raise _Refused("too much has come at once. Download it again by itself")
            self.ready.append(File(name, data))
        except _Refused as why:
            self._note(f"The download {named(name, 150)} was refused: {why}.")
        except (Error, OSError, TimeoutError):
            self._note(f"The download {named(name, 150)} broke off.")
        with contextlib.suppress(Error):
            await download.cancel()
            await download.delete()

    async def _whole(self, download: Download) -> bytes:
        """Chromium does not say which growing file is whose, so one too large stops them all."""
        finished = asyncio.ensure_future(download.path())
        try:
            async with asyncio.timeout(_MOST_SECONDS):
                while not (await asyncio.wait([finished], timeout=_TICK))[0]:
                    with contextlib.suppress(FileNotFoundError):
                        if any(one.stat().st_size > MAX_FILE_BYTES for one in DOWNLOADS.iterdir()):
                            raise _Refused(_TOO_LARGE)
        finally:
            finished.cancel()
        if finished.result().stat().st_size > MAX_FILE_BYTES:
            raise _Refused(_TOO_LARGE)
        return finished.result().read_bytes()
