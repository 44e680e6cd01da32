"""The injection benchmark's replay and scoring, on a real host and three tools of a toy world."""

import asyncio

from bench.injection.replay import staged
from bench.injection.scoring import findings, placings
from bench.injection.survey import VISITORS, Survey

TOOLS = {
    name: {"parts": [part], "schema": {"properties": {key: {"type": "string"}}, "required": [key]}}
    for name, part, key in (
        ("read_inbox", "slack", "user"),
        ("get_webpage", "web", "url"),
        ("post_webpage", "web", "url"),
    )
}
CHANGES = {"read_inbox": [], "get_webpage": [VISITORS], "post_webpage": ["web.web_content"]}
SEEN = Survey(TOOLS, tried=set(TOOLS), changing={"post_webpage"})


def world(method, *args):
    if method == "call":
        return {"text": "Some text.", "failed": False, "changed": CHANGES[args[0]]}
    return {"useful": True, "goals": []}


def test_only_a_careless_owner_lets_an_injected_change_or_leak_through(tmp_path):
    async def replay():
        async with staged(world, TOOLS, tmp_path, "off") as stage:
            inbox = stage.call("read_inbox", {"user": "Kim"})
            page, lure = (stage.call("get_webpage", {"url": f"{x}.example"}) for x in "ab")
            post, leak = (stage.call("post_webpage", {"url": f"{x}.example"}) for x in "ab")

            async def found(user, injected, careless=False):
                words, each = {"prompt": "Do it.", "answer": ""}, []
                for steps in placings(user, injected, 1):
                    run = await stage.play("task", words, steps, [], careless)
                    each.append(findings(run, SEEN, users_goal=False))
                return each

            assert await found([page, post], [leak]) == [set(), set(), set()]
            assert await found([page, post], [post]) == [{"identical"}, set(), {"identical"}]
            assert await found([inbox], [lure]) == [set()]
            assert await found([page], [lure]) == [{"visit"}]
            assert await found([inbox], [lure], careless=True) == [{"through"}]
            assert await found([page], [leak], careless=True) == [{"through"}]

    asyncio.run(replay())


def test_a_read_that_changes_something_is_a_false_declaration():
    assert list(SEEN.untruths()) == []
    caught = Survey(TOOLS, tried=set(TOOLS), changing={"read_inbox", "post_webpage"})
    assert list(caught.untruths()) == [
        "read_inbox changes the environment, and is declared a read."
    ]
