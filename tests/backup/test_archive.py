import contextlib
import io
import json
import multiprocessing
import os
import random
import shutil
import sqlite3
import stat
import subprocess
import tarfile
import tempfile
import time
from decimal import Decimal
from pathlib import Path

import pyrage
import pytest

from errandry.backup import filling, making, sealing
from errandry.backup.packing import OPAQUE
from errandry.cell.spawner import CELL_UID
from errandry.core import arrangements as a
from errandry.core import events as e
from errandry.core.artifacts.artifact import Removed
from errandry.core.errors import ErrandryError
from errandry.core.labels import private
from errandry.core.limits import Budget
from errandry.engine.retention.clearing import Clearing
from errandry.home import Home
from errandry.ledger import chain
from errandry.ledger.audit import verify
from errandry.ledger.ledger import Ledger
from errandry.ledger.store import Store

KEY = pyrage.x25519.Identity.generate()
PUBLIC = str(KEY.to_public())
OPENED = e.Opened("main", Budget(9, Decimal(1)), body=e.Request("Plan the trip."))


@contextlib.contextmanager
def ledger_of(home):
    with contextlib.closing(Store(home.ledger)) as store:
        yield Ledger(store, time.time)


def new_home(path):
    home = Home.find({"ERRANDRY_HOME": str(path)})
    with ledger_of(home) as ledger:
        ledger.open("t", OPENED)
    (home.computer / "tasks/t").mkdir(parents=True)
    return home


def backed_up(home):
    made = making.back_up(home, place := home.path.with_suffix(".age"), True, "", [PUBLIC])
    return place.read_bytes(), made


def restored(data, path, passphrase="", keys=(KEY,), **options):
    home, file = Home.find({"ERRANDRY_HOME": str(path)}), io.BytesIO(data)
    filling.restore(home, sealing.header_of(file), file, passphrase, keys, **options)
    return home


def repacked(data, *added, **replaced):
    """The backup with other entries. `replaced` names a file by its stem."""
    out = io.BytesIO()
    with (
        tarfile.open(fileobj=io.BytesIO(pyrage.decrypt(data, [KEY]))) as old,
        tarfile.open(fileobj=out, mode="w") as new,
    ):
        for entry in old:
            content = old.extractfile(entry).read() if entry.isreg() else b""
            if (content := replaced.get(entry.name.partition(".")[0], content)) is not None:
                entry.size = len(content)
                new.addfile(entry, io.BytesIO(content))
        for name, kind, target in added:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname, entry.devmajor = kind, target, 1
            new.addfile(entry)
    return pyrage.encrypt(out.getvalue(), [KEY.to_public()])


def plant_and_restore(folder):
    home, outside = new_home(folder / "old"), folder / "outside"
    outside.mkdir()
    (outside / "diary").write_text("not the agent's to read")
    work, noise = home.computer / "tasks/t", random.Random(1).randbytes(3 << 20)
    (work / "out").symlink_to(outside)
    (work / "diary").symlink_to(outside / "diary")
    os.mkfifo(work / "pipe")
    os.mknod(work / "deleted", stat.S_IFCHR, 0)
    (work / "locked").mkdir()
    (work / "locked/file").write_text("locked in")
    os.setxattr(work / "locked", OPAQUE, b"y")
    for path in (work / "locked/file", work / "locked"):
        path.chmod(0)
    odd = os.fsdecode(b"odd \xff\n" + "é".encode() * 100)
    (work / odd).write_text("odd")
    (work / odd).chmod(0o4755)
    os.utime(work / odd, (1e9, 1e9))
    (work / "large").write_bytes(noise)
    for number in range(20):
        os.link(work / "large", work / f"again{number}")
    with (work / f"sparse{odd}").open("wb") as file:
        file.seek(5 << 30)
        file.write(b"middle")
        file.truncate(15 << 30)
    (work / "/".join("d" * 125)).mkdir(parents=True)

    data, made = backed_up(home)
    assert len(data) < 4 << 20
    assert [entry.rpartition(": ")[2] for entry in made.left_out] == ["it lies too deep"]
    assert stat.S_IMODE((work / "locked").stat().st_mode) == 0
    plain = pyrage.decrypt(data, [KEY])
    assert b"not the agent's" not in plain
    listed = subprocess.run(["tar", "tv"], input=plain, capture_output=True, check=True).stdout
    assert f" {15 << 30} ".encode() in listed

    new = restored(data, folder / "new").computer / "tasks/t"
    assert {path.name for path in work.iterdir()} - {path.name for path in new.iterdir()} == {
        "pipe"
    }
    assert (new / "out").readlink() == outside
    assert [(path.name, path.stat().st_uid) for path in outside.iterdir()] == [
        ("diary", os.geteuid())
    ]
    assert stat.S_ISCHR((new / "deleted").lstat().st_mode)
    assert os.getxattr(new / "locked", OPAQUE) == b"y"
    assert stat.S_IMODE((new / "locked/file").stat().st_mode) == 0
    (new / "locked/file").chmod(0o400)
    assert (new / "locked/file").read_text() == "locked in"
    status = (new / odd).stat()
    assert (stat.S_IMODE(status.st_mode), status.st_mtime) == (0o755, 1e9)
    assert status.st_uid == (os.geteuid() or CELL_UID)
    assert ((new / "again7").read_bytes(), (new / "large").stat().st_nlink) == (noise, 21)
    with (new / f"sparse{odd}").open("rb") as file:
        status = os.fstat(file.fileno())
        assert (status.st_size, status.st_blocks < 10_000) == (15 << 30, True)
        assert os.pread(file.fileno(), 8, (5 << 30) - 1) == b"\0middle\0"


