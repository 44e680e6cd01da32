import pytest
from playwright.sync_api import expect

from tests.support.browser import MARKUP, PHONE
from tests.support.office import MAIL_ID, ME, last_result, mail
from tests.support.owner import eventually
from tests.support.web import HANG_UP, call


def post(site, body):
    return call("web_send", url=f"{site.url}/order", body=body)


def test_a_strangers_mail_stays_text_on_a_card_whose_draft_is_edited(owner, model, office, devices):
    office.connect(owner, "mail")
    sender = '"<img class=planted src=/planted>" <eve@else.test>'
    office.imap.deliver(ME, mail(MARKUP, MARKUP, sender))

    def reply(messages):
        return call("mail_reply", id=MAIL_ID.search(last_result(messages))[0], body="\nYes\u202e.")

    model.script(call("mail_search"), reply)
    device = devices(PHONE).sign_in()
    page = device.visit("/needs")
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    device.looks_right()

    task = owner.start(f"Answer it {MARKUP}", chat="main")
    card = page.locator(".card")
    for words in ("eve@else.test", "first seen in a mail from", f"Re: {MARKUP}", "YesU+202E."):
        expect(card).to_contain_text(words)
    expect(page).to_have_title("(1) Needs you · Errandry")
    device.looks_right()

    card.get_by_text("Edit", exact=True).click()
    expect(card.get_by_role("button", name="Approve")).to_be_hidden()
    card.get_by_label("Cc", exact=True).fill("not an address")
    card.locator("textarea").fill("No,\nthank you.")
    card.get_by_role("button", name="Save and review").click()
    expect(card.get_by_role("alert")).to_contain_text("not an address")
    device.looks_right()
    card.get_by_label("Cc", exact=True).fill("")
    card.get_by_role("button", name="Save and review").click()
    expect(card.locator(".facts")).to_contain_text("thank you.")
    assert office.smtp.envelopes == []

    card.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    assert owner.rest(task)["state"] == "completed"
    (sent,) = office.smtp.envelopes
    assert sent.message.get_content().splitlines()[:2] == ["No,", "thank you."]


def test_only_the_ticked_items_of_a_batch_are_sent(owner, model, site, device):
    model.script([post(site, body) for body in ("one", "two", "three")])
    task = owner.run(chat="main")["id"]
    page = device.visit("/")
    page.get_by_role("checkbox").nth(1).uncheck()
    last = page.locator(".item").last
    last.get_by_text("Edit", exact=True).click()
    expect(page.locator(".draft summary:visible")).to_have_count(1)
    last.locator("textarea").fill("3")
    last.get_by_role("button", name="Save and review").click()
    expect(last.locator(".facts dd").last).to_have_text("3")
    device.looks_right()
    page.get_by_role("button", name="Approve the ticked").click()
    expect(page.locator(".receipts b")).to_have_text(["Not allowed", "Done", "Done"])
    assert owner.rest(task)["state"] == "completed"
    assert [body for _, _, body in site.writes] == [b"one", b"3"]


def test_a_card_is_denied_with_a_reason_or_leaves_a_grant_by_keyboard(owner, model, site, device):
    model.script(post(site, "one"), post(site, "two"), post(site, "three"))
    task = owner.run()["id"]
    page = device.visit("/needs")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
    page.locator("summary", has_text="Say why").press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.type("Too early")
    page.keyboard.press("Enter")
    expect(page.locator(".card")).to_contain_text("two")
    assert "Too early" in model.results[0]

    page.get_by_label("Allow this").select_option(label="For 24 hours")
    expect(page.get_by_text("without a card")).to_be_visible()
    expect(approve := page.get_by_role("button", name="Approve")).to_be_enabled()
    approve.press("Enter")
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    assert owner.rest(task)["state"] == "completed"
    assert [body for _, _, body in site.writes] == [b"two", b"three"]
    assert [(g["lasts"], g["destination"]) for g in owner.api("GET", "/grants")] == [
        ("until", site.url)
    ]


