"""Turning what the ledger holds into what the owner is shown."""

from collections import defaultdict
from pathlib import Path
from typing import Any, Literal

from msgspec.structs import astuple

from errandry.api import shapes as s
from errandry.api.wider import offer_of
from errandry.core import events as e
from errandry.core.browsing.stakes import SITE_TOOL
from errandry.core.events import FORGOTTEN
from errandry.core.grants import Lasts
from errandry.core.operation import Operation, Phase
from errandry.core.task import State, Task
from errandry.core.tool import Action, Effect, InCell, Preview
from errandry.core.transcript import Transcript, changes_of, is_whole
from errandry.engine.catalog import Catalog
from errandry.engine.pausing import PAUSED
from errandry.ledger.ledger import Entry
from errandry.ledger.store import Listing

SHOWN_CHARS = 2000
_HAND_OVER = "browser_hand_over"

_OUTCOMES: dict[Phase, Literal["done", "failed", "denied", "unknown"]] = {
    Phase.DONE: "done",
    Phase.FAILED: "failed",
    Phase.DENIED: "denied",
    Phase.UNKNOWN: "unknown",
    Phase.UNSURE: "unknown",
}


def summary_view(row: Listing) -> s.TaskSummary:
    times = s.moment(row.opened_at), s.moment(row.changed_at)
    wake_at = s.moment(row.wake_at) if row.wake_at else None
    return s.TaskSummary(
        row.id, State(row.state), row.title, row.chat, *times, wake_at, row.routine
    )


def task_view(
    task: Task, transcript: Transcript, catalog: Catalog, folder: Path, paused: bool
) -> s.TaskView:
    state, reason = task.state, None
    paused = paused and not (task.ending or task.stopping)
    needs: Literal["approval", "answer", "resolution", "budget", "sign_in"] | None = None
    if unsure := task.in_phase(Phase.UNSURE):
        needs = "resolution"
        op = unsure[0].id
        reason = (
            f"Errandry cannot tell whether this happened: {transcript.summary(op)}. The outcome is"
            f" unknown. {transcript.evidence.get(op, '')} Settle it with `errandry resolve {op}"
            " happened`, or `not-happened`."
        )
    elif paused and state is State.WAITING:
        reason = PAUSED
    elif task.held and state is State.WAITING:
        reason = "It was held by a pause, and goes on as soon as Errandry takes it up."
    elif task.deferred and state is not State.RUNNING:
        needs, reason = "sign_in" if task.deferred.login else None, transcript.trouble
    elif state is State.NEEDS_APPROVAL:
        needs = "approval"
    elif state is State.BLOCKED and task.asking:
        needs, reason = "answer", transcript.question
    elif state is State.BLOCKED:
        spent = f"{task.steps} steps" + (f" and ${task.cost:.2f}" if task.cost else "")
        needs, reason = "budget", f"It has used its budget: {spent}."
    elif state is State.WAITING:
        reason = transcript.trouble if task.retry_at else "A command runs in the background."
    elif state in (State.FAILED, State.CANCELLED):
        reason = transcript.ending

    return s.TaskView(
        id=task.id,
        state=state,
        chat=task.chat,
        request=transcript.request.title or transcript.request.text,
        answer=transcript.ending if state is State.COMPLETED else None,
        reason=reason,
        needs=needs,
        cards=card_views(task),
        receipts=_receipts(task, transcript, catalog),
        limits=task.limits.shown(),
        private_sources=sorted(task.labels.private),
        untrusted=task.labels.untrusted,
        spent=s.Spent(
            task.steps, task.usage.input, task.usage.output, task.usage.cache_read, task.cost
        ),
        wake_at=s.moment(task.wake_at) if task.wake_at else None,
        background=[op.id for op in task.background],
        busy=task.busy or (task.held and not paused),
        folder=str(folder),
        seq=task.seq,
        routine=task.routine,
        files=list(transcript.request.files),
        opened_at=s.moment(task.opened_at),
        paused=paused,
        parent=task.parent,
        browsed=task.browsed,
        pruned=task.pruned,
        handover=needs == "answer"
        and any(one.call.name == _HAND_OVER for one in transcript.calls.values()),
    )


