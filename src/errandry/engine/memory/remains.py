"""What forgetting could not reach, in words for the owner."""

from collections.abc import Callable, Iterable, Iterator

from errandry.core import events as e
from errandry.core import memory as m
from errandry.engine.memory.redaction import Redaction
from errandry.ledger import chain
from errandry.ledger.chain import Row
from errandry.ledger.ledger import Ledger

_NAMED = 10
_ALWAYS = "Backups, and any passage that says it in quite other words."
_HOSTED = "The write-ahead log of the operator's database, for as long as they keep that."


def remains(
    ledger: Ledger, own: Iterable[Row], redaction: Redaction, has_files: Callable[[str], bool]
) -> list[str]:
    """`own` are the rows of the memories themselves."""
    changed, spared = redaction.bodies, redaction.spared
    tasks = keys_of("task", (row.stream for row in (*changed, *spared)))
    notices = map(ledger.notices.get, keys_of("notice", (row.stream for row in changed)))
    placed = (one for one in map(chain.unseal, own) if isinstance(one, m.Placed))
    sent, folders, models = list[str](), list[str](), list[str]()
    for task in tasks:
        events = {row: chain.unseal(row) for row in ledger.store.read(f"task/{task}")}
        starts = {one.op: one for one in events.values() if isinstance(one, e.Started)}
        struck = (one for row, one in events.items() if row in changed)
        sent += (f"{one.op} ({one.tool})" for one in _outward(struck) if one.op in starts)
        folders += (folder for one in starts.values() for folder in one.writes)
        models += (getattr(one, "model", "") for one in events.values())
    places = {
        "These still say it; change or remove them, then use --words": (
            row.stream.replace("/", " ", 1) for row in spared if not row.stream.startswith("task/")
        ),
        "These tasks have an open call or card with it; settle it, then use --words": (
            keys_of("task", (row.stream for row in spared))
        ),
        "These tasks are still open, and may say it again": (
            task for task in tasks if not ledger.task(task).ending
        ),
        "These were in the profile, so every task of that time and its model saw them": (
            one.id for one in placed if one.profile
        ),
        "These operations may have carried it outside": sent,
        "Artifacts that may hold it": (made for task in tasks for made in ledger.task(task).made),
        "Tasks whose files may hold it": filter(has_files, tasks),
        "Folders that may hold it": folders,
        "Channels that it was sent on": (
            ledger.channels.get(part.channel).name for one in notices for part in one.parts
        ),
        "Models whose providers may have kept it": (
            model for model in models if model and not model.startswith("local")
        ),
    }
    listed = {title: list(dict.fromkeys(names)) for title, names in places.items()}
    found = [f"{title}: {_some(names)}." for title, names in listed.items() if names]
    return [*found, *[_HOSTED] * bool(ledger.standing.tenancy), _ALWAYS]


def keys_of(kind: str, streams: Iterable[str]) -> list[str]:
    named = (stream.partition("/") for stream in streams)
    return sorted({key for its_kind, _, key in named if its_kind == kind})


def _outward(events: Iterable[e.Event]) -> Iterator[e.Proposed]:
    for event in events:
        if isinstance(event, e.Proposed) and event.body and (action := event.body.action):
            yield from [event] * bool(action.destinations or action.account or action.brief)


def _some(names: list[str]) -> str:
    return ", ".join(names[:_NAMED]) + f" and {len(names) - _NAMED:,} more" * (len(names) > _NAMED)
