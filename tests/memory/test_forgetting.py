"""Forgetting leaves no copy in the home, keeps all else, and says what it could not reach."""

import asyncio
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errandry.api.memory import shapes
from errandry.core.errors import ErrandryError
from errandry.core.memory import Fact
from errandry.engine.memory.clues import Sought, clues_of
from errandry.engine.memory.forgetting import Forgetting
from errandry.engine.memory.striking import strike
from errandry.ledger.audit import verify
from tests.support import inproc
from tests.support.owner import eventually
from tests.support.web import call

FACT = "Quillon is allergic to macadamias."


def traces(home):
    files = (path for path in home.rglob("*") if path.is_file())
    words = (b"uillon", b"acadami")
    return [path.name for path in files if any(word in path.read_bytes() for word in words)]


def struck(memory, text, echoes=False):
    clues = (one for one in clues_of(Fact(memory)) if echoes or one.telling)
    return json.loads(strike(json.dumps(text, ensure_ascii=False), Sought(clues, echoes)).body)


@pytest.mark.parametrize(
    ("memory", "text", "left"),
    [
        (FACT, "Hello. Kept: QUILLON is allergic to macadámias! Bye.", "Hello. [forgotten] Bye."),
        (FACT, "a\nQuillon is allergic\nto macadamias\nb", "a\n[forgotten]\n[forgotten]\nb"),
        (FACT, "Quillon is allergic to macadamiaspread.", None),
        (FACT, "No macadamias for Quillon.", None),
        ("Маша боится собак.", 'Да. [{"a": ' + json.dumps("Маша боится собак"), "Да. [forgotten]"),
        (FACT, r"Out: a\nQuillon is allergic\nto macadamias", "[forgotten]"),
        (FACT, "https://a.test/?q=Quillon%20is%20allergic%20to%20macadamias", "[forgotten]"),
        ("Hey Mel! Good to see you! I took up judo.", "Good to see you! How are you?", None),
        ("Wow! Tom likes jazz a lot.", "Wow! Hi. Tom likes jazz a lot.", "Wow! Hi. [forgotten]"),
        ("小王对花生过敏。", "你好。记住：小王对花生过敏。再见", "你好。[forgotten]再见"),
    ],
)
def test_only_sentences_that_say_it_are_struck(memory, text, left):
    assert struck(memory, text) == (left or text)


@pytest.mark.parametrize(
    ("memory", "text", "left"),
    [
        (FACT, "No macadamias for Quillon. Quillon is tall.", "[forgotten] Quillon is tall."),
        ("My passport is number X1234567.", "Sure. It's X1234567", "Sure. [forgotten]"),
        ("У Маши аллергия на орехи.", "Ок. Аллергию на орехи учту.", "Ок. [forgotten]"),
        ("Vegan", "I am vegan. Hi.", "[forgotten] Hi."),
        ("AB+", "Remember: AB+\nAbout that.", "[forgotten]\nAbout that."),
        ("The gate code is 4417.", "Sure. It's 4417", "Sure. [forgotten]"),
        ("Ann retires in 2031 with 10000 a year.", "By 2031 there are 10000 robots.", None),
        ("My bank is https://www.ubank.com", "See https://www.example.com", None),
        ("No. I never took up judo.", "No rain today.", None),
        (
            "Dr Oz treats my gout at the Harley Street clinic each week.",
            "“Dr Oz treats my gout…”",
            "[forgotten]",
        ),
    ],
)
def test_a_task_that_knew_it_loses_its_echoes_too(memory, text, left):
    assert struck(memory, text, echoes=True) == (left or text)


def test_a_page_of_nothing_but_dots_is_read_in_one_go():
    assert struck(FACT, "." * 300_000 + f"x. {FACT}").endswith("x. [forgotten]")


def test_what_code_reads_in_a_body_stays():
    call = {"id": "1", "name": "mail_send", "arguments": '{"name":"Send mail by nine"}'}
    left = struck("Send mail by nine.", {"calls": [call]}, echoes=True)
    assert left == {"calls": [call | {"arguments": '{"name":"[forgotten]"}'}]}


def test_a_call_stays_json_and_keeps_nothing_that_would_confirm_a_guess():
    body = {"arguments": json.dumps({"text": f"Ö\n{FACT}", "n": 1}), "salt": "s", "twin": "t"}
    left = struck(FACT, body)
    assert json.loads(left["arguments"]) == {"text": "Ö\n[forgotten]", "n": 1}
    assert not {"s", "t"} & {left["salt"], left["twin"]}


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(*[st.text('ab .!\n"\\{}é。', max_size=12)] * 2)
def test_it_is_gone_from_any_text_around_it_and_striking_twice_changes_nothing(before, after):
    left = struck(FACT, f"{before} {FACT} {after}")
    assert "Quillon" not in left
    assert struck(FACT, left) == left


