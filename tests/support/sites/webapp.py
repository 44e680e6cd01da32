"""What all the small sites have, as real ones do: sessions, CSRF tokens, a banner and chatter."""

import json
import secrets
from dataclasses import dataclass, field
from html import escape
from http.cookies import SimpleCookie
from urllib.parse import parse_qsl, quote, urlsplit

from tests.support.web import Response, Site

_LAYOUT = """<!doctype html><html lang=en><meta charset=utf-8><title>{title} | {brand}</title>
<meta name=csrf-token content={csrf}><meta property=og:site_name content="{brand}">
<link rel=stylesheet href=/site.css><script src=/site.js></script>
<script async src="{tracker}/tag.js"></script>
<header><a href=/>{brand}</a><nav>{links}</nav></header>
<main><h1>{title}</h1>{body}</main><footer>© {brand}</footer>{banner}"""
_BANNER = """<div id=consent role=dialog aria-label=Cookies><p>We use cookies to improve our site.
<p><button data-choice=all>Accept all</button> <button data-choice=none>Reject all</button></div>"""
_STYLE = """body { font: 16px sans-serif; margin: 0 } header, main, footer { padding: 8px 40px }
header { display: flex; gap: 40px; background: #eee } nav a { margin-right: 16px }
label { display: block; margin: 8px 0 } iframe { border: 1px solid #ccc; width: 460px }
#consent { position: fixed; inset: auto 0 0; padding: 0 40px; background: #222; color: #fff }"""
_SCRIPT = """
const post = (path, data) => fetch(path, {method: "POST", body: JSON.stringify(data), headers: {
    "content-type": "application/json",
    "x-csrf-token": document.querySelector("meta[name=csrf-token]").content,
}}).then((reply) => reply.json());
const byId = (id) => document.getElementById(id);
const add = (parent, tag, text) =>
    Object.assign(parent.appendChild(document.createElement(tag)), {textContent: text ?? ""});
addEventListener("click", ({target}) => {
    if (!target.dataset.choice) return;
    post("/api/consent", {choice: target.dataset.choice});
    byId("consent").remove();
});
setInterval(() => post("/api/heartbeat", {page: location.pathname, at: Date.now()}), 1500);
"""
_TAG = """
const tell = (event, label) => navigator.sendBeacon("%s/collect",
    JSON.stringify({event, label, page: location.href, at: Date.now()}));
tell("view", document.title);
addEventListener("click", ({target}) => tell("click", target.textContent.slice(0, 40)), true);
addEventListener("pagehide", () => tell("leave", ""));
"""
_SIGN_IN = """<label>Email <input name=email type=email autocomplete=username required></label>
<label>Password <input name=password type=password autocomplete=current-password required></label>
<button>Sign in</button>"""


def html(text, status=200):
    return Response(text, status, {"content-type": "text/html; charset=utf-8"})


def script(text):
    return Response(text, headers={"content-type": "text/javascript; charset=utf-8"})


def data(value, status=200):
    return Response(json.dumps(value), status, {"content-type": "application/json"})


def redirect(path):
    return Response("", 303, {"location": path})


def query_of(request):
    return dict(parse_qsl(urlsplit(request.path).query))


class Named(Site):
    """A site under a name of its own, so that it shares no cookies. `said` is all that it sent."""

    def __init__(self, host, tls=None):
        super().__init__(tls=tls and tls(host))
        self.host, self.endpoint, self.said = host, f"{host}:{self.port}", []
        self.url = f"{'https' if tls else 'http'}://{self.endpoint}"

    def respond(self, request):
        response = self.answer(request)
        self.said.append(response.body)
        return response

    def answer(self, request):
        return super().respond(request)

    @property
    def heard(self):
        return [f"{one.path} {one.headers} {one.body.decode()}" for one in self.requests]


