"""A dashboard in words: for the message that announces it, and to compare its versions."""

from collections.abc import Iterator
from datetime import date
from decimal import ROUND_HALF_UP, Decimal

from errandry.core.artifacts.drafts import MAX_SUMMARY_CHARS
from errandry.core.plurals import counted
from errandry.core.quoting import one_line
from errandry.tools.artifacts.dashboard.facts import Facts, Measure
from errandry.tools.artifacts.dashboard.growth import Flag

_MOST_GROUPS, _MOST_TOLD = 200, 4


class _Figures:
    """Writes the numbers of one measure."""

    def __init__(self, measure: Measure) -> None:
        self._unit = measure.unit
        self._step = Decimal(1).scaleb(-max(measure.places, measure.averaged))

    def __call__(self, value: Decimal) -> str:
        return f"{value.quantize(self._step, ROUND_HALF_UP):,f} {self._unit}".strip()


def month_name(month: str) -> str:
    return f"{date.fromisoformat(f'{month}-01'):%B %Y}"


def extent(facts: Facts) -> str:
    rows = counted(facts.count, "row")
    if not facts.days:
        return rows
    first, last = (f"{day.day} {day:%B %Y}" for day in (min(facts.days), max(facts.days)))
    return f"{rows} on {first}" if first == last else f"{rows} from {first} to {last}"


def rise(flag: Flag) -> str:
    return f"+{flag.value / flag.usual - 1:,.0%}" if flag.usual else "New"


def flag_words(facts: Facts, flag: Flag) -> str:
    figure = _Figures(facts.measures[flag.measure])
    usual = f"against a usual {figure(flag.usual)}" if flag.usual else "where there is usually none"
    return f"{figure(flag.value)} in {month_name(flag.month)}, {usual}"


def flag_name(facts: Facts, flag: Flag) -> str:
    return one_line(flag.text or facts.measures[flag.measure].name, 60)


def summary(facts: Facts, flags: list[Flag]) -> str:
    lines = [f"{extent(facts)}. {' '.join(_totals(facts)[:_MOST_TOLD])}"]
    lines += [said for said in facts.replaced.values() if said][:_MOST_TOLD]
    lines += _flagged(facts, flags)
    lines += [one_line(doubt, 700) for doubt in facts.doubts[:_MOST_TOLD]]
    lines += ["The dashboard lists more to check."] * (len(facts.doubts) > _MOST_TOLD)
    return "\n".join(lines)[:MAX_SUMMARY_CHARS]


def report(facts: Facts, flags: list[Flag]) -> str:
    lines = [f"{extent(facts)}.", *_totals(facts), *_flagged(facts, flags), *facts.doubts]
    return "\n\n".join([*lines, *_breakdowns(facts)]) + "\n"


def _totals(facts: Facts) -> list[str]:
    return [
        f"{one_line(one.name, 60)}{', on average' * one.averaged}: "
        f"{_Figures(one)(one.combined([x for x in one.values if x is not None]))}."
        for one in facts.measures
    ]


def _flagged(facts: Facts, flags: list[Flag]) -> list[str]:
    return [f"Grown: {flag_name(facts, flag)}, {flag_words(facts, flag)}." for flag in flags]


def _breakdowns(facts: Facts) -> Iterator[str]:
    groupings = [("month", facts.months)] * bool(facts.days)
    groupings += [(one.name, list(one.texts)) for one in facts.columns if one.groups]
    for measure in facts.measures[: max(1, facts.watched)]:
        figure = _Figures(measure)
        for name, keys in groupings:
            groups = measure.grouped(keys)
            largest = sorted(groups, key=lambda key: -abs(groups[key]))[:_MOST_GROUPS]
            lines = (f"- {one_line(key, 80)}: {figure(groups[key])}" for key in sorted(largest))
            yield "\n".join([f"## {one_line(f'{measure.name} by {name.lower()}', 200)}", *lines])
