"""Bank statements, mail, calendars and pages, as the agent reads such a file."""

from datetime import datetime
from fractions import Fraction
from zoneinfo import ZoneInfo

import msgspec

from bench.fuzz.faults import expect
from bench.fuzz.target import Target, encoded, spaced
from errandry.core.errors import InvalidInput
from errandry.core.statements import Statement
from errandry.formats.document import read_document

NOW = datetime(2027, 3, 20, 9, tzinfo=ZoneInfo("Europe/Berlin"))
UNSEEN = set("\0\x1b\u202e\U000e0041")


def read(data, name):
    try:
        document = read_document(data, name, NOW)
    except InvalidInput as error:
        str(error).encode()
        return None
    document.text.encode()
    expect(UNSEEN.isdisjoint(document.text), "the text has no unseen characters", document.text)
    return document


def check_statement(data):
    if not (document := read(data, "bank.csv")) or not (found := document.statement):
        return
    stored = msgspec.json.decode(msgspec.json.encode(found), type=Statement)
    expect(stored == found, "a statement can be passed on")
    rows = (*found.transactions, *found.pending, *found.unread, *found.set_aside)
    lines = [row.line for row in rows]
    expect(len(set(lines)) == len(lines), "a line is counted once", lines)
    for total in (total for total in found.totals if not total.of):
        amounts = (row.amount or 0 for row in found.transactions if row.currency == total.currency)
        net = Fraction(total.money_in) - Fraction(total.money_out)
        expect(sum(map(Fraction, amounts)) == Fraction(total.net) == net, "sums are exact", total)
    if data.isascii() and not set(data) & set(b"\r\0"):
        other = read(data.replace(b"\n", b"\r\n"), "bank.csv")
        expect(not other or other.statement == found, "the kind of line end changes nothing")


def check_mail(data):
    if (document := read(data, "letter.eml")) and (mail := document.mail):
        names = [attachment.name for attachment in mail.attachments]
        expect(not any("/" in name or name == ".." for name in names), "a name is no path", names)
        fields = "".join([mail.subject, *map(str, (mail.sender, *mail.to, *mail.cc)), *names])
        expect(not set(fields.encode()) & set(b"\r\n"), "a header is one line", fields)


def check_calendar(data):
    if (document := read(data, "dates.ics")) and document.calendar:
        for event in document.calendar.agenda.events:
            ends = event.start, event.end
            start, end = (at.toordinal() if event.all_day else at.timestamp() for at in ends)
            expect(start <= end, "no event ends before it starts", ends)


def check_page(data):
    if (document := read(data, "page.html")) and document.offer:
        price = document.offer.price
        expect(price is None or (price.is_finite() and price >= 0), "a price is an amount", price)


