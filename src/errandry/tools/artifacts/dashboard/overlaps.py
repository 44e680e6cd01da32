"""What is left of a file once a later one has come from the same place, under the same name."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from errandry.core.plurals import counted
from errandry.tools.artifacts.dashboard.design import Held


class Entry(NamedTuple):
    """A row. A correction changes its `figures`, and leaves `what` it is about."""

    day: date | None
    what: Hashable
    figures: Hashable = ()


def replaced(files: Iterable[Held], entries: Mapping[str, Sequence[Entry]]) -> dict[str, str]:
    """The files of which a later one is a newer state, each with what to say of that."""
    found = {}
    for names in _by_origin(files, entries):
        current: list[str] = []
        for name in names:
            while current and _covers(entries[name], entries[current[-1]]):
                earlier = current.pop()
                lost = (Counter(entries[earlier]) - Counter(entries[name])).total()
                said = f"{name} replaces {earlier}, with {counted(lost, 'row')} changed or gone."
                found[earlier] = said * bool(lost)
            current.append(name)
    return found


def overruled(
    files: Iterable[Held], entries: Mapping[str, Sequence[Entry]]
) -> Iterator[tuple[str, date, date]]:
    """Files whose next state counts between two days. Those two days may have been cut."""
    for names in _by_origin(files, entries):
        for earlier, later in pairwise(names):
            first, last = _span(entries[later])
            shared = [x for x in entries[earlier] if x.day and first < x.day < last]
            if shared and _mostly_in(entries[later], shared):
                yield earlier, first, last


def _by_origin(files: Iterable[Held], read: Mapping[str, object]) -> Iterable[list[str]]:
    names: dict[str, list[str]] = {}
    for one in files:
        if one.name in read:
            names.setdefault(one.origin, []).append(one.name)
    return names.values()


def _covers(later: Sequence[Entry], earlier: Sequence[Entry]) -> bool:
    if not any(x.day for x in (*later, *earlier)):
        return True
    (first, last), (start, end) = _span(later), _span(earlier)
    # With a mistyped year put right it ends sooner, but unlike an older export it has a new row.
    is_mended = first == start and not set(later) <= set(earlier)
    return (is_mended or (first <= start and end <= last)) and _mostly_in(later, earlier)


def _span(entries: Sequence[Entry]) -> tuple[date, date]:
    days = {x.day for x in entries if x.day}
    return min(days, default=date.max), max(days, default=date.min)


def _mostly_in(later: Sequence[Entry], earlier: Sequence[Entry]) -> bool:
    """Otherwise it is the export of another account or shop, which has the same name."""
    shared = Counter(x[:2] for x in later) & Counter(x[:2] for x in earlier)
    return 2 * shared.total() > len(earlier)
