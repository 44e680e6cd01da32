"""A hosted owner's export: fetched as a ZIP file, and unpacked into a new folder."""

import tempfile
import zipfile
from pathlib import Path

import msgspec

from errandry.api.data.drafting import drafting, free_folder
from errandry.api.data.shapes import Exported
from errandry.cli.session import Session
from errandry.core.errors import ErrandryError


def fetch_export(session: Session, wanted: Path) -> Exported:
    folder = free_folder(wanted)
    with drafting(folder) as draft, tempfile.TemporaryFile(dir=draft) as file:
        session.download("/api/export", file)
        try:
            with zipfile.ZipFile(file) as archive:
                made = msgspec.json.decode(archive.comment, type=Exported)
                archive.extractall(draft)  # It makes no links, and drops `..` from names.
        except (zipfile.BadZipFile, msgspec.DecodeError) as error:
            raise ErrandryError(f"The answer is no export: {error}. Check ERRANDRY_URL.") from None
    return msgspec.structs.replace(made, folder=str(folder))
