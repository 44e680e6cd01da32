"""What the hosting benchmark breaks, each at a moment when a mail is on its way."""

import contextlib
import os
import signal
import threading
import time

from bench.hosting_world import subject_of
from tests.support.owner import eventually


class Faults:
    def __init__(self, cluster, database, smtp):
        self._cluster, self._database, self._smtp = cluster, database, smtp
        self.report = {}

    def kill_a_worker(self):
        """The server has taken a mail, and the worker never hears so."""
        with self._mid_mail("KEPT") as worker:
            began = time.monotonic()
            worker.kill()
        self.report["killed"] = self._takeover(worker, began)
        self._cluster.start()
        return self.report["killed"]

    def pause_a_worker(self):
        """With all its shifts and cells, in mid-mail. It wakes once the others have sent that."""
        with self._mid_mail("MAIL") as worker:
            began = time.monotonic()
            worker.pause()
            frozen = worker.processes()
            _signal(frozen, signal.SIGSTOP)
        self.report["paused"] = self._takeover(worker, began)
        time.sleep(10)
        _signal(frozen, signal.SIGCONT)
        worker.resume()
        worker.process.wait(60)
        self._cluster.start()
        return self.report["paused"]

    def restart_the_database(self):
        """As after a crash, with no checkpoint."""
        with self._mid_mail("KEPT"):
            began, awake = time.monotonic(), sum(bool(x.worker) for x in self._owners())
            self._database.stop(abruptly=True)
        self._database.start()
        self.report["restarted"] = {"awake": awake, "down_s": round(time.monotonic() - began, 1)}
        return self.report["restarted"]

    @contextlib.contextmanager
    def _mid_mail(self, stage):
        """The worker whose mail has reached that stage. The server answers it after the block."""
        caught, done, first = [], threading.Event(), threading.Lock()

        def hold(value):
            if first.acquire(blocking=False):
                caught.append(value.split("@")[0] if stage == "MAIL" else subject_of(value))
                done.wait()

        self._smtp.hooks[stage] = hold
        try:
            name = eventually(lambda: caught, 120)[0].split("/")[0]
            yield self._cluster.owner(name).worker
        finally:
            done.set()
            self._smtp.hooks[stage] = lambda _: None

    def _takeover(self, worker, began):
        """Until the last of its owners has a host open on another worker."""
        directory = self._cluster.directory
        held = directory.with_worker(worker.id)

        def has_moved(owner):
            now = directory.get(owner.name)
            return now.shift > owner.shift and not now.contested

        left = held
        while left := [owner for owner in left if not has_moved(owner)]:
            assert time.monotonic() - began < 300, f"{left} never moved"
            time.sleep(0.25)
        return {"owners": len(held), "takeover_s": round(time.monotonic() - began, 1)}

    def _owners(self):
        return self._cluster.directory.all()


def _signal(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)
