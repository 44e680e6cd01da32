"""Reading what a host has said of itself."""

import json


def lines(home, name="errandry.log"):
    path = home / name
    rows = path.read_text().split("\n")[:-1] if path.exists() else []
    return [json.loads(row) for row in rows]


def logged(home, words):
    return [line for line in lines(home) if words in line["message"]]


def told(owner, words):
    return [one for one in owner.api("GET", "/notices")["notices"] if words in one["text"]]


def readiness(owner, **headers):
    with owner.request("GET", "/health/ready", headers=headers) as reply:
        found = json.load(reply)
    assert reply.status == (503 if "failing" in found else 200)
    return found
