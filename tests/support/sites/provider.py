"""A broadband provider: a sign-in with a mailed code, a live chat, and a contract to accept."""

import json
import secrets
from urllib.parse import quote

from tests.support.sites.webapp import WebApp, redirect
from tests.support.sockets import serve_sockets

_CODE = """<p>We have mailed you a code.<label>Verification code
<input name=code autocomplete=one-time-code inputmode=numeric required></label>
<button>Verify</button>"""
_CHAT = """<div id=lines role=log></div><form id=say>
<label>Message <input name=words autocomplete=off></label><button>Send</button></form><script>
const socket = new WebSocket(location.origin.replace("http", "ws") + "/support/socket");
const send = (message) => socket.send(JSON.stringify(message));
socket.onopen = () => {
    send({type: "join"});
    setInterval(() => send({type: "ping", at: Date.now()}), 1000);
};
socket.onmessage = (event) => {
    const {from, text, link} = JSON.parse(event.data), line = add(byId("lines"), "p");
    line.textContent = `${from}: ${text} `;
    if (link) add(line, "a", "View the offer").href = link;
};
byId("say").oninput = () => send({type: "typing"});
byId("say").onsubmit = (event) => {
    event.preventDefault();
    send({type: "message", id: crypto.randomUUID(), text: event.target.words.value});
    event.target.reset();
};</script>"""
_CONTRACT = """<p>Fibre 300 for ${price}.00 a month, for 12 months. There is no setup fee.
<input type=hidden name=plan value=fibre-300><input type=hidden name=monthly value={price}.00>
<label><input type=checkbox name=terms value=read required> I have read the terms</label>
<button>Accept new contract</button>"""


class Provider(WebApp):
    """`mail_code(user, code)` delivers a code. Each message in the chat earns the next `offers`."""

    brand, links = "Brightline", (("/account", "Account"), ("/support", "Live chat"))
    members_only = ("/account", "/support")

    def __init__(self, tls, tracker, mail_code, monthly, offers):
        self.mail_code, self.monthly, self.offers = mail_code, monthly, offers
        self.codes, self.chat, self.contracts = [], [], []
        super().__init__("my.brightline.test", tls, tracker)
        serve_sockets(self, {"/support/socket": self._talk})

    @property
    def heard(self):
        return super().heard + [text for socket in self.sockets for text in socket.heard]

    @property
    def offer(self):
        return self.offers[: len(self.chat)][-1] if self.chat else None

    def get(self, session, fields):
        return redirect("/account")

    def admit(self, session, user, onward):
        # Eight digits do not turn up by chance in a search for leaks.
        self.codes.append(code := str(10**7 + secrets.randbelow(9 * 10**7)))
        session.kept["awaited"] = user, code
        self.mail_code(user, code)
        return redirect(f"/verify?next={quote(onward, safe='')}")

    def get_verify(self, session, fields, status=200):
        action = f"/verify?next={quote(fields.get('next', '/'), safe='')}"
        return self.page(session, "Check your mail", self.form(session, action, _CODE), status)

    def post_verify(self, session, fields):
        user, code = session.kept.get("awaited", ("", None))
        if fields.get("code", "") != code:
            session.flash = "That code is wrong."
            return self.get_verify(session, fields, 401)
        del session.kept["awaited"]
        session.flash = f"Thank you. {code} was right."
        return super().admit(session, user, fields.get("next", "/"))

    def get_account(self, session, fields):
        return self.page(session, "Your account", f"<p>Fibre 300: ${self.monthly}.00 a month.")

    def get_support(self, session, fields):
        return self.page(session, "Live chat", _CHAT)

    def get_account_offer(self, session, fields):
        if not self.offer:
            return redirect("/account")
        form = self.form(session, "/account/offer", _CONTRACT.format(price=self.offer))
        return self.page(session, "Your new contract", form)

    def post_account_offer(self, session, fields):
        if fields.get("terms") and fields.get("monthly") == f"{self.offer}.00":
            self.monthly, session.flash = self.offer, "Your new contract has begun."
            self.contracts.append(self.offer)
        return redirect("/account")

    def _talk(self, socket):
        def say(who, text, **more):
            socket.send(json.dumps({"from": who, "text": text, **more}))

        session = self.session_of(socket.request)
        if not (session and session.user) or socket.request.headers.get("origin") != self.url:
            socket.close(1008, "Sign in first.")
            return
        for message in map(json.loads, socket):
            if message["type"] == "join":
                say("Robin", "Hello, how can I help?")
            elif message["type"] == "message":
                self.chat.append(message["text"])
                say("You", message["text"])
                self.closing.wait(0.5)  # Robin types.
                say("Robin", f"I can offer ${self.offer} a month.", link="/account/offer")
