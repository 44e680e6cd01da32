"""The work of an extension's tools, and keeping the catalog in step with the extensions.

A server's cell is kept for the next call of the same task. A connector gets a fresh one each time.
"""

import asyncio
import contextlib
from collections.abc import Iterator

from errandry.cell.peer import CellLost
from errandry.core.errors import ErrandryError, ToolError
from errandry.core.extensions.extension import Added, Extension, ExtensionEvent, Switched
from errandry.core.extensions.terms import Listed
from errandry.core.task import task_of
from errandry.core.tool import Given, InExtension, Result
from errandry.engine.catalog import Catalog
from errandry.engine.extensions import keeping
from errandry.engine.extensions.declaring import declared
from errandry.engine.extensions.gate import ExtensionGate, Leave
from errandry.engine.extensions.idling import IdleCells
from errandry.engine.extensions.orders import Call, Outcome
from errandry.engine.extensions.session import Session
from errandry.engine.extensions.starting import Starter, WillNotStart
from errandry.ledger.ledger import Ledger, SideEvent
from errandry.sentinel.decide import Case

_MAX_STRIKES = 3


class Calls:
    def __init__(self, ledger: Ledger, catalog: Catalog, starter: Starter) -> None:
        self._ledger, self._book = ledger, ledger.extensions
        self._catalog, self._starter = catalog, starter
        self._declared: dict[str, list[str]] = {}
        self._idle = IdleCells(ledger)

    @property
    def busy(self) -> bool:
        """Whether a server waits for its task's next call."""
        return len(self._idle) > 0

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        for extension in reversed(self._book.all("on")):
            self._declare(extension)
        try:
            with self._ledger.observing(self._observe), self._ledger.listening(self._idle.follow):
                yield
        finally:
            self._idle.close()

    async def run(self, extension: Extension, tool: Listed, op_id: str, args: Given) -> Result:
        """Raises ToolError only if nothing has changed outside."""
        task_id, seconds = task_of(op_id), extension.bounds.seconds
        session = self._idle.take(task_id, extension.id) or await self._start(extension, task_id)
        try:
            gate = self._starter.gate(self._leave(extension, tool, op_id))
        except ToolError:
            session.close()
            raise
        try:
            call = Call(tool.name, args.json, tool.schema)
            outcome = await session.ask("call", call, Outcome, gate, seconds)
        except (TimeoutError, ErrandryError) as error:
            why = str(error) or f"It was stopped after {seconds} seconds."
            why = f"{why}\n{gate.trouble}".strip()
            why += self._strike(extension, task_id, why, gate.online)
            raise (CellLost if _may_have_acted(gate) else ToolError)(why) from None
        except asyncio.CancelledError:
            if _may_have_acted(gate):
                raise
            raise ToolError("It was stopped before it had sent anything.") from None
        if (now := self._book.get(extension.id)).strikes:
            self._book.jot(now.forgiven())
        sound = outcome.verdict != "unsure" and not gate.writes.unanswered
        if extension.terms.server and sound and gate.leave.holds():
            self._idle.keep(task_id, extension.id, session)
        else:
            session.close()
        return _result(outcome, gate)

    async def _start(self, extension: Extension, task_id: str) -> Session:
        """Whatever goes wrong here, the call has not been handed over."""
        try:
            session, tools = await self._starter.start(extension)
        except WillNotStart as error:
            off = self._strike(extension, task_id, str(error), error.may_pass, starting=True)
            raise ToolError(f"The {extension.title} did not start.{off} {error}") from None
        except (ErrandryError, asyncio.CancelledError) as error:
            raise ToolError(str(error) or "It was stopped before it had begun.") from None
        try:
            if extension.terms.server and (now := self._current(extension)):
                self._ledger.arrange(*keeping.describing(self._ledger, now, tools))
        except ErrandryError as error:
            session.close()
            raise ToolError(str(error)) from None
        return session

    def _leave(self, extension: Extension, tool: Listed, op_id: str) -> Leave:
        """Raises ToolError if the call has been overtaken while its cell was starting."""
        task, now = self._ledger.task(task_of(op_id)), self._current(extension)
        if task.stopping:
            raise ToolError("It was stopped before it had begun.")
        if not now or tool not in now.tools or now.class_of(tool) != extension.class_of(tool):
            raise ToolError("Nothing was run: the tool has just changed. Look at it again.")
        op, bounds, server = task.ops[op_id], extension.bounds, extension.terms.server
        work = self._catalog.tools[op.tool].work
        assert isinstance(work, InExtension)
        labels = work.unknown_to_it(task.labels)
        return Leave(
            Case(op.tool, op.effect, labels=labels, account=work.account, extension=work),
            bounds.hosts,
            extension.methods_of(tool),
            bounds.secrets,
            server.url if server else "",
            op.approved,
            holds=lambda: self._current(extension) is not None,
        )

    def _current(self, extension: Extension) -> Extension | None:
        """As it is now, unless it has been switched off or replaced."""
        now = self._book.get(extension.id)
        return now if now.status == "on" and now.terms == extension.terms else None

    def _strike(
        self, extension: Extension, task_id: str, why: str, may_pass: bool, starting: bool = False
    ) -> str:
        """Count a failure. Returns words for the model if the extension is now switched off."""
        if not (now := self._current(extension)):
            return ""
        task = self._ledger.task(task_id)
        now = now.struck(task.root, self._ledger.now(), may_pass)
        hopeless = starting and not may_pass  # Neither the call nor the network can be the cause.
        if now.strikes < _MAX_STRIKES and not hopeless:
            self._book.jot(now)
            return ""
        self._ledger.arrange(*keeping.breaking(self._ledger, now, why, task.labels))
        return " It is switched off now, and the owner has been told."

    def _observe(self, event: SideEvent) -> None:
        if isinstance(event, ExtensionEvent):
            self._declare(self._book.get(event.id))
        if isinstance(event, Added | Switched):
            self._idle.close(event.id)

    def _declare(self, extension: Extension) -> None:
        tools = declared(extension, self.run)
        self._catalog.exchange(self._declared.get(extension.id, ()), tools)
        self._declared[extension.id] = [tool.name for tool in tools]


def _may_have_acted(gate: ExtensionGate) -> bool:
    """Of a call that was cut short. Its cell had no other way to leave a trace than the gate."""
    return bool(gate.writes if gate.leave.url else gate.passed)


def _result(outcome: Outcome, gate: ExtensionGate) -> Result:
    text = outcome.text + f"\n[Errandry: {gate.trouble}]" * bool(gate.trouble)
    if gate.writes.unanswered:
        raise CellLost(f"A request of it got no clear answer, and may have taken effect. {text}")
    if outcome.verdict == "done":
        return Result(text or "It gave no result.", outcome.images)
    # At a URL, the call itself is the write, and only the server knows what it has done.
    if gate.writes and (outcome.verdict == "unsure" or not gate.leave.url):
        raise CellLost(f"It failed after a request of it had been accepted. {text}")
    raise ToolError(text)
