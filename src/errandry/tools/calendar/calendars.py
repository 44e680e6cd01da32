"""One account's calendars, and the way from an id to an event in them."""

import contextlib
import hashlib
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from functools import cached_property

from errandry.core.accounts import Link
from errandry.core.errors import InvalidInput, ToolError
from errandry.core.http import Url
from errandry.formats.calendar.agenda import Event
from errandry.formats.dav import CALENDARS, Collection, Dav, Item, parent, place
from errandry.formats.event.stored import instant, key_of, read_time
from errandry.tools.calendar.spec import EventId

GONE = "That event is not in the calendar any more. calendar_agenda gives the present ids."


@contextlib.contextmanager
def final() -> Iterator[None]:
    """Words or an event that make no sense will not do better on another try."""
    try:
        yield
    except InvalidInput as error:
        raise ToolError(str(error)) from None
    except OverflowError:
        raise ToolError("That time is too far away for a calendar.") from None


def digest(text: str, digits: int) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:digits]


def slot_of(event: Event) -> str:
    """The part of an id that tells an occurrence from the others of its series."""
    text = event.recurrence_id
    return text and key_of((datetime if "T" in text else date).fromisoformat(text))


def same_name(one: str, other: str) -> bool:
    """People say "the family calendar" of one that is named Family."""
    first, second = (
        " ".join(name.casefold().split()).removeprefix("the ").removesuffix(" calendar")
        for name in (one, other)
    )
    return first == second


class Calendars:
    def __init__(self, link: Link, home: Url | None = None) -> None:
        if link.account.feed:
            raise ToolError(f"{link.account.name} is a feed, which can only be read.")
        self.account, self.dav = link.account, Dav(link.http)
        self.home = home or Url.parse(link.account.dav)

    @cached_property
    def all(self) -> list[Collection]:
        """Without those that hold only tasks. Of two with one name, each gets a suffix."""
        found = [
            each
            for each in self.dav.collections(self.home, CALENDARS)
            if not each.components or "VEVENT" in each.components
        ]
        return [
            Collection(each.url, f"{each.name} #{_short(each.url)}", (), each.writable)
            if sum(same_name(each.name, other.name) for other in found) > 1
            else each
            for each in found
        ]

    def to_write(self, name: str) -> Collection:
        writable = [each for each in self.all if each.writable]
        if not writable:
            raise ToolError(f"The account {self.account.name} has no calendar that takes events.")
        if name.strip():
            chosen = [each for each in writable if same_name(each.name, name)]
            why = f"No calendar named {name!r} takes events in the account {self.account.name}."
        else:
            default = self.dav.default_calendar(self.home) if writable[1:] else writable[0].url
            chosen = [each for each in writable if default and place(each.url) == place(default)]
            why = "There are several calendars, and the server names no default."
        if not chosen:
            names = ", ".join(repr(each.name) for each in writable)
            raise ToolError(f"{why} Give `calendar` as one of {names}, or ask the owner which.")
        return chosen[0]

    def id_of(self, url: Url, slot: str = "") -> EventId:
        """From the path, since iCloud cannot search by UID."""
        return EventId(self.account.tag, event_key(url), slot)

    def find(self, wanted: EventId, now: datetime) -> tuple[Collection, Item]:
        for calendar in self.all:
            if not wanted.event.startswith(_short(calendar.url)):
                continue
            for url in self._likely_first(calendar.url, wanted.slot, now):
                if digest(place(url), 10) == wanted.event[4:] and (item := self.dav.get(url)):
                    return calendar, item
        raise ToolError(GONE)

    def _likely_first(self, calendar: Url, slot: str, now: datetime) -> Iterator[Url]:
        """Listing a calendar of many years is slow, and most events that are asked for are near."""
        near = instant(read_time(slot, UTC), UTC) if slot else now
        start, end = near - timedelta(days=2), near + timedelta(days=2 if slot else 90)
        yield from (item.url for item in self.dav.events(calendar, start, end, data=False))
        yield from self.dav.members(calendar)


def event_key(url: Url) -> str:
    return _short(parent(url)) + digest(place(url), 10)


def _short(calendar: Url) -> str:
    return digest(place(calendar), 4)
