"""Servers' cells between two calls. Each is kept for its own task, and never serves another."""

import asyncio
from dataclasses import dataclass

from errandry.core.task import State
from errandry.engine.extensions.session import Session
from errandry.ledger.ledger import Ledger

_MAX_IDLE, _IDLE_SECONDS = 4, 300


@dataclass
class _Idle:
    session: Session
    until: float
    timer: asyncio.TimerHandle


class IdleCells:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._idle: dict[tuple[str, str], _Idle] = {}  # by task and extension, oldest first

    def __len__(self) -> int:
        return len(self._idle)

    def keep(self, task_id: str, name: str, session: Session) -> None:
        loop = asyncio.get_running_loop()
        timer = loop.call_later(_IDLE_SECONDS, self._drop, task_id, name)
        self._idle[task_id, name] = _Idle(session, timer.when(), timer)
        if len(self._idle) > _MAX_IDLE:
            self._drop(*next(iter(self._idle)))

    def take(self, task_id: str, name: str) -> Session | None:
        if (idle := self._idle.pop((task_id, name), None)) is None:
            return None
        idle.timer.cancel()
        if idle.session.alive:
            return idle.session
        idle.session.close()
        return None

    def follow(self, task_id: str) -> None:
        """Waiting is free, so a cell waits for its task only as long as a held request would."""
        for (holder, name), idle in self._idle.items():
            if holder == task_id:
                task, loop = self._ledger.task(task_id), asyncio.get_running_loop()
                patience = 0 if task.ending else self._ledger.standing.settings.hold_seconds
                end = idle.until if task.state is State.RUNNING else loop.time() + patience
                idle.timer.cancel()
                idle.timer = loop.call_at(min(end, idle.until), self._drop, task_id, name)

    def close(self, name: str = "") -> None:
        """End the cells of one extension, or all."""
        for key in [key for key in self._idle if name in ("", key[1])]:
            self._drop(*key)

    def _drop(self, task_id: str, name: str) -> None:
        if session := self.take(task_id, name):
            session.close()
