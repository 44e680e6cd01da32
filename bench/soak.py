"""Months of watches and schedules on a simulated clock, through kills, outages and sleep.

The host, its cells and its ledger are real. The shops, the model and the phone are scripted.
"""

import argparse
import contextlib
import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict, deque
from pathlib import Path
from statistics import median

from bench.soak_plan import TICK, Plan, SharedClock
from bench.soak_world import Phone, Reporter, Shops
from errandry.core.routines import events as r
from errandry.ledger.audit import verify
from errandry.ledger.ledger import Ledger
from errandry.ledger.store import Store
from tests.support.owner import Owner, descendants, eventually
from tests.support.telegram import Telegram

MOST_GROWTH_MB, MOST_IDLE_PERCENT = 3, 0.5


def play(plan, size, owner, clock, clock_file, sites):
    """Returns what the host said of each day, how often it was killed, and when it was away."""
    days, kills, draw = [], deque(plan.kills), random.Random(size[-1])
    command = [
        sys.executable,
        "-m",
        "bench.soak_host",
        json.dumps([size, str(clock_file), *sites]),
    ]
    killed, gaps = 0, [(at - TICK, at + seconds + TICK) for at, seconds in plan.sleeps]
    while True:
        with subprocess.Popen(
            command, env=owner.env, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE, text=True
        ) as host:
            assert "began" in host.stdout.readline(), "the host did not start"
            reader = threading.Thread(
                target=lambda out=host.stdout: days.extend(map(json.loads, out))
            )
            reader.start()
            while host.poll() is None and not (kills and clock() >= kills[0][0]):
                time.sleep(0.005)
            time.sleep(draw.uniform(0, 0.05))
            if kills:
                host.kill()
            code = host.wait()
            reader.join()
        if code == 0:
            return [day for day in days if "day" in day], killed, gaps
        assert code == -signal.SIGKILL, "the host crashed"
        killed, back = killed + 1, min(clock() + kills.popleft()[1], plan.end)
        gaps.append((clock() - TICK, back))
        clock.set(back)


def judge_schedules(plan, ledger, notices, gaps, problems):
    """A slot may pass unacted only while the host was away, and must then be on record."""
    counts, routines = Counter(), {one.terms.title: one.id for one in ledger.routines.all()}
    for schedule in plan.schedules:
        key, slots = routines[schedule.name], schedule.slots(plan.start, plan.end)
        ran, passed = [], []
        for at, event in ledger.routines.history(key):
            if isinstance(event, r.SlotClaimed) and event.outcome == "ran":
                ran.append(event.slot)
                away = any(start <= event.slot <= end for start, end in gaps)
                counts["slots_late"] += not away and at - event.slot > TICK
            elif isinstance(event, r.SlotClaimed):  # A run that a kill had cut short went on.
                passed.append(event.slot)
                counts["slots_skipped_for_an_open_run"] += 1
            elif isinstance(event, r.SlotsMissed):
                within = [slot for slot in slots if event.first <= slot <= event.last]
                passed += within if len(within) == event.count else []
        excused = [slot for slot in passed if any(start <= slot <= end for start, end in gaps)]
        heard = len(notices[key, "result" if schedule.errand else "reminder"])
        lost, extra = (
            Counter(slots) - Counter(ran + excused),
            Counter(ran + passed) - Counter(slots),
        )
        missed = lost.total() + max(0, len(ran) - heard)
        doubled = extra.total() + max(0, heard - len(ran))
        counts.update(slots=len(slots), slots_passed_while_off=len(excused))
        counts.update(slots_missed=missed, slots_doubled=doubled)
        problems += [f"{schedule}: {missed} missed, {doubled} doubled"] * bool(missed or doubled)
    return counts


def judge_watches(plan, ledger, notices, asked, problems):
    counts, routines = Counter(), {one.terms.title: one.id for one in ledger.routines.all()}
    allowed = {(schedule.name, "") for schedule in plan.schedules if schedule.errand}
    for watch in plan.watches:
        key, drops = routines[watch.name], watch.prices(plan.end)[1:]
        quotes = notices[key, "result" if watch.errand else "news"]
        told = Counter(int(re.match(r"\d+", quote)[0]) for quote in quotes)
        allowed |= {(watch.name, quote) for quote in quotes if watch.errand}
        troubles = len(notices[key, "trouble"]), len(notices[key, "recovery"])
        wrong = {
            "alerts_missed": (Counter(drops) - told).total(),
            "alerts_false": (told - Counter(drops)).total(),
            "outages_mistold": troubles != (bool(watch.outage[0]),) * 2,
        }
        counts.update(wrong, changes=len(drops), outages=bool(watch.outage[0]))
        problems += [f"{watch}: {wrong}"] * any(wrong.values())
    counts["model_calls_without_cause"] = sum(call not in allowed for call in asked)
    return counts


