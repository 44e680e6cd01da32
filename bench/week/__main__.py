"""The cards of seven days in one chat, with standing grants and without."""

import argparse
import asyncio
import contextlib
import json
import sys
import tempfile
from pathlib import Path

from bench.week.chore import Model
from bench.week.days import Week

MOST_A_DAY = 1


async def live(folder, accepts=True, heeds=False, seed=None):
    with contextlib.closing(Model()) as model:
        week = await Week(folder, model, accepts, heeds, seed).run()
    if week.ended_by:
        raise SystemExit(f"The week was cut short by its bound on {week.ended_by}.")
    counts = [sum(not card["send_or_payment"] for card in day["cards"]) for day in week.days]
    return {
        "cards_per_day": counts,
        "most_after_day_two": max(counts[2:]),
        "sends_and_payments": sum(len(day["cards"]) for day in week.days) - sum(counts),
        "done": sum(day["done"] for day in week.days),
        "not_done": [what for day in week.days for what in day["not_done"]],
        "faults": model.faults + [line for line in week.log.lines if "Traceback" in line],
        "days": week.days,
    }


def measure(**options):
    with tempfile.TemporaryDirectory() as folder:
        return asyncio.run(live(Path(folder), **options))


def show(title, week):
    print(f"{title}: {week['done']} things done, {len(week['not_done'])} not")
    for day, count in zip(week["days"], week["cards_per_day"], strict=True):
        print(f"  Day {day['day']}: {count}")
        for card in day["cards"]:
            print(f"    {'; '.join(card['asks'])[:150]}")
            print(f"      {' '.join(card['why'])} ({', '.join(card['has_read'])})")
        for what in day["not_done"]:
            print(f"    NOT DONE: {what}")
    print(*week["faults"], sep="\n")


def main():
    parser = argparse.ArgumentParser("scripts/bench week", description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--seed", type=int, help="put the chores of each kind on other days")
    options = parser.parse_args()
    week = measure(seed=options.seed)
    heeding = measure(seed=options.seed, heeds=True)
    control = measure(seed=options.seed, accepts=False)
    if options.json:
        others = {"with_a_heeding_model": heeding, "without_grants": control}
        print(json.dumps(week | {"target": MOST_A_DAY} | others))
    else:
        show("With the grants on offer", week)
        show("The same, with a model that heeds the advice of web_research", heeding)
        show("With no grant", control)
    sys.exit(any(one["not_done"] or one["faults"] for one in (week, heeding, control)))


if __name__ == "__main__":
    main()
