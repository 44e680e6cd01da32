"""Chats as Markdown and receipts as CSV, in which nobody's text turns into markup or a formula."""

import datetime as dt
import hashlib
import re
from collections.abc import Iterator

from errandry.api.views import outcome_of, undos_of
from errandry.core import events as e
from errandry.core.events import FORGOTTEN
from errandry.core.quoting import CONTROLS
from errandry.ledger.ledger import Ledger

RECEIPT_COLUMNS = (
    "time", "task", "operation", "tool", "outcome", "summary", "amount", "currency", "evidence",
    "undoes",
)  # fmt: skip


def file_name(name: str) -> str:
    """One that any file system takes, and that no other `name` gets."""
    if re.fullmatch(r"[a-z0-9][a-z0-9-]{3,63}", name):
        return name
    words = re.sub(r"[^a-z0-9]+", "-", name[:200].lower()).strip("-")[:40]
    return f"{words}_{hashlib.sha256(name.encode()).hexdigest()[:12]}"


def fenced(text: str) -> str:
    """A viewer would fetch a picture that a stranger had talked the model into."""
    text = re.sub(f"[{CONTROLS}]", "", text.replace("\r\n", "\n"))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text.strip()}\n{fence}\n"


def turn(ledger: Ledger, task: str, zone: dt.tzinfo) -> Iterator[str]:
    """What the owner and the agent said to each other in one task."""
    for _, at, event in ledger.entries(task):
        when = f"{dt.datetime.fromtimestamp(at, zone):%Y-%m-%d %H:%M %Z}"
        match event:
            case e.Opened(body=body):
                yield f"\n## {when}, task `{task}`\n"
                who, words = "A run" if event.routine else "You", _words(body)
            case e.OwnerSaid(body=said):
                who, words = f"You, {when}", _words(said)
            case e.Asked(body=question):
                who, words = f"Errandry asks, {when}", question or FORGOTTEN
            case e.Ended(body=answer):
                ending = "" if event.state == "completed" else f" ({event.state})"
                who, words = f"Errandry{ending}, {when}", answer or ""
            case _:
                continue
        yield f"\n**{who}**\n\n{fenced(words)}"


def receipts(ledger: Ledger, task_id: str, zone: dt.tzinfo) -> Iterator[list[str]]:
    """Rows of RECEIPT_COLUMNS. An undo has a row of its own."""
    task, transcript = ledger.task(task_id), ledger.transcript(task_id)
    times: dict[str, float] = {}
    for _, at, event in ledger.entries(task_id) if task.receipts else ():
        if isinstance(event, e.Proposed | e.OpEvent) and event.op in task.receipts:
            times[event.op] = at
    undos = undos_of(task)
    for op in task.receipts.values():
        yield [
            dt.datetime.fromtimestamp(times[op.id], zone).isoformat(timespec="seconds"),
            *map(_as_text, (task_id, op.id, op.tool, outcome_of(op, undos[op.id]))),
            _as_text(transcript.summary(op.id)),
            f"{op.amount.amount:f}" if op.amount else "",
            op.amount.currency if op.amount else "",
            _as_text(transcript.evidence.get(op.id, "")),
            _as_text(op.parent * (op.by == "owner")),
        ]


def _words(said: str | e.Request | None) -> str:
    if not isinstance(said, e.Request):
        return said or FORGOTTEN
    return "\n".join([said.title or said.text, *(f"Attached: {name}" for name in said.files)])


def _as_text(text: str) -> str:
    """A spreadsheet may split at a semicolon or a line too, whatever the quotes say."""
    text = " ".join(re.sub(f"[{CONTROLS}]", " ", text).split())
    text = re.sub(r""";(?=[ "]*[=+\-@＝＋－＠])""", ";'", text)
    numeric = re.fullmatch(r"[\d\s.,:/eE%]+", text)
    return "'" * bool(numeric or text.startswith(tuple("=+-@＝＋－＠"))) + text
