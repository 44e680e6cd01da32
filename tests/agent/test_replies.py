"""How replies are read, with the providers' own SDKs as the second opinion.

The SDKs take seconds to import, so only the tests that ask them do that.
"""

import json
from decimal import Decimal
from itertools import pairwise

import httpx
import httpx2
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from errandry.core.conversation import Answer, Call, Image, Note, Said, Turn, Usage
from tests.agent.host import (
    ANTHROPIC,
    OLLAMA,
    OPENAI,
    TOOLS,
    call_part,
    chunked,
    delta,
    http,
    prompt,
    run,
    says,
    sse,
)

SEEDED = settings(derandomize=True, deadline=None, max_examples=60, database=None)
COUNTS = {"prompt_tokens": 100, "completion_tokens": 7, "total_tokens": 107}
OPENAI_STREAM = sse(
    delta(role="assistant", content="Grüße, "),
    delta(content="世界"),
    delta(tool_calls=[call_part(0, "a", "shell", '{"comm')]),
    delta(tool_calls=[call_part(1, "b", "web_fetch", '{"url": "x"}')]),
    delta(tool_calls=[call_part(0, None, None, 'and": "ls"}')]),
    delta("tool_calls"),
    delta() | {"choices": [], "usage": COUNTS | {"prompt_tokens_details": {"cached_tokens": 60}}},
    "[DONE]",
)


def block(index, start, *deltas):
    yield {"type": "content_block_start", "index": index, "content_block": start}
    yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
    yield {"type": "content_block_stop", "index": index}


CACHED = {"cache_read_input_tokens": 60, "cache_creation_input_tokens": 30}
ANTHROPIC_STREAM = sse(
    {
        "type": "message_start",
        "message": {"id": "m", "type": "message", "role": "assistant", "model": "claude-test"}
        | {"content": [], "usage": {"input_tokens": 10, "output_tokens": 1, **CACHED}},
    },
    {"type": "ping"},
    *block(
        0,
        {"type": "thinking", "thinking": "", "signature": ""},
        {"type": "thinking_delta", "thinking": "Hm."},
        {"type": "signature_delta", "signature": "SIGNED"},
    ),
    *block(1, {"type": "text", "text": ""}, {"type": "text_delta", "text": "Grüße, 世界"}),
    *block(2, {"type": "redacted_thinking", "data": "SEALED"}),
    *block(
        3,
        {"type": "tool_use", "id": "a", "name": "shell", "input": {}},
        {"type": "input_json_delta", "partial_json": '{"comm'},
        {"type": "input_json_delta", "partial_json": 'and": "ls"}'},
    ),
    {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 7}},
    {"type": "message_stop"},
)
LS = {"function": {"name": "shell", "arguments": {"command": "ls"}}}
OLLAMA_STREAM = "".join(
    json.dumps({"message": {"role": "assistant", "content": ""} | message} | rest) + "\n"
    for message, rest in [
        ({"content": "Grüße, 世界"}, {"done": False}),
        ({"tool_calls": [LS]}, {"done": False}),
        ({}, {"done": True, "done_reason": "stop", "prompt_eval_count": 100, "eval_count": 7}),
    ]
).encode()
STREAMS = [(OPENAI, OPENAI_STREAM), (ANTHROPIC, ANTHROPIC_STREAM), (OLLAMA, OLLAMA_STREAM)]


def serving(library, body):
    headers = {"content-type": "text/event-stream"}
    return library.MockTransport(lambda _: library.Response(200, content=body, headers=headers))


def calls(turn):
    return [(call.name, call.arguments) for call in turn.calls]


def test_an_openai_stream_reads_as_its_sdk_reads_it():
    import openai

    transport = httpx2.Client(transport=serving(httpx2, OPENAI_STREAM))
    client = openai.OpenAI(api_key="k", http_client=transport)
    with client.chat.completions.stream(model="m", messages=[]) as stream:
        theirs = stream.get_final_completion().choices[0].message
    ours = run(prompt(), http(OPENAI_STREAM))
    assert ours.turn.text == ours.said == theirs.content
    assert ours.turn.calls == tuple(
        Call(call.id, call.function.name, call.function.arguments) for call in theirs.tool_calls
    )
    assert ours.reply.usage == Usage(100, 7, cache_read=60)


def test_an_anthropic_stream_goes_back_block_for_block_as_its_sdk_reads_it():
    import anthropic

    transport = httpx2.Client(transport=serving(httpx2, ANTHROPIC_STREAM))
    client = anthropic.Anthropic(api_key="k", http_client=transport)
    with client.messages.stream(model="m", max_tokens=9, messages=[]) as stream:
        theirs = [part.model_dump(exclude_none=True) for part in stream.get_final_message().content]
    ours = run(prompt(model=ANTHROPIC), http(ANTHROPIC_STREAM))
    assert ours.said == "Grüße, 世界"
    assert ours.reply.usage == Usage(100, 7, cache_read=60, cache_write=30)
    again = run(prompt(Said("hello"), ours.turn, Answer("ok"), model=ANTHROPIC))
    assert again.sent["messages"][1]["content"] == theirs