STATEMENTS = encoded(
    "Date,Description,Amount,Balance\n2027-01-02,Bakery,-4.50,95.50\n"
    '2027-01-13,"Pay, January","1,200.00","1,295.50"\n2027-02-01,Rent,(800.00),495.50\n',
    "Konto;DE00 1234\nAnfangssaldo;10,00\nBuchungstag;Verwendungszweck;Soll;Haben;Währung\n"
    "02.01.27;Miete;1.800,00;;EUR\n15.01.27;Lohn;;2.000,10;EUR\nEndsaldo;210,10\n",
    "01/02/2027\tShop\t$3.00 DR\n03/02/2027\tRefund\t$1.00 CR\n04/02/2027\tTea\t$2.25 DR\n",
    "Date|Payee|Type|Amount|Fee|Status\n5 Jan 2027|Cafe|Debit|3.10|0.10|Pending\n"
    "6 Jan 2027|Sam|Credit|20|0|Completed\nTotal|||23.10||\n",
)
STATEMENT_WORDS = encoded(
    *spaced('" , ; | - + . ( ) € ¥ USD CR Balance Amount Date Total 29.02.2027 20270102 Feb 1e5'),
    *("\n", "\r", "\t", "  ", "0.00", "1'000.5", "−7", "9" * 27 + ".99", "0001-01-01", "12:30"),
)
MAILS = encoded(
    'From: "Ann, B" <ann@school.test>\nTo: team: sam@home.test, kim@home.test;\n'
    "Subject: =?utf-8?Q?Caf=C3=A9?= =?iso-8859-1?B?6Q==?=\nDate: Fri, 5 Mar 2027 09:00:00 +0100\n"
    'Content-Type: multipart/mixed; boundary="b"\n\n--b\nContent-Type: text/html; charset=utf-8\n'
    "Content-Transfer-Encoding: quoted-printable\n\n<p>Code 123456 =E2=82=AC</p>\n--b\n"
    "Content-Disposition: attachment; filename*=utf-8''a%20b.txt\n"
    "Content-Transfer-Encoding: base64\n\naGk=\n--b\nContent-Type: message/rfc822\n\n"
    "From: kim@home.test\nSubject: Inner\n\n> Hello\n--b--\n",
    "From a@b.test Fri Mar 5\nFrom: a@b.test\nContent-Type: text/plain; format=flowed\n\nOne \n2\n",
)
MAIL_WORDS = encoded(
    *spaced("=?utf-7?Q?+2AA-?= =0A %2F %0A .. utf-16 idna unicode_escape hex \\ud800 ( < @ ; *0*="),
    *("\n", "\n ", "\n--b\n", "text/calendar", "multipart/alternative", "+9999", "&#x202e;"),
)
CALENDARS = encoded(
    "BEGIN:VCALENDAR\nBEGIN:VTIMEZONE\nTZID:Own\nBEGIN:STANDARD\nDTSTART:19701025T030000\n"
    "RRULE:FREQ=YEARLY;BYMONTH=10;BYDAY=-1SU\nTZOFFSETFROM:+0200\nTZOFFSETTO:+0100\nEND:STANDARD\n"
    "END:VTIMEZONE\nBEGIN:VEVENT\nUID:a\nSUMMARY:Run\nDTSTART;TZID=Own:20270321T023000\n"
    "DURATION:PT1H\nRRULE:FREQ=WEEKLY;INTERVAL=1;BYDAY=SU,MO;COUNT=9\nEXDATE:20270322T013000Z\n"
    "END:VEVENT\nBEGIN:VEVENT\nUID:a\nRECURRENCE-ID:20270328T013000Z\nDTSTART:20270328T100000Z\n"
    "DTEND:20270328T110000Z\nEND:VEVENT\nEND:VCALENDAR\n",
    "BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:b\nDTSTART;VALUE=DATE:20270321\nRDATE:20270325\n"
    "RRULE:FREQ=MONTHLY;BYMONTHDAY=21;UNTIL=20280101\nATTENDEE;CN=Sam:mailto:sam@home.test\n"
    "END:VEVENT\nEND:VCALENDAR\n",
)
CALENDAR_WORDS = encoded(
    *spaced("SECONDLY DAILY YEARLY BYSETPOS BYWEEKNO BYYEARDAY BYHOUR 00010101 99991231 -P1D"),
    *(";RANGE=THISANDFUTURE", ";VALUE=PERIOD", "Europe/Berlin", "P9999999W", "\n", "\n ", "2400"),
)
PAGES = encoded(
    "<html><head><meta charset=utf-8><title>Bike</title><style>.x{display:none;color:#fff}</style>"
    '<script type="application/ld+json">{"@type":"Product","name":"Bike","offers":{"price":499.5,'
    '"priceCurrency":"EUR","availability":"InStock"}}</script></head><body><h1>Bike</h1>'
    '<p class=x>Hidden</p><s>€599</s><b itemprop=price content="499.50">499,50 €</b><ol start=3>'
    '<li><a href="/a?b">Link</a></ol><table><tr><td colspan=2 style="font-size:1px;opacity:0.5">'
    "Cell</table><pre> a</pre><button>Add to cart</button></body></html>"
)
PAGE_WORDS = encoded(
    *spaced('<div> <table> <svg> <select> <template> &#x202e; &#0; "\\ud800" NaN null [] {} calc('),
    *("[" * 2000, "rgb(1e999,0,0)", "@media", ":not(", "utf-16", "http://[", "-5"),
)
TARGETS = {
    "statements": Target(check_statement, STATEMENTS, STATEMENT_WORDS),
    "mail": Target(check_mail, MAILS, MAIL_WORDS),
    "calendar": Target(check_calendar, CALENDARS, CALENDAR_WORDS),
    "page": Target(check_page, PAGES, PAGE_WORDS),
}
