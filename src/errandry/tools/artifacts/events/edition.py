"""A version of a calendar file. Events keep their UIDs, so that importing it again updates them."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from errandry.core.artifacts.drafts import Draft
from errandry.core.plurals import counted
from errandry.core.quoting import named
from errandry.formats.calendar.ics import Line, read_blocks
from errandry.formats.event.details import span_words
from errandry.formats.event.lines import Component, component, text_line
from errandry.formats.event.stored import instant, key_of
from errandry.tools.artifacts.events.agenda import zone_of
from errandry.tools.artifacts.events.rebuilding import Rebuilt, Series
from errandry.tools.artifacts.material import Material

_NAMESPACE = uuid.UUID("6f1d2c0e-53a8-4b6e-9d47-0c1be7a5f3d2")
_MOST_TOLD = 12
# A weaker likeness counts only among the events that no stronger one has paired.
_LIKENESSES: tuple[Callable[[Series], Hashable], ...] = (
    lambda event: (event.title.casefold(), key_of(event.start), event.blocks[0].text("LOCATION")),
    lambda event: (event.title.casefold(), key_of(event.start)),
    lambda event: (event.title.casefold(), f"{event.start:%F}"),
    lambda event: event.title.casefold(),
    lambda event: (key_of(event.start), key_of(event.end)),
)


def publish(material: Material, previous: Path) -> Draft:
    """The folder `previous` has the file of the version before, if there is one."""
    home, now = ZoneInfo(material.job.zone), datetime.fromtimestamp(int(material.job.now), UTC)
    rebuilt, file = Rebuilt(material.content, home), next(previous.glob("*.ics"), None)
    before = file.read_bytes() if file else b""
    events = sorted(rebuilt.series, key=lambda event: (instant(event.start, home), event.title))
    earlier = {event.given_uid: event for event in Rebuilt(before, home).series} if before else {}
    uids, stamps = _uids(events, earlier, material), _stamps(before)

    root = component("VCALENDAR", VERSION="2.0", PRODID="-//Errandry//Errandry//EN")
    root.items += [text_line("X-WR-CALNAME", material.title), *rebuilt.zones()]
    for event, uid in zip(events, uids, strict=True):
        stamp, sequence = key_of(now), event.sequence
        if (old := earlier.get(uid)) and _lines(old) == _lines(event):
            stamp, sequence = stamps[uid], old.sequence
        elif old:
            sequence = max(sequence, old.sequence + 1)
        head = [text_line("UID", uid), Line("DTSTAMP", "", stamp)]
        head.append(Line("SEQUENCE", "", str(sequence)))
        root.items += [Component("VEVENT", [*head, *block.items]) for block in event.blocks]
    (target := material.target(".ics")).write_bytes(written := root.written().encode())

    gone = [earlier[uid] for uid in sorted(earlier.keys() - set(uids))]
    summary = "\n".join([*_remarks(rebuilt, gone, now, home), *_listed(events, home)])
    return Draft("calendar", material.title, target.name, summary, same=written == before)


def _uids(events: Sequence[Series], earlier: dict[str, Series], material: Material) -> list[str]:
    """A file's own UIDs stay. A model's would be such as 1@example.com, in every file it wrote."""
    uids, free, taken = [""] * len(events), dict(earlier), set[str]()
    for at, event in enumerate(events):
        uid = event.given_uid
        if uid and event.shared:  # Or else it would overwrite the real meeting, and its guests.
            uid = str(uuid.uuid5(_NAMESPACE, uid))
        if uid not in taken and (uid in earlier or material.source):
            uids[at] = uid
            taken.add(uid)
            free.pop(uid, None)
    for likeness in _LIKENESSES:
        alike = defaultdict[Hashable, list[str]](list)
        for uid, old in reversed(free.items()):
            alike[likeness(old)].append(uid)
        for at, event in enumerate(events):
            if not uids[at] and (candidates := alike[likeness(event)]):
                uids[at] = candidates.pop()
                del free[uids[at]]
    taken |= earlier.keys()
    for at, event in enumerate(events):
        seed = f"{material.title}\n{event.title}\n{key_of(event.start)}"
        while not uids[at]:
            if (seed := str(uuid.uuid5(_NAMESPACE, seed))) not in taken:
                uids[at] = seed
                taken.add(seed)
    return uids


def _stamps(data: bytes) -> dict[str, str]:
    blocks = read_blocks(data)[0].blocks if data else []
    return {block.words("UID"): block.words("DTSTAMP") for block in blocks}


def _lines(event: Series) -> list[str]:
    return [block.written() for block in event.blocks]


def _remarks(rebuilt: Rebuilt, gone: list[Series], now: datetime, home: ZoneInfo) -> Iterator[str]:
    yield f"It has {counted(len(rebuilt.series), 'event')}."
    if rebuilt.left_out:
        yield f"Left out: {', '.join(sorted(rebuilt.left_out))}."
    if rebuilt.assumed:
        yield f"Times without a zone were read in {getattr(rebuilt.assumed, 'key', 'its own')}."
    # A model that has the wrong year in mind gives no other sign of it.
    once = (event for event in rebuilt.series if not event.blocks[0].line("RRULE"))
    if past := [event for event in once if instant(event.end, home) < now]:
        yield f"In the past, as it is now {now.astimezone(home):%F}: {_titles(past)}."
    if gone:
        yield f"Importing removes nothing, so delete from the calendar by hand: {_titles(gone)}."


def _titles(events: Sequence[Series]) -> str:
    titles = ", ".join(f"{named(event.title, 40)} on {event.start:%F}" for event in events[:5])
    return titles + f" and {len(events) - 5:,} more" * (len(events) > 5)


def _listed(events: Sequence[Series], home: ZoneInfo) -> Iterator[str]:
    """So that a time that was misunderstood is seen."""
    for event in events[:_MOST_TOLD]:
        when = span_words(event.start, event.end, zone_of(event.start, home))
        yield f"{named(event.title, 60)}: {when}{', repeats' * bool(event.blocks[0].line('RRULE'))}"
    if len(events) > _MOST_TOLD:
        yield f"The last is on {events[-1].start:%a %F}."
