"""A home that is open only while it is busy, and again when it has asked to be."""

import asyncio
import contextlib
import hmac
import json
import os
import random
import threading
import time
from collections import Counter

import msgspec
import pytest

from errandry.api import shapes
from errandry.api.accounts.shapes import NewAccount, NewSignIn
from errandry.api.faults import Refused
from errandry.api.routines.hook_shapes import Delivery, NewHook
from errandry.api.routines.hooks import MAX_IN_A_MINUTE
from errandry.api.wallet_shapes import NewPrivacy
from errandry.channels.listener import ATTENTION_SECONDS, LOOK_SECONDS
from errandry.channels.shapes import NewChannel
from errandry.core import events as e
from errandry.core.limits import Money
from errandry.core.routines import events as r
from errandry.core.tenancy import Tenancy
from errandry.core.timing import Every, Once, Timing
from errandry.hosting.rest import LONG_CALL_SECONDS, Rest
from errandry.ledger.follower import STRETCH
from errandry.ledger.timeline import Timeline
from tests.support.inproc import hosted, settle
from tests.support.issuer import Privacy
from tests.support.oauth import Provider
from tests.support.owner import descendants
from tests.support.routines import DAY, HOUR, every, history, make, told
from tests.support.telegram import Refusal, Telegram
from tests.support.web import HANG_UP, Response, Site, call

