"""From a started call to a new version: made in one cell, checked in another, and then kept.

Its files are in place before the events that name them, and those commit with the call's result.
So a crash leaves a whole version or none, and the call can simply be made again.
"""

import asyncio
import contextlib
import shutil
import weakref
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from errandry import durable
from errandry.cell.launch import Sandbox
from errandry.cell.plan import Mount, Plan
from errandry.core import events as e
from errandry.core.artifacts import drafts as d
from errandry.core.artifacts.artifact import Artifact, ArtifactEvent, Edition, Published, Verified
from errandry.core.artifacts.words import announcement
from errandry.core.errors import Conflict, ToolError
from errandry.core.ids import id_from, new_id
from errandry.core.operation import Operation, Phase
from errandry.core.places import folders_of
from errandry.core.quoting import one_line
from errandry.core.task import task_of
from errandry.core.tool import Job, Publishing, Result
from errandry.engine.artifacts.checking import Checking, emptied
from errandry.engine.artifacts.gallery import DRAFTS, Gallery
from errandry.engine.artifacts.intake import measure, take_in
from errandry.engine.catalog import Catalog, StoredCall
from errandry.engine.workers import run_worker
from errandry.engine.zone import zone_of
from errandry.kits.shelf import Fitting, Shelf
from errandry.ledger.ledger import Ledger

_MAX_MADE_BY_A_TASK = 100
_RECEIPTS_KEPT = 100


class Release(NamedTuple):
    """`events` must be recorded with the result, before anything is awaited."""

    result: Result
    events: list[ArtifactEvent]
    made: tuple[str, int] | None = None


