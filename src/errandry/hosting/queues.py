"""The two DBOS queues, on which one fixed workflow runs an owner's shifts.

Someone who waits at the door has a queue of their own, so no backlog of alarms keeps them out.
"""

import contextlib
import secrets
import time

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions, error

from errandry.hosting import tables

APPLICATION, WORKFLOW = "errandry", "drive"
VERSION = "1"  # The workflow keeps no state, so every release may run what another has queued.
VISITS, ALARMS = "visits", "alarms"
LEAD_SECONDS = 2  # DBOS looks for due workflows once a second, and a host takes a moment to open.
_YEAR_2026, _LAST_PRIORITY = 1_767_225_600, 2**31 - 1
_FURTHEST = 30 * 86400


def prepare(engine: sa.Engine, url: str) -> None:
    with tables.transaction(engine) as db:
        there = sa.inspect(db).has_table("workflow_status", "dbos")
    if not there:
        with tables.explained():
            DBOS.migrate(url)


class Queues:
    def __init__(self, engine: sa.Engine) -> None:
        self._client = DBOSClient(
            system_database_engine=engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            retry_connection_errors=False,
            lazy=True,
        )

    def ring(self, key: str) -> None:
        """Have a shift begin for someone who waits. Ringing again adds nothing."""
        options = _options(VISITS, key, time.time()) | {"deduplication_id": key}
        with tables.explained(), contextlib.suppress(error.DBOSQueueDeduplicatedError):
            self._client.enqueue(options, key, True)

    def alarm(self, db: sa.Connection, key: str, at: float) -> str:
        """The workflow's id. It exists only if the transaction commits."""
        options = _options(ALARMS, key, at)
        if (delay := min(at - LEAD_SECONDS - time.time(), _FURTHEST)) > 0:
            options["delay_seconds"] = delay
        return self._client.enqueue_in_transaction(db, options, key, False).get_workflow_id()

    def drop(self, *workflows: str) -> None:
        with tables.explained():
            self._client.delete_workflows(list(workflows))

    def with_waiting(self) -> set[str]:
        """The queues in which something has been due for a while, and has found no place."""
        found, due_by = set(), _priority(time.time() - 1)
        for queue in (VISITS, ALARMS):
            listed = self._listed("ENQUEUED", queue, limit=20)
            if any((priority or 0) <= due_by for _, _, priority in listed):
                found.add(queue)
        return found

    def at_work(self) -> set[str]:
        """The workers that DBOS takes to be running some workflow."""
        return {worker for _, worker, _ in self._listed("PENDING") if worker}

    def held_by(self, worker: str) -> set[str]:
        return {key for key, holder, _ in self._listed("PENDING") if holder == worker}

    def failed(self) -> list[str]:
        """DBOS gives a workflow up if a query of its own fails, other than by an outage."""
        return [key for key, _, _ in self._listed("ERROR", limit=1000)]

    def finished(self) -> list[str]:
        return [key for key, _, _ in self._listed("SUCCESS", limit=1000)]

    def _listed(
        self, status: str, queue: str | None = None, limit: int | None = None
    ) -> list[tuple[str, str | None, int | None]]:
        with tables.explained():
            found = self._client.list_workflows(
                status=status, queue_name=queue, limit=limit, load_input=False, load_output=False
            )
        return [(one.workflow_id, one.executor_id, one.priority) for one in found]


def key_in(workflow: str) -> str:
    return workflow.partition(".")[0]


def _options(queue: str, key: str, due: float) -> EnqueueOptions:
    return {
        "workflow_name": WORKFLOW,
        "workflow_id": f"{key}.{secrets.token_hex(6)}",
        "queue_name": queue,
        "app_version": VERSION,
        "priority": _priority(max(due, time.time())),
    }


def _priority(due: float) -> int:
    """The earliest due goes first. So does a recovered workflow, ahead of any backlog."""
    return int(max(1, min(due - _YEAR_2026, _LAST_PRIORITY)))
