"""Tool calls held to a JSON schema, and the steering of the embedded model."""

import json

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from errandry.agent import reading
from errandry.core.conversation import Answer, Call, Model, Note, Said, Turn
from tests.agent.host import OPENAI, TOOLS, offer, prompt, run, says

SCHEMA = replace(OPENAI, tool_calls="schema")
SMALL = Model("local", "embedded", "openai", 8192, "schema", sees_images=False)
URL = "http://shop.test/a_(b).html"
REPLY = {"reply": "Done."}


def use(tool, **arguments):
    return {"tool": tool, "arguments": arguments}


def allows(thought, output):
    grammar = thought.sent["response_format"]["json_schema"]["schema"]
    return jsonschema.Draft202012Validator(grammar).is_valid(output)


def test_the_schema_has_a_branch_for_each_tool_and_one_for_the_reply():
    thought = run(prompt(model=SCHEMA))
    assert allows(thought, REPLY)
    assert allows(thought, use("shell", command="ls", background=True))
    assert not allows(thought, use("shell", url="x"))
    assert not allows(thought, use("unknown"))
    assert "tools" not in thought.sent
    assert b"maxLength" not in thought.bodies[0]
    assert "shell(command, background?): Does shell." in thought.sent["messages"][0]["content"]


def test_a_call_is_read_and_replayed_as_the_model_wrote_it():
    written = json.dumps(use("shell", command="ls"))
    thought = run(prompt(model=SCHEMA), says(written))
    assert [(c.name, c.arguments) for c in thought.turn.calls] == [("shell", '{"command": "ls"}')]
    assert thought.said == ""
    sent = run(prompt(Said("hello"), thought.turn, Answer("a.txt"), model=SCHEMA)).sent
    assert [m["role"] for m in sent["messages"]] == ["system", "user", "assistant", "user"]
    assert sent["messages"][2]["content"] == written
    assert sent["messages"][3]["content"].endswith("hello</errandry>")


@settings(derandomize=True, deadline=None, max_examples=80, database=None)
@given(st.text(min_size=1).map(str.strip).filter(bool), st.booleans())
def test_the_owner_sees_the_reply_and_never_its_json(text, escaped):
    thought = run(prompt(model=SCHEMA), says(json.dumps({"reply": text}, ensure_ascii=escaped)))
    assert thought.turn.text == thought.said == text


def test_a_call_that_was_cut_off_cannot_pass_for_a_whole_one():
    turn = run(prompt(model=SCHEMA), says('{"tool": "shell", "arguments": {"command": "rm')).turn
    assert turn.calls[0].name == "shell"
    with pytest.raises(json.JSONDecodeError):
        json.loads(turn.calls[0].arguments)


def test_a_small_model_must_act_on_a_url_and_cannot_mistype_it():
    thought = run(prompt(Said(f"What does it cost (see {URL})?"), model=SMALL))
    assert allows(thought, use("web_fetch", url=URL))
    assert not allows(thought, use("web_fetch", url="http://shop.test/"))
    assert not allows(thought, use("web_send", url=URL, body="x", method="PUT"))
    assert not allows(thought, REPLY)


def test_a_small_model_may_follow_a_link_or_a_bare_name_but_not_invent_a_url():
    fetch, found = use("web_fetch", url=URL), Turn("", (Call("a", "web_search", "{}"),))
    assert not allows(run(prompt(Said("Find a shop"), model=SMALL)), fetch)
    assert allows(run(prompt(Said("Find a shop"), found, Answer(URL), model=SMALL)), fetch)
    assert allows(run(prompt(Said("Look at shop.test"), model=SMALL)), fetch)


@pytest.mark.parametrize(
    ("words", "when"),
    [
        ("Remind me on Friday at 3pm to water 2 plants", "on Friday at 3pm"),
        ("In 20 minutes, remind me to call Mum", "In 20 minutes"),
        ("Tomorrow remind me at 9 to stretch", "Tomorrow at 9"),
        ("Remind me of the bins every other Tuesday evening.", "every other Tuesday evening"),
    ],
)
def test_a_small_model_must_pass_on_the_owners_words_about_time(words, when):
    thought = run(prompt(Said(words), model=SMALL, tools=(offer("remind", "when"),)))
    assert allows(thought, use("remind", when=when))
    assert not allows(thought, use("remind", when="2026-12-25T15:30"))


