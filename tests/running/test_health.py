"""Readiness, the outside monitor and `doctor`."""

import asyncio
import os
import time

import pytest

from errandry import loops
from errandry.api.shapes import NewValue
from errandry.core.errors import ErrandryError
from errandry.home import Home
from errandry.running import machine
from tests.support.inproc import hosted
from tests.support.logs import readiness
from tests.support.owner import eventually
from tests.support.web import Response, Site

PUSH = "/api/push/canary-token?status=up&msg=OK&ping="


def faults(checks):
    return {one["name"]: one["detail"] for one in checks if not one["ok"]}


def test_a_daemon_pings_its_monitor_and_tells_only_its_owner_why_it_is_not_ready(alone, servers):
    site = servers(Site({"/typo": Response("OK (not found)")}))
    for url, why in ((f"{site.url}/typo", "knows no such check"), ("canary", "begins with https")):
        refusal = alone.cli("monitor", "set", stdin=url, code=1).stderr
        assert why in refusal
        assert "canary" not in refusal
    assert alone.json("monitor", "set", stdin=site.url + PUSH + "\n")["host"] == site.endpoint
    alone.up()
    eventually(lambda: [one.path for one in site.requests] == ["/typo", PUSH, PUSH])
    assert b"canary-token" not in alone.stored_bytes()

    (alone.home / "policy.cedar").write_text("canary (")
    assert "policy.cedar is mended" in eventually(lambda: readiness(alone).get("error"))
    assert readiness(alone, authorization="Bearer wrong") == {
        "status": "not ready",
        "failing": ["policy"],
        "error": "Not ready: policy. `errandry doctor` says why.",
    }
    site.close()
    found = faults(alone.json("doctor", code=1))
    assert list(found) == ["policy", "monitor"]
    assert f"Cannot reach {site.endpoint}" in found["monitor"]
    assert alone.json("monitor", "remove")["host"] == ""


def test_no_ping_goes_out_while_a_loop_is_down_and_that_loop_begins_again(alone, servers, caplog):
    site, runs = servers(Site()), []

    async def stumble():
        runs.append(time.monotonic())
        if len(runs) == 1:
            raise asyncio.CancelledError
        raise KeyError

    async def main():
        async with hosted(alone.env) as host:
            health = host.operations.health
            await health.set_monitor(NewValue(site.url + PUSH))
            loop = loops.keep_going("a test", stumble)
            await asyncio.sleep(0)
            await health.monitor.beat(health.readiness.faults)
            assert [one.name for one in await health.readiness.faults()] == ["loops"]
            assert "not ready" in (await health.show_monitor()).trouble
            assert len(site.requests) == 1
            while len(runs) < 2:  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            loop.cancel()
            while await health.readiness.faults():  # noqa: ASYNC110
                await asyncio.sleep(0.1)

            paused = '{"ok":false,"msg":"Monitor not found or not active."}'
            for reply, trouble in ((Response(paused, 404), "404"), (Response('{"ok":true}'), "")):
                site.pages[PUSH.partition("?")[0]] = reply
                await health.monitor.beat(health.readiness.faults)
                assert trouble in health.monitor.trouble
            assert (health.monitor.trouble, len(site.requests)) == ("", 3)

    asyncio.run(main())
    assert runs[1] - runs[0] > 0.4
    assert "The loop for a test crashed" in caplog.text


def test_doctor_explains_a_host_that_cannot_start(alone, model):
    alone.home.mkdir()
    (alone.home / "ledger.db").write_text("This is no database. " * 100)
    os.utime(alone.home / "ledger.db", (0, time.time() + 86400))
    alone.env["PATH"] = "/nowhere"
    checks = alone.json("doctor", "--port", model.port, code=1)
    found = faults(checks)
    assert list(found) == ["host", "sandbox", "clock"]
    assert "not a database" in found["host"]
    assert "install bubblewrap" in found["sandbox"]
    assert "before the last event" in found["clock"]
    assert f"(process {os.getpid()})" in checks[-1]["detail"]
    assert "could not start" in alone.cli("logs").stdout
    assert f"(process {os.getpid()})" in alone.cli("up", "--port", model.port, code=1).stderr

    alone.env["ERRANDRY_HOME"] = str(alone.home / "ledger.db")
    assert "FAIL  home     Cannot use" in alone.cli("doctor", "--port", model.port, code=1).stdout


def test_doctor_knows_a_network_disk_an_open_token_and_a_zone_that_is_missing(tmp_path):
    home, mounts = Home(tmp_path / "my disk/home"), tmp_path / "mounts"
    table = f"/dev/sda / ext4 rw 0 0\nnas:/x {tmp_path}/my\\040disk nfs4 rw 0 0\n"
    mounts.write_text(table + f"/dev/sdb {tmp_path}/my xfs rw 0 0\n")
    with pytest.raises(ErrandryError, match="on nfs4, a network"):
        machine.file_system(home, mounts)
    mounts.write_text(table + f"/dev/sdb {tmp_path}/my\\040disk/home xfs rw 0 0\n")
    assert machine.file_system(home, mounts) == "The home is on xfs."

    home.path.mkdir(parents=True)
    home.token()
    assert "yours alone" in machine.permissions(home)
    for mode, fix in ((0o644, "chmod go="), (0o400, r"chmod u\+rw")):
        (home.path / "token").chmod(mode)
        with pytest.raises(ErrandryError, match=fix):
            machine.permissions(home)

    assert machine.zone("UTC", "UTC") == "Times are in UTC."
    with pytest.raises(machine.Caution, match="config set zone"):
        machine.zone("", "Etc/UTC")
    with pytest.raises(ErrandryError, match="does not know Mars/Olympus"):
        machine.zone("Mars/Olympus", "UTC")
