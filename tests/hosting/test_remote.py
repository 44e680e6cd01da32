"""A hosted owner's command line and Python client."""

import asyncio
import json
import socket
import ssl
import subprocess
import sys

import pytest

from errandry.client import AsyncClient, Client, InvalidInput, State, Unauthorized, Unreachable
from errandry.client._address import remote_in
from tests.support.owner import Owner
from tests.support.web import Response, Site, call


@pytest.fixture
def laptop(tmp_path, forks):
    """A machine with no model, on which no home may come to be."""
    made = Owner(tmp_path, "", forks)
    del made.env["ERRANDRY_MODEL"], made.env["ERRANDRY_MODEL_URL"]
    yield made
    assert not made.home.exists()


def point(laptop, owner):
    url = f"http://{owner.name}.localhost:{owner.port}"
    laptop.env |= {"ERRANDRY_URL": url, "ERRANDRY_TOKEN": owner.token}
    return url


def test_the_ordinary_commands_work_on_a_hosted_home(cluster, laptop, tmp_path):
    ada, site, note = cluster.add(), cluster.site, tmp_path / "note.txt"
    point(laptop, ada)
    note.write_text("Plums.")
    sending = call("web_send", url=f"{site.url}/remote", body="plums")
    cluster.model.script(sending, "It is sent.", when="Send from afar")
    laptop.cli("network", "allow", site.endpoint)

    task = laptop.json("run", "Send from afar.", "--file", note, code=3)["task"]
    (card,) = laptop.json("approvals")
    laptop.cli("approve", card["id"])
    assert laptop.json("wait", task)["answer"] == "It is sent."
    assert site.writes.count(("POST", "/remote", b"plums")) == 1
    assert laptop.json("open")["link"].startswith(f"{ada.origin}/sign-in#")

    verdict = laptop.json("audit", "verify")
    assert (verdict["ok"], verdict["events"] > 5) == (True, True)
    made = laptop.json("export", folder := tmp_path / "mine")
    assert (made["folder"], made["events"] >= verdict["events"]) == (str(folder), True)
    assert [one.read_text() for one in folder.rglob("note.txt")] == ["Plums."]
    assert folder.stat().st_mode & 0o777 == 0o700
    assert not (ada.home / ".exporting").exists()
    assert "replaces nothing" in laptop.cli("export", folder, code=1).stderr

    with next(ada.home.glob("computer/**/note.txt")).open("wb") as sparse:
        sparse.truncate(2 << 30)
    assert "1 GB of holes" in laptop.cli("export", tmp_path / "more", code=1).stderr
    assert not list(tmp_path.glob("*export*"))


def test_the_python_client_finds_the_server_in_the_environment(cluster, laptop):
    ada = cluster.add()
    url = point(laptop, ada)
    script = "from errandry.client import Client; print(Client().start('Hello.').id)"
    task = subprocess.check_output([sys.executable, "-c", script], env=laptop.env, text=True)
    done = asyncio.run(AsyncClient(url, token=ada.token).wait(task.strip()))
    assert done.state is State.COMPLETED
    with pytest.raises(Unauthorized, match="to your own address"):
        Client(url, token=cluster.add().token).tasks()


@pytest.mark.parametrize("host", ["ada.test", "localhost.test", "ada-localhost", "192.0.2.1"])
def test_a_token_goes_in_clear_only_to_loopback(host):
    with pytest.raises(InvalidInput, match=f"to {host} unencrypted"):
        remote_in({"ERRANDRY_URL": f"http://{host}", "ERRANDRY_TOKEN": "ada.x"})


def test_a_mistake_in_the_address_is_named(laptop):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        closed = f"http://ada.localhost:{unused.getsockname()[1]}"
        for url, token, command, words in [
            (closed.removeprefix("http://"), "ada.x", "tasks", "ERRANDRY_URL must look like"),
            (closed, "", "tasks", "needs ERRANDRY_TOKEN"),
            (closed, "ada.x", "doctor", f"Cannot reach {closed}: Connection refused."),
            (closed, "ada.x", "up", "`errandry up` is for a home on this machine"),
            (closed, "ada.x", "logs", "`errandry logs` is for a home on this machine"),
        ]:
            laptop.env |= {"ERRANDRY_URL": url, "ERRANDRY_TOKEN": token}
            assert words in laptop.cli(command, code=1).stderr
    assert "Usage:" in laptop.cli("backup", "--help").stdout


def test_only_what_can_bear_it_is_repeated_when_the_front_has_lost_the_host(laptop, servers, tls):
    lost = Response(json.dumps({"error": "It is lost."}), 502)
    answers = iter([lost, Response("[]")] * 2)
    pages = {"/api/tasks": lambda _: next(answers), "/api/approvals/c/deny": lost}
    front = servers(Site(pages, tls("ada.localhost")))
    url = f"https://ada.localhost:{front.port}"
    laptop.env |= {"ERRANDRY_URL": url, "ERRANDRY_TOKEN": "ada.x"}
    assert "certificate verify failed" in laptop.cli("tasks", code=1).stderr

    laptop.env["SSL_CERT_FILE"] = str(tls.file)
    assert laptop.json("tasks") == []
    assert "See if the command took effect" in laptop.cli("deny", "c", code=1).stderr
    client = AsyncClient(url, token="ada.x", tls=ssl.create_default_context(cafile=tls.file))
    assert asyncio.run(client.tasks()) == []
    with pytest.raises(Unreachable, match="See if it took effect"):
        asyncio.run(client.request("POST", "/api/approvals/c/deny"))
    assert len(front.writes) == 2