MIDNIGHT = (int(time.time()) // DAY + 1) * DAY


async def until(check):
    async with asyncio.timeout(60):
        while not check():  # noqa: ASYNC110
            await asyncio.sleep(0.002)


class Shifts:
    """A hosted home on a clock that moves only when it is set."""

    def __init__(self, env, *sites):
        self.env, self.now, self.wake_at = env, MIDNIGHT, None
        reachable = frozenset(site.endpoint for site in sites)
        self.tenancy = Tenancy("ada", "http://ada.localhost", reachable=reachable)

    @contextlib.asynccontextmanager
    async def open(self, to_the_end=True):
        async with hosted(self.env, clock=lambda: self.now, tenancy=self.tenancy) as host:
            self.rest = Rest(host)
            yield host
            await until(lambda: not (to_the_end and self.rest.busy()))
            await self.rest.give_way()
            await host.driver.finish(grace=2)
            self.wake_at = self.rest.wake_at()
        assert not to_the_end or self.wake_at is None or self.wake_at > self.now

    async def next(self):
        """Run the shift that was asked for. Returns how long the home has rested."""
        rested, self.now = self.wake_at - self.now, self.wake_at
        async with self.open():
            pass
        return rested


class Phone(Site):
    """An ntfy server, as far as publishing goes."""

    def __init__(self):
        super().__init__()
        self.fault, self.got = None, []

    def respond(self, request):
        if not self.fault:
            self.got.append(request.json["message"])
        return self.fault or Response('{"id": "1"}')

    async def add(self, host):
        await host.hub.channels.add(NewChannel("ntfy", f"{self.url}/topic"))
        self.got.clear()
        self.requests.clear()


def set_to(host, **settings):
    host.operations.setup.change({key: str(value) for key, value in settings.items()})


def story(seed, model):
    """What happens at which hour, each as a function of the host."""
    chance = random.Random(seed)
    model.script(call("web_send", url="https://example.org/", body="Hi"), when="Write")
    model.script(Response("Slow down", 429, {"retry-after": str(5 * HOUR)}), when="Hurry")
    hours = chance.sample(range(1, 12), 5)

    def schedule(hour, gap, **terms):
        timing = Timing(Every(gap * HOUR, MIDNIGHT + hour * HOUR), "UTC")
        return lambda host: make(host, "schedule", timing, **terms)

    def errand(text):
        return lambda host: host.operations.tasks.start(shapes.NewTask(text))

    pause = chance.randrange(20, 40)
    return [
        (0, lambda host: set_to(host, zone="UTC", quiet_hours="22:00-07:00", keep_days=30)),
        (0, schedule(hours[0], 17)),
        (0, schedule(hours[1], 23, missed="skip")),
        (0, schedule(hours[2], 24, errand="Brief me.")),
        (hours[3], errand("Write to them.")),
        (hours[4] + 36, errand("Hurry up.")),
        (pause, lambda host: set_to(host, paused="true")),
        (pause + chance.randrange(6, 12), lambda host: set_to(host, paused="false")),
    ]


def happened(host):
    """How many events of each kind each hour has, and what the notices say."""
    events, position = Counter(), 0
    while page := host.ledger.store.since(position):
        position = page[-1][0]
        rows = (row for _, row in page if row.at > MIDNIGHT)
        events.update(
            ((row.at - MIDNIGHT) / HOUR, json.loads(row.envelope)["kind"]) for row in rows
        )
    notices = host.ledger.notices.all()
    return events, Counter((one.made_at, one.topic, one.status) for one in notices)


def test_a_resting_home_does_all_that_an_open_one_does_and_at_the_same_hours(alone, model, servers):
    acts, hours, outage = story(1, model), range(54), range(10, 15)

    async def act(host, hour):
        for done in (what(host) for when, what in acts if when == hour):
            if asyncio.iscoroutine(done):
                await done

    def weather(phone, hour):
        phone.fault = Response("Bad gateway", 502) if hour in outage else None

    async def stay_open(phone):
        now, sent, env = MIDNIGHT, [], alone.env | {"ERRANDRY_HOME": f"{alone.home}-open"}
        async with hosted(env, clock=lambda: now) as host:
            await phone.add(host)
            for hour in hours:
                now = MIDNIGHT + hour * HOUR
                weather(phone, hour)
                await settle(host)
                await act(host, hour)
                await settle(host)
                sent.append((len(phone.requests), len(phone.got)))
            return *happened(host), sent

    async def rest_between(phone):
        shifts, sent, woken = Shifts(alone.env, phone), [], set()
        async with shifts.open() as host:
            await phone.add(host)
        for hour in hours:
            shifts.now = MIDNIGHT + hour * HOUR
            weather(phone, hour)
            if shifts.wake_at and shifts.wake_at <= shifts.now:
                woken.add(hour)
                async with shifts.open():
                    pass
            if hour in dict(acts):
                async with shifts.open() as host:
                    await act(host, hour)
            sent.append((len(phone.requests), len(phone.got)))
        async with shifts.open() as host:
            return (*happened(host), sent), woken

    expected = asyncio.run(stay_open(servers(Phone())))
    found, woken = asyncio.run(rest_between(servers(Phone())))
    assert found == expected
    events = expected[0]
    kinds = {kind for _, kind in events}
    assert kinds >= {"reminded", "woke", "notice_held", "channel_broke", "channel_recovered"}
    in_vain = woken - {hour for hour, _ in events} - set(outage)
    assert len(in_vain) <= 2  # the daily rounds of retention


def test_a_reminder_takes_one_shift_and_no_cell_and_then_nothing_is_left_to_wake_for(alone):
    async def main():
        shifts, before = Shifts(alone.env), set(descendants(os.getpid()))
        async with shifts.open() as host:
            key = make(host, "schedule", Timing(Once(MIDNIGHT + HOUR), "UTC"), missed="skip")
        assert shifts.wake_at == MIDNIGHT + HOUR
        shifts.now = shifts.wake_at + 30
        async with shifts.open() as host:
            await until(lambda: not shifts.rest.busy())
            assert history(host, key, r.SlotClaimed) == [r.SlotClaimed(key, MIDNIGHT + HOUR)]
            assert told(host) == [("reminder", "Stretch")]
            assert set(descendants(os.getpid())) <= before
        assert shifts.wake_at is None

    asyncio.run(main())


def test_a_failing_channel_is_tried_ever_more_seldom_and_never_before_it_allows(alone, servers):
    async def main():
        shifts = Shifts(alone.env, phone := servers(Phone()))
        async with shifts.open() as host:
            await phone.add(host)
            phone.fault = Response("Bad gateway", 502)
            make(host, "schedule", Timing(Once(MIDNIGHT + 60), "UTC"))
        assert [await shifts.next() for _ in range(3)] == [60, 2, 4]
        phone.fault = Response("{}", 429, {"retry-after": "5000"})
        assert await shifts.next() == 8
        phone.fault = None
        async with shifts.open():  # for some request
            pass
        assert (len(phone.requests), await shifts.next()) == (4, 5000)
        assert (len(phone.got), shifts.wake_at) == (1, None)

    asyncio.run(main())


def test_messages_are_fetched_each_minute_and_the_host_stays_for_the_next(alone, servers):
    telegram, looks = servers(Telegram()), []
    answer = telegram.respond

    def only_short_polls(request):
        """A long one may arrive after its host has closed, and would end the next host's."""
        if request.path.endswith("/getUpdates"):
            if request.json["timeout"]:
                return telegram.closing.wait() and HANG_UP
            looks.append(request)
        return answer(request)

    async def main():
        shifts = Shifts(alone.env, telegram)
        async with shifts.open() as host:
            await telegram.pair(host)
            telegram.respond = only_short_polls
            shifts.now += ATTENTION_SECONDS
        looks.clear()
        assert (await shifts.next(), len(looks)) == (LOOK_SECONDS, 1)

        telegram.say("Say hello.")
        async with shifts.open() as host:
            await telegram.until(lambda: telegram.texts)
            await until(lambda: not (host.driver.busy or host.courier.busy))
            shifts.now += ATTENTION_SECONDS - 1
            assert (shifts.rest.busy(), shifts.rest.may_give_way()) == (True, True)
            shifts.now += 1

        telegram.faults["getUpdates"] = [Refusal(429, "Too Many Requests", retry_after=500)]
        assert await shifts.next() == LOOK_SECONDS
        looks.clear()
        async with shifts.open():  # for some request
            pass
        assert (len(looks), await shifts.next(), len(looks)) == (0, 500, 1)
        assert shifts.wake_at == shifts.now + LOOK_SECONDS
        assert [text[:7] for text in telegram.texts] == ["│ Done."]

    asyncio.run(main())


def test_giving_way_waits_for_the_model_and_for_a_long_command_and_pays_nothing_twice(alone, model):
    answer = threading.Event()
    model.script(lambda _: answer.wait(60) and call("shell", command="echo one"), when="Think")
    model.script(call("shell", command="sleep 600", background=True), when="Wait")

    async def main():
        shifts = Shifts(alone.env)
        async with shifts.open(to_the_end=False) as host:
            task = (await host.operations.tasks.start(shapes.NewTask("Think."))).id
            await until(lambda: model.requests)
            assert shifts.rest.may_give_way()
            leaving = asyncio.create_task(shifts.rest.give_way())
            await asyncio.sleep(0)
            answer.set()
            await leaving
            assert (host.ledger.task(task).steps, host.ledger.task(task).receipts) == (1, {})
        assert await shifts.next() == 0
        assert (len(model.requests), shifts.wake_at) == (2, None)
        assert "one" in model.results[-1]

        async with shifts.open(to_the_end=False) as host:
            task = (await host.operations.tasks.start(shapes.NewTask("Wait."))).id
            await host.ledger.until(task, lambda now: now.answered and now.background)
            assert shifts.rest.busy()
            shifts.now += LONG_CALL_SECONDS
            assert not shifts.rest.may_give_way()
            leaving = asyncio.create_task(shifts.rest.give_way())
            other = (await host.operations.tasks.start(shapes.NewTask("Say hello."))).id
            await host.ledger.until(other, lambda now: now.ending)
            assert not leaving.done()
            host.ledger.record(task, e.StopRequested())
            await leaving
            assert host.driver.running() == []

    asyncio.run(main())


def test_an_oauth_sign_in_keeps_the_host_open_until_it_is_too_old(alone, servers):
    async def main():
        shifts = Shifts(alone.env, provider := servers(Provider()))
        async with shifts.open() as host:
            await until(lambda: not shifts.rest.busy())
            account = NewAccount("calendar", "ada@example.org", url=provider.url, **provider.fields)
            begun = await host.operations.accounts.begin_sign_in(NewSignIn(account, port=9))
            shifts.now += begun.seconds
            assert (shifts.rest.busy(), shifts.rest.may_give_way()) == (True, False)
            shifts.now += 1

    asyncio.run(main())


def test_a_webhook_s_repeats_and_rate_are_remembered_by_the_next_host(alone):
    async def deliver(host, hook, number):
        async def content():
            yield body

        body = str(number).encode()
        signature = hmac.new(hook.secret.encode(), body, "sha256").hexdigest()
        headers = {"x-hub-signature-256": f"sha256={signature}"}
        return await host.operations.webhooks.receive(hook.id, headers, content())

    async def main():
        shifts = Shifts(alone.env)
        async with shifts.open() as host:
            hook = await host.operations.webhooks.add(NewHook())
            for number in range(MAX_IN_A_MINUTE):
                await deliver(host, hook, number)
        async with shifts.open() as host:
            assert await deliver(host, hook, 0) == Delivery("repeat")
            with pytest.raises(Refused, match="deliveries in a minute"):
                await deliver(host, hook, MAX_IN_A_MINUTE)

    asyncio.run(main())


def test_a_virtual_card_is_closed_in_a_shift_of_its_own(alone, servers):
    async def main():
        shifts = Shifts(alone.env, issuer := servers(Privacy()))
        async with shifts.open() as host:
            await host.operations.wallet.add_privacy(msgspec.convert(issuer.source, NewPrivacy))
            await host.wallet.issue("", "order", "Kettle & Co", Money.parse("49.90 USD"))
        assert await shifts.next() > 0
        assert [card.state for card in issuer.cards] == ["closed"]
        assert shifts.wake_at is None

    asyncio.run(main())


def test_old_words_are_pruned_daily_and_the_index_keeps_up_with_no_quiet_moment(alone):
    async def main():
        shifts = Shifts(alone.env)
        async with shifts.open() as host:
            set_to(host, keep_days=1)
            task = (await host.operations.tasks.start(shapes.NewTask("Say hello."))).id
        assert [await shifts.next(), await shifts.next()] == [DAY, DAY]
        async with shifts.open() as host:
            assert host.ledger.task(task).pruned
            set_to(host, keep_days=0)
            key = make(host, "schedule", every(host, DAY))
            host.ledger.arrange(*[r.Paused(key), r.Resumed(key)] * STRETCH, r.Paused(key))
            position = host.ledger.store.position()
        with contextlib.closing(Timeline(alone.home / "activity.db")) as timeline:
            assert (timeline.reached().position, shifts.wake_at) == (position, None)

    asyncio.run(main())


def test_a_routine_that_cannot_be_advanced_does_not_spin(alone):
    async def main():
        shifts = Shifts(alone.env)
        async with shifts.open() as host:
            key = make(host, "schedule", every(host, DAY))
            broken = host.ledger.routines.get(key)
            host.ledger.routines.jot(msgspec.structs.replace(broken, runs=("lost",)))
        assert [await shifts.next() for _ in range(3)] == [60, 300, 300]

    asyncio.run(main())
