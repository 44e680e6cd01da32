"""The app on a phone: pairing through a proxy, installing, notifications and being offline."""

import json
import re

import segno
from playwright.sync_api import expect

from errandry.channels.subscriptions import HELLO
from tests.support.browser import MARKUP, PHONE
from tests.support.owner import eventually
from tests.support.proxy import TlsProxy
from tests.support.push import PushService
from tests.support.web import Response

IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) AppleWebKit/605.1.15 Safari/604.1"

# Chromium subscribes only at its maker's service, so the test's own service stands in for that.
OWN_PUSH_SERVICE = """
    const made = () => localStorage.made ? {
        toJSON: () => JSON.parse(localStorage.made),
        unsubscribe: async () => delete localStorage.made,
    } : null;
    PushManager.prototype.getSubscription = async () => made();
    PushManager.prototype.subscribe = async ({applicationServerKey}) => {
        localStorage.made = JSON.stringify(await subscribeAtService(applicationServerKey));
        return made();
    };
"""
SHOWN = """async () => {
    const shown = await (await navigator.serviceWorker.ready).getNotifications();
    return shown.map((one) => [one.title, one.body, one.data, one.actions.length]).sort();
}"""
KEPT = """async () => {
    const stores = await Promise.all((await caches.keys()).map((name) => caches.open(name)));
    const requests = (await Promise.all(stores.map((one) => one.keys()))).flat();
    return requests.map((one) => one.url.split("/").pop()).sort();
}"""


def button(page, name):
    return page.get_by_role("button", name=name)


def test_a_phone_is_paired_and_used_through_a_tls_proxy(owner, devices, model, servers, tls):
    address = f"https://errandry.test:{servers(TlsProxy(tls('errandry.test'), owner.port)).port}"
    laptop = devices().sign_in()
    page = laptop.visit("/settings/devices")
    expect(page.locator("#pair")).to_contain_text(f"tailscale serve --bg {owner.port}")
    laptop.looks_right()

    page.get_by_label("The app’s address").fill(f"http://errandry.test/{MARKUP}")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Give an https address with no path")
    page.get_by_label("The app’s address").fill(address)
    button(page, "Save").click()
    button(page, "Make a code").click()
    link = f"{address}/sign-in#{page.locator('.invitation code').inner_text()}"
    drawn = page.locator(".invitation path[stroke]").get_attribute("d")
    assert drawn in segno.make_qr(link, error="m").svg_inline(light="#fff")
    laptop.looks_right()

    phone = devices(PHONE, user_agent=IPHONE, ignore_https_errors=True, service_workers="allow")
    phone.page.goto(link)
    phone.page.wait_for_url(f"{address}/")
    assert [one["secure"] for one in phone.context.cookies()] == [True]
    expect(page.locator("#signed-in li")).to_have_count(2)
    expect(page.locator(".invitation")).to_have_count(0)

    model.script("Through the proxy.")
    owner.run("Say something.", chat="main")
    expect(phone.page.locator("main")).to_contain_text("Through the proxy.")
    phone.page.goto(f"{address}/settings/devices")
    expect(phone.page.get_by_text("a certificate that this device trusts")).to_be_visible()
    expect(button(phone.page, "Notify me")).to_be_hidden()

    button(page, "Sign out: Safari on iPhone").click()
    page.locator("#confirm [value=yes]").click()
    expect(phone.page).to_have_url(f"{address}/sign-in")
    phone.errors = [error for error in phone.errors if "SSL certificate" not in error]


