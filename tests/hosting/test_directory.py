"""Whose turn it is, and that no owner with work to do is ever left without a workflow."""

import contextlib
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from errandry.core.errors import InvalidInput
from errandry.core.tenancy import Quota
from errandry.hosting.cluster import Cluster
from errandry.hosting.directory import Directory, has_the_shift
from errandry.hosting.executor import patient_engine
from errandry.hosting.roster import Membership, listed
from tests.support.owner import eventually


@pytest.fixture
def directory(postgres, tmp_path):
    with contextlib.closing(Directory(Cluster(postgres.database(), tmp_path))) as made:
        yield made


def sql(directory, statement):
    with directory.engine.begin() as db:
        done = db.execute(sa.text(statement))
        return done.all() if done.returns_rows else None


def test_one_shift_at_a_time_and_every_unseen_end_is_contested(directory):
    chance, numbers = random.Random(10), iter(range(10_000))
    key = directory.add("ada", Quota()).key
    directory.change(directory.get("ada"), "active")
    holder, stale, unseen, begun = None, [], False, 0

    def join():
        return Membership(directory.engine, f"worker-{next(numbers)}", "here", 8)

    members = [join(), join()]
    for _ in range(250):
        row, member = directory.get("ada"), chance.choice(members)
        match chance.choice(["alarm", "ring", "old alarm", "end", "late end", "die", "change"]):
            case "alarm" | "ring" | "old alarm" as how:
                name = (row.workflow if how == "alarm" else None) or f"flow-{next(numbers)}"
                got = directory.begin_shift(key, member.id, name, rung=how == "ring")
                if holder:
                    is_retry = (holder.worker, holder.workflow) == (member.id, name)
                    assert (got and got.shift) == (holder.shift if is_retry else None)
                else:
                    wanted = how == "ring" or name == row.workflow
                    assert bool(got) == (wanted and row.status == "active")
                    if holder := got:
                        assert got.contested == unseen
                        begun += 1
                        if chance.random() < 0.7:
                            directory.uncontest(got)
                            unseen = False
            case "end" if holder:
                directory.end_shift(holder, time.time() + chance.choice([0, 3600]))
                stale, holder = [*stale, holder], None
            case "late end" if stale:
                directory.uncontest(old := chance.choice(stale))
                if (old.shift, old.workflow) != (row.shift, row.workflow):
                    directory.end_shift(old, None)
                assert directory.get("ada") == row
            case "die":
                member.leave()
                members[members.index(member)] = join()
                if holder and holder.worker == member.id:
                    stale, holder, unseen = [*stale, holder], None, True
            case "change":
                directory.change(row, chance.choice(["active", "active", "suspended"]))

        row = directory.get("ada")
        with directory.engine.begin() as db:
            assert [one for one in [*stale[-3:], holder] if one and has_the_shift(db, one)] == [
                holder
            ] * bool(holder)
        if row.status == "active" and not row.unended:
            query = f"SELECT 1 FROM dbos.workflow_status WHERE workflow_uuid = '{row.workflow}'"
            assert sql(directory, query)
    assert begun > 15


def test_an_owner_gets_an_alarm_however_their_workflow_ends(directory):
    directory.change(directory.add("ada", Quota()), "active")

    def begin(worker):
        row, member = directory.get("ada"), Membership(directory.engine, worker, "here", 8)
        return directory.begin_shift(row.key, worker, row.workflow, rung=False), member

    def is_due_anew(before):
        row = directory.get("ada")
        query = f"SELECT status FROM dbos.workflow_status WHERE workflow_uuid = '{row.workflow}'"
        return row.workflow != before.workflow and sql(directory, query) == [("ENQUEUED",)]

    shift, member = begin("struck off as it ends")
    member.leave()
    directory.end_shift(shift, time.time())
    assert is_due_anew(shift)

    shift, _ = begin("with the old quota")
    directory.change(shift, quota=Quota(daily_steps=9000))
    directory.end_shift(shift, time.time() + 86400)
    assert is_due_anew(shift)

    before = directory.get("ada")
    sql(directory, "UPDATE dbos.workflow_status SET status = 'ERROR'")
    for workflow in directory.queues.failed():
        directory.replace(workflow)
    assert is_due_anew(before)
    assert sql(directory, "SELECT count(*) FROM dbos.workflow_status") == [(1,)]


def test_the_queues_see_no_outage_to_back_off_from_and_keep_no_worker_alive(directory, postgres):
    stopping, tries = threading.Event(), []
    engine = patient_engine(directory.cluster, "a", stopping, threading.Event())
    sa.event.listen(engine, "do_connect", lambda *_: tries.append(1))

    def allow(connections):
        postgres.sql(f"ALTER DATABASE {engine.url.database} ALLOW_CONNECTIONS {connections}")

    with ThreadPoolExecutor(1) as thread, contextlib.ExitStack() as stack:
        stack.callback(engine.dispose)
        stack.callback(stopping.set)
        allow(False)
        first = thread.submit(engine.connect)
        eventually(lambda: len(tries) > 1 or first.done())
        allow(True)
        stack.enter_context(first.result())

        allow(False)
        second = thread.submit(engine.connect)
        stopping.set()
        assert isinstance(second.exception(), SystemExit)


def test_only_a_worker_that_has_itself_been_heard_strikes_another_off(directory):
    first, second = (Membership(directory.engine, name, "here", 600) for name in "ab")
    sql(directory, "UPDATE errandry.workers SET beat_at = now() - interval '1 day'")
    assert first.beat()
    assert first.strike_off_the_dead() == []  # As far as it knows, PostgreSQL has just come back.

    steady = Membership(directory.engine, "c", "here", 1)

    def struck():
        sql(directory, "UPDATE errandry.workers SET beat_at = now() WHERE id = 'a'")
        assert steady.beat()
        return steady.strike_off_the_dead()

    while "b" not in struck():
        time.sleep(0.02)
    assert not second.beat()
    assert "b" not in [one.id for one in listed(directory.engine)]


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("ERRANDRY_DATABASE_URL", "mysql://db", "Set ERRANDRY_DATABASE_URL"),
        ("ERRANDRY_VOLUME", "", "Set ERRANDRY_VOLUME"),
        ("ERRANDRY_VOLUME", "/no/such/folder", "/no/such/folder, which is no folder"),
        ("ERRANDRY_ORIGIN", "https://example.com/{owner}", "Write it like"),
        ("ERRANDRY_ORIGIN", "http://{owner}.example.com", "needs https"),
        ("ERRANDRY_REACHABLE", "mail.lan:25, printer", "'printer' is none"),
        ("ERRANDRY_PLACES", "1", "from 2 to 1,000"),
        ("ERRANDRY_LEASE_SECONDS", "²", "whole number"),
    ],
)
def test_a_wrong_variable_is_named(tmp_path, name, value, words):
    env = {"ERRANDRY_DATABASE_URL": "postgres://db/x", "ERRANDRY_VOLUME": str(tmp_path)}
    cluster = Cluster.find(env | {"ERRANDRY_ORIGIN": " HTTPS://{owner}.Example.com:443/"})
    assert (cluster.url, cluster.origin_of("a")) == ("postgresql://db/x", "https://a.example.com")
    with pytest.raises(InvalidInput, match=words):
        Cluster.find(env | {name: value})
