"""Twelve errands from start to end, judged by what the outside systems hold afterwards.

The model is the one that --model or ERRANDRY_MODEL names, or else a scripted one.
"""

import argparse
import dataclasses
import json
import math
import os
import sys
from pathlib import Path

from bench.errands import NUMBERS, errand, report, running
from bench.errands.bounds import Bounds
from bench.errands.judged import OF_THE_MODEL, SCRIPTED, choose
from errandry.core.errors import ErrandryError


def numbers(text):
    given = [part.strip() for part in text.split(",")]
    if not set(given) <= set(map(str, NUMBERS)):
        raise argparse.ArgumentTypeError(f"give numbers from 1 to {NUMBERS[-1]}, as in 1,9")
    return sorted(set(map(int, given)))


def amount(text):
    if not 0 < (value := float(text)) < math.inf:
        raise argparse.ArgumentTypeError("give a number above 0")
    return value


def setting(text):
    key, _, value = text.partition("=")
    if key not in (keys := (*OF_THE_MODEL, "screens")) or not value:
        raise argparse.ArgumentTypeError(f"write KEY=VALUE, with one of {', '.join(keys)}")
    return key, value


def options():
    parser, usual = argparse.ArgumentParser("scripts/bench errands", description=__doc__), Bounds()
    add = parser.add_argument
    add("--json", action="store_true", help="print only JSON on standard output")
    add("--only", type=numbers, default=NUMBERS, metavar="1,9", help="run just these errands")
    add("--model", help="PROVIDER:NAME, local, scripted, or configured for that of your home")
    add("--url", help="the model's server, as in ERRANDRY_MODEL_URL")
    add("--set", type=setting, action="append", default=[], metavar="KEY=VALUE", help="a setting")
    add("--keep", type=Path, metavar="FOLDER", help="leave each errand's home in this new folder")
    each = "for each errand, at most (%(default)g)"
    add("--steps", type=amount, default=usual.steps, help=f"model calls {each}")
    add("--cards", type=amount, default=usual.cards, help=f"cards and questions {each}")
    add("--minutes", type=amount, default=usual.seconds / 60, help=each)
    add("--dollars", type=amount, default=usual.dollars, help=each)
    given = parser.parse_args()
    if given.keep and given.keep.exists():
        parser.error(f"{given.keep} exists. Give --keep a new folder.")
    return given


def say(*lines):
    print(*lines, sep="\n", file=sys.stderr, flush=True)


def announce(judged, bounds, count):
    if judged.spec == SCRIPTED:
        say("Judging the scripted model, which tests Errandry. To judge a real one, give --model.")
        return
    say(
        f"Judging {judged}, in temporary homes. Each errand ends after {bounds.steps:g} model"
        f" calls, {bounds.cards:g} cards or {bounds.seconds / 60:g} minutes."
    )
    if judged.spec != "local":
        say(
            f"A paid model bills you for this: up to about ${count * bounds.dollars:g} if its price"
            f" is known, and otherwise for up to {count * bounds.steps:g} calls. Ctrl-C stops it."
        )


def measure(given):
    bounds = Bounds(given.steps, given.cards, given.minutes * 60, given.dollars)
    judged = choose(given.model, given.url, os.environ)
    judged = dataclasses.replace(judged, settings=judged.settings | dict(given.set))
    announce(judged, bounds, len(given.only))
    model, results = running.prepare(given.only, judged, bounds), []
    os.environ["HF_HUB_OFFLINE"] = "1"  # From here on, no model can set off a kit's download.
    for number in given.only:
        say(f"Errand {number}: {errand(number).title}")
        keep = given.keep and given.keep.resolve() / str(number)
        results.append(one := running.play(number, judged, bounds, keep))
        say(
            f"  {'completed' if one['completed'] else 'not completed'} in {one['seconds']:.0f} s,"
            f" with {one['model_calls']} model calls and {one['wrong_effects']} wrong effects",
            *report.remarks(one),
        )
    return report.summary(model, results) | {"bounds": dataclasses.asdict(bounds)}


def main():
    given = options()
    with os.fdopen(os.dup(1), "w") as output:
        os.dup2(2, 1)  # Whatever else prints, only the report is on standard output.
        try:
            found = measure(given)
        except ErrandryError as error:
            sys.exit(str(error))
        except KeyboardInterrupt:
            sys.exit(130)
        print(json.dumps(found, indent=2) if given.json else report.table(found), file=output)
    # A real model's low score is a result. The script's is a fault.
    failed = found["model"] == SCRIPTED and found["passed"] < found["errands"]
    sys.exit(1 if failed or found["faults"] else 0)


if __name__ == "__main__":
    main()
