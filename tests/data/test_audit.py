from itertools import product

import pytest

from errandry.core import arrangements as a
from errandry.core.notices.notice import Queued, Seen, Words
from errandry.ledger.audit import verify


@pytest.fixture
def log(past):
    """Positions: task a 1 to 3, a setting 4, task b 5 to 7, a notice 8 and 9."""
    past.errand("a")
    past.arrange(a.SettingChanged("name", "Ines"))
    past.errand("b")
    past.arrange(Queued("n", "c", "news", body=Words("Hello")), Seen("n"))
    return past


OF_A_FILE = {
    "UPDATE events SET at = 'x' WHERE position = 2": ["task/a: the chain breaks at event 2."],
    "UPDATE events SET body = CAST(x'ff' AS TEXT) WHERE position = 3": [
        "task/a: the body of event 3 was changed."
    ],
}
DAMAGE = {
    "UPDATE events SET body = NULL WHERE position = 1": [
        "task/a: the body of event 1 is gone, unrecorded."
    ],
    "UPDATE events SET body = NULL, salt = 'pruned' WHERE position = 1": [
        "task/a: event 1 is marked as pruned, but its task is not."
    ],
    "UPDATE events SET body = NULL, salt = 'pruned' WHERE position = 6": [
        "task/b: event 2 is marked as pruned, but its task is not."
    ],
    "DELETE FROM events WHERE position = 4": [
        "Position 4 is gone from the log.",
        "setting/name: event 1 is listed as in force, but is gone.",
    ],
    "DELETE FROM events WHERE position = 9": [
        "notice/n: it does not end with event 2, as its list says."
    ],
    "DELETE FROM events WHERE position > 4": [
        "task/b: it is listed, but its events are gone.",
        "notice/n: it is listed, but its events are gone.",
        "task/b: event 2 was counted as a model call, but is gone.",
    ],
    "DELETE FROM events WHERE position > 6; DELETE FROM kept": [
        "task/b: the event that last changed its state is gone."
    ],
    "DELETE FROM tasks WHERE id = 'a'": ["task/a: it is missing from the list of tasks."],
}


@pytest.mark.parametrize(
    ("ledgers", "change"),
    [*product(["sqlite"], OF_A_FILE), *product(["sqlite", "postgresql"], DAMAGE)],
    indirect=["ledgers"],
)
def test_each_fault_is_named(log, change):
    log.sql(change)
    verdict = verify(log.place)
    assert (verdict.ok, verdict.faults) == (False, (DAMAGE | OF_A_FILE)[change])


def test_a_digest_outlasts_erasures_and_shows_a_cut_that_nothing_else_does(log):
    noted = verify(log.place).digest
    first, _, last = log.store.read("task/b")
    log.redact({first: '{"text":"[forgotten]"}', last: None})
    log.prune("a")
    log.prune_notices(["n"])
    later = verify(log.place, noted)
    assert (later.faults, later.matches, later.erased, later.events) == ([], True, 5, 11)
    assert (later.reworded, verify(log.place, later.digest).reworded) == (1, 0)

    log.arrange(a.SettingChanged("name", "Inês"))
    noted = verify(log.place).digest
    log.sql("DELETE FROM events WHERE position = 12; DELETE FROM in_force")
    assert verify(log.place).ok
    assert "no longer reaches position 12" in verify(log.place, noted).faults[0]
    log.arrange(a.SettingChanged("zone", "UTC"))
    assert "is not what it was up to position 12" in verify(log.place, noted).faults[0]


@pytest.mark.parametrize("ledgers", ["sqlite"], indirect=True)
def test_the_command_works_on_a_home_that_no_host_can_open(log, alone):
    noted = alone.json("audit", "verify")["digest"]
    assert "it is what it was" in alone.cli("audit", "verify", "--against", noted).stdout
    assert "no digest" in alone.cli("audit", "verify", "--against", "9", code=1).stderr

    log.arrange(*(a.SettingChanged("name", f"{n} " * 100) for n in range(100, 200)))
    log.sql("UPDATE events SET body = '\"x\"' WHERE position = 109")
    log.store.close()
    content = bytearray(log.path.read_bytes())
    page = content.index(b"150 150 ") // 4096 * 4096
    content[page : page + 4096] = bytes(4096)
    log.path.write_bytes(content)
    faults = alone.json("audit", "verify", code=1)["faults"]
    assert "damaged in the file" in faults[0]
    assert "setting/name: the body of event 101 was changed." in faults

    log.path.write_bytes(b"no database" * 1000)
    assert "not a database" in alone.cli("audit", "verify", code=1).stdout