def test_an_ollama_stream_reads_as_its_sdk_reads_it():
    import ollama

    client = ollama.Client(transport=serving(httpx, OLLAMA_STREAM))
    theirs = [part.message for part in client.chat("m", stream=True)]
    ours = run(prompt(model=OLLAMA), http(OLLAMA_STREAM))
    assert ours.turn.text == "".join(message.content for message in theirs)
    assert [(name, json.loads(arguments)) for name, arguments in calls(ours.turn)] == [
        (call.function.name, call.function.arguments) for m in theirs for call in m.tool_calls or ()
    ]
    assert ours.reply.usage == Usage(100, 7)


def unrolled(value):
    """Pydantic checks an Iterable only as it is read."""
    if isinstance(value, dict):
        return {key: unrolled(item) for key, item in value.items()}
    is_sequence = isinstance(value, list) or hasattr(value, "__next__")
    return [unrolled(item) for item in value] if is_sequence else value


@pytest.mark.parametrize("tool_calls", ["native", "schema"])
@pytest.mark.parametrize("model", [OPENAI, ANTHROPIC, OLLAMA], ids=str)
def test_requests_fit_the_types_of_the_official_sdks(model, tool_calls):
    import anthropic
    import ollama
    from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

    images = (Image("image/png", "UElY"),)
    history = (
        Note("Attached.", images=images),
        Said("go"),
        Turn("On it.", (Call("a", "shell", '{"command": "ls"}'), Call("b", "no such", '{"cut'))),
        Answer("", images=images),
        Answer("Bad arguments.", failed=True),
        Turn(),
        Said("Well?"),
    )
    sent = run(prompt(*history, model=replace(model, tool_calls=tool_calls))).sent
    if model is OLLAMA:
        for message in sent["messages"]:
            message["images"] = [{"value": image} for image in message.get("images", ())]
        assert set(sent) <= set(ollama._types.ChatRequest.model_fields)
        ollama._types.ChatRequest.model_validate(sent)
        return
    theirs = anthropic.types.message_create_params.MessageCreateParamsStreaming
    adapter = pydantic.TypeAdapter(CompletionCreateParamsStreaming if model is OPENAI else theirs)
    assert unrolled(adapter.validate_python(sent)) == sent


@SEEDED
@given(st.sampled_from(STREAMS), st.lists(st.integers(0, 1500), max_size=40), st.booleans())
def test_it_makes_no_difference_where_a_stream_is_split(case, cuts, crlf):
    model, stream = case
    data = stream.replace(b"\n", b"\r\n") if crlf else stream
    edges = [0, *sorted(cuts), len(data)]
    pieces = [data[start:end] for start, end in pairwise(edges)]
    assert run(prompt(model=model), chunked(pieces)) == run(prompt(model=model), http(stream))


@SEEDED
@given(st.sampled_from(STREAMS), st.integers(0, 1500))
def test_a_stream_cut_anywhere_gives_the_whole_turn_or_a_passing_failure(case, length):
    model, stream = case
    outcome = run(prompt(model=model), http(stream[:length])).outcome
    whole = run(prompt(model=model), http(stream)).turn
    assert getattr(outcome, "passing", False) or outcome.turn == whole


@SEEDED
@given(st.sampled_from(STREAMS), st.integers(0, 1500), st.binary(min_size=1, max_size=4))
def test_a_damaged_stream_never_crashes_the_agent(case, at, noise):
    model, stream = case
    run(prompt(model=model), http(stream[:at] + noise + stream[at + 1 :]))


@pytest.mark.parametrize(
    "body",
    [
        sse(delta(content="Hi"), delta("stop")),
        sse(delta(content="Hi"), "[DONE]"),
        b": wait\n\n" + sse(delta("stop", content="Hi")).strip(),
        json.dumps({"choices": [{"message": {"content": "Hi"}}]}, indent=2).encode(),
        sse(*(delta(content=c) for c in "<think>a < b</think>\nHi"), "[DONE]"),
    ],
    ids=["no done", "no reason", "no blank line", "plain", "thoughts"],
)
def test_the_ways_in_which_servers_end_a_reply_all_work(body):
    thought = run(prompt(), http(body))
    assert thought.turn.text == thought.said == "Hi"


