"""A host is frozen in mid-effect, fenced and replaced. Then it wakes, and the servers are asked."""

import contextlib
import datetime as dt
import os
import re
import sqlite3

import pytest

from errandry.api import shapes as s
from errandry.api.accounts.shapes import NewAccount
from errandry.core.errors import Conflict
from errandry.core.tenancy import Tenancy
from tests.support.dav import Radicale
from tests.support.mail import PASSWORD, Dovecot, Smtp
from tests.support.mailroom import OLD_SERVER
from tests.support.office import EVENT_ID, MAIL_ID, event, last_result, mail
from tests.support.owner import eventually
from tests.support.replaced import Sleep, Turn, Wire
from tests.support.web import Site, call

MAY_WAKE = "may only be paused, and could still carry it out"
LETTER = {"to": ["sam@work.test"], "subject": "Hello", "body": "See you."}
DENTIST = {"title": "Dentist", "start": "2040-03-02T10:00Z"}
START = dt.datetime(2040, 3, 2, 10, tzinfo=dt.UTC)
HOUR = START, START + dt.timedelta(hours=1)


def on_the_mail(tool, **arguments):
    return (
        call("mail_search"),
        lambda messages: call(tool, ids=MAIL_ID.findall(last_result(messages)), **arguments),
    )


class Scene:
    """One owner, with accounts on servers that all tests share."""

    def __init__(self, folder, postgres, model, servers, dovecot, radicale):
        self.model, self.servers, self.imap, self.dav = model, servers, dovecot, radicale
        self.sleep, self.home, self.turns = Sleep(), folder / "home", []
        self._url, self._name, self._ports = postgres.url, postgres.name("doubt"), [model.port]
        self.me = f"{self._name}@home.test"
        self._env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "ERRANDRY_HOME": str(self.home),
            "ERRANDRY_MODEL": "openai:scripted",
            "ERRANDRY_MODEL_URL": model.base_url,
        }

    def open(self, *ports, contested=False, daemon=True):
        self._ports += ports
        reachable = frozenset(f"127.0.0.1:{port}" for port in self._ports)
        terms = Tenancy("ada", "http://ada.localhost", reachable=reachable, contested=contested)
        for earlier in self.turns:
            earlier.replaced = True
        self.turns.append(Turn(self._env, self._url, self._name, terms, daemon))
        self.old, self.new = self.turns[0], self.turns[-1]
        return self.new

    def with_mail(self):
        self.smtp, self.wire = self.servers(Smtp()), self.servers(Wire(self.imap.port, self.sleep))
        self.imap.deliver(self.me, mail("Offer"))
        self.open(self.smtp.port, self.wire.port)
        self._connect("mail", smtp=self.smtp.url, imap=f"imap://127.0.0.1:{self.wire.port}")

    def with_calendar(self):
        self.calendar = self.dav.user(self.me, PASSWORD).calendar()
        self.open(self.dav.port)
        self._connect("calendar", url=self.dav.url)

    def interrupt(self, *steps, at):
        """Run an errand until bytes on the wire, or an entry in the journal, are as `at`."""
        old, cards = self.old, self.old.operations.cards
        self.model.script(*steps)
        if isinstance(at, bytes):
            self.wire.word = at
        else:
            old.do(old.freeze, self.sleep, at)

        def approve():
            for card in old.operations.tasks.show("errand").cards:
                cards.approve(card.id, s.Approval())

        old.begin(old.operations.tasks.start, s.NewTask("Do it.", id="errand"))
        self._await_sleep(approve)

    def take_over(self, contested=True):
        """The receipt, once a new host has done what it can."""
        return self.open(contested=contested).settled("errand").receipts[-1]

    def undo(self, receipt):
        return self.new.do(self.new.operations.tasks.undo, receipt.op).receipts[-1]

    def wake(self):
        self.old.go_on(self.sleep)

    def folders(self):
        return {name: len(held) for name, held in self.imap.everything(self.me).items() if held}

    def titles(self):
        return [re.search("SUMMARY:(.*)", text)[1] for text in self.calendar.items().values()]

    def puts(self):
        return [one[3] for one in self.dav.requests if one[:2] == (self.me, "PUT")]

    def close(self):
        self.sleep.over.set()
        for turn in reversed(self.turns):
            turn.close()

    def _connect(self, service, **urls):
        account = NewAccount(service, self.me, password=PASSWORD, **urls)
        (outcome,) = self.old.do(self.old.operations.accounts.connect, account)
        assert outcome.status == "connected", outcome

    def _await_sleep(self, meanwhile):
        asked = [self.old.begin(meanwhile)]

        def asleep():
            if asked[-1].done() and not self.sleep.begun.is_set():
                asked.append(self.old.begin(meanwhile))
            return self.sleep.begun.is_set()

        eventually(asleep)


