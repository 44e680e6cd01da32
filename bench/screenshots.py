"""Makes the manual's pictures: the real app, mail and calendar servers, and a scripted model."""

import argparse
import contextlib
import datetime as dt
import json
import tempfile
from pathlib import Path

from tests.support.browser import PHONE, Device, chromium
from tests.support.office import MAIL_ID, ME, Office, last_result, mail
from tests.support.owner import Owner
from tests.support.spending import account, export
from tests.support.web import Model, call

PICTURES = Path(__file__).parents[1] / "docs/pictures"

LETTER = """\
Dear parents, the museum trip is on 14 January at 8:30. Please confirm by 8 January.
Parents' evening is on 21 January at 18:00, in room 12."""
ANSWER = """\
Both dates are in your **Family** calendar:

| What | When | Where |
|---|---|---|
| Museum trip | 14 January, 8:30 | School gate |
| Parents’ evening | 21 January, 18:00 | Room 12 |

The school needs a yes or no for the trip by **8 January**. Nothing else this week needs you."""
REPLY = "Dear Ms Lee,\nMia will gladly join the trip.\nSam"
SIDE_CHATS = {
    "lisbon": "Long weekend in Lisbon",
    "broadband": "Get the broadband bill down",
    "dinner": "Dinner for six on Saturday",
}


@contextlib.contextmanager
def staged():
    """An owner with accounts, side chats and one finished errand."""
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        model = stack.enter_context(contextlib.closing(Model()))
        office = stack.enter_context(contextlib.closing(Office(folder / "office")))
        owner = Owner(folder, model.base_url)
        owner.env["SSL_CERT_FILE"] = str(office.trusted)
        stack.callback(owner.up().down)
        owner.set(name="Sam", zone="Europe/London")
        office.connect(owner, "mail", "calendar")
        office.imap.deliver(ME, mail("Museum trip", LETTER))
        for chat, text in SIDE_CHATS.items():
            owner.run(text, chat=chat)
        play(owner, model)
        yield owner, model


def play(owner, model):
    def found(messages):
        return MAIL_ID.search(last_result(messages))[0]

    search = call("mail_search")
    events = [
        call("calendar_create", title="Museum trip", start="14 January 8:30"),
        call("calendar_create", title="Parents’ evening", start="21 January 18:00"),
    ]
    model.script(search, lambda m: call("mail_read", id=found(m)), events, ANSWER, when="dates")
    asked = owner.run("Put the dates from this week’s school mail in the calendar", chat="main")
    assert owner.approve(asked)["state"] == "completed"
    remind = call("remind", text="Pack Mia’s lunch", when="Thursday 8:00")
    model.script(remind, "I will remind you on **Thursday at 8:00**.", when="lunch")
    send = call("mail_send", to=["ann@school.test"], subject="Museum trip", body=REPLY)
    model.script(search, send, when="Mia")


def main():
    parser = argparse.ArgumentParser("scripts/bench screenshots", description=__doc__)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    PICTURES.mkdir(exist_ok=True)
    with staged() as (owner, model), chromium() as browser:
        desk = Device(browser, owner, viewport={"width": 1200, "height": 760}).sign_in()
        owner.run("Remind me on Thursday at 8 to pack her lunch", chat="main")
        assert owner.run("Tell them that Mia is coming", chat="school")["needs"] == "approval"
        desk.visit("/").screenshot(path=PICTURES / "chat.png")
        tall = PHONE | {"viewport": {"width": 400, "height": 826}}
        phone = Device(browser, owner, **tall, color_scheme="dark", device_scale_factor=2)
        phone.sign_in().visit("/needs").screenshot(path=PICTURES / "card.png")
        model.script(call("dashboard_make", title="Household spending", data=["export.csv"]))
        year = export(account(dt.date(2026, 5, 1), dt.date(2026, 12, 20)))
        (made,) = owner.run("Make a dashboard", files={"export.csv": year})["artifacts"]
        desk.page.set_viewport_size({"width": 1100, "height": 980})
        desk.visit(f"/artifacts/{made['id']}/frame").screenshot(path=PICTURES / "dashboard.png")
    wrote = f"Wrote chat.png, card.png and dashboard.png in {PICTURES}."
    print(json.dumps({"folder": str(PICTURES)}) if options.json else wrote)


if __name__ == "__main__":
    main()
