import asyncio
import os

import pytest

from errandry.core import events as e
from errandry.core.arrangements import SettingChanged
from errandry.core.goals import events as g
from errandry.core.limits import Budget
from errandry.core.notices import notice as n
from errandry.core.routines import events as r
from errandry.core.tool import Effect
from errandry.engine.retention.pruning import Retention
from errandry.ledger.audit import verify
from tests.support import inproc
from tests.support.web import Response, call

DAY = 86400


def retention(past, *indexes):
    past.clock.ahead = 0
    return Retention(past, past.path, past.path.with_name("computer"), asyncio.Lock(), *indexes)


def pruned(past):
    return sorted(row.id for row in past.store.listings() if past.task(row.id).pruned)


def test_what_is_open_unknown_recent_or_still_needed_stays(past):
    def doubt(op):
        proposed = e.Proposed(op, "send", "d", Effect.OUTWARD)
        return proposed, e.Decided(op, "allow", "r"), e.Started(op), e.Lost(op), e.LookedUp(op)

    def family(parent, child, *events):
        past.errand(parent, e.Delegated(child, Budget(1, 1)), ending=None)
        past.errand(child, *events, parent=parent)
        returned = e.Returned(child, "completed", acted=bool(events))
        past.record(parent, returned, e.Ended("completed"))

    for task in ("old", "mounted", "maker", "proof"):
        past.errand(task)
    past.errand("open", ending=None, earlier=("mounted",))
    past.errand("unknown", *doubt("unknown.1"))
    past.errand("late", ending=None)
    family("parent", "child")
    family("waiter", "doubter", *doubt("doubter.1"))
    words = n.Words("Of quinces")
    past.arrange(
        r.Made("r", "c", parent="maker", body=r.Terms("trigger", "Hook")),
        g.Set("g", "c", body=g.Aim("Jam")),
        g.Progressed("g", "receipt", ref="proof.1"),
        *(n.Queued(key, "c", "news", body=words) for key in ("seen", "untold")),
        n.Queued("asking", "c", "question", body=words),
        n.Queued("offer", "c", "suggestion", body=words),
        *map(n.Seen, ("seen", "asking", "offer")),
    )
    keeper = retention(past)
    past.record("late", e.Ended("completed"))
    past.record("old", e.Rewound())  # A restore is no change by the owner.
    position, chat = past.store.position(), past.store.chat("c").changed_at

    foreseen = asyncio.run(keeper.prune(365, dry_run=True))
    assert (past.store.position(), pruned(past)) == (position, [])
    assert asyncio.run(keeper.prune(365)) == foreseen
    assert pruned(past) == ["child", "old", "parent"]
    assert [one.id for one in past.notices.all() if one.words != words] == ["seen"]
    assert (past.store.position(), past.store.chat("c").changed_at) == (position + 3, chat)
    assert (verify(past.place).faults, past.store.last("redactions")) == ([], None)

    again = asyncio.run(keeper.prune(365))
    assert (again.tasks, again.notices, past.store.position()) == (0, 0, position + 3)
    lists = past.store.listings(), past.notices.all(), past.store.used(0, past.now())
    past.rebuild_lists()
    assert (past.store.listings(), past.notices.all(), past.store.used(0, past.now())) == lists


def test_the_daily_round_goes_by_the_setting_and_a_pause_and_drops_empty_folders(past):
    past.errand("done")
    past.errand("open", ending=None)
    keeper, computer = retention(past), past.path.with_name("computer")
    for folder in ("tasks/done", "tasks/open", "undo/done.1", "undo/done.2/kept"):
        (computer / folder).mkdir(parents=True)
    outcomes = []
    for key, value in (("keep_days", "0"), ("keep_days", "401"), ("paused", "true"),
                       ("keep_days", "399"), ("paused", "false")):  # fmt: skip
        past.arrange(SettingChanged(key, value))
        asyncio.run(keeper.daily())
        outcomes.append(pruned(past))
        assert sorted(one.name for one in computer.glob("*/*")) == ["done.2", "open"]
    assert outcomes == [[], [], [], [], ["done"]]


def test_no_copy_of_the_ledger_outlasts_a_pruning_or_its_month(past):
    past.errand("done")
    keeper, folder = retention(past), past.path.with_name("copies")
    folder.mkdir()
    for name in ("before-update.db", "ledger-0003.db", "ledger-0004.db"):
        (folder / name).touch()
        os.utime(folder / name, None if "4" in name else (0, past.now() - 31 * DAY))
    asyncio.run(keeper.daily())
    asyncio.run(keeper.prune(401))
    asyncio.run(keeper.prune(365, dry_run=True))
    assert os.listdir(folder) == ["ledger-0004.db"]
    (folder / "before-update.db").touch()
    asyncio.run(keeper.prune(365))
    assert os.listdir(folder) == []