class Tracker(Named):
    """Someone else's analytics, which every page reports its views and clicks to."""

    def __init__(self, tls):
        super().__init__("cdn.tallyho.test", tls)
        self.pages = {"/tag.js": script(_TAG % self.url), "/collect": Response("", 204)}


@dataclass
class Session:
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    csrf: str = field(default_factory=lambda: secrets.token_hex(16))
    user: str = ""
    consent: str = ""
    flash: str = ""
    kept: dict = field(default_factory=dict)


class WebApp(Named):
    """`GET /a/b` is answered by `get_a_b(session, fields)`. `members_only` paths need a sign-in."""

    brand, links, members_only = "", (), ()

    def __init__(self, host, tls, tracker):
        self.tracker, self.sessions, self.passwords = tracker, {}, {}
        super().__init__(host, tls)

    def session_of(self, request):
        cookie = SimpleCookie(request.headers.get("cookie", "")).get("sid")
        return self.sessions.get(cookie and cookie.value)

    def answer(self, request):
        path = urlsplit(request.path).path
        if path == "/site.css":
            return Response(_STYLE, headers={"content-type": "text/css"})
        if path == "/site.js":
            return script(_SCRIPT)
        name = f"{request.method.lower()}{path.replace('/', '_')}".rstrip("_")
        if not (handle := getattr(self, name, None)):
            return html("<h1>Not found</h1>", 404)
        known = self.session_of(request)
        session, fields = known or Session(), query_of(request)
        if request.method == "POST":
            is_json = "json" in request.headers.get("content-type", "")
            fields |= request.json if is_json else dict(parse_qsl(request.body.decode()))
            if fields.pop("_csrf", request.headers.get("x-csrf-token")) != session.csrf:
                return html("<h1>This page has expired</h1>", 403)
        if path.startswith(self.members_only) and not session.user:
            response = redirect(f"/login?next={quote(request.path, safe='')}")
        else:
            response = handle(session, fields)
        if not known:
            self.sessions[session.id] = session
            secure = "; Secure" * self.url.startswith("https")
            cookie = f"sid={session.id}; Path=/; HttpOnly; SameSite=Lax{secure}"
            response.headers["set-cookie"] = cookie
        response.headers["cache-control"] = "no-store"
        return response

    def page(self, session, title, body, status=200):
        flash, session.flash = session.flash, ""
        links = [
            *self.links,
            *[("/login", "Sign in")] * (bool(self.passwords) > bool(session.user)),
        ]
        text = _LAYOUT.format(
            title=escape(title),
            brand=self.brand,
            csrf=session.csrf,
            tracker=self.tracker.url,
            links="".join(f'<a href="{path}">{words}</a>' for path, words in links),
            body=f"<p role=status>{escape(flash)}</p>" * bool(flash) + body,
            banner=_BANNER * (not session.consent),
        )
        return html(text, status)

    def form(self, session, action, inner):
        token = f"<input type=hidden name=_csrf value={session.csrf}>"
        return f'<form method=post action="{escape(action)}">{token}{inner}</form>'

    def post_api_consent(self, session, fields):
        session.consent = fields["choice"]
        return data({})

    def post_api_heartbeat(self, session, fields):
        return data({"unread": 0})

    def get_login(self, session, fields, status=200):
        action = f"/login?next={quote(fields.get('next', '/'), safe='')}"
        return self.page(session, "Sign in", self.form(session, action, _SIGN_IN), status)

    def post_login(self, session, fields):
        user, password = fields.get("email"), fields.get("password", "")
        if self.passwords.get(user) != password:
            session.flash = "That email or password is wrong."
            return self.get_login(session, fields, 401)
        # No good site would, but a secret must be safe on one that does.
        session.flash = f"Thank you. Your password {password} is over a year old."
        return self.admit(session, user, fields.get("next", "/"))

    def admit(self, session, user, onward):
        session.user, session.csrf = user, secrets.token_hex(16)
        return redirect(onward)
