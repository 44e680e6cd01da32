"""What the harness itself costs, beside nanobot and Hermes, with a model that answers at once.

A gap runs from the end of one reply of the model to the last byte of the next request. After
installing the peers, everything runs in a network namespace that has only loopback.
"""

import argparse
import json
import os
import socket
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from bench import apart, peers
from bench.peers import Errandry, Hermes, Nanobot, pss_mb
from tests.support.owner import eventually
from tests.support.web import Response, Site, completion

REST_SECONDS = 2
WAITING_TASKS = 10_000
COLUMNS = ("errandry", "nanobot", "hermes", "at_most")

# Figure, target, and whether that target is a multiple of nanobot's figure.
TARGETS = (
    ("first_request_bytes", 6000, False),
    ("daemon_ready_s", 0.75, True),
    ("cold_start_s", 0.75, True),
    ("pss_after_50_steps_mb", 1, True),
    ("shell_gap_ms", 1.25, True),
    ("no_cell_gap_ms", 0.25, True),
    ("shell_gap_step_500_over_50", 2, False),
    ("no_cell_gap_step_500_over_50", 2, False),
    ("no_cell_gap_10000_waiting_over_none", 2, False),
    ("pss_10000_waiting_minus_none_mb", 10, False),
    ("installed_mb", None, False),
)


class Script(Site):
    """Counts the steps, so that it need not parse a request while the peer is waiting.

    A step's request offers tools and holds the errand's words. A peer may ask for more on the side,
    such as a list of models, a title, or a review of the errand before.
    """

    def __init__(self):
        super().__init__()
        self.play([])

    def play(self, steps, refusal=None, words=""):
        self._words, self._steps, self._refusal = words.encode(), iter(steps), refusal
        self.asked, self._replied = [], []
        self.requests.clear()
        self.answered.clear()

    def respond(self, request):
        if not request.path.endswith("/chat/completions"):
            return Response("{}", 404)
        body, step = request.body, "Done."
        if is_step := self._words in body and b'"tools"' in body:
            self.asked.append(request)
            step = next(self._steps, step)
        streamed = b'"stream":true' in body or b'"stream": true' in body
        response = self._refusal or completion(step, len(self.asked), streamed)
        if is_step:
            self._replied.append(time.perf_counter())
        return response

    def gaps_ms(self, peer, kind, steps):
        words = f"Work on {os.urandom(4).hex()}."
        self.play([peer.step(kind, n) for n in range(steps)], words=words)
        peer.errand(words)
        results = [m["content"] for m in self.asked[steps].json["messages"] if m["role"] == "tool"]
        last = results[-1].lower().replace('"error": null', "")
        assert len(results) == steps
        assert "error" not in last, last
        assert kind != "shell" or peer.ran in last, last
        ends = (min(end for end in self.answered if end > at) for at in self._replied[:steps])
        return [
            (then.arrived - end) * 1000 for end, then in zip(ends, self.asked[1:], strict=False)
        ]


def one_round(peer, script):
    script.play([], words="hello")
    figures = {
        "cold_start_s": peer.cold_start(),
        "first_request_bytes": len(script.asked[0].body),
    }
    with peer.daemon(peer.daemons[0]) as (pid, figures["daemon_ready_s"]):
        figures["shell_gap_ms"] = median(script.gaps_ms(peer, "shell", 50))
        time.sleep(REST_SECONDS)
        figures["pss_after_50_steps_mb"] = pss_mb(pid)
        figures["no_cell_gap_ms"] = median(script.gaps_ms(peer, "no_cell", 50))
    for other in peer.daemons[1:]:  # Where a peer has several daemons, its quickest counts.
        with peer.daemon(other) as (_, ready):
            figures["daemon_ready_s"] = min(ready, figures["daemon_ready_s"])
    return figures


def growth(peer, script):
    """Errandry against itself: a long task, and then a crowd of waiting ones."""
    figures = {}
    with peer.daemon(peer.daemons[0]):
        for kind in ("shell", "no_cell"):
            runs = [script.gaps_ms(peer, kind, 510) for _ in range(3)]
            ratios = (median(gaps[490:510]) / median(gaps[40:60]) for gaps in runs)
            figures[f"{kind}_gap_step_500_over_50"] = median(ratios)

    with peer.daemon(peer.daemons[0]) as (pid, _):

        def sample():
            gap = median(gap for _ in range(5) for gap in script.gaps_ms(peer, "no_cell", 50))
            time.sleep(REST_SECONDS)
            return gap, pss_mb(pid)

        none = sample()
        script.play([], Response("{}", 429, {"retry-after": "86400"}))
        for _ in range(WAITING_TASKS):
            peer.start()
        eventually(lambda: not json.load(peer.http("/api/tasks?state=running&limit=1")), 600)
        crowd = sample()
        assert len(json.load(peer.http("/api/tasks?state=waiting"))) == WAITING_TASKS
    figures["no_cell_gap_10000_waiting_over_none"] = crowd[0] / none[0]
    figures["pss_10000_waiting_minus_none_mb"] = crowd[1] - none[1]
    return figures


def measure(folder, rounds, quick):
    script = Script()
    ours = Errandry(folder / "errandry", f"{script.url}/v1")
    agents = [ours, *(kind(folder / kind.name, f"{script.url}/v1") for kind in (Nanobot, Hermes))]
    samples = {peer.name: defaultdict(list) for peer in agents}
    for number in range(rounds + 1):
        print(f"Round {number} of {rounds}" if number else "Warming up", file=sys.stderr)
        for peer in (agents * 2)[number % len(agents) :][: len(agents)]:  # Each goes first in turn.
            for name, value in one_round(peer, script).items():
                samples[peer.name][name] += [value] * bool(number)
    results = {who: {k: median(v) for k, v in seen.items()} for who, seen in samples.items()}
    for name, figures in results.items():
        figures["installed_mb"] = peers.installed_mb(name)
    if not quick:
        print("Long tasks and waiting tasks", file=sys.stderr)
        results["errandry"] |= growth(ours, script)

    rows = []
    for name, target, relative in TARGETS:
        row = {who: figures.get(name) for who, figures in results.items()}
        if row["errandry"] is not None:
            row["at_most"] = target * row["nanobot"] if relative else target
            met = None if target is None else row["errandry"] <= row["at_most"]
            rounded = {key: value and round(value, 2) for key, value in row.items()}
            rows.append({"figure": name, **rounded, "met": met})
    return {"rounds": rounds, "cores": os.cpu_count(), "figures": rows}


def main():
    parser = argparse.ArgumentParser("scripts/bench harness", description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--quick", action="store_true", help="leave out the two tests of growth")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.isolated:
        peers.install_errandry()
        for name, releases in peers.RELEASES.items():
            apart.install(peers.environment_of(name), *releases)
        apart.restart_isolated(__spec__.name)

    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("The peers may run only where there is no network. Leave out --isolated.")
    with tempfile.TemporaryDirectory() as folder:
        report = measure(Path(folder), options.rounds, options.quick)
    if options.json:
        print(json.dumps(report))
        return
    print(" " * 38 + "".join(f"{column.replace('_', ' '):>10}" for column in COLUMNS))
    for row in report["figures"]:
        cells = "".join(f"{'' if row[column] is None else row[column]:>10}" for column in COLUMNS)
        verdict = {True: "met", False: "MISSED", None: ""}[row["met"]]
        print(f"{row['figure']:38}{cells}  {verdict}".rstrip())


if __name__ == "__main__":
    main()
