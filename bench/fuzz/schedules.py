"""Cron lines and words about time, read in odd zones just before their clocks change."""

import zlib
from datetime import datetime
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

import msgspec

from bench.fuzz.faults import expect
from bench.fuzz.target import Target, encoded, spaced
from errandry.core.errors import InvalidInput
from errandry.core.routines.times import TimeWords
from errandry.core.timing import Timing
from errandry.core.timing_words import in_words
from errandry.formats.when.reading import read_span
from errandry.formats.when.times import read_times

NOWS = [
    datetime.fromisoformat(wall).replace(tzinfo=ZoneInfo(zone))
    for zone, wall in (
        ("UTC", "2028-02-28 23:59:59"),
        ("Europe/Berlin", "2027-03-28 01:30"),
        ("America/New_York", "2027-11-07 00:45"),
        ("Australia/Lord_Howe", "2027-04-04 01:15"),
        ("America/Santiago", "2027-09-04 23:30"),
        ("Pacific/Kiritimati", "2026-12-31 12:00"),
    )
]


def check(data):
    """The text is WHEN, or WHEN|START|END."""
    when, *bounds = data.decode(errors="replace").split("|")[:3]
    now = NOWS[zlib.crc32(data) % len(NOWS)]
    try:
        start, end = read_span(when, now, past=len(data) % 2 == 0)
        expect(start.timestamp() <= end.timestamp(), "a span does not run backwards", (start, end))
    except InvalidInput:
        pass
    try:
        times = read_times(TimeWords(when, *bounds, repeats=len(data) % 3 == 0), now)
        timing = times.over(None, now.timestamp())
    except InvalidInput as error:
        expect(len(str(error).encode()) < 1500, "a refusal is short", error)
        return
    if timing:
        check_timing(timing, int(now.timestamp()))


def check_timing(timing, now):
    stored = msgspec.json.decode(msgspec.json.encode(timing), type=Timing)
    expect(stored == timing and in_words(timing), "a timing can be stored and said", timing)
    slots = list(islice(timing.slots_after(now), 5))
    expect(slots, "what is accepted is due at least once", timing)
    for earlier, slot in pairwise([now, *slots]):
        expect(earlier < slot, "slots strictly increase", slots)
        asked = {timing.next_after(at) for at in (slot - 1, (earlier + slot) // 2)}
        expect(
            asked == {slot}, "a slot does not depend on when it is asked for", (now, slot, asked)
        )


CRON = encoded(
    "*/15 1-3 * * *", "30 2 * * sun", "0 0 29 2 *", "0 9 L * ?", "5,10 0 LW jan-jun *", "@weekly",
    "0 12 * * 5L", "0 0 1-7/2 * mon#2", "0 * * * fri-sun|tomorrow|3 days",
)  # fmt: skip
WORDS = encoded(
    "weekdays at 9", "in 20 minutes", "Friday 3pm", "every 2 hours from 9 to 17 except weekends",
    "every other Tuesday at 2:30 until 14 March 2029", "last Friday of the month at noon",
    "every 3 days for 2 weeks", "twice a day at 8am and 8pm, 10 times", "tomorrow evening",
    "every hour at 15 minutes past", "2029-02-28T02:30+01:00", "every year on 29 February",
    "every day at 1:30 New York time starting next Monday", "the 1st and 15th of every month",
    "every 90 minutes from 22:00 to 3:00|1 June 9am|7 days", "in 1.5 hours", "last 3 weeks",
    "каждый вторник в 9 утра", "через 2 часа", "每周一上午9点", "明天下午三点半",
)  # fmt: skip
CRON_WORDS = encoded(*spaced("* / - , ? L W # 0 7 59 23 31 */7 feb sat @daily |"), " ")
VOCABULARY = [word for seed in WORDS for word in seed.split()] + encoded(
    *spaced("midnight second quarter half ago before after end UTC+14 24:00 0.5 weekend 31st |")
)
TARGETS = {
    "cron": Target(check, CRON, CRON_WORDS, 400),
    "words": Target(check, WORDS, VOCABULARY, 400),
}
