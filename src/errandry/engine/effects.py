"""From a started call to its outcome. `started` is on disk before the work begins."""

import asyncio
import contextlib
import functools
import inspect
import logging
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, assert_never

from msgspec.structs import replace

from errandry.cell.trouble import SandboxError
from errandry.core import events as e
from errandry.core.errors import Conflict, ErrandryError, InvalidInput, NotFound, ToolError
from errandry.core.excerpt import with_handle
from errandry.core.labels import CLEAN
from errandry.core.operation import Operation, Phase
from errandry.core.task import Task, task_of
from errandry.core.tool import (
    Effect,
    FromPage,
    Given,
    InBrowser,
    InCell,
    InExtension,
    InHost,
    InProgram,
    InShell,
    Job,
    OverHttp,
    Publishing,
    Result,
)
from errandry.egress.dial import NotSent
from errandry.engine import setbacks
from errandry.engine.browsing.calls import Browsing
from errandry.engine.callouts import Callouts
from errandry.engine.catalog import Catalog, StoredCall
from errandry.engine.desk import TaskDesk
from errandry.engine.folders import Folders, Mounted
from errandry.engine.gate import Gate
from errandry.engine.judge import Judged, is_rewound
from errandry.engine.memory.keeping import Memories
from errandry.engine.pausing import timeout_unless_paused
from errandry.engine.routines import catching_up
from errandry.engine.routines.making import Routines
from errandry.engine.runners import Runners
from errandry.engine.scripts import Script
from errandry.ledger.ledger import Ledger, SideEvent

MAX_BACKGROUND = 8
MAX_RESULT_CHARS = 1_100_000
_FINISH_SECONDS = 3
_NOTHING_HAPPENED = (ToolError, InvalidInput, NotSent, SandboxError)
_MAY_RETURN = "If the worker that first began it is only paused, it could still come back."

log = logging.getLogger(__name__)


@dataclass
class _Running:
    work: asyncio.Task[None]
    lasting: bool
    output: Callable[[], str] = lambda: ""


class _Worked(NamedTuple):
    """The `source` is set if the result came from a place on the web."""

    result: Result
    source: str = ""
    also: Sequence[SideEvent] = ()
    made: tuple[str, int] | None = None


