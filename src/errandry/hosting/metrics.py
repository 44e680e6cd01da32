"""What a worker tells Prometheus."""

from prometheus_client import CollectorRegistry, Counter, make_asgi_app
from starlette.types import ASGIApp

from errandry.hosting.directory import Directory, Owner
from errandry.hosting.shift import Farewell
from errandry.hosting.shifts import Shifts


class Metrics:
    def __init__(self, directory: Directory, shifts: Shifts) -> None:
        registry = CollectorRegistry()
        self.app: ASGIApp = make_asgi_app(registry)
        self._shifts = Counter("errandry_shifts", "Shifts ended.", ["outcome"], registry=registry)
        self._dead = Counter("errandry_dead_workers", "Workers struck off.", registry=registry)
        self._requests = Counter("errandry_requests", "Requests.", ["status"], registry=registry)

    def count_shift(self, owner: Owner, rung: bool, began: float, farewell: Farewell) -> None:
        self._shifts.labels("failed" if farewell.trouble else "done").inc()

    def count_dead_worker(self) -> None:
        self._dead.inc()

    def count_request(self, status: int, seconds: float) -> None:
        self._requests.labels(status).inc()
