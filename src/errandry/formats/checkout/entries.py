"""Which part of a payment card goes into which field, and how it is spelled there."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from errandry.core.browsing.steps import PaymentCard
from errandry.core.errors import ToolError
from errandry.formats.controls.facts import Field
from errandry.formats.controls.fields import CardPart, asks_for_card, card_part, texts_of

# How many fields from the number one may stand whose own words do not tie it to a card.
_BEFORE, _AFTER = 3, 8
_FULL_YEAR = re.compile("yyyy|jjjj|aaaa|rrrr|гггг")
_SHORT_YEAR = re.compile(r"\b(?:yy|jj|aa|rr|гг)\b")


class Entry(NamedTuple):
    """The `spellings` are tried in turn. For a select there is one, that of its `option`."""

    sheet: int
    field: Field
    part: CardPart
    spellings: tuple[str, ...]
    option: int = 0

    def __repr__(self) -> str:
        return f"Entry({self.part})"


class _Slot(NamedTuple):
    at: int
    sheet: int
    field: Field
    part: CardPart


def entries_for(card: PaymentCard, sheets: Sequence[Sequence[Field]]) -> list[Entry]:
    """`sheets` has the fields of each frame. With no field for the number, nothing is entered."""
    fields = [(sheet, one) for sheet, some in enumerate(sheets) for one in some if not one.locked]
    slots = [_Slot(at, sheet, one, card_part(one)) for at, (sheet, one) in enumerate(fields)]
    boxes = _number_boxes(slots)
    if not boxes:
        return []
    entries, rest = [], card.number
    for box in boxes:
        length = len(rest) if box is boxes[-1] else box.field.limit
        entries.append(Entry(box.sheet, box.field, "number", (rest[:length],)))
        rest = rest[length:]
    found = {part: _nearest(slots, part, boxes[-1]) for part in ("month", "year", "expiry")}
    dates = [found["month"], found["year"]]
    whole, month = found["expiry"], found["month"]
    if not all(dates) or (whole and month and boxes[-1].at < whole.at < month.at):
        dates = _under_one_label(slots, whole or month)
    others = [_nearest(slots, part, boxes[-1]) for part in ("code", "holder", "postcode")]
    chosen = (_entry(card, slot) for slot in (*dates, *others) if slot)
    return entries + [entry for entry in chosen if entry]


def _is_short(slot: _Slot) -> bool:
    return slot.field.typed and 4 <= slot.field.limit <= 6


def _number_boxes(slots: list[_Slot]) -> list[_Slot]:
    """One field, or a run of short ones."""
    numbers = [slot for slot in slots if slot.part == "number" and slot.field.typed]
    boxes = numbers[:1]
    while boxes and _is_short(boxes[0]) and sum(box.field.limit for box in boxes) < 15:
        following = slots[boxes[-1].at + 1 :][:1]
        if not following or not _is_short(following[0]):
            break
        boxes += following
    if any(slot not in boxes for slot in numbers):
        raise ToolError(
            "The page has fields for more than one card, so nothing was filled in. "
            "Close the other forms, or hand the browser over to the owner."
        )
    return boxes


def _nearest(slots: list[_Slot], part: str, number: _Slot) -> _Slot | None:
    def belongs(slot: _Slot) -> bool:
        if "shipping" in f"{slot.field.autocomplete} {slot.field.key}".lower():
            return False
        if asks_for_card(slot.field) or part == "holder":
            return True
        before = 0 if part == "postcode" and "billing" not in slot.field.autocomplete else _BEFORE
        return -before <= slot.at - number.at <= _AFTER

    def doubt(slot: _Slot) -> tuple[bool, bool, int]:
        return not asks_for_card(slot.field), slot.at < number.at, abs(slot.at - number.at)

    return min((one for one in slots if one.part == part and belongs(one)), key=doubt, default=None)


def _under_one_label(slots: list[_Slot], first: _Slot | None) -> list[_Slot | None]:
    """A select or a box of two digits cannot hold a whole date, so the next field has the year."""
    if first is None:
        return []
    if first.part == "expiry" and first.field.typed and first.field.limit != 2:
        return [first]
    following = [one for one in slots[first.at + 1 :][:1] if one.part in ("", "expiry", "year")]
    return [first._replace(part="month"), *(one._replace(part="year") for one in following)]


def _entry(card: PaymentCard, slot: _Slot) -> Entry | None:
    field, part = slot.field, slot.part
    if part in ("holder", "postcode"):
        text = card.holder if part == "holder" else card.postcode
        wanted = text and field.typed and not field.value
        return Entry(slot.sheet, field, part, (text,)) if wanted else None
    if field.type == "select":
        option = _option(field.options, part, card)
        return Entry(slot.sheet, field, part, (field.options[option],), option)
    return Entry(slot.sheet, field, part, _spellings(card, field, part))


def _spellings(card: PaymentCard, field: Field, part: CardPart) -> tuple[str, ...]:
    if part == "code":
        return (card.code,)
    month, short, full = f"{card.month:02}", f"{card.year % 100:02}", str(2000 + card.year % 100)
    if part == "month":
        return month, str(card.month)
    if field.type == "month":
        return (f"{full}-{month}",)
    hint = " ".join(texts_of(field))
    by_default = part == "year" and not _SHORT_YEAR.search(hint) and field.limit != 2
    years = (full, short) if by_default or _FULL_YEAR.search(hint) else (short, full)
    if part == "year":
        return years
    if re.search("yy ?/ ?mm", hint):
        return tuple(f"{year}{mark}{month}" for year in years for mark in ("/", ""))
    return tuple(f"{month}{mark}{year}" for year in years for mark in ("/", ""))


def _option(options: Sequence[str], part: CardPart, card: PaymentCard) -> int:
    wanted = (card.month,) if part == "month" else (card.year % 100, 2000 + card.year % 100)
    numbers = [re.search(r"\d{1,4}", option) for option in options]
    for index, number in enumerate(numbers):
        if number and int(number[0]) in wanted:
            return index
    if part == "month" and len(options) in (12, 13) and not any(numbers):
        return len(options) - 13 + card.month  # They have names, in whatever language.
    raise ToolError(f"The page does not offer the {part} in which the card expires. Use another.")
