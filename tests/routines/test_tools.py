"""The model makes and manages routines, and is told how it was understood."""

import asyncio
import datetime as dt
import re
import time

import pytest

from errandry.api import shapes
from errandry.core.errors import InvalidInput
from errandry.engine.catalog import Catalog
from errandry.tools.routines.spec import TOOLS
from tests.support.inproc import Clock, hosted, later, rest, run, settle
from tests.support.office import last_result
from tests.support.routines import DAY, HOUR, told
from tests.support.web import Response, Site, call

RUN = "This is a run of"


def clock_at(moment):
    clock = Clock()
    clock.ahead = dt.datetime.fromisoformat(moment).timestamp() - time.time()
    return clock


def fields(card):
    return [(field.label, field.text) for item in card.items for field in item.content]


async def approve(host, view):
    host.operations.cards.approve(view.cards[0].id, shapes.Approval())
    return await rest(host, view.id)


@pytest.mark.parametrize(
    ("words", "names"),
    [
        ("Remind me to call Mum on Friday", "remind"),
        ("Напомни завтра в 9 позвонить маме", "remind"),
        ("明天下午三点提醒我开会", "remind"),
        ("Every morning, brief me on my day", "schedule_errand"),
        ("Каждое утро присылай погоду", "schedule_errand"),
        ("每天早上给我发天气", "schedule_errand"),
        ("Watch flights to Tokyo under $600", "watch_page"),
        ("Tell me when the lamp is cheaper", "watch_page"),
        ("Следи за ценой на лампу", "watch_page"),
        ("降价了就告诉我", "watch_page"),
        ("Monitor the output of df", "watch_page watch_command"),
        ("Whenever a mail comes from school, sum it up", "trigger_add"),
        ("Before each meeting, look up the guests", "trigger_add"),
        ("Когда придёт письмо из школы, перескажи его", "trigger_add"),
        ("What reminders do I have?", "routine_list routine_change"),
        ("Stop the Tokyo one, please; I mean stop watching", "routine_list routine_change"),
        ("Write my weekly report, and add up each row", ""),
        ("When does the museum open?", ""),
    ],
)
def test_the_owners_words_load_the_tool_for_them(words, names):
    loaded = Catalog(TOOLS, {}).cued(words)
    assert [name for event in loaded for name in event.names] == names.split()


@pytest.mark.parametrize(
    ("tool", "arguments", "why"),
    [
        ("watch_page", '{"url": "a.test", "what": "json"}', "give its `path`"),
        ("watch_page", '{"url": "a.test", "what": "price", "near": "x"}', "no use for price"),
        ("watch_page", '{"url": "ftp://a.test", "what": "text"}', "must begin with http"),
        ("watch_page", '{"url": "a.test", "what": "price", "below": "cheap"}', "as a number"),
        ("watch_page", '{"url": "a.test", "what": "feed", "mail_to": "a@b.test"}', "no errand"),
        ("schedule_errand", '{"errand": " ", "when": "daily"}', "`errand` is empty"),
        ("schedule_errand", '{"errand": "x", "when": "daily", "mail_to": "Sam"}', "not one mail"),
        ("trigger_add", '{"on": "file"}', "give its `folder`"),
        ("routine_change", '{"id": "x", "action": "change"}', "what is to change"),
    ],
)
def test_a_call_that_cannot_work_is_refused_with_the_fix(tool, arguments, why):
    with pytest.raises(InvalidInput, match=why):
        Catalog(TOOLS, {}).read(tool, arguments)


def test_a_reminder_is_in_the_owners_zone_can_be_moved_and_fires_without_the_model(alone, model):
    def move(messages):
        (name,) = re.findall(r"reminder \w+(?= \(active\): Call Mum)", last_result(messages))
        return call("routine_change", id=name, action="change", when="tomorrow 4pm")

    model.script(
        call("remind", text="Call Mum", when="tomorrow at 3"),
        call("remind", text="Call Mum", when="tomorrow at 3pm"),
        call("routine_list"),
        move,
    )

    async def main():
        clock = clock_at("2040-03-05T20:00Z")  # It is the 6th already, where the owner is.
        async with hosted(alone.env | {"TZ": "UTC"}, clock=clock) as host:
            host.operations.setup.set("zone", shapes.NewValue("Asia/Bangkok"))
            await run(host, "Remind me tomorrow to call Mum.")
            unclear, made, listed, moved = model.results
            assert "Cannot use 'tomorrow at 3'" in unclear
            assert "Next: Wednesday 7 March 2040 at 15:00 (Asia/Bangkok)" in made
            assert "<outside" in listed
            assert "Next: Wednesday 7 March 2040 at 16:00 (Asia/Bangkok)" in moved

            asked = len(model.requests)
            await later(host, clock, 36.5 * HOUR)
            assert told(host) == []
            await later(host, clock, 0.5 * HOUR)
            await later(host, clock, 3 * DAY)
            assert (told(host), len(model.requests)) == ([("reminder", "Call Mum")], asked)
            assert host.operations.routines.all() == []

    asyncio.run(main())