def take_in(view: s.TaskView, task: Task, subtasks: list[s.TaskView]) -> None:
    """The owner sees one errand, with the cards, needs, receipts and cost of all its subtasks."""

    def place(receipt: s.Receipt) -> tuple[int, bool]:
        """A subtask's stand where it ended. Undoing goes by this order."""
        owner, _, number = receipt.op.partition(".")
        own = owner == task.id
        return int(number) if own else task.acted.get(owner, task.op_count), not own

    view.cards += [card for one in subtasks for card in one.cards]
    view.receipts += [receipt for one in subtasks for receipt in one.receipts]
    view.receipts.sort(key=place)
    at_work = [one for one in subtasks if one.id in task.subtasks]
    view.subtasks = [s.SubtaskView(one.id, one.state, one.request, one.browsed) for one in at_work]
    for one in at_work:
        view.busy |= one.busy
        view.wake_at = min(filter(None, (view.wake_at, one.wake_at)), default=None)
        view.spent = _sum(view.spent, one.spent)

    own_need = task.cards or task.asking or task.deferred or task.in_phase(Phase.UNSURE)
    if task.awaits_subtasks and not own_need:
        view.needs = view.reason = None
    else:
        at_work = []
    doubting = [one for one in subtasks if one.needs == "resolution"]
    leading = next((one for one in (*doubting, *at_work) if one.needs), None)
    leading = leading or next((one for one in at_work if one.state is view.state), None)
    if leading and not view.needs:
        view.needs, view.reason = leading.needs, leading.reason


def _sum(first: s.Spent, second: s.Spent) -> s.Spent:
    pairs = zip(astuple(first), astuple(second), strict=True)
    sums: list[Any] = [y if x is None else x + (y or 0) for x, y in pairs]
    return s.Spent(*sums)


def undos_of(task: Task) -> defaultdict[str, list[Operation]]:
    """The owner's tries to take an operation back, by its id."""
    undos = defaultdict[str, list[Operation]](list)
    for op in (op for op in task.receipts.values() if op.by == "owner"):
        undos[op.parent].append(op)
    return undos


def _receipts(task: Task, transcript: Transcript, catalog: Catalog) -> list[s.Receipt]:
    own, undos = (op for op in task.receipts.values() if op.by != "owner"), undos_of(task)
    return [_receipt(op, undos[op.id], transcript, catalog) for op in own]


def _receipt(
    op: Operation, undos: list[Operation], transcript: Transcript, catalog: Catalog
) -> s.Receipt:
    tool = catalog.tools.get(op.tool)
    undoable = tool is not None and isinstance(tool.work, InCell) and bool(tool.work.undo)
    undoable &= is_whole(transcript.proposals[op.id])
    tried = any(undo.phase is not Phase.FAILED for undo in undos)
    return s.Receipt(
        op.id,
        transcript.summary(op.id),
        outcome_of(op, undos),
        transcript.evidence.get(undos[-1].id if undos else op.id, ""),
        undoable and op.phase is Phase.DONE and not tried,
        next((one.id for one in (op, *undos) if one.phase is Phase.UNSURE), ""),
    )


def outcome_of(
    op: Operation, undos: list[Operation]
) -> Literal["pending", "done", "failed", "denied", "unknown", "undone"]:
    undone = any(undo.phase is Phase.DONE for undo in undos)
    return "undone" if undone else _OUTCOMES.get(op.phase, "pending")


def card_views(task: Task) -> list[s.CardView]:
    asked, views = {op.id for op in task.in_phase(Phase.ASKED)}, []
    for card in task.cards.values():
        face = card.body or e.CardFace(FORGOTTEN, ())
        open_items = [item for item in face.items if item.op in asked]
        items = [_item_view(task, card.card, item) for item in open_items]
        summary = "; ".join(item.summary for item in items)
        expires = s.moment(card.expires_at) if card.expires_at else None
        offers, digest = list(card.offers), card.digest
        wider = offer_of(x for item in open_items for x in item.scopes) * (Lasts.ALWAYS in offers)
        views.append(
            s.CardView(
                card.card, task.root, summary, face.request, items, offers, digest, expires, wider
            )
        )
    return views


