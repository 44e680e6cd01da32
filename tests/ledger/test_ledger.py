import contextlib
import sqlite3
import time
from decimal import Decimal

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from errandry.core import arrangements as a
from errandry.core import events as e
from errandry.core.conversation import Call, Said, Turn, Usage
from errandry.core.errors import Conflict, ErrandryError
from errandry.core.labels import private
from errandry.core.limits import Budget
from errandry.core.notices.notice import Queued, Words
from errandry.core.routines import events as r
from errandry.core.timing import Every, Timing
from errandry.core.tool import Action, Effect
from errandry.ledger import schema
from errandry.ledger.audit import verify
from errandry.ledger.ledger import Ledger
from errandry.ledger.store import StorageError, Store


@pytest.fixture
def path(tmp_path):
    return tmp_path / "ledger.db"


@pytest.fixture
def reopen(path):
    with contextlib.ExitStack() as stack:
        yield lambda: Ledger(stack.enter_context(contextlib.closing(Store(path))), time.time)


@pytest.fixture
def ledger(reopen):
    ledger = reopen()
    ledger.open("t", e.Opened("c", Budget(9, Decimal(1)), body=e.Request("my diagnosis\0 ✓")))
    ledger.record(
        "t",
        e.Replied("m", 1, 1, body=e.Exchange(Turn("", (Call("1", "send", "{}"),)))),
        e.Proposed("t.1", "send", "d", Effect.OUTWARD, body=e.Proposal("{}", Action("Send"))),
        e.Decided("t.1", "allow", "granted", body="A grant covers it."),
        e.Started("t.1"),
        e.Done("t.1", private("mail"), body=e.Report("sent")),
        also=[a.SettingChanged("name", "Ines")],
    )
    return ledger


def sql(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def test_state_after_a_reopen_is_what_it_was(ledger, reopen):
    again = reopen()
    assert again.task("t") == ledger.task("t")
    assert again.transcript("t") == ledger.transcript("t")
    assert again.standing == ledger.standing


def test_a_stale_writer_is_stopped_and_then_sees_the_truth(ledger, reopen):
    reopen().record("t", e.OwnerSaid("first"))
    with pytest.raises(Conflict, match="Another writer"):
        ledger.record("t", e.OwnerSaid("second"), also=[a.SettingChanged("name", "Other")])
    assert ledger.transcript("t").messages()[-1] == Said("first")
    assert ledger.standing.settings.name == reopen().standing.settings.name == "Ines"


def test_a_batch_with_one_forbidden_event_leaves_no_trace(ledger, reopen):
    with pytest.raises(Conflict):
        ledger.record("t", e.OwnerSaid("hello"), e.Started("t.1"))
    assert ledger.task("t") == reopen().task("t")
    assert ledger.task("t").seq == 6


def test_erasing_every_body_keeps_the_fold_and_the_chain(ledger, reopen, path):
    sql(path, "UPDATE events SET body = NULL, salt = NULL")
    assert reopen().task("t") == ledger.task("t")
    assert {fault.rpartition(" is ")[2] for fault in verify(path).faults} == {"gone, unrecorded."}
    assert "diagnosis" not in str(sql(path, "SELECT * FROM events"))


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ("UPDATE events SET body = '\"x\"' WHERE seq = 4", "the body of event 4 was changed"),
        ("UPDATE events SET at = 0 WHERE seq = 4", "the chain breaks at event 4"),
        ("DELETE FROM events WHERE seq = 3", "the chain breaks at event 4"),
    ],
)
def test_a_changed_or_missing_event_is_found(ledger, path, change, fault):
    sql(path, change)
    assert verify(path).faults[-1] == f"task/t: {fault}."


def test_the_task_list_can_be_rebuilt_from_the_events(ledger, path):
    before = ledger.store.listings()
    sql(path, "DELETE FROM tasks")
    ledger.rebuild_lists()
    assert ledger.store.listings() == before != []


def test_a_lease_has_one_holder_until_it_expires_or_is_released(ledger):
    claim = ledger.store.claim
    assert [claim("t", "a", 0, 10), claim("t", "b", 5, 10), claim("t", "a", 6, 10)] == [
        True,
        False,
        True,
    ]
    assert [claim("t", "b", 15, 10), claim("t", "b", 16, 10), claim("t", "a", 17, 10)] == [
        False,
        True,
        False,
    ]
    ledger.store.release("t", "b")
    assert claim("t", "a", 18, 10)


def test_the_migrations_build_the_schema_that_a_fresh_home_gets():
    with sa.create_engine("sqlite://").begin() as connection:
        schema.migrate(connection)
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == schema.REVISIONS[-1]


def test_a_home_from_a_newer_release_is_refused(ledger, reopen, path):
    sql(path, "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(ErrandryError, match="Upgrade first"):
        reopen()


def test_a_file_that_is_no_database_is_named_and_left_alone(reopen, path):
    path.write_text("not a database " * 100)
    with pytest.raises(StorageError, match=r"ledger\.db"):
        reopen()
    assert path.read_text().startswith("not a database")


def test_a_home_of_the_first_revision_opens_whole_with_its_use_of_models(ledger, reopen, path):
    usage = Usage(input=700, output=30)
    ledger.record("t", e.Replied("m", 5, usage=usage, cost=Decimal("0.25")))
    before = ledger.store.listings(), ledger.store.used(0, time.time() + 1)
    for index in ("turns", "state", "busy"):
        sql(path, f"DROP INDEX tasks_{index}")
    for table in ("kept", "calls", "chats", "in_force"):
        sql(path, f"DROP TABLE {table}")
    sql(path, "ALTER TABLE tasks DROP COLUMN routine")
    sql(path, "ALTER TABLE tasks DROP COLUMN parent")
    sql(path, "UPDATE alembic_version SET version_num = '0001'")

    again = reopen()
    assert (again.store.listings(), again.store.used(0, time.time() + 1)) == before
    assert before[1] == [("", "m", 2, 700, 30, 250_000_000, 1)]
    assert (again.task("t"), verify(path).faults) == (ledger.task("t"), [])


def test_books_commit_with_a_task_drop_a_repeat_and_can_be_rebuilt(ledger, reopen, path):
    notice = Queued("n", "c", "news", body=Words("It fell."))
    made = r.Made("r", "c", body=r.Terms("schedule", "Stretch", Timing(Every(60, 0), "UTC")))
    with pytest.raises(Conflict):
        ledger.record("t", e.OwnerSaid("lost"), also=[notice, r.Paused("r")])
    assert (ledger.notices.all(), reopen().task("t").owner_spoke) == ([], 0)

    ledger.record("t", e.OwnerSaid("kept"), also=[notice, made, notice, r.Paused("r", "Holiday")])
    assert [event for _, event in ledger.notices.history("n")] == [notice]
    queued = ledger.notices.get("n")
    earlier = [ledger.notices.all(made_before=queued.made_at + late) for late in (0, 1)]
    assert earlier == [[], [queued]]
    before = sql(path, "SELECT * FROM kept ORDER BY id")
    sql(path, "DELETE FROM kept")
    reopen().rebuild_lists()
    assert (len(before), sql(path, "SELECT * FROM kept ORDER BY id")) == (2, before)
    assert verify(path).faults == []
