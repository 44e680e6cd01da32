"""Cron lines and words for schedules, each with how it is said back."""

import random
from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo

import msgspec
import pytest

from errandry.core.errors import InvalidInput
from errandry.core.timing import Timing
from errandry.core.timing_words import in_words
from errandry.formats.when.schedule import read_timing

NOW = datetime(2026, 10, 23, 9, 0, tzinfo=ZoneInfo("Europe/Berlin"))  # a Friday
MEANINGS = {
    "once, on Friday 23 October 2026 at 15:00": "Friday 3pm|this afternoon|at 15|через 6 часов",
    "once, on Friday 23 October 2026 at 09:20": "in 20 minutes|20分钟后|2026-10-23T07:20Z",
    "once, on Saturday 24 October 2026 at 09:00": "tomorrow at 9|tomorrow|в 9|9点|завтра в 9 утра",
    "once, on Saturday 24 October 2026 at 15:00": "明天下午三点",
    "once, on Monday 26 October 2026 at 09:00": "in 3 days|Monday morning",
    "once, on Monday 23 November 2026 at 08:00": "on the 23rd at 8",
    "every 15 minutes of elapsed time": "every 15 minutes|every quarter of an hour",
    "every 30 minutes of elapsed time": "каждые 30 минут|каждые полчаса|每半小时",
    "every 2 hours of elapsed time": "每隔两小时|every other hour|раз в два часа",
    "every day at 07:30": "every day at 7:30|daily at 7.30|every morning at half past 7",
    "every day at 08:00": "每天早上8点|mornings at 8|по утрам в 8",
    "every day at 09:00": "every morning|daily|каждое утро",
    "every day at 08:00 and 20:00": "每天早上8点和晚上8点|twice a day at 8am and 8pm",
    "every day at 19:00 and 21:00": "every evening at 7 and 9|daily at 19, 21",
    "every weekday at 09:00": "weekdays at 9|по будням в 9|Mon-Fri 9am|каждый будний день в 9",
    "every weekday at 09:30": "工作日上午九点半|every day at 9:30 except weekends",
    "every weekday at 06:30": "с понедельника по пятницу в 6:30",
    "every Friday at 15:00": "Fridays at 3pm|每周五下午3点|каждую пятницу в 15:00",
    "every Friday at 01:00 the next day": "every Friday night at 1",
    "every Monday and Thursday at 08:00 and 18:00": "Mondays and Thursdays at 8 and 18:00",
    "every Monday in June at 09:00": "every Monday in June",
    "every 2 weeks on Tuesday at 09:00": "every other Tuesday|每隔一周的周二|alternate Tuesdays",
    "every day, every hour from 09:00 to 17:00": (
        "every hour from 9 to 17|hourly between 9 and 5|каждый час с 9 до 17|每天9点到17点每小时"
    ),
    "every day, every hour from 20:00 to 09:00 the next day": "hourly from 20:00 to 9:00",
    "every weekday, every hour from 14:15 to 16:00": "weekdays, hourly at :15 from 2 to 4pm",
    "the 1st of every month at 09:00": "on the 1st of every month|每月1号|1 числа каждого месяца",
    "the 1st and 15th of every month at 09:00": "on the 1st and 15th|каждое 1 и 15 число",
    "every day at 18:30": "каждый вечер в 6:30|每天下午6点半",
    "the last day of every month at 09:00": "last day of the month|每月最后一天",
    "the last Friday of every month at 09:00": "every last Friday|в последнюю пятницу месяца",
    "the 14th of every March at 09:00": "every year on March 14|每年3月14日|каждый год 14 марта",
    "the 31st of every month at 09:00, but not in a month that has no such day": "every 31st",
    "every Sunday at 18:00, until Wednesday 30 June 2027 at 23:59": (
        "every Sunday evening until June"
    ),
    "every day at 09:00 and 18:00, from Monday 26 October 2026 at 00:00": (
        "every day from Monday at 9 and 18|каждый день в 9 и 18 начиная с понедельника"
    ),
    "at 09:00 on Monday through Friday": "0 9 * * 1-5|0 9 ? * MON-fri",
    "at 00:00 every day": "@daily|@midnight",
}
REFUSALS = {
    "could be am or pm": "every day at 3|tomorrow at 3:30|daily at 8 and 9pm|每天3点",
    "there is no day 30 in month 2": "every 30 February|30 February",
    "no such day ever comes": "0 0 30 2 *|0 0 */31 2 1#5",
    "more often than once a minute": "every second|every 10 seconds|every 0 minutes",
    "five fields": "0 9 * *|* * * * * *",
    "'61' is no minute": "61 * * * *",
    "too long for cron": "*/90 * * * *",
    "@hourly": "@reboot",
    "'please' is not understood": "every day at 9 please|tomorrow please",
    "could count weeks": "every second Tuesday|каждый второй вторник",
    "once or every other day": "через день",
    "hold for all of its days": "weekdays at 9 and weekends at 11",
    "do not fit into one schedule": "every Friday the 13th",
    "could be a date, a time": "every month on 15|every day at 9 15",
    "has to name all 2": "twice a day|twice a week on Monday",
    "how often": "for 7 days|every June|weekdays from 9 to 17",
    "need both ends": "every 2 hours from 8 on weekdays",
    "two ends": "daily 3 times until June",
    "has passed": "today at 8|yesterday|now",
    "ends before it is next due": "every Monday until tomorrow",
    "zone with a name": "daily at 9 UTC+3",
    "10,000 times": "daily 10001 times|daily 0 times",
    "more than 200 characters": "daily " * 40,
}