class Effects:
    def __init__(
        self,
        ledger: Ledger,
        catalog: Catalog,
        folders: Folders,
        runners: Runners,
        callouts: Callouts,
        routines: Routines,
        memories: Memories,
        browsing: Browsing,
        gate: Callable[[str, str], Gate],
        page_size: Callable[[bool], int],
    ) -> None:
        self._ledger, self._catalog, self._folders = ledger, catalog, folders
        self._runners, self._gate, self._page_size = runners, gate, page_size
        self._callouts, self._routines, self._memories = callouts, routines, memories
        self._browsing = browsing
        self._running: dict[str, _Running] = {}

    def running(self, task_id: str | None = None) -> list[str]:
        return [op for op in self._running if task_id in (None, task_of(op))]

    def check_room(self, task: Task, call: StoredCall) -> None:
        if isinstance(call.tool.work, InShell) and len(self.running(task.id)) >= MAX_BACKGROUND:
            raise ToolError(f"{MAX_BACKGROUND} commands are running already. Stop one, or wait.")

    def start(
        self, task: Task, op: Operation, call: StoredCall, mounted: Mounted, judged: Judged | None
    ) -> None:
        """Record the start, with the decision if that is new, and set the work going."""
        events: list[e.TaskEvent] = [judged.event] if judged else []
        if not task.labels.covers(labels := mounted.labels | call.labels):
            events.append(e.Labelled(labels))  # Before the work, so that they reach its folders.
        events.append(e.Started(op.id, reads=tuple(mounted.reads), writes=tuple(mounted.writes)))
        also: list[SideEvent] = [*judged.spent] if judged else []
        if at_once := _at_once(call):
            done, arranged = self._at_desk(op, call, at_once)
            events, also = events + done, also + arranged
            also += catching_up.doubting(arranged) if is_rewound(self._ledger, task) else ()
        self._ledger.record(task.id, *events, also=also)
        if not at_once:
            self._folders.occupy(task.id, op.id, mounted)
            work = asyncio.create_task(self._carry_out(op, call, mounted))
            work.add_done_callback(lambda _: self._release(op.id, work))
            self._running[op.id] = _Running(work, op.lasting)

    async def stop(self, ops: list[str], grace: float | None = 0) -> None:
        """End running work, after `grace` seconds in the foreground or, with None, all it takes.

        A lasting effect always gets a moment, so that its outcome is known.
        """

        async def end(op: str, running: _Running) -> None:
            patience = None if grace is None else max(grace, _FINISH_SECONDS * running.lasting)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    await self._ledger.until(
                        task_of(op), lambda task: op not in self._running or task.ops[op].deadline
                    )
            running.work.cancel()
            await asyncio.wait([running.work])

        await asyncio.gather(*(end(op, self._running[op]) for op in ops))

    def orphan(self, task: Task) -> Operation | None:
        """An operation that was started, and that nothing in this process is carrying out."""
        for op in task.in_phase(Phase.STARTED):
            if (op.parent if op.by == "command" else op.id) not in self._running:
                return op
        return None

    def _desk(self, op: Operation, call: StoredCall) -> TaskDesk:
        task, tools = self._ledger.task(task_of(op.id)), self._catalog.findable
        keeping = self._routines, self._folders.gallery, self._memories
        size = self._page_size(bool(task.parent))
        return TaskDesk(self._ledger, *keeping, task, op, call, tools, size, self._cancel)

    def _at_desk(
        self, op: Operation, call: StoredCall, function: Callable[..., Result]
    ) -> tuple[list[e.TaskEvent], list[SideEvent]]:
        desk = self._desk(op, call)
        try:
            result = function(call.args, desk)
        except (ToolError, InvalidInput, NotFound, Conflict) as error:
            seen = [event for event in desk.events if isinstance(event, e.Labelled)]
            return [*seen, self._outcome(e.Failed, op, call, Result(str(error)))], []
        return [*desk.events, self._outcome(e.Done, op, call, result)], desk.also

    async def _carry_out(self, op: Operation, call: StoredCall, mounted: Mounted) -> None:
        also: Sequence[SideEvent] = ()
        try:
            result, source, also, made = await self._work(op, call, mounted)
            if op.by == "owner" and self._ledger.task(task_of(op.id)).receipts[op.parent].contested:
                result = replace(result, text=f"{result.text} {_MAY_RETURN}")
            done = self._outcome(e.Done, op, call, result, source)
            events: list[e.TaskEvent] = [replace(done, made=made)]
        except (Exception, asyncio.CancelledError) as error:
            events = self._failure(self._ledger.task(task_of(op.id)).ops[op.id], call, error)
        if isinstance(call.tool.work, InBrowser | FromPage):
            events += self._browsing.sequel(op, events[0])
        try:
            self._ledger.record(task_of(op.id), *events, also=also)
        except ErrandryError as error:  # It stays `started`, and is recovered as after a crash.
            log.error("The outcome of %s could not be recorded: %s", op.id, error)
        self._release(op.id, asyncio.current_task())

    def _failure(self, op: Operation, call: StoredCall, error: BaseException) -> list[e.TaskEvent]:
        why = str(error)
        if isinstance(error, asyncio.CancelledError):
            why = f"{self._running[op.id].output()}\nIt was stopped before it ended.".lstrip()
        elif not isinstance(error, ErrandryError):
            log.error("Operation %s crashed", op.id, exc_info=error)
            why = f"Errandry itself failed here ({type(error).__name__}). See its log."
        if call.accounts:
            if events := setbacks.after_failure(self._ledger, op, error, why):
                return events
        elif op.unsettled or (op.lasting and not isinstance(error, _NOTHING_HAPPENED)):
            return [e.Lost(op.id, why)]
        return [self._outcome(e.Failed, op, call, Result(why))]

    async def _work(self, op: Operation, call: StoredCall, mounted: Mounted) -> _Worked:
        match work := call.tool.work:
            case Publishing():
                result, also, made = await self._callouts.publish(op, call, mounted.plan())
                return _Worked(result, also=also, made=made)
            case InCell():
                result, moved = await self._callouts.work(op, call, mounted.plan())
                return _Worked(result, also=moved)
            case OverHttp():
                gate = self._gate(op.id, op.tool)
                result, url = await self._runners.over_http(work, call, Job(op.id), gate)
                return _Worked(result, "" if work.provider else str(url))
            case InBrowser() | FromPage():
                return _Worked(*await self._browsing.work(op, call))
            case InExtension():
                return _Worked(await work.run(op.id, Given(call.arguments)))
            case InProgram():
                return _Worked(await work.run(call.args))
            case InHost():
                return _Worked(await self._in_host(work, op, call))
            case InShell():
                return _Worked(await self._in_shell(work, op, call, mounted))
            case _:
                assert_never(work)

    async def _in_host(self, work: InHost, op: Operation, call: StoredCall) -> Result:
        desk = self._desk(op, call)
        try:
            result: Result = await pkgutil.resolve_name(work.function)(call.args, desk)
            return result
        finally:
            self._ledger.record(task_of(op.id), *desk.events)

    async def _in_shell(
        self, work: InShell[Any], op: Operation, call: StoredCall, mounted: Mounted
    ) -> Result:
        def watch(output: Callable[[], str]) -> None:
            self._running[op.id].output = output

        patience = self._ledger.standing.settings.foreground_seconds
        timer = asyncio.get_running_loop().call_later(
            0 if work.background(call.args) else patience, self._detach, op, call
        )
        try:
            plan, gate = mounted.plan(proxy=True), self._gate(op.id, "")
            # What is installed reaches every later task, so nothing of the owner's may reach it.
            installs = op.effect is Effect.INSTALL
            script = None if installs else Script(self._ledger, self._catalog, self._folders, op.id)
            command = work.command(call.args)
            timeout = functools.partial(timeout_unless_paused, self._ledger)
            ran = await self._runners.in_shell(command, plan, gate.admit, script, watch, timeout)
            return Result(str(ran))
        finally:
            timer.cancel()

    def _detach(self, op: Operation, call: StoredCall) -> None:
        text = (
            f"{self._running[op.id].output()}\n[Still running in the background, with the handle"
            f" {op.id}. You will be told when it ends; until then, work on or just reply.]"
        )
        deadline = self._ledger.now() + self._ledger.standing.settings.command_seconds
        report = self._outcome(e.Done, op, call, Result(text.lstrip())).body
        self._ledger.record(task_of(op.id), e.Detached(op.id, deadline, report))

    def _outcome(
        self,
        kind: type[e.Done | e.Failed],
        op: Operation,
        call: StoredCall,
        result: Result,
        source: str = "",
    ) -> e.Done | e.Failed:
        tool, task_id = call.tool, task_of(op.id)
        size = self._page_size(bool(self._ledger.task(task_id).parent))
        text, words = result.text[:MAX_RESULT_CHARS], self._ledger.transcript(task_id).trail.words
        short = with_handle(text, size, "".join(words[-1:]), op.id)
        labels = call.labels_of_failure if kind is e.Failed else CLEAN
        known = self._ledger.task(task_id).labels | labels
        untrusted = known.untrusted or isinstance(tool.work, InHost)
        only_ours = tool.effect is Effect.OWN and not isinstance(tool.work, Publishing)
        if not source and untrusted and not only_ours:
            source = call.action.summary[:80]
        report = e.Report(
            text, short, source, result.images, result.links, tool.links, result.people,
            result.hits, result.recognised,
        )  # fmt: skip
        return kind(op.id, labels, report)

    def _cancel(self, op: str) -> None:
        self._running[op].work.cancel()

    def _release(self, op: str, work: asyncio.Task[None] | None) -> None:
        if op in self._running and self._running[op].work is work:
            del self._running[op]
            self._folders.vacate(op)
            self._ledger.announce(task_of(op))


def _at_once(call: StoredCall) -> Callable[..., Result] | None:
    """The host function of a call whose start and outcome are one commit."""
    if not isinstance(call.tool.work, InHost):
        return None
    function: Callable[..., Result] = pkgutil.resolve_name(call.tool.work.function)
    return None if inspect.iscoroutinefunction(function) else function