@pytest.mark.parametrize("second", ["Approve", "Deny"])
def test_of_two_devices_that_race_on_a_card_one_wins(owner, model, site, devices, second):
    model.script(post(site, "once"))
    task = owner.run()["id"]
    pages = [devices().sign_in().visit("/needs"), devices(PHONE).sign_in().visit("/needs")]
    held = []
    for page, button in zip(pages, ("Approve", second), strict=True):
        page.route("**/api/approvals/**", lambda route: held.append(route))
        with page.expect_request("**/api/approvals/**"):
            page.get_by_role("button", name=button, exact=True).click()
    eventually(lambda: pages[0].title() and len(held) == 2)  # Playwright acts only when called.
    for route in held:
        route.continue_()

    for page in pages:
        expect(page.get_by_text("Nothing needs you")).to_be_visible()
    told = [page.get_by_text("answered elsewhere") for page in pages]
    losers = eventually(lambda: any(counts := [one.count() for one in told]) and counts)
    assert sorted(losers) == [0, 1]
    assert owner.rest(task)["state"] == "completed"
    assert len(site.writes) == (second == "Approve" or losers == [0, 1])
    assert len(owner.log(task, "decision")) == 2


def test_a_card_that_slides_under_the_finger_is_not_approved(owner, model, site, device):
    model.script(post(site, "no"), when="order")
    for _ in range(2):
        owner.run("An order", chat="main")
    page = device.visit("/")
    page.evaluate(
        """document.addEventListener("morphed", () => queueMicrotask(() => {
            if (!window.tapped && (window.tapped = document.querySelectorAll(".turn").length > 2))
                document.querySelectorAll(".card .answers .primary")[1].click();
        }))"""
    )
    owner.run("Hello", chat="main")
    expect(page.locator(".turn")).to_have_count(3)
    page.get_by_role("button", name="Deny").last.click()
    expect(page.locator(".card")).to_have_count(1)
    assert page.evaluate("tapped")
    assert [task["state"] for task in owner.api("GET", "/needs")] == ["needs_approval"]
    assert site.writes == []


def test_questions_unknown_outcomes_budgets_and_news_are_in_one_place(owner, model, site, device):
    site.pages["/order"] = HANG_UP
    model.script(call("ask_owner", question=f"**Which** day? {MARKUP}"), when="ask")
    model.script(post(site, MARKUP), when="order")
    model.script(call("find_tools", query="mail"), when="long")
    asking = owner.run("Please ask")["id"]
    unsure = owner.approve(owner.run("An order"))["id"]
    spent = owner.run("A long one", max_steps=1)["id"]
    reminder = {"kind": "schedule", "title": MARKUP, "when": "tomorrow at 9"}
    owner.api("POST", f"/routines/{owner.api('POST', '/routines', reminder)['id']}/run")
    assert [task["id"] for task in owner.api("GET", "/needs")] == [asking, unsure, spent]
    assert owner.api("GET", "/overview")["needs"] == 3

    page = device.visit("/needs")
    device.looks_right()
    assert "errandry " not in page.get_by_role("main").inner_text()
    page.get_by_label("Your answer").fill("Friday")
    diary = {"name": "diary.txt", "mimeType": "text/plain", "buffer": b"Free after noon"}
    page.locator("[type=file]").set_input_files(diary)
    page.get_by_role("button", name="Allow as much again").click()
    page.get_by_role("button", name="It happened").click()
    expect(page.locator(".need")).to_have_count(1)
    page.get_by_role("button", name="Answer").click()
    page.get_by_role("button", name="Mark as read").click()
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    expect(page.locator(".notice")).to_have_count(0)
    assert {owner.rest(task)["state"] for task in (asking, unsure, spent)} == {"completed"}
    answer = owner.api("GET", f"/tasks/{asking}/messages")[-1]
    assert (answer["text"], answer["files"]) == ("Friday", ["diary.txt"])
    assert [one["outcome"] for one in owner.task(unsure)["receipts"]] == ["done"]
    assert len(site.writes) == 1


def test_a_wider_grant_says_what_it_covers_once_it_is_chosen(owner, model, site, device):
    model.script(call("web_fetch", url=f"{site.url}/rates"))
    owner.run(files={"tax.txt": b"private"})
    page = device.visit("/needs")
    expect(covers := page.get_by_text(f"read {site.url} by fetch or by command")).to_be_hidden()
    page.get_by_label("Allow this").select_option(label="Always, and more widely")
    expect(covers).to_be_visible()
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    assert [(g["lasts"], g["sources"]) for g in owner.api("GET", "/grants")] == [("always", ["*"])]
    page = device.visit("/settings/grants")
    expect(page.locator("#grants li")).to_contain_text(f"Read {site.url} by fetch or by command")
    expect(page.locator("#registries")).to_be_visible()
