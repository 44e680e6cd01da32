"""How much each amount in a page's text looks like the price of its product."""

import math
import re
from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise

from errandry.formats.offer import words
from errandry.formats.offer.labels import Label, label_of
from errandry.formats.offer.money import DOUBTFUL, Money, amounts_in
from errandry.formats.offer.scene import Box, Scene

REACH_CHARS = 40_000  # either side of the title
MAX_AMOUNTS = 1_000
_BESIDE_CHARS = 200
# 20% and 25% are left apart, as they are also what a sixth or a fifth off comes to.
_TELLING_TAXES = ("7.7", "8.1", "9.5", "19", "21", "22", "23", "24", "25.5", "27")
_COMMON_TAXES = ("5", "7", "8", "10", "15", "16", "18", "20", "25")


@dataclass(slots=True)
class Shown:
    """An amount in the text. Its flags are those of `Label`, by all the evidence."""

    money: Money
    box: Box
    score: float = 0
    former: bool = False
    other: bool = False
    named: bool = False
    partial: bool = False
    divided: bool = False
    optional: bool = False  # it is for something to choose or to add
    alone: bool = False  # its line has no words
    labelled: bool = False
    reduced: bool = False
    taxed: bool = False


def adds_tax(net: Decimal, gross: Decimal, rates: tuple[str, ...] = ()) -> bool:
    """Whether one is the other with a usual rate of tax, to the cent."""
    taxed = (net * (100 + Decimal(rate)) / 100 for rate in rates or _TELLING_TAXES + _COMMON_TAXES)
    return any(abs(amount - gross) < min(gross / 1000, Decimal("0.012")) for amount in taxed)


def find_amounts(scene: Scene, anchor: int) -> list[Money]:
    """Numbers with a currency, and bare ones that are labelled or named as a price."""
    found = [
        money
        for money in amounts_in(scene.text, max(0, anchor - REACH_CHARS), anchor + REACH_CHARS)
        if money.sign or _fills_a_price(scene, money)
    ]
    # "150 KM" is a distance on a page that has its prices in something else.
    sure = sum(bool(money.sign) and money.sign not in DOUBTFUL for money in found)
    if 3 * sure >= len(found):
        found = [money for money in found if money.sign not in DOUBTFUL or _in_price(scene, money)]
    nearest = sorted(found, key=lambda money: abs(money.start - anchor))[:MAX_AMOUNTS]
    return sorted(nearest, key=lambda money: money.start)


def _in_price(scene: Scene, money: Money) -> bool:
    return any(box.priced for box in scene.box_at(money.start).upward(4))


def _fills_a_price(scene: Scene, money: Money) -> bool:
    if words.PRICE_LABEL.search(scene.text[max(0, money.start - 10) : money.start].lower()):
        return not re.match(r" ?[\w%/]", scene.text[money.end : money.end + 2])
    boxes = scene.box_at(money.start).upward(3)
    box = next((box for box in boxes if box.priced), None)
    if box is None or box.end - box.start > money.end - money.start + 8:
        return False
    rest = scene.text[box.start : money.start] + scene.text[money.end : box.end]
    return not re.search(r"[\d%(]", rest)


def weigh(scene: Scene, amounts: list[Money], title: Box | None, buttons: list[int]) -> list[Shown]:
    """`buttons` are the places, in order, where the product can be bought."""
    shown = [Shown(money, _box_of(scene, money)) for money in amounts]
    places = [scene.shown_before(at) for at in buttons]
    for at, one in enumerate(shown):
        floor = amounts[at - 1].end if at else 0
        ceiling = amounts[at + 1].start if at + 1 < len(amounts) else len(scene.text)
        _by_markup(one, floor, ceiling)
        label = label_of(scene, one.money, floor, ceiling, named=one.named)
        in_title = title is not None and title.holds(one.money.start)
        _by_wording(one, label._replace(prose=25) if in_title else label)
        _by_place(scene, one, title, places)
    _acquit(shown)
    _by_order(list(filter(_plausible, shown)), title)
    _by_neighbours(scene, [one for one in shown if not (one.box.hidden or one.box.elsewhere)])
    for one in shown:
        one.score -= 6 * (one.former or one.other)
    return shown


