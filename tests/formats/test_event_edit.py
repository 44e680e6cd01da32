import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import icalendar
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errandry.core.errors import Conflict, InvalidInput
from errandry.formats.calendar.agenda import read_calendar
from errandry.formats.calendar.ics import read_blocks
from errandry.formats.calendar.zones import Known, Zones
from errandry.formats.event.details import details
from errandry.formats.event.edit import Edit, change_occurrence, change_series, new_event
from errandry.formats.event.merge import Version, revert
from errandry.formats.event.series import end_before, rest_from, skip
from errandry.formats.event.stored import StoredEvent, key_of
from errandry.formats.event.zone import timezone_block
from tests.support.calendar import ics

BERLIN = ZoneInfo("Europe/Berlin")
YEAR = datetime(2027, 1, 1, tzinfo=UTC), datetime(2029, 1, 1, tzinfo=UTC)


def stored(*events):
    return StoredEvent(ics(*events).encode(), BERLIN)


def occurrences(event, zone=BERLIN):
    return read_calendar(event.written(), *YEAR, zone).events


def shown(event):
    return [f"{each.start:%m-%d %H} {each.summary}" for each in occurrences(event)]


def timed(start, **more):
    if isinstance(start, str):
        start = datetime.fromisoformat(start).replace(tzinfo=BERLIN)
    end = start + timedelta(minutes=30)
    return Edit(start=start.isoformat(), end=end.isoformat(), zone=str(start.tzinfo), **more)


@pytest.mark.parametrize(
    "name",
    [
        *("Europe/Berlin", "America/Los_Angeles", "Australia/Lord_Howe", "Asia/Jerusalem"),
        *("Africa/Cairo", "Africa/Casablanca", "Asia/Kathmandu", "America/Nuuk", "Europe/Dublin"),
        *("America/Santiago", "America/Mexico_City"),
    ],
)
def test_a_written_zone_agrees_with_the_zone_database(name):
    zone, first = ZoneInfo(name), datetime(2022, 1, 1, tzinfo=UTC)
    text = f"BEGIN:VCALENDAR\n{timezone_block(zone, 2022).written()}END:VCALENDAR\n"
    written = Zones(read_blocks(text.replace(name, "Own").encode())[0], UTC, Known()).find("Own")
    moments = [first + timedelta(hours=47 * n) for n in range(4000)]
    assert [at for at in moments if at.astimezone(written).hour != at.astimezone(zone).hour] == []


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.text(st.sampled_from('ab é😀;:,\\"n\n\r\0\x85\u2028') | st.characters(), max_size=200))
def test_any_text_stays_one_value_for_another_parser(text):
    data = new_event("a", timed("2027-03-01 09:00", title=text, notes=text), BERLIN).written()
    (event,) = icalendar.Calendar.from_ical(data).walk("VEVENT")
    assert set(event) <= {"UID", "DTSTART", "DTEND", "SUMMARY", "DESCRIPTION"}
    lines = data.decode().splitlines()
    assert len(lines) == data.count(b"\r\n")
    assert max(len(line.encode()) for line in lines) <= 75
    if text.isascii() and text.isprintable():
        assert StoredEvent(data, BERLIN).first.text("SUMMARY") == text.strip()


def test_an_edit_keeps_every_other_line_as_it_was_written():
    kept = ['X-A;X-B="c:d;e":f,g\\;', "GEO:1.5;2.5", "ATTACH;FMTTYPE=a/b:https://x.example/a,b"]
    event = stored(f"UID:a|DTSTART:20270301T090000Z|{'|'.join(kept)}|BEGIN:X-PART|A:b|END:X-PART")
    before = set(event.written().decode().splitlines())
    change_series(event, event.first, "", Edit(title="New"))
    assert set(kept) <= before
    assert set(event.written().decode().splitlines()) ^ before == {"SUMMARY:New"}


