"""One step of the model: the prompt that it gets, and the record of what it replied or why not."""

import datetime as dt
import zoneinfo
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from itertools import islice

from msgspec.structs import replace

from errandry.core import events as e
from errandry.core.accounts import Account
from errandry.core.context.backlog import backlog_of
from errandry.core.conversation import Model, Note, Prompt, Reply
from errandry.core.operation import Phase
from errandry.core.quoting import named
from errandry.core.settings import Settings
from errandry.engine.attempt import Attempt
from errandry.engine.catalog import Catalog
from errandry.engine.compaction import Compaction
from errandry.engine.folders import named_folders
from errandry.engine.screening import Screening
from errandry.engine.zone import zone_of
from errandry.inference.thinker import Thinker
from errandry.ledger.ledger import Ledger

MAX_CALLS_PER_STEP = 50
# An owner who has just asked wants to hear of an outage. Work under way is worth waiting for.
FIRST_STEP_TRIES, LATER_STEP_TRIES = 5, 20
_CLOCK_GOES_STALE = 300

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
    ) -> None:
        self._ledger, self._catalog, self._screening = ledger, catalog, screening
        self._thinker, self._say, self._pinned = thinker, say, pinned
        self._compaction = Compaction(ledger, thinker)
        self.suppliers: list[Supplier] = []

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
        if status := self._status(task_id):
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
            for supplier in self.suppliers:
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

    def _status(self, task_id: str) -> str:
        """The live state, or nothing if the model's last look at it still holds.

        It is added at the tail and then stays there, so each request extends the one before.
        """
        ledger, standing = self._ledger, self._ledger.standing
        task, transcript = ledger.task(task_id), ledger.transcript(task_id)
        approved = [op for op in task.in_phase(Phase.APPROVED) if op.by == "command"]
        folders = named_folders(standing)
        shown = [path for path, labels in folders.items() if task.labels.covers(labels)][:50]
        latest = islice(reversed(task.receipts.values()), 5 if transcript.history.summary else 0)
        facts = {  # In a small window the first of them last longest.
            "Limits on this task": task.limits.shown(),
            "Running in the background (stop_command ends one)": [op.id for op in task.background],
            "Subtasks at work (their results will come; stop_command ends one)": [
                f"{key} {named(brief, 60)}" for key, brief in transcript.briefs.items()
            ],
            "The owner has approved these, but they are not sent until you run the same command "
            "again": [transcript.summary(op.id) for op in approved],
            "The latest changes that you have made": [
                named(transcript.summary(op.id), 80) for op in latest if op.phase is Phase.DONE
            ],
            "Connected (find_tools has their tools; in the shell, `connector --help`)": _accounts(
                list(standing.accounts.values())
            ),
            "Folders that the owner shares": [
                f"/shared/{name} ({'changes need share_apply' if share.writable else 'read-only'})"
                for name, share in standing.shares.items()
            ],
            "Your lasting folders": shown
            + ["others that list_folders shows"] * (len(shown) < len(folders)),
            "Files of earlier turns": [f"/earlier/{earlier}" for earlier in task.earlier],
            "Secrets in the shell": [
                f"${name} (works in the {secret.header} header to {secret.endpoint})"
                for name, secret in standing.secrets.items()
                if secret.surrogate
            ],
        }
        if task.parent and task.only:  # It counts as clean, so not even names may reach it.
            facts = {}
        state = "".join(
            f"\n{title}: {', '.join(items)}." for title, items in facts.items() if items
        )
        fresh = abs(ledger.now() - transcript.status_at) < _CLOCK_GOES_STALE
        if fresh and transcript.status.partition("\n")[2] == state[1:]:
            return ""
        now = dt.datetime.fromtimestamp(ledger.now(), zoneinfo.ZoneInfo(zone_of(standing.settings)))
        return f"It is {now:%A %Y-%m-%d %H:%M} {now.tzinfo}.{state}"


def _accounts(accounts: list[Account]) -> list[str]:
    """A name is often an address, so it is shown only where there is a choice to make."""
    services = [account.service for account in accounts]
    return [
        account.service
        + f" {account.name}" * (services.count(account.service) > 1)
        + " (read-only)" * (account.read_only or bool(account.feed))
        for account in accounts
    ]


def _profile(settings: Settings, pinned: str) -> str:
    name = f"The owner's name is {settings.name}." if settings.name else ""
    return "\n".join(filter(None, (name, settings.instructions, pinned)))
