"""What is in an artifact: its file, its text, pictures of its pages, and what has changed."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
from starlette.responses import FileResponse, Response

from errandry.api.artifacts import shapes as s
from errandry.api.parsing import ask_cell
from errandry.cell.launch import Sandbox
from errandry.cell.peer import Role
from errandry.core.artifacts import cage
from errandry.core.artifacts.artifact import Version
from errandry.core.artifacts.drafts import TEXT, Kind
from errandry.core.errors import InvalidInput, NotFound
from errandry.engine.artifacts.gallery import Gallery

_COMPARER = Role("reader", "errandry.api.artifacts.comparing_cell")
_OFFICE = "application/vnd.openxmlformats-officedocument"
_MEDIA: dict[Kind, str] = {
    "markdown": "text/markdown",
    "checklist": "text/markdown",
    "pdf": "application/pdf",
    "word": f"{_OFFICE}.wordprocessingml.document",
    "spreadsheet": f"{_OFFICE}.spreadsheetml.sheet",
    "calendar": "text/calendar",
    "page": "text/html",
    "dashboard": "text/html",
}


class ArtifactFiles:
    def __init__(self, gallery: Gallery, sandbox: Sandbox) -> None:
        self._gallery, self._sandbox = gallery, sandbox

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [
            ("GET", "/api/artifacts/{artifact}/file", self.download),
            ("GET", "/api/artifacts/{artifact}/text", self.text),
            ("GET", "/api/artifacts/{artifact}/pictures/{page}", self.picture),
            ("GET", "/api/artifacts/{artifact}/differences", self.differences),
        ]

    async def download(self, artifact: str, version: int | None = None) -> Response:
        """Get the file. The latest checklist has its ticks, and a page comes in its sandbox."""
        found = self._gallery.get(artifact)
        shown = self._gallery.version(found, version)
        path, media = self._file(found.id, shown), _MEDIA[shown.kind]
        headers = {"content-disposition": f"attachment; filename*=utf-8''{quote(path.name, '')}"}
        if shown.kind == "page":
            return Response(await _caged(shown, path), 200, headers, media)
        if shown is found.latest and found.items:
            return Response(self._gallery.with_ticks(found), 200, headers, media)
        return FileResponse(path, 200, headers, media)

    async def frame(self, artifact: str, version: int | None = None) -> Response:
        """A page or a dashboard, for a frame of the app."""
        found = self._gallery.get(artifact)
        shown = self._gallery.version(found, version)
        if shown.kind == "dashboard":  # Its script is Errandry's own, and the rest is data.
            return FileResponse(self._file(found.id, shown), 200, cage.HEADERS, "text/html")
        if shown.kind != "page":
            raise NotFound(f"Artifact {found.id} is no web page. It is {found.name}.")
        page = await _caged(shown, self._file(found.id, shown))
        return Response(page, 200, cage.HEADERS, "text/html")

    def text(self, artifact: str, version: int | None = None) -> s.ArtifactText:
        """Get what the file says, as its check has read it. It is empty if that did not open it."""
        found = self._gallery.get(artifact)
        path = self._gallery.seen(found.id, self._gallery.version(found, version).number) / TEXT
        if not path.is_file():
            return s.ArtifactText("", False)
        with path.open("rb") as file:
            return s.ArtifactText(
                file.read(s.MAX_TEXT_BYTES).decode(errors="ignore"), bool(file.read(1))
            )

    def picture(self, artifact: str, page: int, version: int | None = None) -> Response:
        """Get a PNG of one page, counted from 1."""
        found = self._gallery.get(artifact)
        shown = self._gallery.version(found, version)
        path = self._gallery.seen(found.id, shown.number) / f"page-{page}.png"
        if not (1 <= page <= shown.pictures and path.is_file()):
            raise NotFound(
                f"There is no picture {page}. Version {shown.number} has {shown.pictures}."
            )
        return FileResponse(path, media_type="image/png")

    async def differences(
        self, artifact: str, version: int | None = None, against: int | None = None
    ) -> s.Differences:
        """Compare the text of a version with that of another, by default the one before."""
        later = self._gallery.version(self._gallery.get(artifact), version).number
        if against is None and later == 1:
            raise InvalidInput("Version 1 is the first, so there is none to compare it with.")
        earlier = later - 1 if against is None else against
        before, after = self.text(artifact, earlier), self.text(artifact, later)
        blank = s.Differences(earlier, later, [], before.cut or after.cut)
        order = s.Comparison(blank, before.text, after.text)
        answer = await ask_cell(self._sandbox, _COMPARER, "compare", order, "Download both.")
        return msgspec.json.decode(answer, type=s.Differences)

    def _file(self, key: str, version: Version) -> Path:
        path = self._gallery.file(key, version)
        if not path.is_file():
            raise NotFound(f"The file of version {version.number} is gone from Errandry's home.")
        return path


async def _caged(version: Version, path: Path) -> str:
    title = version.edition.title
    return await asyncio.to_thread(lambda: cage.caged(title, path.read_text("utf-8", "replace")))
