import json
import queue
import signal
import threading

from playwright.sync_api import expect

from tests.support.browser import MARKUP, PHONE
from tests.support.owner import eventually
from tests.support.web import Response, Site, call

DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""


def say(page, text):
    page.get_by_label("New errand").fill(text)
    page.get_by_role("button", name="Send").click()
    return page.locator(".turn", has_text=text)


def dictated(pieces):
    """A reply that is streamed as the test puts its pieces in the queue, until a None."""

    def events():
        for text in iter(lambda: pieces.get(timeout=60), None):
            yield f"data: {json.dumps({'choices': [{'delta': {'content': text}}]})}\n\n"
        yield f"data: {json.dumps({'choices': [{'delta': {}, 'finish_reason': 'stop'}]})}\n\n"
        yield "data: [DONE]\n\n"

    return lambda _: Response(events(), headers={"content-type": "text/event-stream"})


def test_an_answer_streams_in_as_markdown_on_every_device(owner, model, device, devices):
    owner.set(name=f"Sam{MARKUP}")
    page = device.visit("/")
    device.looks_right()
    model.script(dictated(pieces := queue.Queue()))
    page.get_by_role("button", name="Remind me in 20 minutes").click()
    page.keyboard.press("Enter")
    pieces.put("**First** of")
    expect(page.locator(".turn strong")).to_have_text("First")
    expect(page.get_by_label("New errand")).to_be_empty()
    page.keyboard.type("half a thou")

    late = devices(PHONE).sign_in().visit("/")
    expect(late.locator(".turn .prose")).to_have_text("First of")
    pieces.put(" all")
    expect(late.locator(".turn .prose")).to_have_text("First of all")
    pieces.put(None)
    for one in (page, late):
        expect(one.get_by_text("No message sent")).to_be_visible()
        expect(one.locator(".turn .prose")).to_have_text(["First of all"])
    expect(page.locator("[aria-live]")).to_contain_text("First of all")
    page.keyboard.type("ght")
    page.reload()
    expect(page.get_by_label("New errand")).to_have_value("half a thought")


def test_errands_run_side_by_side_and_are_stopped_and_steered_apart(owner, model, device):
    go = threading.Event()
    model.script(call("shell", command=f"sleep 600 # {MARKUP}"), when="slow")
    model.script(lambda _: go.wait(60) and "Red it is.", when="paint")
    model.script("Blue it is.", when="blue")
    page = device.visit("/")
    slow = say(page, "The slow one")
    expect(slow.get_by_role("listitem")).to_contain_text("sleep 600")
    paint = say(page, "Choose the paint")
    paint.get_by_text("Steer").click()
    paint.get_by_label("Tell this errand").fill("Make it blue")
    device.looks_right()

    slow.get_by_text("Steer").click()
    slow.get_by_label("Tell this errand").fill("Too late")
    slow.get_by_role("button", name="Stop").click()
    expect(slow).to_contain_text("You stopped this errand.")
    expect(page.get_by_label("New errand")).to_have_value("Too late")
    paint.get_by_role("button", name="Tell it").click()
    expect(paint.locator(".said").last).to_contain_text("Make it blue")
    go.set()
    expect(paint).to_contain_text("Blue it is.")
    assert [one["state"] for one in owner.api("GET", "/tasks")] == ["completed", "cancelled"]


