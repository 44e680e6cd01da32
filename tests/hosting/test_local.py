"""`errandry hosting up`: a whole cluster from one command."""

import contextlib
import os
import re
import signal
import subprocess

import httpx
import pytest

from tests.support.owner import ERRANDRY, command_of, descendants, eventually


@pytest.mark.campaign
def test_one_command_runs_a_cluster_mends_it_and_stops_it(alone, tmp_path):
    alone.env |= {"ERRANDRY_LEASE_SECONDS": "300", "ERRANDRY_MODEL": ""}
    up = ["hosting", "up", "--workers=2", "--port=0", f"--folder={tmp_path / 'elsewhere'}"]
    with alone.output.open("w") as output, contextlib.ExitStack() as stack:
        cluster = subprocess.Popen([ERRANDRY, *up], env=alone.env, stdout=output, stderr=output)
        stack.callback(cluster.wait)
        stack.callback(cluster.kill)

        def said(pattern):
            assert cluster.poll() is None, alone.output.read_text()
            return re.findall(pattern, alone.output.read_text())

        [port] = eventually(lambda: said(r"Owners are at http://NAME.localhost:(\d+)"), 150)
        assert len(said("No model is set")) == 1
        assert "A cluster is running" in alone.cli(*up, code=1).stderr

        first = said(r"pid (\d+)\): The worker")
        os.kill(int(first[0]), signal.SIGKILL)
        assert httpx.get(
            f"http://127.0.0.1:{port}/health/live", timeout=60, trust_env=False
        ).is_success
        eventually(lambda: len(said(r"pid (\d+)\): The worker")) == 3)
        log = tmp_path / "elsewhere/postgresql/postgresql.log"
        os.kill(int((log.parent / "data/postmaster.pid").read_text().split()[0]), signal.SIGINT)
        eventually(lambda: log.read_text().count("ready to accept connections") == 2)

        welcome = alone.json("hosting", "add", "ada")
        assert welcome["address"] == f"http://ada.localhost:{port}"
        key = {"authorization": f"Bearer {welcome['token']}"}
        with httpx.Client(headers=key, timeout=60, trust_env=False) as client:
            assert eventually(lambda: client.get(f"http://127.0.0.1:{port}/api/tasks").is_success)

        running = descendants(cluster.pid)
        cluster.send_signal(signal.SIGINT)
        assert cluster.wait() == 0
    eventually(lambda: all(command_of(pid) == [""] for pid in running))
    assert alone.output.read_text().count("has ended") == 1
    assert "Traceback" not in alone.output.read_text()
    assert "No local cluster is running" in alone.cli("hosting", "owners", code=1).stderr
