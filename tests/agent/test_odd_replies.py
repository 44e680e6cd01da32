"""Replies that no sound server gives: they make a turn or a failure, and never a crash."""

import json
from decimal import Decimal

import pytest

from errandry.core.conversation import Usage
from tests.agent.host import ANTHROPIC, OLLAMA, OPENAI, delta, http, prompt, run, sse

DEEP = b'{"model_info": {"a": ' + b"[" * 3000 + b"]" * 3000 + b"}}"


@pytest.mark.parametrize("model", [OPENAI, ANTHROPIC, OLLAMA])
def test_json_that_is_nested_too_deeply_is_a_failure(model):
    for body in (DEEP, DEEP.replace(b":", b":\n")):
        failure = run(prompt(model=model), http(body), http(body)).failure
        assert "nested over 100 deep" in failure.message
    refusal = http(DEEP, 500)
    assert "answered 500" in run(prompt(model=model), refusal, refusal).failure.message


def test_brackets_in_a_text_are_no_nesting():
    text = '\\" ' + "[{" * 200
    assert run(prompt(), http(sse(delta("stop", content=text)))).turn.text == text


def test_counts_and_costs_stay_within_what_can_be_added_up():
    usage = {"prompt_tokens": -5, "completion_tokens": 2**63, "cost": 1e308}
    reply = run(prompt(), http(sse(delta("stop", content="Hi"), {"usage": usage}))).reply
    assert (reply.usage, reply.cost) == (Usage(0, 10**9), Decimal(10**6))


def test_any_number_of_thoughts_is_kept_from_the_live_text():
    assert (
        run(prompt(), http(sse(delta("stop", content="<think></think>" * 2000 + "Hi")))).said
        == "Hi"
    )


def test_a_stated_window_of_thousands_of_digits_is_no_window():
    body = json.dumps({"error": {"message": "No", "param": "context length is " + "9" * 5000}})
    assert "does not fit" in run(prompt(), *[http(body.encode(), 400)] * 4).failure.message
