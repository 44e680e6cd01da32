"""A home is backed up, goes on, and is restored elsewhere. Nothing that it did is done twice."""

import asyncio
import threading
import time
from decimal import Decimal

import pyrage
from msgspec import convert

from errandry.api import shapes as s
from errandry.api.accounts.shapes import NewAccount
from errandry.api.memory.shapes import NewMemory
from errandry.api.wallet_shapes import NewPrivacy
from errandry.core.goals.goal import Wish
from errandry.core.limits import Limits, Money
from errandry.core.notices.notice import Queued, Words
from errandry.core.timing import Once, Timing
from errandry.engine.goals.keeping import GoalKeeping, Origin
from errandry.engine.judge import REWOUND
from tests.support.inproc import Clock, hosted, later, rest, run, settle
from tests.support.issuer import Privacy
from tests.support.mail import PASSWORD
from tests.support.office import ME, Office, mail
from tests.support.owner import eventually
from tests.support.player import synchronous
from tests.support.routines import DAY, HOUR, every, make, probe, told
from tests.support.telegram import Telegram
from tests.support.web import Response, Site, call

KEY = pyrage.x25519.Identity.generate()
IN_THE_FILE = {"database": None}  # A backup is of a home whose ledger is its file.


def send(subject, to="kim@there.test"):
    return call("mail_send", to=[to], subject=subject, body="Hello.")


async def back_up(owner):
    """By the command, beside the host that this process runs."""
    file = owner.home.with_name("backup.age")
    await asyncio.to_thread(owner.cli, "backup", file, "--recipient", KEY.to_public())


def restore(owner):
    """From here on the owner's home is another. Returns what they are told."""
    (key := owner.home.with_name("key")).write_text(str(KEY))
    owner.home = owner.home.with_name("elsewhere")
    owner.env["ERRANDRY_HOME"] = str(owner.home)
    return owner.cli("restore", key.with_name("backup.age"), "--identity", key).stdout


def pause(host, on):
    host.operations.setup.change({"paused": str(on).lower()})


def approve(host, task):
    (card,) = host.operations.tasks.show(task).cards
    host.operations.cards.approve(card.id, s.Approval())
    return card


def holdings(host):
    ledger, standing = host.ledger, host.ledger.standing
    return {
        "tasks": {row.id: row.title for row in ledger.store.listings()},
        "memories": ledger.memories.all(),
        "artifacts": ledger.artifacts.all(),
        "routines": {one.id: one.terms for one in ledger.routines.all()},
        "grants": {key: one for key, one in standing.grants.items() if one.lasts != "once"},
        "secrets": dict(standing.secrets),
        "accounts": dict(standing.accounts),
    }


