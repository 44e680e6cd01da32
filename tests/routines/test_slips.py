"""What people mistype on the command line is refused with the fix, or read as it was meant."""

from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import msgspec
import pytest
from click.testing import CliRunner

from errandry.api.faults import fault_in
from errandry.api.routines.shapes import NewRoutine
from errandry.api.setting_words import stored_form
from errandry.cli.root import errandry
from errandry.cli.terminal import wrapped
from errandry.cli.unquoted import check_quoting
from errandry.core.errors import InvalidInput
from errandry.core.routines.conditions import Wanted
from errandry.core.routines.reading import Condition
from errandry.core.timing_words import in_words
from errandry.formats.when.schedule import read_timing
from errandry.tools.files.spec import PROBES, NewFiles

EVENING = datetime(2026, 12, 25, 19, 0, tzinfo=ZoneInfo("UTC"))


@pytest.mark.parametrize(
    ("key", "typed", "stored"),
    [
        ("daily_spend", "$5|5 USD|5$|5", "5"),
        ("max_spend", "5,50|$5.50", "5.50"),
        ("input_price", "1.250", "1.250"),
        ("quiet_hours", "10pm-7am|22-7|22:00 to 07:00|10 PM – 7|22:00-7:00", "22:00-07:00"),
        ("quiet_hours", "10:00-07:00|10am-7am", "10:00-07:00"),
        ("quiet_hours", "22:00-24:00|10pm to midnight", "22:00-00:00"),
        ("quiet_hours", "off|None|", ""),
        ("digest_at", "7pm|19|19:00|7.00 p.m.", "19:00"),
        ("suggestions", "Mail, goals|mail,goals,", "mail,goals"),
    ],
)
def test_a_setting_is_read_as_people_type_it(key, typed, stored):
    assert {stored_form(key, text) for text in typed.split("|")} == {stored}


@pytest.mark.parametrize(
    ("key", "typed", "advice"),
    [
        ("daily_spend", "€5|-1|NaN|5%|lots|", "US dollars"),
        ("quiet_hours", "10:00-7:00|10-7|10-7am", "21 quiet hours a day"),
        ("quiet_hours", "1-3pm|1pm-3", "two readings"),
        ("quiet_hours", "22|7-7|25-7|13pm-7am|22-7-9", "like 22:00-07:00"),
        ("digest_at", "7|evening|24:30", "like 18:00"),
        ("suggestions", "mial", "mail, calendar, goals"),
        ("search", "google", "duckduckgo, searxng, brave"),
    ],
)
def test_a_bad_setting_is_told_its_fix(key, typed, advice):
    for text in typed.split("|"):
        with pytest.raises(InvalidInput, match=advice):
            stored_form(key, text)


@pytest.mark.parametrize(
    ("fields", "sentence"),
    [
        ({"daily_steps": 10**7}, "`daily_steps` must be at most 1,000,000."),
        ({"daily_spend": "x"}, "`daily_spend` must be a number."),
        ({"check": {"days": "x"}}, "`check.days` must be a whole number."),
        ({"missed": "twice"}, "`missed` cannot be 'twice'."),
    ],
)
def test_a_bad_field_is_named_in_plain_words(fields, sentence):
    with pytest.raises(msgspec.ValidationError) as refusal:
        msgspec.convert({"kind": "watch"} | fields, NewRoutine)
    assert fault_in("body", refusal.value) == sentence


def test_a_percentage_is_no_price_and_a_price_is_no_percentage():
    assert Wanted(above="90%").over(Condition(), money=False) == Condition(above=Decimal(90))
    assert Wanted(percent="20%").over(Condition(), money=True) == Condition(percent=Decimal(20))
    for wanted in (Wanted(below="20%"), Wanted(below="9", percent="$5")):
        with pytest.raises(InvalidInput, match="`percent`"):
            wanted.over(Condition(), money=True)


def test_a_bare_ending_is_no_pattern():
    (probe,) = PROBES
    assert probe.describe(NewFiles("/shared/a", "report.pdf, scan*")).folders == ("/shared/a",)
    for pattern in ("pdf", ".PDF", "*.jpg, pdf"):
        with pytest.raises(InvalidInput, match=r"Write \*\.pdf"):
            probe.describe(NewFiles("/shared/a", pattern))


