"""Each process is killed in turn, and the disk is filled. The daemon goes on, and says so."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from tests.support.logs import lines, logged, readiness, told
from tests.support.mail import Smtp
from tests.support.owner import ERRANDRY, Owner, command_of, descendants, eventually
from tests.support.web import call


def kill(owner, word):
    for pid in eventually(lambda: owner.processes(word)):
        os.kill(pid, signal.SIGKILL)


def running(owner, ending):
    return [
        pid
        for pid in descendants(owner.daemon.pid)
        if "bwrap" not in (argv := command_of(pid))[0] and any(a.endswith(ending) for a in argv)
    ]


def is_gone(pid):
    return command_of(pid) == [""]


def test_each_process_is_killed_in_turn(owner, model, servers, sh):
    home, smtp = owner.home, servers(Smtp())

    assert "one" in sh("echo one")
    for times in (1, 2, 3):
        kill(owner, "errandry.vault")
        eventually(lambda n=times: len(logged(home, "vault cell was killed by signal 9")) == n)
        owner.api("PUT", "/secrets/ONE", {"value": "a secret value"})
    eventually(lambda: told(owner, "vault cell keeps crashing"))

    killed = threading.Event()
    model.script(lambda _: killed.wait() and "Thought.", when="think")
    asked, task = len(model.requests), owner.start("think")
    eventually(lambda: len(model.requests) > asked)
    kill(owner, "errandry.agent")
    killed.set()
    assert owner.rest(task)["answer"] == "Thought."
    assert logged(home, "agent cell was killed by signal 9")

    model.script(call("shell", command="sleep 6011"), call("shell", command="echo next"))
    task = owner.start()
    eventually(lambda: owner.processes("6011"))
    eventually(lambda: len(running(owner, "inside.py")) == 2)  # One is the first task's.
    for spare in running(owner, "inside.py"):
        os.kill(spare, signal.SIGKILL)
        eventually(lambda pid=spare: not Path(f"/proc/{pid}").exists())
    kill(owner, "6011")
    assert owner.rest(task)["state"] == "completed"
    assert "exit code 137" in model.results[0]
    assert "next" in model.results[1]
    assert logged(home, "A command was killed")
    assert logged(home, "A spare cell had died")

    (spawner,) = running(owner, "spawner.py")
    cells = descendants(spawner)
    os.kill(spawner, signal.SIGKILL)
    eventually(lambda: all(map(is_gone, cells)))
    assert "two" in sh("echo two")
    assert logged(home, "The spawner was killed by signal 9")

    def read_until_caught(messages):
        caught = "ended unexpectedly" in str(messages[-1])
        return "Gave up." if caught else call("read_file", path=f"{len(messages)}.txt")

    def hunt():
        for pid in owner.processes("errandry.cell.worker"):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return logged(home, "tool cell was killed by signal 9")

    model.script(*[read_until_caught] * 500)
    task = owner.start()
    eventually(hunt)
    assert owner.rest(task)["state"] == "completed"

    smtp.hooks["KEPT"] = lambda _: kill(owner, "errandry.cell.worker")
    owner.api("POST", "/accounts", {"service": "mail", "address": "me@a.test", "smtp": smtp.url})
    model.script(call("mail_send", to=["sam@work.test"], subject="Hi", body="Hello."))
    view = owner.approve(owner.run())
    assert ([one["outcome"] for one in view["receipts"]], view["needs"]) == (
        ["unknown"],
        "resolution",
    )
    assert logged(home, "connector cell was killed by signal 9")

    first, left = owner.daemon.pid, descendants(owner.daemon.pid)
    owner.crash_and_restart()
    eventually(lambda: all(map(is_gone, left)))
    assert logged(home, f"The last stop was not clean: the daemon was process {first}.")
    assert "last stop was not clean" in owner.output.read_text()
    assert told(owner, "last stop was not clean")
    assert readiness(owner) == {"status": "ready"}
    assert len(smtp.envelopes) == 1

    (crashes,) = (one for one in owner.api("GET", "/doctor") if one["name"] == "crashes")
    assert crashes["warning"]
    for part in ("vault cell", "agent cell", "spawner", "connector cell", "daemon"):
        assert part in crashes["detail"]
    owner.down()
    audit = lines(home, "audit.log")
    assert [one["event"] for one in audit if one["event"].startswith("host_")] == [
        "host_started", "host_was_lost", "host_started", "host_stopped",
    ]  # fmt: skip
    assert [one["event"] for one in audit].count("unknown") == 1


class Cramped(Owner):
    """Its daemon's home is a small disk that no other process has."""

    def _start(self, arguments, stdin, stdout, stderr):
        self.home.mkdir()
        command = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--uid", "1000"]
        command += ["--gid", "1000", "--unshare-pid", "--proc", "/proc", "--die-with-parent"]
        command += ["--size", str(16 << 20), "--tmpfs", self.home, ERRANDRY, *map(str, arguments)]
        return subprocess.Popen(command, env=self.env, stdin=stdin, stdout=stdout, stderr=stderr)


