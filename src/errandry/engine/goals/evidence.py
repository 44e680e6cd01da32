"""Finding the evidence for progress. The model quotes it, and the host says where it stands."""

from collections.abc import Iterator
from typing import NamedTuple

from errandry.core import events as e
from errandry.core.errors import ToolError
from errandry.core.goals.events import Basis
from errandry.core.goals.goal import MAX_REMARK_CHARS, Goal
from errandry.core.task import Task
from errandry.core.tool import Effect
from errandry.engine.goals.errands import NO_PROOF
from errandry.ledger.ledger import Ledger

_SHORTEST_QUOTE = 6
_SOURCE_CHARS = 200
_REPLY = "The reply of a step"


class Evidence(NamedTuple):
    basis: Basis
    ref: str = ""
    source: str = ""
    quote: str = ""


def evidence_for(ledger: Ledger, task: Task, goal: Goal, quote: str) -> Evidence:
    """With no quote it is only a claim, unless the task has heard no one but the owner."""
    transcript = ledger.transcript(task.id)
    # The first words of a run, or of an accepted suggestion, tell of no progress.
    prompted = bool(task.routine or ledger.notices.find(task.id))
    said = transcript.trail.words[len(transcript.request.earlier) + prompted :]
    if not (wanted := _plain(quote).strip("\"'“”")):
        if said and not task.labels.untrusted:
            return Evidence("owner", task.id, quote=said[-1][:MAX_REMARK_CHARS])
        return Evidence("claim")

    heard = [_plain(words) for words in said]
    if wanted in heard or (len(wanted) >= _SHORTEST_QUOTE and any(wanted in x for x in heard)):
        return Evidence("owner", task.id, quote=quote)
    results = (*_results(ledger, task, wanted), *_replies(ledger, goal, wanted))
    matches = [found for found in results if wanted in _plain(found.quote)]
    if len(wanted) < _SHORTEST_QUOTE or not matches:
        raise ToolError(
            "That evidence is not in the owner's words, in a result of this task or in that of a"
            " step. Copy a few words of one exactly, or leave `evidence` out."
        )
    best = min(matches, key=lambda found: found.basis == "claim")
    # A later review can read the same page again, and that is no new progress.
    known = (one for one in goal.entries if _plain(one.progress.quote) == _plain(quote))
    if any(one.ref == best.ref or one.basis == best.basis == "result" for one in known):
        raise ToolError("That evidence is recorded already. If this is new, quote its date too.")
    return best._replace(quote=quote)


def _results(ledger: Ledger, task: Task, wanted: str = "") -> Iterator[Evidence]:
    """A result that only gives back the words of its own call proves nothing."""
    calls: dict[str, e.Proposed] = {}
    for _, _, event in ledger.entries(task.id):
        if isinstance(event, e.Proposed):
            calls[event.op] = event
        elif isinstance(event, e.Done) and event.body:
            call = calls[event.op]
            source = call.body.action.summary if call.body and call.body.action else call.tool
            basis: Basis = "result"
            if call.effect in (Effect.OWN, Effect.GRANT) or call.tool in NO_PROOF:
                basis = "claim"
            elif event.op in task.receipts:
                basis = "receipt"
            elif wanted and call.body and wanted in _plain(call.body.arguments):
                basis = "claim"
            yield Evidence(basis, event.op, source[:_SOURCE_CHARS], event.body.text)


def _replies(ledger: Ledger, goal: Goal, wanted: str) -> Iterator[Evidence]:
    """A step that has looked at nothing and done nothing has only the model's word to give."""
    for step in reversed(goal.steps):
        if step.state == "completed" and wanted in _plain(step.result):
            worked = any(one.basis != "claim" for one in _results(ledger, ledger.task(step.task)))
            yield Evidence("result" if worked else "claim", step.task, _REPLY, step.result)


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
