"""All that a task's model was shown or wrote, in full, for it to search and read again."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from errandry.core import events as e
from errandry.core.conversation import Note


class Passage(NamedTuple):
    """`tool` is set on a call and on its result."""

    handle: str
    what: str
    text: str
    tool: str = ""


def passages(task: str, events: Iterable[tuple[int, e.TaskEvent]]) -> Iterator[Passage]:
    """Oldest first. A background command has two under one handle, and the later is whole."""
    shown: dict[str, str] = {}  # open operation -> its tool
    for seq, event in events:
        here = f"{task}.e{seq}"
        match event:
            case e.Opened(body=e.Request() as request):
                turns = [f"{turn.request}\n{turn.answer}" for turn in request.earlier]
                if before := "\n".join([*turns, *map(_whole, request.notes)]):
                    yield Passage(f"{task}.e0", "Before the first step", before)
                if not (event.routine or event.parent):
                    yield Passage(here, "The owner's request", request.text)
            case e.OwnerSaid(body=str(text) | e.Request(text=text)):
                yield Passage(here, "The owner said", text)
            case e.Supplied(body=Note() as note):
                yield Passage(here, "A note", _whole(note))
            case e.Replied(body=e.Exchange(turn=turn)) if turn.text.strip():
                yield Passage(here, "You said", turn.text)
            case e.Proposed() if event.by in ("model", "errandry", "page") or _told_of(event):
                shown[event.op] = event.tool
                if event.body and event.by == "model":
                    yield Passage(
                        here, f"You called {event.tool}", event.body.arguments, event.tool
                    )
            case e.Returned(body=e.Report(text=text)):
                yield Passage(event.subtask, "A subtask's reply", text)
            case e.Declined() | e.Decided(verdict="deny") if event.op in shown:
                tool = shown.pop(event.op)
                yield Passage(event.op, f"{tool} was refused", event.body or "", tool)
            case e.Done() | e.Failed() | e.Detached() if event.op in shown:
                tool = shown[event.op] if isinstance(event, e.Detached) else shown.pop(event.op)
                if event.body:
                    yield Passage(event.op, f"The result of {tool}", event.body.text, tool)


def _told_of(event: e.Proposed) -> bool:
    return event.by == "script" and event.effect is not None and event.effect.lasting


def _whole(note: Note) -> str:
    return f"{note.text}\n{note.quote}".strip()
