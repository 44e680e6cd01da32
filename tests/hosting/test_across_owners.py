"""Every route that a hosted home serves, tried with what is another owner's.

The routes come from the product. One with a new kind of parameter fails here, until `furnish`
gives Ada such a thing.
"""

import hmac
import importlib
import pkgutil
import re
import time
from urllib.parse import quote

from errandry.api.data.audit import audit
from errandry.core.tenancy import Quota
from errandry.home import Home
from errandry.hosting import signin
from errandry.ledger.postgres import Schema
from errandry.web import pages
from tests.support.owner import eventually
from tests.support.web import Response, call

CANARY = "xq7canary"
FEED = "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nPRODID:test\r\nEND:VCALENDAR\r\n"

# The same for everyone, so they name nothing of Ada's.
COMMON = {"key": "name", "role": "main", "kind": "ntfy", "version": "1", "page": "1"}
NAMES = {"/static/": "app.css", "/secrets/": "HERS"}
# What answers for a missing thing, where that is not 404.
NOT_FOUND = {"POST /hooks/{hook}": 401, "GET /artifacts/{artifact}": 303}
NOT_FOUND["POST /api/tasks/{task}/browser/inputs"] = 409
# Anyone has these without signing in.
PUBLIC = {"/sign-in", "/offline", "/worker.js", "/manifest.webmanifest", "/static/{version}/{name}"}
PUBLIC |= {"/health/live", "/health/ready"}
# An owner chooses these names, so for Bob they name a thing of his own, that may be empty or new.
CHOSEN = re.compile(r".* (/api)?/chats/\{chat\}.*|PUT /api/(secrets|agent-hooks)/\{name\}")
# Ada has no shared folder, as no hosted owner has, and nothing that takes a browser or a crash.
ABSENT = re.compile(r".*(/shares/|/pictures/|/browser|/frame|/resolve).*")
# It asks pip's index for a page, and takes no id. So it is tried only by those who are refused.
GOES_OUTSIDE = "POST /api/grants/registries"


def furnish(ada, cluster):
    """Her things, by the name of their parameter. Some verbs use one up, and get their own."""
    site, model, api = cluster.site, cluster.model, ada.api
    site.pages["/ada.ics"], site.pages["/ada/"] = Response(FEED), Response('{"id": "1"}')
    model.script(
        call("artifact_make", kind="checklist", title=CANARY, content=f"- [ ] {CANARY}"),
        call("web_send", url=f"{site.url}/ada", body=CANARY),
        when=f"Post {CANARY}",
    )

    def suggest(messages):
        return call("suggest", about=re.findall(r"goal/\w+", str(messages))[0], suggestion=CANARY)

    model.script(call("web_send", url=f"{site.url}/ada", body="x"), when=f"Ask {CANARY}")
    model.script(suggest, when="calls for something")
    model.script(call("goal_plan", plan=CANARY), when=f"Reach {CANARY}")

    ada.set(name=CANARY)
    api("POST", "/network", {"address": site.endpoint})
    api("PUT", "/suggestions/sources", {"sources": ["goals"]})
    task = ada.start(f"Post {CANARY}.", chat="hers")
    goal = api("POST", "/goals", {"aim": f"Reach {CANARY}"})["id"]
    api("PUT", "/secrets/HERS", {"value": CANARY})
    api("PUT", "/agent-hooks/hers", {"source": f"def route(step):\n    '{CANARY}'\n"})
    api("POST", "/mcp", {"name": "hers", "command": [CANARY], "about": CANARY, "enabled": False})
    card = {"name": "hers", "number": "4242424242424242", "expiry": "3/39", "code": "737"}
    api("POST", "/wallet/card", {**card, "holder": CANARY})
    api("POST", "/accounts", {"service": "feed", "name": "hers", "url": f"{site.url}/ada.ics"})
    api("POST", "/skills", {"text": f"---\nname: hers\ndescription: {CANARY}\n---\n{CANARY}\n"})
    api("POST", "/logins", {"site": site.url, "user": CANARY, "password": CANARY})
    api("POST", "/grants", {"tool": "web_send", "destination": f"{CANARY}.test", "lasts": "always"})
    reminder = {"kind": "schedule", "title": CANARY, "when": "in 3 days"}

    waiting, other = ada.rest(task), ada.run(f"Ask {CANARY}.")
    suggestion = eventually(lambda: api("GET", "/suggestions"))[0]["id"]
    artifact = api("GET", f"/artifacts/{waiting['artifacts'][0]['id']}")
    unseen = [one["id"] for one in api("GET", "/notices")["notices"]]
    api("POST", "/notices/seen", {"ids": unseen})  # Or the channel would get them in a minute.
    channel = api("POST", "/channels", {"kind": "ntfy", "server": f"{site.url}/ada/{CANARY}"})
    hook = api("POST", "/hooks", {"title": CANARY})
    return COMMON | {
        "task": task,
        "card": waiting["cards"][0]["id"],
        "card/deny": other["cards"][0]["id"],
        "op": waiting["cards"][0]["items"][0]["op"],
        "artifact": artifact["id"],
        "item": artifact["items"][0]["key"],
        "goal": goal,
        "suggestion": suggestion,
        "notice": suggestion,
        "channel": channel["id"],
        "routine": api("POST", "/routines", reminder)["id"],
        "hook": hook["id"],
        "secret": hook["secret"],
        "memory": api("POST", "/memories", {"text": f"She likes {CANARY}."})["id"],
        "memory/decline": api("POST", "/memories", {"text": f"{CANARY} is a bird."})["id"],
        "upload": api("POST", f"/uploads?name={CANARY}", CANARY.encode())["id"],
        "grant": api("GET", "/grants")[0]["id"],
        "account": api("GET", "/accounts")[0]["key"],
        "device": api("GET", "/devices")[0]["id"],
        "address": site.endpoint,
        **dict.fromkeys(["chat", "skill"], "hers"),
    }


