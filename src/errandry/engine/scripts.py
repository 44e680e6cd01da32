"""Calls that a command makes with `connector`. Each becomes a proposal like the model's."""

import asyncio
import contextlib
import hashlib
import os
import stat
from collections.abc import Awaitable
from pathlib import PurePosixPath
from typing import Any

import msgspec

from errandry.core import events as e
from errandry.core.errors import ErrandryError, InvalidInput
from errandry.core.operation import Phase
from errandry.core.task import State, Task, task_of
from errandry.core.tool import InAccount
from errandry.engine.catalog import Catalog, digest
from errandry.engine.folders import Folders
from errandry.engine.pausing import is_paused
from errandry.ledger.ledger import Ledger

_MAX_CALLS, _MAX_WAITING, _MAX_REFUSALS = 1000, 25, 20
_MAX_ARGUMENT_BYTES = 16 << 20
_MAX_FILE_BYTES, _MAX_HANDED_BYTES = 32 << 20, 256 << 20
_DONE, _FAILED, _WAITS = 0, 1, 3
_NOT_YET = (
    "Not done yet: it waits for the owner or for its server. Errandry carries it out by itself when"
    " it can, and says so. Do not repeat it."
)


class _Request(msgspec.Struct):
    """Without a tool, it asks which there are."""

    tool: str = ""
    arguments: dict[str, Any] = {}


def _reply(code: int, text: str) -> bytes:
    return msgspec.json.encode({"code": code, "text": text})


class Script:
    """The calls of one running command, `parent`."""

    def __init__(self, ledger: Ledger, catalog: Catalog, folders: Folders, parent: str) -> None:
        self._ledger, self._catalog, self._folders = ledger, catalog, folders
        self._parent, self._task_id = parent, task_of(parent)
        self._calls = self._refusals = self._argued = self._handed = 0
        self._owner_is_away = False

    def answer(self, data: bytes, files: list[int]) -> bytes | Awaitable[bytes]:
        """A change that has been proposed stays in line, whether or not its outcome is awaited."""
        since = self._ledger.task(self._task_id).seq
        try:
            request = msgspec.json.decode(data, type=_Request)
            if not request.tool:
                return msgspec.json.encode(self._tools())
            return self._outcome(self._propose(request, files), since)
        except (ErrandryError, ValueError, RecursionError) as error:
            return _reply(_FAILED, f"Nothing was run. {error}")

    def _tools(self) -> list[dict[str, str]]:
        return [
            {
                **msgspec.structs.asdict(self._catalog.offer(tool.name)),
                "attaches": tool.work.attaches,
            }
            for tool in self._catalog.findable
            if isinstance(tool.work, InAccount)
        ]

    def _propose(self, request: _Request, files: list[int]) -> str:
        """Returns the operation: a new one, or the same call if that is waiting already."""
        tool, arguments = self._catalog.tools.get(request.tool), request.arguments
        if tool is None or tool.unlisted or not isinstance(tool.work, InAccount):
            raise InvalidInput(f"There is no connector tool {request.tool[:80]!r}.")
        self._calls += 1
        self._argued += len(msgspec.json.encode(arguments))
        if (
            self._calls > _MAX_CALLS
            or self._refusals >= _MAX_REFUSALS
            or self._argued > _MAX_ARGUMENT_BYTES
        ):
            raise InvalidInput(
                f"One command may make {_MAX_CALLS:,} calls, of which {_MAX_REFUSALS} may be"
                f" refused, with {_MAX_ARGUMENT_BYTES >> 20} MB of arguments in all."
            )
        if tool.work.attaches:
            paths = msgspec.convert(arguments.get(tool.work.attaches, []), list[str])
            pairs = zip(paths, files, strict=True)
            arguments[tool.work.attaches] = [self._take(*pair) for pair in pairs]
        call = self._catalog.read(tool.name, msgspec.json.encode(arguments).decode())

        task, stored = self._ledger.task(self._task_id), self._ledger.transcript(self._task_id)
        waiting = [op for op in task.ops.values() if op.by == "script"]
        twin = digest(tool.name, call.arguments)
        for op in waiting:
            if op.lasting and stored.proposals[op.id].twin == twin:
                return op.id
        if len(waiting) >= _MAX_WAITING:
            raise InvalidInput(f"{_MAX_WAITING} calls are waiting already.")
        self._ledger.record(task.id, event := call.proposal(task.next_op(), "script", self._parent))
        return event.op

    def _take(self, path: str, fd: int) -> str:
        """Keep a copy, which the command can no longer change. Returns where cells will see it."""
        name, facts = PurePosixPath(path).name, os.fstat(fd)
        self._handed += facts.st_size
        if not stat.S_ISREG(facts.st_mode) or name in ("", "..") or "\0" in name:
            raise InvalidInput(f"{path!r} is not a file.")
        if facts.st_size > _MAX_FILE_BYTES or self._handed > _MAX_HANDED_BYTES:
            limits = f"{_MAX_FILE_BYTES >> 20} MB, and all of them {_MAX_HANDED_BYTES >> 20} MB"
            raise InvalidInput(f"A file that a command hands over may have {limits}.")
        try:
            data = os.pread(fd, facts.st_size, 0)
            place = f"{hashlib.sha256(data).hexdigest()[:16]}/{name}"
            return self._folders.hand_over(self._task_id, place, data)
        except OSError as error:
            raise InvalidInput(f"Cannot take {path!r}: {error.strerror}.") from None

    async def _outcome(self, op: str, since: int) -> bytes:
        ledger, task_id = self._ledger, self._task_id
        if not await self._wait_for(op):
            held = ledger.task(task_id).ops[op]
            if held.lasting:
                return _reply(_WAITS, _NOT_YET)
            why = ledger.transcript(task_id).trouble if held.starts else "The task is held up."
            ledger.record(task_id, held.given_up(why))
        events = (entry.event for entry in ledger.entries(task_id, since))
        last = [event for event in events if getattr(event, "op", "") == op][-1]
        if isinstance(last, e.Done | e.Failed):
            text = last.body.text if last.body else ""
            return _reply(_DONE if isinstance(last, e.Done) else _FAILED, text)
        self._refusals += 1
        refusal = "The owner said no." if isinstance(last, e.Declined) else "Refused:"
        return _reply(_FAILED, f"{refusal} {getattr(last, 'body', '') or ''}".strip())

    async def _wait_for(self, op: str) -> bool:
        """Until it ends, or has been held up for `hold_seconds`. Returns whether it has ended.

        A pause is waited out, however long it is.
        """

        def held_up(task: Task) -> bool:
            paused = task.held or is_paused(self._ledger)
            waits = task.state in (State.BLOCKED, State.WAITING) and not paused
            phase = task.ops[op].phase if op in task.ops else Phase.STARTED
            return phase is Phase.ASKED or (waits and phase is not Phase.STARTED)

        ledger, task_id = self._ledger, self._task_id
        while op in ledger.task(task_id).ops:
            await ledger.until(task_id, lambda task: op not in task.ops or held_up(task))
            seconds = 0 if self._owner_is_away else ledger.standing.settings.hold_seconds
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await ledger.until(task_id, lambda task: not held_up(task))
            if held_up(ledger.task(task_id)):
                self._owner_is_away = True
                return False
        return True
