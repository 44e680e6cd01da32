"""The Plans tab, in the browser."""

import contextlib
import hmac
import html
import itertools
import json
import re
import time
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from errandry.core.arrangements import SettingChanged
from errandry.core.goals import events as g
from errandry.core.routines import events as r
from errandry.core.routines.reading import Reading
from errandry.core.timing import Every, Timing
from errandry.ledger.ledger import Ledger
from errandry.ledger.store import Store
from tests.support.browser import MARKUP, PHONE
from tests.support.owner import ApiError, eventually
from tests.support.web import Response, Site, call


def shop(price):
    offer = {"@type": "Offer", "price": price, "priceCurrency": "USD"}
    product = json.dumps({"@type": "Product", "name": MARKUP, "offers": offer})
    data = product.replace("<", r"\u003c")
    page = f'<script type="application/ld+json">{data}</script><h1>{html.escape(MARKUP)}</h1>'
    return Response(page, headers={"content-type": "text/html"})


def press(page, name):
    """Press a button, and wait until the page shows what came of it."""
    page.get_by_role("button", name=name, exact=True).click()
    expect(page.locator("[aria-busy]")).to_have_count(0)


def confirm(page, name):
    page.locator("main").get_by_role("button", name=name).click()
    page.get_by_role("dialog").get_by_role("button", name=name).click()


def made(page, button):
    """Send a form of /plans/new, and give the id of what it made."""
    page.get_by_role("button", name=button).click()
    page.wait_for_url(re.compile(r"/plans/(goals/)?\w{8}$"))
    return page.url.rpartition("/")[2]


def test_a_schedule_is_previewed_made_run_edited_paused_and_ended(owner, device):
    page = device.visit("/plans")
    expect(page.locator(".empty")).to_contain_text("Simply ask in the chat")
    device.looks_right()

    page = device.visit("/plans/new?kind=schedule")
    page.get_by_label("Errand").fill(MARKUP)
    page.get_by_label("When").fill("at 3")
    press(page, "Set the schedule")
    expect(page.get_by_role("alert")).to_be_visible()
    expect(page.get_by_label("Errand")).to_have_value(MARKUP)
    page.get_by_label("When").fill("every 14 March at 7:30")
    expect(page.locator("#times-when time")).to_have_count(3)
    page.get_by_text("What it may do without asking").click()
    page.get_by_label("Read these sites").fill("weather.test")
    device.looks_right()
    key = made(page, "Set the schedule")

    press(page, "Run now")
    expect(page.locator("#history li").first).to_contain_text("A run finished")
    (run,) = owner.api("GET", "/tasks")
    expect(page.locator("#history a").first).to_have_attribute("href", f"/tasks/{run['id']}")
    expect(page.locator("#grants")).to_contain_text("Let commands read from https://weather.test")
    press(page, "Revoke: Read pages on https://weather.test")
    assert [grant["tool"] for grant in owner.api("GET", "/grants")] == ["web_request"]

    page.get_by_text("Edit", exact=True).click()
    page.get_by_label("New time").fill("every 15 March at 8")
    page.get_by_label("US dollars a day").fill("0.5")
    with page.expect_request(f"**/api/routines/{key}") as sent:
        press(page, "Save")
    assert sent.value.post_data_json == {"when": "every 15 March at 8", "daily_spend": 0.5}
    expect(page.locator("#terms")).to_contain_text("200 model calls and $0.50 a day")

    press(page, "Pause")
    expect(page.locator("#controls .badge")).to_have_text("Paused")
    press(page, "Resume")
    confirm(page, "End this schedule")
    expect(page.locator("#controls .badge")).to_have_text("Ended")
    expect(device.visit("/plans").locator(".plan")).to_have_count(0)
    page.get_by_role("link", name="Ended plans").click()
    expect(page.locator(".plan bdi")).to_have_text([owner.api("GET", f"/routines/{key}")["title"]])


