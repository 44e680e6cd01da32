"""How long each view of the app takes with 100,000 events and with 1,000, and the first load."""

import argparse
import contextlib
import http.client
import importlib
import json
import os
import pkgutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

from bench import app_home as h
from errandry.web import pages
from tests.support.browser import DESKTOP, Device, chromium
from tests.support.owner import Owner, eventually
from tests.support.web import Model

FEW, MOST_RATIO, MOST_FIRST_LOAD = 1000, 2, 150_000

# What to visit for each route that has parameters, and what else to visit for some that have none.
VISITS = {
    "/chats/{chat}": [f"/chats/{h.CHAT}"],
    "/tasks/{task}": [f"/tasks/{h.TASK}"],
    "/browser/{task}": [f"/browser/{h.TASK}"],
    "/plans/{routine}": [f"/plans/{h.WATCH}", f"/plans/{h.SCHEDULE}"],
    "/plans/goals/{goal}": [f"/plans/goals/{h.GOAL}"],
    "/artifacts": ["/artifacts", "/artifacts?kind=markdown", f"/artifacts?words={h.COMMON}"],
    "/artifacts/{artifact}": [f"/artifacts/{h.NOTE}", f"/artifacts/{h.PAGE}"],
    "/artifacts/{artifact}/changes": [f"/artifacts/{h.PAGE}/changes"],
    "/artifacts/{artifact}/frame": [f"/artifacts/{h.PAGE}/frame"],
    "/activity": [
        "/activity",
        *(f"/activity?words={word}" for word in (h.RARE, h.COMMON, h.ABSENT)),
        "/activity?only=problems",
        f"/activity?only=denied&words={h.COMMON}",
    ],
    "/settings/memory": [
        "/settings/memory",
        "/settings/memory?only=superseded",
        *(f"/settings/memory?words={word}" for word in (h.RARE, h.COMMON, h.ABSENT)),
    ],
    "/settings/skills/{skill}": ["/settings/skills/price-watch"],
    "/settings/memory/export": [],  # a download of every memory, which grows with them
    "/live": [],  # a stream, which never ends
}


def views():
    """Every GET route of the app, so that a new page cannot be left out."""
    for found in pkgutil.iter_modules(pages.__path__, f"{pages.__name__}."):
        for method, path, _ in importlib.import_module(found.name).ROUTES:
            if method == "GET":
                assert path in VISITS or "{" not in path, f"Add {path} to VISITS in bench/app.py."
                yield from VISITS.get(path, [path])


class Visitor:
    """A signed-in browser's requests, on one connection."""

    def __init__(self, device, owner):
        cookies = device.context.cookies()
        self._headers = {"cookie": "; ".join(f"{one['name']}={one['value']}" for one in cookies)}
        self._link = http.client.HTTPConnection("127.0.0.1", owner.port, timeout=60)

    def get(self, path):
        """The milliseconds until the last byte, and the number of bytes."""
        began = time.perf_counter()
        self._link.request("GET", path, headers=self._headers)
        reply = self._link.getresponse()
        body = reply.read()
        assert reply.status < 400, f"{path} answered {reply.status}: {body[-600:]!r}"
        return (time.perf_counter() - began) * 1000, len(body)


def first_load(device):
    """The bytes on the wire, with headers, of the main chat and all it fetches with no cache."""
    fetched, context = [], device.context
    context.on("requestfinished", lambda request: fetched.append(request))
    device.visit("/").wait_for_timeout(2000)  # For what its scripts fetch later.
    sizes = [request.sizes() for request in fetched]
    total = sum(one["responseHeadersSize"] + one["responseBodySize"] for one in sizes)
    return {"requests": len(sizes), "bytes": total, "met": total < MOST_FIRST_LOAD}


