import re
from urllib.parse import parse_qs, quote

import msgspec
import pytest
from playwright.sync_api import expect

from errandry.api.shapes import CardView
from errandry.channels.card_text import card_text
from tests.app.test_guard import ask
from tests.app.test_settings import SECRET, confirm, opened, press
from tests.support.browser import MARKUP, PHONE
from tests.support.issuer import Privacy, Stripe
from tests.support.owner import ApiError, eventually
from tests.support.web import Response, call

TYPED, PASTED, TAPPED = "Canary 7+", "päss\u200bwort", "ünd"
NUMBER = "4242424242424242"
HTML = {"content-type": "text/html; charset=utf-8"}
GATE = f"""<title>{MARKUP}</title>
<style>body {{ height: 3000px; background: #0a0 }}
  #robot, input {{ position: fixed; left: 100px; width: 400px; height: 80px }}</style>
<script>const tell = (what) => fetch("/did/" + what)
  addEventListener("scroll", () => tell(scrollY ? "down" : "top"))</script>
<button id=robot style="top: 100px" onclick="tell('click')">I am no robot</button>
<form method=post action=/session>
  <input name=user aria-label=User style="top: 300px">
  <input name=password aria-label=Password type=password style="top: 500px">
  <button>Sign in</button>
</form>"""
SHOP = """<title>Tea shop</title><h1>Sencha</h1>
<form method=post action=/review><label>Review <input name=words></label>
  <button>Post the review</button></form>"""
CHECKOUT = """<title>Tea shop</title><h1>Checkout</h1>
<table><tr><td>Sencha, 100 g<td>€9.50<tr><td>Shipping<td>€3.00<tr><th>Total<td>€12.50</table>
<form method=post action=/order><button>Place order</button></form>"""
REFUSED = [
    ([{"kind": "reload"}], "Take the browser over"),
    ([{"kind": "reload"}] * 201, "at most 200"),
    ([{"kind": "text", "text": "x" * 10_001}], "at most 10,000"),
    ([{"kind": "down", "x": -1}], "within the frame"),
]


def on(name, tool, **arguments):
    """A call on the element of this name in the latest snapshot that has it."""

    def step(messages):
        seen = "".join(str(message["content"]) for message in messages)
        return call(tool, ref=re.findall(rf'"{name}" \[(e\d+)\]', seen)[-1], **arguments)

    return step


def spot(page, x, y):
    scale = page.locator("canvas").bounding_box()["width"] / 1280
    return {"x": x * scale, "y": y * scale}


def shows_green(page):
    pixel = "document.querySelector('canvas').getContext('2d').getImageData(900, 700, 1, 1).data"
    return eventually(lambda: page.evaluate(f"{pixel}[1] > 150 && {pixel}[0] < 30"))


def did(site, page, what):
    """Playwright acts only when called, so the page is asked for its title meanwhile."""
    eventually(lambda: page.title() and any(x.path == what for x in site.requests))


def test_an_errand_in_the_browser_goes_through_its_cards_and_a_takeover(
    owner, model, site, devices
):
    """One errand, since each browser takes seconds to start."""
    for path, html in (("/", SHOP), ("/review", CHECKOUT), ("/gate", GATE)):
        site.pages[path] = Response(html, headers=HTML)
    site.pages["/session"] = Response("", 303, {"location": "/home", "set-cookie": "who=sam"})
    site.pages["/home"] = lambda asked: Response(f"Welcome, {asked.headers.get('cookie')}")
    model.script(
        call("browser_open", url=site.url),
        on("Review", "browser_type", text=MARKUP),
        on("Post the review", "browser_click"),
        on("Place order", "browser_pay", total="12.50 EUR"),
        call("browser_open", url=f"{site.url}/gate"),
        call("browser_hand_over", reason="A CAPTCHA."),
        call("browser_read"),
    )
    task = owner.run(f"Buy tea at {site.url}", files={"notes.txt": b"Sencha"}, chat="main")["id"]
    device = devices(permissions=["clipboard-write"]).sign_in()
    desk = device.visit("/needs")
    answer_the_cards(owner, task, device)

    desk.get_by_role("link", name="Open the browser").click()
    assert "Take over the browser in the app" in owner.cli("wait", task, code=3).stderr
    for inputs, why in REFUSED:
        with pytest.raises(ApiError, match=why):
            owner.api("POST", f"/tasks/{task}/browser/inputs", {"inputs": inputs})
    work_the_mouse_and_keys(site, device)
    work_a_phone_until_it_is_signed_out(owner, task, site, devices(PHONE).sign_in())
    expect(desk.locator("#address")).to_have_text(f"{site.url}/home")
    assert [path for _, path, _ in site.writes] == ["/review", "/session"]
    sent = parse_qs(site.writes[1][2].decode())
    assert sent == {"user": ["sam"], "password": [TYPED + PASTED + TAPPED]}

    with owner.request("GET", "/settings/grants") as reply:
        assert f"sign in and take steps on {site.url}" in reply.read().decode()
    desk.get_by_label("I signed in").check()
    press(desk, "Hand back")
    assert eventually(lambda: desk.title() and owner.task(task)["answer"]) == "Done."
    assert "Welcome, who=sam" in model.results[-1]
    assert owner.api("GET", f"/tasks/{task}/messages")[-1]["text"].startswith("I have handed")
    assert [login["origin"] for login in owner.api("GET", "/logins")] == [site.url]
    assert TYPED.encode() not in owner.stored_bytes() + b"".join(x.body for x in model.requests)

    assert "Type into textbox “Review” on" in owner.cli("log", task).stdout
    device.visit(f"/tasks/{task}")
    expect(desk.locator("#about")).to_contain_text(f"your account at {site.endpoint}")
    expect(desk.locator("#receipts")).to_contain_text(f"Submit on {site.url}")
    device.visit("/").get_by_role("link", name="Browser").click()
    expect(desk.get_by_text("The browser is closed.")).to_be_visible()
    owner.down()  # with the view open, which must leave nothing in the log


