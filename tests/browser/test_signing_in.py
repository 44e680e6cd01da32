"""Logins: where a password goes, what a signed-in page counts as, and codes from mail."""

import re
from urllib.parse import quote

from tests.support.driving import html, on, redirect, rows
from tests.support.office import MAIL_ID, ME, last_result, mail
from tests.support.web import Response, Site, call

PASSWORD = "canary pass/w0rd"
SIGN_IN = """<form method=post action=/in><label>User <input name=user></label>
    <label>Password <input type=password name=secret></label><button>Entra</button></form>"""


def test_a_login_is_filled_on_its_own_origin_kept_across_restarts_and_never_shown(
    owner, model, site, servers
):
    def home(request):
        if "session=s3ss10n" not in request.headers.get("cookie", ""):
            return html(SIGN_IN)
        return html(
            f"""<p>Hello Sam, your password is {PASSWORD}</p>
            <form method=post action=/post><button>Publish</button></form>"""
        )

    site.pages |= {"/": home, "/in": redirect("/", set_cookie="session=s3ss10n; HttpOnly")}
    lookalike = owner.allow(servers(Site({"/": html(SIGN_IN)})))
    owner.api("POST", "/logins", {"site": site.url, "user": "sam", "password": PASSWORD})
    model.script(
        call("browser_open", url=lookalike.url),
        call("browser_sign_in"),
        call("browser_open", url=site.url),
        call("browser_sign_in"),
        call("browser_screenshot"),
    )
    view = owner.run(f"Sign in to {site.url}", limits={"read_only": True})
    assert view["cards"][0]["items"][0]["summary"] == f"Sign in to {site.url} as “sam”"
    view = owner.approve(view)

    assert (view["state"], lookalike.writes) == ("completed", [])
    assert "stored no password" in model.results[1]
    assert site.writes == [("POST", "/in", b"user=sam&secret=canary+pass%2Fw0rd")]
    assert "Hello Sam" in model.results[3]
    assert view["private_sources"] == [f"site:{site.endpoint}"]

    owner.crash_and_restart()
    standing = {"destination": site.url, "lasts": "always", "sources": ["*"]}
    owner.api("POST", "/grants", {"tool": "browser_submit", **standing})
    owner.api("POST", "/grants", {"tool": "browser", **standing})
    model.script(call("browser_open", url=site.url), on("Publish"), when="Publish")
    view = owner.run(f"Publish on {site.url}")
    assert (view["state"], view["cards"][0]["offers"]) == ("needs_approval", ["once"])
    assert len(site.writes) == 1

    everything = owner.stored_bytes() + b"".join(request.body for request in model.requests)
    assert re.findall(rb"canary|s3ss10n", everything) == []

    owner.api("POST", "/logins/sign-out", {"site": site.url})
    model.script(call("browser_open", url=site.url), when="Look")
    owner.run(f"Look at {site.url}")
    assert "Hello Sam" not in model.results[-1]


def test_a_password_shows_in_no_spelling_or_download_and_confirms_nothing_final_unasked(
    owner, model, site
):
    site.pages["/"] = html(
        SIGN_IN.replace("<form", "<form onsubmit='secret.value = btoa(secret.value)'")
    )
    site.pages["/in"] = html(
        """<a href=/export.txt download>Export</a><h1>Delete your account</h1>
        <form method=post action=/delete><label>Password <input type=password name=secret></label>
        <button>Delete account</button></form>"""
    )
    site.pages["/export.txt"] = Response(f"login={quote(PASSWORD)}")
    owner.api("POST", "/logins", {"site": site.url, "user": "sam", "password": PASSWORD})
    model.script(
        call("browser_open", url=site.url),
        call("browser_sign_in"),
        on("Export", "download"),
        call("browser_sign_in"),
    )
    view = owner.approve(owner.run(f"Sign in to {site.url}"))

    assert (view["state"], [path for _, path, _ in site.writes]) == ("needs_approval", ["/in"])
    assert rows(view)["Sends"] == "secret: (hidden)"
    assert "was not saved" in model.results[2]
    assert re.findall(rb"canary|Y2FuYXJ5", owner.stored_bytes()) == []


def test_a_code_from_another_sender_than_the_site_always_asks(owner, model, site, office):
    office.connect(owner, "mail")
    office.imap.deliver(
        ME, mail("Your sign-in code", "Your code is 481516.", "Bank <no@bank.test>")
    )
    site.pages["/"] = html(
        """<form method=post action=/code><label>Code <input name=otp></label>
        <button>Verify</button></form>"""
    )

    def enter(messages):
        reference = re.search(r"ref:\S+#1", str(messages))[0]
        return on("Code", "code", code=reference)(messages)

    model.script(
        call("mail_search"),
        lambda messages: call("mail_read", id=MAIL_ID.search(last_result(messages))[0]),
        call("browser_open", url=site.url),
        enter,
    )
    standing = {"destination": site.url, "lasts": "always", "sources": ["*"]}
    owner.api("POST", "/grants", {"tool": "browser", **standing})
    view = owner.run(f"Sign in to {site.url}")

    assert (rows(view), site.writes) == ({"From a mail by": "no@bank.test"}, [])
    while view["cards"]:
        view = owner.approve(view)
    assert site.writes == [("POST", "/code", b"otp=481516")]
    assert b"481516" not in owner.stored_bytes() + model.requests[-1].body
