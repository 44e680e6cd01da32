"""The JSON of notices."""

from typing import Annotated

from msgspec import Meta, Struct

from errandry.api.shapes import Moment, Name, moment
from errandry.core.notices.notice import Notice, Status, Topic

MAX_LISTED = 1000


class Sighting(Struct, forbid_unknown_fields=True):
    """The notices that the owner was shown. The next task in `chat` is given them as context."""

    ids: Annotated[list[Name], Meta(max_length=MAX_LISTED)]
    chat: Name = "main"


class NoticeView(Struct):
    """`text` is Errandry's own, and `quote` is by a model, a page or a mail.

    `channels` have been sent it. `outcome` says how its decision was closed.
    """

    id: str
    at: Moment
    topic: Topic
    status: Status
    text: str
    quote: str
    chat: str
    task: str
    routine: str
    card: str
    channels: list[str]
    held_until: Moment | None
    outcome: str
    private_sources: list[str]
    untrusted: bool


class Inbox(Struct):
    """`unseen` counts those that were not listed too. /api/events goes on after `position`."""

    notices: list[NoticeView]
    unseen: int
    position: int


def notice_view(notice: Notice) -> NoticeView:
    held_until = notice.sort_at if notice.status == "held" else None
    return NoticeView(
        id=notice.id,
        at=moment(notice.made_at),
        topic=notice.topic,
        status=notice.status,
        text=notice.words.text,
        quote=notice.words.quote,
        chat=notice.chat,
        task=notice.task,
        routine=notice.routine,
        card=notice.card,
        channels=list(dict(notice.sent)),
        held_until=moment(held_until) if held_until else None,
        outcome=notice.outcome,
        private_sources=sorted(notice.labels.private),
        untrusted=notice.labels.untrusted,
    )
