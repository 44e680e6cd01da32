"""What a model is told of the time, and of its task's state and surroundings."""

import datetime as dt
import zoneinfo
from itertools import islice

from errandry.core.accounts import Account
from errandry.core.operation import Phase
from errandry.core.quoting import named
from errandry.engine.folders import named_folders
from errandry.engine.zone import zone_of
from errandry.ledger.ledger import Ledger

_CLOCK_GOES_STALE = 300


def status_of(ledger: Ledger, task_id: str) -> str:
    """The live state, or nothing if the model's last look at it still holds.

    It is added at the tail and then stays there, so each request extends the one before.
    """
    standing = ledger.standing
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
    state = "".join(f"\n{title}: {', '.join(items)}." for title, items in facts.items() if items)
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
