"""What an operator does to owners, and what Prometheus is told."""

import asyncio
import dataclasses
import itertools
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import msgspec
import pytest

from errandry.api.wallet_shapes import NewPrivacy
from errandry.cli.hosting_options import QUOTA
from errandry.core.errors import Conflict
from errandry.core.limits import Money
from errandry.core.tenancy import Quota
from errandry.hosting import roster
from errandry.hosting.metrics import Metrics
from errandry.hosting.shift import Farewell
from errandry.ledger.postgres import Schema
from errandry.ledger.store import Store
from tests.support.inproc import hosted
from tests.support.issuer import Privacy
from tests.support.owner import ApiError, command_of, eventually
from tests.support.web import call


def refusal(owner):
    with pytest.raises(ApiError) as refused:
        owner.api("GET", "/status")
    return refused.value.status


def test_an_owner_is_added_limited_suspended_resumed_and_erased(cluster, request):
    welcome = cluster.json("add", "zebedee", "--daily-spend", "2.50", "--routines", 0)
    owner, other = cluster.owner("zebedee"), cluster.add()
    assert (welcome["address"], welcome["token"]) == ("http://zebedee.localhost:8765", owner.token)
    assert welcome["link"].startswith(f"{owner.origin}/sign-in#")
    quota = cluster.json("quota", "zebedee", "--cells", 9)
    assert list(quota) == list(QUOTA)
    assert (quota["daily_spend"], quota["routines"], quota["cells"]) == ("2.50", 0, 9)

    hard = "mkdir -p locked/a; ln -s / root; chmod 0 locked"
    steps = call("shell", command=hard), call("shell", command="exec sleep 86399")
    cluster.model.script(*steps, when="Be hard to erase")
    task = owner.start("Be hard to erase")

    def sleeping():
        pids = (pid for worker in cluster.workers for pid in worker.processes())
        return [pid for pid in pids if command_of(pid) == ["sleep", "86399"]]

    [pid] = eventually(sleeping)
    [listed] = (one for one in cluster.json("owners") if one["name"] == "zebedee")
    assert (listed["status"], listed["worker"]) == ("active", owner.worker.id)
    assert f"awake on {owner.worker.id}" in cluster.cli("owners").stdout
    assert {one["id"]: one["awake"] for one in cluster.json("workers")}[owner.worker.id] >= 1
    assert owner.worker.metrics()["errandry_awake_owners"] >= 1
    assert cluster.cli("workers").stdout.count("alive") == 2

    assert "nothing of theirs runs" in cluster.cli("suspend", "zebedee").stdout
    assert (owner.row.worker, owner.row.workflow, refusal(owner)) == (None, None, 403)
    eventually(lambda: command_of(pid) != ["sleep", "86399"])
    cluster.cli("resume", "zebedee")
    assert owner.task(task)["id"] == task
    assert os.path.lexists(owner.home / "computer/tasks" / task / "locked")

    renewed = cluster.json("invite", "zebedee", "--new-token")["token"]
    assert refusal(owner) == 401
    owner.token = renewed
    assert owner.task(task)["id"] == task

    # Only now, since so deep a folder counts as a full disk, and would stop the task.
    deep = owner.home / "computer/tasks" / task
    # Left behind by a failure, it would break pytest's own tidying in a later run.
    request.addfinalizer(lambda top=deep: subprocess.run(["rm", "-rf", top], check=True))
    for _ in range(1200):
        (deep := deep / "a").mkdir()
    assert "--yes" in cluster.cli("erase", "zebedee", code=1).stderr
    assert {"errandry.owners", str(owner.home)} < set(cluster.traces_of("zebedee"))
    assert "backups" in cluster.cli("erase", "zebedee", "--yes").stdout
    assert (refusal(owner), cluster.traces_of("zebedee")) == (401, [])
    assert other.api("GET", "/tasks") == []
    assert cluster.add("zebedee").api("GET", "/tasks") == []

    told = [worker.metrics() for worker in cluster.workers]
    for name in (
        'shifts_total{outcome="done"}', "shift_duration_seconds_sum", "ledger_events_total",
        'http_requests_total{code="403"}', "memory_bytes",
    ):  # fmt: skip
        assert sum(one.get(f"errandry_{name}", 0) for one in told) > 0, name
    assert [one["errandry_cluster_workers"] for one in told] == [2, 2]
    assert "zebedee" not in str(told)
    with owner.request("GET", "/metrics") as response:
        assert b"errandry_" not in response.read()


def test_mistakes_are_named_with_their_fix(cluster, tmp_path):
    name = cluster.add().name
    for words, said in [
        (["add", name], "Choose another name"),
        (["add", "../ada"], "small letters, digits and dashes"),
        (["add", "ada", "--cells", 2], "--cells cannot be 2"),
        (["quota", name, "--daily-spend", "NaN"], "--daily-spend cannot be NaN"),
        (["quota", name, "--daily-spend", "1e999999"], "from 0 to 1,000,000"),
        (["add", "caf\udce9"], "small letters, digits and dashes"),
        (["suspend", "nobody"], "`errandry hosting owners` lists them"),
        (["move", tmp_path, "ada"], "it has no ledger.db"),
        (["up"], "Unset it"),
    ]:
        assert said in cluster.cli(*words, code=1).stderr
    assert "--advertise" in cluster.cli("worker", "--listen", "0.0.0.0", code=2).stderr
    assert "10.0.0.5:8765" in cluster.cli("worker", "--advertise", "http://x", code=2).stderr

    for words in (["add", "ada"], ["erase", name, "--yes"]):
        assert "mounted" in cluster.cli(*words, code=1, ERRANDRY_VOLUME=str(tmp_path)).stderr
    nothing = {"ERRANDRY_DATABASE_URL": "", "XDG_DATA_HOME": str(tmp_path)}
    assert "errandry hosting up" in cluster.cli("owners", code=1, **nothing).stderr
    away = {"ERRANDRY_DATABASE_URL": f"postgresql://me:hunter2@/db?host={tmp_path}"}
    said = cluster.cli("owners", code=1, **away).stderr
    assert "Cannot use PostgreSQL" in said
    assert "hunter2" not in said
    assert (cluster.directory.find("ada"), cluster.directory.get(name).status) == (None, "active")


