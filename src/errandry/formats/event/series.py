"""Changes to when a series recurs, which keep its exceptions in their places."""

from calendar import monthrange
from datetime import UTC, date, datetime, time, timedelta

from msgspec import Struct

from errandry.core.errors import InvalidInput
from errandry.formats.calendar.rules import WEEKDAYS, Budget, expand, parse_rule
from errandry.formats.calendar.zones import wall
from errandry.formats.event.lines import Component
from errandry.formats.event.stored import (
    WITNESS,
    Moment,
    StoredEvent,
    after,
    between,
    day_of,
    instant,
    key_of,
    read_time,
    slot_like,
)

_HORIZONS = (1, 30, 1000, 100_000)  # days; most series show an occurrence in the first
_COUNTING_STEPS = 500_000


def rule_of(master: Component) -> dict[str, str]:
    parts = (part.partition("=") for part in master.text("RRULE").upper().split(";") if part)
    return {name: value for name, _, value in parts}


def skip(event: StoredEvent, key: str) -> None:
    """Take one occurrence out."""
    if override := event.overrides().get(key):
        event.root.items.remove(override)
    if master := event.master:
        master.items.append(event.time_line("EXDATE", event.slot(key), master))


def is_spent(event: StoredEvent) -> bool:
    """Whether no occurrence is left, which servers refuse to store or never show."""
    if event.overrides() or not (master := event.master):
        return not event.events()
    rule = rule_of(master)
    if rule and not rule.keys() & {"COUNT", "UNTIL"}:
        return False
    first = instant(event.span(master)[0], event.zone)
    return not any(event.starts(first, first + timedelta(days)) for days in _HORIZONS)


class _Move(Struct, frozen=True):
    """One slot goes from `anchor` to `start`, and takes the others along."""

    anchor: Moment
    start: Moment
    by_month: bool

    def __call__(self, slot: Moment) -> Moment:
        anchor, start = self.anchor, self.start
        day = day_of(slot) + (day_of(start) - day_of(anchor))
        if self.by_month and slot.day == anchor.day:
            months = (slot.year + start.year - anchor.year) * 12
            months += slot.month + start.month - anchor.month - 1
            year, month = months // 12, months % 12 + 1
            day = date(year, month, min(start.day, monthrange(year, month)[1]))
        if not isinstance(start, datetime):
            return day
        moved = datetime.combine(day, start.timetz())
        if isinstance(slot, datetime) and isinstance(anchor, datetime):
            return moved + (wall(slot) - datetime.combine(slot, anchor.time()))
        return moved

    def until(self, last: Moment) -> Moment:
        while self.by_month and last.day != self.anchor.day:
            last -= timedelta(days=1)
        return self(last)


def shift(
    event: StoredEvent, master: Component, key: str, span: tuple[Moment, Moment], rule_too: bool
) -> None:
    """Move each slot as far as the one named by `key`, or else the first, moves to reach `span`.

    An occurrence that was moved on its own stays where it was put.
    """
    _require_plain(event, master)
    first, old_length, rule = event.span(master)[0], event.length(master), rule_of(master)
    start, length = span[0], between(*span)
    if isinstance(first, datetime) and isinstance(start, datetime):
        start = start.astimezone(first.tzinfo)
    anchor = event.slot(key) if key else first
    by_month = rule.get("FREQ") in ("MONTHLY", "YEARLY") and day_of(start) != day_of(anchor)
    moved = _Move(anchor, start, by_month)
    overrides = [
        (slot_like(read_time(at, UTC), first), block) for at, block in event.overrides().items()
    ]
    listed = {name: event.slots(name) for name in ("EXDATE", "RDATE")}
    begin = moved(first)
    event.set_span(master, begin, after(begin, length))
    if key_of(begin) != key_of(first):
        for name, slots in listed.items():
            event.set_slots(master, name, map(moved, slots))
        if rule and rule_too:
            if "UNTIL" in rule:
                rule["UNTIL"] = key_of(moved.until(_last_slot(event, rule["UNTIL"], first)))
            _set_rule(master, _rule_moved(rule, first, begin, start.day))
    like = Component("VEVENT", [*master.lines("DTSTART")])
    for slot, block in overrides:
        in_place = key_of(event.span(block)[0]) == key_of(slot)
        own = event.length(block)
        block.set("RECURRENCE-ID", event.time_line("RECURRENCE-ID", moved(slot), like))
        if key_of(slot) == key or in_place:
            kept = own != old_length and key_of(slot) != key and type(begin) is type(first)
            event.set_span(block, moved(slot), after(moved(slot), own if kept else length))


def drop_strays(event: StoredEvent) -> None:
    """After a change of rule, remove the overrides of slots that are no more."""
    if not (overrides := event.overrides()):
        return
    first, last = (instant(event.slot(key), event.zone) for key in (min(overrides), max(overrides)))
    slots = set(event.starts(first, last + timedelta(minutes=1)) if event.recurs else ())
    strays = {block for key, block in overrides.items() if key not in slots}
    event.root.items = [item for item in event.root.items if item not in strays]


