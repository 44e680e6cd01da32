"""The interruption budget, and what a digest shows."""

import pytest

from errandry.core.errors import InvalidInput
from errandry.core.notices.digest import digest_of, entries
from errandry.core.notices.notice import Handling, Notice, Words
from errandry.core.notices.rationing import Hold, Ration, Send, Tally, decide, is_appointment
from errandry.core.routines.routine import Terms
from errandry.core.settings import Settings
from errandry.core.timing import Every, Timing
from tests.notices.office import HOUR, at

NOON, EVENING = at("2026-06-01T12:00+02:00"), at("2026-06-01T18:00+02:00")
NIGHT, MORNING = at("2026-06-01T23:00+02:00"), at("2026-06-02T07:00+02:00")
FRESH, USED_UP = Tally(), Tally(facts=20)


def ration(quiet="22:00-07:00", zone="Europe/Berlin", **settings):
    return Ration.of(Settings(quiet_hours=quiet, **settings), zone)


def notice(topic, **handling):
    return Notice("n", "main", topic, Words("Hello."), 0, handling=Handling(**handling))


@pytest.mark.parametrize(
    ("one", "now", "tally", "facts", "verdict"),
    [
        (notice("news"), NOON, FRESH, {}, Send(counted=True)),
        (notice("news"), NOON, USED_UP, {}, Hold(EVENING)),
        (notice("news"), NIGHT, FRESH, {}, Hold(MORNING)),
        (notice("news"), NOON, FRESH, {"backlog": True}, Hold(NOON)),
        (notice("aside"), NOON, FRESH, {}, Hold(EVENING)),
        (notice("suggestion"), EVENING, FRESH, {}, Hold(EVENING + 24 * HOUR)),
        (notice("reminder"), NOON, USED_UP, {}, Send()),
        (notice("reminder"), NIGHT, FRESH, {}, Hold(MORNING)),
        (notice("reminder"), NIGHT, FRESH, {"appointed": True}, Send()),
        (notice("result"), NIGHT, USED_UP, {"appointed": True}, Send()),
        (notice("reply", channel="c", awaited=True), NIGHT, USED_UP, {"backlog": True}, Send()),
        (notice("reply", channel="c"), NIGHT, FRESH, {}, Send(silent=True)),
        (notice("card", channel="c", awaited=True), NIGHT, FRESH, {}, Send()),
        (notice("card"), NOON, USED_UP, {}, Send(counted=True)),
        (notice("card"), NOON, Tally(decisions=20), {}, Hold(EVENING)),
        (notice("card", expires_at=MORNING + 2 * HOUR), NIGHT, FRESH, {}, Hold(MORNING)),
        (notice("card", expires_at=MORNING + 60), NIGHT, FRESH, {}, Send(counted=True)),
    ],
)
def test_what_goes_out_now_and_what_waits(one, now, tally, facts, verdict):
    decided = decide(one, now, ration(), tally, **facts)
    assert (type(decided), decided) == (type(verdict), verdict)


@pytest.mark.parametrize(
    ("hours", "now", "free"),
    [
        ("22:00-07:00", "2026-06-01T21:59:59+02:00", "2026-06-01T21:59:59+02:00"),
        ("22:00-07:00", "2026-06-01T22:00+02:00", "2026-06-02T07:00+02:00"),
        ("22:00-07:00", "2026-06-02T07:00+02:00", "2026-06-02T07:00+02:00"),
        ("22:00-07:00", "2026-03-28T23:00+01:00", "2026-03-29T07:00+02:00"),
        ("22:00-07:00", "2026-10-25T02:30+02:00", "2026-10-25T07:00+01:00"),
        ("22:00-02:30", "2026-03-29T01:00+01:00", "2026-03-29T03:00+02:00"),
        ("22:00-02:30", "2026-10-25T02:15+01:00", "2026-10-25T02:15+01:00"),
        ("9:00 – 17:30", "2026-06-01T12:00+02:00", "2026-06-01T17:30+02:00"),
        ("21:00-24:00", "2026-06-01T23:00+02:00", "2026-06-02T00:00+02:00"),
    ],
)
def test_quiet_hours_end_on_the_owners_clock_also_when_it_changes(hours, now, free):
    assert ration(hours).first_free(at(now)) == at(free)


def test_a_digest_waits_for_the_end_of_quiet_hours_and_a_cap_of_nought_is_none():
    assert ration(digest_at="23:00").next_digest(NOON) == MORNING
    assert decide(notice("news"), NOON, ration(daily_notices=0), USED_UP) == Send(counted=True)


@pytest.mark.parametrize("wrong", ["22-7", "22:00", "25:00-07:00", "07:00-7:00", "２２:00-07:00"])
def test_badly_written_hours_are_refused_with_an_example(wrong):
    with pytest.raises(InvalidInput, match="like 22:00-07:00"):
        ration(wrong)


def test_a_few_times_a_day_are_appointments_and_a_rhythm_or_a_watch_is_none():
    def appointed(kind, hours):
        return is_appointment(Terms(kind, "x", Timing(Every(hours * HOUR, 0), "UTC")), NOON)

    assert [appointed("schedule", hours) for hours in (24, 4, 3)] == [True, True, False]
    assert not appointed("watch", 24)


def test_one_loud_routine_does_not_push_the_others_out_of_a_digest():
    quiet = Notice("quiet", "main", "aside", Words("x"), 0, routine="other")
    loud = [Notice(f"n{n}", "main", "news", Words("x"), n, routine="loud") for n in range(1, 31)]
    contents = digest_of([quiet, *loud], 5, "cause").contents
    assert (contents.listed, contents.more) == (("quiet", *(f"n{n}" for n in range(22, 31))), 26)


def test_short_quotes_leave_their_room_to_the_long_ones():
    listed = [("9:00", Words("Long.", "x" * 99)), ("9:05", Words("Short.", "yes"))]
    assert entries(listed, 20) == [f"1. 9:00: Long.\n│ {'x' * 12}…", "2. 9:05: Short.\n│ yes"]