def rows(table):
    return [(text, outcome) for outcome, texts in table.items() for text in texts.split("|")]


@pytest.mark.parametrize(("text", "meaning"), rows(MEANINGS))
def test_words_are_understood(text, meaning):
    assert in_words(read_timing(text, NOW)) == f"{meaning} (Europe/Berlin)"


@pytest.mark.parametrize(("text", "reason"), rows(REFUSALS))
def test_what_is_unclear_or_impossible_is_refused_with_a_reason_and_a_fix(text, reason):
    with pytest.raises(InvalidInput, match=f"{reason}.*Write it like"):
        read_timing(text, NOW)


@pytest.mark.parametrize(
    ("text", "slots"),
    [
        ("every 3 days", "10-26 09, 10-29 09, 11-01 09, 11-04 09"),
        ("every 24 hours", "10-24 09, 10-25 08, 10-26 08, 10-27 08"),
        ("every other Tuesday", "10-27 09, 11-10 09, 11-24 09, 12-08 09"),
        ("every 2 days at 8", "10-24 08, 10-26 08, 10-28 08, 10-30 08"),
        ("quarterly on the first weekday", "11-02 09, 02-01 09, 05-03 09, 08-02 09"),
        ("every day at 9 for 3 days", "10-24 09, 10-25 09, 10-26 09"),
        ("daily from Monday for 2 days", "10-26 09, 10-27 09"),
        ("every day at 8 starting today, 2 times", "10-24 08, 10-25 08"),
        ("every hour from now, 2 times", "10-23 10, 10-23 11"),
        ("every hour until 11", "10-23 10, 10-23 11"),
        ("every day at 9 America/New_York", "10-23 15, 10-24 15, 10-25 14, 10-26 14"),
        ("0 9 * * fri-sun", "10-24 09, 10-25 09, 10-30 09, 10-31 09"),
        ("0 9 1 * mon", "10-26 09, 11-01 09, 11-02 09, 11-09 09"),
    ],
)
def test_the_first_four_slots(text, slots):
    found = islice(read_timing(text, NOW).slots_after(NOW.timestamp()), 4)
    assert ", ".join(f"{datetime.fromtimestamp(at, NOW.tzinfo):%m-%d %H}" for at in found) == slots


def test_jumbled_words_are_refused_or_give_a_timing_that_can_be_stored_and_said():
    chance = random.Random(1)
    phrases = [text.split() for text, _ in rows(MEANINGS) + rows(REFUSALS)]
    words = [word for phrase in phrases for word in phrase]
    for _ in range(300):
        jumbled = list(chance.choice(phrases))
        at = chance.randrange(len(jumbled) + 1)
        jumbled[at : at + chance.randrange(2)] = chance.sample(words, chance.randrange(3))
        try:
            timing = read_timing(" ".join(jumbled), NOW)
        except InvalidInput:
            continue
        assert msgspec.json.decode(msgspec.json.encode(timing), type=Timing) == timing
        assert timing.next_after(NOW.timestamp()) > NOW.timestamp()
        assert in_words(timing)