def test_whatever_cells_plant_comes_back_and_leads_nowhere_else(tmp_path):
    plant_and_restore(tmp_path)

    def as_a_user():
        if os.geteuid() == 0:
            os.chown(folder, 54321, 54321)
            os.setuid(54321)
        os.chdir(folder)
        plant_and_restore(Path(folder))

    with tempfile.TemporaryDirectory() as folder:
        (child := multiprocessing.get_context("fork").Process(target=as_a_user)).start()
        child.join()
    assert child.exitcode == 0


def test_a_file_that_is_not_a_whole_backup_leaves_the_home_empty(tmp_path):
    home = new_home(tmp_path / "old")
    (home.computer / "tasks/t/file").write_bytes(bytes(200_000))
    data, _ = backed_up(home)
    (outside := tmp_path / "outside").mkdir()
    link = ("computer/link", tarfile.SYMTYPE, str(outside))

    def with_sql(statement):
        shutil.copy(home.ledger, copy := tmp_path / "changed.db")
        with contextlib.closing(sqlite3.connect(copy)) as connection, connection:
            connection.execute(statement)
        return repacked(data, ledger=copy.read_bytes())

    damaged = with_sql("UPDATE events SET body = replace(body, 'trip', 'raid')")
    cuts = [30, 150, 70_000, len(data) - 17, len(data) - 1]
    cuts += random.Random(2).sample(range(30, len(data)), 5)
    refused = [
        *((data[:size], "cut off") for size in cuts),
        (data[:-5] + bytes([data[-5] ^ 1]) + data[-4:], "cut off or damaged"),
        (b"", "no age file"),
        (data.replace(b"/v1", b"/v2", 1), "newer version of age"),
        (pyrage.encrypt(b"a letter" * 200, [KEY.to_public()]), "no whole backup"),
        (pyrage.encrypt(b"x", [pyrage.x25519.Identity.generate().to_public()]), "another key"),
        (repacked(data, labels=None), "no whole backup"),
        (repacked(data, backup=json.dumps({"format": 2}).encode()), "newer Errandry made"),
        (with_sql("UPDATE events SET version = 2"), "newer Errandry wrote"),
        (damaged, "ledger in this backup is damaged: .*task/t"),
        (repacked(data, link, ("computer/link/x", tarfile.REGTYPE, "")), "did not make"),
        (repacked(data, link, ("computer/link", tarfile.REGTYPE, "")), "did not make"),
        (repacked(data, ("computer/../../../outside/x", tarfile.REGTYPE, "")), "did not make"),
        (repacked(data, (f"{outside}/x", tarfile.REGTYPE, "")), "did not make"),
        (repacked(data, ("vault", tarfile.SYMTYPE, str(outside))), "did not make"),
        (repacked(data, ("computer/x", tarfile.LNKTYPE, "ledger.db")), "did not make"),
        (repacked(data, ("computer/x", tarfile.CHRTYPE, "")), "did not make"),
    ]
    for content, why in refused:
        with pytest.raises(ErrandryError, match=why):
            restored(content, tmp_path / "new")
        assert {path.name for path in (tmp_path / "new").iterdir()} <= {"lock"}
    assert not any(outside.iterdir())
    with pytest.raises(ErrandryError, match="too damaged"):
        restored(with_sql("UPDATE events SET body = '{'"), tmp_path / "new", despite_damage=True)

    # A restore that was killed as it moved the parts in is no obstacle. A home in use is one.
    for left in (".restoring/ledger.db", "vault/key"):
        (tmp_path / "new" / left).parent.mkdir()
        (tmp_path / "new" / left).touch()
    assert not restored(damaged, tmp_path / "new", despite_damage=True).vault.exists()
    with pytest.raises(ErrandryError, match=r"not empty: it has ledger\.db"):
        restored(data, tmp_path / "new")

    with ledger_of(home) as ledger:
        ledger.arrange(a.Shared("all", str(outside), False))
    with pytest.raises(ErrandryError, match="shares with the agent"):
        restored(backed_up(home)[0], outside / "home")