def test_it_installs_notifies_and_waits_calmly_while_offline(
    owner, whole_browser, devices, servers, tls
):
    service, subscribers = owner.allow(servers(PushService(tls=tls()))), []

    def subscribe(key):
        subscribers.append(service.subscriber(key))
        return subscribers[-1].subscription

    allowed = {"service_workers": "allow", "permissions": ["notifications"]}
    phone = devices(PHONE, whole_browser, **allowed).sign_in()
    phone.context.expose_function("subscribeAtService", subscribe)
    phone.context.add_init_script(OWN_PUSH_SERVICE)
    page, registrations = phone.visit("/settings/devices"), []
    tools = phone.context.new_cdp_session(page)
    faults = tools.send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert [one["errorId"] for one in faults] == ["in-incognito"]  # as every test's window is

    button(page, "Notify me on this device").click()
    expect(page.locator("#signed-in")).to_contain_text("Notifications on")
    (hello,) = subscribers[0].take()
    tools.on(
        "ServiceWorker.workerRegistrationUpdated",
        lambda told: registrations.extend(told["registrations"]),
    )
    tools.send("ServiceWorker.enable")
    eventually(lambda: page.evaluate("true") and registrations)
    to = {
        "origin": phone.origin,
        "registrationId": registrations[0]["registrationId"],
    }
    for count, data in ((1, json.dumps(hello)), (2, "not JSON")):
        tools.send("ServiceWorker.deliverPushMessage", {**to, "data": data})
        eventually(lambda count=count: len(page.evaluate(SHOWN)) == count)
    assert page.evaluate(SHOWN) == [
        ["Errandry", HELLO, "/", 0],
        ["Errandry", "There is a notice for you in the app.", "/", 0],
    ]

    # For good, or the notice of this very trouble would get through and end it.
    service.pages[subscribers[0].path] = Response(MARKUP, 403)
    button(page, "Send a test").click()
    expect(page.locator("#push")).to_contain_text("They are not getting through.")
    phone.looks_right()
    button(page, "Turn off").click()
    expect(button(page, "Notify me on this device")).to_be_visible()
    assert (owner.api("GET", "/channels"), page.evaluate("localStorage.made")) == ([], None)

    phone.context.clear_permissions()
    phone.context.grant_permissions([])  # All others are then denied.
    page.reload()
    expect(page.get_by_text("Notifications are blocked.")).to_be_visible()
    phone.context.add_init_script("navigator.standalone = false")  # as Safari says in a tab
    page.reload()
    expect(page.get_by_text("Add to Home Screen")).to_be_visible()

    owner.down()
    page.goto("/needs")
    expect(page.get_by_role("heading")).to_have_text("Errandry cannot be reached")
    phone.looks_right()
    assert page.evaluate(KEPT) == ["app.css", "mark.svg", "offline", "worker-offline.js"]
    owner.up(owner.port)
    expect(page.get_by_role("heading", level=1)).to_have_text("Needs you")

    page.goto("/settings/devices")
    button(page, "Sign out").click()
    page.locator("#confirm [value=yes]").click()
    # Both the form and the ended stream lead there, and one may cut the other short.
    expect(page).to_have_url("/sign-in")
    assert page.goto("/needs").url == f"{phone.origin}/sign-in"  # by way of the worker


def test_the_terminal_opens_pairs_lists_and_signs_out(alone):
    assert "Start one with `errandry up`" in alone.cli("open", code=1).stderr
    owner = alone.up()
    assert "errandry config set app_url" in owner.cli("pair", code=1).stderr
    code = re.search(rf"http://127.0.0.1:{owner.port}/sign-in#(\S+)", owner.cli("open").stderr)[1]
    assert owner.request("POST", "/sign-in", {"code": code}, {"user-agent": IPHONE}).status == 200

    owner.set(app_url="https://errandry.test")
    *picture, scan, _, _ = owner.cli("pair").stdout.splitlines()
    halves = {"█": (0, 0), "▀": (0, 1), "▄": (1, 0), " ": (1, 1)}  # Light is drawn, on black.
    dark = [tuple(halves[cell][half] for cell in row) for row in picture for half in (0, 1)]
    assert dark[:-1] == list(segno.make_qr(scan.split()[-1], error="m").matrix_iter())

    (device,) = owner.json("devices")
    assert re.search(rf"{device['id']} +Safari on iPhone .* off", owner.cli("devices").stdout)
    assert owner.json("devices", "remove", device["id"])["name"] == "Safari on iPhone"
    assert "No device" in owner.cli("devices", "remove", device["id"], code=1).stderr
