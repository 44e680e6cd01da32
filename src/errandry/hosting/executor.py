"""DBOS in a worker: the one workflow, the two queues, and how it sits out an outage."""

import logging
import math
import sys
import threading
import time
from collections.abc import Callable

import psycopg
import sqlalchemy as sa
from dbos import DBOS, DBOSPortableJSONSerializer

from errandry.hosting import queues, tables
from errandry.hosting.cluster import Cluster

_POLL_SECONDS, _RETRY_SECONDS, _QUIET_SECONDS = 0.25, 0.25, 60
_CONNECTIONS = 4

log = logging.getLogger(__name__)


def launch(
    cluster: Cluster,
    worker: str,
    drive: Callable[[str, bool, str], None],
    engine: sa.Engine,
) -> None:
    logging.getLogger("dbos").addFilter(_Outages())
    DBOS(
        config={
            "name": queues.APPLICATION,
            "application_version": queues.VERSION,
            "executor_id": worker,
            "system_database_url": cluster.url,
            "system_database_engine": engine,
            "serializer": DBOSPortableJSONSerializer(),
            "log_level": "WARNING",
        }
    )

    @DBOS.workflow(name=queues.WORKFLOW, max_recovery_attempts=None)
    def workflow(key: str, rung: bool) -> None:
        DBOS.run_step({"name": "shift"}, drive, key, rung, DBOS.workflow_id or "")

    DBOS.launch()
    for queue in (queues.VISITS, queues.ALARMS):
        DBOS.register_queue(
            queue, worker_concurrency=cluster.places, polling_interval_sec=_POLL_SECONDS
        )


def patient_engine(
    cluster: Cluster, worker: str, stopping: threading.Event, ended: threading.Event
) -> sa.Engine:
    """Left to itself, DBOS sleeps up to 90 s between its tries to connect, and never gives up.

    This waits in its place, until `stopping`. After that, or once `ended`, it ends the thread.
    """

    class Patient(sa.QueuePool):
        def connect(self) -> sa.PoolProxiedConnection:
            while not ended.is_set():
                try:
                    return super().connect()
                except (psycopg.OperationalError, sa.exc.TimeoutError):
                    if stopping.wait(_RETRY_SECONDS):
                        break
            raise SystemExit

    return tables.connect(cluster, worker, _CONNECTIONS, Patient)


class _Outages(logging.Filter):
    """Each of DBOS's threads tells of a broken connection, some with a traceback in the text."""

    def __init__(self) -> None:
        super().__init__()
        self._said_at = -math.inf

    def filter(self, record: logging.LogRecord) -> bool:
        error = sys.exception()
        cause = getattr(error, "orig", error)
        is_cut = getattr(error, "connection_invalidated", False)
        if not (is_cut or isinstance(cause, psycopg.OperationalError)):
            return True
        if time.monotonic() - self._said_at > _QUIET_SECONDS:
            self._said_at = time.monotonic()
            log.warning("The queues wait for PostgreSQL: %s", str(cause).partition("\n")[0])
        return False
