"""Files that the owner has uploaded, until a task takes them."""

import shutil
from collections.abc import AsyncIterator
from pathlib import Path

from errandry.api import shapes as s
from errandry.core.errors import InvalidInput, NotFound
from errandry.core.ids import new_id

MAX_UPLOAD_BYTES = 1 << 30
_UPLOAD_KEPT_SECONDS = 86400
_INSTEAD = "Split it, or share its folder if Errandry runs on your machine."


class Uploads:
    def __init__(self, root: Path) -> None:
        self._root = root

    async def take(self, name: str, content: AsyncIterator[bytes], now: float) -> s.Upload:
        name = "".join(c if c.isprintable() else "_" for c in name.rpartition("/")[2])
        if name in ("", ".", "..") or len(name.encode()) > 240:
            raise InvalidInput("A file needs a name of 1 to 240 bytes.")
        for old in self._root.glob("*"):
            if old.stat().st_mtime < now - _UPLOAD_KEPT_SECONDS:
                shutil.rmtree(old)
        folder, size = self._root / new_id(), 0
        folder.mkdir(parents=True)
        try:
            with (folder / name).open("wb") as file:
                async for chunk in content:
                    if (size := size + file.write(chunk)) > MAX_UPLOAD_BYTES:
                        raise InvalidInput(f"A file may be at most 1 GB. {_INSTEAD}")
        except BaseException:
            shutil.rmtree(folder)
            raise
        return s.Upload(folder.name, name, size)

    def named(self, uploads: list[str]) -> dict[str, Path]:
        """The files, each under a name of its own."""
        files: dict[str, Path] = {}
        for upload in dict.fromkeys(uploads):
            path = next((self._root / upload).glob("*"), None)
            if path is None:
                raise NotFound(f"There is no upload {upload!r}. Upload the file again.")
            names = (f"{path.stem}-{n}{path.suffix}" if n > 1 else path.name for n in range(1, 99))
            files[next(name for name in names if name not in files)] = path
        return files
