"""The events that someone has added, moved or removed since the last look.

The cursor is a snapshot that reaches a margin past the days watched. Only times that both it and
the present look cover are compared, so the passing of time changes nothing, not even the cursor.
"""

import base64
import zlib
from collections import defaultdict
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Struct

from errandry.core.accounts import Link
from errandry.core.errors import ToolError
from errandry.core.routines.reading import MAX_CURSOR_CHARS, MAX_ITEMS, Reading
from errandry.core.tool import Job
from errandry.formats.calendar.agenda import Event
from errandry.formats.event.details import span_words
from errandry.formats.event.stored import WITNESS, StoredEvent, instant, key_of, read_time
from errandry.tools.calendar.calendars import digest, final
from errandry.tools.calendar.journal import Journal, times_of
from errandry.tools.calendar.spec import Changes, EventId
from errandry.tools.calendar.survey import Sighting, attended

_DAY = 86_400
_MARGIN = 30 * _DAY
_TITLE_CHARS, _TIMES_SHOWN = 80, 3

Span = tuple[str, str]


class _Series(Struct, frozen=True, array_like=True):
    """An event with all its occurrences. `witness` is of Errandry's latest write to it."""

    title: str = ""
    spans: tuple[Span, ...] = ()
    witness: str = ""


class _Snapshot(Struct, frozen=True):
    """`writes` is how far the account's journal had come."""

    start: int
    end: int
    writes: int
    series: dict[str, _Series]


@final()
def look(args: Changes, job: Job, link: Link) -> Reading:
    zone, journal, now = ZoneInfo(job.zone), Journal.read(job.account_cursor), int(job.now)
    old, horizon = _unpacked(job.cursor) if job.cursor else None, now + args.days * _DAY
    end = old.end if old and old.end >= horizon else horizon + _MARGIN
    sightings: dict[str, list[Sighting]] = defaultdict(list)
    for seen in attended(now - _DAY, end, link, zone):
        in_feed = digest(seen.event.uid or seen.event.summary, 14)
        sightings[in_feed if link.account.feed else seen.id.event].append(seen)
    series = {key: _series(found, zone) for key, found in sightings.items()}
    new = _Snapshot(now - _DAY, end, journal.count, series)
    if old is None:
        return Reading(cursor=_packed(new))

    changes, ours, items = _changes(old, new, zone), journal.since(old.writes), list[str]()
    for key, (gone, come) in changes.items():
        before, found = old.series.get(key, _Series()), sightings[key]
        if not any(_within(span, now, horizon, zone) for span in (*gone, *come)):
            continue
        if _is_ours(key, before, found, ours, zone):
            continue
        if len(items) == MAX_ITEMS:  # It keeps its old times, and so is found again.
            series[key], new = before, _Snapshot(new.start, old.end, old.writes, series)
            continue
        about = next(
            (one for one in found if _span(one.event) in come), found[0] if found else None
        )
        its_id = about.id if about else EventId(link.account.tag, key, "")
        title = about.event.summary[:_TITLE_CHARS] if about else before.title
        items.append(f"Event {its_id} {_what_happened(title, gone, come, zone)}")
    rewritten = any(one.witness != old.series.get(key, one).witness for key, one in series.items())
    same = not (changes or rewritten) and (new.end, new.writes) == (old.end, old.writes)
    again = job.now if len(items) == MAX_ITEMS else None
    return Reading(
        items=tuple(items), cursor=job.cursor if same else _packed(new), look_again=again
    )


def _series(found: list[Sighting], zone: ZoneInfo) -> _Series:
    stored = found[0].stored
    witnesses = StoredEvent(stored, zone).witnessed() if WITNESS.encode() in stored else []
    spans = tuple(sorted({_span(one.event) for one in found}))
    return _Series(found[0].event.summary[:_TITLE_CHARS], spans, "".join(witnesses[-1:])[:20])


def _span(event: Event) -> Span:
    return key_of(event.start), key_of(event.end)


def _within(span: Span, start: float, end: float, zone: ZoneInfo) -> bool:
    first, last = (instant(read_time(key, zone), zone).timestamp() for key in span)
    return last > start and first < end


def _changes(
    old: _Snapshot, new: _Snapshot, zone: ZoneInfo
) -> dict[str, tuple[list[Span], list[Span]]]:
    """By series, the times that it has lost and those that it has gained."""
    start = max(old.start, new.start)

    def only_in(one: _Snapshot, other: _Snapshot) -> dict[str, list[Span]]:
        # The same title at the same time is the same event, in another calendar or with a new UID.
        named = {(each.title, span) for each in other.series.values() for span in each.spans}
        return {
            key: [
                span
                for span in sorted(set(each.spans) - set(other.series.get(key, _Series()).spans))
                if (each.title, span) not in named and _within(span, start, old.end, zone)
            ]
            for key, each in one.series.items()
        }

    gone, come = only_in(old, new), only_in(new, old)
    both = {key: (gone.get(key, []), come.get(key, [])) for key in gone | come}
    return {key: spans for key, spans in both.items() if any(spans)}


def _is_ours(
    key: str, before: _Series, found: list[Sighting], ours: dict[str, str], zone: ZoneInfo
) -> bool:
    """The witness tells of a write that the journal lacks: one under way, or cut off by a crash."""
    if key in ours:
        return ours[key] == times_of(found[0].stored if found else b"", zone)
    return bool(found) and _series(found, zone).witness not in ("", before.witness)


def _what_happened(title: str, gone: list[Span], come: list[Span], zone: ZoneInfo) -> str:
    def when(spans: list[Span]) -> str:
        times = [(read_time(a, zone), read_time(b, zone)) for a, b in spans[:_TIMES_SHOWN]]
        more = f" and {len(spans) - len(times):,} more" * (len(spans) > len(times))
        return ", ".join(span_words(start, end, zone) for start, end in times) + more

    name = " ".join(title.split()) or "(no title)"
    if gone and come:
        return f"was moved: {name}, now {when(come)}, was {when(gone)}"
    return f"was added: {name}, {when(come)}" if come else f"was removed: {name}, {when(gone)}"


def _packed(snapshot: _Snapshot) -> str:
    text = base64.b64encode(zlib.compress(msgspec.json.encode(snapshot))).decode()
    if len(text) > MAX_CURSOR_CHARS:
        raise ToolError("The calendar has too many events to keep track of. Give fewer `days`.")
    return text


def _unpacked(cursor: str) -> _Snapshot:
    return msgspec.json.decode(zlib.decompress(base64.b64decode(cursor)), type=_Snapshot)
