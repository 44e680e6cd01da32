"""Finding the evidence for progress. The model quotes it, and the host says where it stands."""

from collections.abc import Iterator
from typing import NamedTuple

from errandry.core import events as e
from errandry.core.errors import ToolError
from errandry.core.goal import MAX_REMARK_CHARS, Goal
from errandry.core.goal_events import Basis
from errandry.core.task import Task
from errandry.core.tool import Effect
from errandry.ledger.ledger import Ledger

_SHORTEST_QUOTE = 6
_SOURCE_CHARS = 200
_ECHOES = ("goal_show", "read_result")


class Evidence(NamedTuple):
    basis: Basis
    ref: str = ""
    source: str = ""
    quote: str = ""


def evidence_for(ledger: Ledger, task: Task, goal: Goal, quote: str) -> Evidence:
    """With no quote, it is what the owner last said in this task, or else only a claim."""
    transcript = ledger.transcript(task.id)
    # A run's first words are those that its routine was made with, which tell of no progress.
    said = transcript.trail.words[len(transcript.request.earlier) + bool(task.routine) :]
    if not (wanted := _plain(quote).strip("\"'“”")):
        if said:
            return Evidence("owner", task.id, quote=said[-1][:MAX_REMARK_CHARS])
        return Evidence("claim")

    if any(wanted in _plain(words) for words in said):
        return Evidence("owner", task.id, quote=quote)
    if len(wanted) >= _SHORTEST_QUOTE:
        for found in _results(ledger, task, goal):
            if wanted in _plain(found.quote):
                if any((x.progress.quote, x.ref) == (quote, found.ref) for x in goal.entries):
                    raise ToolError("Progress with that evidence is recorded already.")
                return found._replace(quote=quote)
    raise ToolError(
        "That evidence is not in the owner's words, in a result of this task or in that of a step."
        " Copy a few words of one exactly, or leave `evidence` out."
    )


def _results(ledger: Ledger, task: Task, goal: Goal) -> Iterator[Evidence]:
    calls: dict[str, e.Proposed] = {}
    for _, _, event in ledger.entries(task.id):
        if isinstance(event, e.Proposed):
            calls[event.op] = event
        elif isinstance(event, e.Done) and event.body:
            call = calls[event.op]
            if call.effect not in (Effect.OWN, Effect.GRANT) and call.tool not in _ECHOES:
                summary = call.body.action.summary if call.body and call.body.action else call.tool
                basis: Basis = "receipt" if event.op in task.receipts else "result"
                yield Evidence(basis, event.op, summary[:_SOURCE_CHARS], event.body.text)
    for step in reversed(goal.steps):
        if step.state == "completed":
            yield Evidence("result", step.task, "The reply of a step", step.result)


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