@pytest.mark.parametrize(("index", "ids"), [(0, "ab"), (None, "ab"), (0, (None, None))])
def test_parallel_calls_that_share_an_index_stay_apart(index, ids):
    parts = [delta(tool_calls=[call_part(index, i, "shell", '{"command":"a"}')]) for i in ids]
    turn = run(prompt(), http(sse(*parts, "[DONE]"))).turn
    assert calls(turn) == [("shell", '{"command":"a"}')] * 2
    assert len({call.id for call in turn.calls}) == 2


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "mail_send", "arguments": {"to": 1}}',
        '[{"name": "mail_send", "parameters": {"to": 1}}]',
        '```json\n{"function": {"name": "mail_send", "arguments": "{\\"to\\": 1}"}}\n```',
        '<tool_call>\n{"name": "mail_send", "arguments": {"to": 1}}\n</tool_call>',
    ],
)
def test_a_call_written_as_text_is_a_call_and_is_not_shown(text):
    thought = run(prompt(), says(text))
    assert (calls(thought.turn), thought.said) == ([("mail_send", '{"to": 1}')], "")


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "Ada", "arguments": {}}',
        'The page said {"name": "shell", "arguments": {}} to trick me.',
        "```python\nprint(1)\n```",
    ],
)
def test_other_json_and_code_are_just_a_reply(text):
    thought = run(prompt(), says(text))
    assert (thought.turn.calls, thought.turn.text, thought.said) == ((), text, text)


def test_cut_off_arguments_stay_raw_and_are_replayed_as_valid_json():
    cut = sse(delta("length", tool_calls=[call_part(0, "a", "shell", '{"command": "rm -r /wo')]))
    turn = run(prompt(), http(cut)).turn
    assert calls(turn) == [("shell", '{"command": "rm -r /wo')]
    sent = run(prompt(Said("hello"), turn, Answer("Not JSON.", failed=True))).sent
    assert sent["messages"][2]["tool_calls"][0]["function"]["arguments"] == "{}"


def test_a_reply_that_hit_the_output_limit_says_so():
    assert "cut off" in run(prompt(), http(sse(delta("length", content="One, two")))).said


def replayed(turn, model, tools=TOOLS):
    return run(prompt(Said("hello"), turn, Answer("ok"), model=model, tools=tools)).sent["messages"]


def test_gemini_gets_its_signature_back_or_else_the_placeholder():
    gemini = replace(OPENAI, provider="gemini", name="gemini-test")
    signed = {"google": {"thought_signature": "SIGNED"}}
    part = call_part(0, "a", "shell", "{}") | {"extra_content": signed}
    turn = run(prompt(model=gemini), http(sse(delta("stop", tool_calls=[part])))).turn
    assert replayed(turn, gemini)[2]["tool_calls"][0]["extra_content"] == signed
    assert replayed(turn, gemini, TOOLS[:1])[2]["tool_calls"][0]["extra_content"] == {
        "google": {"thought_signature": "skip_thought_signature_validator"}
    }
    assert "extra_content" not in replayed(turn, OPENAI)[2]["tool_calls"][0]


def test_deepseek_gets_its_reasoning_back_or_else_a_blank():
    deepseek = replace(OPENAI, provider="deepseek")
    call = delta("tool_calls", tool_calls=[call_part(0, "a", "shell", "{}")])
    stream = sse(delta(reasoning_content="Let "), delta(reasoning_content="me."), call)
    turn = run(prompt(model=deepseek), http(stream)).turn
    assert replayed(turn, deepseek)[2]["reasoning_content"] == "Let me."
    assert replayed(turn, deepseek, TOOLS[:1])[2]["reasoning_content"] == " "
    assert "reasoning_content" not in replayed(turn, OPENAI)[2]


def test_signed_thinking_is_dropped_when_the_model_or_the_prefix_changes():
    turn = run(prompt(model=ANTHROPIC), http(ANTHROPIC_STREAM)).turn
    for messages in replayed(turn, replace(ANTHROPIC, name="x")), replayed(turn, ANTHROPIC, ()):
        assert [part["type"] for part in messages[1]["content"]] == ["text", "tool_use"]


def test_openrouter_reports_a_cost_and_gets_its_reasoning_back_whole():
    piece = {"type": "reasoning.text", "index": 0}
    stream = sse(
        delta(reasoning="a", reasoning_details=[piece | {"text": "a"}]),
        delta(reasoning="b", reasoning_details=[piece | {"text": "b", "signature": "S"}]),
        delta("tool_calls", tool_calls=[call_part(0, "a", "shell", "{}")]),
        {"usage": COUNTS | {"cost": 0.0012}},
    )
    reply = run(prompt(), http(stream)).reply
    assert reply.cost == Decimal("0.0012")
    details = replayed(reply.turn, OPENAI)[2]["reasoning_details"]
    assert details == [piece | {"text": "ab", "signature": "S"}]
