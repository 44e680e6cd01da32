from playwright.sync_api import expect

from tests.support.browser import MARKUP
from tests.support.owner import eventually
from tests.support.telegram import TOKEN, Telegram
from tests.support.web import Model, Response

SECRET = "canary-0123456789"


def opened(page, row):
    page.locator(f"[id='{row}'] > summary").click()
    return page.locator(f"[id='{row}']")


def press(place, name):
    place.get_by_role("button", name=name).first.click()


def confirm(page):
    page.locator("#confirm [value=yes]").click()


def test_the_owner_pauses_and_changes_profile_and_budgets(owner, devices):
    device = devices(timezone_id="Asia/Tokyo").sign_in()
    page = device.visit("/settings")
    page.get_by_role("switch").click()
    expect(page.locator("#paused")).to_be_visible()
    page.get_by_role("switch").click()
    expect(page.locator("#paused")).to_have_count(0)

    # Flipped back while the first answer is on its way, it ends as the owner left it.
    expect(page.locator("#pause")).not_to_have_attribute("aria-busy", "true")
    held = []
    page.route("**/api/settings/paused", lambda route: held.append((route, route.fetch())), times=1)
    page.get_by_role("switch").click()
    expect(page.locator("#paused")).to_be_visible()
    page.get_by_role("switch").click()
    route, answer = eventually(lambda: page.title() and held)[0]
    route.fulfill(response=answer)
    expect(page.locator("#paused")).to_have_count(0)
    expect(page.get_by_role("switch")).not_to_be_checked()

    device.visit("/settings/profile")
    page.get_by_label("Your name").fill(MARKUP)
    page.get_by_label("Standing instructions").fill(f"Be brief.\n{MARKUP}")
    press(page, "Use this device’s: Asia/Tokyo")
    owner.set(paused="true")  # The page is drawn again, and keeps what was typed.
    expect(page.locator("#paused")).to_be_visible()
    press(page, "Save")
    expect(page.locator("#toast")).to_have_text("Saved.")
    device.looks_right()

    device.visit("/settings/budgets")
    page.get_by_label("US dollars a day").fill("2.50")
    page.get_by_label("Model calls an errand").fill("lots")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("must be a whole number")
    assert owner.api("GET", "/settings")["daily_spend"] == "10"
    page.get_by_label("Model calls an errand").fill("40")
    press(page, "Save")
    expect(page.locator("#today")).to_contain_text("$0.00 of $2.50")
    device.looks_right()

    settings = owner.api("GET", "/settings")
    assert [settings[key] for key in ("name", "zone", "instructions", "max_steps")] == [
        *(MARKUP, "Asia/Tokyo", f"Be brief.\n{MARKUP}", 40)
    ]
    expect(device.visit("/settings").locator("#sections")).to_contain_text("$2.50 a day")
    device.looks_right()


def test_secrets_folders_grants_and_addresses_come_and_go(owner, device, tmp_path_factory):
    page = device.visit("/settings/secrets")
    new = opened(page, "new-secret")
    new.get_by_label("Name").fill("GIT_TOKEN")
    new.get_by_label("Value").fill(SECRET)
    new.get_by_label("Site").fill("git.test")
    press(new, "Add")
    row = opened(page, "secret-GIT_TOKEN")
    row.get_by_label("New value").fill(f"{SECRET}-2")
    press(row, "Replace")
    expect(page.locator("#toast")).to_have_text("Replaced.")
    stored = {"name": "GIT_TOKEN", "host": "git.test:443", "header": "authorization"}
    assert owner.api("GET", "/secrets") == [stored]
    assert page.locator("main input").evaluate_all("all => all.map(x => x.value)") == [""] * 5
    assert SECRET not in page.content()
    assert SECRET.encode() not in owner.stored_bytes()
    opened(page, "secret-GIT_TOKEN")
    device.looks_right()
    press(row, "Remove")
    confirm(page)
    expect(page.get_by_text("No secrets")).to_be_visible()

    (folder := tmp_path_factory.mktemp("shared") / "<img class=planted>").mkdir()
    new = opened(device.visit("/settings/folders"), "new-share")
    new.get_by_label("Full path").fill(str(folder))
    new.get_by_label("What to call it").fill("taxes")
    press(new, "Share")
    (row := opened(page, "share-taxes")).get_by_role("switch").click()
    expect(row).to_contain_text("Writable")
    assert owner.api("GET", "/shares") == [{"name": "taxes", "path": str(folder), "writable": True}]
    device.looks_right()
    press(row, "Stop sharing")
    expect(page.get_by_text("No shared folders")).to_be_visible()

    new = opened(device.visit("/settings/grants"), "new-address")
    new.get_by_label("Host and port").fill("nas.test:8080")
    press(new, "Allow")
    grant = {"tool": "web_send", "destination": "https://shop.test", "lasts": "always"}
    owner.api("POST", "/grants", {**grant, "sources": [f"file:{MARKUP}"]})
    told = f"Send data to https://shop.test Even after reading the file {MARKUP} Always Revoke"
    expect(page.locator("#grants")).to_have_text(told)
    device.looks_right()
    press(page, "Remove: nas.test:8080")
    press(page, "Revoke")
    expect(page.get_by_text("No grants yet")).to_be_visible()
    assert owner.api("GET", "/network") == []

    in_chat = {"tool": "web_send", "lasts": "chat", "within": "main"}
    for number in range(25):
        owner.api("POST", "/grants", {**in_chat, "destination": f"https://a{number:02}.test"})
    owner.api("POST", "/grants", grant)
    rows = device.visit("/settings/grants").locator("#grants li")
    expect(rows).to_have_count(25)
    expect(rows.first).to_contain_text("shop.test")
    page.get_by_role("link", name="1 more").click()
    expect(rows).to_contain_text(["a24.test"])
    press(page, "Revoke")
    expect(rows).to_have_count(25)
    for one in owner.api("GET", "/grants"):
        owner.api("DELETE", f"/grants/{one['id']}")


