"""The tools that read and change the owner's calendars."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from errandry.core.errors import InvalidInput
from errandry.core.tool import Action, Connector, Editable, Effect, InAccount, Tool

MAX_LINE_CHARS = 1000
MAX_NOTES_CHARS = 100_000
MAX_GUESTS = 200
MAX_MINUTES_AHEAD, MAX_DAYS_WATCHED = 60 * 24 * 60, 730
_HERE = "errandry.tools.calendar"
_EVENT = r"(calendar|meeting|appointment|\bevents?\b)"
_ID = re.compile(r"([0-9a-f]{4})\.([0-9a-f]{14})(?:\.([0-9]{8}(?:T[0-9]{6}Z)?))?")
_ADDRESS = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]{1,64}@[a-z0-9-]+(?:\.[a-z0-9-]+)+", re.ASCII)

Id = Annotated[str, Meta(description="An event's id, from calendar_agenda")]
Period = Annotated[str, Meta(description="Such as today, next week, March or 2027-01-04")]
Named = Annotated[str, Meta(description="A calendar's name")]
Start = Annotated[str, Meta(description="Such as 'Friday 3pm'. A day alone means all day")]
End = Annotated[str, Meta(description="A time, or the last day of an all-day event")]
Length = Annotated[str, Meta(description="In place of end, such as '30 minutes' or 'all day'")]
Repeat = Annotated[str, Meta(description="Such as 'every Monday until June', or an RRULE")]
Reminder = Annotated[str, Meta(description="How long before, such as '1 day, 15 minutes'")]
ShowAs = Annotated[str, Meta(description="busy, or free if it takes no time, as a deadline")]
Guests = Annotated[tuple[str, ...], Meta(description="Mail addresses")]
Which = Annotated[str, Meta(description="Of a repeating event: one (default), following or all")]
Scope = Literal["one", "following", "all"]
_SCOPES: dict[str, Scope] = {
    **dict.fromkeys(("one", "this", "single", "occurrence"), "one"),
    **dict.fromkeys(("following", "future", "this and following"), "following"),
    **dict.fromkeys(("all", "series", "whole"), "all"),
}


class Listing(Struct, frozen=True, forbid_unknown_fields=True):
    account: str = ""


class Agenda(Struct, frozen=True, forbid_unknown_fields=True):
    period: Period
    words: Annotated[str, Meta(description="Only events that have all these words")] = ""
    calendar: Named = ""
    account: str = ""


class Free(Struct, frozen=True, forbid_unknown_fields=True):
    period: Period
    length: Annotated[str, Meta(description="The shortest slot, such as '1 hour'")] = "30 minutes"
    hours: Annotated[str, Meta(description="Of each day; by default 9:00-17:00")] = ""
    calendar: Named = ""
    account: str = ""


class Read(Struct, frozen=True, forbid_unknown_fields=True):
    id: Id
    account: str = ""


class Create(Struct, frozen=True, forbid_unknown_fields=True):
    title: str
    start: Start
    end: End = ""
    length: Length = ""
    location: str = ""
    notes: str = ""
    calendar: Named = ""
    repeat: Repeat = ""
    reminder: Reminder = ""
    show_as: ShowAs = ""
    guests: Guests = ()
    account: str = ""


class Change(Struct, frozen=True, forbid_unknown_fields=True):
    id: Id
    scope: Which = ""
    title: str = ""
    start: Annotated[str, Meta(description="A new day or time, or such as '1 hour later'")] = ""
    end: End = ""
    length: Length = ""
    location: str = ""
    notes: str = ""
    repeat: Repeat = ""
    reminder: Reminder = ""
    show_as: ShowAs = ""
    add_guests: Guests = ()
    remove_guests: Guests = ()
    account: str = ""


class Delete(Struct, frozen=True, forbid_unknown_fields=True):
    id: Id
    scope: Which = ""
    account: str = ""


class Coming(Struct, frozen=True, forbid_unknown_fields=True):
    account: str = ""
    minutes: int = 30
    words: str = ""


class Changes(Struct, frozen=True, forbid_unknown_fields=True):
    account: str = ""
    days: int = 180


class EventId(Struct, frozen=True):
    """Of an account, an event in it, and perhaps the slot of one occurrence."""

    tag: str
    event: str
    slot: str

    @classmethod
    def parse(cls, text: str) -> "EventId":
        if not (found := _ID.fullmatch(text.strip(" []"))):
            raise InvalidInput(f"{text[:80]!r} is not an event's id. Get one from calendar_agenda.")
        return cls(found[1], found[2], found[3] or "")

    def __str__(self) -> str:
        return ".".join(filter(None, (self.tag, self.event, self.slot)))


def addresses(guests: Sequence[str]) -> tuple[str, ...]:
    """Bare and in lower case, each once."""
    if len(guests) > MAX_GUESTS:
        raise InvalidInput(f"One call may name at most {MAX_GUESTS} guests.")
    found: dict[str, None] = {}
    for guest in filter(str.strip, guests):
        named = re.fullmatch(r"[^<>@]*<([^<>]*)>", guest.strip())
        address = (named[1] if named else guest).strip().lower()
        if len(address) > 254 or not _ADDRESS.fullmatch(address):
            raise InvalidInput(
                f"{guest[:100]!r} is not one mail address. Give each guest apart, in ASCII, as in "
                "sam@example.org. contacts_search finds the address for a name."
            )
        found[address] = None
    return tuple(found)


def read_scope(text: str) -> Scope | None:
    words = " ".join(text.lower().replace("_", " ").split())
    if words and words not in _SCOPES:
        raise InvalidInput(f"`scope` is one, following or all, not {text[:40]!r}.")
    return _SCOPES.get(words)


def _content(args: Struct) -> tuple[tuple[str, str], ...]:
    """The arguments that were given, each within its limit."""
    given = ((name, getattr(args, name)) for name in args.__struct_fields__)
    texts = [(name, value) for name, value in given if isinstance(value, str) and value]
    for name, text in texts:
        if len(text) > (most := MAX_NOTES_CHARS if name == "notes" else MAX_LINE_CHARS):
            raise InvalidInput(f"`{name}` may have at most {most:,} characters.")
    return tuple((name.capitalize(), text) for name, text in texts if name not in ("account", "id"))


def _look(args: Agenda | Free) -> Action:
    _content(args)
    what = "Find free time" if isinstance(args, Free) else "Read the calendar"
    return Action(f"{what} for {args.period[:100]!r}", account=args.account)


def _create(args: Create) -> Action:
    summary = f"Add {args.title[:100]!r} to the calendar"
    return Action(summary, addresses(args.guests), _content(args), account=args.account)


def _change(args: Change) -> Action:
    guests, event = addresses(args.add_guests + args.remove_guests), EventId.parse(args.id)
    if len(guests) < len(addresses(args.add_guests)) + len(addresses(args.remove_guests)):
        raise InvalidInput("A guest cannot be both added and removed.")
    return Action("Change a calendar event", guests, _content(args), account=event.tag)


def _coming(args: Coming) -> Action:
    _content(args)
    if not 0 <= args.minutes <= MAX_MINUTES_AHEAD:
        raise InvalidInput(f"`minutes` before an event is from 0 to {MAX_MINUTES_AHEAD:,}.")
    which = f" with {args.words.strip()[:100]!r}" * bool(args.words.strip())
    return Action(f"events{which}, {args.minutes:,} minutes ahead", account=args.account)


def _changes(args: Changes) -> Action:
    if not 1 <= args.days <= MAX_DAYS_WATCHED:
        raise InvalidInput(f"The `days` to watch are from 1 to {MAX_DAYS_WATCHED}.")
    return Action(f"changes to the calendar in the next {args.days} days", account=args.account)


def _changing(module: str, reveals: bool = True) -> InAccount:
    return InAccount(
        f"{_HERE}.{module}:work",
        preview=f"{_HERE}.{module}:preview",
        lookup=f"{_HERE}.{module if module == 'create' else 'once'}:lookup",
        undo=f"{_HERE}.undo:undo",
        service="calendar",
        reveals=reveals,
    )


def _gathering(module: str) -> InAccount:
    return InAccount(
        f"{_HERE}.{module}:work", service="calendar", gather=f"{_HERE}.{module}:gather"
    )


TOOLS = (
    Tool(
        name="calendar_list",
        description="List the owner's calendars and feeds, and which can be written to.",
        args=Listing,
        effect=Effect.READ,
        describe=lambda args: Action("List the calendars", account=args.account),
        work=_gathering("listing"),
    ),
    Tool(
        name="calendar_agenda",
        description="See what is in the owner's calendar (schedule, diary) in a period, or search "
        "it for an event, meeting or appointment. Gives each event's time and id.",
        args=Agenda,
        effect=Effect.READ,
        describe=_look,
        work=_gathering("agenda"),
        cue=rf"{_EVENT}|agenda|schedul|postpone|what('s| is| do I have| have I got) on\b",
        timeout=120,
    ),
    Tool(
        name="calendar_read",
        description="Read one calendar event in full: notes, guests and their answers, reminders.",
        args=Read,
        effect=Effect.READ,
        describe=lambda args: Action("Read a calendar event", account=EventId.parse(args.id).tag),
        work=InAccount(f"{_HERE}.read:work", service="calendar"),
        timeout=120,
    ),
    Tool(
        name="calendar_free",
        description="Find when the owner is free or available: open slots for a meeting, across "
        "all calendars.",
        args=Free,
        effect=Effect.READ,
        describe=_look,
        work=_gathering("free"),
        cue=r"\b(am I|I am|I'm) (free|available)|free (time|slot)",
        timeout=120,
    ),
    Tool(
        name="calendar_create",
        description="Add an event to the calendar: schedule a meeting, appointment or deadline, "
        "with a reminder, or invite guests. Give times in the owner's words. It lasts an hour "
        "unless told otherwise. An event that is already there is not added twice.",
        args=Create,
        effect=Effect.UNDOABLE,
        describe=_create,
        work=_changing("create", reveals=False),
        cue=rf"{_EVENT}|schedul|invite",
        editable=(
            Editable("title", "Title"),
            Editable("start", "Start", timely=True),
            Editable("end", "End", timely=True, replaces="length"),
            Editable("length", "Length", replaces="end"),
            Editable("location", "Place"),
            Editable("notes", "Notes", long=True),
            Editable("guests", "Guests", listed=True),
        ),
        timeout=120,
    ),
    Tool(
        name="calendar_change",
        description="Change, move, reschedule or rename a calendar event, or invite more guests. "
        "Give only what changes. 'none' clears location, notes, repeat or reminder.",
        args=Change,
        effect=Effect.UNDOABLE,
        describe=_change,
        work=_changing("change"),
        cue=rf"reschedul|postpone|\b(move|change|push|shift|rename)\b.{{0,60}}{_EVENT}",
        editable=(
            Editable("title", "Title", shown="Title"),
            Editable("start", "New start", timely=True),
            Editable("end", "New end", timely=True, replaces="length"),
            Editable("length", "New length", replaces="end"),
            Editable("location", "Place", shown="Location", blank="none"),
            Editable("notes", "Notes", long=True, shown="Notes", blank="none"),
            Editable("add_guests", "Guests to add", listed=True),
            Editable("remove_guests", "Guests to remove", listed=True),
        ),
        timeout=120,
    ),
    Tool(
        name="calendar_delete",
        description="Delete or cancel a calendar event or meeting, or decline an invitation.",
        args=Delete,
        effect=Effect.UNDOABLE,
        describe=lambda args: Action(
            "Delete a calendar event", content=_content(args), account=EventId.parse(args.id).tag
        ),
        work=_changing("change"),
        cue=rf"\b(cancel|delete|remove|decline)\b.{{0,60}}{_EVENT}",
        timeout=120,
    ),
)
PROBES = (
    Tool(
        name="coming_events",
        description="List the events that are about to start.",
        args=Coming,
        effect=Effect.READ,
        describe=_coming,
        work=InAccount(f"{_HERE}.coming:look", service="calendar"),
        timeout=120,
    ),
    Tool(
        name="calendar_changes",
        description="List the events that were added, moved or removed.",
        args=Changes,
        effect=Effect.READ,
        describe=_changes,
        work=InAccount(f"{_HERE}.changes:look", service="calendar"),
        timeout=120,
    ),
)
CONNECTORS = (Connector("calendar", f"{_HERE}.listing:check"),)