class Publisher:
    def __init__(
        self, ledger: Ledger, catalog: Catalog, gallery: Gallery, sandbox: Sandbox, shelf: Shelf
    ) -> None:
        self._ledger, self._catalog, self._gallery = ledger, catalog, gallery
        self._sandbox, self._shelf, self._checking = sandbox, shelf, Checking(sandbox, shelf)
        self._turns = weakref.WeakValueDictionary[str, asyncio.Lock]()

    async def publish(self, op: Operation, call: StoredCall, plan: Plan, job: Job) -> Release:
        wanted = getattr(call.args, "artifact", "").strip()
        key = self._gallery.get(wanted).id if wanted else id_from(job.key)
        if not wanted and len(self._ledger.task(task_of(op.id)).made) >= _MAX_MADE_BY_A_TASK:
            raise ToolError(f"One task can make {_MAX_MADE_BY_A_TASK} artifacts at most.")
        # Each version builds on the one before, so two are never made at once.
        async with self._turns.setdefault(key, asyncio.Lock()):
            before = self._gallery.get(key) if wanted else None
            task = self._ledger.task(task_of(op.id))
            if before and task.by_rote and task.routine and not before.latest.edition.feeds:
                raise ToolError(
                    f"Nothing new can come, since {before.name} reads no folder any more. End"
                    " the schedule, or ask in the chat to have it read one."
                )
            with self._drafting() as folder:
                return await self._publish(key, before, op, call, plan, job, folder)

    async def check_again(self, key: str) -> None:
        """Check the latest version anew, as after a check that could not be made."""
        async with self._turns.setdefault(key, asyncio.Lock()):
            latest = self._gallery.get(key).latest
            if not isinstance(work := self._catalog.work_of(latest.tool), Publishing):
                raise Conflict(f"The tool that made it, {latest.tool}, is gone.")
            subject = d.Subject(latest.kind, latest.edition.file)
            made, seen = (x(key, latest.number) for x in (self._gallery.made, self._gallery.seen))
            with self._drafting() as folder:
                verified = await self._checking.check(
                    work.check, subject, self._job(key), latest.number, made, folder / "seen"
                )
                self._gallery.get(key)
                if any((folder / "seen").iterdir()):
                    shutil.rmtree(seen, ignore_errors=True)
                    (folder / "seen").replace(seen)
            self._ledger.arrange(verified)

    async def _publish(
        self,
        key: str,
        before: Artifact | None,
        op: Operation,
        call: StoredCall,
        plan: Plan,
        job: Job,
        folder: Path,
    ) -> Release:
        work = call.tool.work
        assert isinstance(work, Publishing)
        task_id, made = task_of(op.id), folder / "made"
        mounts, previous, feeds = [Mount(made, d.OUT, writable=True)], None, call.action.folders
        if before:
            if not self._ledger.task(task_id).labels.covers(before.labels):
                self._ledger.record(task_id, e.Labelled(before.labels))
            previous = self._gallery.current(before)
            mounts.append(Mount(previous, d.PREVIOUS))
            feeds += folders_of(before.latest.edition.feeds)
        plan, order = replace(plan, mounts=(*plan.mounts, *mounts)), call.order(work.function, job)

        async def make(kits: Fitting) -> d.Draft:
            emptied(self._sandbox, made)
            seconds = call.tool.timeout
            return await run_worker(self._sandbox, order, plan, d.Draft, seconds, kits=kits)

        draft = await self._shelf.run(make)
        if draft.kind == "dashboard" and not work.renews:  # Its script runs without asking.
            raise ToolError("The artifact's maker gave a malformed result.")
        if before and draft.kind != before.latest.kind:
            raise ToolError(
                f"Artifact {key} is {before.name}, and keeps its kind. For a"
                f" {d.KIND_WORDS[draft.kind]}, leave `artifact` out."
            )
        if before and draft.same:
            stays = f"Nothing is new, so {before.name} stays at version {before.latest.number}."
            return Release(Result(f"{stays} {draft.summary[: d.MAX_SUMMARY_CHARS]}".strip()), [])
        await asyncio.to_thread(take_in, made, previous)
        size, sha256 = await asyncio.to_thread(measure, draft, made, set(feeds))
        number, subject = (
            before.latest.number + 1 if before else 1,
            d.Subject(draft.kind, draft.file),
        )
        verified = await self._checking.check(
            work.check, subject, self._job(key), number, made, folder / "seen"
        )

        task = self._ledger.task(task_id)
        edition = self._edition(task_id, draft, size, sha256)
        published = Published(
            key, number, draft.kind, task.chat, op.id, op.tool, task.labels, edition
        )
        artifact = self._with(published, verified, self._gallery.get(key) if before else None)
        self._keep(folder, self._gallery.made(key, number).parent)
        text = announcement(artifact, draft.advice, to_owner=task.by_rote)
        return Release(Result(text), [published, verified], (key, number))

    def _edition(self, task_id: str, draft: d.Draft, size: int, sha256: str) -> Edition:
        """Its provenance comes from the journal, whatever the model or the maker claims."""
        task, transcript = self._ledger.task(task_id), self._ledger.transcript(task_id)
        done = [op.id for op in task.receipts.values() if op.phase is Phase.DONE]
        return Edition(
            one_line(draft.title, d.MAX_TITLE_CHARS),
            draft.file,
            size,
            sha256,
            draft.summary,
            tuple((op, summary) for summary, op in transcript.inputs.items()),
            tuple((op, one_line(transcript.summary(op), 200)) for op in done[-_RECEIPTS_KEPT:]),
            draft.items,
            draft.data,
            draft.feeds,
        )

    def _with(self, published: Published, verified: Verified, before: Artifact | None) -> Artifact:
        now = self._ledger.now()
        artifact = before.after(now, published) if before else Artifact.begin(now, published)
        return artifact.after(now, verified)

    def _keep(self, folder: Path, place: Path) -> None:
        """A host that was replaced fails here: it has lost the ledger, or else its draft."""
        self._ledger.store.position()
        with contextlib.suppress(FileNotFoundError):  # A crash may leave one that no event names.
            shutil.rmtree(place.replace(folder / "stale"))
        place.parent.mkdir(exist_ok=True)
        folder.replace(place)
        for path in (place, place.parent, self._gallery.root):
            durable.sync(path)

    def _job(self, key: str) -> Job:
        standing = self._ledger.standing
        zone, layouts = zone_of(standing.settings), dict(standing.layouts)
        return Job(key, now=self._ledger.now(), zone=zone, layouts=layouts)

    @contextlib.contextmanager
    def _drafting(self) -> Iterator[Path]:
        folder = self._gallery.root / DRAFTS / new_id()
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
