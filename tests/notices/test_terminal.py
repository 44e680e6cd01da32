"""The inbox, the chat and the event stream, with the real daemon."""

import contextlib
import json
import subprocess
import time

import pytest

from errandry.core.notices.notice import Queued, Words
from errandry.home import Home
from errandry.ledger.ledger import Ledger
from errandry.ledger.store import Store
from tests.support.owner import ERRANDRY, ApiError
from tests.support.web import call


def test_the_inbox_and_the_chat_show_what_is_unseen_and_the_chat_goes_on_about_it(alone, model):
    with contextlib.closing(Store(Home.find(alone.env).ledger)) as store:
        ledger = Ledger(store, time.time)
        for key, quote in (("old", "1. Oslo\n2. Rome"), ("new", "Cheap\x1b[2J\nlamp")):
            ledger.arrange(Queued(key, "elsewhere", "news", body=Words("A watch has news:", quote)))
    owner = alone.up()

    assert owner.cli("inbox", "--limit", 1).stdout.splitlines()[1:] == [
        "A watch has news:",
        "│ Cheap\\x1b[2J",
        "│ lamp",
        "",
        "1 older notice is unseen too.",
    ]
    listed = owner.json("inbox", "--all", "--peek")
    assert [(one["id"], one["status"]) for one in listed] == [("old", "queued"), ("new", "seen")]

    model.script(call("ask_owner", question="Which city?"), when="Book")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([ERRANDRY, "chat"], env=owner.env, **pipes) as chat:
        assert "│ 2. Rome\n" in chat.stdout
        owner.run("Book a flight.")
        assert "│ Which city?\n" in chat.stdout
        assert owner.api("GET", "/notices")["unseen"] == 1
        chat.communicate("more on the second one\n")
    assert chat.returncode == 0
    assert "2. Rome" in str(model.messages)

    inbox = owner.api("GET", "/notices")
    assert (inbox["notices"], inbox["unseen"]) == ([], 0)
    with owner.request("GET", f"/api/events?after={inbox['position']}") as stream:
        acted = owner.api("POST", "/notices/old/acted")
        assert b"event: notice\n" in stream
        assert json.loads(next(stream).removeprefix(b"data: ")) == acted
    assert acted["status"] == "acted_on"

    with pytest.raises(ApiError, match="There is no notice 'x'"):
        owner.api("POST", "/notices/seen", {"ids": ["x"]})
    with pytest.raises(ApiError, match="like 18:00"):
        owner.set(digest_at="evening")