def test_a_watch_is_charted_and_comes_first_when_it_fails(owner, devices, servers):
    site = owner.allow(servers(Site({"/lamp": shop("129.00")})))
    phone = devices(PHONE).sign_in()
    page = phone.visit("/plans/new?kind=price")
    page.get_by_label("Address of the page").fill(f"{site.url}/lamp")
    page.get_by_label("Tell me when it is below").fill("$120")
    page.get_by_label("Title").fill(MARKUP)
    key = made(page, "Start watching")

    site.pages["/lamp"] = shop("99.50")
    press(page, "Check now")
    said = "Lowest 99.50 USD, highest 129 USD, latest 99.50 USD. The bound is below 120 USD."
    expect(page.get_by_role("img", name=said).locator("circle.alert")).to_have_count(1)
    page.get_by_text("Values as a table").click()
    expect(page.locator("#values td + td")).to_have_text(["99.50 USD", "Yes", "129.00 USD", ""])
    page.get_by_text("Edit", exact=True).click()
    page.get_by_label("When it is below").fill("")
    press(page, "Save")
    expect(page.locator("#terms")).to_contain_text("when it changes")

    site.pages["/lamp"] = Response(MARKUP, 503)
    press(page, "Check now")
    expect(page.locator("#trouble")).to_contain_text("503")
    phone.looks_right()

    owner.api("POST", "/routines", {"kind": "schedule", "title": MARKUP, "when": "in 3 days"})
    page = phone.visit("/plans")
    expect(page.locator("main h2")).to_have_text(["In trouble", "Reminders", "Suggestions"])
    expect(page.locator(f"#plan-{key} .times")).to_contain_text("Next in")
    phone.looks_right()

    owner.set(paused="true")
    expect(page.locator(".plan .badge")).to_have_text(["Check failed", "On hold"])
    expect(page.locator(".times")).to_have_text([re.compile(r"^\s*Checked [\w ]+\s*$"), ""])
    page = phone.visit("/plans/new?kind=page")
    page.get_by_label("Address of the page").fill(site.url)
    page.get_by_label("Use a browser").check()
    made(page, "Start watching")
    expect(page.locator("#controls button")).to_have_text(["Pause"])
    expect(page.locator("#terms")).to_contain_text("on hold")
    expect(page.locator("#terms")).to_contain_text("in a browser")
    page.get_by_role("switch", name="Use a browser").uncheck()
    expect(page.locator("#terms")).not_to_contain_text("in a browser")


def test_a_goal_shows_its_plans_steps_and_evidence(owner, model, device):
    model.script(when="marathon")
    page = device.visit("/plans/new?kind=goal")
    page.get_by_label("Aim").fill(f"A marathon {MARKUP}")
    page.get_by_label("Constraints").fill(MARKUP)
    page.get_by_label("Speak up").select_option("For two weeks")
    key = made(page, "Set the goal")
    expect(page.locator("#trouble-1")).to_have_text("No review has made a plan.")

    step = call("goal_step", errand=MARKUP, when="in 3 days")
    for number, more in enumerate(([step], []), start=1):
        plan = call("goal_plan", plan=f"Run **{number} km**. {MARKUP}", reason=MARKUP)
        model.script([plan, *more], when="marathon")
        press(page, "Review now")
        expect(page.locator("#plan > .prose strong")).to_have_text(f"{number} km")
    page.get_by_text("Earlier versions").click()
    expect(page.locator("#versions strong")).to_have_text(["1 km"])
    expect(page.locator("#steps .badge")).to_have_text(["To come"])
    page.get_by_label("What have you done?").fill(MARKUP)
    press(page, "Add")
    expect(page.locator("#entries .named > *")).to_have_text([MARKUP, "Your words"])
    for fold in ("Edit", "What keeps it going"):
        page.get_by_text(fold, exact=True).click()
    page.get_by_label("Days without progress").fill("7")
    press(page, "Save")
    expect(page.locator("#terms")).to_contain_text("after 7 days without progress")
    device.looks_right()

    press(page, "Pause")
    page.locator("#serving a").first.click()
    expect(page.locator("#controls")).to_contain_text("Its goal was paused.")
    expect(page.get_by_role("button", name="Resume")).to_have_count(0)
    expect(device.visit("/plans").locator(".plan .badge")).to_have_text(["Paused"])
    page.locator(".plan").click()
    page.get_by_text("Resume with a new time").click()
    page.get_by_label("Review it").fill("every Sunday at 18:00")
    press(page, "Resume at these times")
    expect(page.locator("#terms")).to_contain_text("every Sunday at 18:00")
    page.get_by_text("End this goal", exact=True).click()
    confirm(page, "It is achieved")
    expect(page.locator("#controls .badge")).to_have_text("Achieved")
    expect(device.visit("/plans?show=past").locator("li:has(.plan)")).to_have_id(f"goal-{key}")


