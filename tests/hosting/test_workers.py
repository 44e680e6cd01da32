"""Real workers that are killed, paused, crowded and cut off from PostgreSQL."""

import itertools
import os
import signal
import threading
import time
from pathlib import Path

import pytest

from bench import hosting_world as world
from tests.support.cluster import Cluster
from tests.support.mail import Smtp
from tests.support.owner import command_of, descendants, eventually
from tests.support.postgres import Postgres
from tests.support.web import call


class Post:
    """A cluster on a PostgreSQL of its own, and an SMTP server that can keep a sender waiting."""

    def __init__(self, folder, servers):
        self.smtp, self.model = servers(Smtp()), servers(world.Model())
        self.database = Postgres(folder / "database")
        self.cluster = Cluster(
            folder, self.database.url, f"{self.model.url}/v1",
            ERRANDRY_REACHABLE=f"127.0.0.1:{self.smtp.port}",
        )  # fmt: skip
        self.held, self.go_on = set(), threading.Event()

    def hold(self, stage, name):
        """Keep that owner's first mail at this stage."""

        def hook(value):
            sender = getattr(value, "sender", value)
            if sender.startswith(name) and name not in self.held:
                self.held.add(name)
                self.go_on.wait()

        self.smtp.hooks[stage] = hook

    def add(self, *names):
        """Each has one mail to send, in a few seconds."""
        for name in names:
            world.add_owner(self.cluster.directory, self.smtp.url, name, schedules=1, first_in=2)
        return map(self.cluster.owner, names)

    def ended(self, owner):
        (task,) = eventually(lambda: owner.api("GET", "/tasks"))
        return owner.rest(task["id"])

    def close(self):
        self.go_on.set()
        self.cluster.close()
        self.database.close()


@pytest.fixture
def post(tmp_path, servers):
    return servers(Post(tmp_path, servers))


def test_a_paused_workers_owners_move_and_it_doubles_nothing_when_it_wakes(post):
    post.hold("MAIL", "ada")
    post.hold("KEPT", "bob")
    ada, bob = post.add("ada", "bob")
    (first,) = post.cluster.start()
    eventually(lambda: len(post.held) == 2)
    first.pause()
    post.cluster.start()

    eventually(lambda: "ada/0" in world.arrived(post.smtp), 120)  # Nobody has asked for it.
    assert post.ended(ada)["state"] == "completed"
    (receipt,) = post.ended(bob)["receipts"]
    assert receipt["outcome"] == "unknown"

    old = descendants(first.pid)
    post.go_on.set()
    first.resume()
    assert first.process.wait(120) == 1
    assert "the others have taken over its owners" in first.said
    eventually(lambda: not any(descendants(pid) for pid in old))
    bob.api("POST", f"/operations/{receipt['unsettled']}/resolve", {"happened": True})
    assert post.ended(bob)["state"] == "completed"
    assert world.arrived(post.smtp) == {"ada/0": 1, "bob/0": 1}


def test_a_send_outlasts_a_crash_of_postgresql_and_an_idle_owner_has_no_process(post):
    post.hold("KEPT", "ada")
    (ada,) = post.add("ada")
    (worker,) = post.cluster.start()
    eventually(lambda: post.held)
    post.database.stop(abruptly=True)
    post.go_on.set()
    post.database.start()

    def asleep():
        row = ada.row
        return row.worker is None and row.wake_at > time.time() + 3600 and row

    row = eventually(asleep, 120)
    assert world.arrived(post.smtp) == {"ada/0": 1}
    # What is left is the process that shifts are forked from, and multiprocessing's tracker.
    eventually(lambda: len(descendants(worker.pid)) == 2)
    query = "SELECT workflow_uuid FROM dbos.workflow_status WHERE status = 'DELAYED'"
    assert post.database.sql(query) == [(row.workflow,)]

    world.add_one_off(post.cluster.directory, "ada", due := int(time.time()) + 8)
    assert eventually(lambda: post.model.first_asked.get(f"ada/{world.SCHEDULES}")) >= due
    worker.stop()
    assert (ada.row.worker, ada.row.unended) == (None, False)
    assert "Traceback" not in worker.said


@pytest.mark.campaign
def test_a_restored_cluster_repeats_nothing_and_a_worker_without_the_volume_leaves(
    new_cluster, servers
):
    smtp = servers(Smtp())
    cluster = new_cluster(ERRANDRY_LEASE_SECONDS=300)
    # As in a backup from before each one's mail was due, which may since have been sent.
    for name in ("ada", "bob"):
        world.add_owner(cluster.directory, smtp.url, name, schedules=1, first_in=1)
    ada, bob = map(cluster.owner, ("ada", "bob"))
    due = time.time() + 1
    cluster.admin.suspend("bob")
    assert "Add --yes" in cluster.cli("restored", code=1).output
    assert cluster.json("restored", "--yes") == {"owners": 2}
    eventually(lambda: time.time() > due)
    (worker,) = cluster.start()

    def restores(owner):
        return str(owner.api("GET", "/notices")).count("had to put your Errandry back")

    eventually(lambda: not ada.row.restored)  # Nobody has asked for her.
    assert (restores(ada), ada.api("GET", "/settings")["paused"]) == (1, True)
    assert "times are skipped" in str(ada.api("GET", "/notices"))
    ada.api("DELETE", "/settings/paused")

    (forks,) = [pid for pid in descendants(worker.pid) if is_the_fork_server(pid, worker)]
    os.kill(forks, signal.SIGKILL)
    cluster.admin.resume("bob")
    assert (restores(bob), bob.api("GET", "/tasks")) == (1, [])
    shift = ada.row.shift
    cluster.admin.set_quota("ada", {"routines": 5})
    eventually(lambda: ada.row.shift > shift)
    assert (restores(ada), ada.api("GET", "/settings")["paused"]) == (1, False)
    assert ada.api("GET", "/tasks") == []

    cluster.admin.suspend("bob")
    (cluster.terms.volume / "owners").rename(cluster.terms.volume / "unmounted")
    cluster.admin.resume("bob")
    assert worker.process.wait(120) == 1
    assert "owners is missing, or cannot be written" in worker.said
    assert cluster.json("workers") == []


def is_the_fork_server(pid, worker):
    try:
        parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1]
    except (FileNotFoundError, ProcessLookupError):
        return False
    return int(parent) == worker.pid and "forkserver" in " ".join(command_of(pid))


def test_owners_who_never_finish_give_way_and_a_killed_workers_owners_move(new_cluster, model):
    numbers, enough = itertools.count(), threading.Event()

    def slowly(_):
        return "Done." if enough.wait(0.5) else call("remember", text=f"Fact {next(numbers)}.")

    model.script(*[slowly] * 1000, when="for ever")
    cluster = new_cluster(ERRANDRY_PLACES=2)
    (first,) = cluster.start()
    endless = {owner: owner.start("Go on for ever.") for owner in (cluster.add(), cluster.add())}

    third = cluster.add()
    assert third.run("Say hello.")["state"] == "completed"

    eventually(lambda: all(owner.row.worker for owner in endless))
    first.kill()
    shifts = {owner: owner.row.shift for owner in endless}
    cluster.start()
    eventually(lambda: all(owner.row.shift > shifts[owner] for owner in endless), 120)
    enough.set()
    assert [owner.rest(task)["state"] for owner, task in endless.items()] == ["completed"] * 2
