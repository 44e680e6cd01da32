"""`errandry update`, on a small repository whose versions stand in for Errandry's."""

import contextlib
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from errandry.cli.upkeep.copies import Copies, Unfit
from tests.support.owner import ERRANDRY, descendants, eventually
from tests.support.web import Site

_RUN = Path(__file__).parents[2] / "scripts/run"
_INSTALL = """#!/bin/sh
cd "$(dirname "$0")/.." && . ./hook && mkdir -p .venv/bin && cp program .venv/bin/errandry
ln -sf /bin/true .venv/bin/python && echo "$PWD" >.venv/installed && touch -d 2000-01-01 uv.lock
"""
# The ledger's revision is SQLite's user_version, which stands at byte 60.
_PROGRAM = """#!/bin/sh
[ $(od -An -j63 -N1 -tu1 "$ERRANDRY_HOME/ledger.db") -le {revision} ] ||
    {{ echo newer >&2; exit 1; }}
[ "$1" = version ] && echo {name} || echo '[{{"name": "ledger", "ok": {ok}, "detail": "torn"}}]'
"""
_IN_PLACE = "[ -L .tools ] ||"  # Only the staged copy has a link there.


class Project:
    def __init__(self, owner, root, systemd):
        self.owner, self.root, self.systemd = owner, root, systemd
        self.origin, self.ledger = owner.home.with_name("origin"), owner.home / "ledger.db"
        (self.origin / "scripts").mkdir(parents=True)
        shutil.copy(_RUN, self.origin / "scripts")
        self.git("init", "-qb", "main", at=self.origin)
        self.release("one")
        shutil.rmtree(root)
        self.git("clone", "-q", self.origin, root, at=self.origin)
        subprocess.run([root / "scripts/install"], check=True)
        owner.cli("service", "install")
        self.sql("CREATE TABLE events (position INTEGER PRIMARY KEY, hash); PRAGMA user_version=1")
        self.work()
        systemd.calls()

    def git(self, *arguments, at=None):
        who = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
        return subprocess.check_output(
            ["git", *who, *arguments], cwd=at or self.root, env=self.owner.env, text=True
        ).strip()

    def release(self, name, revision=1, ok="true", hook=""):
        for file, text in {
            "scripts/install": _INSTALL, "hook": hook, "uv.lock": "", f"{name}.txt": name,
            "program": _PROGRAM.format(name=name, revision=revision, ok=ok),
            ".gitignore": ".venv\n.tools\n",
        }.items():  # fmt: skip
            (self.origin / file).write_text(text)
            (self.origin / file).chmod(0o755)
        self.git("add", ".", at=self.origin)
        self.git("commit", "-qm", name, at=self.origin)
        self.git("tag", name, at=self.origin)

    def sql(self, script):
        with contextlib.closing(sqlite3.connect(self.ledger)) as database:
            database.executescript(script)
            revision = database.execute("PRAGMA user_version").fetchone()[0]
            return revision, database.execute("SELECT count(*) FROM events").fetchone()[0]

    def work(self):
        self.sql("INSERT INTO events (hash) VALUES (random())")

    def fails_to_start(self, sql):
        """The next start changes the ledger and fails, and later ones work."""
        code = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])"
        change = f"'{sys.executable}' -S -c '{code}' '{self.ledger}' '{sql}'"
        self.systemd.starts_with(f'{change}; echo true >"$0"; exit 1')

    def running(self):
        """The version that scripts/run starts, the ledger's revision and its number of events."""
        command = [self.root / "scripts/run", "version"]
        name = subprocess.check_output(command, env=self.owner.env, text=True).strip()
        assert self.git("log", "-1", "--format=%s") == name
        assert self.git("status", "--porcelain") == ""
        assert not (self.owner.home / "update-trial").exists()
        return name, *self.sql("")

    def refusal(self, *arguments):
        return self.owner.cli("update", *arguments, code=1).stderr


@pytest.fixture
def project(keeper, root, systemd):
    return Project(keeper, root, systemd)


def test_it_updates_and_rolls_back_without_losing_later_work(project, keeper, systemd):
    assert "up to date" in keeper.cli("update").stdout
    assert "No update led" in project.refusal("--rollback")
    project.release("two")
    project.release("three")
    found = keeper.json("update", "--check")
    assert [row.split()[1] for row in found["commits"]] == ["three", "two"]
    assert (found["changed"], systemd.calls()) == (False, [])

    systemd.starts_with(f"ERRANDRY_SERVICE=yes '{project.root}/scripts/run' version | grep .")
    assert keeper.json("update", "--to", "two")["changed"]
    assert systemd.calls() == ["--user stop", "--user restart"]
    project.work()
    assert project.running() == ("two", 1, 2)
    keeper.cli("update", "--rollback")
    assert (project.running(), project.git("branch", "--show-current")) == (("one", 1, 2), "main")

    (systemd.folder / "state").write_text("inactive")
    keeper.cli("update")
    assert (project.running(), systemd.state) == (("three", 1, 2), "inactive")


def test_the_older_ledger_comes_back_only_if_it_has_every_event(project, keeper):
    project.release("two", revision=2)
    keeper.cli("update")
    project.sql("PRAGMA user_version=2")
    keeper.cli("update", "--rollback")
    assert project.running() == ("one", 1, 1)

    keeper.cli("update")
    project.sql("PRAGMA user_version=2")
    project.work()
    assert "lacks newer work" in project.refusal("--rollback")
    assert project.running() == ("two", 2, 2)


