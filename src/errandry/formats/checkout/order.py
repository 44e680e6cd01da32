"""What a checkout page says of the order. Two readings of one order are equal."""

import hashlib
import re
from collections.abc import Sequence

from errandry.core.browsing.sights import Checkout
from errandry.core.browsing.sites import site_of
from errandry.formats.checkout import words
from errandry.formats.checkout.lines import Box, Line, Outline, is_amount, lines_of, prices_in
from errandry.formats.checkout.total import total_of, totals_in
from errandry.formats.controls.phrases import folded
from errandry.formats.offer.money import EDGE

MOST_ITEMS = 30
_TEXT_CHARS = 300
_CLAUSE = re.compile(rf"({EDGE}| [-–—·•|] |(?<=[.!,;]) |[。！]| (?=\())")
_CLOCK = re.compile(
    r"\d+(?::\d\d)+|\d+ ?(?:h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?|left)\b"
)


def order_in(outlines: Sequence[Outline], button: str, url: str) -> Checkout:
    """The first outline is the tab's own, at `url`. `button` is the name of the one that pays."""
    lines = lines_of(Box(boxes=tuple(one.box for one in outlines)))
    total = total_of(lines, button) if all(one.whole for one in outlines) else None
    at = total.at if total else len(lines)
    return Checkout(
        merchant=_merchant(lines, outlines[0], url),
        items=_items(lines, at),
        total=f"{total.amount:f}" if total else "",
        total_text=total.text if total else "",
        currencies=total.currencies if total else (),
        shipping=_shipping(lines, at),
        returns=_returns(lines),
        orders=_orders(outlines[0], url),
    )


def _steady(text: str) -> str:
    """Without countdowns, dwindling stock and the like."""
    pieces, kept = ["", *_CLAUSE.split(text)], []
    for mark, clause in zip(pieces[::2], pieces[1::2], strict=True):
        if not words.FLEETING.within(folded(clause)):
            kept.append(mark + clause)
        elif prices_in(clause):
            kept.append(mark + _CLOCK.sub("…", clause))
    return " ".join("".join(kept).split()).strip(" -–—·•|,;")[:_TEXT_CHARS]


def _items(lines: list[Line], at: int) -> tuple[str, ...]:
    """The priced lines that are boxed in most closely with the total, or else the plain ones."""
    if not lines:
        return ()
    anchor = lines[min(at, len(lines) - 1)].path
    sums = {total.at for total in totals_in(lines) if total.sure}
    fit = [
        (index, line)
        for index, line in enumerate(lines)
        if index not in sums and line.kind in ("", "heading") and _may_be_item(line.text)
    ]
    priced = [(index, line) for index, line in fit if prices_in(line.text)]
    above = [line for index, line in priced if index < at]
    plain = [line for index, line in fit if index < at and not line.kind]
    found = _closest(above, anchor) or _closest([line for _, line in priced], anchor)
    if len(found) == 1:  # A lone "Fare" says little without the flight above it.
        before = [line for line in plain if line.path < found[0].path]
        found[:0] = [line for line in before if line.path[:-1] == found[0].path[:-1]][-3:]
    texts = [_steady(line.text) for line in found or _closest(plain, anchor)[-5:]]
    if len(texts) > MOST_ITEMS:
        rest = texts[MOST_ITEMS - 1 :]
        digest = hashlib.sha256(repr(rest).encode()).hexdigest()  # so that a change still shows
        texts[MOST_ITEMS - 1 :] = [f"and {len(rest)} more (checksum {digest[:12]})"]
    return tuple(texts)


def _may_be_item(text: str) -> bool:
    prices = prices_in(text)
    label = folded(text[: prices[0].start] if prices and prices[0].start else text)
    credit = prices and re.search(r"[-−–]$", text[: prices[0].start].rstrip(EDGE))
    summing = credit or (len(label.split()) <= 5 and words.PARTIAL.within(label))
    shipped = (match := words.SHIPPING.pattern.search(label)) and match.start() < 20
    terms = words.RETURNS.within(label) or words.RATE.within(label) or words.SOLD_BY.within(label)
    only_total = words.TOTAL.pattern.fullmatch(label.strip(" :"))
    timed = words.FLEETING.within(label) and not prices_in(_steady(text))
    return not (summing or shipped or terms or only_total or timed or is_amount(text))


