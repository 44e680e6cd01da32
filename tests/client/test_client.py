"""Both clients against a real daemon, and through a proxy that loses what it carries."""

import contextlib
import itertools
import socket
import ssl
import subprocess
import sys
import threading
from decimal import Decimal
from pathlib import Path

import pytest
from msgspec.structs import replace

from errandry.client import (
    Conflict,
    ErrandryError,
    InvalidInput,
    Lasts,
    Limits,
    Money,
    NotFound,
    State,
    TimedOut,
    Unauthorized,
    Unreachable,
)
from tests.support.web import HANG_UP, Response, Site, call

EXAMPLES = Path(__file__).parents[2] / "examples"


class Cutter:
    """A proxy that passes each request on, and then only so many bytes of its answer."""

    def __init__(self, port):
        self.allowance, self.requests = lambda request: None, []
        self._port, self._listener = port, socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._carry, args=(client,), daemon=True).start()

    def _carry(self, client):
        with client, socket.create_connection(("127.0.0.1", self._port)) as host:
            host.sendall(first := client.recv(1 << 16))
            self.requests.append(request := first.partition(b" HTTP")[0].decode())
            threading.Thread(target=_pump, args=(client, host, None), daemon=True).start()
            _pump(host, client, self.allowance(request))


def _pump(source, sink, left):
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data[:left])
            if left is not None and (left := left - len(data)) <= 0:
                break
        sink.shutdown(socket.SHUT_RDWR)


def token(owner):
    return (owner.home / "token").read_text()


def asking_errand(daemon, model, servers, words):
    """An errand that asks a question, then wants to fetch a page, which needs a card."""
    site = daemon.allow(servers(Site()))
    fetch = call("web_fetch", url=f"{site.url}/page")
    model.script(call("ask_owner", question="Which one?"), fetch, "Fetched.", when=words)
    return site


def test_an_errand_goes_from_its_files_through_a_question_and_a_card_to_its_answer(
    daemon, model, servers, connect, tmp_path
):
    client, chat = connect(home=daemon.home), tmp_path.name
    site = asking_errand(daemon, model, servers, "Look it up")
    (file := tmp_path / "ça va & co.txt").write_text("tea " * 100_000)
    limits = Limits(no_pay=True, max_total=Money(Decimal(5), "EUR"))

    task = client.wait(client.start("Look it up", files=[file], limits=limits, chat=chat))
    assert (task.needs, task.reason, task.files) == ("answer", "Which one?", [file.name])
    assert task.limits == ["no_pay", "max_total 5 EUR"]
    assert Path(task.folder, file.name).read_text() == file.read_text()
    client.reply(task, "The green one.")

    seen = []
    for event in client.events(task.id):  # It goes on past a card that is answered on the way.
        seen.append(event)
        if event.kind == "card":
            (card,) = [one for one in client.cards() if one.task == task.id]
            with pytest.raises(Conflict, match="not the card that you were shown"):
                client.approve(replace(card, digest="0" * 64))
            with pytest.raises(InvalidInput, match="not its id"):
                client.approve(card.id)
            assert site.requests == []
            client.approve(card, lasts=Lasts.CHAT, only=card.items)
    log = client.request("GET", f"/api/tasks/{task.id}/log")
    assert [(one.seq, one.text) for one in seen] == [(one["seq"], one["text"]) for one in log]
    assert list(client.events(task, after=seen[-3].seq)) == seen[-2:]
    assert (client.task(task).answer, len(site.requests)) == ("Fetched.", 1)
    assert [one.id for one in client.tasks(chat=chat, state=State.COMPLETED)] == [task.id]
    assert chat.encode() in client.request("get", "/api/grants", returns=bytes)
    with pytest.raises(Conflict, match="is completed"):
        client.reply(task, "More.")


def test_lost_answers_and_cut_streams_neither_lose_nor_double_anything(
    daemon, model, servers, connect, tmp_path
):
    cutter, chat = servers(Cutter(daemon.port)), tmp_path.name
    client = connect(cutter.url, token=token(daemon))
    model.script(call("ask_owner", question="Sure?"), "Yes.", when="Be cut")
    losses, cuts = itertools.cycle([0, 700, None]), itertools.count(650, 110)

    cutter.allowance = lambda _: next(losses)
    task = client.start("Be cut", chat=chat)
    assert cutter.requests == ["POST /api/tasks"] * 3
    assert [one.id for one in client.tasks(chat=chat)] == [task.id]
    assert client.wait(task).needs == "answer"
    client.reply(task, "Quite.")

    cutter.allowance = lambda request: next(cuts) if "/events" in request else None
    seen = [(one.seq, one.kind, one.text) for one in client.events(task)]
    log = daemon.api("GET", f"/tasks/{task.id}/log")
    assert seen == [(one["seq"], one["kind"], one["text"]) for one in log]
    assert [text for _, kind, text in seen if kind == "owner"] == ["Be cut", "Quite."]
    assert len({request for request in cutter.requests if "/events" in request}) > 2

    cutter.allowance, cutter.requests = lambda _: 0, []
    with pytest.raises(Unreachable, match="See if it took effect"):
        client.request("POST", "/api/network", {"address": "127.0.0.1:9"})
    assert len(cutter.requests) == 1
    with pytest.raises((Unreachable, TimedOut), match="id='kept'"):
        connect(cutter.url, token=token(daemon), timeout=0.5).start("Be cut", id="kept")