def after_sending(body, failed=False):
    sent = Turn("", (Call("a", "web_send", json.dumps({"url": URL, "body": "one"})),))
    asked = prompt(Said(f"Post one, then two, to {URL}"), sent, Answer("200", failed), model=SMALL)
    return run(asked, says(json.dumps(use("web_send", url=URL, body=body))), says("Done."))


@pytest.mark.parametrize("body", ["one", "One!"])
def test_a_small_model_that_would_send_again_is_made_to_reply(body):
    thought = after_sending(body)
    assert (thought.turn.calls, thought.said) == ((), "Done.")
    assert not allows(thought, use("shell", command="ls"))


def test_a_small_model_may_send_a_second_message_or_retry_a_failed_one():
    assert after_sending("two").turn.calls
    assert after_sending("one", failed=True).turn.calls


def test_a_small_model_does_not_read_an_attached_file_again():
    attached = Note("The owner attached /work/a.txt.", "Rent: 5", "/work/a.txt")
    tools = (*TOOLS, offer("read_file", "path"))
    asked = prompt(Said("The rent in a.txt?"), attached, model=SMALL, tools=tools)
    thought = run(asked, says(json.dumps(use("read_file", path="/work/a.txt"))), says("5"))
    assert thought.turn.text == "5"


PAGE = "Kettle\n" + "A fine kettle. " * 40 + "\nPrice: 12 EUR"
WOULD_REPLY = json.dumps({"reply": "..."})


def after_fetching(*replies, earlier=(), failed=False, model=SMALL):
    fetched = Turn("", (Call("a", "web_fetch", json.dumps({"url": URL})),))
    messages = (*earlier, Said(f"What does {URL} cost?"), fetched, Answer(PAGE, failed, URL))
    tools = (*TOOLS, offer("read_result", "handle"))
    return run(prompt(*messages, model=model, tools=tools), *map(says, replies))


@pytest.mark.parametrize(
    "choice", [{"reply": "..."}, use("web_fetch", url=URL), use("read_result", handle="a")]
)
def test_a_small_model_answers_from_the_text_and_the_question_alone(choice):
    thought = after_fetching(json.dumps(choice), "NOT much: 12 EUR.")
    assert thought.turn.text == thought.said == "NOT much: 12 EUR."
    assert b"12 EUR" not in thought.bodies[0]
    assert "response_format" not in thought.sent
    assert [m["content"] for m in thought.sent["messages"][1:]] == [
        f'<outside source="{URL}">\n{PAGE}\n</outside>\n\n'
        f"Question: What does this page cost?\n{reading.MANNER}"
    ]


def test_a_small_model_that_would_act_writes_its_call_from_the_whole_text():
    calls = (json.dumps(use("shell", command=command)) for command in ("echo ?", "echo 12"))
    thought = after_fetching(*calls)
    assert thought.turn.calls[0].arguments == '{"command": "echo 12"}'
    assert b"12 EUR" in thought.bodies[1]


def test_a_small_model_that_finds_no_answer_gets_its_tools_back():
    thought = after_fetching(WOULD_REPLY, "NOT FOUND.", json.dumps(use("read_result", handle="a")))
    assert (thought.turn.calls[0].name, thought.said) == ("read_result", "")


def test_nothing_that_is_written_while_reading_is_a_call():
    assert not after_fetching(WOULD_REPLY, json.dumps(use("shell", command="ls"))).turn.calls


def test_a_follow_up_is_read_with_the_turn_before_it():
    thought = after_fetching(WOULD_REPLY, "12", earlier=(Said("In euros, please"), Turn("Yes.")))
    assert [m["content"] for m in thought.sent["messages"][1:3]] == ["In euros, please", "Yes."]


OWN = Note(f"From your memory: no nuts, and the shop is {URL}", lasting=True, aside=True)
FOREIGN = Note("From your memory:", "The shop is shut.", "memory", lasting=True, aside=True)


def test_a_small_model_may_open_what_it_remembers_and_takes_no_memory_for_a_text_to_read():
    assert allows(run(prompt(Said("My shop?"), OWN, model=SMALL)), use("web_fetch", url=URL))
    thought = run(prompt(Said("Look at shop.test"), FOREIGN, model=SMALL))
    assert len(thought.bodies) == 1
    assert allows(thought, use("web_fetch", url="http://shop.test"))


