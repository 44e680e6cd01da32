"""The owner's side of an OAuth sign-in: a browser that comes back, or its address pasted in."""

import contextlib
import queue
import socketserver
import threading
import time
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl

import click

from errandry.api.accounts import shapes as s
from errandry.cli.browser import open_link
from errandry.cli.session import Session
from errandry.cli.terminal import plain, tell
from errandry.core.errors import ErrandryError

_MAX_URL_BYTES = 1 << 15


def sign_in(session: Session, wish: s.NewAccount, browser: bool) -> list[s.Outcome]:
    with _Return(("127.0.0.1", 0), _Visit) as back:
        new = s.NewSignIn(wish, back.server_address[1])
        begun = session.call("POST", "/api/sign-ins", s.SignInView, new)
        back.state = begun.state
        click.echo(f"Sign in at this link:\n\n{plain(begun.url)}\n", err=True)
        tell(
            "A browser on another machine ends at a page that does not load. "
            "Paste that page's address here, and press Enter."
        )
        threading.Thread(target=_take_pasted, args=(back,), daemon=True).start()
        if browser:
            open_link(begun.url, session.env)
        url = back.wait(begun.seconds)
    return session.call("POST", "/api/sign-ins/finish", list[s.Outcome], s.Redirected(url))


class _Return(socketserver.ThreadingTCPServer):
    """Where the provider sends the browser back to."""

    daemon_threads = True
    timeout = 0.05
    state = ""

    def server_activate(self) -> None:
        self.urls: queue.SimpleQueue[str] = queue.SimpleQueue()
        super().server_activate()

    def wait(self, seconds: float) -> str:
        """Listen in this thread, so that Ctrl-C never closes the socket under another."""
        deadline = time.monotonic() + seconds
        while self.urls.empty():
            if time.monotonic() > deadline:
                raise ErrandryError("The sign-in was not finished in time. Start again.")
            self.handle_request()
        return self.urls.get()

    def awaits(self, url: str) -> bool:
        answer = dict(parse_qsl(url.partition("#")[0].partition("?")[2]))
        return answer.get("state") == self.state and ("code" in answer or "error" in answer)


class _Visit(BaseHTTPRequestHandler):
    server: _Return

    def handle(self) -> None:
        # Browsers open spare connections, and drop them.
        with contextlib.suppress(OSError):
            super().handle()

    def do_GET(self) -> None:
        awaited = self.server.awaits(self.path)
        words = "Close this tab, and go back to the terminal." if awaited else "Nothing is here."
        with contextlib.suppress(OSError):
            self.send_response(200 if awaited else 404)
            self.send_header("content-type", "text/plain")
            self.send_header("cache-control", "no-store")
            self.end_headers()
            self.wfile.write(words.encode())
        if awaited:
            self.server.urls.put(self.path)

    def log_message(self, *_: object) -> None:
        """A request's line holds the sign-in's code."""


def _take_pasted(back: _Return) -> None:
    # Without a buffer, whose lock this thread would still hold when the command ends.
    with contextlib.suppress(OSError), open(0, "rb", buffering=0, closefd=False) as keyboard:
        while row := keyboard.readline(_MAX_URL_BYTES):
            url = row.decode(errors="replace").strip().strip("'\"<>")
            if back.awaits(url):
                back.urls.put(url)
                return
            if url:
                tell("That is not where this sign-in ended. Paste the whole address, with code=.")
