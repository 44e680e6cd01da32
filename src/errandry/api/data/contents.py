"""What an export holds, file by file. `layout.md` says the same to its reader."""

import csv
import json
import zoneinfo
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import msgspec

from errandry.api.data import chats
from errandry.api.data.copying import Copier
from errandry.api.data.shapes import Exported
from errandry.api.memory.shapes import MemoryEntry
from errandry.api.shapes import moment
from errandry.core import memory as m
from errandry.core.places import inside
from errandry.core.skills.skill import SHIPPED
from errandry.engine.artifacts.gallery import Gallery
from errandry.engine.skills.library import Library
from errandry.engine.zone import zone_of
from errandry.home import Home
from errandry.ledger.books import Book, S
from errandry.ledger.chain import Row
from errandry.ledger.ledger import Ledger

_FOLDERS = ("folders", "tasks", "changes", "undo")
# A topic's name lets anyone listen in, and the hash of a short pairing code can be guessed.
_WITHHELD = ("channel/", "device/")
_WITH_CALLS = """
SELECT id FROM tasks WHERE EXISTS (
    SELECT 1 FROM events WHERE stream = 'task/' || id AND envelope LIKE '{"kind":"proposed"%'
) ORDER BY opened_at, id
"""


class Contents:
    """`ledger` is on a SQLite file that nothing else writes."""

    def __init__(self, home: Home, ledger: Ledger, to: Path, made: Exported) -> None:
        self._home, self._ledger, self._to, self._made = home, ledger, to, made
        self._zone = zoneinfo.ZoneInfo(zone_of(ledger.standing.settings))
        self._copier = Copier(self._leave_out)

    def write(self) -> None:
        ledger, standing, made = self._ledger, self._ledger.standing, self._made
        made.events = self._lines("events.jsonl", self._events())
        made.memories = self._lines("memories.jsonl", map(_entry, self._all(ledger.memories)))
        self._lines("schedules.jsonl", self._all(ledger.routines))
        self._lines("goals.jsonl", self._all(ledger.goals))
        self._lines("notices.jsonl", self._all(ledger.notices))
        self._lines("grants.jsonl", standing.grants.values())
        self._lines("accounts.jsonl", standing.accounts.values())
        self._lines("extensions.jsonl", self._all(ledger.extensions))
        self._lines("hooks.jsonl", self._all(ledger.hooks))
        self._json("settings.json", standing.settings)
        self._chats()
        self._receipts()
        self._skills()
        self._artifacts()
        self._copier.copy(self._home.policy.resolve(), self._to / self._home.policy.name)
        for name in _FOLDERS:
            self._copier.copy(self._home.computer / name, self._to / "files" / name)
        made.files = self._copier.files
        with self._new("README.md") as file:
            layout = Path(__file__).with_name("layout.md").read_text()
            file.write(layout.replace("$TIME", f"{moment(ledger.now()):%Y-%m-%d %H:%M} UTC"))

    def _events(self) -> Iterator[object]:
        query = f"SELECT position, {', '.join(Row._fields)} FROM events ORDER BY position"
        return (_event(position, Row(*fields)) for position, *fields in self._rows(query))

    def _chats(self) -> None:
        query = "SELECT chat, id FROM tasks WHERE parent = '' ORDER BY opened_at, id"
        for chat, task in self._rows(query):
            path = self._to / "chats" / f"{chats.file_name(chat)}.md"
            path.parent.mkdir(exist_ok=True)
            with path.open("a", encoding="utf-8") as file:
                if not file.tell():
                    self._made.chats += 1
                    known = self._ledger.chats.find(chat)
                    file.write(f"# Chat\n\n{chats.fenced((known and known.name) or chat)}")
                file.writelines(chats.turn(self._ledger, task, self._zone))

    def _receipts(self) -> None:
        with self._new("receipts.csv") as file:
            file.write("\ufeff")  # Or Excel takes it for another encoding.
            table = csv.writer(file, quoting=csv.QUOTE_ALL)
            table.writerow(chats.RECEIPT_COLUMNS)
            for (task,) in self._rows(_WITH_CALLS):
                for row in chats.receipts(self._ledger, task, self._zone):
                    table.writerow(row)
                    self._made.receipts += 1

    def _skills(self) -> None:
        library = Library(self._ledger)
        own = [one for one in library.all() if one.by != SHIPPED]
        self._made.skills = self._lines("skills.jsonl", own)
        for skill in own:
            under = f"drafts/{skill.id}" if skill.status == "draft" else "skills"
            for file in library.bundle(skill).all_files:
                path = inside(self._to, under, skill.name, file.path)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(file.content)
                path.chmod(0o700 if file.executable else 0o600)

    def _artifacts(self) -> None:
        gallery = Gallery(self._home.artifacts, self._ledger)
        for artifact in self._all(self._ledger.artifacts):
            versions, place = gallery.versions(artifact), f"artifacts/{artifact.id}"
            about = {"id": artifact.id, "chat": artifact.chat, "items": artifact.items}
            self._json(f"{place}/artifact.json", about | {"versions": versions})
            for number in (one.number for one in versions):
                source, target = gallery.made(artifact.id, number), self._to / place / str(number)
                self._copier.copy(source, target)
                if not target.exists():
                    self._leave_out(target, "Its files are gone from the home.")
            self._made.artifacts += 1

    def _all(self, book: Book[S]) -> Iterator[S]:
        """The oldest first, without those that were removed or forgotten."""
        gone = "status NOT IN ('removed', 'forgetting', 'forgotten')"
        query = f"SELECT id FROM kept WHERE kind = ? AND {gone} ORDER BY made_at"
        return (book.get(key) for (key,) in self._rows(query, book.kind))

    def _rows(self, query: str, *values: str) -> Iterator[Any]:
        with self._ledger.store.database.reading() as db:
            yield from db.exec_driver_sql(query, values)

    def _leave_out(self, target: Path, why: str) -> None:
        self._made.left_out += 1
        with (self._to / "left-out.jsonl").open("a") as file:  # A name may not be UTF-8.
            print(json.dumps({"path": str(target.relative_to(self._to)), "why": why}), file=file)

    def _lines(self, name: str, values: Iterable[object]) -> int:
        count = 0
        with self._new(name) as file:
            for value in values:
                print(msgspec.json.encode(value).decode(), file=file)
                count += 1
        return count

    def _json(self, name: str, value: object) -> None:
        with self._new(name) as file:
            print(msgspec.json.format(msgspec.json.encode(value).decode()), file=file)

    def _new(self, name: str) -> IO[str]:
        (path := inside(self._to, name)).parent.mkdir(parents=True, exist_ok=True)
        return path.open("x", encoding="utf-8", newline="")


def _event(position: int, row: Row) -> object:
    """The envelope and the body are written byte for byte, so the hashes can be checked."""
    withheld = row.stream.startswith(_WITHHELD)
    body = None if withheld or row.body is None else msgspec.Raw(row.body)
    salt = None if withheld else row.salt
    told = {"envelope": msgspec.Raw(row.envelope), "body": body, "salt": salt}
    return {"position": position, "time": moment(row.at), **row._asdict(), **told}


def _entry(memory: m.Memory) -> MemoryEntry:
    fact, labels = memory.fact, memory.labels
    return MemoryEntry(
        fact.text, memory.id, moment(memory.made_at), fact.source, list(fact.topics),
        labels.untrusted, sorted(labels.private), memory.superseded_by,
    )  # fmt: skip
