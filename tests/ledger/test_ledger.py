import contextlib
import functools
import time
from decimal import Decimal

import pytest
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
from errandry.ledger.database import StorageError
from errandry.ledger.ledger import Ledger
from errandry.ledger.store import Kept, Store

_KEPT = f"SELECT {', '.join(Kept._fields)} FROM kept ORDER BY id"
_COLLATIONS = """
SELECT DISTINCT collation_name FROM information_schema.columns
WHERE table_schema = current_schema() AND data_type = 'text' AND table_name != 'writer'
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "ledger.db"


@pytest.fixture
def reopen(path, ledgers):
    with contextlib.ExitStack() as stack:

        def reopen():
            store = stack.enter_context(contextlib.closing(Store(ledgers.at(path))))
            return Ledger(store, time.time)

        yield reopen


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


@pytest.fixture
def sql(path, ledgers):
    return functools.partial(ledgers.sql, path)


def test_state_after_a_reopen_is_what_it_was(ledger, reopen):
    again = reopen()
    assert again.task("t") == ledger.task("t")
    assert again.transcript("t") == ledger.transcript("t")
    assert again.standing == ledger.standing


@pytest.mark.parametrize("ledgers", ["sqlite"], indirect=True)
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


def test_erasing_every_body_keeps_the_fold_and_the_chain(ledger, reopen, sql):
    sql("UPDATE events SET body = NULL, salt = NULL")
    assert reopen().task("t") == ledger.task("t")
    assert {fault.rpartition(" is ")[2] for fault in verify(ledger.store.database).faults} == {
        "gone, unrecorded."
    }
    assert "diagnosis" not in str(sql("SELECT * FROM events"))


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ("UPDATE events SET body = '\"x\"' WHERE seq = 4", "the body of event 4 was changed"),
        ("UPDATE events SET at = 0 WHERE seq = 4", "the chain breaks at event 4"),
        ("DELETE FROM events WHERE seq = 3", "the chain breaks at event 4"),
    ],
)
def test_a_changed_or_missing_event_is_found(ledger, sql, change, fault):
    sql(change)
    assert verify(ledger.store.database).faults[-1] == f"task/t: {fault}."


def test_the_task_list_can_be_rebuilt_from_the_events(ledger, sql):
    before = ledger.store.listings()
    sql("DELETE FROM tasks")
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


def test_the_migrations_build_the_schema_that_a_fresh_home_gets(ledgers, path, reopen, sql):
    def migrate(connection):
        schema.migrate(connection)
        context = MigrationContext.configure(connection)
        differences = compare_metadata(context, schema.metadata)
        assert [one for one in differences if "Table('writer'" not in str(one)] == []
        assert context.get_current_revision() == schema.REVISIONS[-1]
        if ledgers.url:
            assert connection.exec_driver_sql(_COLLATIONS).scalars().all() == ["C"]

    database = reopen().store.database
    sql("; ".join(f"DROP TABLE {name}" for name in (*schema.metadata.tables, "alembic_version")))
    database.write(migrate)


def test_a_home_from_a_newer_release_is_refused(ledger, reopen, sql):
    sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(ErrandryError, match="Upgrade first"):
        reopen()


@pytest.mark.parametrize("ledgers", ["sqlite"], indirect=True)
def test_a_file_that_is_no_database_is_named_and_left_alone(reopen, path):
    path.write_text("not a database " * 100)
    with pytest.raises(StorageError, match=r"ledger\.db"):
        reopen()
    assert path.read_text().startswith("not a database")


def test_a_home_of_the_first_revision_opens_whole_with_its_use_of_models(ledger, reopen, sql):
    usage = Usage(input=700, output=30)
    ledger.record("t", e.Replied("m", 5, usage=usage, cost=Decimal("0.25")))
    before = ledger.store.listings(), ledger.store.used(0, time.time() + 1)
    for index in ("turns", "state", "busy"):
        sql(f"DROP INDEX tasks_{index}")
    for table in ("kept", "calls", "chats", "in_force"):
        sql(f"DROP TABLE {table}")
    sql("ALTER TABLE tasks DROP COLUMN routine")
    sql("ALTER TABLE tasks DROP COLUMN parent")
    sql("UPDATE alembic_version SET version_num = '0001'")

    again = reopen()
    assert (again.store.listings(), again.store.used(0, time.time() + 1)) == before
    assert before[1] == [("", "m", 2, 700, 30, 250_000_000, 1)]
    assert (again.task("t"), verify(ledger.store.database).faults) == (ledger.task("t"), [])


def test_books_commit_with_a_task_drop_a_repeat_and_can_be_rebuilt(ledger, reopen, sql):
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
    before = sql(_KEPT)
    sql("DELETE FROM kept")
    reopen().rebuild_lists()
    assert (len(before), sql(_KEPT)) == (2, before)
    assert verify(ledger.store.database).faults == []