def idle(owner, seconds):
    """The CPU share of a real daemon and its processes on that home, as it polls Telegram."""

    def used():
        stats = (
            Path(f"/proc/{pid}/task") for pid in (owner.daemon.pid, *descendants(owner.daemon.pid))
        )
        threads = (path for folder in stats for path in folder.glob("*/schedstat"))
        return sum(int(path.read_text().split()[0]) for path in threads) / 1e9

    telegram = Telegram()
    owner.up()
    try:
        new = {"kind": "telegram", "server": telegram.url, "secret": telegram.token}
        telegram.say(owner.api("POST", "/channels", new)["pairing"]["code"])
        eventually(lambda: owner.api("GET", "/channels/telegram")["status"] == "working")
        time.sleep(seconds / 10)
        before = used()
        time.sleep(seconds)
        return (used() - before) / seconds * 100
    finally:
        owner.down()
        telegram.close()


def measure(size, idle_seconds, folder):
    plan, started = Plan(*size), time.monotonic()
    (clock_file := folder / "clock").write_bytes(bytes(8))
    clock = SharedClock(clock_file)
    clock.set(plan.start)
    with (
        contextlib.closing(Shops(plan, clock)) as shops,
        contextlib.closing(Reporter(plan, clock)) as model,
        contextlib.closing(Phone(plan, clock)) as phone,
    ):
        owner = Owner(folder, model.base_url)
        days, kills, gaps = play(plan, size, owner, clock, clock_file, [shops.url, phone.url])

    problems = [f"day {day['day']:.0f}: {name} stalled" for day in days for name in day["stalled"]]
    report = {"days": size[0], "routines": size[1], "kills": kills, "sleeps": len(plan.sleeps)}
    report |= {"checks": shops.statuses.total(), "not_modified": shops.statuses[304]}
    report |= {"model_calls": len(model.asked), "silent_stops": len(problems)}
    with contextlib.closing(Store(owner.home / "ledger.db")) as store:
        ledger, notices = Ledger(store, clock), defaultdict(list)
        for notice in ledger.notices.all():
            notices[notice.routine, notice.topic].append(notice.words.quote)
        report["notices"] = sum(len(notices[key]) for key in notices if key[1] != "digest")
        report["notices_stranded"] = len(ledger.notices.due(plan.end, report["notices"]))
        report["messages"] = len(phone.messages)
        report["messages_repeated"] = phone.messages.total() - len(phone.messages)
        report |= judge_schedules(plan, ledger, notices, gaps, problems)
        report |= judge_watches(plan, ledger, notices, model.asked, problems)
        problems += verify(owner.home / "ledger.db").faults
        report["events"] = store.position()

    # Last, since on the real clock the daemon tells of a clock that has gone back.
    idle_percent = idle(owner, idle_seconds) if idle_seconds else None

    # The last life has no restart. Its first third is left out, since caches fill then.
    calm = [day["mb"] for day in days if day["day"] > size[0] * 2 / 3]
    week = max(1, len(calm) // 4)
    early, late = median(calm[:week]), median(calm[-week:])
    problems += [f"memory grew by {late - early:.1f} MB"] * (late - early > MOST_GROWTH_MB)
    problems += [
        f"{name}: {report[name]}"
        for name in ("slots_late", "model_calls_without_cause", "notices_stranded")
        if report[name]
    ]
    problems += ["a message was repeated with no kill"] * (report["messages_repeated"] > kills)
    problems += ["it is not idle"] * ((idle_percent or 0) >= MOST_IDLE_PERCENT)
    return report | {
        "memory_mb": [round(early, 1), round(late, 1)],
        "ledger_mb": round(os.path.getsize(owner.home / "ledger.db") / 2**20, 1),
        "idle_cpu_percent": idle_percent and round(idle_percent, 3),
        "seconds": round(time.monotonic() - started),
        "problems": problems[:50],
    }


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench soak", description=__doc__)
    parser.add_argument("--days", type=int, default=90, choices=range(7, 367), metavar="7..366")
    parser.add_argument("--routines", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--idle", type=float, default=60, help="seconds to measure; 0 skips it")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        report = measure((options.days, options.routines, options.seed), options.idle, Path(folder))
    lines = (f"{name:28}{value}" for name, value in report.items())
    print(json.dumps(report) if options.json else "\n".join(lines))
    return bool(report["problems"])


if __name__ == "__main__":
    sys.exit(main())