def test_a_fallback_is_tried_before_it_is_chosen(owner, device, servers):
    spare = servers(Model())
    spare.script(Response(MARKUP, 404))
    page = device.visit("/settings/models")
    expect(page.locator("#overrides")).to_contain_text("ERRANDRY_MODEL and ERRANDRY_MODEL_URL")
    press(page, "Try it: scripted")
    expect(page.locator("#toast")).to_have_text("It answers.")

    page.get_by_text("Choose a fallback").click()
    row = opened(page, "fallback-other")
    row.get_by_label("Address").fill(spare.base_url)
    row.get_by_label("API key").fill(SECRET)
    row.get_by_label("Model").fill(MARKUP)
    press(row, "Check and use it")
    expect(row.get_by_role("alert")).to_contain_text("404")
    spare.script()
    press(row, "Check and use it")
    expect(page.locator("#fallback-now")).to_contain_text(f"{MARKUP} At {spare.base_url}")
    expect(row.locator("[name=key]")).to_have_value("")
    page.get_by_text("Choose a model").click()
    opened(page, "main-anthropic")
    device.looks_right()
    assert spare.requests[-1].headers["authorization"] == f"Bearer {SECRET}"

    page.locator("#screens-switch").select_option("off")
    page.get_by_label("Address of a classifier").fill(spare.url)
    press(page, "Save the screens")
    expect(page.locator("#toast")).to_have_text("Saved.")
    settings = owner.api("GET", "/settings")
    assert (settings["screens"], settings["classifier_url"]) == ("off", spare.url)
    page.get_by_text("Choose one for screening").click()
    row = opened(page, "screen-other")
    row.get_by_label("Address").fill(spare.base_url)
    row.get_by_label("Model").fill("judge")
    press(row, "Skip the check")
    expect(page.locator("#screen-now")).to_contain_text("judge")

    row = opened(page, "search-brave")
    row.get_by_label("API key").fill(SECRET)
    press(row, "Save the key")
    press(row, "Use Brave Search")
    expect(row).to_contain_text("Chosen")
    press(page, "Remove: the fallback")
    expect(page.locator("#fallback-now")).to_have_count(0)
    assert SECRET not in page.content()


def test_a_channel_is_added_paired_tested_and_removed(owner, device, servers):
    telegram = servers(Telegram())
    page = device.visit("/settings/channels")
    new = opened(page, "add-telegram")
    new.get_by_label("Bot token").fill(TOKEN)
    new.get_by_text("Another server").click()
    new.get_by_label("Bot API server").fill(telegram.url)
    press(new, "Add Telegram")
    code = page.locator("#pairing .code")
    expect(code).to_be_visible()
    expect(new.get_by_label("Bot token")).to_have_value("")
    device.looks_right()

    telegram.say(code.inner_text())
    expect(code).to_be_hidden()
    row = opened(page, f"channel-{owner.api('GET', '/channels')[0]['id']}")
    press(row, "Send a test")
    eventually(lambda: "This is a test from Errandry." in telegram.texts)
    page.get_by_label("Quiet hours").fill("10pm-7am")
    press(page, "Save")
    expect(page.get_by_label("Quiet hours")).to_have_value("22:00-07:00")
    device.looks_right()
    press(row, "Remove")
    confirm(page)
    expect(row).to_have_count(0)
