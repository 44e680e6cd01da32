"""Many owners on three workers: a rush of schedules, faults in mid-effect, and then the quiet.

Each schedule starts a task. Some send a mail through a real SMTP server, which does the counting.
The others answer at once, and their runs are counted in the ledgers.
"""

import argparse
import contextlib
import json
import os
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import sqlalchemy as sa

from bench import hosting_world as world
from bench.hosting_faults import Faults
from bench.peers import pss_mb
from errandry.hosting.local_database import LocalDatabase
from tests.support.cluster import Cluster
from tests.support.mail import Smtp

WORKERS, SAMPLE = 3, 20
_STALL_SECONDS = 120
_LEAD_SECONDS = 15


def note(words):
    print(words, file=sys.stderr, flush=True)


class Trial:
    def __init__(self, stack, count, mails):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.model, self.smtp, self.database = (
            stack.enter_context(contextlib.closing(one))
            for one in (world.Model(), Smtp(), LocalDatabase(folder / "database"))
        )
        self.database.start()
        self.cluster = Cluster(
            folder, self.database.url, f"{self.model.url}/v1",
            ERRANDRY_REACHABLE=f"127.0.0.1:{self.smtp.port}",
        )  # fmt: skip
        stack.callback(self.cluster.close)
        self.names = [f"owner-{number}" for number in range(count)]
        self.wanted = {f"{name}/{n}" for name in self.names for n in range(world.SCHEDULES)}
        self.mails, self.asked = mails, 0

    def empty(self):
        """The memory and the processes of a cluster whose workers have had one shift each."""
        workers = self.cluster.start(WORKERS)
        for worker in workers:
            visitor = self.cluster.add(f"visitor-{worker.port}")
            visitor.through = worker
            visitor.api("GET", "/status")
        self.until_idle()
        used = self.footprint()
        for worker in workers:
            worker.stop()
        return used

    def rush(self, faults):
        """The rate is of a stretch without faults. They come a third of the way through."""
        note(f"Adding {len(self.names):,} owners.")
        world.add_owners(self.cluster.terms, self.smtp.url, self.names, self.mails)
        time.sleep(world.FIRST_IN)
        self.cluster.start(WORKERS)
        began = self._after(0.1)
        ended = self._after(0.35 if faults else 0.9)
        steps = sum(began <= at < ended for at in self.model.steps) / (ended - began)
        for fault in faults:
            note(f"Fault: {fault.__name__.replace('_', ' ')}.")
            note(fault())
        self.until_idle()
        while self._answer_the_unknown():
            self.until_idle()
        return round(steps, 1)

    def wake_ups(self):
        """How long after its time an idle owner's schedule asks the model, one every 2 s."""
        names, first = self._sample(1), int(time.time()) + _LEAD_SECONDS
        due = {f"{name}/{world.SCHEDULES}": first + 2 * n for n, name in enumerate(names)}
        for name, at in zip(names, due.values(), strict=True):
            world.add_one_off(self.cluster.directory, name, at)
        self.wanted |= due.keys()
        time.sleep(max(0, max(due.values()) - time.time()))
        self.until_idle()
        return _spread([self.model.first_asked[mail] - at for mail, at in due.items()])

    def first_replies(self):
        """How long an idle owner waits for the answer to a request."""
        waits = []
        for owner in map(self.cluster.owner, self._sample(2)):
            began = time.monotonic()
            owner.api("GET", "/tasks")
            waits.append(time.monotonic() - began)
        self.until_idle()
        return _spread(waits)

    def footprint(self):
        workers = [one for one in self.cluster.workers if one.answers]
        server = int(self._ask("SELECT pg_backend_pid()")[0][0])
        parent = int(Path(f"/proc/{server}/stat").read_text().rpartition(")")[2].split()[1])
        return {
            "workers_mb": sum(pss_mb(one.pid) for one in workers),
            "database_mb": pss_mb(parent),
            "processes": sum(len(one.processes()) for one in workers),
            "disk_mb": self._ask("SELECT pg_database_size(current_database())")[0][0] / 2**20,
        }

    def tasks(self):
        """Each one's owner, id, title and state."""
        query = "SELECT '{0.name}', id, title, state FROM {0.schema}.tasks"
        owners = self.cluster.directory.all()
        return [row for one in owners if one.shift for row in self._ask(query.format(one))]

    def count(self):
        """What was to happen once, and what did."""
        tasks, arrived = self.tasks(), world.arrived(self.smtp)
        runs = Counter(world.ERRAND.search(title)[2] for _, _, title, _ in tasks)
        letters = {f"{name}/{n}" for name in self.names for n in range(self.mails)}
        return {
            "runs": len(self.wanted),
            "mails": len(letters),
            "lost": len((self.wanted - runs.keys()) | (letters - arrived.keys())),
            "doubled": sum(times - 1 for times in (*runs.values(), *arrived.values())),
            "asked_the_owner": self.asked,
            "unfinished": sum(state != "completed" for *_, state in tasks),
        }

    def until_idle(self):
        """Until nobody is awake or about to be, or nothing has moved for a long while."""
        query = (
            "SELECT count(*) FILTER (WHERE worker IS NOT NULL OR unended"
            " OR wake_at < extract(epoch FROM now()) + 600), sum(shift) FROM errandry.owners"
        )
        last, moved = None, time.monotonic()
        while (now := self._ask(query)[0])[0] and time.monotonic() - moved < _STALL_SECONDS:
            if now != last:
                last, moved = now, time.monotonic()
            time.sleep(1)

    def _answer_the_unknown(self):
        """As an owner would who asks the reader whether the mail came."""
        before = self.asked
        for name, key, _, state in self.tasks():
            if state != "blocked":
                continue
            owner = self.cluster.owner(name)
            for receipt in (one for one in owner.task(key)["receipts"] if one["unsettled"]):
                came = receipt["summary"].rpartition(" ")[2] in world.arrived(self.smtp)
                owner.api("POST", f"/operations/{receipt['unsettled']}/resolve", {"happened": came})
                self.asked += 1
        return self.asked > before

    def _after(self, share):
        count, moved = 0, time.monotonic()
        while count < share * len(self.wanted):
            if count != (count := len(self.model.first_asked)):
                moved = time.monotonic()
            assert time.monotonic() - moved < _STALL_SECONDS, f"It stalled at {count:,} tasks."
            time.sleep(0.1)
        note(f"{count:,} tasks have begun.")
        return time.time()

    def _sample(self, seed):
        return random.Random(seed).sample(self.names, min(SAMPLE, len(self.names)))

    def _ask(self, query):
        with self.cluster.directory.engine.begin() as db:
            return [tuple(row) for row in db.execute(sa.text(query))]


