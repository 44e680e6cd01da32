"""One try at a reply for a task: models are asked in turn, and each that fails is accounted for."""

import asyncio
import contextlib
import random
from collections.abc import Callable

from errandry.core import events as e
from errandry.core.backoff import backoff
from errandry.core.conversation import Failure, Prompt, Reply
from errandry.inference.providers import Route
from errandry.inference.thinker import Thinker
from errandry.ledger.database import StorageError
from errandry.ledger.ledger import Ledger

_LONGEST_BACKOFF, _LONGEST_RETRY_AFTER = 900, 86400


class Attempt:
    def __init__(self, ledger: Ledger, thinker: Thinker, task_id: str, preface: str = "") -> None:
        """The `preface` stands before the account of a failure."""
        self._ledger, self._thinker, self._task_id = ledger, thinker, task_id
        self._preface = preface
        self._failures: list[tuple[str, Failure]] = []
        self.number = ledger.task(task_id).failures + 1

    async def ask(
        self, to: Route, prompt: Prompt, say: Callable[[str], None] = lambda _: None
    ) -> Reply | None:
        try:
            reply = await self._thinker.think(to, prompt, say)
        except asyncio.CancelledError:
            asked = [*(model for model, _ in self._failures), str(to.model)]
            with contextlib.suppress(StorageError):
                self._ledger.record(self._task_id, *map(e.Unanswered, asked))
            raise
        if isinstance(reply, Reply):
            return reply
        self._failures.append((str(to.model), reply))
        return None

    @property
    def setbacks(self) -> list[e.TaskEvent]:
        """What to record ahead of a reply that another model has given."""
        return [e.ModelFailed(m, body=self._preface + one.message) for m, one in self._failures]

    @property
    def why(self) -> str:
        return self._preface + " ".join(
            f"{model}: " * (not one.message.startswith(model)) + one.message
            for model, one in self._failures
        )

    def put_off(self, most_tries: int) -> bool:
        """Record that no model has replied. Returns whether the task waits for another try."""
        waits = [one.retry_after or 0 for _, one in self._failures if one.passing]
        retry_at = None
        if waits and self.number < most_tries:
            pause = backoff(self.number - 1, 0.5, _LONGEST_BACKOFF) * random.uniform(1, 1.25)
            retry_at = self._ledger.now() + max(pause, min(*waits, _LONGEST_RETRY_AFTER))
        first, *others = (model for model, _ in self._failures)
        failed = e.ModelFailed(first, retry_at, self.why)
        self._ledger.record(self._task_id, failed, *map(e.Unanswered, others))
        return retry_at is not None
