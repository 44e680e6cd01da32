"""Skills as folders for cells to mount. These are copies: the ledger has the only original."""

import shutil
from pathlib import Path

from errandry.core.places import inside
from errandry.core.skills.skill import Skill
from errandry.engine.skills.library import Library


class Unpacked:
    def __init__(self, root: Path, library: Library) -> None:
        self._root, self._library = root, library

    def folder(self, skill: Skill) -> Path:
        """No cell can write to it, so it stays what the owner approved."""
        folder = inside(self._root, skill.digest)
        if not folder.exists():
            draft = folder.with_suffix(".new")
            shutil.rmtree(draft, ignore_errors=True)
            for file in self._library.bundle(skill).all_files:
                (path := inside(draft, file.path)).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(file.content)
                path.chmod(0o755 if file.executable else 0o644)
            for path in (draft, *filter(Path.is_dir, draft.rglob("*"))):
                path.chmod(0o755)
            draft.rename(folder)
        return folder

    def sweep(self) -> None:
        """Drop the copies of skills that were replaced, removed or forgotten."""
        if copies := list(self._root.glob("*")):
            wanted = {skill.digest for skill in self._library.all()}
            for folder in copies:
                if folder.name not in wanted:
                    shutil.rmtree(folder, ignore_errors=True)

    def clear(self) -> None:
        """Drop all copies, since a crash may have left one short."""
        shutil.rmtree(self._root, ignore_errors=True)
