"""Errandry inside a program, whose functions are its tools."""

import asyncio
import datetime as dt
import functools
import gc
import logging
import resource
import signal
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path

import pytest

from errandry.client import Client, Conflict, InvalidInput, Lasts, Limits, NotFound, State
from errandry.embedded import Errandry, ToolError, tool
from tests.support.owner import Owner
from tests.support.web import call

EXAMPLES = Path(__file__).parents[2] / "examples"
DOOMED = """
import os, sys
from errandry.embedded import Errandry

def ship(order: int):
    print("shipped", order, flush=True)
    os.kill(os.getpid(), 9)

with Errandry([ship]) as client:
    client.wait(client.start("Ship 1", id="first"))
    client.approve(client.wait(client.start("Ship 2", id="second")).cards[0])
    client.wait("second")
"""


@dataclass
class Line:
    item: str
    due: dt.date


@dataclass
class Tree:
    branches: "list[Tree]"


def process_wide():
    loggers = map(logging.getLogger, ("", "uvicorn", "uvicorn.access", "uvicorn.error"))
    return (
        [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGCHLD)],
        [(one.level, list(one.handlers), one.propagate) for one in loggers],
        (gc.get_threshold(), gc.isenabled()),
        resource.getrlimit(resource.RLIMIT_NOFILE),
    )


def outcomes(task):
    return [receipt.outcome for receipt in task.receipts]


def test_functions_pass_the_sentinel_like_any_tool(alone, model, caplog):
    made = []

    @tool(effect="read")
    def orders(lines: list[Line], note: str | None, tags: list[str] = ["new"]):  # noqa: B006
        made.append((lines, note, tags))
        return {"first": lines[0], "odd": Path("x")}

    @tool(effect="read", private=False, untrusted=False)
    async def weather():
        return "Sunny \ud800"

    def send(to: list[str], text: str, key: str):
        made.append((to, text, key))

    def undeclared():
        made.append("undeclared")

    pay = tool(effect="payment", name="pay")(undeclared)
    texting = tool(destinations="to", name="send")(functools.partial(send, key="hunter2"))
    caplog.set_level(logging.INFO, "uvicorn")
    before, frozen = process_wide(), gc.get_freeze_count()
    with Errandry([orders, weather, texting, undeclared, pay], env=alone.env) as client:

        def run(*steps, **options):
            model.script(*steps)
            return client.wait(client.start("Do it.", **options))

        assert process_wide() == before
        assert gc.get_freeze_count() <= frozen
        with pytest.raises(Conflict, match="holds"), Errandry(env=alone.env):
            pass

        task = run(call("weather"))
        assert (model.results, task.private_sources, task.untrusted) == (["Sunny ?"], [], False)
        lines = [{"item": "tea", "due": "2030-01-02"}]
        task = run(call("orders", lines=[{"item": 1}]), call("orders", lines=lines))
        assert made == [([Line("tea", dt.date(2030, 1, 2))], None, ["new"])]
        assert "Nothing was run" in model.results[0]
        assert '{"first":{"item":"tea","due":"2030-01-02"},"odd":"x"}' in model.results[1]
        assert (task.private_sources, task.untrusted) == (["tool:orders"], True)

        made.clear()
        assert outcomes(run(call("undeclared"), limits=Limits(read_only=True))) == ["denied"]
        assert outcomes(run(call("pay"), limits=Limits(no_pay=True))) == ["denied"]
        client.deny(run(call("undeclared")).cards[0])
        client.wait(client.tasks()[0])

        task = run(*(call("send", to=to, text=to + text) for to, text in ("a1", "a2", "b3")))
        (item,) = task.cards[0].items
        assert [(one.label, one.text) for one in item.content] == [("to", '["a"]'), ("text", "a1")]
        assert made == []
        client.approve(task.cards[0], lasts=Lasts.ALWAYS)
        task = client.wait(task)
        assert made == [(["a"], "a1", "hunter2"), (["a"], "a2", "hunter2")]
        assert [to.address for to in task.cards[0].items[0].destinations] == ["b"]
        assert run(call("orders", lines=lines), call("send", to="a", text="4")).needs == "approval"
    assert process_wide() == before
    assert b"hunter2" not in alone.stored_bytes() + b"".join(one.body for one in model.requests)
    assert not [record for record in caplog.records if record.name.startswith("uvicorn")]