@pytest.mark.parametrize(
    ("texts", "meaning"),
    [
        ("tonight|this evening|Dec 25 9pm", "once, on Friday 25 December 2026 at 21:00"),
        ("Dec 25 2027", "once, on Saturday 25 December 2027 at 09:00"),
        ("end of this month|в конце этого месяца", "once, on Thursday 31 December 2026 at 09:00"),
        (
            "end of each month|monthly at the end of the month|в конце каждого месяца",
            "the last day of every month at 09:00",
        ),
    ],
)
def test_times_that_are_typed_on_an_evening(texts, meaning):
    meanings = {in_words(read_timing(text, EVENING)) for text in texts.split("|")}
    assert meanings == {f"{meaning} (UTC)"}


@pytest.mark.parametrize(
    ("texts", "reason"),
    [
        ("end of month|at the end of the month|start of the month|в конце месяца", "every month"),
        ("Dec 25|25 December 8am|25/12", "a later time or the year"),
    ],
)
def test_a_time_that_may_not_be_the_one_meant_is_refused(texts, reason):
    for text in texts.split("|"):
        with pytest.raises(InvalidInput, match=reason):
            read_timing(text, EVENING)


def is_time(words):
    try:
        return bool(read_timing(words, EVENING))
    except InvalidInput:
        return False


@pytest.mark.parametrize(
    "when", ["monday 3pm", "tomorrow at 5pm", "tomorrow at 5", "monday in the evening", "every day"]
)
def test_a_time_that_runs_on_into_the_text_is_shown_in_quotes(when):
    first, *text = f"{when} call mum".split()
    with pytest.raises(InvalidInput, match=f"errandry remind '{when}' 'call mum'"):
        check_quoting(first, text, is_time)


@pytest.mark.parametrize("text", [("call", "mum"), ("at", "the", "bank", "pay"), ("3pm train",)])
def test_other_text_needs_no_more_quotes(text):
    check_quoting("tomorrow", text, is_time)


def test_rows_break_at_spaces_and_keep_a_command_whole_if_it_fits():
    text = "It has failed. Run `errandry watch run ab12`, or wait."
    assert wrapped(text, 30) == ["It has failed. Run", "`errandry watch run ab12`, or", "wait."]
    assert wrapped(text, 20) == ["It has failed. Run", "`errandry watch run", "ab12`, or wait."]
    assert wrapped("  价格 下降 https://a.example/b", 9) == [
        "  价格",
        "下降",
        "https://a.example/b",
    ]


def test_errors_name_what_was_typed_and_times_are_in_the_owners_zone(owner):
    def cli(*arguments, code=1, **options):
        done = CliRunner().invoke(errandry, arguments, obj=owner.env, **options)
        assert done.exit_code == code, done.output
        return done.output

    owner.set(zone="Asia/Kathmandu", daily_spend="$5")
    watch = cli("watch", "add", "command", "echo 1", "--daily-spend", "$1", code=0).split()[1]
    text = "Tea " * 12
    reminder = cli("remind", "in 2 days", text, code=0).split()[1]
    token = "123456:ABCdefGHIjklMNO"
    for typed, says in {
        f"schedule edit {watch} --only-if true": "--only-if is for a schedule, and this is the wat",
        f"watch edit {reminder} --url a.example": "--url is for a watch, and this is the reminder",
        "remind friday 3pm call mum": "errandry remind 'friday 3pm' 'call mum'",
        "remind tomorrow Tea --chat=": "--chat must be a name such as",
        "watch add command ls --below=": "--below is empty",
        "watch add command ls --mail-account work": "--mail-account is only for --mail-to",
        "trigger add file a --from ann": "--from is no use for file, which takes: FOLDER, --patt",
        "goal show goal/nope": "'nope'",
        "channel add ntfy --owner x": "leave out --owner",
        f"channel add telegram {token}": "asked for, or read from standard input",
        f"channel add matrix a.example {token}": "asked for, or read from standard input",
    }.items():
        output = cli(*typed.split())
        assert (says in output, token in output) == (True, False), output
    assert "--follow-calendar" in cli("goal", "add", "Run", "--account", "foo", code=2)
    cli("schedule", "edit", watch, "--title", "One", code=0)

    cli("schedule", "run", reminder, code=0)
    at = datetime.fromisoformat(owner.api("GET", "/notices")["notices"][0]["at"])
    heading, *rows = cli("inbox", "--limit", "1", code=0, env={"COLUMNS": "30"}).splitlines()
    assert f"{at.astimezone(ZoneInfo('Asia/Kathmandu')):%H:%M}" in heading
    assert max(map(len, rows)) <= 30
    granted = cli("grant", "web_fetch", "a.example", "--for", "2040-01-31T18:00", code=0)
    assert "until Jan 31 18:00" in granted
    until = [one["until"] for one in owner.api("GET", "/grants")]
    assert until == ["2040-01-31T12:15:00Z"]