def answer_the_cards(owner, task, device):
    def elsewhere():
        (view,) = owner.api("GET", "/approvals")
        terminal = " ".join(owner.cli("approvals").stdout.replace("│", "").split())
        return terminal, card_text(msgspec.convert(view, CardView), "UTC")

    page, card = device.page, device.page.locator(".card")
    assert all("allows the site for the whole errand" in words for words in elsewhere())
    expect(page.get_by_role("link", name="Browser")).to_have_attribute("href", f"/browser/{task}")
    press(card, "Allow the site for this errand")

    press(card, "Enlarge")
    large = card.get_by_role("img", name="The page that this card is about")
    expect(large).to_have_js_property("naturalWidth", 1280)
    picture = large.get_attribute("src")
    press(card, "Close")
    assert all("ee the page in the app" in words for words in elsewhere())
    assert "browser (open, type, sign in, steps)" in owner.cli("grants").stdout
    press(card, "Approve")

    expect(card.locator(".total b")).to_have_text("12.50 EUR")
    assert "▶ Total: 12.50 EUR" in elsewhere()[1]
    with pytest.raises(ApiError, match="No open card"):
        owner.api("GET", picture.removeprefix("/api"))
    device.looks_right()
    press(card, "Deny")


def work_the_mouse_and_keys(site, device):
    page, picture, keys = device.page, device.page.locator("canvas"), device.page.keyboard
    shows_green(page)
    expect(page.locator("#address")).to_have_text(f"{site.url}/gate")
    expect(page.locator("#remote-tabs")).to_have_text(MARKUP)
    press(page, "Take over")
    expect(page.locator("#hand-back")).to_be_visible()
    device.looks_right()
    picture.click(position=spot(page, 300, 340))
    page.mouse.wheel(0, 300)
    did(site, page, "/did/down")
    keys.type("x")
    keys.press("Control+a")
    keys.type("sam")
    keys.press("Tab")
    keys.type(TYPED)
    page.evaluate("(text) => navigator.clipboard.writeText(text)", PASTED)
    for key in ("Control+v", "Escape", "Escape"):
        keys.press(key)
    expect(page.get_by_role("button", name="Keyboard")).to_be_focused()
    picture.click(position=spot(page, 300, 140))
    did(site, page, "/did/click")


def work_a_phone_until_it_is_signed_out(owner, task, site, device):
    page = device.visit(f"/browser/{task}")
    shows_green(page)
    screen, box = device.context.new_cdp_session(page), page.locator("canvas").bounding_box()
    for kind, down in (("Start", 20), ("Move", 70), ("Move", 170), ("End", None)):
        points = [{"x": box["x"] + 250, "y": box["y"] + down}] if down else []
        screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    did(site, page, "/did/top")
    page.locator("canvas").tap(position=spot(page, 480, 540))
    page.get_by_role("button", name="Keyboard").tap()
    for word in ("u", "ux"):  # as an on-screen keyboard composes a word, and then corrects it
        screen.send(
            "Input.imeSetComposition", {"text": word, "selectionStart": 2, "selectionEnd": 2}
        )
    page.keyboard.insert_text(TAPPED)
    page.keyboard.press("Enter")
    did(site, page, "/home")
    assert page.locator("textarea").input_value().strip() == ""

    cookie = "{name}={value}".format(**device.context.cookies()[0])
    with ask(owner, "GET", f"/api/tasks/{task}/browser/frames", cookie=cookie) as stream:
        assert stream.readline() == b"event: browser\n"
        owner.api("DELETE", f"/devices/{cookie.partition('=')[2].partition('.')[0]}")
        eventually(lambda: not stream.readline())
    expect(page.get_by_label("One-time code")).to_be_visible()
    page.close()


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
