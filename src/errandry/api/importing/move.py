"""One move: putting each of another agent's belongings in its place, or saying why not."""

import asyncio
import contextlib
import functools
import hashlib
import zoneinfo
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from errandry.api.extensions.operations import Extensions
from errandry.api.extensions.shapes import NewServer
from errandry.api.importing.choosing import Choosing
from errandry.api.importing.shapes import ImportedItem, Outcome
from errandry.api.memory.importing import Importing
from errandry.api.memory.shapes import Entries, MemoryEntry
from errandry.api.model_shapes import Role
from errandry.api.models import Models
from errandry.api.schedules import times_of
from errandry.api.setup import Setup
from errandry.api.shapes import moment
from errandry.api.skills.intake import bundle_at, read_manuals
from errandry.cell.launch import Sandbox
from errandry.core import belongings as b
from errandry.core.chat import MAIN
from errandry.core.errors import ErrandryError, InvalidInput
from errandry.core.extensions.server import Server
from errandry.core.extensions.terms import checked_name
from errandry.core.ids import id_from
from errandry.core.labels import UNTRUSTED
from errandry.core.quoting import one_line
from errandry.core.routines.events import Paused, Terms
from errandry.core.routines.times import TimeWords
from errandry.core.skills.bundle import Bundle, bundled, slug, written
from errandry.core.timing_words import in_words
from errandry.engine.routines.making import Routines
from errandry.engine.skills.library import Library
from errandry.ledger.database import StorageError
from errandry.ledger.ledger import Ledger

MAX_INSTRUCTION_CHARS = 8000
MAX_JOBS = 500
_REMOVED = "It has been here, and was removed."


@dataclass(frozen=True)
class Places:
    """Where belongings go."""

    ledger: Ledger
    sandbox: Sandbox
    setup: Setup
    models: Models
    memories: Importing
    extensions: Extensions
    routines: Routines


