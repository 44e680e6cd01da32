"""Start-up, a step and the first page of each view, after five years of use and after one month."""

import argparse
import contextlib
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid
from functools import partial
from pathlib import Path
from statistics import median

from bench import app, years_home
from bench import app_home as h
from bench.harness import Script
from bench.peers import pss_mb
from tests.support.browser import DESKTOP, Device, chromium
from tests.support.owner import ERRANDRY, Owner, eventually
from tests.support.web import call

MONTH, YEARS, MOST_RATIO = 4, 261, 2  # The first two are weeks.
STEPS, REST_SECONDS = 10, 5
KEPT_SECONDS = 20 * 3600  # After a day, a home's watches and reminders come due.
REQUEST = f"Please see to the dentist, the school trip and the {years_home.VOCABULARY[400]}."
MORE_VIEWS = ("/chats?archived=true", "/plans?show=past")
# These have to look through all of history to find nothing. They are reported apart.
FRUITLESS = (
    f"/plans?show=past&q={h.ABSENT}",
    "/artifacts?kind=pdf",
    f"/artifacts?words={h.ABSENT}",
    "/settings/memory?only=untrusted",
    f"/activity?words={h.NEAR_MISS}",
)


def lived_in(folder, weeks, script):
    """A home with its indexes made, which is written unless it is there and fresh."""
    owner, done = Owner(folder / str(weeks), f"{script.url}/v1"), folder / f"{weeks}.done"
    if not (done.exists() and time.time() - done.stat().st_mtime < KEPT_SECONDS):
        print(f"Writing {weeks} weeks", file=sys.stderr)
        done.unlink(missing_ok=True)
        shutil.rmtree(owner.home, ignore_errors=True)
        years_home.build(owner.home, weeks)
        done.touch()
    with running(owner):
        eventually(lambda: not owner.api("GET", "/activity")["indexing"], 1800)
        eventually(partial(app.has_indexed_memories, owner), 1800)
    return owner.home


@contextlib.contextmanager
def running(owner):
    owner.up()
    try:
        yield
    finally:
        owner.down()


def cpu_ms(pid):
    """That of one process, without its cells."""
    files = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(file.read_text().split()[0]) for file in files) / 1e6


def until_ready(owner):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        owner.port = probe.getsockname()[1]
    argv, quiet = [ERRANDRY, "up", "--port", str(owner.port)], subprocess.DEVNULL
    began = time.perf_counter()
    with subprocess.Popen(argv, env=owner.env, stdin=quiet, stdout=quiet, stderr=quiet) as daemon:
        try:
            while not is_ready(owner):
                assert daemon.poll() is None, f"{argv} ended."
                assert time.perf_counter() - began < 300, "It never became ready."
                time.sleep(0.005)
            return (time.perf_counter() - began) * 1000, cpu_ms(daemon.pid)
        finally:
            daemon.terminate()


def is_ready(owner):
    with contextlib.suppress(OSError), owner.request("GET", "/health/ready") as reply:
        return reply.status == 200
    return False


def one_shot(owner, *arguments):
    began, before = time.perf_counter(), os.times()
    owner.cli(*arguments)
    used = sum(os.times()[2:4]) - sum(before[2:4])
    return (time.perf_counter() - began) * 1000, used * 1000


def errand(owner, script, chat, steps):
    """When it was sent, and the daemon's CPU time for all of it."""
    script.play([call("find_tools", query=f"nothing{n}") for n in range(steps)])
    began, before = time.perf_counter(), cpu_ms(owner.daemon.pid)
    task = owner.start(REQUEST, chat=chat or uuid.uuid4().hex[:12])
    with owner.request("GET", f"/api/tasks/{task}/events") as stream:
        assert b"completed" in next(row for row in stream if b'"kind":"end"' in row)
    assert len(script.requests) == steps + 1
    return began, cpu_ms(owner.daemon.pid) - before


def first_step(owner, script, chat):
    began, used = errand(owner, script, chat, 0)
    return (script.requests[0].arrived - began) * 1000, used


def later_step(owner, script, chat):
    _, used = errand(owner, script, chat, STEPS)
    pairs = zip(script.answered, script.requests[1:], strict=False)
    return median((next_.arrived - answered) * 1000 for answered, next_ in pairs), used / STEPS


def page(owner, visitors, path):
    before = cpu_ms(owner.daemon.pid)
    return visitors[owner].get(path)[0], cpu_ms(owner.daemon.pid) - before