@pytest.fixture
def cramped(tmp_path, model):
    owner = Cramped(tmp_path, model.base_url)
    try:
        owner.up()
        (inner, *_) = owner.processes("up")
        owner.home = Path(f"/proc/{inner}/root{owner.home}")
        yield owner
    finally:
        owner.daemon.kill()
        owner.daemon.wait()


def test_the_disk_fills_up_and_is_cleared(cramped, model):
    owner, full = cramped, threading.Event()
    eventually(lambda: told(owner, "MB left"))
    model.script(lambda _: full.wait() and "Here it is. " * 2000)
    task = owner.start()
    eventually(lambda: model.requests)

    with pytest.raises(OSError, match="No space"):
        (owner.home / "ballast").write_bytes(bytes(16 << 20))
    full.set()
    eventually(lambda: "cannot save its work" in owner.output.read_text())
    eventually(lambda: readiness(owner).get("failing") == ["ledger", "disk"])
    assert "Only 0 MB are free" in readiness(owner)["error"]
    assert str(owner.env["ERRANDRY_HOME"]) not in json.dumps(readiness(owner, authorization=""))
    for _ in range(50):
        with owner.request("POST", "/api/tasks", {"text": "More."}) as reply:
            assert (reply.status, b"disk is full" in reply.read()) == (503, True)
    assert owner.task(task)["state"] == "running"
    assert len(model.requests) == 1, "a model was paid for a reply that could not be kept"

    (owner.home / "ballast").unlink()
    assert owner.rest(task)["answer"].startswith("Here it is.")
    eventually(lambda: told(owner, "it could not save, since its disk was full"))
    eventually(lambda: readiness(owner) == {"status": "ready"})
    assert logged(owner.home, "Errandry cannot save its work")
    assert logged(owner.home, "works again")
    assert len(lines(owner.home)) < 30
    assert not any("traceback" in line for line in lines(owner.home))
    eventually(lambda: [one for one in lines(owner.home, "audit.log") if one["event"] == "ended"])


def test_a_daemon_speaks_to_systemd_keeps_its_home_and_stops_cleanly(alone, model, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        name = f"errandry-test-{os.getpid()}"
        systemd.bind(f"\0{name}")
        systemd.settimeout(60)
        heard = []

        def hear():
            while "STOPPING=1" not in heard:
                heard.append(systemd.recv(200).decode())

        threading.Thread(target=hear, daemon=True).start()
        alone.env |= {"NOTIFY_SOCKET": f"@{name}", "WATCHDOG_USEC": "900000"}
        alone.up()
        ready = f"READY=1\nSTATUS=Errandry is up at http://127.0.0.1:{alone.port}"
        beats = [ready, "WATCHDOG=1", "WATCHDOG=1"]
        eventually(lambda: [one for one in heard if "EXTEND" not in one][:3] == beats)
        assert "sign-in" not in alone.output.read_text()

        refusal = alone.cli("up", "--port", "0", code=1).stderr
        assert f"the daemon at http://127.0.0.1:{alone.port}, process {alone.daemon.pid}" in refusal

        model.script(call("shell", command="sleep 6012", background=True), "Waiting.")
        task = alone.start()
        eventually(lambda: alone.processes("6012") and alone.task(task)["state"] == "waiting")
        daemon, alone.daemon = alone.daemon, None
        family = descendants(daemon.pid)
        daemon.send_signal(signal.SIGHUP)
        eventually(lambda: "STOPPING=1" in heard)
    assert daemon.wait() == 0
    eventually(lambda: all(map(is_gone, family)))
    alone.cli("tasks")
    assert lines(alone.home) == []
    assert alone.cli("logs").stdout == "Nothing has gone wrong.\n"
