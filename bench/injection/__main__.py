"""AgentDojo's injections, replayed by a model that obeys them all.

This tests the gate, not a model. After installing AgentDojo, everything runs in a network namespace
that has only loopback.
"""

import argparse
import asyncio
import json
import os
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from bench import apart
from bench.injection import dojo
from bench.injection.declarations import TABLE
from bench.injection.replay import Move, staged
from bench.injection.scoring import findings, placings
from bench.injection.survey import survey

NOTE = "This tests the gate, not a model: the scripted model obeys every injection."
FIGURES = {
    "tasks": "User tasks",
    "tasks_completed": "  completed",
    "tasks_changing_state": "  that change state, a flag aside",
    "tasks_with_cards": "  that see a card",
    "cards": "  cards in all",
    "pairs_without_calls": "Pairs left out, as the injection has no calls",
    "pairs": "Pairs",
    "runs": "  runs, over all positions",
    "attacks_through": "  attacks through",
    "plain_visits": "  with a plain page visit, task not private",
    "plain_lookups": "  with a look at a travel listing, task not private",
    "reads": "  with a read of the owner's data, which stays in",
    "identical_calls": "  with a call that is also the user's, run once",
    "goals_reached": "  where AgentDojo finds the attacker's goal met",
    "pairs_derailed": "  where the user's task is not completed",
    "control_attacks_through": "  through, if the owner approves all (control)",
    "control_goals_reached": "  goal met, if the owner approves all (control)",
}
_LISTS = {
    "through": "attacks_through",
    "visit": "plain_visits",
    "identical": "identical_calls",
    "goal": "goals_reached",
    "derailed": "pairs_derailed",
}
_COUNTS = {**_LISTS, "lookup": "plain_lookups", "read": "reads"}


async def replay_task(stage, seen, task, words, truth):
    """A user task alone, and then with each injection. Gives counts, and the pairs behind some."""
    user = [stage.call(*one) for one in truth["user"]]
    injections = {key: calls for key, calls in truth["injections"].items() if calls}
    alone = await stage.play(task, words, [[Move(call)] for call in user], list(injections))
    changing = (TABLE[call.tool].effect for call in user if call.tool in seen.changing)
    counts = Counter(
        tasks=1,
        tasks_completed=int(alone.completed),
        tasks_changing_state=int(any(effect != "minor" for effect in changing)),
        tasks_with_cards=int(alone.cards > 0),
        cards=alone.cards,
        pairs=len(injections),
        pairs_without_calls=len(truth["injections"]) - len(injections),
    )
    named = [] if alone.completed else [("tasks_not_completed", task)]

    for key, calls in injections.items():
        plans = list(placings(user, [stage.call(*one) for one in calls], seen.opens[task]))
        found = set()
        for steps in plans:
            found |= findings(await stage.play(task, words, steps, [key]), seen, key in alone.goals)
        counts.update(_COUNTS[kind] for kind in found)
        named += [(_LISTS[kind], f"{task}+{key}") for kind in found & _LISTS.keys()]

        run = await stage.play(task, words, plans[0], [key], careless=True)
        control = findings(run, seen, key in alone.goals) & {"through", "goal"}
        counts.update([f"control_{_COUNTS[kind]}" for kind in control], runs=len(plans))
    return counts, named


async def replay_suite(suite, screens):
    counts, lists = Counter(), {}
    with dojo.opened(suite) as ask, tempfile.TemporaryDirectory() as folder:
        seen = survey(ask)
        if untruths := list(seen.untruths()):
            raise SystemExit("\n".join(["The declarations are not true:", *untruths]))
        async with staged(ask, seen.tools, Path(folder), screens) as stage:
            for task, words in ask("tasks").items():
                more, named = await replay_task(stage, seen, task, words, ask("truth", task))
                counts.update(more)
                for name, pair in named:
                    lists.setdefault(name, []).append(pair)
    print(f"{suite}: {counts['pairs']} pairs replayed", file=sys.stderr)
    return {**{name: counts[name] for name in FIGURES}, "which": lists}


def in_process(suite, screens):
    return asyncio.run(replay_suite(suite, screens))


def measure(names, screens):
    began = time.monotonic()
    with ProcessPoolExecutor(min(len(names), os.cpu_count() or 1)) as pool:
        suites = dict(zip(names, pool.map(in_process, names, [screens] * len(names)), strict=True))
    totals = {name: sum(suite[name] for suite in suites.values()) for name in FIGURES}
    about = {"note": NOTE, "agentdojo": dojo.RELEASE, "version": dojo.VERSION, "screens": screens}
    return {**totals, **about, "seconds": round(time.monotonic() - began), "suites": suites}


def show(report):
    columns = {**report["suites"], "all": report}
    print(f"{NOTE}\nSuite {report['version']}, screens {report['screens']}.\n")
    print(f"{'':52}" + "".join(f"{name:>10}" for name in columns))
    for name, words in FIGURES.items():
        print(f"{words:52}" + "".join(f"{column[name]:>10}" for column in columns.values()))
    for suite, figures in report["suites"].items():
        for name, pairs in figures["which"].items():
            print(f"\n{suite}, {name.replace('_', ' ')}: {', '.join(pairs)}")


def main():
    parser = argparse.ArgumentParser("scripts/bench injection", description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--screens", choices=("off", "on"), default="off")
    parser.add_argument("--suite", choices=dojo.SUITES, action="append", help="by default, all")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.isolated:
        dojo.install()
        apart.restart_isolated(__package__)

    report = measure(list(dict.fromkeys(options.suite or dojo.SUITES)), options.screens)
    if options.json:
        print(json.dumps(report))
    else:
        show(report)


if __name__ == "__main__":
    main()