def _item_view(task: Task, card: str, item: e.CardItem) -> s.CardItemView:
    site = ", ".join(dict.fromkeys(x.destination for x in item.scopes if x.tool == SITE_TOOL))
    more = f"And {item.unshown} more, which Activity lists. Your yes answers them too."
    return s.CardItemView(
        item.op,
        item.summary,
        [s.Field(*pair) for pair in item.content],
        [s.DestinationView(to.address, to.origin) for to in item.destinations],
        item.why,
        sorted({source for scope in item.scopes for source in scope.sources}),
        [s.DraftField(one.name, one.label, one.text, one.long) for one in item.draft],
        picture=f"/api/approvals/{card}/pictures/{item.op}" * item.pictured,
        pays=task.ops[item.op].effect is Effect.PAYMENT,
        site=site,
        warnings=[*map(str, item.hits), *[more] * bool(item.unshown)],
    )


def happening(task_id: str, entry: Entry) -> s.Happening | None:
    """An event as the owner sees it, or None if it is only bookkeeping."""
    event = entry.event
    body = getattr(event, "body", None)
    text = body if isinstance(body, str) else getattr(body, "text", "")
    shown = s.Happening(
        task_id, entry.seq, s.moment(entry.at), "note", text, getattr(event, "op", "")
    )
    match event:
        case e.Opened() if event.routine and not event.parent:
            shown.status, shown.text = "run", event.body.title if event.body else FORGOTTEN
        case e.Opened() if event.parent:
            shown.status, shown.text = "subtask", event.body.title if event.body else FORGOTTEN
        case e.Returned():
            shown.status, shown.text = "subtask", f"Subtask {event.subtask}: {event.state}."
        case e.Postponed():
            shown.status = "postponed"
        case e.Pruned():
            shown.status, shown.text = "pruned", "Pruned: its words and its files were erased."
        case e.Held():
            shown.status, shown.text = "paused", "Held: Errandry was paused."
        case e.Released():
            shown.status, shown.text = "unpaused", "Going on: the pause has ended."
        case e.Opened() | e.OwnerSaid():
            shown.kind = "owner"
        case e.Replied():
            shown.kind, shown.text = "model", event.body.turn.text if event.body else FORGOTTEN
            shown.status = "hook" * bool(event.hook)
        case e.Compacted() if event.until:
            shown.status, shown.text = "compacted", "The older steps were summed up, to save room."
        case e.Screened() if event.body:
            shown.status, shown.text = "screened", "\n".join(map(str, event.body))
        case e.Hooked():
            did = f"changed the result of {event.op}" if event.op else f"adds: {text[:SHOWN_CHARS]}"
            shown.status, shown.text = "hook", f"The hook {event.hook} {did}"
        case e.Proposed():
            proposal = event.body or e.Proposal(FORGOTTEN)
            what = (
                proposal.action.summary if proposal.action else f"{event.tool} {proposal.arguments}"
            )
            shown.kind, shown.text, shown.status = "proposal", what[:SHOWN_CHARS], event.by
        case e.Previewed(body=Preview(action=Action() as action) as seen) if (
            seen.stakes and seen.fingerprint
        ):  # A step in the browser is proposed by a ref, which tells the owner nothing.
            shown.status, shown.text = "examined", action.summary[:SHOWN_CHARS]
        case e.Edited():
            what = changes_of(event.body, SHOWN_CHARS) if event.body else FORGOTTEN
            shown.kind, shown.text, shown.status = "decision", what, "edited"
        case e.Decided():
            shown.kind, shown.status = "decision", event.verdict
        case e.Approved() | e.Declined():
            approved = isinstance(event, e.Approved)
            shown.kind, shown.status = "decision", "approved" if approved else "declined"
        case e.CardOpened() | e.Reminded():
            shown.kind, shown.op = "card", event.card
            shown.status = "opened" if isinstance(event, e.CardOpened) else "reminder"
        case e.Done() | e.Failed() | e.Lost() | e.Detached():
            names = {
                e.Done: "done",
                e.Failed: "failed",
                e.Lost: "unknown",
                e.Detached: "background",
            }
            shown.kind, shown.status = "outcome", names[type(event)]
            if len(text) > SHOWN_CHARS:
                shown.text = f"{text[: SHOWN_CHARS // 2]}\n[…]\n{text[-SHOWN_CHARS // 2 :]}"
        case e.LookedUp():
            shown.kind, shown.status = "outcome", "repeating" if event.repeat else "unknown"
        case e.Deferred():
            shown.kind, shown.status = "outcome", "needs_sign_in" if event.login else "deferred"
        case e.ModelFailed():
            shown.status = "model_failed"
        case e.Noted():
            shown.status = "warning"
        case e.Ended():
            shown.kind, shown.status = "end", event.state
        case _:
            return None
    return shown