def test_the_next_start_finishes_a_round_that_was_cut_short(past, tmp_path):
    async def broken():
        raise OSError("The power is gone.")

    async def start():
        async with retention(past).running(daemon=False):
            pass

    past.errand("old")
    past.errand("spared", ending=None)
    computer, outside = past.path.with_name("computer"), tmp_path / "outside"
    for folder in (outside, computer / "tasks/old", computer / "tasks/spared"):
        folder.mkdir(parents=True)
        (folder / "file").touch()
    (computer / "tasks/old/link").symlink_to(outside)
    deep = os.open(computer / "tasks/old", os.O_RDONLY)
    for _ in range(1100):  # Past Python's limit of recursion.
        os.mkdir("deeper", dir_fd=deep)
        deep, above = os.open("deeper", os.O_RDONLY, dir_fd=deep), deep
        os.close(above)
    os.fchmod(deep, 0)
    os.close(deep)

    with pytest.raises(OSError, match="power"):
        asyncio.run(retention(past, broken).prune(365))
    (computer / "pruning/spared").mkdir()  # As if it had died before that task's transaction.
    (computer / "pruning/old/0/half").mkdir(parents=True)  # And in the midst of a removal.
    asyncio.run(start())
    left = sorted(str(path.relative_to(computer)) for path in computer.glob("*/**/*"))
    assert (left, os.listdir(outside)) == (["tasks/spared", "tasks/spared/file"], ["file"])


@pytest.mark.usefixtures("on_both")
def test_a_pruned_task_leaves_no_words_and_every_view_says_so(alone, model, tmp_path):
    (share := tmp_path / "share").mkdir(mode=0o777)
    share.chmod(0o777)
    alone.cli("share", "add", share, "--writable")
    model.script(
        call("artifact_make", kind="markdown", title="Jam", content="Boil it."),
        call("shell", command="echo quinces | tee note > /shared/share/list"),
        call("share_apply", folder="/shared/share"),
        "The quinces are listed.",
    )
    model.script(Response(b"No quinces.", 400), when="badly")

    async def a_year_ago():
        (clock := inproc.Clock()).ahead = -400 * DAY
        async with inproc.hosted(alone.env, clock=clock) as host:
            done = await inproc.run(host, "List the quinces.", id="done", chat="jam")
            failed = await inproc.run(host, "Peel quinces badly.", id="failed")
            assert (done.receipts[0].can_undo, failed.state) == (True, "failed"), model.results
            host.ledger.arrange(*(n.Seen(one.id) for one in host.ledger.notices.all()))

    def searches():
        found = alone.api("GET", "/memories/search?query=quinces&among=chats")["found"]
        return bool(found), bool(alone.api("GET", "/activity?words=quinces")["entries"])

    asyncio.run(a_year_ago())
    (memo := alone.home / f"vault/{b'browser done'.hex()}.secret").touch()
    alone.up()
    before, usage = alone.task("done"), alone.api("GET", "/usage?days=366")
    assert searches() == (True, True)
    assert "keep_days is off" in alone.cli("prune", code=1).stderr
    assert "6mo" in alone.cli("prune", "--older-than", "6m", code=2).stderr
    assert "would prune 2 tasks" in alone.cli("prune", "--older-than", "1y", "--dry-run").stdout
    assert alone.json("prune", "--older-than", "1y", "--compact")["tasks"] == 2
    assert (b"quinces" in alone.stored_bytes(), memo.exists()) == (False, False)
    assert (searches(), os.listdir(alone.home / "computer/undo")) == ((False, False), [])

    after = alone.task("done")
    assert [after[key] for key in ("spent", "artifacts")] == [before["spent"], before["artifacts"]]
    assert (after["pruned"], alone.api("GET", "/usage?days=366")) == (True, usage)
    assert [(x["summary"], x["outcome"], x["can_undo"]) for x in after["receipts"]] == [
        ("share_apply [pruned]", "done", False)
    ]
    for command in (["show", "done"], ["log", "done"], ["tasks"], ["activity"]):
        printed = alone.cli(*command).stdout
        assert ("pruned" in printed, "forgotten" in printed) == (True, False), printed
    for command in (("resume", "failed"), ("undo", "done")):
        assert "was pruned" in alone.cli(*command, code=1).stderr
    for page in ("/tasks/done", "/tasks/failed", "/chats/jam", "/chats/failed", "/activity"):
        with alone.request("GET", page) as response:
            html = response.read().decode()
        assert (response.status, "[pruned]" in html, "/resume" in html) == (200, True, False), page
    assert alone.json("audit", "verify")["faults"] == []