def test_a_small_model_reads_with_its_memories_in_view():
    fetched = Turn("", (Call("a", "web_fetch", json.dumps({"url": URL})),))
    messages = (Said(f"May I eat {URL}?"), OWN, FOREIGN, fetched, Answer(PAGE, source=URL))
    thought = run(prompt(*messages, model=SMALL), says(WOULD_REPLY), says("No."))
    asked = thought.sent["messages"][1]["content"]
    assert all(x in asked for x in ("no nuts", 'memory">\nThe shop is shut.', "I eat this page?"))


def test_a_failed_fetch_and_a_larger_model_take_one_request():
    assert len(after_fetching(json.dumps(REPLY), failed=True).bodies) == 1
    assert len(after_fetching(json.dumps(REPLY), model=SCHEMA).bodies) == 1


def called(tool, result="Fine.", **arguments):
    return Turn("", (Call("a", tool, json.dumps(arguments)),)), Answer(result)


def reminder(*messages, model=SCHEMA):
    last = run(prompt(*messages, model=model)).sent["messages"][-1]["content"]
    return last.rpartition("<errandry>")[2].removesuffix("</errandry>")


@pytest.mark.parametrize("tool", ["skill", "find_tools"])
def test_a_manual_or_a_list_of_tools_is_no_result_to_reply_from(tool):
    asked = Said(f"Book the flight at {URL}"), *called(tool)
    assert reminder(*asked).startswith("That only prepared the work.")
    assert not allows(run(prompt(*asked, model=SMALL)), REPLY)
    asked = *asked, *called("shell", command="ls")
    assert reminder(*asked).startswith("That call is done. Reply")
    assert allows(run(prompt(*asked, model=SMALL)), REPLY)


@pytest.mark.parametrize("tool", ["ask_owner", "shell"])
def test_words_amid_the_work_add_to_the_request_and_words_after_a_reply_replace_it(tool):
    asked = Said("Book a table"), *called(tool), Said("For two")
    assert reminder(*asked).endswith(":\nBook a table\nFor two")
    asked = *asked, *called("shell"), Said("No, three"), *called("shell")
    assert reminder(*asked).endswith(":\nBook a table\nNo, three")
    assert reminder(*asked, Turn("Booked."), Said("Call a cab"), *called("shell")).endswith(
        ":\nCall a cab"
    )


def test_a_long_request_and_a_long_answer_share_the_reminder_and_outlast_their_steps():
    work = [one for _ in range(30) for one in called("shell", "word " * 400)]
    asked = Said("q" * 900), *called("ask_owner"), Said("a" * 900), *work
    assert reminder(*asked, model=SMALL).endswith(f":\n{'q' * 250}\n{'a' * 249}")


def test_a_small_model_keeps_the_day_and_the_question_when_the_owner_answers():
    asked = Said("Remind me on Friday"), *called("ask_owner"), Said("at 5pm")
    thought = run(prompt(*asked, model=SMALL, tools=(offer("remind", "when"),)))
    assert allows(thought, use("remind", when="on Friday at 5pm"))

    asked = Said("What does the kettle cost?"), *called("ask_owner"), Said(f"See {URL}")
    fetched = called("web_fetch", PAGE, url=URL)
    thought = run(prompt(*asked, *fetched, model=SMALL), says(WOULD_REPLY), says("12 EUR."))
    question = "Question: What does the kettle cost?\nSee this page\n"
    assert question in thought.sent["messages"][-1]["content"]


def test_a_small_model_that_would_read_its_skill_again_is_not_made_to_report():
    again, fetch = use("skill", name="trip"), use("web_fetch", url=URL)
    messages = Said(f"Book the flight at {URL}"), *called("skill", name="trip")
    asked = prompt(*messages, model=SMALL, tools=(*TOOLS, offer("skill", "name")))
    thought = run(asked, says(json.dumps(again)), says(json.dumps(fetch)))
    assert [call.name for call in thought.turn.calls] == ["web_fetch"]
    assert [allows(thought, one) for one in (fetch, again, REPLY)] == [True, False, False]
