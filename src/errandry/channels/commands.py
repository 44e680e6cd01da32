"""The commands that the owner can give on a channel. None of them approves anything."""

import re
from collections.abc import Callable

from errandry.api import shapes as s
from errandry.api.tasks import Tasks
from errandry.channels.line import MENU
from errandry.core import events as e
from errandry.core.channel import Channel
from errandry.core.errors import InvalidInput
from errandry.core.operation import Phase
from errandry.core.quoting import named, one_line
from errandry.core.task import OPEN, State
from errandry.engine.pausing import PAUSED, is_paused
from errandry.engine.routines.telling import local
from errandry.engine.zone import zone_of
from errandry.ledger.ledger import Ledger

HELP = "\n".join(
    [
        "Write what you want done, with files or photos if it needs them. While I work, a message"
        " steers the task or answers its question. Reply to a notice to follow it up.",
        "",
        *(f"/{name}: {what}" for name, what in MENU.items()),
        "",
        "If your app keeps the slash for itself, write !status and so on. Words never approve"
        " anything: answer a card on the card itself.",
    ]
)
NO_APPROVAL = "Words never approve or deny anything. Answer on the card itself."
LISTED_TASKS = 8
_COMMAND = re.compile(r"([/!])([a-z_]{1,32})(?:@\w+)?(?:\s+(.*))?", re.DOTALL | re.IGNORECASE)


def command_in(text: str) -> tuple[str, str] | None:
    """Its name, and the rest. "/etc/hosts is odd" and "!urgent" are errands."""
    found = _COMMAND.fullmatch(text.strip())
    if not found or (found[1] == "!" and found[2].lower() not in MENU):
        return None
    return found[2].lower(), found[3] or ""


def task_at_hand(ledger: Ledger, chat: str) -> str:
    rows = ledger.store.listings(LISTED_TASKS, chat=chat, routine="")
    tasks = (ledger.task(row.id) for row in rows if row.state in OPEN)
    return next((task.id for task in tasks if not task.stopping), "")


def next_step(view: s.TaskView) -> str:
    """What a task needs from the owner, and how to give it here."""
    match view.needs:
        case "answer":
            return f"It asks: {named(view.reason or '', 200)}"
        case "budget":
            return f"It has used its budget. Go on with: /resume {view.id}"
        case "sign_in":
            return one_line(view.reason or "", 200)
        case "resolution":
            op, what = "", "a step"
            if one := next((one for one in view.receipts if one.unsettled), None):
                op = one.unsettled
                what = "the undo of " * (op != one.op) + named(one.summary, 100)
            how = f"/resolve {op} happened, or not-happened"
            return f"It is unknown whether {what} happened. Check, then send: {how}"
        case _:
            return ""


class Commands:
    """Each gives its answer. `about` is the task of the notice that the owner replied to."""

    def __init__(self, ledger: Ledger, tasks: Tasks) -> None:
        self._ledger, self._tasks = ledger, tasks

    def run(self, channel: Channel, name: str, words: str, about: str) -> str:
        task = words.strip() or about
        known: dict[str, Callable[[], str]] = {
            "start": lambda: HELP,
            "help": lambda: HELP,
            "status": lambda: self._status(channel),
            "stop": lambda: self._stop(channel, task or task_at_hand(self._ledger, channel.chat)),
            "resume": lambda: self._resume(task or self._latest(channel)),
            "resolve": lambda: self._resolve(words.split(), about),
            "approve": lambda: NO_APPROVAL,
            "deny": lambda: NO_APPROVAL,
        }
        if name not in known:
            return f"There is no command /{name}. /help lists those that there are."
        return known[name]()

    def _status(self, channel: Channel) -> str:
        store, zone = self._ledger.store, zone_of(self._ledger.standing.settings)
        states = (State.NEEDS_APPROVAL, State.BLOCKED, State.RUNNING, State.WAITING)
        rows = [x for one in states for x in store.listings(LISTED_TASKS, state=one, parent="")]
        count = sum(store.count(state=one, parent="") for one in states)
        parts = []
        for row in rows[:LISTED_TASKS]:
            state = row.state.replace("_", " ")
            if row.state == State.WAITING and row.wake_at:
                state += f" until {local(row.wake_at, zone)}"
            here = ", in this conversation" * (row.chat == channel.chat)
            head = f"{row.id} ({state}{here}): {named(row.title, 80)}"
            parts.append(f"{head}\n{next_step(self._tasks.show(row.id))}".rstrip())
        if count > LISTED_TASKS:
            parts.append(f"And {count - LISTED_TASKS} more.")
        parts = [PAUSED] * is_paused(self._ledger) + (parts or ["No task is open."])
        if routines := self._ledger.routines.count("active"):
            parts.append(f"Schedules, watches and triggers at work: {routines}.")
        return "\n\n".join(parts)

    def _stop(self, channel: Channel, task: str) -> str:
        if not task:
            return "No task is open in this conversation. /status lists others, for /stop TASK."
        self._ledger.record(task, e.StopRequested())
        reports_here = self._ledger.task(task).channel == channel.id
        return "" if reports_here else f"Stopping {self._titled(task)}."

    def _resume(self, task: str) -> str:
        if not task:
            return "This conversation has no task yet. Name one: /resume TASK."
        self._tasks.resume(task)
        return PAUSED if is_paused(self._ledger) else f"Going on with {self._titled(task)}."

    def _resolve(self, words: list[str], about: str) -> str:
        answer = words.pop().lower() if words else ""
        if answer not in ("happened", "not-happened") or len(words) > 1:
            raise InvalidInput("Send /resolve OPERATION happened, or not-happened.")
        rows = self._ledger.store.listings(in_doubt=True)
        doubting = [row.id for row in rows if about in ("", row.parent or row.id)]
        ops = words or [
            op.id for t in doubting for op in self._ledger.task(t).in_phase(Phase.UNSURE)
        ]
        if not ops:
            return "No outcome is unknown."
        if len(ops) > 1:
            return f"Name one of {', '.join(ops[:LISTED_TASKS])}: /resolve OPERATION {answer}."
        view = self._tasks.resolve(ops[0], s.Resolution(answer == "happened"))
        summary = named(self._ledger.transcript(view.id).summary(ops[0]), 200)
        return f"Noted: {summary} {'happened' if answer == 'happened' else 'did not happen'}."

    def _latest(self, channel: Channel) -> str:
        rows = self._ledger.store.listings(1, chat=channel.chat, routine="")
        return rows[0].id if rows else ""

    def _titled(self, task: str) -> str:
        request = self._ledger.transcript(task).request
        return named(request.title or request.text, 80)