def test_a_command_that_is_killed_or_has_a_rival_leaves_nothing_half_done(new_cluster):
    cluster = new_cluster()
    admin, directory = cluster.admin, cluster.directory
    seen = set()
    for commits in itertools.count():
        with cluster.killing_the_admin(commits) as deaths:
            admin.erase(admin.add("zebedee", Quota()))
        left = directory.find("zebedee")
        seen.add(left and left.status)
        if left and left.status in ("adding", "erasing"):
            assert "cut short" in cluster.cli("resume", "zebedee", code=1).stderr
        if left and left.status == "adding":
            left = admin.add("zebedee", Quota())
        if left:
            admin.erase(left)
        assert cluster.traces_of("zebedee") == []
        if not deaths:
            break
    assert seen == {None, "adding", "active", "suspended", "erasing"}

    with ThreadPoolExecutor(4) as pool:
        rivals = [pool.submit(admin.add, "ada", Quota()) for _ in range(4)]
        [ada] = (one.result() for one in rivals if not isinstance(one.exception(), Conflict))
        list(pool.map(lambda part: admin.set_quota("ada", {part: 64}), QUOTA))
    assert set(msgspec.structs.astuple(directory.get("ada").quota)) == {64}
    assert list((cluster.terms.volume / "owners").iterdir()) == [ada.home(cluster.terms).path]


def test_suspending_cuts_off_a_silent_worker_and_erasing_closes_cards(
    new_cluster, servers, postgres
):
    issuer = servers(Privacy())
    cluster = new_cluster(ERRANDRY_REACHABLE=issuer.endpoint)
    directory, url = cluster.directory, cluster.terms.url

    async def pay(owner):
        env, ledger = {"ERRANDRY_HOME": str(owner.home)}, Schema(url, owner.row.schema)
        async with hosted(env, database=ledger) as host:
            await host.operations.wallet.add_privacy(msgspec.convert(issuer.source, NewPrivacy))
            await host.wallet.issue("", owner.name, "A shop", Money.parse("49.90 USD"))

    ada, bob = cluster.add("ada"), cluster.add("bob")
    asyncio.run(pay(ada))
    roster.Membership(directory.engine, "paused", "127.0.0.1:1", 8)
    paused = Store(Schema(url, directory.begin_shift(ada.row.key, "paused", "w", True).schema))
    postgres.sql("UPDATE errandry.workers SET beat_at = now() - interval '1 hour'", url=url)
    assert "silent for 3," in cluster.cli("workers").stdout
    [card] = cluster.json("suspend", "ada")["open_cards"]
    assert "49.90" in card
    here = "database = (SELECT oid FROM pg_database WHERE datname = current_database())"
    holders = f"SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND {here}"
    assert postgres.sql(holders, url=url) == []
    paused.close()

    issuer.upset = lambda request, act: issuer.refusal(401, "No such key")
    assert card in cluster.cli("erase", "ada", "--yes", code=1).stderr
    assert (ada.row.status, len(issuer.live)) == ("suspended", 1)
    issuer.upset = None
    assert cluster.json("erase", "ada", "--yes")["open_cards"] == []
    assert issuer.live == []

    asyncio.run(pay(bob))
    issuer.upset = lambda request, act: issuer.refusal(401, "No such key")
    assert len(cluster.json("erase", "bob", "--yes", "--leave-cards-open")["open_cards"]) == 1
    assert directory.all() == []


def test_a_scrape_shows_the_backlog_and_outlasts_the_database(new_cluster, postgres):
    cluster = new_cluster()
    url, metrics = cluster.terms.url, Metrics(cluster.directory, [])

    async def scrape():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(metrics.app)) as client:
            lines = (await client.get("http://worker/metrics")).text.splitlines()
        return {line.split()[0]: float(line.split()[1]) for line in lines if line[0] != "#"}

    row = cluster.add().row
    cluster.admin.suspend(cluster.add().name)
    postgres.sql("UPDATE dbos.workflow_status SET created_at = created_at - 7200000", url=url)
    metrics.count_shift(row, False, row.wake_at + 3, Farewell(None, events=7))
    metrics.count_shift(row, True, row.wake_at + 50, Farewell(None))
    lost = dataclasses.replace(row, contested=True)
    metrics.count_shift(lost, False, row.wake_at + 50, Farewell(None, trouble="No disk."))
    told = asyncio.run(scrape())
    assert told["errandry_wakeup_delay_seconds_sum"] == pytest.approx(3)
    assert told["errandry_takeovers_total"] == told['errandry_shifts_total{outcome="failed"}'] == 1
    assert told["errandry_database_up"] == told['errandry_cluster_owners{status="suspended"}'] == 1
    assert told['errandry_cluster_waiting_shifts{queue="alarms"}'] == 2
    assert 7200 <= told['errandry_cluster_longest_wait_seconds{queue="alarms"}'] < 8000

    [[name]] = postgres.sql("SELECT current_database()", url=url)
    postgres.sql(f"DROP DATABASE {name} WITH (FORCE)")
    told = asyncio.run(scrape())
    assert (told["errandry_database_up"], "errandry_cluster_workers" in told) == (0, False)
    assert told["process_resident_memory_bytes"] > 0
