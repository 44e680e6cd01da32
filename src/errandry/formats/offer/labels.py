"""What the words beside an amount say that it is."""

import re
from typing import NamedTuple

from errandry.formats.markup import names
from errandry.formats.offer import words
from errandry.formats.offer.money import DOUBTFUL, EDGE, Money
from errandry.formats.offer.scene import Scene

_LABEL_CHARS = 45
# A label that needs no amount, so the one beside it is not its own.
_COMPLETE_BEFORE = re.compile(r"(?:\d ?%|\bfree(?: shipping| delivery)?|\bincl?\.? \w+)\W*$")
_COMPLETE_AFTER = re.compile(r"\d|free|frei|grat|in[ck]l|calc")
_UP_TO = names("- – ~ 〜 ～ to bis à tot до")


class Label(NamedTuple):
    current: bool  # it is called the price
    reduced: bool  # it is called the price after a cut
    taxed: bool
    former: bool  # it no longer holds
    other: bool  # a saving, a fee, an instalment or the like
    partial: bool  # without tax, for a kilo, or only for some buyers
    divided: bool  # it is per something
    prose: int  # how many other characters its line has


def label_of(scene: Scene, money: Money, floor: int, ceiling: int, *, named: bool) -> Label:
    """Words count from `floor` to `ceiling`, where the neighbouring amounts have their own."""
    start, end = scene.line_at(money.start)
    end = max(end, money.end)
    before, after = _before(scene, money, start, floor), _after(scene, money, end, ceiling)
    apart = after.startswith(EDGE)
    before, after = (re.sub(r"\s", " ", part.lower()) for part in (before, after))
    after = after.strip(" (*")
    leads_on = ceiling <= end
    # In "1,000円(税込1,100円)" the bracket opens the next amount's label.
    opens = leads_on and re.search(r"[(（][^)）]*\Z", scene.text[money.end : ceiling]) is not None
    trailing = "" if opens or (leads_on and after.endswith(":")) else after
    prose = end - start - (money.end - money.start)

    current = _last(words.CURRENT, before)
    called = max(_last(words.REDUCED, before), _last(words.DISCOUNTED, before))
    reduced = called > 0 and not re.search(r"\w", before[called:])
    own_noun = not (leads_on or _COMPLETE_AFTER.search(after) or (apart and " " in after))
    other = (
        _last(words.OTHER_BEFORE, before) > max(-1, current - 8, _last(words.DISCOUNTED, before))
        and not _COMPLETE_BEFORE.search(before),
        words.THRESHOLD.search(before),
        words.MEASURE_EQUALS.search(before),
        words.RATE_AFTER.match(trailing),
        own_noun and words.OTHER_AFTER.match(after),
        floor > start and before.strip() in _UP_TO,  # the top of a range
        money.sign in DOUBTFUL and not named and current < 0 and prose > 12,
    )
    taxed, untaxed = (
        bool(pattern.match(trailing)) for pattern in (words.WITH_TAX, words.WITHOUT_TAX)
    )
    # Words between two amounts that the first one has claimed are not also the second one's.
    own = "" if floor > start and not re.search(r":\s*$|[(（][^)）]*$", before) else before
    if not (taxed or untaxed):
        taxed, untaxed = bool(words.WITH_TAX.search(own)), bool(words.WITHOUT_TAX.search(own))
    former = _last(words.FORMER, before) > max(-1, current - 14) and not reduced
    restricted = words.RESTRICTED.search(f"{own} {'' if leads_on else after[:24]}")
    return Label(
        current=current >= 0,
        reduced=reduced,
        taxed=taxed,
        former=former or (not leads_on and words.FORMER_AFTER.match(after) is not None),
        other=any(other),
        partial=bool(untaxed or restricted or words.PER_MEASURE.match(after)),
        divided=after.startswith(("/", "per ", "pro ")),
        prose=prose,
    )


def _before(scene: Scene, money: Money, start: int, floor: int) -> str:
    """The rest of the line, or a short line above that belongs to the amount."""
    if start < money.start or not start:
        return scene.text[max(start, floor, money.start - _LABEL_CHARS) : money.start]
    above = scene.line_at(start - 1)[0]
    label, box = scene.text[above : start - 1], scene.box_at(start - 2)
    if above < floor or len(label) > _LABEL_CHARS or box.hidden or box.tag == "h1":
        return ""
    paired = label.endswith(":") or box.tag in ("td", "th", "dt")
    return label if paired or _enclosed(scene, money, above, money.end) else ""


def _after(scene: Scene, money: Money, end: int, ceiling: int) -> str:
    if money.end < end:
        return scene.text[money.end : min(end, ceiling, money.end + _LABEL_CHARS)]
    below = scene.line_at(end + 1)[1]
    fits = below <= min(ceiling, end + _LABEL_CHARS) and _enclosed(scene, money, money.start, below)
    return EDGE + scene.text[end + 1 : below] if fits else ""


def _enclosed(scene: Scene, money: Money, start: int, end: int) -> bool:
    """Whether an element holds this stretch and next to nothing else."""
    return any(
        start - 2 <= box.start <= start and end <= box.end <= end + 8
        for box in scene.box_at(money.start).upward(5)
    )


def _last(pattern: re.Pattern[str], text: str) -> int:
    return max((found.end() for found in pattern.finditer(text)), default=-1)
