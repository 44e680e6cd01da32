"""The browser: MiniWoB++ through a real cell, its speed and memory, and the size of snapshots."""

import argparse
import contextlib
import json
import os
import statistics
import tempfile
import time
from pathlib import Path

from bench import browser_pages
from bench.browser_miniwob import PACKAGE, Tasks, episode, install
from bench.browser_miniwob_solvers import SOLVERS
from bench.peers import pss_mb
from errandry.egress.dial import Refused
from tests.support.broker import Rig
from tests.support.owner import command_of, descendants

ROOT = Path(__file__).resolve().parent.parent
TARGET, STARTS = 0.95, 5


def cell_process():
    return next(pid for pid in descendants(os.getpid()) if "errandry.browser" in command_of(pid))


def cpu_seconds(pid):
    ticks = 0
    for one in (pid, *descendants(pid)):
        with contextlib.suppress(OSError):
            fields = Path(f"/proc/{one}/stat").read_text().rpartition(")")[2].split()
            ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def starts(rig, door, url):
    """From nothing to the first snapshot."""
    rows = []
    for _ in range(STARTS):
        began = time.perf_counter()
        driven = rig.start(door)
        driven.open(url)
        pid = cell_process()
        rows.append((time.perf_counter() - began, cpu_seconds(pid), pss_mb(pid)))
        rig.run(driven.cell.close())
    medians = (round(statistics.median(column), 2) for column in zip(*rows, strict=True))
    return dict(zip(("seconds", "cpu_seconds", "memory_mb"), medians, strict=True))


def play(driven, tasks, names, seeds):
    timings, failures = {}, {}
    for name in names:
        for seed in seeds:
            won, why = episode(driven, tasks, name, SOLVERS[name], seed, timings)
            if not won:
                failures[f"{name}-{seed}"] = why
    episodes = len(names) * len(seeds)
    return {
        "miniwob": {
            "package": PACKAGE,
            "tasks": len(names),
            "episodes": episodes,
            "success": round(1 - len(failures) / episodes, 4),
            "target": TARGET,
            "failures": failures,
        },
        "median_step_ms": {
            verb: round(statistics.median(times) * 1000) for verb, times in sorted(timings.items())
        },
        "memory_at_end_mb": round(pss_mb(cell_process())),
    }


def measure(names, seeds):
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(Tasks(install(ROOT / ".tools/miniwob"))) as tasks,
        contextlib.closing(Rig(Path(folder))) as rig,
    ):
        rig.standing.addresses.add(tasks.endpoint)

        def door(request, _):
            if request.url.endpoint != tasks.endpoint:
                raise Refused("The benchmark reaches only its own server.")
            return rig.outbound.exchange(request, repeatable=True)

        start = starts(rig, door, f"{tasks.url}/miniwob/click-button.html?episode=start")
        return play(rig.start(door), tasks, names, seeds) | {"start": start}


def main():
    parser = argparse.ArgumentParser("scripts/bench browser", description=__doc__)
    parser.add_argument("shop_pages", nargs="?", type=Path, help="a folder of saved shop pages")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--tasks", nargs="+", choices=sorted(SOLVERS), metavar="NAME")
    parser.add_argument("--seeds", type=int, default=3, help="episodes of each task")
    parser.add_argument("--first-seed", type=int, default=100, help="solvers were written on 0-2")
    args = parser.parse_args()
    if args.seeds < 1 or (args.shop_pages and not args.shop_pages.is_dir()):
        parser.error("SHOP_PAGES must be a folder, and --seeds at least 1.")

    seeds = range(args.first_seed, args.first_seed + args.seeds)
    results = measure(args.tasks or sorted(SOLVERS), seeds)
    if args.shop_pages:
        results["shop_pages"] = browser_pages.measure(args.shop_pages)
    if args.json:
        print(json.dumps(results, indent=2))
    for name, figures in () if args.json else results.items():
        rows = figures.items() if isinstance(figures, dict) else [("", figures)]
        print("\n".join(f"{name} {key}".ljust(32) + str(value) for key, value in rows))


if __name__ == "__main__":
    main()