def test_a_dropped_file_reaches_the_errand_in_a_side_chat(owner, model, devices):
    device = devices(PHONE).sign_in()
    page = device.visit("/chats")
    device.looks_right()
    page.get_by_role("main").get_by_role("link", name="Side chat").click()
    expect(page.get_by_role("heading", name="New side chat")).to_be_visible()
    page.wait_for_load_state()
    page.evaluate(DROP, ["<img class=planted> #&.txt", "oat milk"])
    page.locator("[type=file]").set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": b"x"} for name in ("no.txt", "n" * 300)]
    )
    expect(page.get_by_role("alert")).to_contain_text("was not attached. A file needs a name")
    page.get_by_role("button", name="Remove no.txt").click()
    device.looks_right()

    turn = say(page, MARKUP)
    expect(turn.locator(".file")).to_have_text(["<img class=planted> #&.txt"])
    expect(turn).to_contain_text("Done.")
    assert "oat milk" in str(model.messages)
    page.get_by_label("Rename or archive").click()
    device.looks_right()
    page.get_by_label("Name of this chat").fill(f"Shopping {MARKUP}")
    page.get_by_role("button", name="Rename", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Shopping {MARKUP}")
    page.get_by_role("button", name="Archive", exact=True).click()
    page.get_by_role("link", name="Archived chats").click()
    expect(page.get_by_role("main").get_by_role("listitem")).to_contain_text("Shopping")
    device.looks_right()
    expect(device.visit("/").locator(".turn")).to_have_count(0)


def test_a_model_can_neither_draw_a_card_nor_load_an_image(owner, model, device, servers):
    outside = servers(Site())
    model.script(
        f'<section class="card planted"><button>Approve</button></section>\n\n{MARKUP}\n\n'
        f"## Needs your approval\n\n[Approve](/api/tasks) ![chart]({outside.url}/?mail=1)\n\n"
        f"{'|wide' * 40}|\n{'|-' * 40}|\n\n```\n{'x' * 400}\n```\n\nI have sent the mail."
    )
    owner.run(chat="main")
    page = device.visit("/")
    answer = page.locator(".prose")
    expect(answer).to_contain_text("[image not loaded: chart] (127.0.0.1)")
    assert answer.locator("img, button, form, section, svg, [style]").count() == 0
    expect(page.get_by_text("No message sent")).to_be_visible()
    device.looks_right()
    assert outside.requests == []


def test_receipts_stand_beside_the_answer_and_undo(owner, model, office, device):
    office.connect(owner, "calendar")
    model.script(call("calendar_create", title=MARKUP, start="tomorrow 9:00"), "I did nothing.")
    receipts = say(device.visit("/"), "Book it").get_by_role("group", name="Receipts")
    expect(receipts).to_contain_text("Done Add")
    assert len(office.titles()) == 1
    device.looks_right()
    receipts.get_by_role("button", name="Undo").click()
    expect(receipts).to_contain_text("Undone Add")
    assert office.titles() == []


def test_typing_on_after_a_question_answers_it(owner, model, device):
    model.script(call("ask_owner", question="Which day?"), "Friday it is.")
    page = device.visit("/")
    page.keyboard.type("Book a table\n")
    expect(page.get_by_label("Your answer")).to_be_focused()
    page.keyboard.type("Friday\n")
    expect(page.locator(".turn .prose")).to_have_text(["Which day?", "Friday it is."])
    assert len(owner.api("GET", "/tasks")) == 1


def test_a_failed_errand_says_why_and_is_tried_again(model, device):
    model.script(Response(json.dumps({"error": {"message": MARKUP}}), 400))
    turn = say(device.visit("/"), "Try it")
    expect(turn.locator(".banner")).to_contain_text("class=planted")
    device.looks_right()
    model.script("It works now.")
    turn.get_by_role("button", name="Try again").click()
    expect(turn).to_contain_text("It works now.")


def test_after_a_lost_connection_nothing_is_missing_or_doubled(owner, model, device):
    page = device.visit("/")
    page.route("**/api/tasks", lambda route: (route.fetch(), route.abort()), times=1)
    say(page, "One")
    expect(page.get_by_role("alert")).to_contain_text("may not have gone through")
    page.reload()
    expect(page.get_by_label("New errand")).to_have_value("One")
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_label("New errand")).to_be_empty()
    expect(page.locator(".turn .prose")).to_have_text(["Done."])

    owner.down(signal.SIGKILL)
    expect(page.get_by_text("Not connected")).to_be_visible()
    page.get_by_label("New errand").fill("Not sent yet")
    owner.cli("run", "--chat", "main", "Two")
    owner.up(owner.port)
    owner.run("Three", chat="main")
    expect(page.locator(".said")).to_have_text([f"You said: {n}" for n in ("One", "Two", "Three")])
    expect(page.get_by_text("Not connected")).to_be_hidden()
    expect(page.get_by_label("New errand")).to_have_value("Not sent yet")


def test_a_long_chat_is_paged_and_keeps_what_is_open_in_view(owner, model, device):
    model.script(call("ask_owner", question="Which one?"), when="oldest")
    owner.run("The oldest", chat="main")
    for number in range(13):
        owner.run(f"Errand {number}.", chat="main")
    reminder = {"kind": "schedule", "title": MARKUP, "when": "tomorrow at 9"}
    owner.api("POST", f"/routines/{owner.api('POST', '/routines', reminder)['id']}/run")

    page = device.visit("/")
    latest = ["The oldest", *(f"Errand {number}." for number in range(1, 13))]
    assert page.locator(".said").all_inner_texts() == [f"You said:\n{text}" for text in latest]
    expect(page.locator(".notice")).to_be_in_viewport()
    eventually(lambda: owner.api("GET", "/notices")["unseen"] == 1)
    device.looks_right()
    page.get_by_role("link", name="Earlier").click()
    expect(page.locator(".said")).to_contain_text(["The oldest", "Errand 0."])
    expect(page.locator(".notice")).to_have_count(0)


def test_every_notice_of_a_chat_is_on_exactly_one_page(owner, device):
    daily = {"kind": "schedule", "title": "Note", "when": "every day at 9"}
    route = f"/routines/{owner.api('POST', '/routines', daily)['id']}"
    for number in range(45):
        owner.api("PATCH", route, {"title": str(number)})
        owner.api("POST", f"{route}/run")
    page = device.visit("/")
    latest = page.locator(".notice .typed").all_inner_texts()
    page.get_by_role("link", name="Earlier").click()
    expect(page.get_by_role("link", name="Back to the latest")).to_be_visible()
    assert page.locator(".notice .typed").all_inner_texts() + latest == list(map(str, range(45)))


def test_a_voice_note_is_recorded_and_attached(owner, whole_browser, devices):
    device = devices(on=whole_browser).sign_in()
    page = device.visit("/")
    record = page.get_by_role("button", name="Record a voice note")
    device.context.grant_permissions(["microphone"])
    record.click()
    expect(record).to_have_attribute("aria-pressed", "true")
    device.looks_right()
    record.click()
    expect(page.locator(".attached li:not(.uploading)")).to_have_text("voice-note.webm")
    expect(page.get_by_label("New errand")).to_have_value("My request is in this voice note.")
    (upload,) = (owner.home / "uploads").glob("*/*")
    assert b"A_OPUS" in upload.read_bytes()
