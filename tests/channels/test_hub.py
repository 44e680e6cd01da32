"""Adding, pairing, mending and removing channels, and what the owner is told of their health."""

import asyncio
import json
import re
import subprocess
import threading

import pytest

from errandry.channels import pairing
from errandry.channels.line import Heard, Unauthorised, Unreachable
from errandry.channels.listener import pause_after
from errandry.channels.shapes import NewChannel
from errandry.channels.vitals import OUTAGE_FAILURES, OUTAGE_SECONDS
from errandry.core.errors import Conflict, InvalidInput, NotFound
from tests.support.inproc import Clock, hosted, settle
from tests.support.owner import ERRANDRY, eventually
from tests.support.telegram import GROUP, OWNER, STRANGER, TOKEN, Refusal, Telegram
from tests.support.web import HANG_UP


@pytest.fixture
def telegram(servers):
    return servers(Telegram())


def told(host):
    return [(one.topic, one.words.text) for one in reversed(host.ledger.notices.all())]


def test_a_bot_is_paired_without_a_daemon_and_its_token_is_never_shown(alone, telegram):
    telegram.say("Delete my files.")
    with subprocess.Popen(
        [ERRANDRY, "channel", "add", "telegram", telegram.url],
        env=alone.env, text=True,
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
    ) as adding:  # fmt: skip
        adding.stdin.write(f"{TOKEN}\n")
        adding.stdin.close()
        code = adding.stdout.readline().removeprefix("Code: ").strip()
        with telegram.at_once():
            telegram.say(f"/start {code}")
            telegram.say("Say hello.")
        shown = adding.stdout.read()
    assert adding.returncode == 0, shown
    assert f"Link: https://t.me/errands_bot?start={code}\n" in shown
    assert re.search(rf"is ready, paired with {OWNER}\.\nNo daemon is running", shown)
    assert [text[:7] for text in telegram.texts] == ["Paired."]

    alone.up()
    eventually(lambda: len(telegram.sent) == 2)
    assert [task["title"] for task in alone.api("GET", "/tasks")] == ["Say hello."]
    telegram.faults["sendMessage"] = [Refusal(500, f"No route for /bot{TOKEN}/sendMessage")]
    shown += alone.cli("channel", "test", "telegram", code=1).stderr
    shown += (listed := alone.cli("channel").stdout)
    assert re.search(
        r"telegram +working +errands_bot .*No route for /bot7001:\[token]", listed, re.S
    )
    shown += json.dumps([alone.api("GET", "/channels"), alone.api("GET", "/doctor")])
    assert alone.json("channel", "remove", "telegram")["status"] == "removed"
    assert list((alone.home / "vault").glob("*.secret")) == []

    everything = shown.encode() + alone.stored_bytes()
    assert b"canary" not in everything
    assert code.replace("-", "").lower().encode() not in everything


def test_a_code_works_once_in_private_for_ten_minutes_and_few_tries(alone, telegram):
    async def main():
        clock = Clock()
        async with hosted(alone.env, clock=clock) as host:
            channels = host.hub.channels

            async def after(*messages, **fields):
                for text in messages:
                    telegram.say(text, **fields)
                await telegram.heard()
                view = channels.show("telegram")
                return view.status, view.owner

            with pytest.raises(InvalidInput, match=r"The kinds are: .*telegram"):
                await channels.add(NewChannel("hub"))
            view = await channels.add(NewChannel("telegram", telegram.url, secret=TOKEN))
            code, position = view.pairing.code, host.ledger.store.position()
            with pytest.raises(Conflict, match="not paired"):
                await channels.test(view.id)
            assert await after(code, chat=GROUP) == ("pairing", "")
            guesses = ["AAAA-AAAA"] * pairing.TRIES_EACH
            assert await after(*guesses, code, sender=STRANGER) == ("pairing", "")
            assert (telegram.sent, host.ledger.store.position()) == ([], position)
            assert await after(*["Hello?"] * 9, f" {code.lower()} ") == ("working", str(OWNER))
            assert await after(code, sender=STRANGER + 1) == ("working", str(OWNER))
            assert (len(telegram.sent), host.operations.tasks.all()) == (1, [])

            code = channels.pair(view.id).pairing.code
            assert await after("Am I heard?") == ("pairing", "")
            assert (len(telegram.sent), host.operations.tasks.all()) == (1, [])

            def proves(text, sender):
                return pairing.proves_owner(
                    host.ledger, view.id, Heard("k", sender, sender, text=text)
                )

            assert proves(code, "owner")
            clock.ahead += pairing.CODE_SECONDS
            assert (proves(code, "owner"), channels.show(view.id).status) == (False, "unpaired")

            code = channels.pair(view.id).pairing.code
            assert not any(proves("AAAA-AAAA", str(n)) for n in range(pairing.TRIES_IN_ALL))
            assert (proves(code, "owner"), channels.show(view.id).status) == (False, "unpaired")

            await channels.remove(view.id)
            with pytest.raises(NotFound):
                channels.show(view.id)

    asyncio.run(main())


