"""What a check finds, and whether that is news.

A probe is declared like a tool, in the PROBES of a spec.py, but no model is shown it and it can
only look. Its function returns a Reading, and raises if it has no value: a failure is never a
value. A probe that lists things gives as `items` only those that are new since `job.cursor`, which
is empty at its first look. One in an account may have a function that `waits`: it takes the same
arguments with a cursor of its own, and returns a Reading once there may be something new.
"""

import re
from decimal import Decimal

from msgspec import Struct

from errandry.core.hits import Hit

MAX_VALUE_CHARS = 20_000
MAX_EVIDENCE_CHARS = 1000
MAX_ITEMS, MAX_ITEM_CHARS = 50, 2000
MAX_CURSOR_CHARS = 200_000

_FURTHER_PERCENT, _PRICE_PERCENT = Decimal(5), Decimal(1)
_NUMBER = re.compile(r"[-+]?\d{1,30}(?:\.\d{1,30})?")
_SHOWN_LINES, _SHOWN_CHARS = 10, 200


class Reading(Struct, frozen=True, omit_defaults=True):
    """`value` is as the owner is shown it. `unit` is the currency of a price.

    `evidence` says where the value stood. The next check comes at `look_again`, if that is sooner.
    `hits` are for orders in what the reader has left out as hidden.
    """

    value: str = ""
    number: Decimal | None = None
    unit: str = ""
    evidence: str = ""
    items: tuple[str, ...] = ()
    cursor: str = ""
    look_again: float | None = None
    hits: tuple[Hit, ...] = ()

    @classmethod
    def of_text(cls, text: str, evidence: str = "") -> "Reading":
        """It has a number if it is nothing but one."""
        text = text.strip()
        return cls(text, Decimal(text) if _NUMBER.fullmatch(text) else None, evidence=evidence)


class Condition(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """All that is set must hold. `percent` is how far a number must move to be news."""

    below: Decimal | None = None
    above: Decimal | None = None
    unit: str = ""
    equals: str = ""
    contains: str = ""
    lacks: str = ""
    percent: Decimal | None = None

    def __post_init__(self) -> None:
        numbers = [one for one in (self.below, self.above, self.percent) if one is not None]
        if not all(one.is_finite() and abs(one.adjusted()) < 30 for one in numbers):
            raise ValueError("a bound must be an ordinary number")
        if self.percent is not None and self.percent < 0:
            raise ValueError("a percentage cannot be negative")
        if self.below is not None and self.above is not None and self.below <= self.above:
            raise ValueError(f"no number is below {self.below} and above {self.above}")

    @property
    def bounded(self) -> bool:
        return self.below is not None or self.above is not None

    @property
    def given(self) -> bool:
        return self.bounded or bool(self.equals or self.contains or self.lacks)

    def misfit(self, reading: Reading) -> str:
        """Why the reading cannot be held against it, if it cannot."""
        if self.bounded and reading.number is None:
            return f"It gives {reading.value[:80]!r}, which is not a number."
        if self.unit and reading.unit and reading.unit != self.unit:
            return f"Its price is in {reading.unit}, and the watch is for one in {self.unit}."
        return ""

    def holds(self, reading: Reading) -> bool:
        number, text = reading.number, _plain(reading.value)
        return (
            (self.below is None or (number is not None and number < self.below))
            and (self.above is None or (number is not None and number > self.above))
            and (not self.equals or text == _plain(self.equals))
            and _plain(self.contains) in text
            and (not self.lacks or _plain(self.lacks) not in text)
        )

    def __str__(self) -> str:
        bounds = {"below": self.below, "above": self.above}
        words = {"is": self.equals, "contains": self.contains, "lacks": self.lacks}
        said = [
            f"is {how} {at} {self.unit}".strip() for how, at in bounds.items() if at is not None
        ]
        said += [f'{how} "{text}"' for how, text in words.items() if text]
        by = f" by {self.percent}% or more" if self.percent else ""
        return " and ".join(said) or f"changes{by}"


def news(
    condition: Condition, before: Reading | None, baseline: Decimal | None, now: Reading
) -> list[str]:
    """What there is to tell. `baseline` is the number last told, or else the first one seen."""
    if now.items:
        return [item for item in now.items if condition.holds(Reading(item))]
    if not condition.holds(now) or not (now.value or (before and before.value)):
        return []
    if before is None or not condition.holds(before):
        return [_told(condition, before, now)] if condition.given else []
    if now.number is not None and baseline is not None and now.unit == before.unit:
        moved = _moved(condition, baseline, now)
        return [f"{now.value}, from {baseline} {now.unit}".strip()] if moved else []
    if condition.contains:
        fresh = set(_lines(now, condition.contains)) - set(_lines(before, condition.contains))
        return [_told(condition, before, now)] if fresh else []
    changed = not condition.given and set(_lines(now)) != set(_lines(before))
    return [_told(condition, before, now)] if changed else []


def differs(condition: Condition, before: Reading, now: Reading) -> bool:
    """Whether it is worth a place in the history. Of a long text, only what is watched is."""
    if len(now.value) <= _SHOWN_CHARS or condition.holds(now) != condition.holds(before):
        return now.value != before.value
    watched = condition.contains
    return bool(watched) and set(_lines(now, watched)) != set(_lines(before, watched))


def _moved(condition: Condition, baseline: Decimal, now: Reading) -> bool:
    """Past a bound, only a move further the same way counts."""
    assert now.number is not None
    move, usual = now.number - baseline, _PRICE_PERCENT if now.unit else Decimal(0)
    if condition.bounded:
        further = (condition.below if move < 0 else condition.above) is not None
        move, usual = move * further, _FURTHER_PERCENT
    percent = usual if condition.percent is None else condition.percent
    return move != 0 and abs(move) * 100 >= percent * abs(baseline)


def _told(condition: Condition, before: Reading | None, now: Reading) -> str:
    if all(
        "\n" not in one.value and len(one.value) <= _SHOWN_CHARS for one in (before or now, now)
    ):
        return (now.value or "nothing") + (f", from {before.value or 'nothing'}" if before else "")
    old, new = _lines(before or Reading(), condition.contains), _lines(now, condition.contains)
    changes = [f"+ {line}" for key, line in new.items() if key not in old]
    changes += [f"- {line}" for key, line in old.items() if key not in new]
    more = [f"and {len(changes) - _SHOWN_LINES:,} more lines"] * (len(changes) > _SHOWN_LINES)
    return (
        "\n".join([line[:_SHOWN_CHARS] for line in changes[:_SHOWN_LINES]] + more) or "It changed."
    )


def _lines(reading: Reading, holding: str = "") -> dict[str, str]:
    """By their plain spelling, so that spacing and order are no change."""
    lines, wanted = {_plain(line): line for line in reading.value.splitlines()}, _plain(holding)
    return {key: line.strip() for key, line in lines.items() if key and wanted in key}


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