def test_waiting_can_time_out_and_a_task_can_be_cancelled(daemon, model, connect):
    client, release = connect(home=daemon.home), threading.Event()
    model.script(lambda _: release.wait() and "Late.", when="Take long")
    task = client.start("Take long")
    with pytest.raises(TimedOut, match="It goes on"):
        client.wait(task, timeout=0.1)
    assert client.task(task).state is State.RUNNING
    assert client.cancel(task).state is client.wait(task).state is State.CANCELLED
    release.set()


def test_live_words_come_before_the_reply_and_a_restart_is_waited_out(daemon, model, connect):
    client, release, words = connect(home=daemon.home), threading.Event(), []
    listening, starter = threading.Event(), threading.Thread(target=daemon.up)

    def speak():
        listening.wait()
        yield 'data: {"choices": [{"index": 0, "delta": {"content": "So far"}}]}\n\n'
        release.wait()

    def restart(text):
        words.append(text)
        model.script("Again.", when="Speak up")
        daemon.down(9)
        release.set()
        starter.start()

    streamed = Response(speak(), headers={"content-type": "text/event-stream"})
    model.script(streamed, when="Speak up")
    seen = []
    for event in client.events(client.start("Speak up"), on_text=lambda x: words or restart(x)):
        seen.append((event.kind, event.text))
        listening.set()
    starter.join()
    assert words == ["So far"]
    assert seen == [("owner", "Speak up"), ("model", "Again."), ("end", "Again.")]


def test_each_refusal_has_its_type_and_says_what_to_do(daemon, connect, tmp_path):
    client, url = connect(home=daemon.home), f"http://127.0.0.1:{daemon.port}"
    for kind, words, attempt in [
        (Unauthorized, "token", lambda: connect(url, token="wrong").cards()),
        (NotFound, "nope", lambda: client.wait("nope")),
        (NotFound, "Nothing has the id", lambda: client.task("x/cancel")),
        (InvalidInput, "empty", lambda: client.start(" ")),
        (InvalidInput, "Cannot read", lambda: client.start("x", files=[tmp_path / "none"])),
        (InvalidInput, "not a plain file", lambda: client.start("x", files=str(tmp_path))),
        (InvalidInput, "JSON", lambda: client.request("POST", "/api/tasks", object())),
        (InvalidInput, "slash", lambda: client.request("GET", "api/tasks")),
        (InvalidInput, "not an HTTP", lambda: client.request("GET /", "/")),
        (InvalidInput, "needs a `token`", lambda: connect(url)),
        (InvalidInput, "either", lambda: connect(url, token="t", home=tmp_path)),
        (InvalidInput, "must look like", lambda: connect("127.0.0.1:7733", token="t")),
        (InvalidInput, "unencrypted", lambda: connect("http://host.invalid", token="t")),
        (Unreachable, "errandry up", lambda: connect(home=tmp_path / "none").wait("x")),
        (ErrandryError, "not what was", lambda: client.request("GET", "/api/status", returns=int)),
    ]:
        with pytest.raises(ErrandryError, match=words) as raised:
            attempt()
        assert raised.type is kind
    assert list(tmp_path.iterdir()) == []


def test_a_proxy_is_verified_and_outlasted_and_never_followed(servers, tls, connect):
    answers = iter([HANG_UP, Response("Bad gateway", 502), Response("[]")])
    moved = Response("", 307, {"location": "/elsewhere"})
    pages = {"/e/api/approvals": lambda _: next(answers), "/e/api/status": moved}
    site = servers(Site(pages, tls=tls()))
    with pytest.raises(Unreachable, match="certificate"):
        connect(f"{site.url}/e/", token="t").cards()
    assert site.requests == []

    client = connect(f"{site.url}/e/", token="t", tls=ssl.create_default_context(cafile=tls.file))
    assert client.cards() == []
    with pytest.raises(ErrandryError, match="307"):
        client.request("GET", "/api/status")
    assert [one.headers["authorization"] for one in site.requests] == ["Bearer t"] * 4


def test_the_examples_that_talk_to_a_daemon_run(daemon, model, servers):
    def example(name, *arguments, stdin=""):
        command = [sys.executable, EXAMPLES / name, *arguments]
        return subprocess.check_output(command, input=stdin, env=daemon.env, text=True)

    site = asking_errand(daemon, model, servers, "Be an example")
    printed = example("errand.py", "Be an example", EXAMPLES / "errand.py", stdin="That.\nno\n")
    assert printed.startswith("Which one? ")
    assert f"{site.url}/page" in printed
    assert (printed.splitlines()[-1], site.requests) == ("Approve? Fetched.", [])

    url = f"http://127.0.0.1:{daemon.port}"
    printed = example("streaming.py", url, daemon.home / "token", "One.", "Two.")
    assert printed.count(" end completed Done.\n") == 2
