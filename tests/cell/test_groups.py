"""Cells' cgroups, in a folder that stands in for the kernel's tree. The test plays the kernel."""

import os
import signal
from pathlib import Path

import pytest

from errandry.cell.groups import Groups, NoGroups, delegated
from tests.support.logs import logged
from tests.support.owner import descendants, eventually
from tests.support.web import call


def stand_in(folder, controllers="cpuset cpu io memory pids", members=""):
    folder.mkdir(parents=True)
    (folder / "cgroup.controllers").write_text(f"{controllers}\n")
    (folder / "cgroup.procs").write_text(members)
    return folder


def files(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_command_runs_in_a_group_of_its_own_and_is_told_when_memory_ran_out(
    alone, model, tmp_path
):
    tree = stand_in(tmp_path / "tree")
    (tree / "cell-900").mkdir()
    alone.env["ERRANDRY_CGROUP"] = str(tree)
    alone.up().set(command_memory_mb=100)
    assert (tree / "cgroup.subtree_control").read_text() == "+memory +pids +cpu"
    assert files(tree / "host") == {"cgroup.procs": str(alone.daemon.pid), "cpu.weight": "1000"}
    assert not (tree / "cell-900").exists()

    model.script(call("shell", command="sleep 6013"))
    task = alone.start()
    (sleeper,) = eventually(lambda: alone.processes("6013"))
    members = {path.parent: path.read_text() for path in tree.glob("cell-*/cgroup.procs")}
    (group,) = (one for one, pid in members.items() if pid and sleeper in descendants(pid))
    assert files(group) == {
        "cgroup.procs": members[group],
        "memory.max": str((100 + 512) << 20),
        "memory.swap.max": "0",
        "memory.oom.group": "1",
        "pids.max": "516",
        "cpu.weight": "100",
    }

    (group / "memory.events").write_text("max 9\noom 1\noom_kill 3\noom_group_kill 1\n")
    os.kill(int(members[group]), signal.SIGKILL)
    alone.rest(task)
    assert "it ran out of memory. Its limit is 612 MB in all." in model.results[0]
    assert logged(alone.home, "ran out of memory")
    for path in group.iterdir():  # To the kernel, a group without processes is empty.
        path.unlink()
    eventually(lambda: not group.exists())
    assert any(f"one in {tree}" in one["detail"] for one in alone.api("GET", "/doctor"))


def test_only_a_group_that_was_delegated_is_touched(tmp_path):
    tree, proc = stand_in(tmp_path / "tree"), tmp_path / "proc"
    unit = stand_in(tree / "system.slice/errandry.service", members="1\n")
    proc.mkdir()
    (proc / "cgroup").write_text("1:name=systemd:/\n0::/system.slice/errandry.service\n")

    assert delegated({"ERRANDRY_CGROUP": "own"}, tree, proc) == unit
    for wish, root, why in (
        ("", tree, "no cgroup is delegated"),
        ("off", tree, "is off"),
        ("yes", tree, "is not `own`"),
        ("own", tmp_path, "no cgroup v2"),
    ):
        with pytest.raises(NoGroups, match=why):
            delegated({"ERRANDRY_CGROUP": wish}, root, proc)
    stand_in(stand_in(tmp_path / "slice") / "other.service", members="1\n")
    for folder, why in (
        (tmp_path / "slice", "other programs run"),
        (unit, "other programs run"),
        (stand_in(tmp_path / "bare", "io"), "none of the controllers"),
        (tmp_path / "missing", "No such file"),
    ):
        with pytest.raises(NoGroups, match=why):
            Groups(folder)
        assert not (folder / "host").exists()

    some = Groups(stand_in(tmp_path / "some", "pids"))
    (group := some.new(512)).limit(100, 10)
    assert files(Path(group.door).parent) == {"pids.max": "14"}