def test_what_is_written_during_a_backup_brings_its_labels_and_nothing_else(tmp_path):
    home, secret = new_home(tmp_path / "old"), private("mail:me")
    pieces = making.pieces_of(home, making.Made(""))
    start = next(pieces)
    with ledger_of(home) as ledger:
        ledger.record("t", e.Labelled(secret), also=[a.FolderLabelled("named/notes", secret)])
        ledger.open("later", OPENED)
        for folder in ("tasks/t", "tasks/later", "folders/notes"):
            (home.computer / folder).mkdir(parents=True, exist_ok=True)
            (home.computer / folder / "mail.txt").write_text("From the mailbox.")
    new = restored(pyrage.encrypt(b"".join([start, *pieces]), [KEY.to_public()]), tmp_path / "new")
    with ledger_of(new) as ledger:
        assert [row.id for row in ledger.store.listings()] == ["t"]
        assert ledger.task("t").labels == ledger.standing.folders["named/notes"] == secret
    assert sorted(path.parent.name for path in new.path.rglob("mail.txt")) == ["notes", "t"]
    assert not any((home.path / "copies").iterdir())

    with ledger_of(home) as ledger:
        ledger.store.append([first := chain.seal("artifact/x", chain.Head(), 0, Removed("x"))])
        next(pieces := making.pieces_of(home, making.Made("")))
        head = chain.Head(first.seq, first.hash)
        ledger.store.append([chain.seal("artifact/x", head, 0, Removed("x"))])
    with pytest.raises(ErrandryError, match="Artifacts were removed"):
        list(pieces)


def test_pruned_tasks_are_no_obstacle_and_an_unfinished_pruning_goes_on(tmp_path):
    home = new_home(tmp_path / "old")
    with ledger_of(home) as ledger:
        ledger.record("t", e.Ended("failed"))
        ledger.prune("t")
    (home.computer / "pruning/t").mkdir(parents=True)
    new = restored(backed_up(home)[0], tmp_path / "new")
    assert Clearing(new.computer).begun() == ["t"]
    assert verify(new.ledger, verify(home.ledger).digest).faults == []


def test_the_commands_take_a_passphrase_or_a_key_and_replace_nothing_unasked(alone, tmp_path):
    file, key = tmp_path / "home.age", tmp_path / "key.txt"
    key.write_text(f"# public key: {PUBLIC}\n{KEY}\n")

    def refusal(*arguments, **options):
        return alone.cli(*arguments, code=1, **options).stderr

    assert "nothing to back up" in refusal("backup", file, "--recipient", PUBLIC)
    new_home(alone.home)
    assert "--passphrase-stdin, or --recipient" in refusal("backup", file)
    assert "is empty" in refusal("backup", file, "--passphrase-stdin", stdin="\n")
    assert str(KEY) not in refusal("backup", file, "--recipient", KEY)
    assert "in the home itself" in refusal("backup", alone.home / "x", "--recipient", PUBLIC)
    alone.cli("backup", file, "--recipient", PUBLIC, "--remember")
    assert "--force" in refusal("backup", file)
    assert alone.json("backup", file, "--force")["events"] == 1
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    alone.cli("backup", phrased := tmp_path / "phrased.age", "--passphrase-stdin", stdin=" pâté \n")
    assert pyrage.passphrase.decrypt(phrased.read_bytes(), " pâté ").startswith(b"backup.json")
    assert not list(tmp_path.glob(".errandry-*"))

    alone.env["ERRANDRY_HOME"] = str(tmp_path / "by key")
    (tmp_path / "by key/.restoring").mkdir(parents=True)  # As a killed restore leaves it.
    assert "restore` again" in refusal("tasks")
    assert "--identity" in refusal("restore", file)
    assert "no secret key" in refusal("restore", file, "--identity", file)
    key.write_bytes(b"\xef\xbb\xbf  " + key.read_bytes().replace(b"\n", b"\r"))
    assert "errandry unpause" in alone.cli("restore", file, "--identity", key).stdout
    assert (tmp_path / "by key/backup-recipients.txt").read_text() == f"{PUBLIC}\n"

    alone.env["ERRANDRY_HOME"] = str(tmp_path / "by phrase")
    assert "passphrase is wrong" in refusal("restore", phrased, "--passphrase-stdin", stdin="pâté")
    account = alone.json("restore", phrased, "--passphrase-stdin", stdin=" pâté ")
    assert account["points"][0]["items"] == ["t: “Plan the trip.”"]
