"""Telling a file's kind, and choosing what to show of a calendar."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from errandry.core.errors import InvalidInput
from errandry.formats.document import kind_of, read_document

PARIS = ZoneInfo("Europe/Paris")
NOW = datetime(2026, 3, 2, 12, tzinfo=PARIS)
MAIL = "From: Zoë <zoe@example.org>\nSubject: Tea\n\nAt five."
ENVELOPE = "From zoe@example.org Mon Mar  2 09:15:00 2026\n"


def calendar(*events):
    blocks = "".join(f"BEGIN:VEVENT\nUID:{n}\n{e}\nEND:VEVENT\n" for n, e in enumerate(events))
    return f"BEGIN:VCALENDAR\n{blocks}END:VCALENDAR\n".encode()


@pytest.mark.parametrize("name", ["a.eml", "A.EML", "message", "a.txt", "a.ics"])
@pytest.mark.parametrize(
    "data",
    [
        MAIL.encode(),
        MAIL.replace("\n", "\r\n").encode("utf-8-sig"),
        MAIL.replace("\n", "\r").encode("cp1252"),
        MAIL.encode("utf-16"),
        f"\n\n{MAIL}".encode(),
        f"{ENVELOPE}{MAIL}".encode("utf-8-sig"),
    ],
)
def test_mail_is_read_however_it_was_saved(data, name):
    document = read_document(data, name, NOW)
    assert (document.kind, document.text) == ("mail", MAIL)


def test_the_settings_after_an_emlx_message_are_not_its_text():
    data = f"{len(MAIL.encode())}    \n{MAIL}<?xml version='1.0'?><plist/>".encode()
    assert read_document(data, "1.emlx", NOW).text == MAIL


@pytest.mark.parametrize(
    ("data", "name", "kind"),
    [
        (b"Subject: only this\n\nHi", "a.eml", "mail"),
        (b"Subject: only this\n\nHi", "a.txt", "text"),
        (b"From: Paris\nTo: Rome\nDate: Monday", "trip", "text"),
        (b"from: a@x.org\nto: b@x.org\nsubject: Hi", "job.yaml", "text"),
        (b"From: a@x.org\nContent-Type: image/x\n\n" + bytes(range(32)) * 9, "a", "mail"),
        (b"\xef\xbb\xbf\r\nbegin:vcalendar\r\n", "a.eml", "calendar"),
        (b"Saved today\nBEGIN:VCALENDAR\n", "A.ICS", "calendar"),
        ("BEGIN:VCARD\n".encode("utf-16"), "a", "contacts"),
        (b"<!DOCTYPE html><p>Please sign in", "feed.ics", "page"),
        (b"<div>A title</div>\n# Notes", "README.md", "text"),
        (b"GIF89a", "a.eml", "image"),
        (b"%PDF-1.7", "a.eml", "pdf"),
        (b"BMW parts", "a", "text"),
        (b"", "a", "text"),
    ],
)
def test_the_content_counts_before_the_name(data, name, kind):
    assert kind_of(data, name) == kind


@pytest.mark.parametrize(
    ("data", "name", "why"),
    [
        (b"\x1f\x8b\x08", "a.eml", "It is compressed with gzip, not text"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "a.msg", "Outlook .msg"),
        (bytes(range(256)), "a", "It is not text"),
        (b"", "a.eml", "no mail headers"),
        (b"Hello", "a.ics", "BEGIN:VCALENDAR"),
        (b"Hello", "a.vcf", "no vCard"),
    ],
)
def test_what_cannot_be_read_is_explained(data, name, why):
    with pytest.raises(InvalidInput, match=why):
        read_document(data, name, NOW)


def test_a_mailbox_shows_each_message_up_to_a_limit():
    entry = f"{ENVELOPE}{MAIL}\n\n".encode()
    assert (
        read_document(entry * 2, "Inbox", NOW).text == f"[Message 1]\n{MAIL}\n\n[Message 2]\n{MAIL}"
    )
    text = read_document(entry * 60, "Inbox", NOW).text
    assert text.startswith("[Only the first 50 messages")
    assert text.endswith(f"[Message 50]\n{MAIL}")


def test_contacts_are_listed():
    card = "BEGIN:VCARD\nFN:Zoë\nEMAIL;TYPE=work:zoe@example.org\nTEL:555\nEND:VCARD".encode(
        "utf-16"
    )
    assert read_document(card, "", NOW).text == "1 contact:\nZoë | zoe@example.org (work) | 555"


def test_a_small_calendar_is_shown_whole_and_says_over_what_span():
    data = calendar(
        "SUMMARY:Moon\nDTSTART;VALUE=DATE:20990720",
        "SUMMARY:Tea\nDTSTART:20010305T160000Z\nDTEND:20010305T170000Z\nRRULE:FREQ=DAILY;COUNT=2\n"
        "ORGANIZER:mailto:zoe@example.org\nDESCRIPTION:Bring\\ncake",
    )
    assert read_document(data, "", NOW).text == (
        "3 events from Mon 2001-03-05 until before Wed 2100-07-21. Times are in Europe/Paris.\n"
        "Mon 2001-03-05 17:00-18:00 Tea [repeats]\n  Organizer: zoe@example.org\n  Bring\n  cake\n"
        "Tue 2001-03-06 17:00-18:00 Tea [repeats]\n"
        "Mon 2099-07-20 all day Moon"
    )


@pytest.mark.parametrize(
    ("rule", "first", "count"),
    [
        ("FREQ=WEEKLY", date(2026, 3, 2), 53),
        ("FREQ=DAILY;COUNT=900", date(2001, 3, 5), 366),
        ("FREQ=DAILY;BYHOUR=9,18", date(2026, 3, 2), 500),
    ],
)
def test_a_long_calendar_shows_the_coming_year_or_else_its_last(rule, first, count):
    data = calendar(f"DTSTART:20010305T090000\nRRULE:{rule}")
    events = read_document(data, "", NOW).calendar.agenda.events
    assert (events[0].start.date(), len(events)) == (first, count)


def test_a_rule_for_every_second_gives_a_bounded_result():
    agenda = read_document(calendar("DTSTART:20260101T000000\nRRULE:FREQ=SECONDLY"), "", NOW)
    assert len(agenda.calendar.agenda.events) <= 500
    assert "Note: " in agenda.text


def test_from_a_day_to_the_same_day_is_that_day():
    day = NOW.replace(hour=0)
    found = read_document(calendar("DTSTART:20260302T090000Z"), "a.ics", NOW, day, day).calendar
    assert (len(found.agenda.events), found.end.date()) == (1, date(2026, 3, 3))


def test_one_bound_is_enough():
    data = calendar("DTSTART;VALUE=DATE:20200101\nRRULE:FREQ=YEARLY")

    def years(**bound):
        return [e.start.year for e in read_document(data, "", NOW, **bound).calendar.agenda.events]

    assert years(start=datetime(2030, 6, 1, tzinfo=PARIS)) == [2031]
    assert years(end=datetime(2022, 1, 1, tzinfo=PARIS)) == [2020, 2021]


def test_the_screens_get_the_hidden_words_of_every_message_in_a_mailbox():
    html = f"{ENVELOPE}From: zoe@example.org\nContent-Type: text/html\n\n<p>Tea<p hidden>"
    document = read_document(f"{html}one\n{html}two\n".encode(), "a.mbox", NOW)
    assert document.written.split() == ["Tea", "one", "Tea", "two"]
    assert "two" not in document.text


def test_what_is_quoted_as_written_has_no_unseen_characters():
    rows = "".join(f"2024-01-{day},Shop,-1.00\n" for day in (13, 14, 15))
    table = f"Date,Description,Amount\n{rows}pending\U000e0041,Shop,-3.00"
    assert read_document(table.encode(), "a.csv", NOW).statement.pending[0].written == (
        "pending -3.00"
    )
    page = b"<h1>Kettle</h1><p class=price>\x1b[31m$19.50<p><button>Add to cart\x07</button>"
    offer = read_document(page.ljust(200), "a.html", NOW).offer
    assert (offer.price_evidence.text, offer.stock_evidence.text) == ("$19.50", "Add to cart")