@synchronous
async def test_a_busy_home_is_restored_whole_and_repeats_no_effect(alone, model, servers, tls):
    office, clock = servers(Office(tls.file.parent)), Clock()
    site = servers(Site({"/who": Response("hello")}))
    env, clock.ahead = alone.env, -3 * DAY
    env["SSL_CERT_FILE"] = str(tls.file)
    scripts = {
        "Waiting": [send("Waiting")],
        "Approved": [send("Approved")],
        "Under way": [send("Under way")],
        "Unanswered": [send("Unanswered")],
        "Dentist": [
            call(
                "calendar_create",
                title="Dentist",
                start="2099-01-05 10:00",
                guests=["kim@there.test"],
            )
        ],
        "Post": [call("web_send", url=f"{site.url}/hook", body="Posted")],
        "Later": [call("ask_owner", question="Now?")],
        "Go ahead": [send("Later", "sam@there.test")],
        "Weekly": [send("Weekly", "sam@there.test")],
        "Thank": [send("Thanks", "sam@there.test")],
        "Fresh": [send("Fresh", "sam@there.test")],
        "Keep": [
            call("artifact_make", kind="checklist", title="Packing", content="- [ ] Boots"),
            call("shell", command="echo kept > /folders/notes/note"),
        ],
    }
    for words, steps in scripts.items():
        model.script(*steps, when=words)

    def sent():
        return sorted(one.message["subject"] for one in office.smtp.envelopes)

    async with hosted(env, clock=clock, **IN_THE_FILE) as host:
        do = host.operations
        for service, names in (("mail", ("imap", "smtp")), ("calendar", ("url",))):
            urls = {name: office.urls[name] for name in names}
            await do.accounts.connect(NewAccount(service, ME, password=PASSWORD, **urls))
        do.setup.allow(s.NewAddress(site.endpoint))
        await do.setup.store_secret("TOKEN", s.NewSecret("open-sesame", site.url))
        do.memories.add(NewMemory("My bicycle is green."))
        for to, lasts in (("sam@there.test", "always"), ("lee@there.test", "once")):
            grant = {"tool": "mail_send", "destination": to, "lasts": lasts, "sources": ["*"]}
            do.grants.add(convert(grant, s.NewGrant))
        weekly = make(host, "schedule", every(host, 2 * DAY, HOUR), "Report", errand="Weekly")
        once = make(host, "schedule", Timing(Once(int(clock()) + HOUR), "UTC"), "Call the bank")
        make(
            host,
            "trigger",
            every(host, HOUR, 0),
            "Mail",
            errand="Thank",
            probe=probe("mail_arrivals"),
        )
        names = (
            "Keep",
            "Waiting",
            "Approved",
            "Under way",
            "Unanswered",
            "Dentist",
            "Post",
            "Later",
        )
        tasks = {name: (await run(host, name)).id for name in names}
        await settle(host)

        taken, go = threading.Event(), threading.Event()
        office.smtp.hooks["KEPT"] = lambda _: taken.set() or (go.wait() and None)
        approve(host, tasks["Under way"])
        await asyncio.to_thread(taken.wait, 60)
        pause(host, True)
        old_card = approve(host, tasks["Approved"])
        approve(host, tasks["Post"])
        before = holdings(host)
        await back_up(alone)

        go.set()
        pause(host, False)
        for name in ("Waiting", "Dentist"):
            approve(host, tasks[name])
        do.tasks.say(tasks["Later"], s.Message("Go ahead"))
        office.imap.deliver(ME, mail("Your parcel"))
        await later(host, clock, 3 * DAY)
    done = ["Approved", "Later", "Thanks", "Under way", "Waiting", "Weekly"]
    assert (sent(), office.titles(), len(site.writes)) == (done, ["Dentist"], 1)

    account = " ".join(restore(alone).split())
    assert f"The schedule {weekly}, “Report”, was due 2 times" in account
    assert "mail_send “lee@there.test”" in account
    async with hosted(env, clock=clock, **IN_THE_FILE) as host:
        do = host.operations
        assert holdings(host) == before
        assert len(host.ledger.standing.grants) == 1
        (notice,) = (quote for topic, quote in told(host) if topic == "trouble")
        assert all(tasks[name] in notice for name in names[1:])

        # While it is still paused, whatever can be found by its key is.
        await settle(host)
        shown = {name: do.tasks.show(task) for name, task in tasks.items()}
        assert {name for name, view in shown.items() if view.cards} == {"Unanswered", "Post"}
        for name in ("Waiting", "Approved", "Under way", "Dentist"):
            assert [one.outcome for one in shown[name].receipts] == ["done"], name
        (card,) = shown["Post"].cards
        assert card.items[0].why.startswith(REWOUND)
        assert card.offers == ["once"]
        assert old_card.id not in [one.id for one in do.cards.open()]

        pause(host, False)
        do.tasks.say(tasks["Later"], s.Message("Go ahead"))
        await settle(host)
        assert (sent(), office.titles(), len(site.writes)) == (done, ["Dentist"], 1)
        assert do.tasks.show(tasks["Waiting"]).state == "completed"
        assert do.tasks.show(tasks["Later"]).cards[0].items[0].why.startswith(REWOUND)
        assert host.ledger.routines.get(once).status == "paused"
        assert any(topic == "news" and "Your parcel" in quote for topic, quote in told(host))

        # From here on all works as ever. Only the schedule's first run asks.
        approve(host, tasks["Unanswered"])
        await run(host, "Fresh")
        office.imap.deliver(ME, mail("Another parcel"))
        await later(host, clock, 2 * DAY)
        assert sent() == sorted([*done, "Unanswered", "Fresh", "Thanks"])
        (first,) = host.ledger.routines.get(weekly).runs
        approve(host, first)
        await rest(host, first)
        await later(host, clock, 2 * DAY)
        assert sent().count("Weekly") == 3

        (artifact,) = before["artifacts"]
        command = f"""echo more >> /folders/notes/note; cat /folders/notes/note
            cat /artifacts/{artifact.id}/*"""
        model.script(call("shell", command=command), when="Look")
        await run(host, "Look")
        assert all(words in model.results[-1] for words in ("kept\nmore", "Boots"))
        model.script(
            call("shell", command=f'curl -sH "Authorization: $TOKEN" {site.url}/who'), when="Knock"
        )
        await run(host, "Knock")
        assert site.requests[-1].headers["authorization"] == "open-sesame"


