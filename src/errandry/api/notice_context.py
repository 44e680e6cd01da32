"""The notices that a new task is given, so that the owner can go on about what they were told."""

from collections.abc import Collection
from dataclasses import dataclass, field

from errandry.api.notices import known_notice
from errandry.core.conversation import Note
from errandry.core.labels import CLEAN, Labels
from errandry.core.notices import digest
from errandry.core.notices.notice import ActedOn, Notice, Seen
from errandry.core.quoting import clipped
from errandry.engine.routines.telling import local
from errandry.engine.zone import zone_of
from errandry.ledger.ledger import Ledger, SideEvent

MAX_NOTICES, MAX_CHARS, MAX_ANSWERED_CHARS = 5, 8000, 12_000
# A notice drops out of its chat with its labels: soon once the owner has spoken after it.
RECENT_SECONDS, UNANSWERED_SECONDS = 6 * 3600, 48 * 3600
_LOOKED_AT = 50
_LEAST_CHARS = 300
# These drop out with their turns. Each reply would else hand its labels on to the next, for ever.
_CONVERSATION = ("reply", "card", "question")


@dataclass
class Context:
    """`events` are to be committed with the task."""

    notes: list[Note] = field(default_factory=list)
    labels: Labels = CLEAN
    events: list[SideEvent] = field(default_factory=list)
    answered: str = ""


def context_for(
    ledger: Ledger, chat: str | None, about: str | None, channel: str, turns: Collection[str]
) -> Context:
    """`about` is the notice that the owner answers. `turns` are tasks that it is given anyway."""
    context, room = Context(), MAX_CHARS
    recent = [one for one in _recent(ledger, chat) if one.id != about] if chat else []
    if channel:  # Whoever writes there has what was sent before their eyes.
        context.events += [Seen(one.id) for one in recent if one.parts_on(channel)]
    told = [one for one in recent if one.topic not in _CONVERSATION and one.task not in turns]
    for notice in told[:MAX_NOTICES]:
        if room >= _LEAST_CHARS:
            note = _note(
                ledger, notice, room * 3 // 4, "It is background, and asks nothing of you."
            )
            context.notes.insert(0, note)
            context.labels, room = context.labels | notice.labels, room - len(note.quote)
    if about:
        notice = known_notice(ledger, about)
        context.notes.append(_note(ledger, notice, MAX_ANSWERED_CHARS, "They are answering it."))
        context.labels, context.answered = context.labels | notice.labels, context.notes[-1].quote
        context.events += [ActedOn(notice.id)] * (not notice.is_decision)
    return context


def _recent(ledger: Ledger, chat: str) -> list[Notice]:
    """Those of this chat, and those that were shown in it, the latest first."""
    now, book = ledger.now(), ledger.notices
    spoke = next((row.opened_at for row in ledger.store.listings(1, chat=chat, routine="")), 0.0)
    since = max(now - UNANSWERED_SECONDS, min(spoke, now - RECENT_SECONDS))
    own = book.all(chat=chat, limit=_LOOKED_AT)
    shown = book.all(changed_since=since, containing=f'["{chat}",', limit=_LOOKED_AT)
    found = {one.id: (_came_up(one, chat), one) for one in (*own, *shown)}
    return [one for at, one in sorted(found.values(), key=lambda pair: -pair[0]) if at > since]


def _came_up(notice: Notice, chat: str) -> float:
    """What never interrupts is not in a chat until it is shown there."""
    written = notice.chat == chat and notice.topic not in ("aside", "suggestion")
    return dict(notice.shown).get(chat, notice.made_at if written else 0)


def _note(ledger: Ledger, notice: Notice, room: int, remark: str) -> Note:
    """Errandry's own line is fenced too, since a model may have written the title in it."""
    zone, rows = zone_of(ledger.standing.settings), [notice.words.quote[:room]]
    if listed := [ledger.notices.get(key) for key in notice.contents.listed]:
        rows = digest.entries([(local(one.made_at, zone), one.words) for one in listed], room // 2)
    quote = clipped("\n".join([notice.words.text, *rows]).strip(), room)
    by = f", from the routine {notice.routine}" * bool(notice.routine)
    text = f"The owner has had this notice of {local(notice.made_at, zone)}{by}. {remark}"
    return Note(text, quote, f"notice {notice.id}")
