"""One step of the model: the prompt that it gets, and the record of what it replied or why not."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from msgspec.structs import replace

from errandry.core import events as e
from errandry.core.context.backlog import backlog_of
from errandry.core.conversation import Model, Note, Prompt, Reply
from errandry.core.settings import Settings
from errandry.engine.attempt import Attempt
from errandry.engine.catalog import Catalog
from errandry.engine.compaction import Compaction
from errandry.engine.screening import Screening
from errandry.engine.status import status_of
from errandry.inference.thinker import Thinker
from errandry.ledger.ledger import Ledger

MAX_CALLS_PER_STEP = 50
# An owner who has just asked wants to hear of an outage. Work under way is worth waiting for.
FIRST_STEP_TRIES, LATER_STEP_TRIES = 5, 20

# What a task should be shown for the words that it is about to answer.
Supplier = Callable[[str], Awaitable[Sequence[e.TaskEvent]]]


class Thinking:
    def __init__(
        self,
        ledger: Ledger,
        catalog: Catalog,
        thinker: Thinker,
        say: Callable[[str, str], None],
        pinned: Callable[[], str],
        screening: Screening,
        suppliers: Sequence[Supplier],
    ) -> None:
        self._ledger, self._catalog, self._screening = ledger, catalog, screening
        self._thinker, self._say, self._pinned = thinker, say, pinned
        self._compaction = Compaction(ledger, thinker)
        self._suppliers = suppliers

    async def step(self, task_id: str) -> str:
        """Ask the model, then its fallback. Returns why the task must fail, or an empty string.

        If the conversation has grown too long, the step goes to summing up its start instead.
        It may also go to a slow screen.
        """
        routes = await self._thinker.routes(bool(self._ledger.task(task_id).parent))
        await self._supply(task_id)
        if await self._screening.step(task_id):
            return ""
        task, prompt = self._ledger.task(task_id), self._prompt(task_id, routes[0].model)
        if backlog := backlog_of(self._ledger.transcript(task_id), prompt, task.compacting):
            await self._compaction.round(task_id, backlog, routes)
            return ""

        seen, is_patient = task.seq, task.steps or task.routine or task.parent
        if status := status_of(self._ledger, task_id):
            prompt.messages.append(Note(status, status=True))
        attempt, say = Attempt(self._ledger, self._thinker, task_id), partial(self._say, task_id)
        for route in self._thinker.willing(routes):
            if reply := await attempt.ask(route, replace(prompt, model=route.model), say):
                events = self._replied(task_id, str(route.model), seen, status, reply)
                self._ledger.record(task_id, *attempt.setbacks, *events)
                return ""
        if attempt.put_off(LATER_STEP_TRIES if is_patient else FIRST_STEP_TRIES):
            return ""
        tries = f" in {attempt.number} tries" * (attempt.number > 1)
        return f"The model gave no reply{tries}. {attempt.why}"

    def _prompt(self, task_id: str, model: Model) -> Prompt:
        task, transcript = self._ledger.task(task_id), self._ledger.transcript(task_id)
        return Prompt(
            model,
            _profile(self._ledger.standing.settings, self._pinned()),
            *self._catalog.offers(task.tools, task.only, task.labels),
            transcript.messages(),
            spare=() if task.only else task.wanted,
            folded=transcript.history.folded_until,
        )

    async def _supply(self, task_id: str) -> None:
        """For all words that the model has yet to read, even those that come meanwhile."""
        task = self._ledger.task(task_id)
        supplied_for = task.read  # The request is event 1.
        while not task.only and (latest := task.owner_spoke or 1) > supplied_for:
            for supplier in self._suppliers:
                if events := await supplier(task_id):
                    self._ledger.record(task_id, *events)
            task, supplied_for = self._ledger.task(task_id), latest

    def _replied(
        self, task_id: str, model: str, seen: int, status: str, reply: Reply
    ) -> list[e.TaskEvent]:
        task, calls = self._ledger.task(task_id), reply.turn.calls
        exchange = e.Exchange(reply.turn, status)
        events: list[e.TaskEvent] = [
            e.Replied(model, seen, len(calls), reply.usage, reply.cost, exchange)
        ]
        for index, call in enumerate(calls[:MAX_CALLS_PER_STEP]):
            events += self._catalog.propose(task.next_op(index), call.name, call.arguments)
        if len(calls) > MAX_CALLS_PER_STEP:
            events.append(e.Noted(body=f"Only the first {MAX_CALLS_PER_STEP} calls of a step run."))
        return events


def _profile(settings: Settings, pinned: str) -> str:
    name = f"The owner's name is {settings.name}." if settings.name else ""
    return "\n".join(filter(None, (name, settings.instructions, pinned)))
