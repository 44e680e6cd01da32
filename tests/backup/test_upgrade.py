"""Homes of other releases. To try more, name folders of `scripts/sample-home` in SAMPLE_HOMES."""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from errandry.core import arrangements as a
from errandry.core.errors import ErrandryError
from errandry.ledger import chain, copies, schema
from errandry.ledger.ledger import Ledger
from errandry.ledger.store import Store
from tests.support.mail import Smtp
from tests.support.owner import ERRANDRY
from tests.support.web import call

SCRIPT = Path(__file__).parents[2] / "scripts/sample-home"
OTHERS = list(filter(None, os.environ.get("SAMPLE_HOMES", "").split(os.pathsep)))
LASTING = ("id", "name", "title", "text", "state", "summary", "digest", "destination", "path")


def essence(listed):
    if isinstance(listed, list):
        return sorted(map(essence, listed), key=str)
    if not isinstance(listed, dict):
        return listed
    if own := {key: listed[key] for key in LASTING if key in listed}:
        return own
    return {
        key: essence(value) for key, value in listed.items() if isinstance(value, list)
    } or listed


@pytest.mark.parametrize("sample", ["this release", *OTHERS])
def test_a_sample_home_opens_whole_and_its_card_can_be_approved(
    sample, alone, model, servers, tmp_path
):
    if sample not in OTHERS:
        sample = tmp_path / "sample"
        subprocess.run([SCRIPT, sample, "--errandry", ERRANDRY], check=True)
    facts = json.loads(Path(sample, "facts.json").read_text())
    for scratch in Path(sample).glob("home/computer/changes/*/*/work/work"):
        scratch.chmod(0o700)  # The kernel makes it with no permissions, so only root could copy it.
    subprocess.run(["cp", "-a", Path(sample, "home"), alone.home], check=True)
    owner = alone.up()
    for name, listed in facts.items():
        assert essence(listed), name
        found = essence(owner.api("GET", f"/{name}"))
        if name == "skills":  # The others come with the release.
            found = [one for one in found if one["name"] == "packing"]
        assert found == essence(listed), name
    assert owner.json("audit", "verify")["faults"] == []
    assert b"quince" not in owner.stored_bytes()

    (artifact,) = owner.json("artifacts")
    assert "Boots" in owner.cli("artifact", "save", artifact["id"], "-").stdout
    model.script(call("shell", command="cat /folders/notes/note"), when="Read the note")
    assert owner.run("Read the note")["state"] == "completed"
    assert "kept" in model.results[-1]

    smtp = servers(Smtp())
    owner.api(
        "POST", "/accounts", {"service": "mail", "address": "me@example.org", "smtp": smtp.url}
    )
    (card,) = facts["approvals"]
    assert owner.approve(owner.task(card["task"]))["state"] == "completed"
    assert [one.recipients for one in smtp.envelopes] == [["kim@example.org"]]


def sql(path, statement, *values):
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def append(path, row):
    sql(path, f"INSERT INTO events ({', '.join(row._fields)}) VALUES (?{', ?' * 8})", *row)


def test_a_migration_keeps_a_copy_until_something_is_forgotten(tmp_path):
    path, folder = tmp_path / "ledger.db", tmp_path / copies.FOLDER
    engine = sa.create_engine(f"sqlite:///{path}")
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(Path(schema.__file__).parent / "migrations"))
        command.upgrade(config, "0003")
    engine.dispose()
    append(path, chain.seal("setting/name", chain.Head(), 1, a.SettingChanged("name", "Ines")))

    folder.touch()  # So that no copy can be made.
    with pytest.raises(ErrandryError, match="cannot copy it first"):
        Store(path)
    assert sql(path, "SELECT * FROM alembic_version") == [("0003",)]

    folder.unlink()
    folder.mkdir()
    for revision in ("0001", "0002"):
        (folder / f"ledger-{revision}.db").touch()
    Store(path).close()
    assert sorted(os.listdir(folder)) == ["ledger-0002.db", "ledger-0003.db"]
    copy = shutil.copy(folder / "ledger-0003.db", tmp_path / "copy.db")
    assert sql(copy, "SELECT version_num, body FROM alembic_version, events") == [
        ("0003", '"Ines"')
    ]

    os.utime(folder / "ledger-0002.db", (0, time.time() - 31 * 86400))
    with contextlib.closing(Store(path)) as store:
        assert os.listdir(folder) == ["ledger-0003.db"]
        Ledger(store, time.time).scrub()
    assert os.listdir(folder) == []


@pytest.mark.parametrize(
    ("change", "why"),
    [({"version": 2}, "version 2"), ({"envelope": '{"kind":"dreamt"}'}, "kind 'dreamt'")],
)
@pytest.mark.parametrize("since", [0, 60])
def test_a_home_with_newer_events_is_refused_and_left_as_it_is(tmp_path, change, why, since):
    with contextlib.closing(Store(path := tmp_path / "ledger.db")) as store:
        store.append([chain.seal("new/1", chain.Head(), 1, chain.Scrubbed())._replace(**change)])
        Ledger(store, time.time).arrange(*[a.SettingChanged("name", "Ines")] * since)
    if since:
        sql(path, "PRAGMA user_version = 7")  # the newer release's mark
    before = path.read_bytes()
    with pytest.raises(ErrandryError, match=f"newer Errandry .*{why}.* Upgrade first"):
        Store(path)
    assert path.read_bytes() == before
    assert os.listdir(tmp_path) == ["ledger.db"]