@pytest.fixture(scope="module")
def dovecot():
    with contextlib.closing(Dovecot()) as server:
        yield server


@pytest.fixture(scope="module")
def radicale():
    with contextlib.closing(Radicale()) as server:
        yield server


@pytest.fixture
def scene(tmp_path, postgres, model, servers, dovecot, radicale):
    with contextlib.closing(Scene(tmp_path, postgres, model, servers, dovecot, radicale)) as made:
        yield made


@pytest.mark.parametrize(
    ("at", "outcome", "sent_by_then"),
    [("started", "done", 1), ("smtp", "unknown", 0), (b"APPEND", "done", 1)],
)
def test_a_mail_goes_once_and_is_filed_once(scene, at, outcome, sent_by_then):
    scene.with_mail()
    scene.interrupt(call("mail_send", **LETTER), at=at)
    receipt = scene.take_over()
    assert (receipt.outcome, len(scene.smtp.envelopes)) == (outcome, sent_by_then)
    assert (MAY_WAKE in receipt.evidence) == (outcome == "unknown")
    assert scene.folders().get("Sent", 0) == (at == "started")
    scene.wake()
    assert len(scene.smtp.envelopes) == 1
    assert scene.folders().get("Sent", 0) == (at != "smtp")


def test_the_doubt_outlasts_its_host_and_the_model_is_told_of_it(scene):
    scene.with_mail()
    scene.interrupt(call("mail_draft", **LETTER), at=b"APPEND")
    with contextlib.closing(sqlite3.connect(scene.home / "activity.db")) as old_index:
        old_index.execute("BEGIN EXCLUSIVE")
        scene.open(contested=True, daemon=False).close()
        receipt = scene.take_over(contested=False)
        assert scene.new.do(scene.new.operations.activity.search).errands
    assert (receipt.outcome, scene.folders()) == ("unknown", {"INBOX": 1})
    assert "not in the Drafts folder. It was not tried again" in receipt.evidence

    scene.new.do(scene.new.operations.tasks.resolve, receipt.op, s.Resolution(happened=False))
    scene.new.settled("errand")
    assert MAY_WAKE in scene.model.results[0]
    scene.wake()
    assert scene.folders() == {"INBOX": 1, "Drafts": 1}


def test_a_move_is_finished_and_stays_undone(scene):
    scene.with_mail()
    scene.interrupt(*on_the_mail("mail_move", folder="archive"), at=b"UID MOVE")
    receipt = scene.take_over()
    assert (receipt.outcome, scene.folders()) == ("done", {"Archive": 1})
    scene.undo(receipt)
    scene.wake()
    assert scene.folders() == {"INBOX": 1}


@pytest.mark.parametrize(("contested", "outcome"), [(True, "unknown"), (False, "done")])
def test_a_move_by_copying_is_doubled_unless_it_is_contested(scene, contested, outcome):
    scene.imap = scene.servers(Dovecot(capabilities=OLD_SERVER))
    scene.with_mail()
    scene.interrupt(*on_the_mail("mail_move", folder="archive"), at=b"UID COPY")
    scene.imap.deliver(scene.me, mail("Keeps an expunge away"), flags=["\\Deleted"])
    assert scene.take_over(contested).outcome == outcome
    scene.wake()
    assert scene.folders()["Archive"] == (1 if contested else 2)


