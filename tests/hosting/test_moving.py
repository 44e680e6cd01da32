"""A single owner's home moves into a cluster. Its work goes on there, and only there."""

import contextlib
import itertools
import os
import sqlite3
import stat
import time
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from errandry.core import arrangements as a
from errandry.core.errors import Conflict
from errandry.core.tenancy import Quota
from errandry.hosting.moving import move
from errandry.ledger import chain, schema
from errandry.ledger.ledger import Ledger
from errandry.ledger.postgres import Schema
from errandry.ledger.store import Store
from tests.support.owner import Owner
from tests.support.web import call


def tree(home):
    found = {path: path.lstat() for path in (home / "computer/folders").rglob("*")}
    return {
        path.relative_to(home): (one.st_mode, one.st_uid, stat.S_ISDIR(one.st_mode) or one.st_size)
        for path, one in found.items()
    }


def test_a_home_goes_on_in_the_cluster_and_refuses_to_run_where_it_was(cluster, forks, tmp_path):
    model, site = cluster.model, cluster.site
    old = Owner(tmp_path, model.base_url, forks).up()
    with contextlib.ExitStack() as stack:
        stack.callback(old.down)
        old.allow(site)
        old.api("POST", "/network", {"address": "nas.lan:8080"})
        (tmp_path / "papers").mkdir()
        old.api("POST", "/shares", {"path": str(tmp_path / "papers")})
        old.api("PUT", "/secrets/MOVED", {"value": "moved-secret", "host": site.endpoint})
        old.api("PUT", "/vault/passphrase", {"value": "open sesame"})
        old.cli("remind", "2099-01-01 09:00", "Renew the passport")
        keep = "cd /folders/notes; echo echo kept > run; chmod 750 run; ln -s /etc/hostname link"
        model.script(
            call("shell", command=keep),
            call("artifact_make", kind="checklist", title="Packing", content="- [ ] Boots"),
            call("web_send", url=f"{site.url}/moved", body="Once"),
            when="Pack for the move",
        )
        task = old.run("Pack for the move")["id"]
        upload = old.api("POST", "/uploads?name=list.txt", b"socks")["id"]
        lists = {name: old.api("GET", f"/{name}") for name in ("routines", "approvals", "secrets")}
        assert all(lists.values())
        assert "Stop it" in cluster.cli("move", old.home, "mover", code=1).stderr
    (old.home / "policy.cedar").write_text("// My own rules.\n")
    (old.home / "uploads" / upload / "planted").symlink_to(cluster.terms.volume)
    (old.home / "computer/handed" / task).mkdir(parents=True, exist_ok=True)
    (old.home / "computer/handed" / task / "1.new").symlink_to(cluster.terms.volume)
    before = {path: path.read_bytes() for path in (old.home / "vault").iterdir()}

    assert "passphrase is needed" in cluster.cli("move", old.home, "mover", code=1).stderr
    assert cluster.traces_of("mover") == []
    moved = cluster.json("move", old.home, "mover", ERRANDRY_PASSPHRASE="open sesame")
    for words in ("no passphrase", ": papers.", ": nas.lan:8080.", "planted: it is a link"):
        assert words in " ".join(moved["notes"])
    assert "1.new: it is a link" in " ".join(moved["notes"])
    assert before == {path: path.read_bytes() for path in (old.home / "vault").iterdir()}

    new = cluster.owner("mover")
    assert (new.token, tree(new.home)) == (moved["token"], tree(old.home))
    assert os.listdir(new.home / "uploads" / upload) == ["list.txt"]
    assert (new.home / "policy.cedar").read_text() == "// My own rules.\n"
    assert list(new.home.rglob("ledger*")) == []
    assert {name: new.api("GET", f"/{name}") for name in lists} == lists
    assert new.approve(new.task(task))["state"] == "completed"
    assert [body for _, path, body in site.writes if path == "/moved"] == [b"Once"]
    assert [one["title"] for one in new.api("GET", "/artifacts")] == ["Packing"]

    grant = {"tool": "web_request", "destination": site.url, "sources": ["*"], "lasts": "always"}
    new.api("POST", "/grants", grant)
    use = f'/folders/notes/run; curl -s -H "authorization: Bearer $MOVED" {site.url}/secret'
    model.script(call("shell", command=use), when="Use what was moved")
    used = new.run("Use what was moved")
    assert "kept" in str(new.api("GET", f"/tasks/{used['id']}/log"))
    [sent] = (one for one in site.requests if one.path == "/secret")
    assert sent.headers["authorization"] == "Bearer moved-secret"

    for words in (["up", "--port=0"], ["approve", lists["approvals"][0]["id"]]):
        assert f"delete {old.home / 'moved.txt'}" in old.cli(*words, code=1).stderr
    assert "moved already" in cluster.cli("move", old.home, "mover").stdout
    assert "moved before" in cluster.cli("move", old.home, "twin", code=1).stderr
    cluster.cli("erase", "mover", "--yes")
    (old.home / "moved.txt").unlink()
    assert [one["state"] for one in old.json("tasks")] == ["needs_approval"]


def old_home(folder):
    """As an early release left it, with one event."""
    folder.mkdir()
    engine = sa.create_engine(f"sqlite:///{folder / 'ledger.db'}")
    with engine.begin() as db:
        config = Config(attributes={"connection": db})
        config.set_main_option("script_location", str(Path(schema.__file__).parent / "migrations"))
        command.upgrade(config, "0003")
        row = chain.seal("setting/name", chain.Head(), 1, a.SettingChanged("name", "Ines"))
        db.execute(schema.events.insert().values(position=1, **row._asdict()))
    engine.dispose()
    return folder


def test_a_move_that_is_killed_leaves_one_home_that_runs_and_can_be_finished(new_cluster, tmp_path):
    cluster, seen = new_cluster(), set()
    home = old_home(tmp_path / "old")
    mark, ledger = home / "moved.txt", (home / "ledger.db").read_bytes()

    for commits in itertools.count():
        with cluster.killing_the_admin(commits) as deaths:
            move(cluster.admin, home, "ines", Quota(), lambda _: "")
        left = cluster.directory.find("ines")
        seen.add((left and left.status, mark.exists()))
        if not deaths:
            break
    assert seen - {("adding", False)} == {(None, False), ("adding", True), ("active", True)}
    assert (home / "ledger.db").read_bytes() == ledger
    with contextlib.closing(Store(Schema(cluster.terms.url, left.schema))) as store:
        assert Ledger(store, time.time).standing.settings.name == "Ines"

    damaged = old_home(tmp_path / "damaged")
    with pytest.raises(Conflict, match="an owner ines already"):
        move(cluster.admin, damaged, "ines", Quota(), lambda _: "")
    with contextlib.closing(sqlite3.connect(damaged / "ledger.db")) as link, link:
        link.execute("UPDATE events SET body = '\"Mallory\"'")
    said = cluster.cli("move", damaged, "mallory", code=1).stderr
    assert "damaged" in said
    assert ".moving" not in said
    (damaged / "policy.cedar").symlink_to(mark)
    assert "is a link" in cluster.cli("move", damaged, "mallory", code=1).stderr
    assert (cluster.traces_of("mallory"), (damaged / "moved.txt").exists()) == ([], False)
