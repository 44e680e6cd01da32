"""Coming events and changes to a calendar, on a real Radicale."""

import contextlib

import pytest
from msgspec.structs import replace

from errandry.core.errors import ErrandryError
from errandry.core.tool import Job
from errandry.tools.calendar import changes, coming
from errandry.tools.calendar.spec import Changes, Coming
from tests.support.calendar import NOW, ZONE, Diary, Provider, answering, at, ics
from tests.support.dav import Radicale
from tests.support.link import DirectLink
from tests.support.routines import DAY, HOUR

WEEKLY = "RRULE:FREQ=WEEKLY"


@pytest.fixture(scope="module")
def radicale():
    with contextlib.closing(Radicale()) as started:
        yield started


@pytest.fixture
def diary(radicale):
    return Diary(radicale)


def event(title, start, *more):
    return "|".join(
        (f"UID:{title}", f"SUMMARY:{title}", at("DTSTART", start), "DURATION:PT1H", *more)
    )


class Trigger:
    """Its first look is at eight on Monday 15 March."""

    def __init__(self, diary, args, link=None):
        self.diary, self.args, self.cursor, self.journal = diary, args, "", ""
        assert self.look(link=link) == []

    def look(self, after=0, link=None):
        job = Job("check", now=NOW.timestamp() + after, zone=ZONE, cursor=self.cursor)
        probe = coming if isinstance(self.args, Coming) else changes
        job = replace(job, account_cursor=self.journal)
        reading = probe.look(self.args, job, link or self.diary.new_link())
        self.cursor, self.again = reading.cursor, reading.look_again
        self.ids = [item.split()[1] for item in reading.items]
        words = (item.split(maxsplit=3)[3] for item in reading.items)
        return sorted(one.replace(f" ({ZONE})", "").replace("2027-", "") for one in words)

    def do(self, name, /, **arguments):
        """As Errandry's own tool, whose cursor the host keeps."""
        call = self.diary.plan(name, **arguments)
        call.job = replace(call.job, cursor=self.journal)
        self.journal = call.work().result.cursor
        return call


def test_an_event_is_told_at_its_minute_and_again_only_if_it_is_moved(diary):
    diary.calendar.put(ics(event("Too soon", "0315T0810")))
    diary.calendar.put(ics(event("Dentist", "0315T1000")))
    trigger = Trigger(diary, Coming(minutes=30))
    assert trigger.again == NOW.timestamp() + 1.5 * HOUR
    assert trigger.look(1.5 * HOUR - 1) == []
    assert trigger.look(1.5 * HOUR) == ["coming up: Mon 03-15 10:00-11:00 Dentist"]
    assert "Dentist" in diary.read(trigger.ids[0]).text
    assert trigger.look(1.6 * HOUR) == []
    diary.edit("0315T1000", "0315T1200")
    assert (trigger.look(1.7 * HOUR), trigger.again) == ([], NOW.timestamp() + 3.5 * HOUR)
    assert trigger.look(3.5 * HOUR) == ["coming up: Mon 03-15 12:00-13:00 Dentist"]


def test_repeats_and_whole_days_are_told_and_what_the_owner_will_not_attend_is_not(radicale):
    diary = Diary(radicale)
    diary.user = radicale.user("me@home.test")
    diary.calendar = diary.user.calendar()
    for one in (
        event("Class", "0316T0900", WEEKLY),
        event("Off", "0316T0900", "STATUS:CANCELLED"),
        event("Declined", "0316T0900", "ATTENDEE;PARTSTAT=DECLINED:mailto:me@home.test"),
        event("Slept through", "0315T1500"),
        "UID:day|SUMMARY:Birthday|DTSTART;VALUE=DATE:20270316",
    ):
        diary.calendar.put(ics(one))
    every, classes = Trigger(diary, Coming(minutes=0)), Trigger(diary, Coming(words="class"))
    assert every.look(DAY) == []
    assert every.look(DAY + HOUR + 5) == [
        "coming up: Tue 03-16 09:00-10:00 Class [repeats]",
        "coming up: Tue 03-16 all day Birthday",
    ]
    in_summer_time = 15 * DAY - HOUR / 2
    assert classes.look(in_summer_time) == ["coming up: Tue 03-30 09:00-10:00 Class [repeats]"]


