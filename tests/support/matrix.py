"""A real Synapse on loopback that talks to no other server, and people who use it."""

import hmac
import itertools
import json
import re
from urllib.parse import quote, urlencode

from tests.support.program import Program

DOMAIN = "errandry.test"
LIMITED_SECONDS = 1000
_REGISTRATION = "shared-secret"
_AMPLE = {"per_second": 1000, "burst_count": 1000}
_SETTINGS = {
    "server_name": DOMAIN,
    "listeners": [
        {
            "type": "http",
            "port": 0,
            "bind_addresses": ["127.0.0.1"],
            "resources": [{"names": ["client"]}],
        }
    ],
    "federation_domain_whitelist": [],
    "send_federation": False,
    "trusted_key_servers": [],
    "report_stats": False,
    "url_preview_enabled": False,
    "push": {"enabled": False},
    "presence": {"enabled": False},
    "stats": {"enabled": False},
    "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
    "media_store_path": "media",
    "signing_key": f"ed25519 a_test {'A' * 43}",
    "macaroon_secret_key": "macaroon",
    "registration_shared_secret": _REGISTRATION,
    "bcrypt_rounds": 4,
    "rc_message": {"per_second": 1 / LIMITED_SECONDS, "burst_count": 1},
    "rc_room_creation": _AMPLE,
    "rc_joins": {"local": _AMPLE},
    "rc_invites": dict.fromkeys(("per_room", "per_user", "per_issuer"), _AMPLE),
    "rc_login": dict.fromkeys(("address", "account", "failed_attempts"), _AMPLE),
}


class Synapse(Program):
    """It takes seconds to start."""

    def __init__(self, folder):
        folder.mkdir()
        (folder / "server.yaml").write_text(json.dumps(_SETTINGS))
        arguments = "-m", "synapse.app.homeserver", "--config-path", "server.yaml"
        super().__init__(folder, "synapse/bin/python", *arguments)
        self._admin = self.person("admin", admin=True)

    def call(self, method, target, body=None, token="", **options):
        status, answer = self.request(method, target, body, token, **options)
        assert status == 200, answer
        return json.loads(answer)

    def person(self, name, password="secret", admin=False):
        target = "/_synapse/admin/v1/register"
        nonce = self.call("GET", target)["nonce"]
        signed = "\0".join([nonce, name, password, "admin" if admin else "notadmin"])
        mac = hmac.new(_REGISTRATION.encode(), signed.encode(), "sha1").hexdigest()
        new = {"nonce": nonce, "username": name, "password": password, "admin": admin, "mac": mac}
        made = self.call("POST", target, new)
        person = Person(self, made["user_id"], made["access_token"])
        if not admin:
            self.exempt(person)
        return person

    def limit(self, person):
        """They may send one event, and then one every LIMITED_SECONDS."""
        self._override("DELETE", person)

    def exempt(self, person):
        self._override("POST", person)

    def _override(self, method, person):
        target = f"/_synapse/admin/v1/users/{person.id}/override_ratelimit"
        self.call(method, target, {}, self._admin.token)


class Person:
    """What they do happens in `room`, which is the last one that they made or joined."""

    def __init__(self, server, user_id, token):
        self._server, self.id, self.token, self.room = server, user_id, token, ""
        self._numbers = itertools.count()

    def call(self, method, target, body=None):
        return self._server.call(method, f"/_matrix/client/v3/{target}", body, self.token)

    def in_room(self, method, target, body=None):
        return self.call(method, f"rooms/{quote(self.room)}/{target}", body)

    def make_room(self, guest, encrypted=False):
        encryption = {"type": "m.room.encryption", "content": {"algorithm": "m.megolm.v1.aes-sha2"}}
        room = {"preset": "private_chat", "invite": [guest.id]}
        room["initial_state"] = [encryption] * encrypted
        self.room = self.call("POST", "createRoom", room)["room_id"]

    def join(self, room):
        self.room = room
        self.in_room("POST", "join", {})

    def invitations(self):
        return list(self._sync({"timeline": {"limit": 1}}).get("invite", {}))

    def typists(self):
        joined = self._sync({"rooms": [self.room], "timeline": {"limit": 1}})["join"][self.room]
        typing = (one for one in joined["ephemeral"]["events"] if one["type"] == "m.typing")
        return [user for one in typing for user in one["content"]["user_ids"]]

    def _sync(self, rooms):
        """Synapse answers a request that it has had before from a cache."""
        wanted = {"room": rooms, "presence": {"limit": next(self._numbers)}}
        return self.call("GET", f"sync?{urlencode({'filter': json.dumps(wanted)})}")["rooms"]

    def send(self, kind, content):
        return self.in_room("PUT", f"send/{kind}/{next(self._numbers)}", content)["event_id"]

    def say(self, text, relation=None, **fields):
        content = {"msgtype": "m.text", "body": text, **fields}
        return self.send(
            "m.room.message", content | ({"m.relates_to": relation} if relation else {})
        )

    def react(self, event_id, key):
        relation = {"rel_type": "m.annotation", "event_id": event_id, "key": key}
        return self.send("m.reaction", {"m.relates_to": relation})

    def upload(self, content):
        target, kind = "/_matrix/media/v3/upload", "application/octet-stream"
        return self._server.call("POST", target, content, self.token, kind=kind)["content_uri"]

    def events(self, sender, kind="m.room.message", after=""):
        """What someone has sent in the room, oldest first, and the place where that ends."""
        wanted = json.dumps({"senders": [sender.id], "types": [kind]})
        query = {"dir": "f", "limit": 1000, "filter": wanted} | ({"from": after} if after else {})
        page = self.in_room("GET", f"messages?{urlencode(query)}")
        return page["chunk"], page.get("end", after)

    def position(self, event_id):
        return position(self.in_room("GET", f"context/{quote(event_id)}?limit=0")["end"])


def position(token):
    """How far one of Synapse's tokens is along the stream of all rooms' events."""
    return int(re.match(r"(?:s|t\d+-)(\d+)", token)[1]) if token else 0
