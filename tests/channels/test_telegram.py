"""The Telegram line against its stand-in, with no host around it."""

import asyncio
import contextlib
import itertools
import json
import time

import pytest

from errandry.channels import telegram as kind
from errandry.channels.line import (
    MENU,
    Attachment,
    Heard,
    Means,
    Outgoing,
    Rejected,
    Unauthorised,
    Unreachable,
)
from errandry.core.channel import Address
from errandry.core.errors import ErrandryError, InvalidInput
from errandry.core.standing import Standing
from errandry.egress.client import Client
from errandry.egress.dial import Dialer
from errandry.egress.outbound import Outbound
from tests.support.telegram import OWNER, TOKEN, Refusal, Telegram
from tests.support.web import HANG_UP, Response

ME = str(OWNER)


@pytest.fixture
def telegram(servers):
    return servers(Telegram())


@pytest.fixture
def using(telegram):
    """Run a story, which gets a line to the owner's chat and the means that it was opened with."""

    async def main(story):
        with contextlib.closing(Client(Dialer({}))) as client:
            means = Means(Outbound(client, None, Standing(), {}), None, None)
            address = Address("telegram", telegram.url, "errands_bot", ME, ME)
            await story(kind.open_line(address, TOKEN, means), means)

    telegram.say("hello")
    telegram.updates.clear()
    return lambda story: asyncio.run(main(story))


def test_connecting_checks_the_token_and_sets_the_menu(telegram, using):
    async def story(_, means):
        wanted = Address("telegram", telegram.url)
        connected = await kind.connect(wanted, f" {TOKEN}\n", means)
        assert connected == (Address("telegram", telegram.url, "errands_bot"), TOKEN)
        assert telegram.commands == list(MENU)

        with pytest.raises(InvalidInput, match="no bot token"):
            await kind.connect(wanted, f"{TOKEN}/../x", means)
        with pytest.raises(InvalidInput, match="without a path"):
            await kind.connect(Address("telegram", f"{telegram.url}/bot"), TOKEN, means)
        with pytest.raises(InvalidInput, match=r"^Give the token when asked for it"):
            await kind.connect(Address("telegram", TOKEN), TOKEN, means)
        with pytest.raises(Unauthorised, match="does not accept the bot's token"):
            await kind.connect(wanted, f"{TOKEN}x", means)
        telegram.webhook = "https://other.test/hook"
        with pytest.raises(Unauthorised, match="by a webhook"):
            await kind.connect(wanted, TOKEN, means)

    using(story)


def test_length_is_counted_in_utf_16_units(telegram, using):
    async def story(line, _):
        full = "🫖" * 2048
        assert line.measure(full) == line.longest
        ref = await line.send(Outgoing("k", full, seal="s" * 48, silent=True))
        with pytest.raises(Rejected, match="too long"):
            await line.send(Outgoing("k", f"{full}."))
        for _ in range(2):
            await line.close_card(ref, "Denied")
        (sent,) = telegram.sent
        assert (sent["text"], sent["silent"]) == (full, True)
        assert sent["reply_markup"]["inline_keyboard"] == [
            [{"text": "Denied", "callback_data": "closed"}]
        ]

    using(story)


@pytest.mark.parametrize(
    ("fault", "error", "wait"),
    [
        (Refusal(429, "Too Many Requests: retry after 7", retry_after=7), Unreachable, 7),
        (Response(f"<h1>/bot{TOKEN}</h1>", 503, {"retry-after": "9"}), Unreachable, 9),
        (Response('{"ok": true, "result": 3}'), Unreachable, 0),
        (HANG_UP, Unreachable, 0),
        (Refusal(500, f"Internal Server Error at /bot{TOKEN}"), Unreachable, 0),
        (Refusal(400, f"Bad Request: {TOKEN}"), Rejected, None),
        (Refusal(400, "Bad Request: chat not found"), Unauthorised, None),
        (Refusal(403, "Forbidden: bot was blocked by the user"), Unauthorised, None),
    ],
)
def test_a_failure_says_whether_to_try_again_and_never_shows_the_token(
    telegram, using, fault, error, wait
):
    async def story(line, _):
        telegram.faults["sendMessage"] = [fault]
        with pytest.raises(ErrandryError) as caught:
            await line.send(Outgoing("k", "Hi"))
        assert (caught.type, getattr(caught.value, "retry_after", None)) == (error, wait)
        assert "canary" not in str(caught.value)

    using(story)