def _spread(seconds):
    return {"median": round(statistics.median(seconds), 2), "worst": round(max(seconds), 2)}


def measure(count, mails, with_faults):
    with contextlib.ExitStack() as stack:
        trial = Trial(stack, count, mails)
        empty, faults = trial.empty(), Faults(trial.cluster, trial.database, trial.smtp)
        each = faults.kill_a_worker, faults.pause_a_worker, faults.restart_the_database
        row = {"owners": count, "steps_per_s": trial.rush(each if with_faults else ())}
        row |= {"wake_up_s": trial.wake_ups(), "first_reply_s": trial.first_replies()}
        idle = trial.footprint()
        grown = {key: idle[key] - empty[key] for key in idle}
        return row | {
            **trial.count(),
            "idle_mb_per_owner": round((grown["workers_mb"] + grown["database_mb"]) / count, 3),
            "disk_mb_per_owner": round(grown["disk_mb"] / count, 3),
            "empty": {key: round(value) for key, value in empty.items()},
            "idle": {key: round(value) for key, value in idle.items()},
            "faults": faults.report,
        }


def main():
    parser = argparse.ArgumentParser("scripts/bench hosting", description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--owners", type=int, default=1000, help="at least 600")
    parser.add_argument(
        "--mails", type=int, default=1, choices=range(1, 11), metavar="N",
        help="how many of each owner's 10 schedules send a mail (default 1)",
    )  # fmt: skip
    options = parser.parse_args()
    if options.owners < 600:
        parser.error("with fewer than 600 owners, the rush is over before the faults are")

    sizes = [measure(options.owners // 10, options.mails, False)]
    note(sizes[0])
    sizes.append(full := measure(options.owners, options.mails, True))
    report = {
        "owners": options.owners,
        "lost": sum(one["lost"] for one in sizes),
        "doubled": sum(one["doubled"] for one in sizes),
        "takeover_s": max(full["faults"][how]["takeover_s"] for how in ("killed", "paused")),
        "idle_mb_per_owner": full["idle_mb_per_owner"],
    }
    whole = not (report["lost"] or report["doubled"] or any(one["unfinished"] for one in sizes))
    met = whole and report["takeover_s"] <= 15 and report["idle_mb_per_owner"] < 1
    report |= {"met": met, "workers": WORKERS, "cores": os.cpu_count(), "sizes": sizes}
    if options.json:
        print(json.dumps(report))
        return
    for row in (*report.pop("sizes"), report):
        print("\n".join(f"{key:20}{value}" for key, value in row.items()), end="\n\n")


if __name__ == "__main__":
    main()
