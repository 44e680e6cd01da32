"""A hosted owner is held to each part of their quota, sees it, and can get back under it."""

import asyncio
import json
import os
import threading
import time

import pytest

from errandry.engine.weighing import DEEPEST, LEAST_BYTES, weigh
from tests.support.inproc import settle
from tests.support.routines import DAY, HOUR
from tests.support.tenant import operators_env, tenant
from tests.support.web import Model, Response, call, completion

MB = 1 << 20
NOON = (int(time.time()) // DAY + 1) * DAY + 12 * HOUR


@pytest.fixture
def env(tmp_path, model):
    return operators_env(tmp_path, model)


def reporting(**usage):
    body = completion("Done.", 0, stream=True).body
    told = json.dumps(usage)[1:-1]
    return Response(
        body.replace('"completion_tokens": 10, "total_tokens": 110', told),
        headers={"content-type": "text/event-stream"},
    )


async def until(check):
    async with asyncio.timeout(60):
        while not check():  # noqa: ASYNC110
            await asyncio.sleep(0.005)


def test_no_setting_zone_or_server_of_the_owners_stretches_the_day(env, model, servers):
    own, now = servers(Model()), [NOON]
    own.script(reporting(completion_tokens=-(10**9)))
    model.script(reporting(cost=0.6))

    def opened(**quota):
        return tenant(env, own, quota={"daily_spend": 1, **quota}, clock=lambda: now[0])

    async def story():
        async with opened() as ada:
            for key, value in ("daily_spend", "11"), ("daily_steps", "2001"):
                assert "is at most" in await ada.refusal("PATCH", "/settings", {key: value})
            await ada.set(daily_spend=10, max_steps=50)  # The form sends what has not changed too.
            await ada.set(model="other:m", model_url=own.base_url, output_price=100, zone="UTC")
            assert (await ada.run())["state"] == "completed"
            await ada.set(model="", input_price=0, output_price=0)
            assert [(await ada.run())["state"] for _ in range(2)] == ["completed"] * 2
            now[0] += 2 * HOUR
            await ada.set(zone="Etc/GMT-11")  # There, a new day has just begun.
            held = await ada.run()
            assert "it gets $1.00 a day" in held["reason"]
            usage = await ada.api("GET", "/usage?days=1")
            use = usage["quota"]["daily_steps"], float(usage["quota"]["daily_spend"])
            assert (usage["total"]["calls"], use) == (0, (3, 1.2))

        async with opened(daily_spend=5, daily_steps=4) as ada:
            assert (await ada.rested(held["id"]))["state"] == "completed"
            held = await ada.run()
            assert "it gets 4 model calls a day" in held["reason"]
            assert "4 of 4" in (await ada.ask("GET", "/settings/budgets")).text
            now[0] += 11 * HOUR
            await settle(ada.host)
            assert (await ada.rested(held["id"]))["state"] == "completed"

    asyncio.run(story())


def test_one_task_at_a_time_is_at_the_model_and_the_others_can_still_be_stopped(env, model):
    go = threading.Event()
    model.script(lambda _: go.wait(60) and "Done.")

    async def story():
        async with tenant(env, quota={"tasks_at_once": 1, "routines": 1}) as ada:
            tasks = [await ada.start(f"Errand {n}.") for n in range(3)]
            await until(lambda: model.requests)
            await ada.api("POST", f"/tasks/{tasks[2]}/cancel")
            assert (await ada.rested(tasks[2]))["state"] == "cancelled"
            assert len(model.requests) == 1
            go.set()
            assert [(await ada.rested(task))["state"] for task in tasks[:2]] == ["completed"] * 2
            assert len(model.requests) == 2

            reminder = {"kind": "schedule", "title": "Stretch", "when": "every day at 9"}
            first = await ada.api("POST", "/routines", reminder)
            assert "it may have 1 reminders" in await ada.refusal("POST", "/routines", reminder)
            await ada.api("DELETE", f"/routines/{first['id']}")
            await ada.api("POST", "/routines", reminder)

    asyncio.run(story())


def test_past_its_cells_a_command_fails_and_the_vault_still_starts(env, model):
    sleep = call("shell", command="exec sleep 600", background=True)
    limits = call("shell", command="echo $(ulimit -d) $(ulimit -f)")
    full, go = threading.Event(), threading.Event()
    model.script([sleep] * 7, limits, lambda _: full.set() or (go.wait(60) and "Done."), when="Nap")
    model.script(limits)

    async def story():
        quota = {"cells": 8, "command_memory_mb": 100, "disk_mb": 50}
        async with tenant(env, quota=quota) as ada:
            await ada.run()
            assert model.results[0].startswith(f"{100 << 10} {50 << 10}\n")
            ada.host.operations.health.vault.close()
            task = await ada.start("Nap.")
            await until(full.is_set)
            assert "at most 8 commands, browsers and the like" in model.results[-1]
            await ada.api("PUT", "/secrets/MINE", {"value": "a secret of mine"})
            assert (await ada.api("GET", "/usage"))["quota"]["cells"] == 9
            assert "is running uses" in await ada.refusal(
                "DELETE", f"/usage/files?place=tasks/{task}"
            )
            await ada.api("POST", f"/tasks/{task}/cancel")
            await ada.rested(task)
            go.set()
            await ada.run()
            assert "exit code 0" in model.results[0]

    asyncio.run(story())


def test_a_full_home_takes_nothing_new_until_its_owner_has_cleared_room(env, model, tmp_path):
    fill = "cd /folders/big; mkdir in; for n in 1 2 3; do head -c 4M /dev/urandom > in/$n; done"
    model.script(call("shell", command=f"{fill}; chmod 0 in; sleep 600", folders=["/folders/big"]))
    kept = tmp_path / "ada/disk-use.json"

    async def chunks():
        for _ in range(12):
            yield os.urandom(MB)

    async def story():
        async with tenant(env, quota={"disk_mb": 10}) as ada:
            assert "used up" in await ada.refusal("POST", "/uploads?name=a", content=chunks())
            await ada.api("POST", "/uploads?name=a", content=b"a")
            tea = await ada.api("POST", "/memories", {"text": "I like tea."})
            held = await ada.run()
            assert (held["state"], "it has 10 MB on the disk" in held["reason"]) == (
                "waiting",
                True,
            )

        measured = kept.stat().st_mtime_ns
        async with tenant(env, quota={"disk_mb": 10}):
            pass
        assert kept.stat().st_mtime_ns == measured

        async with tenant(env, quota={"disk_mb": 10}) as ada:
            for path in ("/api/tasks", "/api/uploads?name=a", "/api/memories", "/hooks/any"):
                assert (await ada.ask("POST", path, {"text": "More."})).status_code == 507
            await ada.api("POST", "/prune", {"days": 1})
            await ada.api("POST", "/memories/forget", {"ids": [tea["id"]]})
            largest = (await ada.api("GET", "/usage"))["quota"]["largest"][0]
            assert (largest["name"], float(largest["disk_mb"]) >= 4) == ("folders/big", True)
            assert "place=folders%2Fbig" in (await ada.ask("GET", "/settings/budgets")).text
            for place in ("../vault", "folders/..", "vault", ""):
                assert "There is no" in await ada.refusal("DELETE", f"/usage/files?place={place}")
            await ada.api("DELETE", "/usage/files?place=folders/big")
            assert (await ada.rested(held["id"]))["state"] == "completed"
            assert "Killed: this home has used up its room" in model.results[0]

    asyncio.run(story())


def test_weighing_follows_no_link_and_is_not_evaded_by_locks_or_depth(tmp_path):
    (tmp_path / "outside").write_bytes(os.urandom(MB))
    (locked := tmp_path / "home/locked").mkdir(parents=True)
    (locked / "up").symlink_to(tmp_path)
    (locked / "file").write_bytes(os.urandom(MB))
    locked.chmod(0)
    assert MB + 3 * LEAST_BYTES <= weigh(tmp_path / "home", 100 * MB) < 2 * MB
    assert weigh(tmp_path / "home", 100 * MB, [locked]) < MB
    locked.joinpath(*"d" * DEEPEST).mkdir(parents=True)
    assert weigh(tmp_path / "home", 100 * MB) > 100 * MB
