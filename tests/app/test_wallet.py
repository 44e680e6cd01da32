from urllib.parse import quote

from playwright.sync_api import expect

from tests.app.test_settings import SECRET, confirm, opened, press
from tests.support.browser import MARKUP
from tests.support.issuer import Privacy, Stripe

NUMBER = "4242424242424242"


def shows(page, secret):
    fields = page.evaluate("[...document.querySelectorAll('input')].map((one) => one.value)")
    return secret in page.content() + "".join(fields)


def test_logins_and_ways_to_pay_go_in_and_never_come_back(owner, device, servers):
    page = device.visit(f"/settings/logins?site={quote(MARKUP)}")
    new = page.locator("#new-login")
    expect(new.get_by_label("Site")).to_have_value(MARKUP)
    new.get_by_label("User name").fill(MARKUP)
    new.locator("[name=password]").fill(SECRET)
    press(new, "Add")
    expect(new.get_by_role("alert")).to_be_visible()
    device.looks_right()
    assert not shows(page, SECRET)

    new.get_by_label("Site").fill("https://shop.test/sign-in")
    new.locator("[name=password]").fill(SECRET)
    press(new, "Add")
    login = opened(page, "login-https://shop.test")
    login.get_by_label("User name").fill("sam")
    login.get_by_label("New password").fill(SECRET)
    device.looks_right()
    press(login, "Replace")
    expect(login.locator("summary")).to_contain_text("sam")
    assert not shows(page, SECRET)
    press(opened(page, "login-https://shop.test"), "Sign out")
    expect(page.get_by_text("Its cookies are gone.")).to_be_visible()
    press(login, "Remove")
    confirm(page)
    expect(login).to_have_count(0)
    assert owner.api("GET", "/logins") == []

    device.visit("/settings/wallet")
    card = opened(page, "new-card")
    for number in (NUMBER[:-1] + "1", NUMBER):
        typed = {"Card number": number, "Expiry": "3/45", "Security code": "737"}
        for label, text in typed.items():
            card.get_by_label(label).fill(text)
        press(card, "Add")
        expect(card.locator("[name=number]")).to_have_value("")
    expect(page.locator("#source-visa-4242")).to_contain_text("ending in 4242")
    keys = []
    for issuer in (servers(Privacy()), servers(Stripe())):
        form = opened(page, f"new-{issuer.kind}")
        for name in issuer.source.keys() & {"key", "url", "cardholder"}:
            form.locator(f"[name={name}]").fill(issuer.source[name])
        owner.allow(issuer)
        press(form, "Add")
        expect(page.locator(f"#source-{issuer.kind}")).to_be_visible()
        keys.append(issuer.source["key"])

    press(opened(page, "source-privacy"), "Make it the default")
    expect(page.locator("#source-privacy .badge")).to_have_text("Default")
    opened(page, "new-stripe")
    device.looks_right()
    press(opened(page, "source-visa-4242"), "Remove")
    confirm(page)
    expect(page.locator("#sources > *")).to_have_count(2)
    for secret in (SECRET, NUMBER, *keys):
        assert not shows(page, secret)
        assert secret.encode() not in owner.stored_bytes()