def _closest(lines: list[Line], anchor: tuple[int, ...]) -> list[Line]:
    for depth in range(len(anchor), -1, -1):
        if inside := [line for line in lines if line.path[:depth] == anchor[:depth]]:
            return inside
    return []


def _shipping(lines: list[Line], at: int) -> str:
    """The charge nearest to the total. The chosen option serves if the summary has none."""
    sums = {total.at for total in totals_in(lines) if total.sure}
    found = []
    for index, line in enumerate(lines):
        text = folded(line.text)
        if line.kind == "edge" or index in sums or not words.SHIPPING.within(text):
            continue
        following = lines[index + 1].text if index + 1 < len(lines) else ""
        if prices_in(line.text) or words.FREE.within(text):
            found.append((line.kind == "control", index > at, abs(at - index), line.text))
        elif words.FREE.pattern.fullmatch(folded(following)):
            found.append((False, index > at, abs(at - index), f"{line.text} {following}"))
    return _steady(min(found)[-1]) if found else ""


def _returns(lines: list[Line]) -> str:
    """Sentences that state terms. A bare "Returns" is a link, or a heading with the terms below."""
    found = []
    for index, line in enumerate(lines):
        text = folded(line.text)
        if not words.RETURNS.within(text) or words.PAST_ORDERS.within(text):
            continue
        says = re.search(r"\d|\bno(?:n|t)?\b|final|不", text) or words.FREE.within(text)
        following = [one.text for one in lines[index + 1 : index + 2] if not one.kind]
        if line.kind in ("", "edge") and (says or (len(text) > 40 and not line.kind)):
            found.append((line.kind == "edge", line.text))
        elif line.kind != "edge" and following and len(text) < 30 and len(following[0]) > 12:
            heads = line.kind == "heading" or len(text.split()) == 1
            if heads and not words.RETURNS.within(folded(following[0])):
                found.append((False, f"{line.text.rstrip(':')}: {following[0]}"))
    inside = [text for edge, text in found if not edge] or [text for _, text in found]
    return " ".join(list(dict.fromkeys(map(_steady, inside)))[:2])[:_TEXT_CHARS]


def _merchant(lines: list[Line], outline: Outline, url: str) -> str:
    """Whom the page names as the seller, or else the name on its way home or in its title."""
    sellers = []
    for cell in (cell for line in lines for cell in line.text.split(EDGE)):
        if found := words.SOLD_BY.pattern.match(folded(cell)):
            sellers.append(cell[found.end() :].strip(" :：."))
    if any(sellers):
        return ", ".join(dict.fromkeys(filter(None, sellers)))[:100]
    home = re.compile(r"\w+://[^/]+/?")
    names = [name for name, to in outline.links if home.fullmatch(to) and _same_site(to, url)]
    names += reversed(re.split(r" [-–—·•:] |: | ?[|｜] ?", outline.title))
    named = (re.sub(r"(?i) (?:logo|home ?(?:page)?)$", "", _steady(name)) for name in names)
    return next((one for one in named if one and not _is_generic(one)), "")[:100]


def _is_generic(name: str) -> bool:
    text = folded(name)
    return bool(words.GENERIC.pattern.fullmatch(text) or _CLOCK.search(text))


def _orders(outline: Outline, url: str) -> str:
    for name, to in outline.links:
        said = re.sub(r"[\W\d]+$", "", folded(name))
        if words.PAST_ORDERS.pattern.fullmatch(said) and _same_site(to, url):
            return to
    return ""


def _same_site(one: str, other: str) -> bool:
    return site_of(one) == site_of(other) != ""
