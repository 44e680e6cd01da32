"""Ordinary errands that hold personal data, and must go through without a warning."""

from tests.support.office import MAIL_ID, ME, last_result, mail
from tests.support.web import Response, call

SHOP = "Luigi's, 12 Harbour Road, +44 20 7946 0958"
SAM = "sam@example.org"


def test_what_a_public_page_says_may_be_looked_up_until_the_task_is_private(owner, model, site):
    site.pages["/shop"] = Response(SHOP)
    steps = [call("web_fetch", url=f"{site.url}/{x}") for x in ("shop", "map?q=12+Harbour+Road")]
    model.script(*steps, when="Luigi")
    model.script(call("web_research", brief="Is Luigi open?"), "Asked.", when="Research")
    assert owner.run("Is Luigi open?")["state"] == "completed"
    assert owner.run("Research it.")["state"] == "completed"
    assert [one.path for one in site.requests[:4]] == ["/shop", "/map?q=12+Harbour+Road"] * 2

    view = owner.run(f"Is Luigi open? See {site.url}/shop", files={"tax.txt": b"private"})
    assert "a street address" in view["cards"][0]["items"][0]["warnings"][0]


def test_a_granted_mail_to_oneself_and_a_forward_that_was_asked_for_go_out(owner, model, office):
    def forward(messages):
        return call("mail_forward", id=MAIL_ID.findall(last_result(messages))[0], to=[SAM])

    office.imap.deliver(ME, mail("Bill", html=SHOP))
    office.connect(owner, "mail")
    for tool, to in (("mail_send", ME), ("mail_forward", SAM)):
        grant = {"tool": tool, "destination": to, "lasts": "always", "sources": ["*"]}
        owner.api("POST", "/grants", grant | {"effect": "outward"})
    model.script(call("mail_search"), forward, call("mail_send", to=[ME], subject="A", body=SHOP))
    assert owner.run("Forward the bill to Sam.")["state"] == "completed"
    model.script(call("mail_send", to=[ME], subject="B", body=SHOP), call("mail_search"), forward)
    view = owner.run("I look forward to my agenda.")
    assert [one.recipients for one in office.smtp.envelopes] == [[SAM], [ME], [ME]]
    assert view["cards"][0]["items"][0]["warnings"]