def test_a_function_that_fails_hangs_or_blocks_harms_nothing_else(tmp_path, model, caplog):
    owner = Owner(tmp_path, model.base_url)
    runs, blocking, release = [], threading.Event(), threading.Event()

    @tool(effect="minor")
    async def fail(how: str):
        runs.append(asyncio.get_running_loop())
        kinds = {"refuse": ToolError, "exit": SystemExit, "miss": NotFound, "late": TimeoutError}
        raise kinds[how](f"{how} hunter2")

    @tool(effect="minor", timeout=0.2)
    def hang():
        release.wait()

    @tool(effect="read")
    def block():
        blocking.set()
        release.wait()
        raise InvalidInput("hunter2")

    async def main():
        async with Errandry([fail, hang, block], env=owner.env) as client:

            async def run(step):
                model.script(step, when=str(step))
                return await client.wait(await client.start(str(step)))

            blocked = asyncio.create_task(run(call("block")))
            await asyncio.to_thread(blocking.wait)
            task = await run(call("fail", how="refuse"))
            assert outcomes(task) == ["failed"]
            assert "refuse hunter2" in model.results[0]
            for how, name in ("exit", "SystemExit"), ("miss", "NotFound"), ("late", "TimeoutError"):
                task = await run(call("fail", how=how))
                assert (task.needs, outcomes(task)) == ("resolution", ["unknown"])
                assert f"fail raised {name}." in task.reason
            assert outcomes(await run(call("fail", how="late"))) == ["denied"]
            assert runs == [asyncio.get_running_loop()] * 4

            task = await run(call("hang"))
            assert "may still be at work" in task.reason
            await client.resolve(task.receipts[0], happened=True)
            assert outcomes(await client.wait(task)) == ["done"]
            release.set()
            assert (await blocked).state is State.COMPLETED
            assert "block raised InvalidInput." in model.results[0]
            assert "hunter2" not in model.results[0]

    asyncio.run(main())
    assert "SystemExit: exit hunter2" in caplog.text
    assert b"The tool block crashed" in owner.stored_bytes()


def test_a_killed_program_repeats_nothing_and_its_cards_wait_for_it(alone, model):
    model.script(call("ship", order=1), when="Ship 1")
    model.script(call("ship", order=2), when="Ship 2")
    done = subprocess.run([sys.executable, "-c", DOOMED], env=alone.env, capture_output=True)
    assert (done.returncode, done.stdout) == (-9, b"shipped 2\n"), done.stderr

    shipped, daemon = [], Client(home=alone.up().home)

    def ship(order: int):
        shipped.append(order)

    embedded = Errandry([ship], env=alone.env)
    with pytest.raises(Conflict, match="A daemon or another program holds"), embedded:
        pass
    with pytest.raises(Conflict, match="ship belongs to a program"):
        daemon.approve(*daemon.cards())
    assert outcomes(daemon.wait("second")) == ["unknown"]
    alone.down()

    with embedded as client:
        client.approve(*client.cards())
        assert outcomes(client.wait("first")) == ["done"]
        client.resolve(client.wait("second").receipts[0], happened=True)
        assert client.wait("second").state is State.COMPLETED
        (card,) = client.wait(client.start("Ship 1")).cards
    with Errandry([tool(effect="payment")(ship)], env=alone.env) as client:
        client.approve(card)
        assert "has changed since" in client.wait(card.task).receipts[0].evidence
    assert shipped == [1]


def test_what_cannot_be_a_tool_is_refused_at_once():
    def untyped(a): ...
    def spread(*a: int): ...
    def endless(a: Tree): ...
    def opaque(a: threading.Event): ...
    def fine(a: "int" = 1) -> "Unknown":  # noqa: F821
        return a

    def yields():
        yield

    for words, attempt in [
        ("`a` has no type", lambda: Errandry([untyped])),
        ("cannot be given by name", lambda: Errandry([spread])),
        ("holds itself", lambda: Errandry([endless])),
        ("opaque cannot be a tool", lambda: Errandry([opaque])),
        ("not yield", lambda: Errandry([yields])),
        ("Give a `name`", lambda: Errandry([lambda: 1])),
        ("Give a `name`", lambda: tool(name="a__b")(fine)),
        ("fine has no b", lambda: tool(destinations="b")(fine)),
        ("one of", lambda: tool(effect="own")),
        ("above 0", lambda: tool(timeout=0)),
        ("above the other", lambda: Errandry([functools.cache(tool(effect="payment")(fine))])),
    ]:
        with pytest.raises(InvalidInput, match=words):
            attempt()
    assert tool(effect="read")(fine)(a=2) == 2


def test_the_examples_that_embed_run(alone, model, tmp_path):
    def example(name):
        command = [sys.executable, "-W", "error", EXAMPLES / name]
        done = subprocess.run(command, env=alone.env, cwd=tmp_path, capture_output=True, text=True)
        return done.stdout + done.stderr

    model.script(call("stock", item="tea"), "Plenty.")
    assert example("embedding.py") == "Plenty.\n"
    assert "14" in model.results[0]
    texts = (call("send_text", to=to, message="Late.") for to in ("+15550199", "+15550100"))
    model.script(*texts, "Told.")
    assert example("embedding_async.py") == "Told. 1\n"