def test_a_flag_is_set_without_a_question_and_its_undo_warns(scene):
    scene.with_mail()
    scene.interrupt(*on_the_mail("mail_flag", mark="starred"), at="earlier")
    receipt = scene.take_over()
    assert receipt.outcome == "done"
    assert scene.imap.messages(scene.me)[0].flags == {"\\Flagged"}
    assert "could still come back" in scene.undo(receipt).evidence


def test_an_event_is_added_once(scene):
    scene.with_calendar()
    scene.interrupt(call("calendar_create", **DENTIST), at="event")
    assert scene.take_over().outcome == "done"
    scene.wake()
    assert (scene.titles(), scene.puts()) == (["Dentist"], [201, 412])


@pytest.mark.parametrize("hindrance", ["guests", "refused", "forbidden"])
def test_an_event_that_is_not_added_again_is_never_called_failed(scene, hindrance):
    scene.with_calendar()
    guests = ["sam@work.test"] * (hindrance == "guests")
    scene.interrupt(call("calendar_create", **DENTIST, guests=guests), at="event")
    if hindrance == "refused":
        scene.calendar.put(event("Dentist", *HOUR))
    if hindrance == "forbidden":
        between = scene.open(contested=True, daemon=False)
        between.do(between.host.background.connectors.set_read_only, f"calendar:{scene.me}", True)
        between.close()
    receipt = scene.take_over()
    assert (receipt.outcome, receipt.evidence.count(MAY_WAKE), scene.puts()) == ("unknown", 1, [])
    scene.wake()
    assert scene.puts() == [201]


def test_a_change_to_an_event_is_finished_and_stays_undone(scene):
    def rename(messages):
        return call("calendar_change", id=EVENT_ID.search(last_result(messages))[0], title="Tea")

    scene.with_calendar()
    scene.calendar.put(event("Lunch", *HOUR))
    scene.interrupt(call("calendar_agenda", period="2040-03-02"), rename, at="event")
    receipt = scene.take_over()
    assert (receipt.outcome, scene.titles()) == ("done", ["Tea"])
    scene.undo(receipt)
    scene.wake()
    assert (scene.titles(), scene.puts()[-1]) == (["Lunch"], 412)


def test_an_undo_that_was_under_way_is_left_to_the_owner(scene):
    scene.with_mail()
    scene.model.script(call("mail_draft", **LETTER))
    scene.old.do(scene.old.operations.tasks.start, s.NewTask("Do it.", id="errand"))
    (receipt,) = scene.old.settled("errand").receipts
    scene.wire.word = b"UID STORE"
    scene.old.begin(scene.old.operations.tasks.undo, receipt.op)
    eventually(scene.sleep.begun.is_set)
    receipt = scene.take_over()
    assert (receipt.unsettled, MAY_WAKE in receipt.evidence) == ("errand.2", True)
    with pytest.raises(Conflict, match="cannot be undone"):
        scene.undo(receipt)
    scene.wake()
    assert scene.folders() == {"INBOX": 1}


def test_a_published_artifact_is_not_replaced_by_a_late_one(scene):
    scene.open()
    scene.interrupt(
        call("artifact_make", kind="markdown", title="Plan", content="Go."), at="started"
    )
    assert scene.open(contested=True).settled("errand").state == "completed"
    (version,) = (scene.home / "artifacts").glob("*/1")
    (version / "witness").touch()
    scene.wake()
    assert (version / "witness").exists()


def test_the_post_of_a_command_is_left_to_the_owner(scene):
    site = scene.servers(Site())
    old = scene.open(site.port)
    old.do(old.operations.setup.allow, s.NewAddress(site.endpoint))
    scene.interrupt(call("shell", command=f"curl -s -d one {site.url}/order"), at="started")
    receipt = scene.take_over()
    assert (receipt.outcome, MAY_WAKE in receipt.evidence, site.writes) == ("unknown", True, [])
    scene.wake()
    assert site.writes == [("POST", "/order", b"one")]
