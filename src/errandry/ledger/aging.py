"""Finding old tasks and notices that still have their words, without holding up the host."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path
from typing import NamedTuple

from errandry.ledger import chain, log_file

_PAGE = 1000
_BYTES = "SELECT sum(length(CAST(body AS BLOB))) FROM events WHERE stream ="
_TASKS = f"""
SELECT opened_at, id, CASE
    WHEN changed_at < :until AND (
        SELECT envelope FROM events WHERE stream = 'task/' || t.id ORDER BY seq DESC LIMIT 1
    ) != '{chain.PRUNED_ENVELOPE}' THEN coalesce(({_BYTES} 'task/' || t.id), 0) END
FROM tasks t WHERE opened_at >= :at AND (opened_at > :at OR id > :key) AND opened_at < :until
ORDER BY opened_at, id LIMIT {_PAGE}
"""
_NOTICES = f"""
SELECT made_at, id, CASE WHEN changed_at < :until THEN ({_BYTES} 'notice/' || t.id) END
FROM kept t WHERE kind = 'notice' AND made_at >= :at AND (made_at > :at OR id > :key)
    AND made_at < :until
ORDER BY made_at, id LIMIT {_PAGE}
"""


class Old(NamedTuple):
    """`size` is the bytes of its bodies."""

    id: str
    size: int


def old_tasks(ledger: Path, until: float) -> AsyncIterator[Old]:
    """The oldest first, so each comes before its subtasks."""
    return _old(ledger, _TASKS, until)


def old_notices(ledger: Path, until: float) -> AsyncIterator[Old]:
    return _old(ledger, _NOTICES, until)


async def _old(ledger: Path, query: str, until: float) -> AsyncIterator[Old]:
    def after(at: float, key: str) -> list[tuple[float, str, int | None]]:
        with log_file.opened(ledger) as db:
            return db.execute(query, {"at": at, "key": key, "until": until}).fetchall()

    page = await asyncio.to_thread(after, float("-inf"), "")
    while page:
        for _, key, size in page:
            if size is not None:
                yield Old(key, size)
        page = await asyncio.to_thread(after, *page[-1][:2]) if len(page) == _PAGE else []