def test_nothing_is_touched_if_the_checkout_or_the_new_version_is_unfit(project, root, systemd):
    project.release("two", ok="false")
    assert "check of the ledger fails: torn" in project.refusal()
    project.release("three", hook="echo no such wheel >&2; exit 1")
    assert "no such wheel" in project.refusal()
    assert "There is no branch" in project.refusal("--to=--force")
    assert project.running() == ("one", 1, 1)

    (root / "three.txt").write_text("mine")
    assert "in the way" in project.refusal()
    (root / "three.txt").rename(root / "one.txt")
    assert "local changes: one.txt" in project.refusal()
    project.git("commit", "-qam", "my own")
    assert "commits of its own" in project.refusal()
    (root / ".git").rename(root / "git")
    assert "no git checkout" in project.refusal()
    (root / "uv.lock").unlink()
    assert "-m pip install --upgrade ." in project.refusal()
    assert systemd.calls() == []


def test_a_failed_start_is_taken_back_unless_that_would_lose_work(project, systemd):
    migrate, work = "PRAGMA user_version=2;", "INSERT INTO events (hash) VALUES (7);"
    project.release("two", revision=2)
    for change, words, after in (
        (migrate, "is back at", ("one", 1, 1)),
        (work, "is back at", ("one", 1, 2)),
        (migrate + work, "stays at", ("two", 2, 3)),
    ):
        project.fails_to_start(change)
        assert words in project.refusal()
        assert (project.running(), systemd.state) == (after, "active")


@pytest.mark.parametrize("power_fails", [False, True])
def test_an_update_that_is_killed_half_way_is_taken_back(project, root, systemd, power_fails):
    os.mkfifo(gate := root.parent / "gate")
    project.release("two", hook=f"{_IN_PLACE} {{ rm -r .venv; touch ../inside; cat ../gate; }}")
    with open(os.devnull, "r+") as nothing:
        owner = project.owner
        update = owner.forks.start([ERRANDRY, "update"], owner.env, nothing, nothing, nothing)
    eventually((root.parent / "inside").exists)
    with gate.open("w"):
        assert systemd.state == "inactive"
        assert "Another update" in project.refusal()
        doomed = descendants(update.pid) * power_fails
        update.send_signal(signal.SIGSTOP)
        for pid in (*doomed, update.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        update.wait()
        (root / ".git/index.lock").touch()
    if not power_fails:
        eventually(lambda: systemd.state == "active")
    assert (project.running(), systemd.state) == (("one", 1, 1), "active")


def test_the_real_errandry_is_tried_on_a_copy_that_reaches_nothing(alone, servers):
    alone.cli("secrets", "passphrase", stdin="horse staple")
    copies = Copies(alone.home, {"PATH": os.environ["PATH"]})  # which cannot open that vault
    copies.keep()
    copies.trial(Path(ERRANDRY), copies.ledger)
    assert copies.kept_is_whole()

    site, program = servers(Site()), alone.home.with_name("program")
    program.write_text(f"#!/bin/sh\ntouch '{alone.home}/out' || curl -sS -g {site.url} >&2\n")
    program.chmod(0o755)
    with pytest.raises(Unfit, match=r"(?s)Read-only.*connect"):
        copies.trial(program, copies.ledger)


def test_work_that_git_would_drop_in_silence_is_kept(project, keeper, root):
    project.release("two", hook="[ ! -e ../../../../meanwhile ] || . ../../../../meanwhile")
    (root / ".git/info/exclude").write_text("two.txt")
    (root / "two.txt").write_text("mine")
    assert "in the way: two.txt" in project.refusal()
    (root / "two.txt").unlink()

    project.git("update-index", "--assume-unchanged", "one.txt")
    (root / "one.txt").write_text("mine")
    assert "local changes: one.txt" in project.refusal()
    (root / "one.txt").write_text("one")

    commit = "git -C ../../.. -c user.name=A -c user.email=a@b commit -qm mine --allow-empty"
    (root.parent / "meanwhile").write_text(commit)
    assert "has moved" in project.refusal()
    (root.parent / "meanwhile").unlink()

    keeper.cli("update", "--to", "two")
    project.git("branch", "-f", "main", project.git("commit-tree", "-pmain", "-mx", "main:"))
    later = project.git("rev-parse", "main")
    keeper.cli("update", "--rollback")
    assert project.git("rev-parse", "main") == later

    project.git("commit", "-qm", "on no branch", "--allow-empty")
    assert "git branch NAME" in project.refusal("--to", "two")


def test_an_update_that_is_killed_in_its_trial_leaves_no_copy_of_the_home(project, keeper):
    project.release("two", hook="sed -i '1a touch \"$HOME/inside\"; exec sleep 600' program")
    with open(os.devnull, "r+") as nothing:
        update = keeper.forks.start([ERRANDRY, "update"], keeper.env, nothing, nothing, nothing)
    eventually((keeper.home / "update-trial/inside").exists)
    update.send_signal(signal.SIGKILL)
    update.wait()
    eventually(lambda: not (keeper.home / "update-trial").exists())