def compared(owners, name, rounds, measure, *arguments):
    """The homes take turns, so that whatever else the machine does falls on both."""
    samples = {owner: [] for owner in owners}
    for number in range(rounds + 1):
        for owner in owners[:: 1 if number % 2 else -1]:
            samples[owner].append(measure(owner, *arguments))
    (month, month_cpu), (years, years_cpu) = (
        map(median, zip(*seen[1:], strict=True)) for seen in samples.values()
    )
    figures = {"month_ms": month, "years_ms": years, "ratio": years / month}
    figures |= {"month_cpu_ms": month_cpu, "years_cpu_ms": years_cpu}
    figures["cpu_ratio"] = years_cpu / month_cpu
    rounded = {key: round(value, 2) for key, value in figures.items()}
    return {"figure": name, **rounded, "met": years <= MOST_RATIO * month}


def size_of(home):
    with contextlib.closing(sqlite3.connect(home / "ledger.db")) as db:
        counts = db.execute("SELECT (SELECT count(*) FROM events), count(*) FROM tasks").fetchone()
    files = {path: path.lstat().st_blocks * 512 / 1e6 for path in home.rglob("*")}
    databases = {f"{x}_mb": files[home / f"{x}.db"] for x in ("ledger", "activity", "recall")}
    sizes = {"disk_mb": sum(files.values()), **databases}
    return {"events": counts[0], "tasks": counts[1], **{k: round(v, 1) for k, v in sizes.items()}}


def starts(owners, rounds):
    yield compared(owners, "start-up to /health/ready", rounds, until_ready)
    yield compared(owners, "errandry tasks", rounds, one_shot, "tasks")
    yield compared(owners, "errandry run", rounds, one_shot, "run", REQUEST)


def steps(owners, script, rounds):
    for where, chat in (("a new chat", None), ("the main chat", "main")):
        yield compared(owners, f"first step in {where}", rounds, first_step, script, chat)
        yield compared(owners, f"later step in {where}", rounds, later_step, script, chat)


def views(owners, rounds):
    with chromium() as browser:
        visitors = {x: app.Visitor(Device(browser, x, **DESKTOP).sign_in(), x) for x in owners}
    for path in [*app.views(), *MORE_VIEWS, *FRUITLESS]:
        yield compared(owners, path, rounds, page, visitors, path)


def measure(folder, kept, weeks, rounds):
    """It works on copies, since steps add to a home."""
    with contextlib.closing(Script()) as script, contextlib.ExitStack() as daemons:
        owners = [Owner(folder / name, f"{script.url}/v1") for name in ("month", "years")]
        for owner, age in zip(owners, (MONTH, weeks), strict=True):
            sockets = shutil.ignore_patterns("*.sock")
            shutil.copytree(lived_in(kept, age, script), owner.home, ignore=sockets)
        os.sync()
        homes = [size_of(owner.home) for owner in owners]
        print("Measuring", file=sys.stderr)
        for owner in owners:
            daemons.enter_context(running(owner))
        rows = list(views(owners, rounds))
        assert not script.requests, "A daemon had work of its own to do."
        rows[:0] = steps(owners, script, rounds)
        time.sleep(REST_SECONDS)
        for home, owner in zip(homes, owners, strict=True):
            home["memory_mb"] = round(pss_mb(owner.daemon.pid), 1)
        daemons.close()
        script.play([])
        rows[:0] = starts(owners, rounds // 3 + 1)
    rows, fruitless = rows[: -len(FRUITLESS)], rows[-len(FRUITLESS) :]
    return {
        "weeks": [MONTH, weeks],
        "rounds": rounds,
        "cores": os.cpu_count(),
        "month": homes[0],
        "years": homes[1],
        "figures": rows,
        "fruitless_searches": fruitless,
        "met": all(row["met"] for row in rows),
    }


def main():
    parser = argparse.ArgumentParser("scripts/bench years", description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--weeks", type=int, default=YEARS, help="of the older home")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="use its homes again for a day")
    options = parser.parse_args()
    if options.rounds < 1 or options.weeks < MONTH:
        parser.error(f"Give at least one round, and at least {MONTH} weeks.")
    with tempfile.TemporaryDirectory() as name:
        kept = (options.keep or Path(name)).resolve()
        report = measure(Path(name), kept, options.weeks, options.rounds)
    if options.json:
        print(json.dumps(report))
        return
    heads = ("month_ms", "years_ms", "ratio", "month_cpu_ms", "years_cpu_ms", "cpu_ratio")
    print(f"{'':42}" + "".join(f"{head:>13}" for head in heads))
    for row in [*report["figures"], *report["fruitless_searches"]]:
        cells = "".join(f"{row[head]:>13}" for head in heads)
        print(f"{row['figure']:42}{cells}  {'met' if row['met'] else 'MISSED'}")
    for name, value in report["month"].items():
        print(f"{name:42}{value:>13,}{report['years'][name]:>13,}")


if __name__ == "__main__":
    main()