@dataclass
class Move:
    """A `dry` one makes the same checks, and stops short of each change."""

    to: Places
    agent: b.Agent
    packed: b.Belongings
    dry: bool
    items: list[ImportedItem] = field(default_factory=list)

    def tell(self, kind: b.Kind, name: str, outcome: Outcome, detail: str = "") -> None:
        name, detail = (b.without_keys(text, self.packed.keys) for text in (name, detail))
        self.items.append(ImportedItem(kind, one_line(name, 200) or "(no name)", outcome, detail))

    async def memories(self, changed_at: Mapping[str, float]) -> None:
        """An id comes from the words, so that a line which has moved in its file is the same."""
        files: dict[str, dict[str, MemoryEntry]] = defaultdict(dict)
        seen = set()
        for one in self.packed.memories:
            key = f"{self.agent}-{hashlib.sha256(one.text.encode()).hexdigest()[:12]}"
            key += f"-{one.date:%Y%m%d}" if one.date else ""
            if key not in seen:
                seen.add(key)
                file = one.file.removeprefix(b.WORKSPACE)
                at = one.date or moment(min(changed_at[one.file], self.to.ledger.now()))
                group = "memory/*.md" if one.date and file.startswith("memory/2") else file
                files[group][key] = MemoryEntry(one.text, key, at, self.agent, untrusted=True)
        for file, entries in files.items():
            with self._or_left("memories", file):
                got = await self.to.memories.entries(Entries([*entries.values()], self.dry))
                counts = {"new": got.added, "here already": got.known, "forgotten": got.forgotten}
                said = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
                self.tell("memories", file, "new" if got.added else "there", f"{said}.")

    def instructions(self) -> None:
        """They follow the owner's own. A file is never cut: one with no room becomes a skill."""
        title, before = b.TITLES[self.agent], self.to.setup.settings().instructions
        text = before
        for file, words in self.packed.instructions.items():
            head = f"From {title}'s {file}:"
            longer = f"{text}\n\n{head}\n{words}".strip()
            if f"{head}\n{words}" in text:
                self.tell("instructions", file, "there")
            elif head in text:
                self.tell("instructions", file, "left", "An edited or older text of it is here.")
            elif len(longer) <= MAX_INSTRUCTION_CHARS:
                text = longer
                self.tell("instructions", file, "new", f"{len(words):,} characters.")
            else:
                name = slug(f"{self.agent} {file.removesuffix('.md')}")
                with self._or_left("instructions", file):
                    about = f"The standing instructions that {title} had in {file}."
                    self._skill(bundled(written(name, about, words)))
                    room = f"{MAX_INSTRUCTION_CHARS:,} characters of instructions"
                    raise InvalidInput(f"It is past the {room}, so it is the skill {name}.")
        if text != before and not self.dry:
            self.to.setup.change({"instructions": text})

    async def skills(self, paths: Sequence[Path]) -> None:
        unwanted = {slug(name): why for name, why in self.packed.unwanted_skills.items()}
        taken, skipped = set(), defaultdict[str, list[str]](list)
        for path, manual in zip(paths, await read_manuals(self.to.sandbox, paths), strict=True):
            name = slug(path.parent.name) if isinstance(manual, str) else manual.name
            if why := unwanted.get(name):
                skipped[why].append(name)
            elif name in taken:
                self.tell("skill", name, "left", "Another of this name comes first.")
            else:
                with self._or_left("skill", name):
                    bundle = await bundle_at(path, manual)
                    self._skill(await asyncio.to_thread(_without_keys, bundle, self.packed.keys))
                    taken.add(name)
        for why, names in skipped.items():
            advice = f"`errandry skills add` takes any of them: {', '.join(names)}."
            self.tell("skill", f"{len(names)} more", "left", f"{why} {advice}")

    def zone(self) -> None:
        zone, own = self.packed.zone, self.to.setup.settings().zone
        if own and zone:
            kept = "" if own == zone else f"Yours stays: {own}."
            self.tell("setting", f"zone {zone}", "left" if kept else "there", kept)
        elif zone and zone not in zoneinfo.available_timezones():
            self.tell("setting", f"zone {zone}", "left", "It is no time zone like Europe/Berlin.")
        elif zone:
            if not self.dry:
                self.to.setup.change({"zone": zone})
            self.tell("setting", f"zone {zone}", "new")

    async def models(self) -> None:
        """A fallback comes only with its main model, or prompts would go somewhere new."""
        roles: list[Role] = ["main", "fallback"]
        choosing = Choosing(self.to.setup, self.to.models, self.dry)
        for choice in self.packed.models:
            name = f"model {choice.provider}:{choice.name}"
            with self._or_left("setting", name):
                if not roles:
                    raise InvalidInput("Only one fallback comes, and only with its main model.")
                (role, *later), roles = roles, []  # If it is refused, none follows.
                self.tell("setting", name, *await choosing.take(role, choice))
                roles = later

    async def servers(self) -> None:
        there = {one.name for one in self.to.extensions.all()}
        for one in self.packed.servers:
            with self._or_left("server", one.name):
                name = checked_name(slug(one.name))
                if name in there:
                    self.tell("server", name, "there", "One of this name is here, and stays.")
                    continue
                if self.to.ledger.extensions.find(name):
                    raise InvalidInput(_REMOVED)
                server = Server(one.command, one.url, one.env, one.headers).checked()
                if not self.dry:
                    new = NewServer(
                        name=name, command=list(one.command), url=one.url, env=one.env,
                        headers=one.headers, enabled=False,
                    )  # fmt: skip
                    await self.to.extensions.add_server(new)
                there.add(name)
                steps = [f"`errandry secrets set {key} --host HOST`" for key in server.secrets]
                steps.append(f"`errandry mcp enable {name}`")
                self.tell("server", name, "new", f"Switched off. To use it: {', '.join(steps)}.")

    async def schedules(self) -> None:
        """Each is made and paused in one transaction. Its errand is not the owner's own words."""
        ledger, seen = self.to.ledger, set()
        for number, job in enumerate(self.packed.jobs):
            with self._or_left("schedule", job.title):
                key = id_from(f"{self.agent}/{job.key}")
                if (before := ledger.routines.find(key)) and before.status == "ended":
                    raise InvalidInput("It has been here, and has ended.")
                if before or key in seen:
                    self.tell("schedule", job.title, "there")
                    continue
                if number >= MAX_JOBS:
                    raise InvalidInput(f"At most {MAX_JOBS} schedules come.")
                times = await times_of(self.to.sandbox, TimeWords(job.when), job.zone, ledger.now())
                terms = Terms("schedule", one_line(job.title, 200), times.timing, job.errand)
                _, events = self.to.routines.making(terms, MAIN, labels=UNTRUSTED, key=key)
                if not self.dry:
                    ledger.arrange(*events, Paused(key, f"It came from {b.TITLES[self.agent]}."))
                seen.add(key)
                assert times.timing is not None
                said = f"Paused: {in_words(times.timing)}. {job.remark}".strip()
                self.tell("schedule", job.title, "new", f"{said} `errandry schedule resume {key}`")

    def _skill(self, bundle: Bundle) -> None:
        """Its id comes from its text, so one that the owner has removed does not come again."""
        ledger, name, digest = self.to.ledger, bundle.manual.name, bundle.digest
        if ledger.skills.all("draft", "active", "off", containing=digest, limit=1):
            self.tell("skill", name, "there")
            return
        if ledger.skills.find(key := id_from(f"skill/{digest}")):
            raise InvalidInput(_REMOVED)
        library = Library(ledger)
        draft, events = library.adding(bundle, self.agent, labels=UNTRUSTED, key=key)
        said = "A draft" + ", to replace the one of this name" * bool(library.replaced_by(draft))
        if not self.dry:
            ledger.arrange(*events)
        self.tell("skill", name, "new", " ".join((f"{said}.", *bundle.manual.remarks)))

    @contextlib.contextmanager
    def _or_left(self, kind: b.Kind, name: str) -> Iterator[None]:
        try:
            yield
        except StorageError:
            raise
        except ErrandryError as error:
            self.tell(kind, name, "left", str(error))


def _without_keys(bundle: Bundle, keys: list[str]) -> Bundle:
    """A file that is not UTF-8 cannot be mended, so with a key it is left out whole."""
    manual, struck = bundle.manual, functools.partial(b.without_keys, keys=keys)
    head, rest = struck(manual.text[: manual.start]), struck(manual.text[manual.start :])
    files, dropped = [], []
    for file in bundle.files:
        letters = file.data.replace(b"\0", b"").decode("latin-1")
        if struck(letters) == letters:
            files.append(replace(file, text=struck(file.text)))
        else:
            dropped.append(f"{file.path} seems to hold a key, and was left out.")
    if (head + rest, tuple(files)) == (manual.text, bundle.files):
        return bundle
    remarks = (*map(struck, manual.remarks), "What looks like a key was struck from it.", *dropped)
    manual = replace(manual, text=head + rest, start=len(head), remarks=remarks)
    return Bundle(replace(manual, description=struck(manual.description)), tuple(files))