def test_suggestions_are_switched_and_a_webhooks_secret_is_shown_once(owner, device):
    page = device.visit("/plans")
    for source, left in (("goals", ["goals"]), ("mail", ["goals", "mail"]), ("goals", ["mail"])):
        page.locator(f"#source-{source} input").click()
        expect(page.locator("[aria-busy]")).to_have_count(0)
        assert [one["source"] for one in owner.api("GET", "/suggestions/sources")] == left
        expect(page.locator("#suggestions :checked")).to_have_count(len(left))
    page.locator("#source-mail input").click()
    eventually(lambda: owner.api("GET", "/suggestions/sources") == [])

    hook = owner.api("POST", "/hooks", {})
    page = device.visit(f"/plans/{hook['id']}")
    expect(page.locator("#webhook code")).to_have_text([device.origin + hook["path"]])
    confirm(page, "Renew the secret")
    secret = page.locator("#secret code").inner_text()
    signature = hmac.new(secret.encode(), MARKUP.encode(), "sha256").hexdigest()
    signed = {"x-hub-signature-256": f"sha256={signature}"}
    with owner.request("POST", hook["path"], MARKUP.encode(), signed) as reply:
        assert reply.status == 200
    expect(page.locator("#history li").first).to_contain_text(MARKUP)
    expect(page.locator("#secret code")).to_have_text(secret)
    page.reload()
    assert secret not in page.content()
    assert page.locator(".planted").count() == 0


def crowd(ledger):
    """A paused home with 60 reminders, half of them ended, a long watch and a long goal."""
    ledger.arrange(SettingChanged("paused", "true"))
    later = Timing(Every(86400, int(time.time()) + 86400), "UTC")
    for n in range(60):
        reminder = r.Made(f"r{n}", "main", body=r.Terms("schedule", f"Полить {n}.", later))
        ledger.arrange(reminder, *[r.Ended(reminder.id)] * (n % 2))
    watch = r.Terms("watch", "Rate", later, probe=r.Probe("command_output", '{"command":"true"}'))
    rates = [r.Checked("rate", body=r.Found(Reading(str(n), Decimal(n)))) for n in range(1200)]
    ledger.arrange(r.Made("rate", "main", body=watch), *rates[:-1])
    ledger.arrange(rates[-1])
    ledger.arrange(
        g.Set("goal", "main", body=g.Aim("Swim")),
        r.Made("review", "main", serves="goal/goal", body=r.Terms("schedule", "R", later, "Go.")),
        g.Served("goal", "review", "review"),
        *(g.Planned("goal", "", body=g.Plan(f"Plan {n}")) for n in (1, 2)),
        *(g.Progressed("goal", "claim", body=g.Progress(f"Lap {n}")) for n in range(30)),
    )


@pytest.fixture
def crowded(alone):
    """Ask for it before `owner`, which starts the daemon."""
    alone.home.mkdir(mode=0o700)
    with contextlib.closing(Store(alone.home / "ledger.db")) as store:
        crowd(Ledger(store, itertools.count(time.time() - 86400, 60).__next__))


def test_long_lists_and_histories_come_a_page_at_a_time(crowded, owner, device):
    page = device.visit("/plans")
    expect(page.locator("#group-reminders .plan")).to_have_count(6)
    expect(page.locator(".spark")).to_have_count(1)
    for link, rows in (("All 30 reminders", 25), ("Next", 5)):
        page.get_by_role("link", name=link, exact=True).click()
        expect(page.locator(".plan")).to_have_count(rows)
    page.get_by_label("Find a plan").fill("4. полить")
    page.keyboard.press("Enter")
    expect(page.locator(".plan bdi")).to_have_text([f"Полить {n}4." for n in (5, 4, 3, 2, 1, "")])
    expect(device.visit("/plans?show=past&page=2").locator(".plan bdi")).to_have_text(
        [f"Полить {n}." for n in (9, 7, 5, 3, 1)]
    )

    expect(device.visit("/plans/rate").locator("figcaption")).to_contain_text("Lowest 1,100,")
    page.get_by_role("link", name="Chart further back").click()
    expect(page.locator("figcaption")).to_contain_text("Lowest 0, highest 1,199")
    page.get_by_role("link", name="Older").click()
    expect(page.locator("#history .typed")).to_have_text([str(n) for n in range(1189, 1179, -1)])

    expect(device.visit("/plans/goals/goal").locator("#entries li")).to_have_count(20)
    expect(page.locator("#plan .prose")).to_have_text(["Plan 2"])
    page.get_by_role("link", name="Show older progress").click()
    expect(page.locator("#entries li")).to_have_count(30)
    expect(page.locator("#plan .prose")).to_have_text(["Plan 2", "Plan 1"])
    latest = owner.api("GET", "/goals/goal?last=31")
    assert ([plan["version"] for plan in latest["plans"]], latest["has_older"]) == ([2], True)
    with pytest.raises(ApiError, match="Ask for the last 1 to"):
        owner.api("GET", "/goals/goal?last=0")
