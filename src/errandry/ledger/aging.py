"""Finding old tasks and notices that still have their words, without holding up the host."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from errandry.ledger import chain
from errandry.ledger.database import Database
from errandry.ledger.portable import Bytes
from errandry.ledger.schema import events, kept, tasks

_PAGE = 1000


class Old(NamedTuple):
    """`size` is the bytes of its bodies."""

    id: str
    size: int


def old_tasks(database: Database, until: float) -> AsyncIterator[Old]:
    """The oldest first, so each comes before its subtasks."""
    own = events.c.stream == "task/" + tasks.c.id
    last = sa.select(events.c.envelope).where(own).order_by(events.c.seq.desc()).limit(1)
    is_old = (tasks.c.changed_at < until) & (last.scalar_subquery() != chain.PRUNED_ENVELOPE)
    size = sa.case((is_old, sa.func.coalesce(_bytes(own), 0)))
    return _old(database, sa.select(tasks.c.opened_at, tasks.c.id, size), until)


def old_notices(database: Database, until: float) -> AsyncIterator[Old]:
    size = sa.case((kept.c.changed_at < until, _bytes(events.c.stream == "notice/" + kept.c.id)))
    query = sa.select(kept.c.made_at, kept.c.id, size).where(kept.c.kind == "notice")
    return _old(database, query, until)


def _bytes(own: sa.ColumnElement[bool]) -> sa.ColumnElement[int]:
    return sa.select(sa.func.sum(Bytes(events.c.body))).where(own).scalar_subquery()


async def _old(
    database: Database, query: sa.Select[float, str, Any], until: float
) -> AsyncIterator[Old]:
    time, name, _ = query.selected_columns
    query = query.where(time < until).order_by(time, name).limit(_PAGE)

    def after(at: float, key: str) -> Sequence[Any]:
        with database.reading() as db:
            return db.execute(query.where(time >= at, (time > at) | (name > key))).all()

    page = await asyncio.to_thread(after, float("-inf"), "")
    while page:
        for _, key, size in page:
            if size is not None:
                yield Old(key, size)
        page = await asyncio.to_thread(after, *page[-1][:2]) if len(page) == _PAGE else []
