"""An export and an audit over HTTP, for an owner who can reach neither volume nor database."""

import asyncio
import contextlib
import io
import os
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, TypeVar

import msgspec
from starlette.responses import Response, StreamingResponse

from errandry.api.data.audit import audit
from errandry.api.data.export import fill
from errandry.api.data.shapes import Exported
from errandry.core.errors import Conflict
from errandry.home import Home
from errandry.ledger.audit import Verdict
from errandry.ledger.database import Database

_BLOCK_BYTES, _MAX_HOLE_BYTES = 1 << 18, 1 << 30

T = TypeVar("T")


class Records:
    def __init__(self, home: Home, database: Database) -> None:
        self._home, self._database = home, database
        self._draft, self._busy = home.path / ".exporting", asyncio.Lock()
        self._latest: IO[bytes] = io.BytesIO()
        # An export that was cut short may hold what the owner will have forgotten.
        shutil.rmtree(self._draft, ignore_errors=True)

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [("GET", "/api/audit", self.audit), ("GET", "/api/export", self.export)]

    async def audit(self, against: str = "") -> Verdict:
        """Check every hash chain of the log, and that it still agrees with an earlier digest."""
        return await self._alone(lambda: audit(self._home, against, self._database))

    async def export(self) -> Response:
        """All your data as a ZIP file, in formats that need no Errandry. It has no secrets."""
        file = await self._alone(self._zipped)
        headers = {
            "content-disposition": 'attachment; filename="errandry-export.zip"',
            "content-length": str(file.seek(0, io.SEEK_END)),
        }
        return StreamingResponse(_blocks(file), 200, headers, "application/zip")

    async def _alone(self, work: Callable[[], T]) -> T:
        if self._busy.locked():
            raise Conflict("An export or an audit is under way. Try again once it is done.")
        async with self._busy:
            return await asyncio.to_thread(work)

    def _zipped(self) -> IO[bytes]:
        """A file with no name, which is gone once it is closed."""
        self._latest.close()  # No quota sees it, so slow downloads must not pile up.
        self._draft.mkdir(0o700)
        try:
            made = fill(self._home, self._database, self._draft, Exported(""))
            file = self._latest = tempfile.TemporaryFile(dir=self._home.path)  # noqa: SIM115
            _pack(self._draft, file, msgspec.json.encode(made))
            return file
        finally:
            shutil.rmtree(self._draft, ignore_errors=True)


def _pack(folder: Path, file: IO[bytes], comment: bytes) -> None:
    paths = sorted(folder.rglob("*"))
    holes = {path: (one := path.stat()).st_size - 512 * one.st_blocks for path in paths}
    if sum(holes.values()) > _MAX_HOLE_BYTES:  # Packing reads every hole, and they cost no quota.
        worst = str(max(holes, key=holes.__getitem__).relative_to(folder))
        raise Conflict(f"Sparse files have over 1 GB of holes. Delete {worst!r}, and try again.")
    with zipfile.ZipFile(
        file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        archive.comment = comment
        for path in paths:
            name = os.fsencode(path.relative_to(folder)).decode(errors="backslashreplace")
            archive.write(path, name)


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with contextlib.suppress(ValueError), file:  # A newer export has closed it.
        file.seek(0)
        yield from iter(lambda: file.read(_BLOCK_BYTES), b"")