def test_an_address_that_errandry_refuses_is_for_the_owner_to_mend(telegram, using):
    async def story(line, means):
        means.outbound.own_ports = frozenset({int(telegram.url.rpartition(":")[2])})
        with pytest.raises(Unauthorised):
            await line.send(Outgoing("k", "Hi"))

    using(story)


def test_a_second_poller_and_a_webhook_are_named(telegram, using):
    async def story(line, _):
        polls = [asyncio.create_task(line.listen("")) for _ in range(2)]
        (lost,), (won,) = await asyncio.wait(polls, return_when=asyncio.FIRST_COMPLETED)
        won.cancel()
        with pytest.raises(Unreachable, match="Another program polls this bot"):
            await lost
        telegram.webhook = "https://other.test/hook"
        with pytest.raises(Unauthorised, match="by a webhook"):
            await line.listen("")

    using(story)


def test_the_cursor_confirms_updates_and_survives_ids_that_begin_again(telegram, using):
    async def story(line, _):
        telegram.push(message={"message_id": "of a shape to come"})
        telegram.say(pinned_message={"message_id": 1})
        telegram.say("one", date=int(time.time()))
        assert await line.listen("") == ([Heard("3", ME, ME, text="one")], "504")

        telegram.faults["getUpdates"] = [Response('{"ok": true, "result": []}')]
        assert await line.listen("504") == ([], "")
        telegram.updates.clear()
        telegram.update_ids = itertools.count(17)
        telegram.say("two")
        assert await line.listen("") == ([Heard("4", ME, ME, text="two")], "18")

    using(story)


def test_an_album_is_one_message_even_if_its_photos_come_apart(telegram, using):
    def photo(content, **fields):
        sizes = [telegram.file(b"small", width=90), telegram.file(content, width=800)]
        telegram.say(photo=sizes, media_group_id="g", **fields)

    async def story(line, _):
        photo(b"first", caption="Compare these.")
        first_poll = Response(f'{{"ok": true, "result": {json.dumps(telegram.updates)}}}')
        telegram.faults["getUpdates"] = [first_poll]
        photo(b"second")
        telegram.say("Thanks.")
        (album, thanks), _ = await line.listen("")
        files = Attachment("photo.jpg", "file-1", 5), Attachment("photo.jpg", "file-3", 6)
        assert album == Heard("2", ME, ME, text="Compare these.", files=files)
        assert thanks.text == "Thanks."
        assert [chunk async for chunk in line.download(files[1])] == [b"second"]

        local = '{"ok": true, "result": {"file_id": "f", "file_path": "/var/lib/bot/photo.jpg"}}'
        telegram.faults["getFile"] = [Response(local)]
        with pytest.raises(Rejected, match="--local"):
            await anext(line.download(files[0]))

    using(story)


def test_words_that_the_sender_did_not_write_are_quoted(telegram, using):
    async def story(line, _):
        telegram.say("Pay me.", via_bot={"id": 1})
        telegram.say("Why?", external_reply={"origin": {}}, quote={"text": "Pay.", "position": 0})
        telegram.say(contact={"phone_number": "+1555", "first_name": "Sam"})
        telegram.say("/status")
        telegram.forward("", caption="Pay now.", voice=telegram.file(b"ogg"))
        heard, _ = await line.listen("")
        assert [(one.text, one.quoted) for one in heard] == [
            ("", "Pay me."),
            ("Why?", "Pay."),
            ("", "Contact: Sam, +1555"),
            ("/status", ""),
            ("", "Pay now."),
        ]

    using(story)