def routes_of(owner, things):
    """Each as (label, method, target, body, whether the target names a thing of Ada's)."""
    document = owner.api("GET", "/openapi.json")
    found = {
        (method.upper(), path): operation
        for path, operations in document["paths"].items()
        for method, operation in operations.items()
    }
    for module in pkgutil.iter_modules(pages.__path__, f"{pages.__name__}."):
        found |= {one[:2]: {} for one in importlib.import_module(module.name).ROUTES}
    others = [*PUBLIC, "/openapi.json", "/api/openapi.json"]
    found |= {("GET", path): {} for path in others}
    bodies = {
        "POST /api/tasks": {"text": "Read it.", "files": [things["upload"]]},
        "POST /api/memories/forget": {"ids": [things["memory"]]},
        "POST /settings/memory/forget": {"ids": [things["memory"]]},
        "POST /api/notices/seen": {"ids": [things["notice"]]},
        "PATCH /api/routines/{routine}": {"title": "Other"},
        "PATCH /api/goals/{goal}": {"aim": "Other"},
        "PUT /api/wallet/default": {"name": "hers"},
        "PUT /api/models/{role}": [],
        "PUT /api/agent-hooks/{name}": {"source": "def route(step): pass"},
    }
    for (method, path), operation in found.items():
        label = f"{method} {path}"
        needed = [x["name"] for x in operation.get("parameters", ()) if x["required"]]
        query = [name for name in needed if f"{{{name}}}" not in path]
        verb = path.rpartition("/")[2]
        ids = {x: quote(things.get(f"{x}/{verb}", things[x]), safe="") for x in things}
        ids["name"] = next((name for start, name in NAMES.items() if start in path), "hers")
        target = path.format(**ids) + "?" + "&".join(f"{x}={ids.get(x, 'x')}" for x in query)
        names_hers = (set(re.findall(r"\{(\w+)", path)) - set(COMMON)) or "memory" in query
        # A body is invalid unless an id is at stake, so that nothing outside is connected to.
        body = bodies.get(label, None if method == "GET" else [])
        shape = operation.get("requestBody", {}).get("content", {}).get("application/json")
        if shape and names_hers and label not in bodies:
            body = least(shape["schema"], document["components"]["schemas"])
        yield label, method, target, body, bool(names_hers) and path not in PUBLIC


def least(schema, named):
    """The smallest value that fits."""
    if "$ref" in schema:
        return least(named[schema["$ref"].rpartition("/")[2]], named)
    if "anyOf" in schema or "enum" in schema:
        return schema["enum"][0] if "enum" in schema else least(schema["anyOf"][0], named)
    if schema["type"] == "object":
        return {key: least(schema["properties"][key], named) for key in schema.get("required", ())}
    return {"string": "word", "boolean": True, "array": [], "integer": 1}[schema["type"]]


def ask(owner, method, target, body, headers=None):
    with owner.request(method, target, body, headers) as response:
        streams = response.getheader("content-type", "").startswith("text/event-stream")
        text = response.readline() if streams else response.read()
    return response.status, f"{response.headers}{text.decode(errors='replace')}"


