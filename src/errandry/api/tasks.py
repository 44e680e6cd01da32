"""Starting, steering, stopping and reading tasks."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from errandry.api import shapes as s
from errandry.api.artifacts.views import made_view
from errandry.api.earlier import earlier_in
from errandry.api.notice_context import context_for
from errandry.api.uploads import Uploads
from errandry.api.views import happening, summary_view, take_in, task_view
from errandry.core import events as e
from errandry.core.errors import Conflict, InvalidInput, NotFound
from errandry.core.events import FORGOTTEN
from errandry.core.ids import new_id
from errandry.core.labels import Labels
from errandry.core.limits import Budget
from errandry.core.operation import Phase
from errandry.core.task import State, task_of
from errandry.core.tool import Action
from errandry.engine.catalog import Catalog, proposed
from errandry.engine.driver import Driver
from errandry.engine.folders import Folders
from errandry.engine.pausing import is_paused
from errandry.engine.stopping import withdrawn
from errandry.ledger.ledger import Ledger

if TYPE_CHECKING:
    from errandry.engine.disk import Disk

_SETTLE_SECONDS = 10


class Tasks:
    def __init__(
        self,
        ledger: Ledger,
        catalog: Catalog,
        folders: Folders,
        driver: Driver,
        uploads: Path,
        prepare: Callable[[], Awaitable[None]],
        disk: "Disk | None" = None,
    ) -> None:
        self._ledger, self._catalog, self._folders = ledger, catalog, folders
        self._driver, self._uploads, self._prepare = driver, Uploads(uploads), prepare
        self._disk = disk

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [
            ("POST", "/api/uploads", self.upload),
            ("GET", "/api/tasks", self.all),
            ("POST", "/api/tasks", self.start),
            ("GET", "/api/tasks/{task}", self.show),
            ("GET", "/api/tasks/{task}/log", self.log),
            ("GET", "/api/tasks/{task}/messages", self.said),
            ("POST", "/api/tasks/{task}/messages", self.say),
            ("POST", "/api/tasks/{task}/cancel", self.cancel),
            ("POST", "/api/tasks/{task}/resume", self.resume),
            ("POST", "/api/tasks/{task}/undo", self.undo_all),
            ("POST", "/api/tasks/{task}/wake", self.wake),
            ("POST", "/api/operations/{op}/resolve", self.resolve),
            ("POST", "/api/operations/{op}/undo", self.undo),
        ]

    async def upload(self, name: str, content: AsyncIterator[bytes]) -> s.Upload:
        """Upload a file, to attach to a task within a day."""
        content = self._disk.metered(content) if self._disk else content
        return await self._uploads.take(name, content, self._ledger.now())

    async def start(self, body: s.NewTask) -> s.TaskView:
        """Start an errand."""
        return await self.start_from("", body)

    async def start_from(self, channel: str, body: s.NewTask) -> s.TaskView:
        if not body.text.strip():
            raise InvalidInput("The errand is empty. Say what you want done.")
        if body.max_spend is not None and not (body.max_spend.is_finite() and body.max_spend >= 0):
            raise InvalidInput("max_spend must be a number of dollars that is not negative.")
        await self._prepare()
        task_id, settings = body.id or new_id(), self._ledger.standing.settings
        if self._has_begun(task_id, lambda request: request.text == body.text):
            return self.show(task_id)

        files = self._uploads.named(body.files)
        turns, labels, folders = earlier_in(self._ledger, self._folders, body.chat)
        told = context_for(self._ledger, body.chat, body.about, channel, [x.task for x in turns])
        spend = settings.max_spend if body.max_spend is None else body.max_spend
        opened = e.Opened(
            body.chat or task_id,
            Budget(body.max_steps or settings.max_steps, spend),
            body.limits,
            labels | _labels_of(files) | told.labels,
            folders,
            e.Request(body.text, tuple(files), turns, tuple(told.notes)),
            channel=channel,
        )
        if files:
            self._folders.begin(task_id, files)
        cued = self._catalog.cued(" ".join([body.text, told.answered, *(x.request for x in turns)]))
        cued = self._catalog.cued_by(labels | told.labels) + cued
        reading = self._read_attachments(task_id, list(files))
        self._ledger.open(task_id, opened, *cued, *reading, also=told.events)
        return self.show(task_id)

    def start_by_rote(
        self,
        task_id: str,
        chat: str,
        title: str,
        labels: Labels,
        uploads: list[str],
        call: Callable[[str, list[str]], e.Proposed],
    ) -> s.TaskView:
        """Start a task that makes one `call`, given its operation's id and the files' names."""
        if self._has_begun(task_id, lambda request: request.title == title):
            return self.show(task_id)
        files, settings = self._uploads.named(uploads), self._ledger.standing.settings
        proposal = call(f"{task_id}.1", list(files))
        opened = e.Opened(
            chat,
            Budget(settings.max_steps, settings.max_spend),
            labels=labels | _labels_of(files),
            body=e.Request("Bring the dashboard up to date.", tuple(files), title=title),
            by_rote=True,
        )
        if files:
            self._folders.begin(task_id, files)
        self._ledger.open(task_id, opened, proposal)
        return self.show(task_id)

    def all(
        self, state: State | None = None, chat: str | None = None, limit: int | None = None
    ) -> list[s.TaskSummary]:
        """List tasks, newest first."""
        if limit is not None and not 0 <= limit < 1 << 31:
            raise InvalidInput("The limit must be a count that is not negative.")
        wanted = {key: str(value) for key, value in (("state", state), ("chat", chat)) if value}
        return [
            summary_view(row) for row in self._ledger.store.listings(limit, parent="", **wanted)
        ]

    def show(self, task: str) -> s.TaskView:
        """Show one task."""
        ledger = self._ledger
        folder = Path("tasks", task) if ledger.standing.tenancy else self._folders.of_task(task)
        now, transcript = ledger.task(task), ledger.transcript(task)
        view = task_view(now, transcript, self._catalog, folder, is_paused(ledger))
        made = ((ledger.artifacts.get(key), number) for key, number in now.made.items())
        view.artifacts = [made_view(one, number) for one, number in made if one.status == "kept"]
        # After a crash, one may not have been opened yet.
        if family := [*now.acted, *(one for one in now.subtasks if ledger.store.count(id=one))]:
            take_in(view, now, [self.show(one) for one in family])
        return view

    def log(self, task: str, last: int | None = None) -> list[s.Happening]:
        """List a task's proposals, decisions and outcomes: all, or only the `last` so many."""
        if last is not None and last < 1:
            raise InvalidInput("`last` must be a count of 1 or more.")
        events = self._ledger.task(task).seq
        last = last or events
        reach = 2 * last  # Some events are only bookkeeping.
        while True:
            entries = self._ledger.entries(task, max(events - reach, 0))
            found = [shown for entry in entries if (shown := happening(task, entry))]
            if len(found) >= last or reach >= events:
                return found[-last:]
            reach *= 2

    def said(self, task: str) -> list[s.Remark]:
        """List the owner's later messages to a task and the agent's questions, oldest first."""
        return [
            s.Remark(one.seq, s.moment(one.at), one.by, one.text, list(one.files))
            for one in self._ledger.transcript(task).remarks
        ]

    def wake(self, task: str) -> s.TaskView:
        """Have this host take a task on. A daemon has done so already."""
        view = self.show(task)
        for one in (task, *self._ledger.task(task).subtasks):
            self._driver.wake(one)
        return view

    def say(self, task: str, body: s.Message) -> s.TaskView:
        """Steer a task, or answer its question. Open cards and unused approvals are withdrawn."""
        if not (body.text.strip() or body.files):
            raise InvalidInput("The message is empty.")
        task = self._ledger.task(task).root  # It passes them on, but never to its research.
        remarks = self._ledger.transcript(task).remarks
        if same := next((one for one in remarks if one.key == body.id), None):
            if same.text not in (body.text, FORGOTTEN):
                raise Conflict(f"Another message has the id {body.id}.")
            return self.show(task)
        if ending := self._ledger.task(task).ending:
            raise Conflict(f"Task {task} is {ending}.")

        files = self._uploads.named(body.files)
        if files:  # First, so that no crash leaves a file there without its label.
            self._ledger.record(task, e.Labelled(_labels_of(files)))
        names = [self._folders.attach(task, name, path) for name, path in files.items()]
        now = self._ledger.task(task)
        said = e.OwnerSaid(
            e.Request(body.text, tuple(names)) if names else body.text, body.id or ""
        )
        reading = self._read_attachments(task, names, now.op_count)
        self._ledger.record(task, said, *withdrawn(now), *reading)
        for path in files.values():
            path.unlink()
        return self.show(task)

    async def cancel(self, task: str) -> s.TaskView:
        """Stop a task. Its receipts show what had already happened."""
        if self._ledger.task(task).state is not State.CANCELLED:
            self._ledger.record(task, e.StopRequested())
            self.wake(task)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_SETTLE_SECONDS):
                await self._ledger.until(task, lambda now: now.ending)
        return self.show(task)

    def resume(self, task: str) -> s.TaskView:
        """Try a failed task again, or give one that has used its budget as much again."""
        now, settings = self._ledger.task(task), self._ledger.standing.settings
        if now.parent:
            raise Conflict(f"Task {task} is a subtask. Its result has gone to task {now.parent}.")
        if now.state is not State.FAILED and self.show(task).needs != "budget":
            raise Conflict(f"Task {task} has neither failed nor used its budget.")
        events = (entry.event for entry in self._ledger.entries(task))
        first = next(events)
        assert isinstance(first, e.Opened)
        more = Budget(first.budget.steps, first.budget.spend or settings.max_spend)
        budget = Budget(now.steps + more.steps, (now.cost or 0) + more.spend)
        again: list[e.TaskEvent] = [e.Resumed(budget)]
        if now.by_rote:
            call = next(event for event in events if isinstance(event, e.Proposed))
            again.append(msgspec.structs.replace(call, op=now.next_op()))
        self._ledger.record(task, *again)
        return self.show(task)

    def resolve(self, op: str, body: s.Resolution) -> s.TaskView:
        """Say whether an operation with an unknown outcome happened."""
        task = self._ledger.task(task_of(op))
        if op not in [unsure.id for unsure in task.in_phase(Phase.UNSURE)]:
            raise NotFound(f"No operation {op!r} is waiting for you to say what happened.")
        summary = self._ledger.transcript(task.id).summary(op)
        did = "did" if body.happened else "did not"
        words = f"It was interrupted. The owner says that it {did} happen."
        words += task.ops[op].caveat * (not body.happened)
        events: list[e.TaskEvent] = [
            (e.Done if body.happened else e.Failed)(op, body=e.Report(words))
        ]
        if task.ops[op].by == "command" and not task.ending:
            events.append(e.Noted(body=f"{summary}: {words}"))
        self._ledger.record(task.id, *events)
        return self.show(task.id)

    async def undo(self, op: str) -> s.TaskView:
        """Take back an operation whose receipt offers it."""
        task = self._ledger.task(task_of(op))
        self._refuse_if_pruned(task.id)
        done = task.receipts.get(op)
        if done is None or not any(x.can_undo for x in self.show(task.id).receipts if x.op == op):
            raise Conflict(f"Operation {op!r} cannot be undone. A receipt says when one can.")
        transcript, undo = self._ledger.transcript(task.id), task.next_op()
        call = self._catalog.stored(done, transcript)
        action = msgspec.structs.replace(call.action, summary=f"Undo: {transcript.summary(op)}")
        self._ledger.record(
            task.id, proposed(undo, done.tool, call.arguments, action, done.effect, "owner", op)
        )
        await self._ledger.until(
            task.id, lambda now: undo not in now.ops or now.ops[undo].phase is Phase.UNSURE
        )
        if self._ledger.task(task.id).receipts[undo].phase is not Phase.DONE:
            raise Conflict(f"It was not undone. {self._ledger.transcript(task.id).evidence[undo]}")
        return self.show(task.id)

    async def undo_all(self, task: str) -> s.TaskView:
        """Take back all that a task did and that can be undone, the latest first."""
        self._refuse_if_pruned(task)
        receipts = [receipt for receipt in self.show(task).receipts if receipt.can_undo]
        if not receipts:
            raise Conflict(f"Task {task} has done nothing that can be undone.")
        problems = []
        for receipt in reversed(receipts):
            try:
                await self.undo(receipt.op)
            except (Conflict, InvalidInput) as error:
                problems.append(f"{receipt.op} ({receipt.summary}): {error}")
        if problems:
            count = f"{len(receipts) - len(problems)} of {len(receipts)} were undone."
            raise Conflict("\n".join([count, *problems]))
        return self.show(task)

    def _has_begun(self, task_id: str, is_same: Callable[[e.Request], bool]) -> bool:
        """Whether this is a request sent again. An id that something else has is refused."""
        with contextlib.suppress(NotFound):
            if not is_same(self._ledger.transcript(task_id).request):
                raise Conflict(f"Another errand has the id {task_id}.")
            return True
        if self._ledger.routines.find(task_id):  # They would share their grants.
            raise Conflict(f"A schedule or a watch has the id {task_id}.")
        return False

    def _refuse_if_pruned(self, task: str) -> None:
        if self._ledger.task(task).pruned:
            raise Conflict(f"Task {task} was pruned, so nothing of it can be undone.")

    def _read_attachments(self, task_id: str, names: list[str], ops: int = 0) -> list[e.TaskEvent]:
        """Read them before the next step, so that no model has to think of it."""
        reader = next(tool for tool in self._catalog.tools.values() if tool.reads_attachments)
        events: list[e.TaskEvent] = []
        for number, name in enumerate(names, start=ops + 1):
            arguments = msgspec.json.encode({"path": f"/work/{name}"}).decode()
            op, action = f"{task_id}.{number}", Action(f"The owner attached /work/{name}.")
            events.append(proposed(op, reader.name, arguments, action, reader.effect, "errandry"))
        return events


def _labels_of(files: Collection[str]) -> Labels:
    return Labels(frozenset(f"file:{name}" for name in files), untrusted=bool(files))