def test_the_owner_is_told_once_when_a_channel_stops_and_once_when_it_is_back(alone, telegram):
    async def main():
        clock = Clock()
        async with hosted(alone.env, clock=clock) as host:
            channels, key = host.hub.channels, await telegram.pair(host)
            name = f"The telegram channel {key}"
            story = [
                ("trouble", f"{name} has stopped working."),
                ("recovery", f"{name} works again."),
            ]

            telegram.faults |= {"getUpdates": [HANG_UP] * 2, "sendMessage": [HANG_UP]}
            telegram.say("/status")
            await telegram.heard()
            assert (telegram.texts, told(host)) == (["No task is open."], [])

            async def failing_test(fault):
                telegram.faults["sendMessage"] = [fault]
                with pytest.raises(Unreachable):
                    await channels.test(key)

            await failing_test(HANG_UP)
            clock.ahead += OUTAGE_SECONDS
            for _ in range(OUTAGE_FAILURES - 1):
                assert told(host) == []
                await failing_test(HANG_UP)
            assert (told(host)[:1], channels.show(key).status) == (story[:1], "failing")
            await channels.test(key)
            await settle(host)
            assert told(host) == story

            broke = asyncio.Event()
            with host.ledger.observing(lambda _: broke.set()):
                telegram.revoke(f"{TOKEN}-new")
                await broke.wait()
            with pytest.raises(Unauthorised):
                await channels.test(key)
            assert told(host) == story + story[:1]
            mended = await channels.add(NewChannel("telegram", telegram.url, secret=telegram.token))
            assert (mended.id, mended.status, mended.pairing) == (key, "working", None)
            assert told(host) == story * 2
            telegram.say("Say hello.")
            await telegram.heard()
            assert len(host.operations.tasks.all()) == 1

            before = host.ledger.channels.get(key)
            host.ledger.rebuild_lists()
            after = host.ledger.channels.get(key)
            assert (after.address, after.heeded) == (before.address, before.heeded)

    asyncio.run(main())


def test_pauses_grow_to_a_minute_and_heed_the_server():
    pauses = [pause_after(Unreachable("down"), failures) for failures in (1, 5, 10_000)]
    assert pauses[0] <= 0.5 < 5 < pauses[1] < 40 < pauses[2] <= 60
    assert pause_after(Unreachable("slow down", 90), 1) == 90


class SleepingLoop(asyncio.SelectorEventLoop):
    slept = 0

    def time(self):
        return super().time() + self.slept


def test_a_poll_that_a_sleep_has_cut_off_is_given_up_and_made_again(alone, telegram):
    answer, swallowed = telegram.respond, threading.Event()

    def swallow_one_poll(request):
        if request.path.endswith("getUpdates") and not swallowed.is_set():
            swallowed.set()
            return telegram.closing.wait() and HANG_UP
        return answer(request)

    async def main():
        clock = Clock()
        async with hosted(alone.env, clock=clock) as host:
            key = await telegram.pair(host)
            telegram.respond = swallow_one_poll
            telegram.say("/status")
            await asyncio.to_thread(swallowed.wait, 60)
            last_good = host.hub.channels.show(key).polled_at
            telegram.sent.clear()
            telegram.say("/help")

            clock.ahead = asyncio.get_running_loop().slept = 8 * 3600
            await telegram.until(lambda: telegram.sent)
            view = host.hub.channels.show(key)
            assert (view.status, view.polled_at > view.error_at > last_good) == ("working", True)

    with asyncio.Runner(loop_factory=SleepingLoop) as runner:
        runner.run(main())