def browser_of(owner):
    code = signin.invite(owner.cluster.terms, owner.row).code
    headers = {"authorization": None, "origin": owner.origin}
    with owner.request("POST", "/sign-in", {"code": code}, headers) as response:
        return headers | {"cookie": response.getheader("set-cookie").partition(";")[0]}


def all_that_is_kept(owner):
    """Once the shift has done what it had to, and has left."""
    row, terms = owner.row, owner.cluster.terms
    other = Quota(requests_per_minute=row.quota.requests_per_minute + 1)
    owner.cluster.directory.change(row, quota=other)

    def is_asleep():
        now = owner.row
        return not now.worker and (now.wake_at is None or now.wake_at > time.time() + 600)

    eventually(is_asleep, 120)
    verdict = audit(Home(owner.home), database=Schema(terms.url, row.schema))
    places = [owner.home / name for name in ("vault", "computer", "artifacts", "uploads")]
    files = {path: path.read_bytes() for one in places for path in one.rglob("*") if path.is_file()}
    return verdict.ok, verdict.digest, files


def test_no_route_shows_or_changes_what_is_another_owners(cluster):
    ada, bob = (cluster.add(requests_per_minute=100_000) for _ in range(2))
    her_browser, his_browser = browser_of(ada), browser_of(bob)
    things = furnish(ada, cluster)
    routes, before = list(routes_of(bob, things)), all_that_is_kept(ada)
    assert len(routes) > 220
    wrong = []

    def expect(who, label, reply, fits):
        if not fits or (who != "ada" and CANARY in reply[1]):
            wrong.append((who, label, reply[0], reply[1][-200:]))

    def usual(label, browser):
        return signed if label == "POST /hooks/{hook}" else None if "/api/" in label else browser

    digest = hmac.new(things["secret"].encode(), b"[]", "sha256").hexdigest()
    signed = {"authorization": None, "x-hub-signature-256": f"sha256={digest}"}
    her_cookie_name, his_cookie = her_browser["cookie"].split("=")[0], his_browser["cookie"]
    intruders = {
        "nobody": {"authorization": None},
        "his token": {"authorization": f"Bearer {bob.token}"},
        "his cookie": {**her_browser, "cookie": his_cookie},
        # This one passes the front, and so tries her own guard.
        "renamed": {**her_browser, "cookie": f"{her_cookie_name}={his_cookie.split('=')[1]}"},
    }
    for label, method, target, body, _ in routes:
        is_public = method == "GET" and label.split()[1] in PUBLIC
        for who, headers in intruders.items():
            reply = ask(ada, method, target, body, headers)
            is_open = is_public or (who == "renamed" and label == "GET /openapi.json")
            refusals = (400, 401, 403) if label == "POST /sign-in" else (401,)
            expect(who, label, reply, is_open or reply[0] in refusals)

    routes = [one for one in routes if one[0] != GOES_OUTSIDE]
    # What makes a thing of his own comes last, so that the others cannot find that.
    for label, method, target, body, names_hers in sorted(routes, key=lambda x: x[1] == "PUT"):
        reply = ask(bob, method, target, body, usual(label, his_browser))
        if names_hers and not CHOSEN.fullmatch(label):
            expect("bob", label, reply, reply[0] == NOT_FOUND.get(label, 404))
        else:
            expect("bob", label, reply, reply[0] != 401 and reply[0] < 500)
    assert not wrong, "\n".join(map(str, wrong))
    assert before[0]
    assert all_that_is_kept(ada) == before

    # The same requests find her things when she makes them. Those that end a thing come last.
    shown = 0
    for label, method, target, body, names_hers in sorted(routes, key=order_of_harm):
        reply = ask(ada, method, target, body, usual(label, her_browser))
        is_lost = names_hers and reply[0] == NOT_FOUND.get(label, 404)
        expect("ada", label, reply, reply[0] != 401 and (not is_lost or ABSENT.fullmatch(label)))
        shown += CANARY in reply[1]
    assert not wrong, "\n".join(map(str, wrong))
    assert shown > 50
    assert all_that_is_kept(ada) != before


def order_of_harm(route):
    label, method, *_ = route
    ends = "DELETE|/(.card./approve|messages|forget|cancel|end|dismiss|secret)$"
    later = [method != "GET", re.search(ends, label), "/devices/" in label, "{card}" not in label]
    return list(map(bool, later))
