"""What a worker tells Prometheus. No label names an owner.

Every worker reports the same `errandry_cluster_` figures, so take their maximum and not their sum.
"""

import asyncio
import contextlib
import os
import re
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import get_args

import sqlalchemy as sa
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from errandry.hosting import tables
from errandry.hosting.directory import Directory, Owner, Status
from errandry.hosting.queues import ALARMS, VISITS
from errandry.hosting.shift import Farewell
from errandry.hosting.shifts import Shifts
from errandry.hosting.tables import Unreachable, owners, workers

_PATIENCE_SECONDS = 5  # Prometheus gives up after 10.
_SLOW = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 15, 30, 60, 300, 1800)

_OWNERS = sa.select(
    owners.c.status, sa.func.count(), sa.func.count().filter(owners.c.failures > 0)
).group_by(owners.c.status)
_WAITING = sa.text("""
    SELECT queue_name, count(*),
        extract(epoch FROM now()) - min(greatest(created_at, delay_until_epoch_ms)) / 1000.0
    FROM dbos.workflow_status WHERE status = 'ENQUEUED' GROUP BY queue_name
""")


class Metrics:
    def __init__(self, directory: Directory, shifts: Shifts) -> None:
        self._directory, self._registry = directory, CollectorRegistry()
        self._reader = ThreadPoolExecutor(1, "metrics")
        self._reading: Future[list[Metric]] | None = None
        self._read: list[Metric] = []
        ProcessCollector(registry=self._registry)
        self._registry.register(self)

        def counter(name: str, words: str, *labels: str) -> Counter:
            return Counter(name, words, labels, "errandry", registry=self._registry)

        def histogram(name: str, words: str, buckets: tuple[float, ...] = _SLOW) -> Histogram:
            return Histogram(name, words, (), "errandry", registry=self._registry, buckets=buckets)

        def gauge(name: str, words: str) -> Gauge:
            return Gauge(name, words, (), "errandry", registry=self._registry)

        gauge("awake_owners", "Owners with a shift here.").set_function(shifts.__len__)
        gauge("memory_bytes", "The worker with its shifts and cells, as PSS.").set_function(_memory)
        self._shifts = counter("shifts_total", "Shifts that have ended.", "outcome")
        self._lengths = histogram("shift_duration_seconds", "How long shifts lasted.")
        self._lateness = histogram("wakeup_delay_seconds", "How late alarms' shifts began.")
        self._events = counter("ledger_events_total", "Events that ended shifts recorded.")
        self._takeovers = counter("takeovers_total", "Shifts that replaced a lost one.")
        self._dead = counter("workers_struck_off_total", "Workers that this one found dead.")
        self._requests = counter("http_requests_total", "Requests to the front.", "code")
        self._latency = histogram(
            "http_request_duration_seconds", "How long they took.", (0.005, 0.025, *_SLOW[:-2])
        )
        for outcome in ("done", "failed"):
            self._shifts.labels(outcome)

    def count_shift(self, owner: Owner, rung: bool, began: float, farewell: Farewell) -> None:
        self._shifts.labels("failed" if farewell.trouble else "done").inc()
        self._lengths.observe(max(time.time() - began, 0))
        self._events.inc(farewell.events)
        self._takeovers.inc(owner.contested)
        # A lost shift leaves the time of the alarm that it had already answered.
        if not (rung or owner.contested) and owner.wake_at is not None:
            self._lateness.observe(max(began - owner.wake_at, 0))

    def count_dead_worker(self) -> None:
        self._dead.inc()

    def count_request(self, status: int, seconds: float) -> None:
        self._requests.labels(status).inc()
        self._latency.observe(seconds)

    async def app(self, scope: Scope, receive: Receive, send: Send) -> None:
        response: Response = PlainTextResponse("The metrics are at /metrics.", 404)
        if scope["path"] == "/metrics":
            # One thread at most waits for a database that hangs.
            if not self._reading or self._reading.done():
                self._reading = self._reader.submit(self._of_the_cluster)
            reading = asyncio.wrap_future(self._reading)
            await asyncio.wait([reading], timeout=_PATIENCE_SECONDS)
            self._read = reading.result() if reading.done() else []
            encode, kind = choose_encoder(Request(scope).headers.get("accept", ""))
            response = Response(await asyncio.to_thread(encode, self._registry), media_type=kind)
        await response(scope, receive, send)

    def collect(self) -> Iterator[Metric]:
        read = self._read
        yield GaugeMetricFamily("errandry_database_up", "Whether PostgreSQL answered.", bool(read))
        yield from read

    def _of_the_cluster(self) -> list[Metric]:
        try:
            with tables.transaction(self._directory.engine) as db:
                counts, waiting = db.execute(_OWNERS).all(), db.execute(_WAITING).all()
                alive = db.scalar(sa.select(sa.func.count()).select_from(workers))
        except Unreachable:
            return []
        statuses = dict.fromkeys(get_args(Status), 0) | {row[0]: row[1] for row in counts}
        depths = {VISITS: 0, ALARMS: 0} | {row[0]: row[1] for row in waiting}
        ages = {VISITS: 0.0, ALARMS: 0.0} | {row[0]: max(float(row[2]), 0) for row in waiting}
        failing = sum(row[2] for row in counts if row[0] == "active")
        return [
            _by("status", "owners", "Owners.", statuses),
            _by("queue", "waiting_shifts", "Shifts that are due and have no place.", depths),
            _by("queue", "longest_wait_seconds", "How long the first of them has waited.", ages),
            GaugeMetricFamily("errandry_cluster_failing_owners", "Last shift failed.", failing),
            GaugeMetricFamily("errandry_cluster_workers", "Workers not struck off.", alive),
        ]


def _by(label: str, name: str, words: str, values: dict[str, int] | dict[str, float]) -> Metric:
    family = GaugeMetricFamily(f"errandry_cluster_{name}", words, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def _memory() -> int:
    """Shifts share most of their pages, which a sum of resident sizes would count many times."""
    total, waiting = 0, [str(os.getpid())]
    while waiting:
        process = Path("/proc", waiting.pop())
        with contextlib.suppress(OSError):  # It has ended, or does not let itself be read.
            for children in process.glob("task/*/children"):
                with contextlib.suppress(OSError):
                    waiting += children.read_text().split()
            found = re.search(r"(?m)^Pss: +(\d+) kB", (process / "smaps_rollup").read_text())
            total += int(found[1]) << 10 if found else 0
    return total
