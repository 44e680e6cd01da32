"""kill -9 loses nothing and repeats nothing, as judged from the outside."""

import itertools
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import pytest

from tests.support.owner import eventually
from tests.support.web import HANG_UP, Site, call

# An odd step has it killed now before a commit, and now after one.
SWEEPS = [
    ("sqlite", 0, 5),
    *(pytest.param(on, 0, 1, marks=pytest.mark.campaign) for on in ("sqlite", "postgresql")),
]


def crashes(owner, part, step):
    """Kill the errand at each boundary in turn, and yield once it has been seen through again."""
    pristine = owner.home.with_name("pristine")
    subprocess.run(["cp", "-a", owner.home, pristine], check=True)

    with subprocess.Popen(
        [sys.executable, "-m", "tests.support.doomed"],
        env=owner.env, cwd=Path(__file__).parents[2], stdin=PIPE, stdout=PIPE, text=True,
    ) as doomed:  # fmt: skip

        def play(fatal):
            print(fatal, file=doomed.stdin, flush=True)
            return json.loads(doomed.stdout.readline())

        for fatal in itertools.count(part + 1, step):
            subprocess.run(["chmod", "-R", "u+rwX", owner.home], check=True)
            shutil.rmtree(owner.home)
            subprocess.run(["cp", "-a", pristine, owner.home], check=True)
            if play(fatal):
                assert fatal > 16, "the errand has fewer boundaries than it should"
                return
            yield play(0)


@pytest.mark.timeout(400)
@pytest.mark.usefixtures("on_both")
@pytest.mark.parametrize(
    ("ledgers", "part", "step"), [*SWEEPS, ("postgresql", 2, 7)], indirect=["ledgers"]
)
def test_sends_and_commands_happen_at_most_once_whatever_the_boundary(
    alone, model, servers, part, step
):
    site = servers(Site())
    alone.cli("network", "allow", site.endpoint)
    alone.cli("config", "set", "hold_seconds", "0")
    post = call("shell", command=f"echo ran >> runs; curl -sS -d curl {site.url}/curl")
    model.script(call("web_send", url=f"{site.url}/tool", body="tool"), post, post)

    for view in crashes(alone, part, step):
        for path in ("/tool", "/curl"):
            arrived = sum(request.path == path for request in site.requests)
            outcomes = [r["outcome"] for r in view["receipts"] if r["summary"].endswith(path)]
            assert (
                outcomes.count("done")
                <= arrived
                <= outcomes.count("done") + outcomes.count("unknown")
            )
            assert arrived <= 1
        unknown = any(receipt["outcome"] == "unknown" for receipt in view["receipts"])
        assert (view["state"], view["needs"]) == (
            ("blocked", "resolution") if unknown else ("completed", None)
        )
        assert view["receipts"][0]["outcome"] in ("done", "unknown")
        runs = Path(view["folder"], "runs")
        assert not runs.exists() or runs.read_text().count("ran") <= 2
        site.requests.clear()


@pytest.mark.timeout(400)
@pytest.mark.usefixtures("on_both")
@pytest.mark.parametrize(("ledgers", "part", "step"), SWEEPS, indirect=["ledgers"])
def test_reads_and_an_effect_with_a_lookup_recover_unaided(
    alone, model, servers, tmp_path_factory, part, step
):
    site, folder = servers(Site()), tmp_path_factory.mktemp("docs")
    alone.cli("network", "allow", site.endpoint)
    alone.cli("share", "add", folder, "--name", "docs", "--writable")
    model.script(call("write_file", path="/shared/docs/new.txt", content="new"), when="prepare")
    alone.cli("run", "prepare", "--chat", "errand")
    model.script(call("web_fetch", url=site.url), call("share_apply", folder="docs"))

    for view in crashes(alone, part, step):
        assert (view["state"], [r["outcome"] for r in view["receipts"]]) == ("completed", ["done"])
        assert "\nok\n" in model.results[0]
        assert [path.read_text() for path in folder.iterdir()] == ["new"]
        (folder / "new.txt").unlink()


def test_a_card_survives_and_its_call_arrives_once_after_approve(alone, model, servers):
    site = servers(Site())
    model.script(call("web_send", url=f"{site.url}/inbox", body="hello"), "Sent.")
    alone.up().cli("network", "allow", site.endpoint)
    task = alone.json("run", "Send it", code=3)["task"]
    alone.down(signal.SIGKILL)

    (card,) = alone.json("approvals")
    assert (card["task"], site.requests) == (task, [])
    alone.cli("approve", card["id"])
    assert site.writes == [("POST", "/inbox", b"hello")]
    assert alone.json("wait", task) == {"task": task, "state": "completed", "answer": "Sent."}


def test_a_restart_resumes_every_task_by_itself(owner, model, site):
    stalls = iter([True] * 3)
    model.script(
        lambda _: HANG_UP if next(stalls, False) and model.closing.wait() else "Back.", when="think"
    )
    model.script(call("shell", command="echo ran >> runs; sleep 6005"), when="sleep")
    model.script(call("shell", command="sleep 6006", background=True), "Waiting.", when="detach")
    thinking = [owner.start("think") for _ in range(3)]
    command, background = owner.start("sleep"), owner.start("detach")
    eventually(lambda: len(model.requests) == 6 and owner.processes("6005"))
    eventually(lambda: owner.task(background)["state"] == "waiting")

    owner.crash_and_restart()

    assert [owner.rest(task)["answer"] for task in thinking] == ["Back."] * 3
    for task in (command, background):
        assert owner.rest(task)["state"] == "completed"
        assert "was not run again" in owner.log(task, "outcome")[-1][1]
    assert Path(owner.task(command)["folder"], "runs").read_text() == "ran\n"
    assert all(check["ok"] for check in owner.api("GET", "/doctor"))
