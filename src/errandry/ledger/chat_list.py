"""The SQL of the list of chats, which follows from the owner's own tasks and the chats' folds."""

from typing import Any, NamedTuple

import sqlalchemy as sa

from errandry.ledger.portable import ROWID
from errandry.ledger.schema import chats, kept, tasks

KIND = "chat"

_OWN = (tasks.c.routine == "") & (tasks.c.parent == "")
_ONE = chats.c.id == sa.bindparam("key")
_AT = sa.bindparam("at", type_=sa.Double)
_LATER = sa.case((chats.c.changed_at > _AT, chats.c.changed_at), else_=_AT)
_TOUCH = chats.update().where(_ONE).values(changed_at=_LATER)
_SHELVE = chats.update().where(_ONE).values(archived=sa.bindparam("away"))
_ARCHIVED = sa.exists().where(
    kept.c.kind == KIND, kept.c.id == tasks.c.chat, kept.c.status == "archived"
)
_DERIVED = (
    sa.select(tasks.c.chat, sa.func.max(tasks.c.changed_at), _ARCHIVED)
    .where(_OWN)
    .group_by(tasks.c.chat)
    # A task that was started in no chat is its own, and that is listed once another joins it.
    .having((sa.func.min(tasks.c.id) != tasks.c.chat) | (sa.func.max(tasks.c.id) != tasks.c.chat))
)
_ADD = chats.insert().from_select([*chats.c], _DERIVED.where(tasks.c.chat == sa.bindparam("key")))


class ChatListing(NamedTuple):
    """`opening` is its first request, and `fold` the JSON of what the owner has said of it."""

    id: str
    changed_at: float
    opening: str
    fold: str | None


def touch(db: sa.Connection, chat: str, task: str, at: float) -> None:
    """One of the owner's own tasks has begun, has changed its state, or is listed anew."""
    if not db.execute(_TOUCH, {"key": chat, "at": at}).rowcount and chat != task:
        db.execute(_ADD, {"key": chat})


def shelve(db: sa.Connection, chat: str, archived: bool) -> None:
    db.execute(_SHELVE, {"key": chat, "away": archived})


def refill(db: sa.Connection) -> None:
    db.execute(chats.delete())
    db.execute(chats.insert().from_select([*chats.c], _DERIVED.order_by(tasks.c.chat)))


def latest_first() -> sa.Select[Any]:
    """The query whose rows are ChatListings."""
    first = sa.select(tasks.c.title).where(tasks.c.chat == chats.c.id, _OWN)
    opening = first.order_by(tasks.c.opened_at, ROWID).limit(1).scalar_subquery()
    fold = sa.select(kept.c.state).where(kept.c.kind == KIND, kept.c.id == chats.c.id)
    query = sa.select(chats.c.id, chats.c.changed_at, opening, fold.scalar_subquery())
    return query.order_by(chats.c.changed_at.desc(), ROWID.desc())