def _box_of(scene: Scene, money: Money) -> Box:
    """The element of the first digit, since the sign and the cents are often set smaller."""
    digit = next(at for at in range(money.start, money.end) if scene.text[at].isdigit())
    return scene.box_at(digit)


def _acquit(shown: list[Shown]) -> None:
    """A "list price", or one without tax, is just the price if no other stands beside it."""
    for at, one in enumerate(shown):
        amount = one.money.amount
        rivals = [
            rival
            for rival in shown[max(0, at - 4) : at + 5]
            if rival.money.amount != amount
            and rival.box.hidden <= one.box.hidden
            and abs(rival.money.start - one.money.start) < _BESIDE_CHARS
            and not (rival.other or rival.partial or rival.optional > one.optional)
            and not rival.box.elsewhere
        ]
        one.score += 1.5 * (one.partial and not rivals)
        if one.former and not one.box.struck:
            one.score -= 1
            one.former = any(
                amount / 10 < rival.money.amount < amount and rival.score > one.score - 2.5
                for rival in rivals
            )


def _plausible(one: Shown) -> bool:
    return not (one.former or one.other or one.box.elsewhere or one.box.hidden)


def _by_markup(one: Shown, floor: int, ceiling: int) -> None:
    box, length = one.box, one.money.end - one.money.start
    close = [outer for outer in box.upward(5) if outer.end - outer.start <= length + 60]
    # A wrapper's name may tell of the other price in it, as in "has-old-price".
    sole = [outer for outer in close if floor <= outer.start and outer.end <= ceiling]
    own = " ".join(outer.name for outer in sole) or (box.name if close else "")
    one.optional = any(outer.tag in ("option", "label") for outer in box.upward(3)) or any(
        outer.has_checkbox for outer in sole
    )
    one.named = any(outer.priced for outer in close)
    one.former = box.struck or words.NAMED_FORMER.search(own) is not None
    one.partial = words.NAMED_UNTAXED.search(own) is not None
    stressed = any(outer.tag in ("b", "strong", "ins", "h1", "h2", "h3") for outer in close)
    one.score += (
        2 * one.named
        + 0.7 * (one.named and words.NAMED_CURRENT.search(own) is not None)
        + 0.6 * stressed
        + (min(1.5, max(-0.5, (box.pixels - 15) / 6)) if box.pixels else 0)
        - 2.5 * any(words.NAMED_OTHER.search(outer.name) for outer in close)
        - 1.5 * (not one.money.sign)
        - 2.5 * box.hidden
        - 1.5 * box.linked
        - 7 * box.elsewhere
        - 2.5 * one.optional
    )


def _by_wording(one: Shown, label: Label) -> None:
    one.former |= label.former
    one.partial = label.partial or (one.partial and not label.taxed)
    one.other, one.divided = label.other, label.divided
    one.reduced, one.taxed = label.reduced, label.taxed
    one.alone = label.prose <= 2
    one.labelled = label.current and label.prose < 25
    one.score += (
        0.8 * (label.current + label.taxed)
        - 2.5 * one.partial
        + (0.7 if label.prose < 25 else 0 if label.prose < 80 else -1 if one.named else -2.5)
    )


def _by_place(scene: Scene, one: Shown, title: Box | None, buttons: list[int]) -> None:
    at = scene.shown_before(one.money.start)
    if title:
        start, end = scene.shown_before(title.start), scene.shown_before(title.end)
        away = max(0, at - end, 3 * (start - at))
        one.score += max(-1.5, 3 - 0.75 * math.log2(1 + away / 100))
        shared = next((box for box in one.box.upward(12) if box.holds(title.start)), None)
        one.score += 0.5 * (shared is not None and shared.tag not in ("body", ""))
        one.score += title.holds(one.money.start)
    after = bisect_left(buttons, at)
    gaps = [max(b - at, 2 * (at - b)) for b in buttons[max(0, after - 1) : after + 1]]
    one.score += max((2 / (1 + gap / 250) for gap in gaps), default=0)


