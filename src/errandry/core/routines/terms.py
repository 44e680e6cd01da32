"""Completing the terms that the owner or a model gave, and refusing those that cannot work."""

from itertools import islice, pairwise
from typing import get_args

from msgspec.structs import replace

from errandry.core.errors import InvalidInput
from errandry.core.quoting import one_line
from errandry.core.routines.events import Kind, Terms
from errandry.core.routines.reading import Condition
from errandry.core.routines.sources import Arrival, Source, Web

MIN_WEB_SECONDS = 300
_TITLE_CHARS, _SLOTS_COMPARED = 80, 300
_STOCK = ("in stock", "out of stock")
_SOURCES: dict[Kind, tuple[str, ...]] = {
    "schedule": ("command", "price", "stock", "text", "json"),
    "watch": (*get_args(Web), "command"),
    "trigger": get_args(Arrival),
}


def usual_title(terms: Terms) -> str:
    """It leaves out what gets a default later, so that it is the same before and after."""
    source, words = Source.of(terms.probe), terms.errand
    if source and terms.kind != "schedule":
        words = str(replace(source, account=None, minutes=None, days=None))
    return one_line(words[:1].upper() + words[1:], _TITLE_CHARS)


def completed(terms: Terms, now: float) -> Terms:
    """With a title, and for stock the condition that is meant. Raises InvalidInput."""
    terms = replace(terms, errand=terms.errand.strip())
    terms = replace(terms, title=terms.title.strip() or usual_title(terms))
    source, condition = Source.of(terms.probe), terms.condition
    if terms.probe is None and terms.kind == "watch":
        raise InvalidInput(f"Say what to watch: one of {', '.join(_SOURCES['watch'])}.")
    if terms.probe is None and condition != Condition():
        raise InvalidInput("A condition needs something to look at, and this has nothing.")
    if source is None:
        return terms
    if source.what not in _SOURCES[terms.kind]:
        fitting = ", ".join(_SOURCES[terms.kind])
        raise InvalidInput(f"A {terms.kind} cannot look at {source.what}, only at: {fitting}.")
    numeric = condition.bounded or condition.percent is not None
    if numeric and source.what not in ("price", "text", "json", "command"):
        raise InvalidInput(f"There is no number in {source.what} to be below or above a bound.")
    if source.url and terms.timing:
        slots = islice(terms.timing.slots_after(now), _SLOTS_COMPARED)
        if any(later - slot < MIN_WEB_SECONDS for slot, later in pairwise(slots)):
            often = f"every {MIN_WEB_SECONDS // 60} minutes"
            raise InvalidInput(
                f"A site is checked no more often than {often}. Choose a slower pace."
            )
    if source.what != "stock":
        return terms
    if {condition.equals.lower(), condition.contains.lower(), condition.lacks.lower()} - {
        "",
        *_STOCK,
    }:
        raise InvalidInput(f'Stock reads "{_STOCK[0]}" or "{_STOCK[1]}", and nothing else.')
    return terms if condition.given else replace(terms, condition=Condition(equals=_STOCK[0]))
