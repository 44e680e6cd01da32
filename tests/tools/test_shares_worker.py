"""Applying and undoing changes that were made through a real overlay."""

import itertools
import os
import resource
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from errandry.core.errors import Conflict, InvalidInput, ToolError
from errandry.tools.shares.overlay import Overlay
from errandry.tools.shares.spec import Share

FILES = "mkdir -p d/e o; echo one >a; echo two >b; echo 3 >d/e/f; echo 4 >o/old; ln -s a l"
EVERY_KIND = (
    "echo new >a; rm b; mkdir b; echo x >b/x; rm -r d; echo file >d; "
    "rm -r o; mkdir o; echo n >o/new; ln -sf d l; echo s >s; chmod 755 s"
)
DISK_EVENTS = {"os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.chmod", "os.symlink"}


class Scene:
    def __init__(self, root):
        self.root = root
        for name in ("real", "upper", "undo", "work", "merged"):
            (root / name).mkdir(parents=True)
        self.real, self.upper = root / "real", root / "upper"
        self.overlay = Overlay(self.real, self.upper, root / "undo")
        self.as_owner(FILES)
        self.original = snapshot(self.real)

    def as_owner(self, script):
        subprocess.run(["sh", "-ec", script], cwd=self.real, check=True)

    def as_agent(self, script):
        """Run a script in the overlay, and return what the folder then looks like from there."""
        # Unless it is volatile, the overlay's end waits for all that the machine has written.
        options = "lowerdir=real,upperdir=upper,workdir=work,userxattr,volatile"
        whole = (
            f"mount -t overlay overlay -o {options} merged || exit 1\n"
            f"(cd merged; {script}); rm -rf view; cp -a merged view; rm -rf work/work"
        )
        command = ["unshare", "-Urm", "sh", "-c", whole]
        subprocess.run(command, cwd=self.root, check=True, capture_output=True)
        return snapshot(self.root / "view")

    def apply(self):
        return self.overlay.apply(self.overlay.preview().fingerprint)


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path)


def snapshot(root):
    def state(path):
        if path.is_symlink():
            return os.readlink(path)
        return (path.read_bytes(), path.stat().st_mode) if path.is_file() else None

    return {str(path.relative_to(root)): state(path) for path in root.rglob("*")}