@synchronous
async def test_old_messages_notices_devices_and_payment_cards_do_not_come_back(
    alone, model, servers
):
    telegram, issuer, site = servers(Telegram()), servers(Privacy()), servers(Site())
    model.script(call("web_send", url=site.url, body="Once"), when="Post")
    arrived, go = threading.Event(), threading.Event()
    site.pages["/"] = lambda _: arrived.set() or (go.wait() and Response())

    async with hosted(alone.env, **IN_THE_FILE) as host:
        await host.operations.setup.protect(s.NewValue("for the vault"))
        host.operations.setup.allow(s.NewAddress(site.endpoint))
        await telegram.pair(host)
        cookie = host.operations.devices.sign_in("A lost phone")
        await host.operations.wallet.add_privacy(NewPrivacy(name="privacy", **issuer.source))
        await host.wallet.issue("privacy", "order", "Shop", Money(Decimal(5), "USD"))
        task = (await run(host, "Post")).id
        approve(host, task)
        await asyncio.to_thread(arrived.wait, 60)
        telegram.faults["sendMessage"] = [Response("", 502)] * 99
        host.ledger.arrange(Queued("n", "main", "reminder", body=Words("Water the plants.")))
        await host.courier.catch_up()
        await back_up(alone)
        go.set()

    assert "1 notice that had yet to go out" in restore(alone)
    telegram.faults.clear()
    telegram.sent.clear()
    telegram.say("Handled by the old home")
    async with hosted(alone.env, passphrase="for the vault", **IN_THE_FILE) as host:
        assert host.operations.devices.recognise(cookie) == ""
        await asyncio.to_thread(eventually, lambda: not issuer.live)
        pause(host, False)
        await telegram.heard()
        telegram.say("Said to the new home", date=int(time.time()) + 1)
        await telegram.heard()
        await settle(host)
        assert [row.title for row in host.ledger.store.listings()] == [
            "Said to the new home",
            "Post",
        ]
        assert (host.operations.tasks.show(task).state, len(site.writes)) == ("blocked", 1)
        assert any("restored from a backup" in text for text in telegram.texts)
        assert not any("Water the plants" in text for text in telegram.texts)
        assert host.ledger.notices.get("n").status == "queued"


@synchronous
async def test_what_an_open_task_sets_going_asks_too_and_a_skipped_step_can_be_made_up(
    alone, model, servers
):
    site, clock = servers(Site()), Clock()
    clock.ahead = -DAY
    model.script(
        call("goal_step", errand="Order the boots", when="in 3 hours"),
        call("ask_owner", question="Shall I enter you?"),
        when="Review the goal",
    )
    model.script(call("goal_step", errand="Post the entry"), when="Go ahead")
    model.script(call("web_send", url=site.url, body="Entry"), when="Post the entry")

    def set_goal(host, aim):
        keeping, origin = GoalKeeping(host.ledger, host.routines), Origin("main", aim, Limits())
        goal, events = keeping.setting(Wish(aim), every(host, 7 * DAY, 7 * DAY), (), origin)
        host.ledger.arrange(*events)
        return goal.id

    async def go_ahead(host):
        host.operations.tasks.say(review, s.Message("Go ahead"))
        await settle(host)
        await later(host, clock, 60)

    async with hosted(alone.env, clock=clock, **IN_THE_FILE) as host:
        do = host.operations
        do.setup.allow(s.NewAddress(site.endpoint))
        grant = {"tool": "web_send", "destination": site.url, "lasts": "always", "sources": ["*"]}
        do.grants.add(convert(grant, s.NewGrant))
        goal = set_goal(host, "Run a race")
        await settle(host)
        (review,) = (row.id for row in host.ledger.store.listings())
        pause(host, True)
        other = set_goal(host, "Learn Welsh")
        await back_up(alone)
        pause(host, False)
        do.goals.pause(other)
        await go_ahead(host)
    assert len(site.writes) == 1

    restore(alone)
    clock.ahead = 0
    async with hosted(alone.env, clock=clock, **IN_THE_FILE) as host:
        pause(host, False)
        await go_ahead(host)
        assert len(site.writes) == 1
        (card,) = host.operations.cards.open()
        assert card.items[0].why.startswith(REWOUND)
        boots, _ = host.ledger.goals.get(goal).steps
        assert (await host.operations.routines.run(boots.routine)).task
        first_review = await host.operations.routines.run(host.ledger.goals.get(other).review)
        assert host.ledger.task(first_review.task).rewound
