"""A stand-in for Telegram's Bot API, strict about the documented limits, and the people on it."""

import asyncio
import itertools
import json
import re
import threading
import time

from tests.support.web import HANG_UP, Response, Site

TOKEN = "7001:AAcanary-Zq8_canary-Xw3canaryK5"
OWNER, STRANGER, GROUP = 4242, 666, -100777


class Refusal(Exception):
    def __init__(self, status, description, **parameters):
        self.status, self.description, self.parameters = status, description, parameters


def require(holds, description):
    if not holds:
        raise Refusal(400, f"Bad Request: {description}")


def units(text):
    return len(text.encode("utf-16-le")) // 2


class Telegram(Site):
    """`sent` has the bot's messages. `faults[METHOD]` lists what its next calls get instead.

    A fault is a Refusal, a Response or HANG_UP. Messages are dated a minute ago unless they are
    given a `date`, so that no test waits for what might follow a fresh one.
    """

    def __init__(self, token=TOKEN):
        self.token, self.webhook, self.blocked = token, "", False
        self.sent, self.toasts, self.actions, self.commands = [], [], [], []
        self.updates, self.files, self.faults = [], {}, {}
        self._chats, self._taps, self._poller = set(), set(), None
        self._message_ids, self.update_ids = itertools.count(1), itertools.count(500)
        self._changed = threading.Condition()
        super().__init__()

    # What people do.

    def say(self, text="", sender=OWNER, chat=None, reply_to=None, **fields):
        chat = {"id": chat or sender, "type": "supergroup" if (chat or 0) < 0 else "private"}
        message = {
            "message_id": next(self._message_ids),
            "date": int(time.time()) - 60,
            "from": {"id": sender, "is_bot": False, "first_name": "Someone"},
            "chat": chat,
            **({"text": text} if text else {}),
            **({"reply_to_message": reply_to} if reply_to else {}),
            **fields,
        }
        self._chats.add(chat["id"])
        return self.push(message=message)

    def forward(self, text, **fields):
        origin = {"type": "hidden_user", "date": 1, "sender_user_name": "Mallory"}
        return self.say(text, forward_origin=origin, **fields)

    def file(self, content, **fields):
        key = f"file-{len(self.files)}"
        self.files[key] = content
        return {"file_id": key, "file_unique_id": key, "file_size": len(content), **fields}

    def tap(self, message, label, sender=OWNER):
        """`message` may be an old copy, as on a phone that has been offline."""
        (row,) = message["reply_markup"]["inline_keyboard"]
        (data,) = (button["callback_data"] for button in row if button["text"] == label)
        key = f"9{next(self._message_ids):017}"
        self._taps.add(key)
        who = {"id": sender, "is_bot": False, "first_name": "Someone"}
        query = {"id": key, "from": who, "message": message, "chat_instance": "1", "data": data}
        return self.push(callback_query=query)

    def push(self, **content):
        with self._changed:
            self.updates.append({"update_id": next(self.update_ids), **content})
            self._changed.notify_all()
        return content

    def revoke(self, new_token):
        with self._changed:
            self.token = new_token
            self._changed.notify_all()

    def at_once(self):
        """A block whose updates all come in one poll."""
        return self._changed

    # What a test waits for.

    @property
    def texts(self):
        return [message["text"] for message in self.sent]

    async def until(self, check):
        def wait():
            with self._changed:
                return self._changed.wait_for(check, 60)

        found = await asyncio.to_thread(wait)
        assert found, f"it never came true: {self.texts}"
        return found

    async def heard(self):
        """Return once the bot has confirmed every update, which it does when it has acted."""
        await self.until(lambda: not self.updates)

    async def pair(self, host):
        """Add this server to an in-process host, paired with OWNER. Returns the channel's id."""
        from errandry.channels.shapes import NewChannel

        new = NewChannel("telegram", self.url, secret=self.token)
        view = await host.hub.channels.add(new)
        self.say(f"/start {view.pairing.code}")
        await self.heard()
        self.sent.clear()
        return view.id

    # The Bot API.

    def close(self):
        with self._changed:
            self.closing.set()
            self._changed.notify_all()
        super().close()

    def respond(self, request):
        if (file := request.path.removeprefix(f"/file/bot{self.token}/documents/")) in self.files:
            return Response(self.files[file])
        with self._changed:
            try:
                return self._call(request)
            except Refusal as no:
                body = {"ok": False, "error_code": no.status, "description": no.description}
                return _json(
                    body | ({"parameters": no.parameters} if no.parameters else {}), no.status
                )
            finally:
                self._changed.notify_all()

    def _call(self, request):
        found = re.fullmatch(r"/bot(\d+:[^/]+)/(\w+)", request.path)
        if not found or not hasattr(self, method := f"_api_{found[2].lower()}"):
            raise Refusal(404, "Not Found")
        if found[1] != self.token:
            raise Refusal(401, "Unauthorized")
        if faults := self.faults.get(found[2]):
            if isinstance(fault := faults.pop(0), Refusal):
                raise fault
            return fault
        require(request.headers["content-type"] == "application/json", "unsupported content type")
        result = getattr(self, method)(**request.json)
        return result if result is HANG_UP else _json({"ok": True, "result": result})

    def _api_getme(self):
        return {"id": 7001, "is_bot": True, "first_name": "Errands", "username": "errands_bot"}

    def _api_getwebhookinfo(self):
        return {"url": self.webhook, "has_custom_certificate": False, "pending_update_count": 0}

    def _api_setmycommands(self, commands):
        require(len(commands) <= 100, "BOT_COMMANDS_TOO_MUCH")
        for one in commands:
            require(re.fullmatch("[a-z0-9_]{1,32}", one["command"]), "BOT_COMMAND_INVALID")
            require(1 <= len(one["description"]) <= 256, "BOT_COMMAND_DESCRIPTION_INVALID")
        self.commands = [one["command"] for one in commands]
        return True

    def _api_getupdates(self, allowed_updates, offset=0, limit=100, timeout=0):
        if self.webhook:
            why = "can't use getUpdates method while webhook is active; use deleteWebhook to"
            raise Refusal(409, f"Conflict: {why} delete the webhook first")
        self.updates = [one for one in self.updates if one["update_id"] >= offset]
        self._poller = poller = object()
        token = self.token
        self._changed.notify_all()

        def ended():
            return self._poller is not poller or self.token != token or self.closing.is_set()

        self._changed.wait_for(lambda: self.updates or ended(), timeout)
        if self.closing.is_set():
            return HANG_UP
        if self.token != token:
            raise Refusal(401, "Unauthorized")
        if self._poller is not poller:
            why = "terminated by other getUpdates request; make sure that only one bot instance"
            raise Refusal(409, f"Conflict: {why} is running")
        self.updates = [one for one in self.updates if set(one) & set(allowed_updates)]
        return self.updates[:limit]

    def _api_sendmessage(
        self, chat_id, text, link_preview_options, disable_notification=False, reply_markup=None
    ):
        """There is no `parse_mode` here: Errandry must never ask for one."""
        assert link_preview_options == {"is_disabled": True}
        self._check_chat(chat_id)
        require(text.strip(), "message text is empty")
        require(units(text) <= 4096, "message is too long")
        message = {
            "message_id": next(self._message_ids),
            "date": int(time.time()),
            "chat": {"id": chat_id, "type": "private"},
            "text": text,
            **({"reply_markup": _checked(reply_markup)} if reply_markup else {}),
        }
        self.sent.append(message | {"silent": disable_notification})
        return message

    def _api_editmessagereplymarkup(self, chat_id, message_id, reply_markup):
        self._check_chat(chat_id)
        places = [n for n, one in enumerate(self.sent) if one["message_id"] == message_id]
        require(places, "message to edit not found")
        require(self.sent[places[0]].get("reply_markup") != reply_markup, "message is not modified")
        self.sent[places[0]] = self.sent[places[0]] | {"reply_markup": _checked(reply_markup)}
        return self.sent[places[0]]

    def _api_answercallbackquery(self, callback_query_id, text=""):
        stale = "query is too old and response timeout expired or query ID is invalid"
        require(callback_query_id in self._taps, stale)
        require(len(text) <= 200, "MESSAGE_TOO_LONG")
        self._taps.remove(callback_query_id)
        self.toasts.append(text)
        return True

    def _api_sendchataction(self, chat_id, action):
        self._check_chat(chat_id)
        require(action == "typing", "wrong parameter action in request")
        self.actions.append(chat_id)
        return True

    def _api_getfile(self, file_id):
        require(file_id in self.files, "invalid file_id")
        require(len(self.files[file_id]) <= 20 << 20, "file is too big")
        return {"file_id": file_id, "file_unique_id": file_id, "file_path": f"documents/{file_id}"}

    def _check_chat(self, chat_id):
        require(chat_id in self._chats, "chat not found")
        if self.blocked:
            raise Refusal(403, "Forbidden: bot was blocked by the user")


def _checked(markup):
    for button in itertools.chain(*markup["inline_keyboard"]):
        require(button["text"], "BUTTON_TEXT_INVALID")
        require(1 <= len(button["callback_data"].encode()) <= 64, "BUTTON_DATA_INVALID")
    return markup


def _json(value, status=200):
    return Response(json.dumps(value), status, {"content-type": "application/json"})
