"""The HTTP API, as a program sees it."""

import json
import re
import threading

import pytest
from openapi_spec_validator import validate

from tests.support.owner import ApiError
from tests.support.web import Response, call


def events(response):
    """Server-sent events as (id, name, data)."""
    fields = {}
    for row in response:
        name, _, value = row.decode().rstrip("\n").partition(": ")
        fields[name] = value
        if name == "data":
            yield fields.pop("id", None), fields["event"], json.loads(value)


def until_the_end(response):
    with response:
        seen = []
        for event in events(response):
            seen.append(event)
            if event[1] == "happening" and event[2]["kind"] == "end":
                return seen
    raise AssertionError("the stream ended early")


def test_the_document_is_valid_and_every_route_in_it_needs_the_token(owner):
    document = json.load(owner.request("GET", "/openapi.json"))
    validate(document)
    assert (
        document["paths"]["/api/tasks/{task}/log"]["get"]["operationId"] == "get_tasks_by_task_log"
    )
    # Two shapes of one name would both get dotted ones, and so rename the older.
    assert [name for name in document["components"]["schemas"] if "." in name] == []
    routes = [
        (m.upper(), re.sub(r"\{\w+\}", "x", p))
        for p, item in document["paths"].items()
        for m in item
    ]
    assert len(routes) > 30
    for method, path in routes:
        for given in ("", "Bearer ", "Bearer wrong"):
            assert owner.request(method, path, headers={"authorization": given}).status == 401
    for path in ("/health/live", "/health/ready"):
        assert owner.request("GET", path, headers={"authorization": ""}).status == 200


def test_a_wrong_method_and_an_endless_value_get_short_errors_as_json(owner):
    with owner.request("PUT", "/api/tasks") as reply:
        assert (reply.status, reply.headers["allow"]) == (405, "GET, POST")
        assert json.load(reply) == {"error": "This route takes only GET or POST."}
    with pytest.raises(ApiError, match=r"^'9+…9+' has no port. Write HOST:PORT") as refusal:
        owner.api("POST", "/network", {"address": "9" * 100_000})
    assert len(str(refusal.value)) == 4000


def test_the_home_and_the_token_are_the_owners_alone(owner):
    assert owner.home.stat().st_mode & 0o777 == 0o700
    assert (owner.home / "token").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"[]",
        b'{"text": 5}',
        b'{"text": "x", "id": "../x"}',
        b'{"text": "x", "id": "a\\n"}',
        b'{"text": "x", "typo": 1}',
        b'{"text": "x", "max_spend": "NaN"}',
        b'{"text": "\\ud800"}',
        b"\xff",
    ],
)
def test_a_bad_request_is_a_400_that_says_why(owner, body):
    with pytest.raises(ApiError, match=r"not valid|must be") as refusal:
        owner.api("POST", "/tasks", body)
    assert (refusal.value.status, owner.api("GET", "/tasks")) == (400, [])


def test_starting_the_same_errand_twice_starts_it_once(owner, model):
    assert owner.run("hello", id="mine") == owner.run("hello", id="mine")
    assert len(model.requests) == 1
    with pytest.raises(ApiError, match="Another errand has the id"):
        owner.start("something else", id="mine")


def test_an_upload_cannot_name_a_place_outside_the_tasks_folder(owner):
    assert owner.api("POST", "/uploads?name=../../token%0A", b"x")["name"] == "token_"
    with pytest.raises(ApiError, match="needs a name"):
        owner.api("POST", "/uploads?name=a/..", b"x")


def test_a_stream_picks_up_where_it_was_lost_with_nothing_missing_or_doubled(owner, model):
    model.script(call("shell", command="true"))
    everything = owner.request("GET", "/api/events")
    task = owner.start()
    live = until_the_end(everything)
    kinds = [data["kind"] for _, _, data in live]
    assert kinds == ["owner", "model", "proposal", "decision", "outcome", "model", "end"]

    again = owner.request("GET", "/api/events", headers={"last-event-id": live[2][0]})
    assert until_the_end(again) == live[3:]
    one = until_the_end(owner.request("GET", f"/api/tasks/{task}/events?after={live[2][2]['seq']}"))
    assert [data for _, _, data in one] == [data for _, _, data in live[3:]]


def test_the_models_words_stream_before_its_reply_is_whole(owner, model):
    def slowly(_):
        def chunks():
            following.wait(60)
            yield 'data: {"choices": [{"delta": {"content": "Hel"}}]}\n\n'
            heard.wait(60)
            yield 'data: {"choices": [{"delta": {"content": "lo"}, "finish_reason": "stop"}]}\n\n'

        return Response(chunks(), headers={"content-type": "text/event-stream"})

    following, heard = threading.Event(), threading.Event()
    model.script(slowly)
    with owner.request("GET", f"/api/tasks/{owner.start()}/events") as response:
        stream = events(response)
        next(stream)
        following.set()
        assert next(data for _, name, data in stream if name == "text") == "Hel"
        heard.set()
        assert next(data for _, name, data in stream if name == "task")["answer"] == "Hello"


def test_a_grant_to_send_names_its_site_however_that_was_typed(owner):
    new = {"tool": "web_send", "destination": "Shop.test", "lasts": "always"}
    assert owner.api("POST", "/grants", new)["destination"] == "https://shop.test"