def end_before(event: StoredEvent, master: Component, key: str) -> None:
    _require_plain(event, master)
    slot, rule = event.slot(key), rule_of(master)
    if rule and _reaches(event, master, key):
        rule.pop("COUNT", None)
        step = timedelta(seconds=1) if isinstance(slot, datetime) else timedelta(days=1)
        _set_rule(master, rule | {"UNTIL": key_of(after(slot, -step))})
    _keep(event, master, key, later=False)


def rest_from(event: StoredEvent, key: str, uid: str) -> StoredEvent:
    """An occurrence and all that follow it, as a series of their own."""
    rest = event.copy()
    master = rest.master
    if not master:
        raise InvalidInput("The calendar holds only single occurrences of this series.")
    _require_plain(rest, master)
    if key in map(key_of, rest.slots("RDATE")) and master.line("RRULE"):
        raise InvalidInput("This is an extra date of the series, which cannot be split there.")
    slot, rule = rest.slot(key), rule_of(master)
    if "COUNT" in rule:
        _set_rule(master, rule | {"COUNT": str(int(rule["COUNT"]) - _passed(rest, master, key))})
    _keep(rest, master, key, later=True)
    rest.set_span(master, slot, after(slot, rest.length(master)))
    for block in rest.root.parts("VEVENT"):
        block.put("UID", uid)
        block.set(WITNESS)
    return rest


def _require_plain(event: StoredEvent, master: Component) -> None:
    ranges = any(b.lines("RECURRENCE-ID")[0].parameter("RANGE") for b in event.overrides().values())
    periods = any("/" in line.value for line in master.lines("RDATE"))
    if ranges or periods or master.line("EXRULE") or len(master.lines("RRULE")) > 1:
        raise InvalidInput(
            "This series has several rules, periods or ranges of changes, and cannot be moved or "
            "split safely. Change single occurrences, or use a calendar app."
        )


def _set_rule(master: Component, rule: dict[str, str]) -> None:
    master.put("RRULE", ";".join(f"{name}={value}" for name, value in rule.items()))


def _last_slot(event: StoredEvent, until: str, first: Moment) -> Moment:
    """An UNTIL in the kind and zone of the start, and with no slot between the two."""
    last = read_time(until, (first.tzinfo if isinstance(first, datetime) else None) or event.zone)
    if isinstance(first, datetime) and not isinstance(last, datetime):
        last = datetime.combine(last, time(23, 59, 59), first.tzinfo)
    last = slot_like(last, first)
    if isinstance(last, datetime) and isinstance(first, datetime):
        return datetime.combine(last.date() - timedelta(last.time() < first.time()), first.timetz())
    return last


def _rule_moved(rule: dict[str, str], old: Moment, new: Moment, day: int) -> dict[str, str]:
    """A part of the rule that only restates the start follows it."""

    def restated(start: Moment) -> dict[str, str]:
        parts = {"BYMONTHDAY": str(start.day), "BYMONTH": str(start.month)}
        return {
            "WEEKLY": {"BYDAY": WEEKDAYS[start.weekday()]},
            "MONTHLY": {"BYMONTHDAY": str(start.day)},
            "YEARLY": parts,
        }.get(rule.get("FREQ", ""), {})

    named = {name: value for name, value in rule.items() if name.startswith("BY")}
    by_clock = named.keys() & {"BYHOUR", "BYMINUTE", "BYSECOND"}
    if not by_clock and rule.get("FREQ") in ("DAILY", "WEEKLY", "MONTHLY", "YEARLY"):
        if day_of(old) == day_of(new):
            return rule
        # A month without such a day would silently lose its occurrence.
        skips = rule["FREQ"] == "MONTHLY" and day > 28
        if named.items() <= restated(old).items() and not skips:
            return rule | {name: restated(new)[name] for name in named}
    raise InvalidInput(
        "The series' rule fixes its days or hours, so a new start alone cannot move it. "
        "Give `repeat` as well, or keep the day."
    )


def _reaches(event: StoredEvent, master: Component, key: str) -> bool:
    """Whether the rule runs as far as the slot, which may be an extra date after its end."""
    rule = rule_of(master)
    if "UNTIL" in rule:
        return key_of(_last_slot(event, rule["UNTIL"], event.span(master)[0])) >= key
    return "COUNT" not in rule or _passed(event, master, key) < int(rule["COUNT"])


def _passed(event: StoredEvent, master: Component, key: str) -> int:
    """How many of a counted rule's slots come before this one."""
    first, last = wall(event.span(master)[0]), wall(event.slot(key)) - timedelta(seconds=1)
    slots = expand(parse_rule(master.text("RRULE")), first, first, last, Budget(_COUNTING_STEPS))
    return len({first, *slots})


def _keep(event: StoredEvent, master: Component, key: str, later: bool) -> None:
    for at, block in event.overrides().items():
        if (at >= key) != later:
            event.root.items.remove(block)
    for name in ("EXDATE", "RDATE"):
        kept = [slot for slot in event.slots(name) if (key_of(slot) >= key) == later]
        event.set_slots(master, name, kept)