def index(owner):
    """The seconds that the first indexing took, and the slowest answer to a request meanwhile."""
    began, slowest = time.perf_counter(), 0
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(eventually, lambda: not owner.api("GET", "/activity")["indexing"], 900)
        while not done.done():
            asked = time.perf_counter()
            owner.api("GET", "/overview")
            slowest = max(slowest, time.perf_counter() - asked)
            time.sleep(0.05)
        done.result()
    return {"seconds": round(time.perf_counter() - began, 1), "slowest_ms": round(slowest * 1000)}


def has_indexed_memories(owner):
    """A search answers once recall's index has caught up."""
    with contextlib.suppress(TimeoutError):
        return bool(owner.api("GET", f"/memories/search?query={h.COMMON}")["found"])
    return False


def timed(visitors, path, rounds):
    samples = [[], []]
    sizes = [visitor.get(path)[1] for visitor in visitors]
    for number in range(rounds):
        for which in (0, 1) if number % 2 else (1, 0):
            samples[which].append(visitors[which].get(path)[0])
    few, many = map(median, samples)
    figures = {"few_ms": few, "many_ms": many, "ratio": many / few}
    return {
        "view": path,
        **{name: round(value, 2) for name, value in figures.items()},
        "few_bytes": sizes[0],
        "many_bytes": sizes[1],
        "met": many <= MOST_RATIO * few,
    }


def measure(folder, events, rounds):
    paths = list(views())
    with contextlib.ExitStack() as stack:
        model, owners = stack.enter_context(contextlib.closing(Model())), []
        for name, count in (("few", FEW), ("many", events)):
            print(f"Writing {count:,} events", file=sys.stderr)
            owners.append(owner := Owner(folder / name, model.base_url))
            h.build(owner.home, count, model.url)
            stack.callback(owner.up().down)
            indexing = index(owner)
            eventually(partial(has_indexed_memories, owner), 900)
        with chromium() as browser:
            kind = {**DESKTOP, "service_workers": "allow"}
            devices = [Device(browser, owner, **kind).sign_in() for owner in owners]
            load, visitors = first_load(devices[1]), list(map(Visitor, devices, owners))
        rows = [timed(visitors, path, rounds) for path in paths]
        hardest = timed(visitors, f"/activity?words={h.NEAR_MISS}", rounds)
        assert not model.requests, "A daemon had work of its own to do."
    return {
        "events": [FEW, events],
        "rounds": rounds,
        "cores": os.cpu_count(),
        "first_indexing": indexing,
        "first_load": load,
        "views": rows,
        "hardest_search": hardest,
        "met": load["met"] and all(row["met"] for row in [*rows, hardest]),
    }


def main():
    parser = argparse.ArgumentParser("scripts/bench app", description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--rounds", type=int, default=31)
    parser.add_argument("--events", type=int, default=100_000, help="in whole thousands")
    options = parser.parse_args()
    if options.rounds < 1 or options.events < FEW or options.events % h.WEEK_EVENTS:
        parser.error("Give at least one round, and the events in whole thousands.")
    with tempfile.TemporaryDirectory() as folder:
        report = measure(Path(folder), options.events, options.rounds)
    if options.json:
        print(json.dumps(report))
        return
    heads = ("few_ms", "many_ms", "ratio", "few_bytes", "many_bytes")
    print(f"{'':42}" + "".join(f"{head:>11}" for head in heads))
    for row in report["views"]:
        cells = "".join(f"{row[head]:>11}" for head in heads)
        print(f"{row['view']:42}{cells}  {_verdict(row)}")
    hardest = report["hardest_search"]
    print(
        "Hardest search: {few_ms} ms and {many_ms} ms, {ratio}x ".format(**hardest),
        _verdict(hardest),
    )
    load, indexing = report["first_load"], report["first_indexing"]
    print(f"First load: {load['bytes']:,} bytes in {load['requests']} requests  {_verdict(load)}")
    print(
        "First indexing: {seconds} s; slowest answer meanwhile {slowest_ms} ms".format(**indexing)
    )


def _verdict(row):
    return "met" if row["met"] else "MISSED"


if __name__ == "__main__":
    main()
