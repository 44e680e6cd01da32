"""What an errand took, read from the ledger."""

from collections import Counter

from bench.errands.bounds import used_in
from errandry.core import events as e

NOTHING = {
    "recoveries": 0, "failed_calls": 0, "model_calls": 0, "input_tokens": 0, "output_tokens": 0,
    "cost_usd": None, "tasks": {}, "failed_tasks": [],
}  # fmt: skip


def tally(ledger):
    used = used_in(ledger)
    tasks = {row.id: [x.event for x in ledger.entries(row.id)] for row in ledger.store.listings()}
    events = [event for history in tasks.values() for event in history]
    priced = not any(one.unpriced for one in used)
    return {
        "recoveries": sum(map(_recoveries, tasks.values())),
        "failed_calls": sum(isinstance(event, e.Failed) for event in events),
        "model_calls": sum(one.calls for one in used),
        "input_tokens": sum(one.input for one in used),
        "output_tokens": sum(one.output for one in used),
        "cost_usd": round(sum(one.nanodollars for one in used) / 1e9, 4) if priced else None,
        "tasks": dict(Counter(row.state for row in ledger.store.listings())),
        "failed_tasks": [x.body for x in events if isinstance(x, e.Ended) and x.state == "failed"],
    }


def _recoveries(history):
    """Tries of a call, or of the model, that broke off and were made good afterwards."""
    broken, under_way, recovered = Counter(), set(), 0
    for event in history:
        match event:
            case e.ModelFailed():
                broken["model"] += 1
            case e.Replied():
                recovered += broken.pop("model", 0)
            case e.Started():
                under_way.add(event.op)
            case e.Lost() | e.Deferred() if event.op in under_way:
                under_way.remove(event.op)
                broken[event.op] += 1
            case e.Done():
                recovered += broken.pop(event.op, 0)
    return recovered
