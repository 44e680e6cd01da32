"""Fuzzing the HTTP API from its OpenAPI document. Arguments: "api", the seconds and the seed."""

import json
import random
import re
import sys
import time
from collections import Counter
from itertools import chain, zip_longest
from urllib.parse import quote

from bench.fuzz import namespace

sys.path.insert(0, namespace.LIBRARIES)

import hypothesis
import requests
import schemathesis
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi import checks

from bench.fuzz.api_home import Home
from bench.fuzz.api_values import TEXTS, places, replaced
from bench.fuzz.faults import Faults
from tests.support.owner import ApiError

PATIENCE_SECONDS = 90
# These go to a server. With none in reach, a 503 that says so is their right answer.
REACHING_OUT = re.compile(r"/api/(accounts|sign-ins|channels|models|mcp|wallet/(privacy|stripe))")
CONFORMANCE = [checks.content_type_conformance, checks.response_schema_conformance]
_INTERNALS = re.compile(r"Traceback|\[Errno|object has no attribute|codec can't|invalid literal")


class Run:
    def __init__(self, seed):
        self.home, self.faults, self.dice = Home(namespace.FOLDER), Faults(), random.Random(seed)
        with self.home.owner.request("GET", "/openapi.json") as reply:
            self.document = json.load(reply)
        # The token is tried apart. Schemathesis would spend its bad requests on leaving it out.
        schema = schemathesis.openapi.from_dict(self.document | {"security": []})
        self.operations = [result.ok() for result in schema.get_all_operations()]
        self.session, self.statuses, self.reached = requests.Session(), Counter(), set()
        self.unreached = {}

    def everything(self, seconds):
        """Each operation gets a share of the time by how many places its requests have."""
        plans = [(operation, list(self.changes(operation))) for operation in self.operations]
        weight = sum(len(changes) + 10 for _, changes in plans)
        for operation, changes in plans:
            try:
                self.fuzz(operation, changes, seconds * (len(changes) + 10) / weight)
                self.home.put_back()
            except (ApiError, OSError, LookupError, AssertionError) as error:
                self.faults.note(f"the home is unusable at {operation.label}", repr(error), "")
                self.home.start_afresh()
        self.wrong_methods()
        self.aftermath()
        unreached = {key: why for key, why in self.unreached.items() if key not in self.reached}
        self.faults.write(
            operations=len(plans),
            reached=len(self.reached),
            unreached=unreached,
            statuses=self.statuses,
        )

    def changes(self, operation):
        described = self.document["paths"][operation.path][operation.method]
        components = self.document["components"]["schemas"]
        for parameter in described["parameters"]:
            yield from places(parameter["schema"], components, (0, parameter["name"]))
        content = described.get("requestBody", {}).get("content", {})
        if "application/json" in content:
            yield from places(content["application/json"]["schema"], components, (1,))
        if operation.label == "PATCH /api/settings":
            yield from (((1, key), text) for key in self.home.usual for text in TEXTS)

    def fuzz(self, operation, changes, seconds):
        sound = self.home.sound(operation.method.upper(), operation.path)
        for token in ("", "wrong"):
            reply = self.send(self.case(operation, *sound), token)
            if reply is not None and reply.status_code != 401:
                self.faults.note(f"{operation.label} is open without the token", reply.text, token)
        count = max(2, int(seconds * 3)) if changes else 0
        good, bad = (self.generated(operation, mode, count) for mode in ("positive", "negative"))
        self.dice.shuffle(changes)
        mixed = chain(*zip_longest(good, bad, *(changes[at::6] for at in range(6))))
        deadline = time.monotonic() + seconds
        for number, one in enumerate(filter(None, [((), None), *mixed])):
            if number > 5 and time.monotonic() > deadline:
                break
            if isinstance(one, tuple):
                reply = self.send(self.case(operation, *_changed(sound, *one)), sound=sound)
            else:
                for name in one.path_parameters.keys() & sound[0].keys() if number % 3 else ():
                    one.path_parameters[name] = quote(str(sound[0][name]), safe="")
                reply = self.send(one, sound=sound)
            if reply is not None and not number and not reply.ok:
                self.unreached[operation.label] = f"{reply.status_code} {reply.text[:200]}"
            if reply is not None and reply.ok and operation.method != "get":
                self.read_back(operation, reply.request)
                self.home.put_back()
                if operation.method in ("post", "delete"):  # It may have used its object up.
                    sound = self.home.sound(operation.method.upper(), operation.path)

    def generated(self, operation, mode, count):
        cases = []

        @hypothesis.seed(self.dice.getrandbits(32))
        @hypothesis.settings(
            max_examples=count or 1,
            database=None,
            deadline=None,
            phases=[hypothesis.Phase.generate],
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(operation.as_strategy(schemathesis.GenerationMode(mode)))
        def collect(case):
            cases.append(case)

        try:
            collect() if count else None
        except (hypothesis.errors.Unsatisfiable, schemathesis.core.control.SkipTest):
            assert mode == "negative"  # Any text at all may be a valid id.
        return cases

    def case(self, operation, values, body):
        path = {p.name: quote(str(values.get(p.name, "x")), "") for p in operation.path_parameters}
        asked = (p.name for p in operation.query if p.is_required or p.name in values.get("?", ""))
        parts = {"path_parameters": path, "query": {name: values[name] for name in asked}}
        for content in operation.body:
            parts |= {"body": body, "media_type": content.media_type}
        return operation.Case(**parts)

    def send(self, case, token=None, sound=({},)):
        owner, label = self.home.owner, case.operation.label
        right = (owner.home / "token").read_text().strip()
        headers = dict(sound[0].get("headers", {}))
        if token != "":
            headers["Authorization"] = f"Bearer {token or right}"
        if {"", ".", ".."} & set(case.formatted_path.replace("%2E", ".").split("/")[1:]):
            return None  # The client would make another route of it.
        request = case.as_transport_kwargs(f"http://127.0.0.1:{owner.port}", headers)
        given = {key: request.get(key) for key in ("url", "params", "json", "data")}
        self.faults.runs += 1
        try:
            reply = self.session.request(
                **request, stream=True, allow_redirects=False, timeout=PATIENCE_SECONDS
            )
            streams = reply.headers.get("content-type", "").startswith("text/event-stream")
            reply.close() if streams else reply.content
        except requests.RequestException as error:
            self.faults.note(f"{label} gives no reply", repr(error), given)
            return None
        self.statuses[reply.status_code] += 1
        if reply.ok:
            self.reached.add(label)
        for kind, detail in () if streams else _flaws(case, reply):
            self.faults.note(f"{label} {kind}", detail, given)
        return reply

    def read_back(self, operation, request):
        """What was accepted must not break the list that shows it."""
        path = "/".join(operation.path.split("/")[:3])
        listing = next((one for one in self.operations if one.label == f"GET {path}"), None)
        if listing and path not in ("/api/tasks", "/api/memory"):  # Those grow, or need an id.
            reply = self.send(listing.Case())
            if reply is None or not reply.ok:
                raise ApiError(500, f"GET {path} fails after {request.url} {request.body!r:.300}")

    def wrong_methods(self):
        """Without a route for the method, the reply is still the API's own kind of error."""
        for path in self.document["paths"]:
            with self.home.owner.request("OPTIONS", re.sub("[{}]", "", path)) as reply:
                self.faults.runs += 1
                if not (said := b"%d %b" % (reply.status, reply.read())).startswith(b'405 {"err'):
                    self.faults.note("a wrong method gets no clear error", said, path)

    def aftermath(self):
        """All that was stored must open again, and nothing may have crashed out of sight."""
        try:
            self.home.owner.api("PUT", "/vault/passphrase", {"value": ""})  # Nobody could type it.
            self.home.owner.down()
            self.home.owner.up()
            for operation in self.operations:
                needs = any(parameter.is_required for parameter in operation.iter_parameters())
                if operation.method == "get" and not needs:
                    self.send(operation.Case())
            self.home.owner.down()
        except (ApiError, OSError, AssertionError) as error:
            self.faults.note("the home does not stop and open again", str(error)[-500:], "")
        for log in (log for one in self.home.owners for log in one.home.glob("errandry.log*")):
            text = log.read_text(errors="replace").replace("\\n", "\n").replace('\\"', '"')
            for trace in re.findall(r"Traceback \(most.*\n(?:(?:\s*\|)? .*\n)+.*", text):
                ours = re.findall(r'/src/errandry/(\S+)", line \d+, in (\S+)', trace)
                place = ":".join(ours[-1]) if ours else "a library"
                self.faults.note(f"a crash in {place}", trace.splitlines()[-1], trace[-600:])


def _changed(sound, path, value):
    values, body = sound
    if path[:1] == (0,):
        return values | {path[1]: value, "?": [path[1]]}, body
    return values, replaced(body, path[1:], value) if path else body


def _error_in(reply):
    return reply.json().get("error", "") if reply.content.startswith(b"{") else ""


def _flaws(case, reply):
    status = reply.status_code
    if status >= 500 and not (status == 503 and REACHING_OUT.match(case.path)):
        yield f"answers {status}", reply.text
    elif not reply.ok and (_INTERNALS.search(reply.text) or not 10 < len(_error_in(reply)) <= 4000):
        yield "refuses in words that do not help", reply.text
    wanted = CONFORMANCE + [checks.negative_data_rejection] * (reply.ok and case.meta is not None)
    try:
        case.validate_response(reply, checks=wanted)
    except FailureGroup as group:
        yield from ((f"fails: {one.title}", one.message) for one in group.exceptions)


if __name__ == "__main__":
    namespace.insist()
    Run(int(sys.argv[3])).everything(int(sys.argv[2]))