def in_child(work):
    """The exit code of a process that does the work: 0, 1 for a ToolError, 2 for another error."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    code = 2
    try:
        work()
        code = 0
    except ToolError:
        code = 1
    finally:
        os._exit(code)


def killed_at(step, work):
    steps = itertools.count()
    return killed_when(lambda: next(steps) == step, work)


def killed_when(due, work):
    """Die just before a change to the disk, and say whether the work got that far."""

    def die(event, _):
        if event in DISK_EVENTS and due():
            os._exit(9)

    code = in_child(lambda: (sys.addaudithook(die), work()))
    assert code in (0, 9)
    return code == 9


def test_a_share_is_named_with_or_without_its_folder():
    assert Share("tax").path == Share("/shared/tax/").path == "/shared/tax"
    for folder in ("", "..", "/shared/", "/shared/tax/2024", "/work"):
        with pytest.raises(InvalidInput):
            _ = Share(folder).path


def test_the_preview_is_a_count_and_a_unified_diff(scene):
    scene.as_owner("seq 100 >n")
    scene.as_agent("sed -i s/^50$/fifty/ n; rm b; printf 'x\\033' >'c\n'; echo hi >z; touch a")
    preview = scene.overlay.preview()
    assert not preview.large
    assert preview.text.split("\n\n") == [
        "Files: 2 added, 1 changed, 1 deleted.",
        "--- a/b\n+++ /dev/null\n@@ -1 +0,0 @@\n-two",
        "--- /dev/null\n+++ b/c\\n\n@@ -0,0 +1 @@\n+x\\x1b\n\\ No newline at end of file",
        "--- a/n\n+++ b/n\n@@ -47,7 +47,7 @@\n 47\n 48\n 49\n-50\n+fifty\n 51\n 52\n 53",
        "--- /dev/null\n+++ b/z\n@@ -0,0 +1 @@\n+hi",
    ]


def test_no_changes_cannot_be_applied(scene):
    scene.as_agent("touch a")
    with pytest.raises(ToolError, match="no pending changes"):
        scene.overlay.preview()


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("touch $(seq 21)", "1 of them is not shown"),
        ("seq 200000 >big", "added big (1,288,895 bytes)"),
        ("mkdir -p .git/hooks; touch .git/hooks/pre-commit", "run these by itself"),
        ("mkdir -p x/.GIT; touch x/.GIT/config", "run these by itself"),
    ],
)
def test_big_or_self_running_changes_are_large(scene, script, words):
    scene.as_agent(script)
    preview = scene.overlay.preview()
    assert preview.large
    assert words in preview.text


@pytest.mark.parametrize(
    "script",
    ["mkfifo p", "ln -s /nowhere x", "ln -s ../../up d/x", "ln -s .. d/up; ln -s d/up/.. x"],
)
def test_special_files_and_links_that_leave_are_refused(scene, script):
    scene.as_agent(script)
    with pytest.raises(ToolError, match="Cannot apply"):
        scene.overlay.apply("")
    assert "cannot be applied" in scene.overlay.diff()
    assert snapshot(scene.real) == scene.original


def test_a_link_of_the_owners_is_replaced_and_not_followed(scene):
    (scene.root / "outside").mkdir()
    scene.as_owner("ln -s ../outside out")
    scene.as_agent("rm out; mkdir out; echo x >out/x")
    scene.apply()
    assert (scene.real / "out/x").read_text() == "x\n"
    assert os.listdir(scene.root / "outside") == []


def test_setuid_bits_are_dropped(scene):
    scene.as_agent("touch s; chmod 6755 s")
    scene.apply()
    assert stat.S_IMODE((scene.real / "s").stat().st_mode) == 0o755


@pytest.mark.parametrize("who", [Scene.as_owner, Scene.as_agent])
def test_a_change_after_the_preview_stops_the_apply(scene, who):
    scene.as_agent("echo new >a")
    fingerprint = scene.overlay.preview().fingerprint
    who(scene, "echo later >a")
    before = snapshot(scene.real)
    with pytest.raises(ToolError, match="nothing was applied"):
        scene.overlay.apply(fingerprint)
    assert snapshot(scene.real) == before


@pytest.mark.parametrize("edit", ["echo mine >a", "echo mine >b/mine", "rm -r o"])
def test_undo_changes_nothing_if_the_owner_edited_since(scene, edit):
    scene.as_agent(EVERY_KIND)
    scene.apply()
    scene.as_owner(edit)
    before = snapshot(scene.real)
    with pytest.raises(ToolError, match="Nothing was undone"):
        scene.overlay.undo()
    assert snapshot(scene.real) == before


def test_a_second_undo_leaves_later_edits_alone(scene):
    scene.as_agent("echo new >a")
    scene.apply()
    scene.overlay.undo()
    scene.as_owner("echo new >a")
    scene.overlay.undo()
    assert (scene.real / "a").read_text() == "new\n"


@pytest.mark.parametrize("stride", [5, pytest.param(1, marks=pytest.mark.campaign)])
def test_apply_and_undo_survive_a_kill_at_any_step(tmp_path, stride):
    for step in itertools.count(0, stride):
        scene = Scene(tmp_path / str(step))
        wanted = scene.as_agent(EVERY_KIND)
        fingerprint = scene.overlay.preview().fingerprint
        killed = killed_at(step, scene.apply)
        assert scene.overlay.lookup().verdict in (("unsent", "repeat") if killed else ("happened",))
        assert scene.overlay.preview().fingerprint == fingerprint
        scene.overlay.apply(fingerprint)
        assert (snapshot(scene.real), snapshot(scene.upper)) == (wanted, {})
        killed_at(step, scene.overlay.undo)
        scene.overlay.undo()
        assert snapshot(scene.real) == scene.original
        if not killed:
            break


def interrupt(scene):
    scene.as_agent("echo new >a; echo new >b")
    assert killed_when(lambda: (scene.real / "a").read_text() == "new\n", scene.apply)


def test_an_owners_edit_during_an_interruption_makes_it_unsure(scene):
    interrupt(scene)
    scene.as_owner("echo mine >b")
    assert scene.overlay.lookup().verdict == "unsure"
    with pytest.raises(Conflict):
        scene.apply()
    assert (scene.real / "b").read_text() == "mine\n"


def test_work_done_during_an_interruption_stays_pending(scene):
    interrupt(scene)
    scene.as_agent("echo later >b")
    scene.apply()
    assert (scene.real / "b").read_text() == "new\n"
    assert scene.overlay.diff().endswith("-new\n+later")


def test_a_failed_write_puts_everything_back(scene):
    scene.as_agent("echo new >a; seq 5000 >z")
    assert killed_when((scene.root / "undo/manifest.json").exists, scene.apply)
    limit = (resource.RLIMIT_FSIZE, (1000, 1000))
    assert in_child(lambda: (resource.setrlimit(*limit), scene.apply())) == 1
    assert snapshot(scene.real) == scene.original


def test_unreadable_changes_are_explained_and_can_be_discarded(scene):
    scene.as_agent("rm a; mkdir -p x/y; touch x/y/z; ln -s ../../real/d x/l")
    for path in ("x/y/z", "x/y", "x"):
        (scene.upper / path).chmod(0)
    script = (
        "import pathlib; from errandry.tools.shares.overlay import Overlay\n"
        "overlay = Overlay(*map(pathlib.Path, ('real', 'upper', 'undo')))\n"
        "try: overlay.preview()\n"
        "finally: overlay.discard()"
    )
    powerless = ["unshare", "-U", sys.executable, "-c", script]  # even root then obeys modes
    run = subprocess.run(powerless, cwd=scene.root, capture_output=True, text=True)
    assert "ToolError: Cannot read x" in run.stderr
    assert (snapshot(scene.real), os.listdir(scene.upper)) == (scene.original, [])


PATHS = st.sampled_from(
    ["a", "b", "d", "d/e", "d/e/f", "o", "o/old", "n", "n/m", "$(printf '\\377')"]
)
VERBS = st.sampled_from(["rm -rf", "mkdir -p", "echo x >>", "chmod 700", "mv a", "mv d", "cp -r o"])


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(VERBS, PATHS), min_size=1, max_size=10))
def test_apply_gives_what_the_agent_saw_and_undo_what_the_owner_had(commands):
    with tempfile.TemporaryDirectory() as root:
        scene = Scene(Path(root))
        wanted = scene.as_agent("; ".join(" ".join(command) for command in commands))
        assume(wanted != scene.original)
        scene.apply()
        assert (snapshot(scene.real), snapshot(scene.upper)) == (wanted, {})
        scene.overlay.undo()
        assert snapshot(scene.real) == scene.original
