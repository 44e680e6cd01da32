"""Which of a feed's entries are new, however it reorders, drops, edits or re-dates them."""

import base64
import hashlib
import re
from collections import Counter

from errandry.core.routines.reading import MAX_ITEMS, Reading
from errandry.core.tool import Job
from errandry.formats.feed import Entry, Feed
from errandry.screens.orders import hidden_orders

REMEMBERED_GONE = 1000  # marks, which is two for each entry that has left the feed
_BEGUN, _MARK_CHARS = ">", 8


def unseen(feed: Feed, job: Job) -> Reading:
    """The cursor is the marks of the entries that have been seen, the oldest first."""
    packed = job.cursor.removeprefix(_BEGUN)
    seen = dict.fromkeys(packed[at : at + _MARK_CHARS] for at in range(0, len(packed), _MARK_CHARS))
    titles = Counter(entry_id for entry_id, _ in {(one.id, one.title) for one in feed.entries})
    marked = [(one, _marks(one, titles[one.id] == 1)) for one in reversed(feed.entries)]
    new: list[Entry] = []
    more = False
    for entry, marks in marked:
        if job.cursor and seen.keys().isdisjoint(marks):
            if len(new) == MAX_ITEMS:
                more = True
                continue
            new.append(entry)
        # A feed that re-dates an entry at every request must not move the cursor each time.
        if marks[0] not in seen:
            seen.update(dict.fromkeys(marks))
    present = {mark for _, marks in marked for mark in marks}
    gone = [mark for mark in seen if mark not in present]
    for mark in gone[:-REMEMBERED_GONE]:
        del seen[mark]
    cursor = _BEGUN + "".join(seen)
    items = tuple(map(str, new))
    hits = hidden_orders("\n".join(one.written for one in new), "\n".join(items))
    return Reading(items=items, cursor=cursor, look_again=job.now if more else None, hits=hits)


def _marks(entry: Entry, own_id: bool) -> list[str]:
    """Its id, and what tells it when a site has moved and given all its entries new ids."""
    name = entry.id if entry.id and own_id else f"{entry.link} {entry.title or entry.summary}"
    texts = [re.sub(r"^https?:", "", name)]
    if entry.id and entry.title and entry.date:
        texts.append(f"{entry.title}\n{entry.date}\n{entry.summary}")
    return [base64.b64encode(hashlib.sha256(text.encode()).digest()[:6]).decode() for text in texts]
