"""A hosted owner's export: fetched as a ZIP file, and unpacked into a new folder."""

import os
import shutil
import tempfile
import zipfile
from pathlib import Path

import msgspec

from errandry.api.data.shapes import Exported
from errandry.cli.session import Session
from errandry.core.errors import ErrandryError, InvalidInput


def fetch_export(session: Session, wanted: Path) -> Exported:
    folder = Path(os.path.realpath(wanted))
    is_empty = folder.is_dir() and not any(folder.iterdir())
    if os.path.lexists(wanted) and (not is_empty or folder.is_mount() or folder == Path.cwd()):
        raise InvalidInput(f"{wanted} exists, and an export replaces nothing. Name a new folder.")
    try:
        draft = Path(tempfile.mkdtemp(prefix="unfinished-export-", dir=folder.parent))
    except OSError as error:
        raise InvalidInput(f"Cannot write in {folder.parent}: {error.strerror}.") from None
    try:
        with tempfile.TemporaryFile(dir=draft) as file:
            session.download("/api/export", file)
            with zipfile.ZipFile(file) as archive:
                made = msgspec.json.decode(archive.comment, type=Exported)
                archive.extractall(draft)  # It makes no links, and drops `..` from names.
        draft.rename(folder)
    except (zipfile.BadZipFile, msgspec.DecodeError) as error:
        raise ErrandryError(f"The answer is no export: {error}. Check ERRANDRY_URL.") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return msgspec.structs.replace(made, folder=str(folder))