def random_series(seed):
    """In a zone of its own, with one occurrence deleted and one renamed."""
    chance = random.Random(seed)
    zone = ZoneInfo(chance.choice(["America/New_York", "Australia/Sydney", "UTC", "Asia/Tokyo"]))
    start = datetime(
        2027,
        chance.choice([3, 9, 10]),
        chance.randint(3, 25),
        chance.choice([5, 12, 22]),
        tzinfo=zone,
    )
    step, rule = chance.choice(
        [
            (1, "FREQ=DAILY"),
            (7, f"FREQ=WEEKLY;BYDAY={f'{start:%a}'[:2].upper()}"),
            (14, "FREQ=WEEKLY;INTERVAL=2"),
            (31, f"FREQ=MONTHLY;BYMONTHDAY={start.day}"),
        ]
    )
    ending = chance.choice(["COUNT=6", f"UNTIL={key_of(start + timedelta(5 * step))}"])
    event = new_event("a", timed(start, title="A", rule=f"{rule};{ending}"), BERLIN)
    keys = [key_of(each.start) for each in occurrences(event)]
    skip(event, keys.pop(chance.randrange(6)))
    change_occurrence(event, event.occurrence(chance.choice(keys)), Edit(title="Own"))
    return chance, zone, event, keys


@pytest.mark.parametrize("seed", range(25))
def test_moving_a_series_moves_each_occurrence_alike_and_can_be_taken_back(seed):
    chance, zone, event, keys = random_series(seed)
    by, key = (
        timedelta(days=chance.randint(-1, 1), hours=chance.choice([0, 1, 7])),
        chance.choice(keys),
    )
    moved = event.copy()
    change_series(moved, moved.first, key, timed(event.slot(key) + by))
    assert [(each.start, each.summary) for each in occurrences(moved, zone)] == [
        (each.start + by, each.summary) for each in occurrences(event, zone)
    ]
    assert Version(revert(event, moved, moved)).differences(Version(event)) == []


@pytest.mark.parametrize("seed", range(25))
def test_the_two_halves_of_a_split_series_add_up_to_it(seed):
    chance, _, event, keys = random_series(seed)
    whole, at = shown(event), chance.randrange(1, len(keys))
    rest = rest_from(event, keys[at], "b")
    end_before(event, event.first, keys[at])
    assert (shown(event), shown(rest)) == (whole[:at], whole[at:])


def test_an_occurrence_keeps_what_was_set_on_it_alone():
    event = stored(
        "UID:a|SUMMARY:A|DTSTART:20270301T090000Z|RRULE:FREQ=DAILY;COUNT=3",
        "UID:a|SUMMARY:A|RECURRENCE-ID:20270302T090000Z|DTSTART:20270302T150000Z",
        "UID:a|SUMMARY:Own|RECURRENCE-ID:20270303T090000Z|DTSTART:20270303T090000Z",
    )
    change_series(event, event.first, "", timed("2027-03-01 11:00", title="B"))
    assert shown(event) == ["03-01 11 B", "03-02 16 B", "03-03 11 Own"]


def test_a_series_turns_from_days_to_times_and_back_with_its_exceptions():
    event = stored(
        "UID:a|SUMMARY:A|DTSTART;VALUE=DATE:20270327|RRULE:FREQ=DAILY;UNTIL=20270329"
        "|EXDATE;VALUE=DATE:20270328"
    )
    change_series(event, event.first, "", timed("2027-03-27 23:00"))
    assert shown(event) == ["03-27 23 A", "03-29 23 A"]
    change_series(event, event.first, "", Edit(start="2027-03-27", end="2027-03-28"))
    assert shown(event) == ["03-27 00 A", "03-29 00 A"]


@pytest.mark.parametrize(
    ("rule", "days"),
    [
        ("MONTHLY;UNTIL=20270514", ["2027-02-03", "2027-03-03", "2027-05-03"]),
        ("YEARLY", ["2027-02-03", "2028-02-03"]),
    ],
)
def test_a_move_into_another_month_goes_by_the_date_and_not_by_a_count_of_days(rule, days):
    event = stored(f"UID:a|DTSTART;VALUE=DATE:20270115|RRULE:FREQ={rule}|EXDATE:20270315")
    key, start = ("20280115", "2028-02") if rule == "YEARLY" else ("20270215", "2027-03")
    change_series(event, event.first, key, Edit(start=f"{start}-03", end=f"{start}-04"))
    assert [str(each.start) for each in occurrences(event)] == days


def test_a_series_in_a_windows_zone_stays_in_it():
    event = stored(
        'UID:a|SUMMARY:A|DTSTART;TZID="Eastern Standard Time":20270313T090000'
        "|RRULE:FREQ=DAILY;COUNT=2"
    )
    change_series(event, event.first, "", timed("2027-03-13 16:00"))
    assert b"DTSTART;TZID=Eastern Standard Time:20270313T100000" in event.written()
    assert shown(event) == ["03-13 16 A", "03-14 15 A"]