def _by_order(plausible: list[Shown], title: Box | None) -> None:
    following = (one for one in plausible if not title or one.money.start >= title.end)
    for rank, one in enumerate(following):
        one.score += -min(1, rank / 6) if rank else 1  # the price comes before its extras
    for one, larger in pairwise(plausible):
        # An instalment, a voucher or a bonus, in words that are not known.
        small = 5 * one.money.amount < larger.money.amount
        near = larger.money.start - one.money.end < _BESIDE_CHARS / 2
        one.score -= 2.5 * (small and near and larger.alone and not (one.alone or one.labelled))
    counts = Counter(one.money.amount for one in plausible)
    for one in plausible:
        one.score += 0.3 * min(2, counts[one.money.amount] - 1)


def _by_neighbours(scene: Scene, shown: list[Shown]) -> None:
    """Prices side by side explain each other, however they are styled and in any language."""
    for trio in zip(shown, shown[1:], shown[2:], strict=False):
        least, middle, most = sorted(trio, key=lambda one: one.money.amount)
        adds_up = least.money.amount + middle.money.amount == most.money.amount
        if not adds_up or trio[2].money.end - trio[0].money.start >= 80:
            continue
        if most.taxed or most.reduced or most.other:
            continue
        if least.other != middle.other:
            fee = 25 * least.money.amount < most.money.amount  # too little to boast of as a saving
            most.former |= not (fee or least.partial or middle.partial)
        elif trio[2] is not most and not least.other:
            trio[2].other = most.former = True  # the saving is told last
    for first, second in pairwise(one for one in shown if not one.other):
        if second.money.start - first.money.end <= 40 and first.money.sign == second.money.sign:
            _by_partner(scene, first, second)


def _bare(text: str) -> bool:
    return not re.search(r"\w", re.sub(r"\d+\s?%", "", text))


def _by_partner(scene: Scene, first: Shown, second: Shown) -> None:
    """Of two prices, the lower is either the higher without tax, or what it has been cut to."""
    low, high = sorted((first, second), key=lambda one: one.money.amount)
    net, gross = low.money.amount, high.money.amount
    ratio = net / gross
    if not 0.2 < ratio < 1 or low.former or low.partial or low.divided > high.divided:
        return
    around = scene.text[max(0, first.money.start - 30) : second.money.end + 30]
    cuts = [int(cut) for cut in re.findall(r"(?<![\d.,])(\d\d?)\s?%", around)]
    cut = low.reduced > high.reduced or any(abs(cut - 100 * (1 - ratio)) < 1 for cut in cuts)
    told = high.taxed and adds_tax(net, gross, ("8", "10", "20"))
    if not (cut or high.former or low.taxed) and (told or adds_tax(net, gross, _TELLING_TAXES)):
        low.partial = True
        low.score -= 2.5
        return
    high.former |= cut or bool(
        words.NAMED_USUAL.search(high.box.name) and words.NAMED_CURRENT.search(low.box.name)
    )
    if high.former:
        low.score += 1
        return
    bare = _bare(scene.text[first.money.end : second.money.start])
    if bare and ratio > 0.3 and low.score > high.score - 2.2:
        low.score, high.score = max(low.score, high.score), min(low.score, high.score) - 0.5
        high.former = _a_pair(scene, first, second) and not adds_tax(net, gross, ("20", "25"))


def _a_pair(scene: Scene, first: Shown, second: Shown) -> bool:
    """Whether an element holds these two amounts and no more, and they are not to choose from."""
    both = next((box for box in second.box.upward(5) if box.holds(first.money.start)), None)
    if both is None or second.optional or both.end - both.start > _BESIDE_CHARS:
        return False
    around = scene.text[both.start : first.money.start] + scene.text[second.money.end : both.end]
    return _bare(around)