def test_it_goes_from_tasks_notices_and_indexes_and_the_rest_stays(owner, model, site):
    model.script(call("remember", text=FACT), "Noted: Quillon, macadamias.", when="Hello there")
    told = owner.run("Hello there. Quillon can't have macadamias! Thanks.", chat="one")
    owner.run("What is the capital of Peru?", chat="one")
    (memory,) = owner.api("GET", "/memories")["memories"]
    owner.cli("memory", "edit", memory["id"], "Quillon is very allergic to macadamias.")
    model.script(
        call("recall", query="allergies"),
        call("web_send", url=site.url, body=f"Guests: two. {FACT}"),
        "Soup first. No macadamias, for Quillon.",
        when="Plan a dinner",
    )
    dinner = owner.approve(owner.run("Plan a dinner."))
    assert owner.api("GET", "/activity?words=macadamias")["entries"]
    assert owner.api("GET", "/memories/search?query=macadamias&among=chats")["found"]

    done = owner.json("memory", "forget", memory["id"])
    assert traces(owner.home) == []
    assert (len(done["tasks"]), done["left"]) == (
        3,
        [
            f"These operations may have carried it outside: {dinner['id']}.2 (web_send).",
            "Models whose providers may have kept it: openai:scripted.",
            "Backups, and any passage that says it in quite other words.",
        ],
    )
    assert owner.task(dinner["id"])["answer"] == "Soup first. [forgotten]"
    titles = [one["title"] for one in owner.api("GET", "/tasks")]
    assert titles[1:] == ["What is the capital of Peru?", "Hello there. [forgotten] Thanks."]
    assert owner.api("GET", "/memories/search?query=Peru")["found"]
    assert owner.api("GET", f"/activity?task={told['id']}&words=thanks")["entries"]

    owner.crash_and_restart()
    assert owner.run("And now?", chat="one")["state"] == "completed"
    assert "uillon" not in json.dumps(model.messages)
    assert owner.json("memory", "forget", memory["id"])["memories"] == []


def test_an_open_card_and_a_schedule_keep_it_and_are_named(owner, model, site):
    key = owner.api("POST", "/memories", {"text": FACT})["id"]
    reminder = owner.json("remind", "tomorrow 9:00", f"Shop. {FACT}")["id"]
    model.script(call("web_send", url=site.url, body=FACT))
    view = owner.run()

    left = "\n".join(owner.json("memory", "forget", key)["left"])
    assert f"remove them, then use --words: routine {reminder}." in left
    assert f"then use --words: {view['id']}." in left
    assert FACT in json.dumps(owner.task(view["id"])["cards"])
    assert owner.approve(view)["state"] == "completed"
    assert site.writes == [("POST", "/", FACT.encode())]
    assert owner.json("memory", "forget", "--words", "macadamias")["tasks"] == [view["id"]]
    assert "macadamias" not in json.dumps(owner.api("GET", f"/tasks/{view['id']}/log"))
    assert "Give more" in owner.cli("memory", "forget", "--words", "a b", code=1).stderr


def test_the_agent_forgets_after_a_card_and_its_own_last_words_go_too(owner, model):
    owner.api("POST", "/memories", {"text": FACT.replace(" to ", "\nto ")})
    model.script(call("forget", text=FACT), "Done. Quillon's macadamias allergy is forgotten.")
    view = owner.run("Forget about Quillon and macadamias.")
    assert len(owner.api("GET", "/memories")["memories"]) == 1
    assert owner.approve(view)["state"] == "completed"
    assert owner.api("GET", "/memories")["memories"] == []
    eventually(lambda: "out of reach" in json.dumps(owner.api("GET", "/notices")))
    owner.down()
    assert traces(owner.home) == []


@pytest.mark.usefixtures("on_both")
def test_a_start_finishes_what_a_crash_cut_short_and_the_chain_still_shows_an_edit(alone, model):
    async def broken(memories, tasks):
        raise ErrandryError("The power is gone.")

    async def main():
        async with inproc.hosted(alone.env) as host:
            key = host.operations.memories.add(shapes.NewMemory(FACT)).id
            await inproc.run(host, f"Hello. {FACT}")
            await host.operations.activity.indexer.catch_up(60)
            with pytest.raises(ErrandryError, match="power"):
                await Forgetting(host.ledger, lambda _: False, broken).forget([key])
            assert traces(alone.home)
        async with inproc.hosted(alone.env) as host:
            await host.operations.memories.forgetting.catch_up()
            database = host.ledger.store.database
            assert (traces(alone.home), verify(database).faults) == ([], [])
            host.ledger.rebuild_lists()
            assert host.ledger.memories.get(key).status == "forgotten"
            edit = "UPDATE events SET body = replace(body, 'Hello', 'Hullo')"
            database.write(lambda db: db.exec_driver_sql(edit))
            assert "the body of event 1 was changed" in verify(database).faults[0]

    asyncio.run(main())