def test_an_event_in_utc_that_begins_to_repeat_follows_the_owners_clock():
    event = stored("UID:a|SUMMARY:A|DTSTART:20270327T090000Z")
    change_series(event, event.first, "", Edit(rule="FREQ=DAILY;COUNT=2"))
    assert shown(event) == ["03-27 10 A", "03-28 10 A"]


def test_a_new_rule_drops_only_the_overrides_that_lose_their_slots():
    own = "UID:a|SUMMARY:Own|RECURRENCE-ID:2027030{0}T090000Z|DTSTART:2027030{0}T090000Z"
    event = stored(
        "UID:a|SUMMARY:A|DTSTART:20270301T090000Z|RRULE:FREQ=DAILY", *map(own.format, "23")
    )
    change_series(event, event.first, "", Edit(rule="FREQ=DAILY;INTERVAL=2;COUNT=3"))
    assert shown(event) == ["03-01 10 A", "03-03 10 Own", "03-05 10 A"]


@pytest.mark.parametrize(
    ("rule", "why"),
    [
        ("RRULE:FREQ=WEEKLY;BYDAY=MO,WE", "Give `repeat` as well"),
        ("RRULE:FREQ=MONTHLY", "Give `repeat` as well"),
        ("RRULE:FREQ=DAILY;BYHOUR=9,15", "Give `repeat` as well"),
        ("RRULE:FREQ=DAILY|EXRULE:FREQ=WEEKLY", "cannot be moved or split safely"),
    ],
)
def test_a_move_that_the_rule_would_not_follow_is_refused(rule, why):
    event = stored(f"UID:a|DTSTART:20270301T090000Z|{rule}")
    with pytest.raises(InvalidInput, match=why):
        change_series(event, event.first, "", timed("2027-03-30 10:00"))


def test_a_servers_respelling_is_no_difference():
    ours = stored(
        "UID:a|SUMMARY:A\\, b|DTSTART:20270301T090000Z|DURATION:PT1H|RRULE:FREQ=WEEKLY;BYDAY=MO,TU"
        "|EXDATE:20270302T090000Z,20270308T090000Z|ATTENDEE:mailto:a@example.org"
        "|BEGIN:VALARM|TRIGGER:-P1D|END:VALARM"
    )
    theirs = stored(
        "UID:a|SUMMARY;LANGUAGE=en:A, b|DTSTART;TZID=Europe/Berlin:20270301T100000|LOCATION:"
        "|DTEND:20270301T100000Z|RRULE:INTERVAL=1;BYDAY=TU,MO;FREQ=WEEKLY|STATUS:CONFIRMED"
        "|EXDATE:20270308T090000Z|EXDATE:20270302T090000Z|X-SERVER:1|SEQUENCE:7"
        "|ATTENDEE;PARTSTAT=ACCEPTED;EMAIL=A@example.org:/1/principal/"
        "|BEGIN:VALARM|UID:x|TRIGGER;RELATED=START:-P0DT24H0M0S|END:VALARM"
    )
    assert Version(ours).differences(Version(theirs)) == []


def test_a_move_is_not_taken_back_from_under_a_later_exception():
    before = stored("UID:a|DTSTART:20270301T090000Z|RRULE:FREQ=DAILY")
    after = before.copy()
    change_series(after, after.first, "", timed("2027-03-01 11:00"))
    current = after.copy()
    skip(current, "20270305T100000Z")
    with pytest.raises(Conflict, match="occurrences"):
        revert(before, after, current)


def test_taking_back_a_change_of_one_occurrence_leaves_no_override():
    before = stored("UID:a|DTSTART:20270301T090000Z|RRULE:FREQ=DAILY")
    after = before.copy()
    change_occurrence(after, after.occurrence("20270305T090000Z"), Edit(title="Own"))
    assert revert(before, after, after).written() == before.written()
    assert revert(before, after, before).written() == before.written()


def test_the_details_of_an_event_have_no_unseen_characters():
    lines = "ATTENDEE:mailto:a%F3%A0%81%81@b.test\nATTACH;FILENAME=x\U000e0041.pdf:https://b.test"
    data = f"BEGIN:VEVENT\nDTSTART:20270302T100000Z\n{lines}\nEND:VEVENT"
    event = StoredEvent(data.encode(), BERLIN)
    told = details(event, event.master)
    assert (told["Guests"], told["Attachments"]) == ("a@b.test", "x.pdf")
