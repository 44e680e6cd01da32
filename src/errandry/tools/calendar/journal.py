"""What Errandry itself has lately written to an account, so that no trigger takes it for news.

It is kept as the account's cursor, since a deletion leaves no trace in the calendar.
"""

from collections.abc import Mapping
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Struct

from errandry.core.errors import InvalidInput
from errandry.formats.event.stored import StoredEvent, key_of
from errandry.tools.calendar.calendars import digest

_KEPT = 60


class Journal(Struct, frozen=True):
    """`writes` are the latest of `count`: each an event's key, and the times that it was given."""

    count: int = 0
    writes: tuple[tuple[str, str], ...] = ()

    @classmethod
    def read(cls, cursor: str) -> "Journal":
        return msgspec.json.decode(cursor, type=cls) if cursor else cls()

    def after(self, writes: Mapping[str, str]) -> str:
        latest = (*self.writes, *writes.items())[-_KEPT:]
        return msgspec.json.encode(Journal(self.count + len(writes), latest)).decode()

    def since(self, count: int) -> dict[str, str]:
        """The count begins anew when an account is disconnected."""
        fresh = self.count - count if count <= self.count else self.count
        return dict(self.writes[max(0, len(self.writes) - fresh) :])


def times_of(stored: bytes, zone: ZoneInfo) -> str:
    """A digest of when an event takes place, however a server respells it. Empty for none."""
    try:
        return _digest(StoredEvent(stored, zone)) if stored else ""
    except (InvalidInput, OverflowError):  # One odd time must not fail a write that has been made.
        return digest(stored.hex(), 8)


def _digest(event: StoredEvent) -> str:
    facts = [
        f"{slot} {list(map(key_of, event.span(block)))} {block.text('STATUS') == 'CANCELLED'}"
        for slot, block in event.events().items()
    ]
    facts += [f"{name} {key_of(at)}" for name in ("EXDATE", "RDATE") for at in event.slots(name)]
    rule = event.master.line("RRULE") if event.master else None
    parts = set(rule.value.upper().split(";")) - {"WKST=MO", "INTERVAL=1"} if rule else ()
    return digest(" ".join(sorted({*facts, *parts})), 8)
