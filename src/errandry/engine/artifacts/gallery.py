"""The artifacts that there are, and where their files are kept.

Version N of an artifact is the folder ID/N. Its `made` holds what its maker wrote, which never
changes, and its `seen` what its checker did.
"""

import hashlib
import itertools
import re
import shutil
import time
from pathlib import Path

from errandry import durable
from errandry.core.artifacts.artifact import Artifact, Published, Verified, Version
from errandry.core.artifacts.drafts import Kind
from errandry.core.errors import NotFound
from errandry.core.places import inside
from errandry.ledger.ledger import Ledger

DRAFTS = ".drafts"
_EVENTS_FOR_A_VERSION, _SWEPT_SECONDS, _MOUNTED_SECONDS = 4, 3600, 86400
_SIEVE_CHARS = 100


class Gallery:
    def __init__(self, root: Path, ledger: Ledger) -> None:
        self.root, self._book, self._latest = root, ledger.artifacts, ledger.store.latest()

    def get(self, key: str) -> Artifact:
        key = key.strip().removeprefix("/artifacts/").partition("/")[0]
        found = self._book.find(key)
        if found is None or found.status == "removed":
            raise NotFound(f"There is no artifact {key[:80]!r}.")
        return found

    def find(self, words: str, limit: int, kind: Kind | None = None) -> list[Artifact]:
        """Those whose title has all the words, the one with the newest version first."""
        wanted, reach = words.casefold().split(), limit
        of_kind = f'"kind":"{kind}"' * bool(kind)
        longest = max(re.split(r"\W", words.casefold()), key=len)[:_SIEVE_CHARS]
        while True:
            page = self._book.all("kept", limit=reach, containing=of_kind, word=longest)
            titles = (one.latest.edition.title.casefold() for one in page)
            fitting = (all(word in title for word in wanted) for title in titles)
            found = list(itertools.compress(page, fitting))
            if len(found) >= limit or len(page) < reach:
                return found[:limit]
            reach *= 8

    def versions(self, artifact: Artifact, first: int = 1) -> list[Version]:
        """From number `first` on, oldest first."""
        reach = (artifact.latest.number - first + 1) * _EVENTS_FOR_A_VERSION
        while True:  # Ticks and new checks stand between them.
            found: dict[int, Version] = {}
            for at, event in self._book.history(artifact.id, reach):
                if isinstance(event, Published) and event.number >= first:
                    found[event.number] = Version.of(at, event)
                elif isinstance(event, Verified) and event.number in found:
                    found[event.number] = found[event.number].checked(event)
            if first in found:
                return list(found.values())
            reach *= 4

    def version(self, artifact: Artifact, number: int | None) -> Version:
        last = artifact.latest.number
        if number is None or number == last:
            return artifact.latest
        if not 1 <= number < last:
            raise NotFound(f"Artifact {artifact.id} has no version {number}. Its latest is {last}.")
        return self.versions(artifact, number)[0]

    def made(self, key: str, number: int) -> Path:
        return inside(self.root, key, str(number), "made")

    def seen(self, key: str, number: int) -> Path:
        return inside(self.root, key, str(number), "seen")

    def file(self, key: str, version: Version) -> Path:
        return inside(self.made(key, version.number), version.edition.file)

    def current(self, artifact: Artifact) -> Path:
        """The folder of the latest version's files. A checklist there shows its ticks."""
        latest = artifact.latest
        made = self.made(artifact.id, latest.number)
        if all(item.done == (item.key in artifact.ticked) for item in latest.edition.items):
            return made
        ticks = hashlib.sha256(" ".join(sorted(artifact.ticked)).encode()).hexdigest()[:16]
        folder = made.with_name(f"ticked-{ticks}")
        if not folder.exists():
            for stale in made.parent.glob("ticked-*"):
                if stale.stat().st_mtime < time.time() - _MOUNTED_SECONDS:
                    shutil.rmtree(stale)
            draft = made.with_name("ticking")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            with durable.replacing(inside(draft, latest.edition.file)) as file:
                file.write(self.with_ticks(artifact))
            open_to_cells(draft)
            draft.replace(folder)
        folder.touch()
        return folder

    def with_ticks(self, checklist: Artifact) -> bytes:
        content = bytearray(self.file(checklist.id, checklist.latest).read_bytes())
        for item in checklist.items:
            content[item.at] = ord("x" if item.done else " ")
        return bytes(content)

    def erase(self, key: str) -> None:
        shutil.rmtree(inside(self.root, key), ignore_errors=True)

    def sweep(self) -> None:
        """Erase what a crash has left: drafts, and the files of what was being removed."""
        self.erase(DRAFTS)
        for removed in self._book.all("removed", changed_since=self._latest - _SWEPT_SECONDS):
            self.erase(removed.id)


def open_to_cells(folder: Path) -> None:
    """Cells may have another uid. No other user gets into the home that this is in."""
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
