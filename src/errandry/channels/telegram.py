"""Telegram, by long polling of its Bot API. The token is part of every URL, so none is shown."""

import asyncio
import contextlib
import re
import time
from collections.abc import AsyncIterator
from typing import TypeVar
from urllib.parse import quote

import msgspec
from msgspec import Struct

from errandry.channels.line import (
    MENU,
    Attachment,
    Heard,
    Kind,
    Means,
    Outgoing,
    Rejected,
    Unauthorised,
    Unreachable,
)
from errandry.channels.reaching import asked_to_wait, reach
from errandry.channels.telegram_updates import File, Sent, Update, User, hear
from errandry.core.channel import Address
from errandry.core.errors import InvalidInput
from errandry.core.http import HttpRequest, Url
from errandry.core.quoting import named, one_line
from errandry.egress.client import Incoming

KIND = Kind(
    "Bot token from @BotFather",
    pairing="Open the link and press Start, or send the code to @{user} in a private chat.",
    link="https://t.me/{user}?start={code}",
)
SERVER = "https://api.telegram.org"
MAX_FILE_BYTES = 20 << 20
POLL_SECONDS, CALL_SECONDS, DOWNLOAD_SECONDS = 50, 20, 300
_MAX_REPLY_BYTES = 16 << 20
_TOKEN = re.compile(r"[0-9]{1,20}:[A-Za-z0-9_-]{10,100}")
_WEBHOOK = "Another program gets this bot's messages, by a webhook. Give Errandry a bot of its own."

T = TypeVar("T")


class _Parameters(Struct):
    retry_after: float = 0


class _Reply(Struct):
    ok: bool
    result: msgspec.Raw = msgspec.Raw(b"null")
    description: str = ""
    parameters: _Parameters | None = None


class _Webhook(Struct):
    url: str


async def connect(wanted: Address, secret: str, means: Means) -> tuple[Address, str]:
    if _TOKEN.search(wanted.server):
        raise InvalidInput("Give the token when asked for it: others can see an argument.")
    server, token = Url.typed(wanted.server or SERVER), secret.strip()
    if server.target != "/":
        raise InvalidInput(f"Name the server without a path, as in {SERVER}.")
    if wanted.user or wanted.owner:
        raise InvalidInput("Telegram takes no user or owner. The token and the code settle both.")
    if not _TOKEN.fullmatch(token):
        raise InvalidInput("That is no bot token. @BotFather gives one like 123456:ABC-def1234...")
    line = Telegram(Address("telegram", server.origin), token, means)
    bot = await line.call("getMe", User)
    if (await line.call("getWebhookInfo", _Webhook)).url:
        raise Unauthorised(_WEBHOOK)
    menu = [{"command": name, "description": what} for name, what in MENU.items()]
    await line.call("setMyCommands", bool, commands=menu)
    return Address("telegram", server.origin, bot.username), token


def open_line(address: Address, secret: str, means: Means) -> "Telegram":
    return Telegram(address, secret, means)