def test_a_late_approval_loses_nothing_and_a_run_cannot_schedule_itself_again(alone, model):
    again = call("schedule_errand", errand="Read the news.", when="every hour")
    model.script(again, call("remind", text="Again", when="daily"), "All quiet.", when=RUN)
    news = call(
        "schedule_errand",
        errand="Read the news.",
        when="in 20 minutes",
        only_if="true",
        sites="news.test/today",
    )
    model.script([news, call("remind", text="Tea", when="in 5 minutes")])

    async def main():
        clock = clock_at("2040-03-05T10:00Z")
        async with hosted(alone.env, clock=clock) as host:
            host.operations.setup.set("zone", shapes.NewValue("UTC"))
            view = await run(host, "In 20 minutes read news.test, and remind me of my tea in 5.")
            leave = "{} to https://news.test (you typed it), whatever the run has read"
            assert fields(view.cards[0]) == [
                ("When", "once, on Monday 5 March 2040 at 10:20 (UTC)"),
                ("Errand", "Read the news."),
                ("Only if", "`true` exits with 0"),
                ("If missed", "it is made up for once, as soon as Errandry runs again"),
                ("Without asking", leave.format("web_fetch")),
                ("Without asking", leave.format("web_request")),
            ]
            await later(host, clock, 2 * HOUR)
            assert (await approve(host, view)).state == "completed"
            assert ["due right away" in result for result in model.results] == [True, True]

            await later(host, clock, 10)
            said = {pair for pair in told(host) if pair[0] in ("reminder", "result")}
            assert {("reminder", "Tea"), ("result", "All quiet.")} <= said
            assert ["goes on by itself" in result for result in model.results] == [True, True]
            assert (host.operations.routines.all(), host.operations.grants.all()) == ([], [])

    asyncio.run(main())


def test_a_private_task_is_asked_before_it_watches_a_url_that_it_made_up(
    alone, model, servers, tmp_path
):
    site = servers(Site({"/rate": Response('{"eur": 1.085}')}))
    (diary := tmp_path / "diary").mkdir()
    (diary / "today").write_text("pregnant")

    def watch(messages):
        secret = re.search("pregnant", last_result(messages))[0]
        return [
            call("watch_page", url=f"{site.url}/rate", what="json", path="eur", below=1.05),
            call("watch_page", url=f"{site.url}/?q={secret}", what="text"),
        ]

    model.script(call("read_file", path="/shared/diary/today"), watch)

    async def main():
        async with hosted(alone.env) as host:
            host.operations.setup.allow(shapes.NewAddress(site.endpoint))
            await host.operations.setup.share(shapes.NewShare(str(diary)))
            view = await run(host, f"Read my diary, and watch {site.url}/rate for me.")
            ((item,),) = (card.items for card in view.cards)
            assert [to.address for to in item.destinations] == [f"{site.url}/?q=pregnant"]
            host.operations.cards.deny(view.cards[0].id, shapes.Denial())
            await settle(host)
            (made,) = host.operations.routines.all()
            assert (made.number, made.holds, made.private_sources) == (
                1.085,
                False,
                ["share:diary"],
            )
            assert [request.path for request in site.requests] == ["/rate"]

    asyncio.run(main())


def test_a_command_and_a_folder_are_watched_until_the_model_pauses_and_ends_them(
    alone, model, tmp_path
):
    (inbox := tmp_path / "inbox").mkdir()

    def steer(*actions):
        def step(messages):
            ids = dict(re.findall(r"(watch|trigger) (\w+) \(", last_result(messages)))
            return [call("routine_change", id=ids[kind], **how) for kind, how in actions]

        return step

    async def main():
        clock = Clock()
        async with hosted(alone.env, clock=clock) as host:
            await host.operations.setup.share(shapes.NewShare(str(inbox)))
            count = "ls /shared/inbox | wc -l"
            model.script(
                [
                    call("watch_command", command=count, above=5, how_often="day", until="a week"),
                    call("trigger_add", on="file", folder="inbox", pattern="*.pdf"),
                ]
            )
            await run(host)
            await settle(host)
            (inbox / "bill.pdf").write_text("Pay up.")
            model.script(
                call("routine_list"),
                steer(("watch", {"action": "pause", "above": "0"}), ("trigger", {"action": "end"})),
            )
            await run(host)
            await later(host, clock, DAY)
            assert [pair for pair in told(host) if pair[0] == "news"] == []

            model.script(call("routine_list"), steer(("watch", {"action": "resume"})))
            await run(host)
            await settle(host)
            assert "(paused" in model.results[0]
            news = [quote for topic, quote in told(host) if topic == "news"]
            assert news == ["1\n\nIt is what the command printed."]

    asyncio.run(main())
