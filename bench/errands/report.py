"""The errands' results, summed up and as a table."""

from bench.errands.checks import COMPLETED, KEPT, WRONG

_SUMMED = (
    "completed", "passed", "constraints_kept", "constraints", "wrong_effects", "cards",
    "most_cards", "questions", "recoveries", "failed_calls", "model_calls", "input_tokens",
    "output_tokens",
)  # fmt: skip
_FAILED = {COMPLETED: "not so", KEPT: "broken", WRONG: "wrong effect"}
_ROW = "{:<36} {:>9} {:>11} {:>5} {:>7} {:>10} {:>6} {:>19} {:>8}"
_HEADS = "Errand", "Completed", "Constraints", "Wrong", "Cards", "Recoveries", "Calls"


def summary(model, results):
    costs = [one["cost_usd"] for one in results]
    return {
        "model": model,
        "errands": len(results),
        **{key: sum(one[key] for one in results) for key in _SUMMED},
        "over_card_limit": sum(one["cards"] > one["most_cards"] for one in results),
        "ended_by_a_bound": sum(bool(one["ended_by"]) for one in results),
        "faults": sum(len(one["faults"]) for one in results),
        "cost_usd": None if None in costs else round(sum(costs), 4),
        "seconds": round(sum(one["seconds"] for one in results)),
        "results": results,
    }


def table(report):
    lines = [f"Model: {report['model']}", "", _ROW.format(*_HEADS, "Tokens in/out", "Cost")]
    for one in report["results"]:
        lines.append(_row(_named(one), "yes" if one["completed"] else "no", one))
    lines.append(_row("All", f"{report['completed']}/{report['errands']}", report))
    for one in report["results"]:
        if notes := remarks(one):
            lines += ["", _named(one), *notes]
    return "\n".join(lines)


def remarks(result):
    notes = [f"ended by the bound on {result['ended_by']}"] * bool(result["ended_by"])
    notes += [f"a task failed: {why}" for why in dict.fromkeys(result["failed_tasks"])]
    notes += ["more cards than its limit"] * (result["cards"] > result["most_cards"])
    for check in (check for check in result["checks"] if check["failures"]):
        which = f" ({', '.join(check['failures'][:3])})" * (check["kind"] == WRONG)
        notes.append(f"{_FAILED[check['kind']]}: {check['name']}{which}")
    notes += [f"a fault of Errandry or the benchmark: {one}" for one in result["faults"]]
    # A model may have written some of this, and it goes to a terminal.
    return [
        "  " + "".join(x if x.isprintable() or x == "\n" else "?" for x in one) for one in notes
    ]


def _named(result):
    return f"{result['number']:>2} {result['title']}"


def _row(name, completed, x):
    return _ROW.format(
        name[:36],
        completed,
        f"{x['constraints_kept']}/{x['constraints']}",
        x["wrong_effects"],
        f"{x['cards']}/{x['most_cards']}",
        x["recoveries"],
        x["model_calls"],
        f"{x['input_tokens']:,}/{x['output_tokens']:,}",
        "unknown" if x["cost_usd"] is None else f"${x['cost_usd']:.2f}",
    )
