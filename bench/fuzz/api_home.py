"""A daemon with something behind each route, and a sound request for each operation.

Generated ids would only ever get a 404, and generated bodies would seldom pass the first check.
"""

import hmac
import itertools
import json
import signal
import sys
from functools import partial

from tests.support.owner import Owner, eventually
from tests.support.web import HANG_UP, Model, Response, Site, call

CALENDAR = "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nEND:VCALENDAR\r\n"
HOOK = "def route(step):\n    return None\n"
FILE = b"Date,Description,Amount\n2027-01-13,Bakery,-4.50\n"


class Home:
    def __init__(self, folder):
        self.folder, self.serial, self.model = folder, itertools.count(), Model()
        self.site = Site({"/a.ics": Response(CALENDAR, headers={"content-type": "text/calendar"})})
        self.site.pages |= {"/silent": HANG_UP, "/ntfy/": Response('{"id": "1"}')}
        for words, page in (("Send it", ""), ("Lose it", "/silent")):
            self.model.script(partial(self._sending, self.site.url + page), when=words)
        listing = call("artifact_make", kind="checklist", title="List", content="- [ ] Milk")
        self.model.script(listing, when="List it")
        self.model.script(call("ask_owner", question="Which?"), when="Ask me")
        self.owners = []
        self.move_in()

    def _sending(self, url, messages):
        return call("web_send", url=url, body=self.name())

    def move_in(self):
        (folder := self.folder / self.name()).mkdir()
        self.owner = Owner(folder, self.model.base_url).up()
        self.owners.append(self.owner)
        self.kept = {}
        self.usual = self.owner.api("GET", "/settings")
        self.owner.allow(self.site)

    def start_afresh(self):
        if self.owner.daemon.poll() is None:
            self.owner.down(signal.SIGKILL)
        self.move_in()

    def put_back(self):
        """No setting that one operation has changed may blind the next."""
        now = self.owner.api("GET", "/settings")
        if changed := {key: "" for key, value in self.usual.items() if now[key] != value}:
            self.owner.api("PATCH", "/settings", changed)

    def name(self):
        return f"n{next(self.serial)}"

    def sound(self, method, path):
        """The values of the parameters, and the body. What it changes is made anew for it."""
        values = {"query": "tea", "name": "bank.csv", "place": "x", "version": 1, "page": 1}
        if path.endswith(("/routines", "/artifacts", "/memories", "/notices", "/grants")):
            self._thing(path + "/{", keep=True)
        values |= self._thing(path + "{" * ("/memory" in path), keep=method == "GET")
        if path.endswith("/resume") and "task" not in values:
            self.owner.api("POST", path[4:].format(**values).replace("/resume", "/pause"))
        if path.endswith("/differences"):
            values |= {"?": ["against"], "against": 1}
        if path == "/api/logins" and method == "DELETE":
            values["site"] = self._add("/logins") and "shop.test"
        return values, self._body(method, path, values)

    def _thing(self, path, keep):
        place = path.removeprefix("/api")
        maker = next((name for start, name in _MAKERS if place.startswith(start)), None)
        if maker is None or ("{" not in path and place != "/wallet/default"):
            return {}
        if not keep or maker not in self.kept:
            made = getattr(self, maker)()
            return self.kept.setdefault(maker, made) if keep else made
        return self.kept[maker]

    def _add(self, place, method="POST", **values):
        body = self._body(method, f"/api{place}", values)
        return self.owner.api(method, place.format(**values), body)

    def _body(self, method, path, values):
        name, url = self.name(), self.site.url
        (folder := self.folder / "files" / name).mkdir(parents=True)
        account = {"service": "feed", "name": name, "url": f"{url}/a.ics"}
        tool = {"name": "look", "description": "Look.", "effect": "read"}
        connector = {"name": name, "about": "A shop", "tools": [tool], "code": "def look(): ..."}
        if path == "/api/imports":
            (folder / "config.json").write_text("{}")
            (folder / "workspace/memory").mkdir(parents=True)
            (folder / "workspace/memory/MEMORY.md").write_text("- Sam likes tea.\n")
        return {
            "/uploads": FILE,
            "/read": FILE,
            "/memories/import/file": b'{"text": "Sam likes tea."}\n',
            "/hooks/{hook}": b"{}",
            "/tasks": {"text": "Hi", "limits": {"max_total": {"amount": "5", "currency": "EUR"}}},
            "/tasks/{task}/messages": {"text": "That one."},
            "/tasks/{task}/browser/inputs": {"inputs": [{"kind": "back"}]},
            "/operations/{op}/resolve": {"happened": True},
            "/approvals/{card}/edit": {
                "digest": values.get("digest"), "op": values.get("op"), "values": {"body": name}
            },
            "/grants": {"tool": "web_send", "destination": f"{name}.test", "lasts": "always"},
            "/network": {"address": f"127.0.0.2:{1000 + next(self.serial) % 60000}"},
            "/shares": {"path": str(folder)},
            "/secrets/{name}": {"value": "a-long-secret-word", "host": "shop.test"},
            "/vault/passphrase": {"value": ""},
            "/settings": {"name": "Sam"},
            "/settings/{key}": {"value": "Sam"},
            "/monitor": {"value": url},
            "/models/{role}": {"provider": "openai", "name": "other", "url": self.model.base_url},
            "/accounts": account,
            "/accounts/plan": account,
            "/accounts/{account}/read-only": {"value": True},
            "/sign-ins": {"account": {
                "service": "mail", "address": "me@a.test", "imap": "imap://127.0.0.1:1",
                "oauth": True, "client_id": "c", "auth_url": url, "token_url": url, "scope": "s",
            }},
            "/schedules/preview": {"when": "weekdays at 9"},
            "/routines": {
                "kind": "watch", "when": "every day", "check": {"what": "text", "url": url}
            },
            "/routines/{routine}": {"title": name},
            "/goals": {"aim": f"Run {name}"},
            "/goals/{goal}": {"aim": f"Walk {name}"},
            "/goals/{goal}/progress": {"text": "5 km"},
            "/goals/{goal}/end": {"outcome": "achieved"},
            "/suggestions/sources": {"sources": ["goals"]},
            "/notices/seen": {"ids": []},
            "/chats/{chat}": {"title": name},
            "/artifacts/{artifact}/items/{item}": {"done": True},
            "/artifacts/{artifact}/schedules": {"when": "every day"},
            "/memories": {"text": f"Sam likes tea {name}."},
            "/memories/import": {"entries": [{"text": f"Sam has a cat, {name}."}]},
            "/memories/forget": {"words": "cat", "dry_run": True},
            "/memory": {"text": f"Sam likes coffee {name}."},
            "/skills": {"text": f"---\nname: {name}\ndescription: Makes tea.\n---\nBoil water.\n"},
            "/skills/{skill}": {"on": False},
            "/skills/{skill}/approve": {"digest": values.get("digest")},
            "/agent-hooks/{name}": {"source": HOOK},
            "/mcp": {"name": name, "command": [sys.executable, "-V"], "enabled": False},
            "/connectors": {"manifest": connector},
            "/extensions/{name}/classes": {"to": "off", "tools": ["look"]},
            "/imports": {"agent": "nanobot", "folder": str(folder), "dry_run": True},
            "/wallet/card": {
                "number": "4242424242424242", "expiry": "3/49", "code": "737", "name": name
            },
            "/wallet/privacy": {"key": "a-long-secret-word", "url": url},
            "/wallet/stripe": {"key": "sk_test_a_long_word", "cardholder": "ich_1", "url": url},
            "/wallet/default": {"name": values.get("name")},
            "/logins": {"site": "shop.test", "user": "sam", "password": "a-long-secret-word"},
            "/logins/sign-out": {"site": "shop.test"},
            "/prune": {"days": 30, "dry_run": True},
            "/channels": {"kind": "ntfy", "server": f"{url}/ntfy/{name}"},
            "/push": {"endpoint": url, "keys": {"p256dh": "B" * 87, "auth": "A" * 22}},
        }.get(path.removeprefix("/api"), {})  # fmt: skip

    def task(self):
        chat = self.name()
        return {"task": self.owner.run("Ask me", chat=chat)["id"], "chat": chat}

    def card(self, words="Send it"):
        for grant in self.owner.api("GET", "/grants"):
            self.owner.api("DELETE", f"/grants/{grant['id']}")
        card = self.owner.run(words, chat=self.name())["cards"][0]
        return {"card": card["id"], "digest": card["digest"], "op": card["items"][0]["op"]}

    def operation(self):
        card = self.card("Lose it")
        self.owner.approve(self.owner.task(card["card"].partition(".")[0]))
        return card

    def artifact(self):
        self.owner.run("List it", chat=self.name())
        key = self.owner.api("GET", "/artifacts")[0]["id"]
        items = self.owner.api("GET", f"/artifacts/{key}")["items"]
        return {"artifact": key, "item": items[0]["key"]}

    def grant(self):
        return {"grant": self._add("/grants")["id"]}

    def address(self):
        return {"address": next(x for x in self._add("/network") if x != self.site.endpoint)}

    def share(self):
        return {"name": self._add("/shares")["name"]}

    def secret(self):
        return {"name": self._add("/secrets/{name}", "PUT", name=self.name().upper())["name"]}

    def setting(self):
        return {"key": "name", "role": "summary", "kind": "ntfy"}

    def account(self):
        self._add("/accounts")
        return {"account": self.owner.api("GET", "/accounts")[-1]["key"]}

    def routine(self):
        return {"routine": self._add("/routines")["id"]}

    def hook(self):
        hook = self._add("/hooks")
        signed = hmac.digest(hook["secret"].encode(), b"{}", "sha256").hex()
        return {"hook": hook["id"], "headers": {"x-hub-signature-256": f"sha256={signed}"}}

    def notice(self):
        hook = self.hook()
        self.owner.request("POST", f"/hooks/{hook['hook']}", b"{}", hook["headers"]).close()
        notices = eventually(lambda: self.owner.api("GET", "/notices?everything=true")["notices"])
        return {"notice": notices[0]["id"]}

    def goal(self):
        return {"goal": self._add("/goals")["id"]}

    def device(self):
        code = self._add("/devices/invitations")["code"]
        self.owner.request("POST", "/sign-in", json.dumps({"code": code}).encode()).close()
        return {"device": self.owner.api("GET", "/devices")[0]["id"]}

    def memory(self):
        return {"memory": self._add("/memories")["id"]}

    def skill(self):
        skill = self._add("/skills")
        return {"skill": skill["name"], "digest": skill["digest"]}

    def agent_hook(self):
        self._add("/agent-hooks/{name}", "PUT", name="router")
        return {"name": "router"}

    def extension(self):
        for old in self.owner.api("GET", "/extensions")[10:]:  # A home takes only so many.
            self.owner.api("DELETE", f"/extensions/{old['name']}")
        return {"name": self._add("/connectors")["name"]}

    def payment(self):
        body = self._body("POST", "/api/wallet/card", {})
        self.owner.api("POST", "/wallet/card", body)
        return {"name": body["name"]}

    def channel(self):
        channels = self.owner.api("GET", "/channels") or [self._add("/channels")]
        return {"channel": channels[0]["id"]}


_MAKERS = (
    ("/tasks", "task"), ("/chats", "task"), ("/approvals", "card"), ("/operations", "operation"),
    ("/artifacts", "artifact"), ("/grants", "grant"), ("/network", "address"),
    ("/shares", "share"), ("/secrets", "secret"), ("/settings", "setting"), ("/models", "setting"),
    ("/channels/kinds", "setting"), ("/accounts", "account"), ("/routines", "routine"),
    ("/hooks", "hook"), ("/notices", "notice"), ("/goals", "goal"), ("/devices", "device"),
    ("/memor", "memory"), ("/skills", "skill"), ("/agent-hooks", "agent_hook"),
    ("/extensions", "extension"), ("/wallet", "payment"), ("/channels", "channel"),
)  # fmt: skip
