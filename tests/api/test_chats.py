import contextlib
import random
import sqlite3
from decimal import Decimal

import pytest

from errandry.api.chats import ChatEdit, Chats, ChatView
from errandry.api.shapes import moment
from errandry.core import events as e
from errandry.core.errors import InvalidInput, NotFound
from errandry.core.limits import Budget
from errandry.core.notices.notice import Queued, Words
from errandry.ledger.audit import verify
from errandry.ledger.ledger import Ledger
from errandry.ledger.store import Store

START = 1_800_000_000


class Home:
    def __init__(self, path):
        self.path, self.now = path, START
        self.open()

    def open(self):
        self.ledger = Ledger(Store(self.path), lambda: self.now)
        self.chats = Chats(self.ledger)

    def start(self, task, chat, *events, routine="", after=1):
        self.now += after
        request = e.Request(f"Errand {task}")
        self.ledger.open(task, e.Opened(chat, Budget(9, Decimal(1)), body=request, routine=routine))
        self.ledger.record(task, *events)

    def titles(self, **options):
        return [chat.title for chat in self.chats.all(**options)]

    def sql(self, script):
        with contextlib.closing(sqlite3.connect(self.path)) as db:
            db.executescript(script)


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / "ledger.db")
    yield home
    home.ledger.store.close()


@pytest.fixture
def used(home):
    home.start("a", "trip", e.Ended("completed"))
    home.start("b", "main")
    home.start("c", "trip", e.Asked("Which day?"))
    home.start("d", "trip")
    home.start("lone", "lone")
    home.start("joined", "joined", e.Ended("completed"))
    home.start("e", "joined", e.Ended("failed"))
    home.start("run", "main", e.Ended("completed"), routine="r")
    return home


def test_chats_are_listed_latest_first_with_what_is_open_in_them(used):
    assert used.chats.all() == [
        ChatView("joined", "Errand joined", moment(START + 7), 0, 0, False),
        ChatView("trip", "Errand a", moment(START + 4), 1, 1, False),
        ChatView("main", "Main chat", moment(START + 2), 1, 0, False),
    ]
    assert [turn.id for turn in used.chats.turns("main")] == ["b"]
    used.now += 1
    used.ledger.record("b", e.Ended("completed"))
    assert used.titles(limit=1) == ["Main chat"]


def test_a_chat_that_is_not_listed_can_be_shown_if_anything_was_ever_in_it(home):
    home.start("lone", "lone")
    home.ledger.arrange(Queued("n", "prices", "news", body=Words("It fell.")))
    shown = [home.chats.show(chat).title for chat in ("main", "lone", "prices")]
    assert (shown, home.chats.all()) == (["Main chat", "Errand lone", "prices"], [])
    with pytest.raises(NotFound, match="no chat 'other'"):
        home.chats.edit("other", ChatEdit(title="Other"))


def test_a_chat_is_renamed_and_archived_and_a_new_errand_brings_it_back(used):
    used.chats.edit("trip", ChatEdit(" Lisbon\n in May ", archived=True))
    used.ledger.record("d", e.Ended("completed"))
    used.start("run2", "trip", routine="r")
    assert used.titles(archived=True) == ["Lisbon in May"]
    assert used.titles() == ["Errand joined", "Main chat"]
    used.start("f", "trip")
    assert (used.titles(archived=True), used.titles(limit=1)) == ([], ["Lisbon in May"])
    assert used.chats.edit("trip", ChatEdit(title="")).title == "Errand a"
    with pytest.raises(InvalidInput, match="main chat cannot be archived"):
        used.chats.edit("main", ChatEdit(archived=True))


def test_the_list_of_chats_can_be_rebuilt(used):
    used.chats.edit("trip", ChatEdit("Lisbon", archived=True))
    before = used.chats.all(), used.chats.all(archived=True)
    used.sql("DELETE FROM chats; DELETE FROM kept; DELETE FROM tasks")
    used.ledger.rebuild_lists()
    assert (used.chats.all(), used.chats.all(archived=True)) == before


def test_a_home_from_before_the_list_of_chats_opens_with_all_of_them(used):
    before = used.chats.all()
    used.ledger.store.close()
    used.sql("ALTER TABLE tasks DROP COLUMN parent")
    used.sql("DROP TABLE in_force")
    used.sql("DROP TABLE chats; UPDATE alembic_version SET version_num = '0002'")
    used.open()
    assert (used.chats.all(), verify(used.path).faults) == (before, [])


def test_paging_loses_and_repeats_nothing_however_close_the_times_are(home):
    dice = random.Random(5)
    for number in range(60):
        home.start(f"t{number}", "main", after=dice.choice([0, 0, 3e-7, 6e-7, 1e-6, 2e-6, 1]))
    for limit in (1, 2, 7):
        seen, before = [], None
        while page := home.chats.turns("main", limit, before):
            seen, before = seen + [turn.id for turn in page], page[-1].opened_at
        assert sorted(seen) == sorted(f"t{number}" for number in range(60))
    with pytest.raises(InvalidInput, match="1 to 500"):
        home.chats.turns("main", 0)
