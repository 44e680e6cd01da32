"""The notices that routines give. Whatever is not Errandry's own words goes in the quote."""

from datetime import datetime
from zoneinfo import ZoneInfo

from errandry.core.labels import CLEAN, Labels
from errandry.core.notices.notice import Queued, Topic, Words, notice_id
from errandry.core.quoting import named
from errandry.core.routines.routine import Routine

_TITLE_CHARS = 80


def about(
    routine: Routine,
    topic: Topic,
    words: str,
    quote: str = "",
    *,
    cause: object,
    labels: Labels = CLEAN,
    task: str = "",
) -> Queued:
    """`words` go on from the routine's name. The same `cause` is told only once."""
    body = Words(f"{titled(routine)} {words}".rstrip(), quote)
    key, labels = notice_id(routine.id, topic, cause), routine.labels | labels
    return Queued(key, routine.chat, topic, task, routine.id, labels, body)


def reminder(routine: Routine, remark: str, cause: object) -> Queued:
    body = Words(f"Reminder{f' ({remark})' * bool(remark)}:", routine.terms.title)
    key = notice_id(routine.id, "reminder", cause)
    return Queued(key, routine.chat, "reminder", "", routine.id, routine.labels, body)


def titled(routine: Routine) -> str:
    title = "".join(c for c in " ".join(routine.terms.title.split()) if c.isprintable())
    return f"The {routine.name}, {named(title, _TITLE_CHARS)},"


def local(instant: float, zone: str) -> str:
    at = datetime.fromtimestamp(instant, ZoneInfo(zone))
    return f"{at:%a} {at.day} {at:%b %H:%M}"
