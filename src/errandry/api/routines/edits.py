"""The terms that the owner's request comes to."""

from msgspec.structs import replace

from errandry.api.routines.shapes import Edit, NewRoutine
from errandry.core.errors import InvalidInput
from errandry.core.routines.events import Terms
from errandry.core.routines.sources import Source
from errandry.core.routines.terms import completed, usual_title
from errandry.core.routines.times import Times, caught_up

_ASKED_CHARS = 24_000


def edited(old: Terms, edit: Edit, times: Times, now: float) -> Terms:
    """A title that was made from the errand or the source follows them."""
    if edit.missed and old.kind != "schedule":
        raise InvalidInput(f"`missed` is for a schedule, and this is a {old.kind}. Leave it out.")
    if isinstance(edit, NewRoutine) and "" in (edit.condition.below, edit.condition.above):
        raise InvalidInput("A bound is empty. Give it a number, or leave it out.")
    probe, source = old.probe, Source.of(old.probe)
    if edit.check is not None:
        dropped = old.kind == "schedule" and edit.check.command == ""
        source = None if dropped else edit.check.over(source)
        probe = source.probe() if source else None
    if times.timing:
        times = replace(times, timing=caught_up(times.timing, now))
    timing = times.over(old.timing, now)
    if timing and edit.zone and not times.timing:
        timing = replace(timing, zone=edit.zone)
    title = old.title * (old.title != usual_title(old))
    terms = replace(
        old,
        title=title if edit.title is None else edit.title,
        errand=old.errand if edit.errand is None else edit.errand,
        timing=timing,
        probe=probe,
        condition=edit.condition.over(old.condition, source is not None and source.what == "price"),
        missed=edit.missed or old.missed,
        daily_steps=old.daily_steps if edit.daily_steps is None else edit.daily_steps,
        daily_spend=old.daily_spend if edit.daily_spend is None else edit.daily_spend,
    )
    return completed(terms, now)


def typed_by_owner(terms: Terms) -> Terms:
    """With all of its text as what the owner asked."""
    title = terms.title * (terms.title != usual_title(terms))
    source = Source.of(terms.probe) or Source()
    return replace(terms, asked=_lines(terms.errand or title, source.url or ""))


def amended_by_owner(terms: Terms, edit: Edit) -> Terms:
    """For one that a model wrote: only what the owner has just typed joins their words."""
    url = edit.check.url if edit.check else None
    return replace(terms, asked=_lines(edit.errand or terms.asked, url or ""))


def _lines(*texts: str) -> str:
    return "\n".join(filter(None, texts))[-_ASKED_CHARS:]