def test_events_that_are_added_moved_and_removed_are_told_once(diary):
    names = [diary.calendar.put(ics(event(title, "0317T1000"))) for title in ("Gone", "Moved")]
    diary.calendar.put(ics(event("Class", "0316T0900", WEEKLY)))
    diary.calendar.put(ics(event("Renamed", "0318T1000")))
    trigger = Trigger(diary, Changes(days=30))
    diary.calendar.delete(names[0])
    diary.edit("0317T1000", "0319T1100", names[1])
    diary.edit(WEEKLY, f"{WEEKLY}\n{at('EXDATE', '0323T0900')}")
    diary.edit("SUMMARY:Renamed", "SUMMARY:Other words")
    diary.calendar.put(ics(event("New", "0320T1000")))
    diary.calendar.put(ics(event("Too far off", "0501T1000")))
    assert trigger.look(HOUR) == [
        "added: New, Sat 03-20 10:00-11:00",
        "moved: Moved, now Fri 03-19 11:00-12:00, was Wed 03-17 10:00-11:00",
        "removed: Class, Tue 03-23 09:00-10:00",
        "removed: Gone, Wed 03-17 10:00-11:00",
    ]
    cursor = trigger.cursor
    assert (trigger.look(20 * DAY), trigger.cursor) == ([], cursor)
    assert [trigger.look(days * DAY) for days in (40, 41, 200)] == [[], [], []]


@pytest.mark.parametrize("link", [DirectLink, Provider])
def test_errandrys_own_writes_are_no_change_but_the_owners_edits_of_them_are(diary, link):
    diary.link = link
    trigger = Trigger(diary, Changes())
    run = trigger.do("create", title="Run", start="Tuesday 7am", repeat="every Tuesday")
    swim = trigger.do("create", title="Swim", start="Wednesday 7am")
    assert trigger.look() == []
    trigger.do("change", id=diary.ids("23 March")[0], start="9am")
    trigger.do("change", id=swim.id, start="Thursday 7am")
    diary.edit("0318T07", "0318T06")
    assert trigger.look() == ["moved: Swim, now Thu 03-18 06:00-08:00, was Wed 03-17 07:00-08:00"]
    trigger.do("delete", id=run.id)
    assert trigger.look() == []
    diary.edit("0318T06", "0318T07")
    assert trigger.look() == ["moved: Swim, now Thu 03-18 07:00-08:00, was Thu 03-18 06:00-08:00"]


def test_a_write_that_is_not_yet_in_the_journal_is_known_by_its_witness(diary):
    trigger = Trigger(diary, Changes())
    diary.do("create", title="Run", start="Tuesday 7am")
    assert trigger.look() == []


def test_a_calendar_that_does_not_answer_has_not_lost_its_events(diary):
    diary.calendar.put(ics(event("Dentist", "0317T1000")))
    diary.user.calendar("Work")
    trigger = Trigger(diary, Changes())
    diary.link = answering(
        lambda asked, reply: str(asked.url) == diary.calendar.url and replace(reply, status=503)
    )
    with pytest.raises(ErrandryError, match="Could not read 'Personal'"):
        trigger.look()


def test_a_feed_with_new_uids_has_no_changes_and_many_changes_come_in_parts(diary):
    def feed(uid, count):
        events = (event(f"Game {n}", "0320T1000").replace("UID:", uid) for n in range(count))
        return DirectLink(
            replace(diary.user.account(), feed="x", dav=""), feed=ics(*events).encode()
        )

    trigger = Trigger(diary, Changes(), feed("UID:a", 3))
    assert trigger.look(link=feed("UID:b", 3)) == []
    parts = [trigger.look(link=feed("UID:c", 73)) for _ in range(3)]
    assert ([len(part) for part in parts], len({*parts[0], *parts[1]})) == ([50, 20, 0], 70)