class Telegram:
    longest = 4096

    def __init__(self, address: Address, token: str, means: Means) -> None:
        self._server, self._token = Url.parse(address.server), token
        self._chat, self._outbound = int(address.place or 0), means.outbound

    def measure(self, text: str) -> int:
        return len(text.encode("utf-16-le", "replace")) // 2

    async def send(self, message: Outgoing) -> str:
        buttons = [
            {"text": choice.capitalize(), "callback_data": f"{choice}:{message.seal}"}
            for choice in ("approve", "deny")
        ]
        sent = await self.call(
            "sendMessage",
            Sent,
            chat_id=self._chat,
            text=message.text.encode(errors="replace").decode(),
            link_preview_options={"is_disabled": True},
            disable_notification=message.silent,
            reply_markup={"inline_keyboard": [buttons]} if message.seal else None,
        )
        return str(sent.message_id)

    async def listen(self, cursor: str, wait: bool = True) -> tuple[list[Heard], str]:
        updates = await self._updates(cursor, POLL_SECONDS * wait)
        while updates and (pause := _more_may_follow(updates[-1])):
            await asyncio.sleep(pause)
            if len(again := await self._updates(cursor, 0)) <= len(updates):
                break
            updates = again
        # An offset that was confirmed is dropped: after a quiet week, ids may begin again lower.
        return hear(updates), str(updates[-1].update_id + 1) if updates else ""

    async def typing(self) -> None:
        await self.call("sendChatAction", bool, chat_id=self._chat, action="typing")

    async def download(self, file: Attachment) -> AsyncIterator[bytes]:
        if file.size > MAX_FILE_BYTES:
            raise Rejected(f"{named(file.name, 80)} is over 20 MB, Telegram's limit for bots.")
        path = (await self.call("getFile", File, file_id=file.ref)).file_path
        if not path or path.startswith("/"):
            raise Rejected("The Bot API server offers no download. Is it run with --local?")
        request = HttpRequest("GET", self._url(f"/file/bot{self._token}/{quote(path)}"))
        async with reach(
            self._outbound, request, seconds=DOWNLOAD_SECONDS, repeatable=True
        ) as reply:
            if reply.status != 200:
                problem = Unreachable if reply.status == 429 or reply.status >= 500 else Rejected
                raise problem(f"Telegram answered {reply.status} when asked for the file.")
            content = await reply.whole(MAX_FILE_BYTES)
        yield content

    async def close_card(self, ref: str, outcome: str) -> None:
        keyboard = {"inline_keyboard": [[{"text": outcome, "callback_data": "closed"}]]}
        with contextlib.suppress(Rejected):  # It is closed already, or the owner has deleted it.
            await self.call(
                "editMessageReplyMarkup",
                Sent,
                chat_id=self._chat,
                message_id=int(ref),
                reply_markup=keyboard,
            )

    async def acknowledge(self, heard: Heard, words: str) -> None:
        try:
            await self.call(
                "answerCallbackQuery", bool, callback_query_id=heard.key, text=words[:200]
            )
        except Rejected:  # A tap can be answered only while the app waits for that.
            await self.send(Outgoing(heard.key, words))

    async def call(self, method: str, returns: type[T], **arguments: object) -> T:
        given = {name: value for name, value in arguments.items() if value is not None}
        request = HttpRequest(
            "POST",
            self._url(f"/bot{self._token}/{method}"),
            (("content-type", "application/json"),),
            msgspec.json.encode(given),
        )
        seconds = CALL_SECONDS + POLL_SECONDS * bool(given.get("timeout"))
        repeatable = method != "sendMessage"
        async with reach(self._outbound, request, seconds=seconds, repeatable=repeatable) as reply:
            body = await reply.whole(_MAX_REPLY_BYTES)
        try:
            answer = msgspec.json.decode(body, type=_Reply)
            if answer.ok:
                return msgspec.json.decode(answer.result, type=returns)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            odd = f"{self._server.authority} answered {reply.status}, and not as the Bot API does."
            raise Unreachable(odd, asked_to_wait(reply.headers)) from None
        raise self._refusal(reply, answer)

    async def _updates(self, cursor: str, seconds: int) -> list[Update]:
        return await self.call(
            "getUpdates",
            list[Update],
            offset=int(cursor) if cursor else None,
            timeout=seconds,
            allowed_updates=["message", "callback_query"],
        )

    def _refusal(self, reply: Incoming, answer: _Reply) -> Unauthorised | Unreachable | Rejected:
        said = one_line(answer.description.replace(self._token.partition(":")[2], "[token]"), 200)
        if reply.status in (401, 404):
            advice = "Get a new one from @BotFather, and run `errandry channel add telegram`."
            return Unauthorised(f"Telegram does not accept the bot's token. {advice}")
        if reply.status == 403 or "chat not found" in said:
            return Unauthorised(f"Telegram says “{said}”. Open the bot's chat and press Start.")
        if reply.status == 409 and "webhook" in said.lower():
            return Unauthorised(_WEBHOOK)
        if reply.status == 409:
            return Unreachable("Another program polls this bot. Give Errandry a bot of its own.")
        if reply.status == 429 or reply.status >= 500:
            wait = answer.parameters.retry_after if answer.parameters else 0
            return Unreachable(f"Telegram says “{said}”.", wait or asked_to_wait(reply.headers))
        return Rejected(f"Telegram says “{said}”.")

    def _url(self, target: str) -> Url:
        return msgspec.structs.replace(self._server, target=target)


def _more_may_follow(last: Update) -> float:
    """For how many seconds. A comment on a forward is a plain message that comes just before it."""
    message = last.read()
    if message and message.media_group_id:
        return 1
    if message is None or time.time() - message.date > 5:  # by the real clock, as Telegram's is
        return 0
    return 1 if message.forward_origin else 0.4 * (not message.text.startswith("/"))
