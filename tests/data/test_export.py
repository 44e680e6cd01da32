import csv
import hashlib
import json
import os
from decimal import Decimal

import pytest

from errandry.core import channel
from errandry.core import events as e
from errandry.core.limits import Money
from errandry.core.tool import Action, Effect
from tests.support import artifacts
from tests.support.owner import Owner
from tests.support.web import call

SKILL = "---\nname: jam\ndescription: Makes jam.\n---\nBoil it.\n"


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def test_an_export_of_a_running_home_has_everything_but_its_secrets(owner, model, tmp_path):
    (outside := tmp_path / "outside").write_text("not the agent's")
    planting = f"ln -s {outside} link; mkfifo pipe; truncate -s 900M hole; echo hi >> hole"
    model.script(call("shell", command=f"{planting}; mkdir d; echo pears > d/note"), "```\n![](x)")
    task = owner.run("Note the pears.", chat="fruit")["id"]
    made = artifacts.make(owner, model, "markdown", "Jam", "One")["id"]
    artifacts.make(owner, model, "markdown", "Jam", "Two", artifact=made)
    owner.api("POST", "/memories", {"text": "I like\npears ✓", "topics": ["fruit"]})
    owner.api("POST", "/skills", {"text": SKILL})
    owner.api("PUT", "/secrets/KEY", {"value": "sesame-12345", "host": "example.org"})
    owner.cli("remind", "every day at 9", "Stir")
    owner.set(name="Ines")

    counts = owner.json("export", out := tmp_path / "out")
    assert [counts[key] for key in ("chats", "memories", "skills", "artifacts")] == [3, 1, 1, 1]
    assert "````text\n```\n![](x)\n````" in (out / "chats/fruit.md").read_text()
    assert (out / "skills/jam/SKILL.md").read_text() == SKILL
    versions = sorted((out / "artifacts" / made).glob("*/*.md"))
    assert [one.read_text().split()[-1] for one in versions] == ["One", "Two"]
    assert json.loads((out / "settings.json").read_text())["name"] == "Ines"
    assert [one["terms"]["title"] for one in lines(out / "schedules.jsonl")] == ["Stir"]

    folder = out / "files/tasks" / task
    assert (sorted(os.listdir(folder)), (folder / "d/note").read_text()) == (
        ["d", "hole"],
        "pears\n",
    )
    hole = (folder / "hole").stat()
    assert (hole.st_size, hole.st_blocks < 10_000) == ((900 << 20) + 3, True)
    (folder / "hole").unlink()
    left = sorted(one["path"] for one in lines(out / "left-out.jsonl"))
    assert left == [f"files/tasks/{task}/link", f"files/tasks/{task}/pipe"]
    everything = b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file())
    for secret in (b"sesame-12345", b"not the agent's", (owner.home / "token").read_bytes()[:20]):
        assert secret not in everything
    assert out.stat().st_mode & 0o077 == 0

    events = lines(out / "events.jsonl")
    assert [one["position"] for one in events] == list(range(1, counts["events"] + 1))
    digest = hashlib.sha256("".join(f"{x['position']} {x['hash']}\n" for x in events).encode())
    assert owner.json("audit", "verify", "--against", f"{len(events)}:{digest.hexdigest()[:32]}")

    other = Owner(tmp_path / "other", model.base_url, owner.forks)
    other.cli("memory", "import", out / "memories.jsonl")
    other.cli("export", again := tmp_path / "again")
    assert lines(again / "memories.jsonl") == lines(out / "memories.jsonl")


@pytest.mark.parametrize("ledgers", ["sqlite"], indirect=True)
def test_text_stays_text_and_an_export_is_whole_or_absent(past, alone, tmp_path):
    paying = e.Proposal("{}", Action('=cmd()\n";@x'))
    proposed = e.Proposed(
        "t.1", "pay", "d", Effect.PAYMENT, amount=Money(Decimal(5), "EUR"), body=paying
    )
    done = e.Done("t.1", body=e.Report("0042"))
    past.errand("t", proposed, e.Decided("t.1", "allow", "r"), e.Started("t.1"), done, chat="../A")
    past.arrange(channel.Added("n", body=channel.Address("ntfy", place="secret-topic")))
    (out := tmp_path / "to/out").mkdir(parents=True)

    alone.cli("export", out)
    with (out / "receipts.csv").open(encoding="utf-8-sig", newline="") as file:
        _, row = csv.reader(file)
    assert row[1:] == ["t", "t.1", "pay", "done", "'=cmd() \";'@x", "5", "EUR", "'0042", ""]
    assert [one.name[:2] for one in (out / "chats").iterdir()] == ["a_"]
    assert "secret-topic" not in (out / "events.jsonl").read_text()

    assert "replaces nothing" in alone.cli("export", out, code=1).stderr
    assert "outside" in alone.cli("export", alone.home / "x", code=1).stderr
    past.store.close()
    past.path.write_bytes(b"no database" * 1000)
    assert "Cannot read" in alone.cli("export", out.with_name("broken"), code=1).stderr
    assert os.listdir(out.parent) == ["out"]
